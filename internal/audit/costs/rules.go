package costs

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

const (
	maxRules = 16 // that are proposed, and as many that are suggested
	// ruleShare is the least of the load that a rule must cover.
	ruleShare = 0.002
	// mostlyAutomated is the share of a form's requests from which it is no longer left alone as the people's.
	mostlyAutomated = 0.6
	// costlier is how many times longer than the site's quickest pages a form must take, to be suggested for that alone.
	costlier = 3
	// siteWideCaution is how many times more a rule for every path must cover than one for a single path.
	siteWideCaution = 3

	maxCandidates               = 300
	ruleSample                  = 2000 // URLs by which candidates are compared
	maxExamples                 = 3
	longestRule, longestExample = 200, 500
)

// Rule is a Disallow line or a preset, with the requests that it covers and that no earlier one does.
type Rule struct {
	Pattern string
	Load
	Evidence Evidence
	Examples []string // of what it covers; programs asked for them, so they hold nothing that a person typed
}

// Evidence is the reason to trust a rule.
type Evidence string

// The values appear in the report's JSON.
const (
	Guess     Evidence = "" // the rule is only suggested
	Preset    Evidence = "preset"
	NoIndex   Evidence = "noindex"
	Canonical Evidence = "canonical"
)

// suggest returns rules for the forms that look endless, or that cost far more than the site's other pages.
func suggest(urls []*url, forms []*form) []*Rule {
	quickest := 0.0
	for _, f := range forms {
		if len(f.urls) >= manyURLs && mostly(f.urls, func(u *url) bool { return u.has((*hit).gotPage) }) {
			quickest = min(cmp.Or(quickest, f.secondsEach()), f.secondsEach())
		}
	}
	isSuspect := func(f *form) bool {
		return f.isEndless || (quickest > 0 && f.secondsEach() >= costlier*quickest)
	}
	for _, f := range forms {
		f.isKept = f.isKept || (!isSuspect(f) && len(f.urls) >= fewURLs)
	}
	return choose(urls, isSuspect, func(*candidate, []*url) (Evidence, bool) { return Guess, true })
}

// choose takes, again and again, the pattern that covers most of what is left of the wanted forms.
// It passes over a pattern that matches a kept form, or that accept refuses.
func choose(urls []*url, isWanted func(*form) bool, accept func(*candidate, []*url) (Evidence, bool)) (rules []*Rule) {
	urls = filter(urls, (*url).isOpen)
	wanted := filter(urls, func(u *url) bool {
		return !u.form.isKept && u.form.AutomatedShare >= mostlyAutomated && isWanted(u.form)
	})
	candidates := candidatesFor(spread(wanted, ruleSample))
	for len(rules) < maxRules {
		i := best(candidates)
		if i < 0 {
			break
		}
		c := candidates[i]
		candidates = slices.Delete(candidates, i, i+1)
		if slices.ContainsFunc(urls, func(u *url) bool { return u.form.isKept && u.rule == nil && c.matches(u) }) {
			continue
		}
		matched := filter(urls, func(u *url) bool { return u.rule == nil && c.matches(u) })
		if shareOf(matched) < ruleShare {
			break
		}
		if len(matched) < fewURLs {
			continue
		}
		if evidence, ok := accept(c, matched); ok {
			rules = append(rules, newRule(c.pattern, evidence, matched))
		}
	}
	slices.SortStableFunc(rules, func(a, b *Rule) int { return a.compare(&b.Load) })
	return rules
}

// newRule marks the URLs as covered.
func newRule(pattern string, evidence Evidence, urls []*url) *Rule {
	rule := &Rule{Pattern: pattern, Load: loadOf(urls), Evidence: evidence}
	for _, u := range urls {
		u.rule = rule
	}
	byPrograms := filter(urls, func(u *url) bool {
		return len(u.target) <= longestExample && !u.has(func(h *hit) bool { return h.who == Person })
	})
	for _, u := range spread(byPrograms, maxExamples) {
		rule.Examples = append(rule.Examples, u.target)
	}
	return rule
}

// candidatesFor returns the patterns for the forms of the URLs, those of the costliest first.
func candidatesFor(urls []*url) (candidates []*candidate) {
	urls = slices.SortedStableFunc(slices.Values(urls), func(a, b *url) int { return a.form.compare(&b.form.Load) })
	seen, tries := map[string]bool{}, map[*form]int{}
	for _, u := range urls {
		// The order of the parameters may differ within a form.
		if tries[u.form]++; tries[u.form] > maxExamples || len(candidates) >= maxCandidates {
			continue
		}
		for _, c := range u.candidates() {
			file := []byte("User-agent: *\nDisallow: " + c.pattern)
			isReadable := len(c.pattern) <= longestRule && strings.ContainsFunc(c.pattern, unicode.IsLower)
			if !seen[c.pattern] && isReadable && len(robotstxt.Repair(file).Findings) == 0 {
				c.form, c.group = u.form, robotstxt.Parse(file).Group("*")
				c.covers = filter(urls, c.matches)
				candidates = append(candidates, &c)
			}
			seen[c.pattern] = true
		}
	}
	return candidates
}

// best returns the index of the candidate that covers most, or -1. Of two that are nearly equal, the earlier wins.
func best(candidates []*candidate) int {
	const margin = 1.001
	index, most := -1, 0.0
	for i, c := range candidates {
		c.covers = slices.DeleteFunc(c.covers, func(u *url) bool { return u.rule != nil })
		gain := shareOf(c.covers)
		if c.isSiteWide {
			gain /= siteWideCaution
		}
		if gain > margin*most {
			index, most = i, gain
		}
	}
	return index
}
