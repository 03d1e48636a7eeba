package capacity

import (
	"context"
	"hash/maphash"
	"net/http"
	"strings"
	"time"
)

// An open request is not work: polls, streams and downloads are open for long, and cost nothing.
// This file says when requests that are no pages need a place all the same.

const (
	// countedFor is how long a route's requests need a place, once they have shown that they are work.
	countedFor = 30 * time.Second
	// A route has piled up if it has at least minPile open requests, and more than pileFactor times its usual number.
	minPile, pileFactor = 8, 2
	// usualAfter is about how long it takes for a new number of open requests to become the usual one.
	usualAfter = 3 * time.Second

	// A pile takes a second or two to show, in which a flood could bury the application. So a visitor's first request
	// is held back for up to maxHoldBack, while its route has maxGrowth more requests than would make a pile.
	maxGrowth     = 16
	maxHoldBack   = 2 * time.Second
	holdBackCheck = 50 * time.Millisecond

	// pollAfter is how long a request that is no navigation must go unanswered to be taken for a long poll.
	pollAfter = 2 * time.Second

	// maxRoutes bounds the routes of a lane. Any more share one, so a flood cannot escape by changing the first segment.
	maxRoutes = 32
)

// content is what a route has last answered a request with that might have been a poll.
type content uint8

const (
	nothingYet content = iota
	data               // JSON or plain text, as a poll gets
	pagesOrFiles
)

// route is the requests in a lane whose paths have the same first segment.
type route struct {
	open  int     // requests that hold no place
	usual float64 // of open, while pages are not late

	lastUsed              time.Duration
	pagesUntil, pileUntil time.Duration // it is counted for answering with HTML, or for having piled up
	answers               content
}

type routeKey struct {
	segment uint64
	// Writes are kept apart, because socket.io answers them with HTML, and its polls are on the same path.
	isRead bool
}

var seed = maphash.MakeSeed()

func (p *Pool) routeOf(place *Place) *route {
	p.sweepWithin(reviewEvery)
	segment := strings.TrimPrefix(place.Target, "/")
	if end := strings.IndexAny(segment, "/?"); end >= 0 {
		segment = segment[:end]
	}
	routes, key := place.lane.routes, routeKey{maphash.String(seed, segment), place.IsRead}
	r := routes[key]
	if r == nil && len(routes) >= maxRoutes {
		key = routeKey{}
		r = routes[key]
	}
	if r == nil {
		r = new(route)
		routes[key] = r
	}
	r.lastUsed = p.reviewed
	return r
}

func (r *route) isCounted(now time.Duration) bool { return now < max(r.pagesUntil, r.pileUntil) }

// stayCounted is for a route that turns a stranger away. If known visitors had that
// effect too, polls that were taken for a pile once would keep each other out for ever.
func (r *route) stayCounted(now time.Duration) {
	if now < r.pileUntil {
		r.pileUntil = now + countedFor
	}
}

// TryPass is Enter for a call that reads, if it goes through whoever sends it. Otherwise it returns nil.
func (p *Pool) TryPass(lane int, target string) *Place {
	place := &Place{Request: Request{Lane: lane, Target: target, IsRead: true}, pool: p, lane: p.lanes[lane]}
	if goesThrough, _ := p.tryRoute(place, true); goesThrough {
		return place
	}
	return nil
}

// passByRoute reports whether a request goes through without a place.
func (p *Pool) passByRoute(ctx context.Context, w http.ResponseWriter, place *Place) (goesThrough bool, waited time.Duration) {
	for {
		goesThrough, isTooFast := p.tryRoute(place, place.Wait > 0 && waited < maxHoldBack && ctx.Err() == nil)
		if !isTooFast {
			return goesThrough, waited
		}
		if waited == 0 {
			p.config.BeforeWait(w, place.HTTP, maxHoldBack, !place.IsRead)
		}
		time.Sleep(holdBackCheck)
		waited += holdBackCheck
	}
}

func (p *Pool) tryRoute(place *Place, mayHoldBack bool) (goesThrough, isTooFast bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.routeOf(place)
	place.route = r
	isStranger := func() bool {
		if place.Visitor.ID == 0 {
			return true
		}
		place.openAccount(p.now())
		return place.isFirst
	}
	switch {
	case r.isCounted(p.reviewed):
		return false, false
	case place.Kind == PlainGet && (r.answers != data || isStranger()):
		return false, false
	case mayHoldBack && float64(r.open) >= pileFactor*r.usual+maxGrowth && isStranger():
		return false, true
	}
	place.keepOpen()
	return true, false
}

func (place *Place) keepOpen() {
	place.state = open
	place.route.open++
}

// isLongPoll holds for a request that keeps a place without an answer, and seems to do no work.
func (p *Pool) isLongPoll(place *Place, now time.Duration) bool {
	if place.Kind == Navigation || now-place.admitted < pollAfter || place.isPage {
		return false
	}
	if now < place.route.pileUntil || place.route.answers == pagesOrFiles {
		return false
	}
	quick, slowed := p.pages.since(place.admitted, now)
	return slowed == 0 && (quick > 0 || place.route.answers == data)
}

// reviewRoutes counts the routes that have piled up while pages are late, and forgets those that are idle.
func (p *Pool) reviewRoutes(now time.Duration) {
	late := p.pages.late(now)
	for _, l := range p.lanes {
		for key, r := range l.routes {
			isPile := r.open >= minPile && r.open > len(p.held) && float64(r.open) > pileFactor*r.usual
			switch {
			case late >= latePages && isPile:
				r.pileUntil = now + countedFor
			case r.open == 0 && now-r.lastUsed > countedFor && !r.isCounted(now):
				delete(l.routes, key)
			case late == 0:
				r.usual += (float64(r.open) - r.usual) * float64(reviewEvery) / float64(usualAfter)
			}
		}
	}
}
