package audit

import (
	"fmt"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/offline"
)

// The advice on what loads the application.

const (
	// minFlood is how many requests it takes to speak of a flood.
	minFlood = 200

	robotsPath      = "/etc/caddy/robots.txt"
	challengeAlways = "challenge {\n\talways\n}"
)

func (a *audit) onEndlessPages(r *Report) Advice {
	if len(r.ProposedRules) == 0 {
		return Advice{}
	}
	return Advice{
		"Add the proposed rules to robots.txt. To write the whole file, run this audit again with --format robots, and send the output to a new file. " +
			"Then move it to where this line expects it.",
		"file " + robotsPath,
	}
}

// scrapers are the requests with a browser's User-Agent that do not come from people, and that the button is meant for.
type scrapers struct {
	requests int64
	ownLinks int64 // those that pass the button because they claim to follow the site's own links
}

// scrapersOn counts them on the paths that robots.txt disallows, and on those that are proposed.
func (a *audit) scrapersOn(result *costs.Result) (s scrapers) {
	for _, f := range result.Families {
		s.requests += f.Scrapers * f.Disallowed / max(f.Requests, 1)
		s.ownLinks += f.ScrapersSameOrigin * f.Disallowed / max(f.Requests, 1)
	}
	// Requests that were stopped or found nothing cost little.
	b := &a.tally.browsers
	s.ownLinks = min(s.ownLinks, b.reached)
	s.requests = min(s.requests, b.reached)
	// A few may be people who downloaded a file. To read pages without their styles is stronger evidence.
	s.requests = max(onlyIf(s.requests >= minFlood, s.requests), b.pagesWithoutAssets())
	if 4*s.requests < b.reached {
		s = scrapers{}
	}
	for _, rule := range result.Rules {
		s.requests += rule.Scrapers
		s.ownLinks += rule.ScrapersSameOrigin
	}
	return s
}

func (a *audit) onScrapers(r *Report) Advice {
	if r.costs == nil {
		return Advice{}
	}
	s := a.scrapersOn(r.costs)
	if s.requests < minToSuggest {
		return Advice{}
	}
	asksAlways := a.input.everySite(func(s *offline.Site) bool { return s.Options.Challenge == engine.AskAlways })
	asks := a.input.everySite(func(s *offline.Site) bool { return s.Options.Challenge != engine.AskNever }) || a.tally.browsers.challengeIsOn
	needsAlways := s.ownLinks >= minToSuggest && (2*s.ownLinks >= s.requests || s.ownLinks >= 5*minFlood)

	var text sentences
	text.add(true, "Clients with a browser's User-Agent that do not behave like people made %s for pages that robots.txt disallows, or should.", plural(s.requests, "request"))
	text.add(a.mostlyProxied() || !r.Browsers.logHasAssets, "Some may be people whose images came from a cache.")
	switch {
	case needsAlways && !asksAlways:
		text.add(true, "Of those, %s claim to follow the site's own links, so challenge alone does not stop them. "+
			"With always, every visitor presses one button before the first such page.", percent(min(1, float64(s.ownLinks)/float64(s.requests))))
		return Advice{text.String(), challengeAlways}
	case !asks:
		text.add(true, "With this line, a visitor presses one button before such a page, which few scrapers do.")
		return Advice{text.String(), "challenge"}
	case s.requests >= minFlood:
		text.add(true, "The button does not stop them, so only capacity can limit them.")
		return Advice{Text: text.String()}
	}
	return Advice{}
}

func (a *audit) onOverload(r *Report) Advice {
	hasCapacity := a.load.hasQueue
	if a.predicts() {
		hasCapacity = a.input.everySite(func(s *offline.Site) bool { return s.HasCapacity })
	}
	if r.overload.capacity == 0 || hasCapacity {
		return Advice{}
	}
	var text sentences
	text.add(true, "With this line, the application works on %d requests at once. The rest wait in Caddy, where people go ahead of a flood.", r.overload.capacity)
	text.add(r.overload.capacity > minCapacity, "The log shows that it copes with that many.")
	text.add(r.overload.capacity == minCapacity, "The log shows no better number, and this one suits two cores. For more, try twice the cores.")
	return Advice{text.String(), fmt.Sprintf("capacity %d", r.overload.capacity)}
}

// onCostlyFamily speaks up where automated clients make most of the load, and no rule would help.
func (a *audit) onCostlyFamily(r *Report) Advice {
	for _, c := range r.Costs {
		isFlooded := c.Requests >= minFlood && c.AutomatedShare*c.Share >= 0.4
		if isFlooded && !c.Proposed && !c.Disallowed {
			return Advice{Text: fmt.Sprintf("%s is %s of the load, and %s of its requests are automated. No rule is proposed for it. %s "+
				"If these pages need not be in search, disallow them yourself. If they slow the site down, capacity puts people first.",
				readable(c.Pattern), percent(c.Share), percent(c.AutomatedShare), c.Reason)}
		}
	}
	return Advice{}
}

// onDownloads speaks up where tools fetch many files that pages_only would leave to them. It offers no line, since people use those tools too.
func (a *audit) onDownloads(r *Report) Advice {
	tools := r.rank(func(b Bot) int64 {
		files := b.answers.excusedFiles + max(0, r.onProposedPaths(b)-b.answers.allowedPages)
		return onlyIf(isToolOrApp(b.Kind) && files >= minFlood, files)
	})
	if tools.total == 0 {
		return Advice{}
	}
	return Advice{Text: fmt.Sprintf("Tools and apps made %s for files that robots.txt disallows, or should: %s. The * rules do not apply to them. "+
		"If this is a flood, capacity limits it. bind %s refuses it, and people's own downloads with such programs too.",
		plural(tools.total, "request"), tools, tools.bots[0].Kind)}
}

// onProposedPaths returns how often a bot asked for the families that the proposed rules cover.
func (r *Report) onProposedPaths(b Bot) (requests int64) {
	for _, c := range r.Costs {
		for _, sender := range c.Bots {
			requests += onlyIf(c.Proposed && sender.Name == b.Name, sender.Requests)
		}
	}
	return requests
}
