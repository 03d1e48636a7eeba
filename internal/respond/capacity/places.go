package capacity

import "time"

// This file says which places there are, and who may take one. Its callers hold the pool's lock.

const (
	// minPlaces is the least that the limit, a reserve and a mild flood's share can be. One would leave the second processor idle.
	minPlaces = 2
	// Each reserve is the limit over reserveShare. With a fixed size, both together are that size over fixedReserveShare.
	reserveShare, fixedReserveShare = 2, 4
	// A flood on disallowed paths gets the limit over floodShare.
	floodShare = 4
	// That share is halved while the flood loses more than hopelessLoss requests for each that is served.
	// Of two processors, people then have one to themselves. The tally of that stops at maxExcess.
	hopelessLoss, maxExcess = 2, 50
	// quietPlaces is how many places a flow may hold, and still get one from the reserve for quiet flows.
	quietPlaces = 1

	// stallAfter is how long every place must have been held before the application may be waiting for a call to itself.
	// WordPress gives up on such a call after a second.
	stallAfter = 750 * time.Millisecond
)

// grant is the sort of place that a request gets.
type grant uint8

const (
	none grant = iota
	withinLimit
	forQuietFlow
	forRegular
	// Pages that call their own site can hold every place, and each wait for one more. A single spare place lets them end in turn.
	forSelfCall

	grants // how many there are
)

// places returns the limit, the size of each of the two reserves, and how many places there are in all.
func (p *Pool) places() (limit, reserve, all int) {
	if p.size > 0 {
		reserve = max(p.size/fixedReserveShare, min(p.size-1, 1))
		return p.size - reserve, reserve, p.size
	}
	limit = p.tuner.limit
	reserve = max(limit/reserveShare, minPlaces)
	return limit, reserve, limit + 2*reserve
}

// grantFor returns the place that a request may take now, or none.
func (p *Pool) grantFor(place *Place, now time.Duration) grant {
	limit, reserve, all := p.places()
	isKept := func(g grant) bool { return p.heldAs[g] < reserve && (p.size == 0 || len(p.held) < all) }
	switch {
	case place.Wait == 0, len(p.held) < limit && !place.exceedsFloodShare(limit, now):
		return withinLimit
	case isKept(forQuietFlow) && place.flow.held <= quietPlaces && !place.flow.isFlooded(now):
		return forQuietFlow
	case isKept(forRegular) && place.isRegular(now):
		return forRegular
	case place.IsProgram && place.flow.held == 0 && p.heldAs[forSelfCall] == 0 && p.isStalled(now):
		return forSelfCall
	}
	return none
}

// exceedsFloodShare keeps a flood on disallowed paths from the rest of the limit, so that people need not share the processors with it.
func (place *Place) exceedsFloodShare(limit int, now time.Duration) bool {
	share := max(limit/floodShare, minPlaces)
	if place.flow.excess > 0 {
		share /= 2
	}
	return place.lane.Disallowed && place.flow.isFlooded(now) && place.lane.held >= share
}

func (place *Place) isAllowed() bool { return !place.lane.Disallowed }

func (place *Place) isRegular(now time.Duration) bool {
	return place.endsVisit || (place.isAllowed() && place.credit(now) >= regularCredit)
}

func (p *Pool) isStalled(now time.Duration) bool {
	return len(p.held) > 0 && now-p.held[len(p.held)-1].admitted >= stallAfter
}
