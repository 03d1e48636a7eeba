package source

import (
	"context"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// choose returns the entry whose copy applies to an origin, and its state once the need is met.
// If there is none, the state is empty.
func (s *Source) choose(ctx context.Context, o urlpath.Origin, now time.Time, n need) (*entry, *state) {
	own := s.open(o)
	st := own.await(ctx, now, n)
	if s.file != nil && st.copy == nil && !st.wasAsked() {
		file := s.file.entry()
		return file, file.snapshot.Load()
	}
	if other, otherState := s.fallback(ctx, o, st, now, n); other != nil {
		return other, otherState
	}
	return own, st
}

// mayFallBack reports whether an origin may be judged by the file of its host's usual origin.
//
// A client can add any port to Host, and often any X-Forwarded-Host. Each such origin has a copy of
// its own, so that the client chooses nothing for others. But it must not be a way around the rules.
func mayFallBack(o urlpath.Origin, own *state, n need) bool {
	switch {
	case o.Port == 0 && o.ForwardedHost == "":
		return false
	case !own.file.isReal():
		return n != toServe // the site itself knows best what to give this visitor
	case o.ForwardedHost != "":
		return false // the site answered for that name, which may be another tenant's
	}
	return !own.copy.file.hasRules
}

// fallback returns the first of the host's usual origins that has rules, or nil.
func (s *Source) fallback(ctx context.Context, o urlpath.Origin, own *state, now time.Time, n need) (*entry, *state) {
	if !mayFallBack(o, own, n) {
		return nil, nil
	}
	// Only a made-up origin is worth more requests to the site, and none is while the site fails or is slow.
	if own.isPaused() {
		n = toShow
	}
	mayOpen := n != toShow && !s.isOwn(o)
	for _, port := range s.Ports {
		usual := o
		usual.Port, usual.ForwardedHost = port, ""
		if usual == o {
			continue
		}
		e := s.find(usual)
		if mayOpen {
			e = s.open(usual)
		}
		st := e.await(ctx, now, n)
		if st.copy == nil {
			continue
		}
		if file := st.copy.file; !file.hasRules && (!file.hasPreset || own.file.isReal() && own.file.hasPreset) {
			continue // o would gain nothing
		}
		// Many sites say "Disallow: /" on every origin but the real one, which may well be o.
		if own.wasAsked() && !st.copy.Allowed("Googlebot", "/") {
			continue
		}
		return e, st
	}
	return nil, nil
}
