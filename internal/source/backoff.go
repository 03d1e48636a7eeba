package source

import "time"

const (
	// slowAnswer is how long the site may take before its answer counts as bad.
	slowAnswer = time.Second
	minPause   = time.Minute
	maxPause   = time.Hour

	// confirmedFor is how long after the site gave a copy it may carry a strike.
	confirmedFor = 5 * time.Second
)

// backoff decides when the site may be asked again. A reverse proxy's health checks count our
// request like a visitor's, so each bad answer to it may take the backend away from everyone.
type backoff struct {
	ended     time.Time     // when the latest attempt did
	confirmed time.Time     // when the latest that succeeded did
	pause     time.Duration // 0 while the site is well
	err       error         // of the latest attempt
	failures  int

	// A hint is a sign that the file has changed, from a peer or from the answer to a visitor.
	hinted bool
	// ignoresHints is set for one pause, after a hint has cut the last one short for nothing.
	ignoresHints bool
}

// attempt is how one try at getting the file went.
type attempt struct {
	err     error
	took    time.Duration
	early   bool // it began during a pause
	changed bool // it brought other rules
}

func (a attempt) isBad() bool { return a.err != nil || a.took > slowAnswer }

func (b *backoff) wasAsked() bool      { return !b.ended.IsZero() }
func (b *backoff) isPaused() bool      { return b.pause > 0 }
func (b *backoff) pauseEnd() time.Time { return b.ended.Add(b.pause) }

func (b *backoff) isConfirmed(now time.Time) bool { return now.Sub(b.confirmed) <= confirmedFor }

// isDue reports whether to ask for a copy that may be maxAge old.
func (b *backoff) isDue(now time.Time, maxAge time.Duration) bool {
	switch {
	case !b.wasAsked(), b.hinted && !b.ignoresHints:
		return true
	case b.isPaused():
		return now.Sub(b.ended) >= b.pause
	}
	return now.Sub(b.ended) >= maxAge
}

// record notes an attempt that has just ended.
func (b *backoff) record(a attempt, now time.Time) {
	recovered := b.err != nil && a.err == nil
	b.ignoresHints = a.early && a.isBad() && !a.changed && !recovered
	b.ended, b.err = now, a.err
	if a.err == nil {
		b.confirmed = now
	} else {
		b.failures++
	}
	if a.isBad() {
		b.pause = min(max(2*b.pause, minPause), maxPause)
	} else {
		b.pause = 0
	}
}
