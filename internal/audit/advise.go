package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
)

// How much evidence it takes. A warning needs less than a suggestion.
const (
	minToWarn        = 3
	minToSuggest     = 10
	maxNamesInAdvice = 3
)

// advisers give the next steps: the file first, then what enforcing it would break, and then what it would miss.
var advisers = []func(*findings) report.Advice{
	toGiveRobots, onPresets, onProposedRules, onSuggestedRules,
	toEnforce, onSearchEngines, onAPIUsers, onPollers, onProxies,
	onScrapers, onPages, onOverload, onCrawlDelay, onSpoofers, onAI,
}

// advise completes the report.
func advise(f *findings) *report.Report {
	f.Warnings = warnings(f)
	f.Notes = append([]string{}, slices.Concat(f.Warnings, notesOnReplay(f), notesOnAddresses(f), notesOnLimits(f))...)
	f.Advice = []report.Advice{}
	var options []string
	for _, adviser := range advisers {
		step := adviser(f)
		if step.Text != "" {
			f.Advice = append(f.Advice, step)
		}
		if step.Option != "" && step.Option != disallowAI { // that is a matter of taste
			options = append(options, step.Option)
		}
	}
	if len(options) > 0 {
		f.Block = "robots_enforce {\n\t" + strings.ReplaceAll(strings.Join(options, "\n"), "\n", "\n\t") + "\n}"
	}
	f.Headline = whatHappens(f) + whatToDo(f, options)
	return f.Report
}

func whatHappens(f *findings) string {
	switch {
	case f.costs.Flooded:
		return fmt.Sprintf("Scrapers and bots cause %s of the load", wording.Percent(f.automatedShare()))
	case f.Overload.Minutes > 0:
		return "The site was overloaded"
	case f.Violations > 0:
		return fmt.Sprintf("Bots broke the rules in %s", wording.Plural(f.Violations, "request"))
	}
	return "The log shows no flood and no violation"
}

func whatToDo(f *findings, options []string) string {
	var names []string
	for _, option := range options {
		name, _, _ := strings.Cut(option, " ")
		names = append(names, name)
	}
	switch {
	case len(f.ProposedRules) > 0:
		return ", so add the proposed rules to robots.txt, and paste the block below."
	case len(names) > 0:
		return fmt.Sprintf(", so paste the block below, which has %s.", english.WordSeries(names, "and"))
	case len(f.Advice) > 0:
		return "; see the next steps below."
	}
	return ", and nothing needs to change."
}

// A ranking is the bots that something was counted for, the highest first.
type ranking struct {
	bots  []client
	count func(client) int64
	total int64
}

func (f *findings) rank(count func(client) int64) ranking {
	rk := ranking{count: count}
	for _, b := range f.clients {
		if count(b) > 0 {
			rk.bots = append(rk.bots, b)
			rk.total += count(b)
		}
	}
	slices.SortStableFunc(rk.bots, func(a, b client) int { return cmp.Compare(count(b), count(a)) })
	return rk
}

// String returns, for example, "Wget (500) and curl (3)".
func (rk ranking) String() string {
	var names []string
	for _, b := range wording.Head(rk.bots, maxNamesInAdvice) {
		names = append(names, fmt.Sprintf("%s (%s)", b.Label(), wording.Comma(rk.count(b))))
	}
	if len(rk.bots) > maxNamesInAdvice {
		names = append(names, wording.Comma(len(rk.bots)-maxNamesInAdvice)+" more")
	}
	return english.WordSeries(names, "and")
}

func onlyIf(condition bool, n int64) int64 {
	if !condition {
		return 0
	}
	return n
}

// isEnforced reports whether the handler wrote to these logs.
func (f *findings) isEnforced() bool {
	return f.caveats.loggedVerdicts > 0 || f.input.all.records() > 0
}

func toGiveRobots(f *findings) report.Advice {
	if !f.lacksRobots() || f.config.Probe != nil {
		return report.Advice{}
	}
	return report.Advice{Text: "First run the audit again with --site and the site's address, to keep its rules and to see who ignores them."}
}

