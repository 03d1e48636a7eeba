package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// other stands for the bots and rules past their limits.
const other = "(other)"

// tally holds the counts.
type tally struct {
	limits limits

	requests    int64
	timeline    timeline
	violations  series
	tops        topBudget
	bots        map[botID]*bot
	unknownBots int
	rules       map[ruleID]*rule
	browsers    struct{ requests, disallowed int64 }
	apis        *topList // the API prefixes at which a program that got an answer would be refused

	mergedBots, mergedRules bool
}

type botID struct {
	name    string
	kind    agent.Kind
	spoofed bool
}

// A bot is counted straight into the fields of its report, as far as those are plain sums.
type bot struct {
	client
	userAgents, hosts sample
	seen, violated    span
	violations        series
	byReason          map[engine.Reason]int64
	delayBreaches     int64 // by replay
	disallowedBytes   int64

	mayBeShutOut                      bool // the handler refused it a path that the file allows
	known, inAccessLog, fetchedRobots bool
	violating, tooSoon                requestLists
	passedPaths                       *topList // disallowed, but no violation
}

// answers counts a bot's successful answers, as evidence for advice.
type answers struct {
	allowedPages               int64 // of a tool or an app
	allowedUnnamed             int64 // allowed, though no group names it
	excusedPages               int64 // disallowed, but * does not apply to its kind
	refusedPages, refusedFiles int64 // disallowed, and refused once the file is enforced
}

// mayBeOwn reports whether the client could be one of the site's own programs or of its users'.
func (b *bot) mayBeOwn() bool {
	isStranger := b.Kind == agent.Crawler && !b.known
	return !b.Spoofed && (b.Kind == agent.Script || isStranger)
}

type ruleID struct{ group, text string }

type rule struct {
	ruleID
	violations    int64
	delayBreaches int64 // by replay
	line          int
	isCurrent     bool
	recordedAt    int64 // Unix time of the record that gave line
}

func (r *rule) setCurrentLine(line int) { r.line, r.isCurrent = line, true }

func (r *rule) setRecordedLine(line int, unix int64) {
	if !r.isCurrent && unix >= r.recordedAt {
		r.line, r.recordedAt = line, unix
	}
}

func newTally(l limits) *tally {
	t := &tally{
		limits:   l,
		timeline: timeline{step: steps[0]},
		tops:     topBudget{budget: l.topValues},
		bots:     map[botID]*bot{},
		rules:    map[ruleID]*rule{},
	}
	t.apis = t.tops.newList()
	return t
}

// bot finds or makes a bot's counts. Made-up names, however many, never crowd out a known client.
func (t *tally) bot(site *offline.Site, id botID, operator string) *bot {
	id.name = wording.Clip(id.name, maxName)
	if b := t.bots[id]; b != nil {
		return b
	}
	c, isNamed := site.Options.Policy.Named(id.name)
	known := isNamed && c.Name == id.name && c.Kind == id.kind
	switch {
	case known:
	case t.unknownBots < t.limits.unknownBots:
		t.unknownBots++
	default:
		id.name, operator, t.mergedBots = other, "", true
	}
	if t.bots[id] == nil {
		id.name = strings.Clone(id.name)
		operator = strings.Clone(wording.Clip(operator, maxName))
		t.bots[id] = &bot{
			client:      client{Bot: report.Bot{Name: id.name, Kind: id.kind, Spoofed: id.spoofed, Operator: operator}},
			known:       known,
			byReason:    map[engine.Reason]int64{},
			violating:   t.tops.newRequestLists(),
			tooSoon:     t.tops.newRequestLists(),
			passedPaths: t.tops.newList(),
		}
	}
	return t.bots[id]
}

// rule finds or makes a rule's counts.
func (t *tally) rule(group, text string) *rule {
	id := ruleID{wording.Clip(group, maxName), wording.Shorten(text, maxValue)}
	if t.rules[id] == nil && len(t.rules) >= t.limits.rules {
		id, t.mergedRules = ruleID{other, other}, true
	}
	if t.rules[id] == nil {
		id = ruleID{strings.Clone(id.group), strings.Clone(id.text)}
		t.rules[id] = &rule{ruleID: id}
	}
	return t.rules[id]
}

// count counts a request.
func (t *tally) count(o *item) {
	t.requests++
	t.timeline.cover(o.Time.Unix())
	if o.kind == agent.Browser {
		t.browsers.requests++
		if o.disallowed && o.Challenge != pressed {
			t.browsers.disallowed++
		}
	}
	b := o.bot
	if b == nil {
		return
	}

	b.Requests++
	b.seen.extend(o.Time.Unix())
	b.userAgents.add(o.UserAgent)
	b.hosts.add(o.origin.Host)
	if o.disallowed {
		b.DisallowedRequests++
	}
	if o.grace {
		b.GraceRefusals++
	}
	switch {
	case o.reason != engine.NoReason:
		t.countViolation(o)
	case o.disallowed:
		t.tops.add(b.passedPaths, o.target)
	}
	if o.Format != accesslog.Record {
		t.countAnswer(o)
	}
}

