// Package capacity is a queue in front of an application, which then works on only so many pages at once.
//
// A page needs a place, and waits if none is free. Any other request goes straight through, unless its route has
// shown that it is work (route.go). The limit finds itself (tuner.go). Beside it, some places are kept for people
// (places.go). Those who wait take turns by lane and by flow (queue.go), and then by their visitor's credit (credit.go).
package capacity

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxHold ends the place of a request that hangs.
	maxHold = time.Minute

	// While places are held, a sweep looks at them this often. That saves each request a timer.
	sweepEvery = 10 * time.Millisecond
	// slowSweeps is how many sweeps must find a request waiting for its client to end its place.
	slowSweeps = 3
	// reviewEvery is how often the routes and the limit are reconsidered.
	reviewEvery = 100 * time.Millisecond
)

// Kind says whether a request needs a place.
type Kind uint8

// The kinds.
const (
	// Call is a part of a page, or a call to an API. It needs a place only while its route is counted.
	Call Kind = iota
	// Navigation is a page that a browser opens, or a form that it sends.
	Navigation
	// PlainGet is a program's request that may be for a page. It needs a place, unless it looks like a poll.
	PlainGet
)

// Lane describes a part of the queue.
type Lane struct {
	Weight     int  // its share of the application's time
	Disallowed bool // it is for paths that robots.txt disallows
}

// Request is what a pool needs to know of a request.
type Request struct {
	// Size is how many places the operator has chosen, or 0 if the pool finds its limit.
	// Each request brings it, so that a config takes effect only once it runs.
	Size int
	// Wait is how long the request may wait. With 0 it is only counted: it never waits, and nothing about it changes.
	Wait time.Duration
	// WaitForButton, if set, is a shorter wait for a visitor who would be offered the button. It does not apply in the middle of a visit.
	WaitForButton time.Duration

	Kind    Kind
	Lane    int    // an index into the pool's lanes
	Name    string // one of a bounded set
	Target  string // the path and the query
	IsRead  bool   // a GET or a HEAD
	Visitor Visitor
	// IsProgram is set if the application itself may have sent the request.
	IsProgram bool
	// HTTP may be nil. Its Body may be replaced.
	HTTP *http.Request
}

// Config is what stays the same for as long as a pool lives.
type Config struct {
	Lanes   []Lane
	Credits *Credits
	// BeforeWait is called before a request waits, with the longest that it may, and whether some of its body is still to come.
	BeforeWait func(w http.ResponseWriter, r *http.Request, wait time.Duration, readsOn bool)
	// OnOverload is called when the pool starts to turn requests away, and OnRecovery after a quiet minute.
	OnOverload, OnRecovery func(Overload)
}

// Pool is the places of one application, and the queue for them. It is safe for concurrent use.
type Pool struct {
	config Config

	// mu guards what follows, and every Place's fields but those that are atomic.
	mu      sync.Mutex
	size    int  // see Request.Size
	isTuned bool // the tuner's limit is in force, so that it can learn from it
	lanes   []*lane
	held    []*Place // oldest first
	heldAs  [grants]int
	waiting []*Place // oldest first
	closed  bool

	tuner    tuner
	pages    recentPages
	overload overload
	longest  longestHolds

	sweeper  *time.Timer
	sweepIn  time.Duration // what sweeper was last set to, or 0 if it has stopped
	reviewed time.Duration // while sweeper runs, this is a clock that costs nothing to read
}

// NewPool returns a pool in which no place is held.
func NewPool(config Config) *Pool {
	p := &Pool{config: config, tuner: tuner{limit: firstLimit, limitBefore: firstLimit}}
	for _, l := range config.Lanes {
		p.lanes = append(p.lanes, &lane{Lane: l, flows: map[flowKey]*flow{}, routes: map[routeKey]*route{}})
	}
	p.sweeper = time.AfterFunc(time.Hour, p.sweep)
	p.sweeper.Stop()
	return p
}

func (p *Pool) now() time.Duration { return p.config.Credits.now() }

type state uint8

const (
	arriving state = iota
	waiting
	holding
	open // it goes on without a place, and adds to its route's number
	ended
	turnedAway
)

// Place is one request's place, its claim to one, or its permission to go without.
type Place struct {
	Request
	pool  *Pool
	lane  *lane
	route *route // nil for a navigation, until its answer turns out to be no page
	state state

	response response
	claim    // zero, unless the request has needed a place
}

