package audit

import (
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
)

// The advice on what loads the application.

const (
	// minFlood is how many requests it takes to speak of a flood.
	minFlood = 200
	// minScraperShare is how much of the browsers' requests must be scrapers', for the button to be worth what it costs people.
	minScraperShare = 0.25
	// manyOwnLinks are enough to call for always, whatever their share.
	manyOwnLinks = 1000

	robotsPath      = "/etc/caddy/robots.txt"
	challengeAlways = "challenge {\n\talways\n}"
)

func onPresets(f *findings) report.Advice {
	var text wording.Sentences
	var options []string
	for _, p := range f.costs.Presets {
		name, _, _ := strings.Cut(p.Pattern, " ")
		text.Add(true, "The log shows an application that has the preset %s, whose endless pages are %s of the load.", name, wording.Percent(f.shareOf(&p.Load)))
		options = append(options, "preset "+p.Pattern)
	}
	text.Add(len(text) > 0, "A preset adds its rules to the site's own robots.txt.")
	return report.Advice{Text: text.String(), Option: strings.Join(options, "\n")}
}

func onProposedRules(f *findings) report.Advice {
	if len(f.ProposedRules) == 0 {
		return report.Advice{}
	}
	return report.Advice{
		Text: "Add the proposed rules to robots.txt. To write the whole file, run this audit again with --format robots, and send the output to a new file. " +
			"Then move it to where this line expects it.",
		Option: "file " + robotsPath,
	}
}

func onSuggestedRules(f *findings) report.Advice {
	switch {
	case len(f.SuggestedRules) == 0:
		return report.Advice{}
	case f.config.Probe == nil:
		return report.Advice{Text: "A log cannot show whether the suggested rules are safe. Run this audit again with --site and the site's address, " +
			"and it asks the site which of those pages are meant for search."}
	}
	return report.Advice{Text: "The site did not confirm the suggested rules. If their examples need not be in search, add the rules to robots.txt yourself. " +
		"--format robots writes them as comments."}
}

// scrapers counts the requests that the button is meant for, and that got through.
type scrapers struct {
	browsers   float64 // all with a browser's User-Agent, people's too
	requests   float64
	ownLinks   float64 // they pass the button because they claim to follow the site's own links
	disallowed float64 // by today's robots.txt, and not only by the advised rules
}

// scrapersOf leaves out what happened before the challenge became what it is now.
func scrapersOf(f *findings) (s scrapers) {
	for p := range f.costs.Points() {
		if !p.Guardable || p.Who == costs.NamedBot || p.Time.Before(f.browsers.since[f.browsers.challenge]) {
			continue
		}
		s.browsers += p.Requests
		if p.Who != costs.Scraper {
			continue
		}
		s.requests += p.Requests
		if p.SameOrigin {
			s.ownLinks += p.Requests
		}
		if p.Disallowed {
			s.disallowed += p.Requests
		}
	}
	return s
}

func onScrapers(f *findings) report.Advice {
	s := scrapersOf(f)
	areMany := s.requests >= minFlood || (s.requests >= minToSuggest && f.costs.Flooded)
	if !areMany || s.requests < minScraperShare*s.browsers {
		return report.Advice{}
	}
	has := func(mode engine.ChallengeMode) bool {
		return f.browsers.challenge >= mode || f.input.everySite(func(s *offline.Site) bool { return s.Options.Challenge >= mode })
	}
	needsAlways := s.ownLinks >= minToSuggest && s.ownLinks >= min(s.requests/2, manyOwnLinks)

	var text wording.Sentences
	text.Add(true, "Clients with a browser's User-Agent that do not behave like people made %s for pages that robots.txt disallows, or should.",
		wording.Plural(int64(s.requests), "request"))
	text.Add(f.mostlyProxied(), "Some may be people whose images came from a cache.")
	switch {
	case needsAlways && !has(engine.AskAlways):
		text.Add(true, "Of those, %s claim to follow the site's own links, so challenge alone does not stop them. "+
			"With always, every visitor presses one button before the first such page.", wording.Percent(s.ownLinks/s.requests))
		return report.Advice{Text: text.String(), Option: challengeAlways}
	case !has(engine.AskOnEntry):
		text.Add(true, "With this line, a visitor presses one button before such a page, which few scrapers do.")
		return report.Advice{Text: text.String(), Option: "challenge"}
	case s.disallowed >= minFlood:
		text.Add(true, "The button does not stop them, so only capacity can limit them.")
		return report.Advice{Text: text.String()}
	}
	return report.Advice{}
}

func (f *findings) automatedShare() float64 { return 1 - f.Senders[costs.Person]/f.Senders.Sum() }

func onOverload(f *findings) report.Advice {
	hasCapacity := f.load.hasQueue
	if f.predicts {
		hasCapacity = f.input.everySite(func(s *offline.Site) bool { return s.HasCapacity })
	}
	isLoaded := f.Overload.Minutes > 0 || (f.costs.Flooded && 2*f.automatedShare() > 1)
	switch {
	case !hasCapacity && isLoaded:
		return report.Advice{Text: "With this line, the application works on no more pages at once than it can handle. " +
			"The rest wait in Caddy, where people go ahead of a flood. It needs no rule, and hides nothing from search.", Option: "capacity"}
	case isLoaded && len(f.Advice) == 0:
		return report.Advice{Text: "No rule fits the pages that cost most. Keep capacity, which lets people go ahead of a flood."}
	}
	return report.Advice{}
}

// onProposedPaths returns how often a bot asked for the families that the proposed rules or the advised presets cover.
func (f *findings) onProposedPaths(b client) (requests int64) {
	for _, c := range wording.Head(f.costs.Families, maxFamilies) {
		for _, sender := range c.Bots {
			requests += onlyIf(c.Covered && sender.Name == b.Name, sender.Requests)
		}
	}
	return requests
}
