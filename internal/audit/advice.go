package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/offline"
)

// How much evidence it takes. A warning needs less than a suggestion.
const (
	minToWarn        = 3
	minToSuggest     = 10
	maxNamesInAdvice = 3
)

// advice returns the next steps: the file first, then what enforcing it would break, and then what it would miss.
func (a *audit) advice(r *Report) []Advice {
	steps := []Advice{}
	for _, advise := range []func(*Report) Advice{
		a.toGiveRobots, a.onEndlessPages,
		a.toEnforce, a.onSearchEngines, a.onAPIUsers, a.onPollers, a.onProxies,
		a.onScrapers, a.onOverload, a.onCostlyFamily, a.onPages, a.onDownloads, a.onCrawlDelay, a.onSpoofers, a.onAI,
	} {
		if step := advise(r); step.Text != "" {
			steps = append(steps, step)
		}
	}
	return steps
}

// A ranking is the bots that something was counted for, the highest first.
type ranking struct {
	bots  []Bot
	count func(Bot) int64
	total int64
}

func (r *Report) rank(count func(Bot) int64) ranking {
	rk := ranking{count: count}
	for _, b := range r.Bots {
		if count(b) > 0 {
			rk.bots = append(rk.bots, b)
			rk.total += count(b)
		}
	}
	slices.SortStableFunc(rk.bots, func(a, b Bot) int { return cmp.Compare(count(b), count(a)) })
	return rk
}

