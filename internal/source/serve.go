package source

import (
	"context"
	"net/http"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
)

// Next is the handlers after ours.
type Next func(http.ResponseWriter, *http.Request) error

// Answer deals with a request for /robots.txt. It returns the copy that the caller
// must serve, so that no crawler holds a different one, or nil if next has answered.
func (s *Source) Answer(w http.ResponseWriter, r *http.Request, o urlpath.Origin, next Next) (*Copy, error) {
	if p := fetch.ProbeOf(r.Context()); p != nil {
		return s.answerProbe(w, r, o, next, p)
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return nil, next(w, r)
	}

	arrived := s.manager.now()
	e, st := s.choose(r.Context(), o, arrived, toServe)
	justAsked := st.renewal != nil || !st.ended.Before(arrived)
	suffices := st.copy.Served() && justAsked
	if st.isPaused() && !suffices {
		return e.askWithVisitor(w, r, next)
	}
	e.give(st)
	if !st.copy.Served() {
		return nil, next(w, r)
	}
	return st.copy, nil
}

// answerProbe deals with a request of this Source or of another, from which no crawler gets anything.
func (s *Source) answerProbe(w http.ResponseWriter, r *http.Request, o urlpath.Origin, next Next, p *fetch.Probe) (*Copy, error) {
	var c *Copy
	switch {
	case p.Owner == s && s.file != nil:
		p.Reached.Store(true)
		return nil, nil // having come this far is all that it had to show
	case p.Owner == s:
		p.Reached.Store(true)
	case s.file != nil:
		c = s.file.entry().snapshot.Load().copy
	case p.Reached.Load():
		// An outer handler asks, and a request of our own would have to wait at that handler.
	default:
		_, st := s.choose(r.Context(), o, s.manager.now(), toServe)
		c = st.copy
	}
	if !c.Served() {
		return nil, next(fetch.Watch(w, r, s), r)
	}
	return c, nil
}

// askWithVisitor lets a visitor's request go to the site during a pause, and learns from the answer.
//
// That answer may be meant for this visitor alone, so it never becomes the copy.
// But if it shows that the site is well again or has new rules, it cuts the pause short.
func (e *entry) askWithVisitor(w http.ResponseWriter, r *http.Request, next Next) (*Copy, error) {
	st := e.snapshot.Load()
	overflow := w
	if st.copy.Served() {
		overflow = nil
	}
	seen := fetch.NewRecorder(w.Header().Clone(), overflow)
	var handlerErr error
	began := time.Now()
	failure := seen.Record(r.Context(), func(ctx context.Context) error {
		handlerErr = next(seen, e.source.askingForText(ctx, r))
		return handlerErr
	})
	if failure == nil && st.differsFrom(seen.Answer(), time.Since(began)) {
		e.set(func(st *state) { st.hinted = true })
		st = e.await(r.Context(), e.source.manager.now(), toServe)
	}

	if st.copy.Served() && !seen.Overflowed() {
		e.give(st)
		return st.copy, nil
	}
	if failure == nil {
		e.give(st)
	}
	seen.Replay(w)
	return nil, handlerErr
}

// askingForText returns the request without what would keep the site from sending the plain text.
func (s *Source) askingForText(ctx context.Context, r *http.Request) *http.Request {
	r = r.Clone(ctx)
	if !s.Monitor { // under which no response may change
		for _, name := range []string{"Accept-Encoding", "If-Modified-Since", "If-None-Match", "Range"} {
			r.Header.Del(name)
		}
	}
	return r
}

// differsFrom reports whether a visitor's answer, which has not failed, is unlike the last one that we got.
func (st *state) differsFrom(a fetch.Answer, took time.Duration) bool {
	hasRecovered := st.err != nil || took <= slowAnswer
	return hasRecovered || (!a.Unservable && !st.file.isMadeFrom(policy.AsGiven(a.Text).Digest))
}