type claim struct {
	flow    *flow
	account *account
	isFirst bool // the first request of its visitor
	// endsVisit is set for what the visitor needs to finish something that has begun. See account.isOwed.
	endsVisit bool
	isPage    bool // the header of its answer says so
	grant     grant
	decided   chan struct{} // closed when it stops waiting

	arrived, admitted, chargedUntil time.Duration
	group                           group
	sample                          *sample // nil unless it is part of a trial

	clientCalls atomic.Int32 // reads from the client, and writes to it, that have not returned
	slowSeen    int          // sweeps that found such a call
	detachment

	form     *form
	buffered int64 // bytes of formMemory
}

// ErrBusy says that a request was turned away, or that its context ended while it waited.
var ErrBusy = errors.New("no place became free")

// Enter returns a place, which the caller must release. Its error is ErrBusy, or that of reading the request's body.
func (p *Pool) Enter(ctx context.Context, w http.ResponseWriter, r Request) (place *Place, waited time.Duration, err error) {
	place = &Place{Request: r, pool: p, lane: p.lanes[r.Lane]}
	if r.Kind != Navigation {
		var goesThrough bool
		if goesThrough, waited = p.passByRoute(ctx, w, place); goesThrough {
			return place, waited, nil
		}
	}
	if err := place.readFormStart(); err != nil {
		return nil, waited, err
	}
	if p.admitAtOnce(place) {
		return place, waited, nil
	}
	waited += p.awaitPlace(ctx, w, place)
	if place.grant == none {
		place.Release()
		return nil, waited, ErrBusy
	}
	return place, waited, nil
}

func (p *Pool) admitAtOnce(place *Place) bool {
	now := p.now()
	place.openAccount(now)
	place.endsVisit = place.account.isOwed(&place.Request, now)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.size, p.isTuned = place.Size, place.Size == 0 && place.Wait > 0
	return p.arrive(place, now)
}

func (place *Place) openAccount(now time.Duration) {
	if place.account == nil {
		place.account, place.isFirst = place.pool.config.Credits.open(place.Visitor, now)
	}
}

// arrive admits a request if it can, and reports whether it did.
func (p *Pool) arrive(place *Place, now time.Duration) bool {
	place.arrived = now
	place.flow = place.lane.flowOf(place, now)
	p.sweepWithin(sweepEvery)
	grant := p.grantFor(place, now)
	if grant != none {
		p.admit(place, grant, now)
	}
	return grant != none
}

// awaitPlace returns once the request has been admitted or turned away.
func (p *Pool) awaitPlace(ctx context.Context, w http.ResponseWriter, place *Place) (waited time.Duration) {
	wait := place.Wait
	if place.WaitForButton > 0 && !place.endsVisit {
		wait = min(wait, place.WaitForButton)
	}
	p.config.BeforeWait(w, place.HTTP, wait, place.form == nil || place.form.err == nil)
	canWait := place.readFormRest()

	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	switch {
	case p.arrive(place, now): // a place has become free meanwhile
		return 0
	case !canWait, p.closed, len(p.waiting) == MaxWaiting && !p.evictFor(place, now):
		p.turnAway(place, now)
		return 0
	}

	p.enqueue(place)
	p.mu.Unlock()
	timer := time.NewTimer(wait)
	select {
	case <-place.decided:
	case <-timer.C:
	case <-ctx.Done():
	}
	timer.Stop()
	p.mu.Lock()

	now = p.now()
	if place.state == waiting {
		p.dequeue(place)
		place.state = turnedAway
		// A person who leaves a page gives up its images, and that is no sign of a flood.
		if hasMovedOn := ctx.Err() != nil && !place.isFirst; !hasMovedOn {
			p.turnAway(place, now)
		}
	}
	return max(now-place.arrived, 1)
}

func (p *Pool) admit(place *Place, grant grant, now time.Duration) {
	place.group = group{place.flow, place.credit(now) >= regularCredit}
	place.sample = p.tuner.sampleOf(place.group)
	place.state, place.grant = holding, grant
	place.admitted, place.chargedUntil = now, now
	p.held = append(p.held, place)
	p.heldAs[grant]++
	place.lane.held++
	place.flow.held++
	place.flow.excess = max(place.flow.excess-hopelessLoss, -maxExcess)
	place.lane.stats.Waits.add(now - place.arrived)
	p.pages.begin(place)
}

