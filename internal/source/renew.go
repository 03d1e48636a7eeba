package source

import (
	"context"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
)

const (
	// maxWait is how long after its start a fetch may hold a request. It goes on after that.
	maxWait = 2 * time.Second
	// minAge is the least time between two fetches for one origin, unless there is a hint.
	minAge = time.Second
	// confirmAge leaves a renewal time to end before the copy counts as unconfirmed.
	confirmAge = confirmedFor - 2*slowAnswer
)

// need is what a copy is wanted for.
type need uint8

const (
	toShow   need = iota // take it as it is
	toPeek               // renew it if it is due
	toJudge              // and wait for the first fetch
	toRefuse             // renew it sooner, and wait for that
	toServe              // the same, but sooner still
)

// task is work in the background that requests may wait for.
type task struct {
	done  chan struct{}
	began time.Time // on the real clock; zero if it is queued too far back to wait for
}

func newTask(startsSoon bool) *task {
	t := &task{done: make(chan struct{})}
	if startsSoon {
		t.began = time.Now()
	}
	return t
}

func (t *task) run(work func()) {
	defer close(t.done)
	work()
}

// wait returns when the task has ended, or is older than limit.
func (t *task) wait(ctx context.Context, limit time.Duration) {
	left := limit - time.Since(t.began)
	if left <= 0 {
		return
	}
	select {
	case <-t.done:
	case <-ctx.Done():
	case <-time.After(left):
	}
}

// await renews the copy if the need asks for that, and returns the state after any wait. e may be nil.
func (e *entry) await(ctx context.Context, now time.Time, n need) *state {
	if e == nil {
		return noState
	}
	st := e.snapshot.Load()
	if n != toShow && st.renewal == nil && st.isDue(now, e.maxAge(st, n)) {
		e.startRenewal(st)
		st = e.snapshot.Load()
	}
	if n == toShow || n == toPeek {
		return st
	}
	if st.renewal != nil {
		st.renewal.wait(ctx, st.waitLimit(n))
		st = e.snapshot.Load()
	}
	needsHistory := n == toRefuse && !st.loaded
	if needsHistory || st.copy == nil {
		e.restoring.wait(ctx, slowAnswer)
		st = e.snapshot.Load()
	}
	return st
}

// maxAge returns how old a copy may be for a need.
func (e *entry) maxAge(st *state, n need) time.Duration {
	s := e.source
	// Where /robots.txt does not come our way, nothing else tells us that a crawler has read it.
	isUnseen := st.file != nil && !st.file.Reached
	switch {
	case n == toServe, n == toRefuse && isUnseen:
		return min(s.Refresh, minAge)
	case n == toRefuse && s.CountsStrikes:
		return min(s.Refresh, confirmAge)
	}
	return s.Refresh
}

// waitLimit returns how long after its start a renewal may hold a request.
func (st *state) waitLimit(n need) time.Duration {
	switch {
	case n == toServe, !st.wasAsked():
		return maxWait
	case n == toRefuse && !st.isPaused():
		return slowAnswer
	}
	return 0
}

// startRenewal does nothing if the queue is full, or if another request was faster.
func (e *entry) startRenewal(seen *state) {
	q := e.source.renewals
	if !e.known && !seen.wasAsked() {
		q = e.source.firstFetches
	}
	hasRoom := e.named || !q.isFull()
	if !hasRoom || e.source.manager.isClosed() {
		return
	}
	e.set(func(st *state) {
		if st.renewal != nil || !st.ended.Equal(seen.ended) {
			return
		}
		if st.wasAsked() {
			e.host.hosts.unnamed.Touch(e.host)
		}
		t := newTask(e.named || !q.isLong())
		st.renewal = t
		if e.named {
			go t.run(e.renew)
		} else {
			q.add(func() { t.run(e.renew) })
		}
	})
}

// renew gets the file anew, and puts it in force.
func (e *entry) renew() {
	var before *state
	e.set(func(st *state) {
		before = new(*st)
		st.hinted = false // a hint from now on is not covered by this fetch
	})
	if before == nil {
		return // the host was evicted
	}
	e.startRestore()
	if before.usesFile {
		e.renewFromFile()
		return
	}

	s, began := e.source, time.Now()
	early := s.manager.now().Before(before.pauseEnd())
	a, err := fetch.Fetch(s.manager.ctx, s.Site, e.origin, s)
	switch {
	case s.manager.isClosed():
	case s.usesFile(a):
		e.renewFromFile()
	default:
		e.finishRenewal(a, attempt{err: err, took: time.Since(began), early: early}, before.hinted)
	}
}

func (e *entry) finishRenewal(a fetch.Answer, try attempt, hinted bool) {
	if a.Failed {
		e.restoring.wait(e.source.manager.ctx, slowAnswer) // there may be a last good copy
	}
	f := e.source.prepare(a)
	e.host.commit(func(now time.Time) {
		// What the operator added holds without the site's text, but the last good copy is better.
		fillsGap := e.state.file == nil && len(f.enforced.Text) > 0
		if !a.Failed || fillsGap {
			try.changed = e.install(f, now)
		}
		e.logAttempt(try)
		e.state.record(try, now)
		e.state.renewal = nil
	})
	switch {
	case a.Failed:
	case !f.Reached:
		// /robots.txt bypasses this handler, so assume that crawlers have this version.
		e.give(e.snapshot.Load())
	case try.changed && !hinted: // passing a hint on could start an echo without end
		e.announce(f, wasLoaded)
	}
}
