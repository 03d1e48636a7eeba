// Package capacity is a queue in front of an application, which then works on only so many requests at once.
//
// A request that finds no free place waits. Lanes take turns by the time that they have used, over their
// weight. Names take turns within a lane, and among the requests of one name the most credit goes first.
// Which lane a request is in is for the caller to say.
package capacity

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxWaiting is the length of a pool's queue.
	MaxWaiting = 1000
	// maxHold ends the place of a long poll, or of a request that hangs.
	maxHold = 10 * time.Second

	// While places are held, a sweep looks at them this often. That saves each request a timer.
	sweepEvery = 10 * time.Millisecond
	// slowSweeps is how many sweeps must find a request waiting for its client to end its place.
	slowSweeps = 3

	// maxPenalty is the most credit that being turned away costs. If it were
	// free, a few visitors could fill the queue and never run into debt.
	maxPenalty = time.Second
)

// Request is what a pool needs to know of a request.
type Request struct {
	// Size is how many places the pool has. Each request brings it, so that a config takes effect only once it runs.
	Size int
	// Wait is how long the request may wait. With 0 it gets a place at once, even if none is free.
	Wait time.Duration

	Lane    int    // an index into the pool's weights
	Name    string // one of a bounded set
	Visitor Visitor
	// Local is set if the application itself may have sent the request.
	Local bool
	// Path is shown in Stats.
	Path string
	// HTTP may be nil. Its Body is replaced if it has to wait: see [AwaitReadAhead].
	HTTP *http.Request
}

// Pool is the places of one application, and the queue for them. It is safe for concurrent use.
type Pool struct {
	credits *Credits

	// mu guards what follows, and every Place's fields but those that are atomic.
	// Whenever it is free, no waiting request could have taken a place at the last sweep.
	mu      sync.Mutex
	size    int
	lanes   []*lane
	held    []*Place // oldest first
	waiting []*Place // oldest first
	longest longestHolds
	lent    int64

	overloadedUntil time.Duration
	closed          bool

	sweeper  *time.Timer
	sweeping bool // sweeper is set to fire
}

// NewPool returns a pool with one lane for each weight.
func NewPool(weights []int, credits *Credits) *Pool {
	p := &Pool{credits: credits}
	for _, weight := range weights {
		p.lanes = append(p.lanes, &lane{weight: weight, names: map[string]*flow{}})
	}
	p.sweeper = time.AfterFunc(sweepEvery, p.sweep)
	return p
}

type state uint8

const (
	waiting state = iota
	holding
	released
	turnedAway
)

// Place is one request's place, or its claim to one.
type Place struct {
	Request
	pool    *Pool
	lane    *lane
	name    *flow
	account *account
	isFirst bool // the first request of its visitor

	state   state
	decided chan struct{} // closed when it stops waiting; nil if it never did

	arrived, admitted, chargedUntil time.Duration

	clientCalls atomic.Int32 // reads from the client, and writes to it, that have not returned
	slowSeen    int          // sweeps that found such a call
}

// Enter returns a place, which the caller must release, or nil if the request is turned away or ctx ends.
func (p *Pool) Enter(ctx context.Context, r Request) (place *Place, waited time.Duration) {
	now := p.credits.now()
	place = &Place{Request: r, pool: p, lane: p.lanes[r.Lane], arrived: now}
	place.account, place.isFirst = p.credits.open(r.Visitor, now)

	switch p.arrive(place, now) {
	case holding:
		return place, 0
	case turnedAway:
		return nil, 0
	}

	readAhead(r.HTTP)
	timer := time.NewTimer(r.Wait)
	defer timer.Stop()
	select {
	case <-place.decided:
	case <-timer.C:
	case <-ctx.Done():
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	now = p.credits.now()
	if place.state == waiting {
		p.dequeue(place)
		place.state = turnedAway
		// A person who leaves a page gives up its images, and that is no sign of a flood.
		if hasMovedOn := ctx.Err() != nil && !place.isFirst; !hasMovedOn {
			p.turnAway(place, now)
		}
	}
	waited = max(now-place.arrived, 1)
	if place.state == turnedAway {
		return nil, waited
	}
	return place, waited
}

// arrive admits a request, queues it or turns it away.
func (p *Pool) arrive(place *Place, now time.Duration) state {
	p.mu.Lock()
	defer p.mu.Unlock()
	place.name = place.lane.flowOf(place.Name)
	if p.size != place.Size {
		p.size = place.Size
		p.dispatch(now)
	}

	switch {
	case place.Wait == 0, p.vacancy(now).takes(place, now):
		p.admit(place, now)
	case p.closed, len(p.waiting) == MaxWaiting && !p.evictFor(place, now):
		p.turnAway(place, now)
	default:
		p.enqueue(place)
	}
	return place.state
}

func (p *Pool) admit(place *Place, now time.Duration) {
	if len(p.held) >= p.size && place.Wait > 0 {
		p.lent++
	}
	place.state, place.admitted, place.chargedUntil = holding, now, now
	place.lane.stats.Waits.add(now - place.arrived)
	p.held = append(p.held, place)
	if !p.sweeping {
		p.sweeping = true
		p.sweeper.Reset(sweepEvery)
	}
}

func (p *Pool) turnAway(place *Place, now time.Duration) {
	place.state = turnedAway
	if !place.isFirst {
		place.account.spend(min(now-place.arrived, maxPenalty))
	}
	place.lane.stats.TurnedAway++
	place.lane.stats.Waits.add(now - place.arrived)
	p.overloadedUntil = now + overloadLasts
}

// Release gives the place back, unless that has happened already. It returns how long it was held. It takes a nil Place.
func (place *Place) Release() (held time.Duration) {
	if place == nil {
		return 0
	}
	p := place.pool
	now := p.credits.now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if place.state == holding {
		p.release(place, now)
		p.dispatch(now)
	}
	return place.chargedUntil - place.admitted
}

func (p *Pool) release(place *Place, now time.Duration) {
	place.charge(now)
	place.state = released
	p.held = remove(p.held, place)
	p.longest.add(place.Path, now-place.admitted, now)
}

// charge books the time since the last charge to the lane, the name and the visitor.
func (place *Place) charge(now time.Duration) {
	work := max(now-place.chargedUntil, 0) // the clock may have been read before the lock was taken
	place.chargedUntil += work
	place.lane.stats.Work += work
	place.lane.used += work / time.Duration(place.lane.weight)
	place.name.used += work
	place.account.spend(work * workPrice)
}

// sweep charges the places that are held, and ends those that are not held for the application's work.
func (p *Pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.credits.now()
	for _, place := range slices.Backward(p.held) { // backward, since release moves the later ones
		place.charge(now)
		if place.clientCalls.Load() > 0 {
			place.slowSeen++
		}
		if place.slowSeen >= slowSweeps || now-place.admitted >= maxHold {
			p.release(place, now)
		}
	}
	p.dispatch(now)
	p.sweeping = len(p.held) > 0
	if p.sweeping {
		p.sweeper.Reset(sweepEvery)
	}
}

// Drain turns away every request that waits, and from then on every one that would have to.
func (p *Pool) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, place := range slices.Backward(p.waiting) {
		p.dequeue(place)
		p.turnAway(place, p.credits.now())
	}
}

func remove(places []*Place, place *Place) []*Place {
	i := slices.Index(places, place)
	return slices.Delete(places, i, i+1)
}
