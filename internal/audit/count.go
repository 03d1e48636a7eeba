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
	o.rule = a.loggedRule(&o, today)
	a.tally.count(&o)
	a.deduper.records.add(&o)
}

// loggedRule returns the rule that the handler named, or nil. It has today's line if today's file still has it.
func (a *audit) loggedRule(o *outcome, today policy.Ruling) *rule {
	logged := &o.Violation
	if logged.Rule == "" || o.grace {
		return nil
	}
	broken := a.tally.rule(logged.Group, logged.Rule)
	switch {
	case today.Group == logged.Group && today.Rule.String() == logged.Rule:
		broken.setCurrentLine(today.Rule.Line)
	case today.Group == logged.Group && today.Delay > 0 && o.reason == engine.CrawlDelay:
		broken.setCurrentLine(today.DelayLine)
	default:
		broken.setRecordedLine(logged.Line, o.Time.Unix())
	}
	return broken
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
	if o.action == engine.Ask && !verdict.IsViolation() && r.Format != accesslog.Caddy && !r.looksLikePage() {
		o.action = engine.Pass // the log lacks the headers that would show it to be a part of a page
	}
	tooSoon := verdict.Reason == engine.CrawlDelay
	if tooSoon && r.site.Options.Burst == 0 {
		o.reason, o.action = engine.NoReason, engine.Pass
	}
	if r.hasLoggedVerdict() && !a.predicts() {
		o.useLoggedVerdict()
	}
	o.disallowed = o.breaksDisallow() || ruling.Disallows()

	a.countButton(&o)
	if client.Kind == agent.Browser {
		a.countBrowser(&o, ruling)
		a.suspects.add(r, ruling.Disallows())
		if !o.isRefused() {
			return o
		}
	}
	o.bot = a.tally.bot(r.site, botID{client.Name, client.Kind, r.identity == agent.Spoofed}, client.Operator)
	if tooSoon {
		a.tally.countBreach(&o, a.delayRule(ruling))
	}
	o.rule = a.brokenRule(&o, ruling)
	return o
}

// brokenRule returns the rule to which an access line's violation is credited, or nil.
func (a *audit) brokenRule(o *outcome, today policy.Ruling) *rule {
	switch {
	case o.Violation.Rule != "" && !a.predicts():
		return a.loggedRule(o, today)
	case o.reason == engine.CrawlDelay && today.Delay > 0:
		return a.delayRule(today)
	case o.reason != engine.Disallowed && o.reason != engine.Trap:
		return nil
	case !today.Disallows():
		// The handler had lines that this file lacks. If they shut the bot out, they also decided where the file has a rule.
		a.caveats.unexplained++
		o.bot.mayBeShutOut = o.bot.mayBeShutOut || (o.reason == engine.Disallowed && !today.Named)
		return nil
	case o.bot.mayBeShutOut && o.hasLoggedVerdict():
		return nil
	}
	broken := a.tally.rule(today.Group, today.Rule.String())
	broken.setCurrentLine(today.Rule.Line)
	return broken
}

// delayRule names the rule as a violation record does.
func (a *audit) delayRule(r policy.Ruling) *rule {
	delay := a.tally.rule(r.Group, fmt.Sprintf("Crawl-delay: %g", r.Delay.Seconds()))
	delay.setCurrentLine(r.DelayLine)
	return delay
}
