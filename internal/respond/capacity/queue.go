package capacity

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"
)

// This file says who goes next, and who loses when the queue is full. Its callers hold the pool's lock.

const (
	// MaxWaiting is the length of a pool's queue.
	MaxWaiting = 1000

	// floodLasts is how long a flow counts as flooded after it has turned a request away.
	floodLasts = 5 * time.Second
	// flowLasts is how long an idle flow is remembered. Its pages can be compared for so long.
	flowLasts = time.Minute
	// URLs that are deeper than this, or have more parameters, share a flow. That bounds the number of flows.
	maxDepth, maxParameters = 6, 3
)

// turns is what a lane or a flow needs to take turns with its siblings.
type turns struct {
	used    time.Duration // means something only beside that of its siblings
	waiting int
}

// join counts one more waiting request. Nobody saves up turns while
// idle, and when no sibling waits, what they used before is forgotten.
func join[T interface{ own() *turns }](t *turns, siblings iter.Seq[T]) {
	if t.waiting == 0 {
		var least *turns
		for sibling := range siblings {
			if other := sibling.own(); other.waiting > 0 && (least == nil || other.used < least.used) {
				least = other
			}
		}
		if least != nil {
			t.used = max(t.used, least.used)
		} else {
			for sibling := range siblings {
				sibling.own().used = 0
			}
		}
	}
	t.waiting++
}

func (t *turns) own() *turns { return t }

type lane struct {
	Lane
	turns
	held   int
	flows  map[flowKey]*flow
	routes map[routeKey]*route
	stats  LaneStats
}

func (l *lane) isInUse() bool { return len(l.flows)+len(l.routes) > 0 }

// flow is the requests in a lane that have one name and one shape of URL. A flood
// seldom has the shapes that people open, so they need not wait behind it.
type flow struct {
	turns
	held                   int
	excess                 int // see hopelessLoss
	lastUsed, floodedUntil time.Duration
}

type flowKey struct {
	name              string
	depth, parameters int
	isCall            bool
}

func (f *flow) isFlooded(now time.Duration) bool { return now < f.floodedUntil }

func (l *lane) flowOf(place *Place, now time.Duration) *flow {
	path, query, _ := strings.Cut(place.Target, "?")
	key := flowKey{
		name:       place.Name,
		depth:      min(strings.Count(path, "/"), maxDepth),
		parameters: min(strings.Count(query, "="), maxParameters),
		isCall:     place.Kind == Call,
	}
	f := l.flows[key]
	if f == nil {
		f = new(flow)
		l.flows[key] = f
	}
	f.lastUsed = now
	return f
}

func (l *lane) forgetIdleFlows(now time.Duration) {
	maps.DeleteFunc(l.flows, func(_ flowKey, f *flow) bool { return f.held+f.waiting == 0 && now-f.lastUsed > flowLasts })
}

func (p *Pool) enqueue(place *Place) {
	join(&place.lane.turns, slices.Values(p.lanes))
	join(&place.flow.turns, maps.Values(place.lane.flows))
	place.state, place.decided = waiting, make(chan struct{})
	p.waiting = append(p.waiting, place)
}

// dequeue wakes a waiting request. The caller then admits it or turns it away.
func (p *Pool) dequeue(place *Place) {
	place.lane.waiting--
	place.flow.waiting--
	p.waiting = remove(p.waiting, place)
	close(place.decided)
}

// credit is what a request is ranked by. A visitor's first request earns nothing by waiting,
// or a flood of newcomers would get ahead of a person who has just spent a little.
func (place *Place) credit(now time.Duration) time.Duration {
	if place.isFirst {
		now = place.arrived
	}
	credit := place.account.credit(now)
	if place.endsVisit {
		credit += 2 * maxCredit // more than any other request can have
	}
	return credit
}

// dispatch admits waiting requests for as long as there is a place that one of them may take.
func (p *Pool) dispatch(now time.Duration) {
	for {
		var next *Place
		var nextGrant grant
		for _, place := range p.waiting {
			if grant := p.grantFor(place, now); grant != none && (next == nil || place.goesBefore(next, now)) {
				next, nextGrant = place, grant
			}
		}
		if next == nil {
			return
		}
		p.dequeue(next)
		p.admit(next, nextGrant, now)
	}
}

// goesBefore is false among equals, so the oldest of them goes first.
func (place *Place) goesBefore(other *Place, now time.Duration) bool {
	return cmp.Or(
		cmp.Compare(place.lane.used, other.lane.used),
		cmp.Compare(place.flow.used, other.flow.used),
		cmp.Compare(other.credit(now), place.credit(now)),
	) < 0
}

// evictFor makes room in a full queue, and reports whether it did. The loser is the request
// with the least credit, of the longest flow in the longest lane. It may be the one that arrives.
func (p *Pool) evictFor(newcomer *Place, now time.Duration) bool {
	if newcomer.flow.waiting > MaxWaiting/2 && newcomer.credit(now) < regularCredit {
		return false // most of a flood ends here, without a search
	}
	loser := newcomer
	for _, place := range slices.Backward(p.waiting) {
		if place.losesBefore(loser, now) {
			loser = place
		}
	}
	if loser == newcomer {
		return false
	}
	p.dequeue(loser)
	p.turnAway(loser, now)
	return true
}

func (place *Place) losesBefore(other *Place, now time.Duration) bool {
	return cmp.Or(
		cmp.Compare(other.lane.waiting, place.lane.waiting),
		cmp.Compare(other.flow.waiting, place.flow.waiting),
		cmp.Compare(place.credit(now), other.credit(now)),
	) < 0
}