func toEnforce(f *findings) report.Advice {
	bots := f.rank(func(b client) int64 { return onlyIf(b.Kind != agent.Browser && !b.mayBeSearchEngine(), b.Violations) })
	isMonitored := 2*f.caveats.monitored > f.caveats.loggedVerdicts || f.Browsers.Monitored > f.Browsers.Asked
	switch {
	case isMonitored && !f.predicts:
		var s wording.Sentences
		s.Add(true, "This log is from monitor, which stops nobody. To enforce, remove that word.")
		s.Add(bots.total > 0, "Then robots_enforce refuses these bots: %s.", bots)
		return report.Advice{Text: s.String()}
	case bots.total == 0:
		return report.Advice{}
	case f.predicts:
		return report.Advice{Text: fmt.Sprintf("This config would refuse these bots: %s.", bots)}
	case f.isEnforced():
		return report.Advice{}
	}
	return report.Advice{Text: fmt.Sprintf("Add robots_enforce to the site, and it refuses these bots: %s. "+
		"To try it without refusing anyone, write robots_enforce monitor.", bots)}
}

func (b client) mayBeSearchEngine() bool { return b.Kind == agent.Search && !b.Spoofed }

func onSearchEngines(f *findings) report.Advice {
	engines := f.rank(func(b client) int64 { return onlyIf(b.mayBeSearchEngine(), b.Violations) })
	if engines.total == 0 {
		return report.Advice{}
	}
	text := fmt.Sprintf("Take care: enforcing refuses search engines: %s.", engines)
	rule := report.TopValue(engines.bots[0].TopRules)
	switch {
	case rule == "Disallow: /":
		text += " “Disallow: /” takes the whole site out of search. Unless you want that, change robots.txt first."
	case strings.HasPrefix(rule, "Disallow"):
		text += fmt.Sprintf(" If the pages under “%s” should be in search, change robots.txt first.", wording.Readable(rule))
	}
	if !f.input.everySite(verifies) {
		text += " Search engines obey robots.txt, so the rule may be newer than the log, or these may be impostors. " +
			"The verify option tells them apart, and so does audit --verify."
	}
	return report.Advice{Text: text}
}

func verifies(s *offline.Site) bool { return s.Verifier != nil }

func onAPIUsers(f *findings) report.Advice {
	apis := f.tally.apis.report()
	if len(apis) == 0 || apis[0].Violations < minToWarn {
		return report.Advice{}
	}
	var paths []string
	var requests int64
	for _, api := range wording.Head(apis, maxNamesInAdvice) {
		requests += api.Violations
		if strings.HasSuffix(api.Value, "/") {
			api.Value += "*"
		}
		paths = append(paths, api.Value)
	}
	return report.Advice{
		Text: fmt.Sprintf("Take care: enforcing refuses %s to %s that programs made and the site answered. They look like users of your own API. "+
			"If they are, this line lets them through. It lets crawlers through on those paths too.",
			wording.Plural(requests, "request"), english.WordSeries(paths, "and")),
		Option: "exempt path " + strings.Join(paths, " "),
	}
}

// polls reports whether a bot keeps fetching one path with success, as a monitor or an integration does and a crawler does not.
func (b client) polls() bool {
	answered := b.answers.refusedPages + b.answers.refusedFiles
	if answered < minToSuggest {
		return false
	}
	return 10*b.topPath.Violations >= 9*b.Violations && 2*answered > b.Violations
}

func onPollers(f *findings) report.Advice {
	pollers := f.rank(func(b client) int64 {
		// pages_only is the narrower cure for a script that fetches a file.
		needsSparing := b.Kind != agent.Script || b.answers.refusedPages > 0
		return onlyIf(b.polls() && needsSparing && b.Spare != "", b.Violations)
	})
	if pollers.total == 0 {
		return report.Advice{}
	}
	b := pollers.bots[0]
	return report.Advice{
		Text: fmt.Sprintf("Take care: %s asked for %s %s and for little else, as a monitor or an app would. Enforcing refuses it. "+
			"If it is yours, this line spares it, and anyone else who sends that name.",
			b.Name, wording.Readable(b.topPath.Value), wording.Plural(b.topPath.Violations, "time")),
		Option: b.Spare,
	}
}