// String returns, for example, "Wget (500) and curl (3)".
func (rk ranking) String() string {
	var names []string
	for _, b := range head(rk.bots, maxNamesInAdvice) {
		names = append(names, fmt.Sprintf("%s (%s)", b.label(), comma(rk.count(b))))
	}
	if len(rk.bots) > maxNamesInAdvice {
		names = append(names, comma(len(rk.bots)-maxNamesInAdvice)+" more")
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
func (a *audit) isEnforced() bool { return a.caveats.loggedVerdicts > 0 || a.input.all.records() > 0 }

func (a *audit) toGiveRobots(*Report) Advice {
	if !a.lacksRobots() {
		return Advice{}
	}
	return Advice{Text: "First run the audit again with --robots and the site's address, to keep its rules and to see who ignores them."}
}

func (a *audit) toEnforce(r *Report) Advice {
	bots := r.rank(func(b Bot) int64 { return onlyIf(b.Kind != agent.Browser && !b.mayBeSearchEngine(), b.Violations) })
	isMonitored := 2*a.caveats.monitored > a.caveats.loggedVerdicts || r.Browsers.Monitored > r.Browsers.Asked
	switch {
	case isMonitored && !a.predicts():
		var s sentences
		s.add(true, "This log is from monitor, which stops nobody. To enforce, remove that word.")
		s.add(bots.total > 0, "Then robots_enforce refuses these bots: %s.", bots)
		return Advice{Text: s.String()}
	case bots.total == 0:
		return Advice{}
	case a.predicts():
		return Advice{Text: fmt.Sprintf("This config would refuse these bots: %s.", bots)}
	case a.isEnforced():
		return Advice{}
	}
	return Advice{Text: fmt.Sprintf("Add robots_enforce to the site, and it refuses these bots: %s. "+
		"To try it without refusing anyone, write robots_enforce monitor.", bots)}
}

func (b Bot) mayBeSearchEngine() bool { return b.Kind == agent.Search && !b.Spoofed }

func (a *audit) onSearchEngines(r *Report) Advice {
	engines := r.rank(func(b Bot) int64 { return onlyIf(b.mayBeSearchEngine(), b.Violations) })
	if engines.total == 0 {
		return Advice{}
	}
	text := fmt.Sprintf("Take care: enforcing refuses search engines: %s.", engines)
	rule := topValue(engines.bots[0].TopRules)
	switch {
	case rule == "Disallow: /":
		text += " “Disallow: /” takes the whole site out of search. Unless you want that, change robots.txt first."
	case strings.HasPrefix(rule, "Disallow"):
		text += fmt.Sprintf(" If the pages under “%s” should be in search, change robots.txt first.", readable(rule))
	}
	if !a.input.everySite(verifies) {
		text += " Search engines obey robots.txt, so the rule may be newer than the log, or these may be impostors. " +
			"The verify option tells them apart, and so does audit --verify."
	}
	return Advice{Text: text}
}

func verifies(s *offline.Site) bool { return s.Verifier != nil }

func (a *audit) onAPIUsers(*Report) Advice {
	apis := a.tally.apis.report()
	if len(apis) == 0 || apis[0].Violations < minToWarn {
		return Advice{}
	}
	var paths []string
	var requests int64
	for _, api := range head(apis, maxNamesInAdvice) {
		requests += api.Violations
		if strings.HasSuffix(api.Value, "/") {
			api.Value += "*"
		}
		paths = append(paths, api.Value)
	}
	return Advice{
		Text: fmt.Sprintf("Take care: enforcing refuses %s to %s that programs made and the site answered. They look like users of your own API. "+
			"If they are, this line lets them through. It lets crawlers through on those paths too.",
			plural(requests, "request"), english.WordSeries(paths, "and")),
		Option: "exempt path " + strings.Join(paths, " "),
	}
}

// polls reports whether a bot keeps fetching one path with success, as a monitor or an integration does and a crawler does not.
func (b Bot) polls() bool {
	answered := b.answers.refusedPages + b.answers.refusedFiles
	if answered < minToSuggest {
		return false
	}
	return 10*b.topPath.Violations >= 9*b.Violations && 2*answered > b.Violations
}

func (a *audit) onPollers(r *Report) Advice {
	pollers := r.rank(func(b Bot) int64 {
		// pages_only is the narrower cure for a script that fetches a file.
		needsSparing := b.Kind != agent.Script || b.answers.refusedPages > 0
		return onlyIf(b.polls() && needsSparing && spareLine(b.Name) != "", b.Violations)
	})
	if pollers.total == 0 {
		return Advice{}
	}
	b := pollers.bots[0]
	return Advice{
		Text: fmt.Sprintf("Take care: %s asked for %s %s and for little else, as a monitor or an app would. Enforcing refuses it. "+
			"If it is yours, this line spares it, and anyone else who sends that name.",
			b.Name, readable(b.topPath.Value), plural(b.topPath.Violations, "time")),
		Option: spareLine(b.Name),
	}
}

func (a *audit) onCrawlDelay(r *Report) Advice {
	bots := r.rank(func(b Bot) int64 { return onlyIf(b.TooSoon != nil, b.CrawlDelayBreaches) })
	if bots.total < minToSuggest || a.input.everySite(func(s *offline.Site) bool { return s.Options.Burst > 0 }) {
		return Advice{}
	}
	return Advice{
		fmt.Sprintf("Bots came sooner than their Crawl-delay in %s: %s. With this line, such a request gets 429 and is told when to come back.",
			plural(bots.total, "request"), bots),
		"crawl_delay",
	}
}

func (a *audit) onProxies(*Report) Advice {
	mostlyForwarded := 2*a.caveats.forwarded > a.input.admitted.accessLines()
	if a.input.admitted.accessLines() == 0 || (!a.mostlyProxied() && !mostlyForwarded) {
		return Advice{}
	}
	return Advice{Text: "Most requests seem to come through a proxy or a CDN. verify, trap, ban and crawl_delay need each visitor's own address, " +
		"so put the proxy's ranges in Caddy's trusted_proxies, and add trusted_proxies_strict."}
}

func isToolOrApp(kind agent.Kind) bool { return kind == agent.App || kind == agent.Tool }

func (a *audit) onPages(r *Report) Advice {
	tools := r.rank(func(b Bot) int64 {
		pages := b.answers.excusedPages + min(r.onProposedPaths(b), b.answers.allowedPages)
		return onlyIf(isToolOrApp(b.Kind) && pages >= minToSuggest, pages)
	})
	scripts := r.rank(func(b Bot) int64 { return onlyIf(b.Kind == agent.Script, b.answers.refusedFiles) })
	// The option would let a script's flood on archives through.
	scriptFloods := slices.ContainsFunc(r.Bots, func(b Bot) bool {
		return b.Kind == agent.Script && !b.polls() && b.answers.refusedFiles+r.onProposedPaths(b) >= minFlood
	})
	var s sentences
	s.add(scripts.total >= minToWarn && !scriptFloods,
		"Take care: enforcing refuses %s to scripts that fetched data or a file, and no page: %s. This line lets those through.",
		plural(scripts.total, "request"), scripts)
	s.add(tools.total > 0, "Tools and apps got %s that robots.txt disallows, or should: %s. This line keeps them from such pages and leaves their downloads alone. "+
		"If one of them is yours, spare it by name.", plural(tools.total, "page"), tools)
	switch {
	case len(s) == 0:
		return Advice{}
	case scriptFloods:
		return Advice{s.String(), "pages_only app tool"}
	}
	return Advice{s.String(), "pages_only"}
}

func (a *audit) onSpoofers(r *Report) Advice {
	spoofers := r.rank(func(b Bot) int64 { return onlyIf(b.Spoofed, b.Requests) })
	// Unless --verify found them, the site has the option already.
	if spoofers.total == 0 || a.predicts() || !a.input.everySite(verifies) {
		return Advice{}
	}
	return Advice{
		fmt.Sprintf("Impostors used the name of a known bot in %s: %s. With this line, the * rules and bans apply to them too.",
			plural(spoofers.total, "request"), spoofers),
		"verify",
	}
}

const disallowAI = "disallow ai"

func (a *audit) onAI(r *Report) Advice {
	crawlers := r.rank(func(b Bot) int64 { return onlyIf(b.Kind == agent.AI && !b.Spoofed, b.answers.allowedUnnamed) })
	if crawlers.total < minToSuggest {
		return Advice{}
	}
	return Advice{
		fmt.Sprintf("AI crawlers made %s that robots.txt allows: %s. If you do not want that, this line shuts them out. Search engines are not affected.",
			plural(crawlers.total, "request"), crawlers),
		disallowAI,
	}
}
