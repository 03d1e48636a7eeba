package capacity

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"
)

// This file says who goes next, and who loses when the queue is full. Its callers hold the pool's lock.

const (
	// A pool is overloaded while more requests wait than one page makes, and for a while after it has turned one away.
	overloadWaiting = 100
	overloadLasts   = 5 * time.Second

	// shortLane, times its weight, is how many requests may wait in a lane that is not flooded.
	shortLane = 8

	// stallAfter is how long every place must have been held before the application may be waiting for a call to itself.
	// WordPress gives up on such a call after a second.
	stallAfter = 750 * time.Millisecond
)

// flow is a set of requests that takes turns with other sets: a lane, or a name within a lane.
type flow struct {
	used    time.Duration // means something only beside that of its siblings
	waiting int
}

// join counts one more waiting request. A flow saves up no turns while it is
// idle, and when none of its siblings waits, what they used before is forgotten.
func (f *flow) join(siblings iter.Seq[*flow]) {
	if f.waiting == 0 {
		var least *flow
		for other := range siblings {
			if other.waiting > 0 && (least == nil || other.used < least.used) {
				least = other
			}
		}
		if least != nil {
			f.used = max(f.used, least.used)
		} else {
			for other := range siblings {
				other.used = 0
			}
		}
	}
	f.waiting++
}

type lane struct {
	flow
	weight int
	names  map[string]*flow
	stats  LaneStats
}

func (l *lane) flowOf(name string) *flow {
	f := l.names[name]
	if f == nil {
		f = new(flow)
		l.names[name] = f
	}
	return f
}

func (p *Pool) laneFlows(yield func(*flow) bool) {
	for _, l := range p.lanes {
		if !yield(&l.flow) {
			return
		}
	}
}

func (p *Pool) enqueue(place *Place) {
	place.lane.join(p.laneFlows)
	place.name.join(maps.Values(place.lane.names))
	place.decided = make(chan struct{})
	p.waiting = append(p.waiting, place)
}

// dequeue wakes a waiting request. The caller then admits it or turns it away.
func (p *Pool) dequeue(place *Place) {
	place.lane.waiting--
	place.name.waiting--
	p.waiting = remove(p.waiting, place)
	close(place.decided)
}

// credit is what a request is ranked by. A visitor's first request earns nothing by waiting,
// or a flood of newcomers would get ahead of a person who has just spent a little.
func (place *Place) credit(now time.Duration) time.Duration {
	if place.isFirst {
		now = place.arrived
	}
	return place.account.credit(now)
}

// vacancy is who may be admitted next.
type vacancy uint8

const (
	forNobody vacancy = iota
	forAnyone
	// Under overload half the places are kept from the flood, so that a
	// person neither waits for a scraper's page to end nor shares the processors with many.
	forPeople
	// When nothing ends, the application may be waiting for calls to itself. Those get as many places again.
	forLocals
)

func (p *Pool) vacancy(now time.Duration) vacancy {
	free := p.size - len(p.held)
	switch {
	case free > 0 && free <= p.size/2 && p.isOverloaded(now):
		return forPeople
	case free > 0:
		return forAnyone
	case -free < p.size && now-p.held[p.size-1].admitted >= stallAfter:
		return forLocals
	}
	return forNobody
}

func (p *Pool) isOverloaded(now time.Duration) bool {
	return len(p.waiting) > overloadWaiting || (len(p.waiting) > 0 && now < p.overloadedUntil)
}

func (v vacancy) takes(place *Place, now time.Duration) bool {
	switch v {
	case forPeople:
		isRegular := place.lane.weight > 1 && place.credit(now) >= regularCredit
		return isRegular || place.Local || place.lane.waiting <= shortLane*place.lane.weight
	case forLocals:
		return place.Local
	}
	return v == forAnyone
}

// dispatch admits waiting requests for as long as there is a place that one of them may take.
func (p *Pool) dispatch(now time.Duration) {
	for len(p.waiting) > 0 {
		next := p.next(now)
		if next == nil {
			return
		}
		p.dequeue(next)
		p.admit(next, now)
	}
}

// next returns the request whose turn it is, or nil. Among equals it is the oldest, but under overload the newest:
// the oldest are those whose clients are about to give up, and the application would work for nothing.
func (p *Pool) next(now time.Duration) (next *Place) {
	vacancy := p.vacancy(now)
	if vacancy == forNobody {
		return nil
	}
	candidates := slices.All(p.waiting)
	if p.isOverloaded(now) {
		candidates = slices.Backward(p.waiting)
	}
	for _, place := range candidates {
		if vacancy.takes(place, now) && (next == nil || place.goesBefore(next, now)) {
			next = place
		}
	}
	return next
}

func (place *Place) goesBefore(other *Place, now time.Duration) bool {
	return cmp.Or(
		cmp.Compare(place.lane.used, other.lane.used),
		cmp.Compare(place.name.used, other.name.used),
		cmp.Compare(other.credit(now), place.credit(now)),
	) < 0
}

// evictFor makes room in a full queue, and reports whether it did. The loser is the request
// with the least credit, of the longest name in the longest lane. It may be the one that arrives.
func (p *Pool) evictFor(arriving *Place, now time.Duration) bool {
	if arriving.name.waiting > MaxWaiting/2 && arriving.credit(now) < regularCredit {
		return false // most of a flood ends here, without a search
	}
	loser := arriving
	for _, place := range slices.Backward(p.waiting) {
		if place.losesBefore(loser, now) {
			loser = place
		}
	}
	if loser == arriving {
		return false
	}
	p.dequeue(loser)
	p.turnAway(loser, now)
	return true
}

func (place *Place) losesBefore(other *Place, now time.Duration) bool {
	return cmp.Or(
		cmp.Compare(other.lane.waiting, place.lane.waiting),
		cmp.Compare(other.name.waiting, place.name.waiting),
		cmp.Compare(place.credit(now), other.credit(now)),
	) < 0
}
