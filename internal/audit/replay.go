package audit

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// jitter is how far times may step back by rounding alone.
const jitter = 2 * time.Second

// An outcome is what became of a request, by the handler's word or by the replay.
type outcome struct {
	*request
	kind       agent.Kind
	ruling     policy.Ruling // of today's file
	reason     engine.Reason
	excuse     engine.Excuse
	action     engine.Action // what the replay would do; Pass for a Crawl-delay that nobody enforces
	grace      bool
	disallowed bool // the file disallows the path to this client, whether or not that applies to it
	stopped    bool // the handler refused it or showed the button; with a config, it would
	tooSoon    bool // for its Crawl-delay, whether or not that is enforced

	judgedByAnswer bool // the application made the page before the verdict, so a refusal saves it no time
	guessed        bool // the verdict depends on a type that is not logged
	isLate         bool // it was judged apart from earlier bans and rate limits
}

// isRefused reports whether the handler writes a record for such a request.
func (o *outcome) isRefused() bool { return o.reason != engine.NoReason || o.grace }

// useLoggedVerdict replaces the replay's verdict with what the handler logged.
func (o *outcome) useLoggedVerdict() {
	reason, known := engine.ParseReason(o.Violation.Reason)
	switch {
	case o.Violation.Grace:
		o.reason, o.grace = engine.NoReason, true
	case known:
		o.reason = reason
	default:
		o.reason = engine.Disallowed
	}
}

// breaksDisallow reports whether the refusal itself shows that the path is disallowed.
func (o *outcome) breaksDisallow() bool {
	return o.grace || o.reason == engine.Disallowed || o.reason == engine.Trap
}

// rulingIfObeyed returns what the file would tell a client that obeyed it, whatever its kind.
func (r *request) rulingIfObeyed() policy.Ruling {
	return r.site.Options.Ruling(r.site.Robots, &engine.Request{Time: r.Time, Client: r.client, Target: r.target}, r.identity)
}

// A replay puts a log's requests to the engine, on the log's clock.
type replay struct {
	// A request that is still late after the reorder buffer is a long download, or the start of an older
	// log in the same stream. The store would hold later requests against it, so it has a simulation of its own.
	main, late simulation
	predicts   bool // what the handler logged is passed over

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

func newReplay(predicts bool) *replay {
	return &replay{predicts: predicts, main: newSimulation(), late: newSimulation(), passes: passes{}}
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

// outcomeOf takes requests in order of arrival. A record is not replayed, since it carries the verdict of its time.
func (p *replay) outcomeOf(ctx context.Context, r *request) outcome {
	if r.Format == accesslog.Record {
		o := outcome{request: r, kind: r.Violation.Kind, ruling: r.rulingIfObeyed()}
		o.useLoggedVerdict()
		o.disallowed = o.breaksDisallow() || o.ruling.Disallows()
		return o
	}

	o := outcome{request: r, kind: r.client.Kind, isLate: p.main.hasPassed(r.Time)}
	verdict := p.judge(ctx, &o)
	o.reason, o.excuse, o.action, o.ruling = verdict.Reason, verdict.Excuse, verdict.Action, verdict.Ruling
	if o.ruling.Group == "" { // the file had no say
		o.ruling = r.rulingIfObeyed()
	}
	if o.action == engine.Ask && !verdict.IsViolation() && r.Format != accesslog.Caddy && !r.looksLikePage() {
		o.action = engine.Pass // the log lacks the headers that would show it to be a part of a page
	}
	o.tooSoon = verdict.Reason == engine.CrawlDelay
	if o.tooSoon && r.site.Options.Burst == 0 {
		o.reason, o.action = engine.NoReason, engine.Pass
	}
	if r.hasLoggedVerdict() && !p.predicts {
		o.useLoggedVerdict()
	}
	o.disallowed = o.breaksDisallow() || o.ruling.Disallows()
	o.stopped = (p.predicts && o.action != engine.Pass) || (!p.predicts && r.Refused)
	return o
}

// judge asks the engine as the handler would: first before the site has answered, and again if a page changes the verdict.
func (p *replay) judge(ctx context.Context, o *outcome) engine.Verdict {
	r := o.request
	sim := p.simulationAt(r.Time)
	e := p.engineFor(sim, r.site)
	if r.Challenge == pressed || r.Passed == hadPass {
		p.passes.add(r)
	}
	if r.Challenge == pressed {
		e.Press(sim.clock, r.address, r.target)
		return engine.Verdict{}
	}
	if e.PassesUnjudged(r.client, r.target, func() urlpath.Origin { return r.origin }, func() netip.Addr { return r.address.IP }) {
		return engine.Verdict{}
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
	if r.lacksNavigationHeaders() {
		question.Header.Set("Sec-Fetch-Dest", "document")
		if r.claimsOwnLink() {
			question.Header.Set("Sec-Fetch-Site", "same-origin")
		}
	}
	question.Proof = p.passes.proofOf(r, question.Header)
	verdict := e.Judge(ctx, question)
	if verdict.UnlessPage {
		o.judgedByAnswer, o.guessed = r.wouldGetPage()
	}
	if o.judgedByAnswer {
		question.Answer = engine.Page
		verdict = e.Judge(ctx, question)
	}
	return verdict
}

// lacksNavigationHeaders reports whether a browser opened a page, and the log has left out the headers by which the challenge goes.
func (r *request) lacksNavigationHeaders() bool {
	asks := r.site.Options.Challenge != engine.AskNever && r.client.Kind == agent.Browser
	return asks && r.Format == accesslog.Brief && r.looksLikePage() && r.headerValue("Sec-Fetch-Dest") == ""
}

// knownIdentity is a verifier for a claim that has been checked already.
type knownIdentity agent.Identity

func (k *knownIdentity) Check(context.Context, *agent.Client, netip.Addr) agent.Identity {
	return agent.Identity(*k)
}
