package verify

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"go.uber.org/zap"
)

const (
	renewAfter = 24 * time.Hour
	// staleAfter is the age from which a copy may lack the operator's newer addresses.
	staleAfter = 7 * 24 * time.Hour

	firstRetry   = time.Minute
	longestRetry = time.Hour

	storageWarning = "cannot store address ranges; a restart will need to download them"
)

// listing is what a list says of an address. Of what several lists say, the greatest holds.
type listing uint8

const (
	absent      listing = iota // not in a recent copy
	unavailable                // no recent copy could be had
	pending                    // the next copy is on its way, and may have it
	present                    // in the copy at hand, however old
)

// snapshot is one good copy of a range file.
type snapshot struct {
	ranges  ranges
	fetched time.Time
}

// rangeList keeps the ranges of one source, a URL or a path, up to date for as long as it is used.
type rangeList struct {
	*env
	source string

	mu      sync.Mutex
	current snapshot
	due     time.Time     // of the next renewal
	renewal job           // nil unless one is running
	failure error         // of the last renewal
	backoff time.Duration // zero unless the last renewal failed

	storageFailure error // of the last attempt to store a copy
}

// open finds the mistakes that need no connection: it checks a URL, and reads a file.
func (l *rangeList) open() error {
	if isURL(l.source) {
		return checkURL(l.source)
	}
	r, err := l.fetch(l.source)
	if err != nil {
		return err
	}
	l.setCurrent(snapshot{r, l.now()})
	return nil
}

// check judges addr by the current copy, and starts a renewal if one is due.
func (l *rangeList) check(addr netip.Addr) listing {
	now := l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	isDue := !now.Before(l.due)
	if isDue && l.renewal == nil {
		isFirst := l.due.IsZero()
		l.renewal = l.start(func() { l.renew(isFirst) })
	}
	switch {
	case l.current.ranges.contains(addr):
		return present
	case isDue && l.failure == nil:
		return pending
	case now.Sub(l.current.fetched) >= staleAfter:
		return unavailable
	default:
		return absent
	}
}

// warning says what is wrong with the list, or returns "". A copy that is
// old only because nobody has needed it is no fault: the next check renews it.
func (l *rangeList) warning() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil && l.storageFailure != nil {
		return fmt.Sprintf("%s (%v)", storageWarning, l.storageFailure)
	}
	if l.failure == nil {
		return ""
	}
	day := l.current.fetched.UTC().Format(time.DateOnly)
	var effect string
	switch {
	case l.current.ranges == nil:
		effect = "there is no copy, so they verify nobody"
	case l.now().Sub(l.current.fetched) >= staleAfter:
		effect = "the copy from " + day + " is too old to show that a client is spoofed"
	default:
		effect = "the copy from " + day + " is still in use"
	}
	return fmt.Sprintf("cannot get the address ranges at %s (%v); %s", redact(l.source), l.failure, effect)
}

// await waits for a running renewal, unless it follows a failure and so is likely to fail too.
func (l *rangeList) await(ctx context.Context) {
	l.mu.Lock()
	renewal, failing := l.renewal, l.failure != nil
	l.mu.Unlock()
	if !failing {
		renewal.await(ctx)
	}
}

func (l *rangeList) setCurrent(s snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current, l.due = s, s.fetched.Add(renewAfter)
}

func (l *rangeList) renew(isFirst bool) {
	log := l.log.With(zap.String("source", redact(l.source)))
	restored := isFirst && l.restore(log)
	var err error
	if !restored {
		err = l.download(log)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewal = nil
	switch {
	case l.ctx.Err() != nil: // closed, which is no failure
	case err == nil:
		l.failure, l.backoff = nil, 0
	default:
		if l.failure == nil {
			log.Warn("cannot get address ranges; keeping the last good copy, if any, and retrying",
				zap.Bool("has_copy", l.current.ranges != nil), zap.Error(err))
		}
		l.failure = err
		l.backoff = min(max(2*l.backoff, firstRetry), longestRetry)
		l.due = l.now().Add(l.backoff)
	}
}

// restore uses the stored copy, and reports whether that makes a download needless.
func (l *rangeList) restore(log *zap.Logger) bool {
	if l.storage == nil {
		return false
	}
	s, err := l.load()
	if err != nil && l.ctx.Err() == nil {
		log.Warn("cannot read the stored copy of address ranges; downloading them", zap.Error(err))
	}
	if s.ranges == nil {
		return false
	}
	now := l.now()
	if s.fetched.After(now) { // a wrong clock must not put off the renewal
		s.fetched = now.Add(-renewAfter)
	}
	l.setCurrent(s)
	return now.Sub(s.fetched) < renewAfter
}

func (l *rangeList) download(log *zap.Logger) error {
	r, err := l.fetch(l.source)
	if err != nil {
		return err
	}
	s := snapshot{r, l.now()}
	l.setCurrent(s)
	log.Info("loaded address ranges", zap.Int("prefixes", len(r)))
	if l.storage == nil || !isURL(l.source) {
		return nil
	}
	err = l.store(s)
	if err != nil && l.ctx.Err() == nil {
		log.Warn(storageWarning, zap.Error(err))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.storageFailure = err
	return nil
}
