package audit

import (
	"fmt"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// A counter adds outcomes up, each request once, though it may be in two logs.
type counter struct {
	predicts bool
	tally    *tally
	deduper  *deduper
	suspects *suspects
	browsers browsers
	load     load
	caveats  caveats
}

// caveats counts the access lines of which a log says too little.
type caveats struct {
	unverified     int64 // their client can be verified, but there was no clear answer
	guessed, late  int64 // see outcome
	unexplained    int64 // the handler refused them, but the file allows them
	loggedVerdicts int64 // the handler logged their verdict
	monitored      int64 // it did, and let them through
}

func (c *caveats) add(o *outcome) {
	c.unverified += onlyIf(o.identity == agent.Unknown && isVerifiable(o.client), 1)
	c.guessed += onlyIf(o.guessed, 1)
	c.late += onlyIf(o.isLate, 1)
	c.loggedVerdicts += onlyIf(o.hasLoggedVerdict(), 1)
	c.monitored += onlyIf(o.hasLoggedVerdict() && !o.Refused, 1)
}

// An item is an outcome with the counts that it goes into.
type item struct {
	outcome
	bot  *bot  // nil for a browser that was let through
	rule *rule // that was broken; nil if none is known
}

func newCounter(l limits, predicts bool) *counter {
	return &counter{
		predicts: predicts, tally: newTally(l), deduper: newDeduper(l.pendingBuckets), suspects: newSuspects(l.suspects),
		browsers: newBrowsers(l.visitors), load: load{costs: costs.NewTally()},
	}
}

func (c *counter) add(result outcome) {
	o := &item{outcome: result}
	switch {
	case o.Format != accesslog.Record:
		c.countLine(o)
	case !c.deduper.matchLine(o.request):
		o.bot = c.tally.bot(o.site, botID{o.Violation.Bot, o.kind, o.identity == agent.Spoofed}, o.Violation.Operator)
		o.rule = c.loggedRule(o)
		c.tally.count(o)
		c.deduper.records.add(o)
	}
}

// loggedRule returns the rule that the handler named, or nil. It has today's line if today's file still has it.
func (c *counter) loggedRule(o *item) *rule {
	logged, today := &o.Violation, o.ruling
	if logged.Rule == "" || o.grace {
		return nil
	}
	broken := c.tally.rule(logged.Group, logged.Rule)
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
func (c *counter) countLine(o *item) {
	r := o.request
	c.caveats.add(&o.outcome)
	c.load.add(&o.outcome)
	c.browsers.add(&o.outcome, c.predicts)
	if o.kind == agent.Browser {
		c.suspects.add(r, o.ruling.Disallows())
	}
	if o.kind != agent.Browser || o.isRefused() {
		o.bot = c.tally.bot(r.site, botID{r.client.Name, o.kind, r.identity == agent.Spoofed}, r.client.Operator)
		o.bot.inAccessLog = true
		if o.tooSoon {
			c.tally.countBreach(o, c.delayRule(o.ruling))
		}
		o.rule = c.brokenRule(o)
	}
	if c.predicts { // there are no records to match
		c.tally.count(o)
		return
	}
	if !o.isRefused() {
		if !c.deduper.matchTentatively(r) {
			c.tally.count(o)
		}
		return
	}

	record, wasTentative := c.deduper.matchRecord(r)
	if record == nil {
		c.tally.count(o)
		c.deduper.lines.add(o)
		return
	}
	if wasTentative {
		c.tally.count(o.asPassed())
	}
	o.bot, o.disallowed = record.bot, record.disallowed
	c.tally.countAnswer(o)
}

// asPassed returns the outcome of a like request that was let through.
func (o *item) asPassed() *item {
	passed := &item{outcome: outcome{request: o.request, kind: o.kind}}
	if o.kind != agent.Browser {
		passed.bot = o.bot
	}
	return passed
}

// brokenRule returns the rule to which an access line's violation is credited, or nil.
func (c *counter) brokenRule(o *item) *rule {
	today := o.ruling
	switch {
	case o.Violation.Rule != "" && !c.predicts:
		return c.loggedRule(o)
	case o.reason == engine.CrawlDelay && today.Delay > 0:
		return c.delayRule(today)
	case o.reason != engine.Disallowed && o.reason != engine.Trap:
		return nil
	case !today.Disallows():
		// The handler had lines that this file lacks. If they shut the bot out, they also decided where the file has a rule.
		c.caveats.unexplained++
		o.bot.mayBeShutOut = o.bot.mayBeShutOut || (o.reason == engine.Disallowed && !today.Named)
		return nil
	case o.bot.mayBeShutOut && o.hasLoggedVerdict():
		return nil
	}
	broken := c.tally.rule(today.Group, today.Rule.String())
	broken.setCurrentLine(today.Rule.Line)
	return broken
}

// delayRule names the rule as a violation record does.
func (c *counter) delayRule(r policy.Ruling) *rule {
	delay := c.tally.rule(r.Group, fmt.Sprintf("Crawl-delay: %g", r.Delay.Seconds()))
	delay.setCurrentLine(r.DelayLine)
	return delay
}
