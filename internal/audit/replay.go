package audit

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// jitter is how far times may step back by rounding alone.
const jitter = 2 * time.Second

// A replay puts a log's requests to the engine, on the log's clock.
type replay struct {
	// A request that is still late after the reorder buffer is a long download, or the start of an older
	// log in the same stream. The store would hold later requests against it, so it has a simulation of its own.
	main, late simulation
	lateLines  int64

	passes  passes
	header  header
	current knownIdentity // of the request that is being judged
}

// A simulation is a clock that only moves forward, and the bans and rate limits up to its time. The sites share a store, as they do in one Caddy.
type simulation struct {
	clock   time.Time
	store   store.Store
	engines map[*offline.Site]*engine.Engine
}

func newReplay() *replay {
	return &replay{main: newSimulation(), late: newSimulation(), passes: passes{}}
}

func newSimulation() simulation {
	return simulation{store: compactStore{store.NewMemory(store.Config{})}, engines: map[*offline.Site]*engine.Engine{}}
}

// A compactStore drops the request that earned a ban, which no rule reads, so that a flood of bans fits in memory.
type compactStore struct{ store.Store }

func (s compactStore) Ban(now time.Time, b store.Ban, d time.Duration) bool {
	b.Host, b.URI = "", ""
	return s.Store.Ban(now, b, d)
}

func (s compactStore) Strike(now time.Time, b store.Ban, limit store.Limit, d time.Duration) bool {
	b.Host, b.URI = "", ""
	return s.Store.Strike(now, b, limit, d)
}

func (sim *simulation) hasPassed(t time.Time) bool { return sim.clock.Sub(t) > jitter }

// simulationAt returns the simulation for a request's time, with its clock moved there.
func (p *replay) simulationAt(t time.Time) *simulation {
	sim := &p.main
	if sim.hasPassed(t) {
		sim = &p.late
		p.lateLines++
	}
	if sim.hasPassed(t) {
		*sim = newSimulation()
	}
	if t.After(sim.clock) {
		sim.clock = t
	}
	return sim
}

// engineFor returns an engine that always paces, since the report counts breaches of a Crawl-delay even where nobody enforces it.
func (p *replay) engineFor(sim *simulation, site *offline.Site) *engine.Engine {
	if sim.engines[site] == nil {
		options := site.Options
		options.Burst = cmp.Or(options.Burst, engine.DefaultBurst)
		var verifier engine.Verifier
		if site.Verifier != nil {
			verifier = &p.current
		}
		sim.engines[site] = engine.New(options, engine.OneFile(site.Robots), sim.store, verifier)
	}
	return sim.engines[site]
}

// judge asks the engine as the handler would: first before the site has answered, and again if a page changes the verdict.
func (p *replay) judge(ctx context.Context, r *request) (verdict engine.Verdict, guessed bool) {
	sim := p.simulationAt(r.Time)
	e := p.engineFor(sim, r.site)
	if r.Challenge == pressed || r.Passed == hadPass {
		p.passes.add(r)
	}
	if r.Challenge == pressed {
		e.Press(sim.clock, r.address, r.target)
		return engine.Verdict{}, false
	}
	if e.PassesUnjudged(r.client, r.target, func() urlpath.Origin { return r.origin }, func() netip.Addr { return r.address.IP }) {
		return engine.Verdict{}, false
	}

	p.current = knownIdentity(r.identity)
	question := engine.Request{
		Time:    sim.clock,
		Client:  r.client,
		Address: r.address,
		Origin:  r.origin,
		Method:  r.Method,
		Target:  r.target,
		Header:  r.header,
		Exempt:  r.exempt,
	}
	if r.header == nil {
		question.Header = p.header.fill(&r.Entry)
	}
	question.Proof = p.passes.proofOf(r, question.Header)
	verdict = e.Judge(ctx, question)
	if !verdict.UnlessPage {
		return verdict, false
	}
	isPage, guessed := r.wouldGetPage()
	if isPage {
		question.Answer, r.judgedByAnswer = engine.Page, true
		verdict = e.Judge(ctx, question)
	}
	return verdict, guessed
}

// knownIdentity is a verifier for a claim that has been checked already.
type knownIdentity agent.Identity

func (k *knownIdentity) Check(context.Context, *agent.Client, netip.Addr) agent.Identity {
	return agent.Identity(*k)
}