func onCrawlDelay(f *findings) report.Advice {
	bots := f.rank(func(b client) int64 { return onlyIf(b.TooSoon != nil, b.CrawlDelayBreaches) })
	if bots.total < minToSuggest || f.input.everySite(func(s *offline.Site) bool { return s.Options.Burst > 0 }) {
		return report.Advice{}
	}
	return report.Advice{
		Text: fmt.Sprintf("Bots came sooner than their Crawl-delay in %s: %s. With this line, such a request gets 429 and is told when to come back.",
			wording.Plural(bots.total, "request"), bots),
		Option: "crawl_delay",
	}
}

func onProxies(f *findings) report.Advice {
	mostlyForwarded := 2*f.input.forwarded > f.input.admitted.accessLines()
	if f.input.admitted.accessLines() == 0 || (!f.mostlyProxied() && !mostlyForwarded) {
		return report.Advice{}
	}
	return report.Advice{Text: "Most requests seem to come through a proxy or a CDN. verify, trap, ban and crawl_delay need each visitor's own address, " +
		"so put the proxy's ranges in Caddy's trusted_proxies, and add trusted_proxies_strict."}
}

func isToolOrApp(kind agent.Kind) bool { return kind == agent.App || kind == agent.Tool }

func onPages(f *findings) report.Advice {
	tools := f.rank(func(b client) int64 {
		pages := b.answers.excusedPages + min(f.onProposedPaths(b), b.answers.allowedPages)
		return onlyIf(isToolOrApp(b.Kind) && pages >= minToSuggest, pages)
	})
	scripts := f.rank(func(b client) int64 { return onlyIf(b.Kind == agent.Script, b.answers.refusedFiles) })
	// The option would let a script's flood on archives through.
	scriptFloods := slices.ContainsFunc(f.clients, func(b client) bool {
		return b.Kind == agent.Script && !b.polls() && b.answers.refusedFiles+f.onProposedPaths(b) >= minFlood
	})
	var s wording.Sentences
	s.Add(scripts.total >= minToWarn && !scriptFloods,
		"Take care: enforcing refuses %s to scripts that fetched data or a file, and no page: %s. This line lets those through.",
		wording.Plural(scripts.total, "request"), scripts)
	s.Add(tools.total > 0, "Tools and apps got %s that robots.txt disallows, or should: %s. This line keeps them from such pages and leaves their downloads alone. "+
		"If one of them is yours, spare it by name.", wording.Plural(tools.total, "page"), tools)
	switch {
	case len(s) == 0:
		return report.Advice{}
	case scriptFloods:
		return report.Advice{Text: s.String(), Option: "pages_only app tool"}
	}
	return report.Advice{Text: s.String(), Option: "pages_only"}
}

func onSpoofers(f *findings) report.Advice {
	spoofers := f.rank(func(b client) int64 { return onlyIf(b.Spoofed, b.Requests) })
	// Unless --verify found them, the site has the option already.
	if spoofers.total == 0 || f.predicts || !f.input.everySite(verifies) {
		return report.Advice{}
	}
	return report.Advice{
		Text: fmt.Sprintf("Impostors used the name of a known bot in %s: %s. With this line, the * rules and bans apply to them too.",
			wording.Plural(spoofers.total, "request"), spoofers),
		Option: "verify",
	}
}

const disallowAI = "disallow ai"

func onAI(f *findings) report.Advice {
	crawlers := f.rank(func(b client) int64 { return onlyIf(b.Kind == agent.AI && !b.Spoofed, b.answers.allowedUnnamed) })
	if crawlers.total < minToSuggest {
		return report.Advice{}
	}
	return report.Advice{
		Text: fmt.Sprintf("AI crawlers made %s that robots.txt allows: %s. If you do not want that, this line shuts them out. Search engines are not affected.",
			wording.Plural(crawlers.total, "request"), crawlers),
		Option: disallowAI,
	}
}
