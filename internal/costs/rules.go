package costs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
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

// A candidate is a pattern that might become a rule.
type candidate struct {
	pattern string
	pieces  []string // the text between its wildcards
	family  *family  // that it was made for
	// caution divides what it covers, so that a broad pattern is chosen only where narrow ones do much worse.
	caution float64
	covers  []*url // of the URLs that candidates are compared by
}

// propose chooses, again and again, the pattern that covers most of the endless URLs that are left, and no other URL.
func propose(families []*family, urls []*url) []Rule {
	isOpen := func(u *url) bool { return slices.ContainsFunc(u.hits, func(h *hit) bool { return !h.disallowed }) }
	wanted := filter(urls, func(u *url) bool { return u.family.hidable && u.family.AutomatedShare >= 0.6 && isOpen(u) })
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
		if len(matched) < manyURLs || shareOf(matched) < ruleShare {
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

// candidatesFor returns the patterns for the costliest endless families. Each family's go from narrow to broad.
func candidatesFor(families []*family, wanted []*url) []*candidate {
	const mostFamilies = 60
	families = filter(families, func(f *family) bool { return f.hidable })
	var candidates []*candidate
	seen := map[string]bool{}
	for _, f := range families[:min(len(families), mostFamilies)] {
		for _, path := range f.pathPatterns() {
			for _, end := range f.endPatterns() {
				c := &candidate{pattern: path.text + end.text, family: f, caution: path.caution * end.caution}
				if seen[c.pattern] || strings.Trim(c.pattern, "/*?&") == "" || !isWritable(c.pattern) {
					continue
				}
				seen[c.pattern] = true
				c.pieces = strings.Split(c.pattern, wildcard)
				c.covers = filter(wanted, c.matches)
				candidates = append(candidates, c)
			}
		}
	}
	return candidates
}

// A part is the start or the end of a candidate.
type part struct {
	text    string
	caution float64
}

// pathPatterns returns the family's path, and then that path with more and more of its first words as wildcards.
func (f *family) pathPatterns() []part {
	parts := []part{{f.group.pattern, 1}}
	segments := strings.Split(strings.TrimSuffix(f.group.pattern, "/*"), "/")
	last := len(segments) - 1
	for last > 0 && (segments[last] == "" || segments[last] == wildcard) {
		last--
	}
	tail := f.group.pattern[len(strings.Join(segments[:last], "/")):]
	for i := 1; i < last; i++ {
		segments[i] = wildcard
		parts = append(parts, part{strings.Join(segments[:last], "/") + tail, 1.1})
	}
	if f.key.name != "" {
		parent := f.group.pattern[:len(f.group.pattern)-len(tail)]
		parts = append(parts, part{parent + "/*", 2}, part{"/*", 2})
	}
	return parts
}

// endPatterns returns what may follow the path in a rule for the family.
func (f *family) endPatterns() []part {
	if f.key.name != "" {
		parameter := strings.TrimPrefix(f.Pattern, f.group.pattern+"?")
		parts := []part{{"?" + parameter, 1}, {"?*&" + parameter, 1}, {"?*" + parameter, 1}}
		if i := strings.IndexAny(f.key.name, "_.-[%"); i > 0 && isViewKey(f.key.name[:i]) {
			parts = append(parts, part{"?*" + f.key.name[:i+1], 1})
		}
		return append(parts, part{"?*&", 2}, part{"?", 2})
	}
	var parts []part
	depth := strings.Count(f.group.pattern, "/") - 1
	for _, u := range spread(f.urls, 50) {
		switch next := u.segment(depth); {
		case f.key.cause == dates:
			parts = append(parts, part{next[:2], 1}) // the century
		case historyWords[next]:
			parts = append(parts, part{next + "/", 1.1})
		case strings.Contains(next, ".."):
			parts = append(parts, part{"*..", 1.1})
		case hasSuffix(next, archives):
			parts = append(parts, part{wildcard + next[strings.LastIndexByte(next, '.'):], 1.1})
		}
	}
	return append(parts, part{"", 1})
}

// isWritable reports whether a pattern is short enough to read, and passes lint.
func isWritable(pattern string) bool {
	const longest = 200
	return len(pattern) <= longest && len(robotstxt.Repair([]byte("User-agent: *\nDisallow: "+pattern)).Findings) == 0
}

// matches reads the pattern as robots.txt does.
func (c *candidate) matches(u *url) bool {
	rest, ok := strings.CutPrefix(u.target, c.pieces[0])
	for _, piece := range c.pieces[1:] {
		if !ok {
			break
		}
		_, rest, ok = strings.Cut(rest, piece)
	}
	return ok
}