func (t *tally) countViolation(o *item) {
	b, unix := o.bot, o.Time.Unix()
	b.byReason[o.reason]++
	b.violated.extend(unix)
	b.violations.add(unix, t.timeline.step)
	t.violations.add(unix, t.timeline.step)
	t.tops.addRequest(b.violating, o.request, o.rule)
	if o.rule != nil {
		o.rule.violations++
	}
}

// countBreach counts a request that came sooner than its Crawl-delay, whether or not that is enforced.
func (t *tally) countBreach(o *item, delay *rule) {
	o.bot.delayBreaches++
	delay.delayBreaches++
	if o.reason != engine.CrawlDelay {
		t.tops.addRequest(o.bot.tooSoon, o.request, delay)
	}
}

// countAnswer counts what only an access line tells of a request.
func (t *tally) countAnswer(o *item) {
	b := o.bot
	b.inAccessLog = true
	if policy.IsRobotsFile(o.target) {
		b.fetchedRobots = true
		return
	}
	if !o.succeeded() {
		return
	}
	if o.disallowed {
		b.disallowedBytes += o.Size
	}

	switch {
	case !o.disallowed:
		if !o.ruling.Named && !o.isRefused() && o.excuse == engine.NoExcuse {
			b.answers.allowedUnnamed++
		}
		if isToolOrApp(b.Kind) && o.gotPage() {
			b.answers.allowedPages++
		}
	case !o.isRefused():
		if o.excuse == engine.OtherKind && o.isRead() && o.gotPage() {
			b.answers.excusedPages++
		}
	case !b.mayBeOwn():
	case o.gotPage():
		b.answers.refusedPages++
	case o.api() != "":
		t.tops.add(t.apis, o.api())
	case !o.loadedAsset(): // a script that fetches a page's styles is a scanner
		b.answers.refusedFiles++
	}
}

// report returns the counts, without the sentences about them, and each bot again with the evidence for advice.
func (t *tally) report(families *costs.Result) (r *report.Report, clients []client) {
	r = &report.Report{Requests: t.requests, Bots: []report.Bot{}, Rules: []report.Rule{}}
	r.Browsers.Requests, r.Browsers.DisallowedRequests = t.browsers.requests, t.browsers.disallowed
	r.FirstSeen, r.LastSeen = t.timeline.span.times()
	r.Timeline = t.timeline.report(&t.violations)
	for _, b := range t.bots {
		if b.Requests > 0 {
			c := b.report(families)
			c.Timeline = t.timeline.countsOf(&b.violations)
			clients = append(clients, c)
		}
	}
	slices.SortFunc(clients, func(a, b client) int {
		return cmp.Or(cmp.Compare(b.Violations, a.Violations), cmp.Compare(b.Requests, a.Requests),
			cmp.Compare(a.Label(), b.Label()), cmp.Compare(a.Kind, b.Kind))
	})
	for _, c := range clients {
		r.Bots = append(r.Bots, c.Bot)
		r.Violations += c.Violations
	}

	r.File.Hits = map[int]int64{}
	for _, rule := range t.rules {
		if rule.text == other {
			rule.line, rule.isCurrent = 0, false
		}
		if rule.isCurrent {
			r.File.Hits[rule.line] += max(rule.violations, rule.delayBreaches)
		}
		if rule.violations > 0 {
			r.Rules = append(r.Rules, report.Rule{Group: rule.group, Rule: rule.text, Line: rule.line, Current: rule.isCurrent, Violations: rule.violations})
		}
	}
	slices.SortFunc(r.Rules, func(a, b report.Rule) int {
		return cmp.Or(cmp.Compare(b.Violations, a.Violations), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Group, b.Group), cmp.Compare(a.Rule, b.Rule))
	})
	return r, clients
}

func (b *bot) report(families *costs.Result) client {
	r := b.client
	// The replay finds again the breaches that the handler logged.
	r.CrawlDelayBreaches = max(b.delayBreaches, b.byReason[engine.CrawlDelay])
	r.Reasons = []report.Count{}
	r.TopLists = b.violating.report(families)
	r.Approximate = b.violating.isApproximate() || b.tooSoon.isApproximate() || b.passedPaths.forgotten > 0
	r.UserAgents = append([]string{}, b.userAgents.values...)
	r.Hosts = b.hosts.String()
	r.PassedPaths = b.passedPaths.reportFamilies(families)
	r.Spare = spareLine(b.Name)
	if paths := b.violating.paths.report(); len(paths) > 0 {
		r.topPath = paths[0]
	}
	r.FirstSeen, r.LastSeen = b.seen.times()
	r.FirstViolation, r.LastViolation = b.violated.times()
	for _, reason := range slices.Sorted(maps.Keys(b.byReason)) {
		r.Reasons = append(r.Reasons, report.Count{Value: reason.String(), Violations: b.byReason[reason]})
		r.Violations += b.byReason[reason]
	}
	if lists := b.tooSoon.report(families); len(lists.TopRules) > 0 {
		r.TooSoon = &lists
	}
	if b.inAccessLog {
		r.Traffic = &report.Traffic{ViolationShare: float64(r.Violations) / float64(r.Requests), DisallowedBytes: b.disallowedBytes, FetchedRobotsTxt: b.fetchedRobots}
	}
	return r
}
