// Package fetch asks a site for its robots.txt, in process, and says what the answer means.
package fetch

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

const (
	fetchTimeout = 10 * time.Second
	maxRedirects = 5
)

// Site is the server that is asked.
type Site interface {
	// Names reports whether the config names a host in full.
	Names(host string) bool
	// Locate says where a redirect from an origin leads.
	Locate(from urlpath.Origin, u *url.URL) Place
	// Get answers a GET in process, as it would for a visitor who came from that origin.
	Get(ctx context.Context, w http.ResponseWriter, from urlpath.Origin, u *url.URL)
}

// Place is where a URL leads.
type Place uint8

// The places.
const (
	Elsewhere Place = iota // not to this process
	OtherSite
	SameSite
)

// Owner stands for the handler that fetches. It is only compared.
type Owner any

// Probe marks a request of Fetch. It travels in the context, so no client can forge it.
type Probe struct {
	Owner Owner
	// Reached is set by the owner's handler, if the request for /robots.txt comes its way.
	Reached atomic.Bool
	header  http.Header // of the answer as it passed that handler, or nil
}

type probeKey struct{}

// ProbeOf returns the mark in a request's context, or nil if the request is a visitor's.
func ProbeOf(ctx context.Context) *Probe {
	p, _ := ctx.Value(probeKey{}).(*Probe)
	return p
}

// Fetch asks the site for an origin's file. With an error, the Answer has only Failed and Reached.
func Fetch(ctx context.Context, site Site, o urlpath.Origin, owner Owner) (Answer, error) {
	first := &Probe{Owner: owner}
	var a Answer
	err := timeout.Run(ctx, "the site", fetchTimeout, func(ctx context.Context) (err error) {
		a, err = followRedirects(ctx, site, o, first)
		return err
	})
	if err != nil {
		return Answer{Failed: true, Reached: first.Reached.Load()}, err
	}
	a.Reached = first.Reached.Load()
	return a, nil
}

func followRedirects(ctx context.Context, site Site, o urlpath.Origin, p *Probe) (Answer, error) {
	u, place := o.URL("/robots.txt"), SameSite
	for hop := range maxRedirects + 1 {
		r := NewRecorder(http.Header{}, nil)
		err := r.Record(context.WithValue(ctx, probeKey{}, p), func(ctx context.Context) error {
			site.Get(ctx, r, o, u)
			return nil
		})
		if err != nil {
			return Answer{}, err
		}
		if next := r.redirect(u); next != nil {
			u, place, p = next, site.Locate(o, next), &Probe{Owner: p.Owner}
			if place == Elsewhere {
				return unreadable(redirectTo(u) + ", which this Caddy does not serve"), nil
			}
			continue
		}

		a := r.Answer()
		if a.Header != nil && p.header != nil {
			a.Header = p.header
		}
		switch {
		case place == OtherSite:
			// The other site may be private, so its text is never served from this one.
			a.Unservable, a.Warning = true, redirectTo(u)+", whose text is enforced without repairs, preset, disallow or trap"
		case hop > 0:
			a.Location = strings.Clone(printable.Cut(u.RequestURI(), 2048))
		}
		return a, nil
	}
	return unreadable("/robots.txt redirects more than five times"), nil
}

func redirectTo(u *url.URL) string { return "/robots.txt redirects to " + printable.Cut(u.Host, 256) }

// Watch returns the writer with which a handler must pass on a request that has a Probe.
func Watch(w http.ResponseWriter, r *http.Request, handler Owner) http.ResponseWriter {
	if p := ProbeOf(r.Context()); p != nil && p.Owner == handler {
		return watcher{w, p}
	}
	return w
}

// watcher notes the header of an answer as it passes the handler. Those that the site's
// header directive defers come later, and are added again when the copy is served.
type watcher struct {
	http.ResponseWriter
	probe *Probe
}

func (w watcher) WriteHeader(status int) {
	if w.probe.header == nil && status >= http.StatusOK {
		w.probe.header = KeptHeader(w.Header())
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w watcher) Write(p []byte) (int, error) {
	if w.probe.header == nil {
		w.WriteHeader(http.StatusOK)
	}
	return w.ResponseWriter.Write(p)
}

func (w watcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
