// Package source keeps the copy of robots.txt that is in force for each origin.
//
// Its types, from the longest-lived to the shortest:
//
//   - [Hosts] outlives config reloads. It has a host for each origin, with the history of its file.
//   - A [Manager] is what the sites of one config share: watched files, and the store for histories.
//   - A [Source] is one use of the directive. It has an entry for each origin that it was asked about.
//   - An entry asks the site, as rarely as its backoff demands, and makes a preparedFile of the answer.
//   - A [Copy] is a preparedFile together with the old versions that crawlers may hold.
//
// The packages fetch, history and sieve, and the types backoff and queue, know nothing of these.
//
// Requests read an entry's snapshot, and take no lock. Writers take locks in this order:
// a watchedFile's, a host's, and then any one other.
package source

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
)

// Config describes where one handler gets its robots.txt.
type Config struct {
	// Server names the server by something that a config reload leaves alone.
	Server string
	// Ports are the server's own, as an Origin spells them. The first is 0.
	Ports []uint16
	// Site answers requests in process.
	Site fetch.Site
	// File is read in place of the site's own /robots.txt, if set.
	File    string
	Refresh time.Duration
	Policy  *policy.Policy
	// Monitor is set where copies are judged by, but never served.
	Monitor bool
	// Paced is set where Crawl-delay is enforced.
	Paced bool
	// CountsStrikes is set where a refusal can bring a strike, which needs a confirmed copy.
	CountsStrikes bool
	// Peers are the other nodes of a fleet, or nil.
	Peers Peers
	Log   *zap.Logger
}

// Source is one handler's copies. It works until its Manager is closed.
type Source struct {
	Config
	manager *Manager
	file    *watchedFile // nil without a File

	entries sync.Map // from urlpath.Origin to *entry
	// primary is the first named entry, or else the first of all. Most sites have no other, and it is found faster.
	primary atomic.Pointer[entry]

	// Origins that the config does not name wait in these. Made-up ones are new, so they cannot delay renewals.
	firstFetches, renewals *queue
}

// Peek returns the copy in force for an origin, or nil if there is none yet.
// It never waits: the first fetch and renewals run in the background.
// For a moment after a reload it returns the last config's version, so nothing may be refused by it.
func (s *Source) Peek(o urlpath.Origin) *Copy {
	_, st := s.choose(context.Background(), o, *s.manager.coarseNow.Load(), toPeek)
	if st.copy == nil {
		return st.previous
	}
	return st.copy
}

// Get is Peek, but it waits a moment for an origin's first fetch.
func (s *Source) Get(ctx context.Context, o urlpath.Origin) *Copy {
	_, st := s.choose(ctx, o, s.manager.now(), toJudge)
	return st.copy
}

// Confirm is Get before a refusal: it gives a renewal a moment to end. The copy is
// confirmed if it was the site's a few seconds ago at most, and its history is known.
// It is nil while another node gives out a version that this one has not got.
func (s *Source) Confirm(ctx context.Context, o urlpath.Origin) (c *Copy, confirmed bool) {
	_, st := s.choose(ctx, o, s.manager.now(), toRefuse)
	now := s.manager.now()
	if st.copy == nil || st.history.LagsPeer(now) {
		return nil, false
	}
	return st.copy, st.loaded && st.isConfirmed(now)
}

// find returns the origin's entry, or nil.
func (s *Source) find(o urlpath.Origin) *entry {
	if e := s.primary.Load(); e != nil && e.origin == o {
		return e
	}
	found, _ := s.entries.Load(o)
	e, _ := found.(*entry)
	return e
}

// open returns the origin's entry, which it adds if need be. It returns nil if there is no room.
func (s *Source) open(o urlpath.Origin) *entry {
	if e := s.find(o); e != nil || s.manager.isClosed() {
		return e
	}
	// The clones let go of the request's header.
	o.Host, o.ForwardedHost = strings.Clone(o.Host), strings.Clone(o.ForwardedHost)
	key := s.keyOf(o)
	e := &entry{source: s, origin: o}
	e.named = key.isOwn && s.Site.Names(o.Host)
	e.known = e.named || s.manager.hosts.has(key) || s.manager.store.Has(key.name)
	if !e.known && s.firstFetches.isLong() {
		s.manager.noteFlood()
	}
	if !e.known && s.firstFetches.isFull() {
		return nil
	}
	e.attach(key)
	return s.find(o) // another request's may have come first
}

// add makes an entry its origin's, unless that has one. The caller holds the host's lock, so that it is not evicted meanwhile.
func (s *Source) add(e *entry) bool {
	if _, taken := s.entries.LoadOrStore(e.origin, e); taken {
		return false
	}
	if primary := s.primary.Load(); primary == nil || (e.named && !primary.named) {
		s.primary.CompareAndSwap(primary, e)
	}
	return true
}

// isOwn reports whether an origin has nothing in it that a client can make up, its host aside.
func (s *Source) isOwn(o urlpath.Origin) bool {
	return o.ForwardedHost == "" && slices.Contains(s.Ports, o.Port)
}

// each calls f for each of the Source's entries.
func (s *Source) each(f func(*entry)) {
	for _, e := range s.entries.Range {
		f(e.(*entry))
	}
}
