package audit

import (
	"context"
	"fmt"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// An outcome is what became of a request, by the handler's word or by the replay.
type outcome struct {
	*request
	kind       agent.Kind
	bot        *bot  // nil for a browser that was let through
	rule       *rule // that was broken; nil if none is known
	reason     engine.Reason
	excuse     engine.Excuse
	action     engine.Action // what the replay would do; Pass for a Crawl-delay that nobody enforces
	grace      bool
	named      bool // a group of the file names the client
	disallowed bool // the file disallows the path to this client, whether or not that applies to it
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

// countRecord goes by the record, which carries the rule of its time.
func (a *audit) countRecord(r *request) {
	logged := &r.Violation
	o := outcome{request: r, kind: logged.Kind}
	o.useLoggedVerdict()
	if a.deduper.matchLine(r) {
		return
	}
	o.bot = a.tally.bot(r.site, botID{logged.Bot, logged.Kind, r.identity == agent.Spoofed}, logged.Operator)
	today := r.rulingIfObeyed()
	o.disallowed = o.breaksDisallow() || today.Disallows()
	if logged.Rule != "" && !o.grace {
		o.rule = a.tally.rule(logged.Group, logged.Rule)
		setLineOfRecord(&o, today)
	}
	a.tally.count(&o)
	a.deduper.records.add(&o)
}

func setLineOfRecord(o *outcome, today policy.Ruling) {
	logged := &o.Violation
	switch {
	case today.Group == logged.Group && today.Rule.String() == logged.Rule:
		o.rule.setCurrentLine(today.Rule.Line)
	case today.Group == logged.Group && today.Delay > 0 && o.reason == engine.CrawlDelay:
		o.rule.setCurrentLine(today.DelayLine)
	default:
		o.rule.setRecordedLine(logged.Line, o.Time.Unix())
	}
}

// countLine counts a line of an access log, unless its record was counted.
func (a *audit) countLine(ctx context.Context, r *request) {
	o := a.outcomeOfLine(ctx, r)
	a.countLoad(&o)
	if o.bot != nil {
		o.bot.inAccessLog = true
	}
	if a.predicts() { // there are no records to match
		a.tally.count(&o)
		return
	}
	if !o.isRefused() {
		if !a.deduper.matchTentatively(r) {
			a.tally.count(&o)
		}
		return
	}

	record, wasTentative := a.deduper.matchRecord(r)
	if record == nil {
		a.tally.count(&o)
		a.deduper.lines.add(&o)
		return
	}
	if wasTentative {
		a.tally.count(o.asPassed())
	}
	o.bot, o.disallowed = record.bot, record.disallowed
	a.tally.countAnswer(&o)
}

// asPassed returns the outcome of a like request that was let through.
func (o *outcome) asPassed() *outcome {
	passed := &outcome{request: o.request, kind: o.kind}
	if o.kind != agent.Browser {
		passed.bot = o.bot
	}
	return passed
}

func (a *audit) outcomeOfLine(ctx context.Context, r *request) outcome {
	verdict, guessed := a.replay.judge(ctx, r)
	client, ruling := r.client, verdict.Ruling
	if ruling.Group == "" { // the file had no say
		ruling = r.rulingIfObeyed()
	}
	a.caveats.addVerdict(r, guessed)

	o := outcome{request: r, kind: client.Kind, reason: verdict.Reason, excuse: verdict.Excuse, action: verdict.Action, named: ruling.Named}
	if verdict.Action == engine.Ask && !r.wouldBeAsked(verdict) {
		o.action = engine.Pass
	}
	tooSoon := verdict.Reason == engine.CrawlDelay
	if tooSoon && r.site.Options.Burst == 0 {
		o.reason, o.action = engine.NoReason, engine.Pass
	}
	if r.hasLoggedVerdict() && !a.predicts() {
		o.useLoggedVerdict()
	}
	o.disallowed = o.breaksDisallow() || ruling.Disallows()

	if client.Kind == agent.Browser {
		a.countBrowser(&o, ruling)
		a.suspects.add(r, ruling.Disallows())
		if !o.isRefused() {
			return o
		}
	}
	o.bot = a.tally.bot(r.site, botID{client.Name, client.Kind, r.identity == agent.Spoofed}, client.Operator)
	switch {
	case tooSoon:
		delay := a.delayRule(verdict.Ruling)
		a.tally.countBreach(&o, delay)
		if o.reason == engine.CrawlDelay {
			o.rule = delay
		}
	case o.reason == verdict.Reason && o.breaksDisallow() && verdict.Disallows():
		o.rule = a.tally.rule(verdict.Group, verdict.Rule.String())
		o.rule.setCurrentLine(verdict.Rule.Line)
	}
	return o
}

// delayRule names the rule as a violation record does.
func (a *audit) delayRule(r policy.Ruling) *rule {
	delay := a.tally.rule(r.Group, fmt.Sprintf("Crawl-delay: %g", r.Delay.Seconds()))
	delay.setCurrentLine(r.DelayLine)
	return delay
}

// wouldBeAsked leaves out, where a log lacks the headers, what a browser is unlikely to have opened as a page.
func (r *request) wouldBeAsked(v engine.Verdict) bool {
	return v.Action == engine.Ask && (r.Format == accesslog.Caddy || r.looksLikePage())
}