func (p *Pool) turnAway(place *Place, now time.Duration) {
	place.state = turnedAway
	place.account.turnedAway(place, now)
	place.flow.floodedUntil = now + floodLasts
	place.flow.excess = min(place.flow.excess+1, maxExcess)
	if place.route != nil && place.isFirst {
		place.route.stayCounted(now)
	}
	place.lane.stats.TurnedAway++
	place.lane.stats.Waits.add(now - place.arrived)
	p.overload.add(place, now)
}

// Release ends the request's part in the pool, unless that has happened already. It returns how long a place was held.
func (place *Place) Release() (held time.Duration) {
	p := place.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	place.forgetForm()
	p.end(place)
	return place.chargedUntil - place.admitted
}

func (p *Pool) end(place *Place) {
	switch place.state {
	case holding:
		now := p.now()
		p.release(place, now)
		p.dispatch(now)
	case open:
		place.route.open--
		place.state = ended
	}
}

func (p *Pool) release(place *Place, now time.Duration) {
	place.charge(now)
	took := place.chargedUntil - place.admitted
	if place.sample != nil {
		place.sample.isEnded = true
	}
	p.pages.end(place, took)
	p.longest.add(place.Target, took, now)

	place.state = ended
	p.held = remove(p.held, place)
	p.heldAs[place.grant]--
	place.lane.held--
	place.flow.held--
	place.reattach()
}

// charge books the time since the last charge to the lane, the flow, the visitor and the trial.
func (place *Place) charge(now time.Duration) {
	work := max(now-place.chargedUntil, 0) // the clock may have been read before the lock was taken
	place.chargedUntil += work
	place.lane.stats.Work += work
	place.lane.used += work / time.Duration(place.lane.Weight)
	place.flow.used += work
	place.account.spend(work * workPrice)
	if place.sample != nil {
		place.sample.took += work
		place.sample.load += work.Seconds() * float64(len(place.pool.held))
	}
}

// sweepWithin makes sure that sweeps come at least this often.
func (p *Pool) sweepWithin(interval time.Duration) {
	if p.sweepIn == 0 {
		p.reviewed = p.now()
	}
	if p.sweepIn == 0 || p.sweepIn > interval {
		p.sweepIn = interval
		p.sweeper.Reset(interval)
	}
}

// sweep does all that time alone brings about. It stops once the pool has forgotten its last request.
func (p *Pool) sweep() {
	p.mu.Lock()
	now := p.now()
	p.sweepPlaces(now)
	if now-p.reviewed >= reviewEvery {
		p.review(now)
	}
	p.dispatch(now)
	report := p.overload.due(&p.config, now)

	switch {
	case len(p.held) > 0:
		p.sweepIn = sweepEvery
	case slices.ContainsFunc(p.lanes, (*lane).isInUse), p.overload.TurnedAway > 0:
		p.sweepIn = reviewEvery
	default:
		p.sweepIn = 0
	}
	if p.sweepIn > 0 {
		p.sweeper.Reset(p.sweepIn)
	}
	p.mu.Unlock()
	report()
}

// sweepPlaces charges the places that are held, and ends those that are not held for the application's work.
func (p *Pool) sweepPlaces(now time.Duration) {
	for _, place := range slices.Backward(p.held) { // backward, since release moves the later ones
		place.charge(now)
		if place.clientCalls.Load() > 0 {
			place.slowSeen++
		}
		switch {
		case place.slowSeen >= slowSweeps, now-place.admitted >= maxHold:
			p.release(place, now)
		case p.isLongPoll(place, now):
			p.release(place, now)
			place.keepOpen()
		}
	}
}

func (p *Pool) review(now time.Duration) {
	p.reviewed = now
	p.reviewRoutes(now)
	if p.isTuned {
		p.tuner.review(p.held, p.waiting, now)
	}
	for _, l := range p.lanes {
		l.forgetIdleFlows(now)
	}
}

// Drain turns away every request that waits, and from then on every one that would have to.
// It also stops waiting for answers whose clients have left.
func (p *Pool) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, place := range slices.Backward(p.waiting) {
		p.dequeue(place)
		p.turnAway(place, p.now())
	}
	for _, place := range p.held {
		place.reattach()
	}
}

func remove(places []*Place, place *Place) []*Place {
	i := slices.Index(places, place)
	return slices.Delete(places, i, i+1)
}
