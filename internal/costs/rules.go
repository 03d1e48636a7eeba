package costs

import (
	"fmt"
	"slices"
)

// What it takes for a proposal.
const (
	maxRules = 12
	// A site is calm unless the endless URLs are this share of its load, and bots make this much work there (see isFlood).
	floodShare, floodWork = 0.1, 300
	// A rule must cover this share of the load.
	ruleShare = 0.002
)

// Rule is a proposed Disallow line, with the requests that it covers and that no earlier rule does.
type Rule struct {
	Pattern string
	Load
	example string // a target that it covers
}

// propose chooses, again and again, the pattern that covers most of the endless URLs that are left, and no other URL.
func propose(families []*family, urls []*url) []Rule {
	isOpen := func(u *url) bool { return slices.ContainsFunc(u.hits, func(h *hit) bool { return !h.disallowed }) }
	wanted := filter(urls, func(u *url) bool { return u.family.hidable && u.family.isAutomated() && isOpen(u) })
	if !isFlood(wanted) {
		return nil
	}
	kept := filter(urls, func(u *url) bool { return u.found && isOpen(u) && !u.mayBeHidden() })
	candidates := candidatesFor(families, spread(wanted, 2000))

	var rules []Rule
	covered := map[*url]bool{}
	for len(rules) < maxRules {
		i := best(candidates, covered)
		if i < 0 {
			break
		}
		c := candidates[i]
		candidates = slices.Delete(candidates, i, i+1)
		if i := slices.IndexFunc(kept, c.matches); i >= 0 {
			c.family.Reason = fmt.Sprintf("A rule for it would also hide %s.", kept[i].family.Pattern)
			continue
		}
		matched := filter(urls, func(u *url) bool { return c.matches(u) && !covered[u] })
		if shareOf(matched) < ruleShare {
			break
		}
		if len(matched) < fewURLs {
			continue
		}
		for _, u := range matched {
			covered[u] = true
		}
		rules = append(rules, Rule{c.pattern, loadOf(matched), matched[0].target})
	}
	for _, f := range families {
		if f.hidable && 2*count(f.urls, func(u *url) bool { return covered[u] }) > len(f.urls) {
			f.Proposed, f.Reason = true, endlessReasons[f.key.cause]
		}
	}
	slices.SortStableFunc(rules, func(a, b Rule) int { return a.compare(&b.Load) })
	return rules
}

// isFlood counts one unit of work for each automated request and for each second. A search engine's
// work counts for a quarter, because it visits every site, and slows down by itself when the site does.
func isFlood(endless []*url) bool {
	var work float64
	for _, u := range endless {
		for _, h := range u.hits {
			switch {
			case h.searchEngine:
				work += h.weight * (1 + h.seconds) / 4
			case h.who != Person:
				work += h.weight * (1 + h.seconds)
			}
		}
	}
	return work >= floodWork && shareOf(endless) >= floodShare
}

// mayBeHidden also accepts a URL that names a commit, if its family is too small to show what it is.
func (u *url) mayBeHidden() bool {
	return u.family.hidable || (u.family.Arrivals == 0 && len(u.family.urls) < 5*manyURLs && isCommit(u.target))
}

// best returns the index of the candidate that covers most, or -1. Of two that are nearly equal, the earlier wins.
func best(candidates []*candidate, covered map[*url]bool) int {
	index, most := -1, 0.0
	for i, c := range candidates {
		c.covers = slices.DeleteFunc(c.covers, func(u *url) bool { return covered[u] })
		if gain := shareOf(c.covers) / c.caution; gain > 1.001*most {
			index, most = i, gain
		}
	}
	return index
}
