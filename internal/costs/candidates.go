package costs

import (
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// A candidate is a pattern that might become a rule.
type candidate struct {
	pattern string
	pieces  []string // the text between its wildcards
	family  *family  // that it was made for
	// caution divides what it covers, so that a broad pattern is chosen only where narrow ones do much worse.
	caution float64
	covers  []*url // of the URLs that candidates are compared by
}

// candidatesFor returns the patterns for the costliest endless families. Each family's go from narrow to broad.
func candidatesFor(families []*family, wanted []*url) []*candidate {
	const mostFamilies = 60
	families = filter(families, func(f *family) bool { return f.hidable })
	var candidates []*candidate
	seen := map[string]bool{}
	for _, f := range families[:min(len(families), mostFamilies)] {
		ends := f.endPatterns()
		for _, path := range f.pathPatterns() {
			for _, end := range ends {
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
		return f.queryPatterns()
	}
	// The next segment narrows the rule, for where the family's own pattern would hide too much.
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

func (f *family) queryPatterns() []part {
	parameter := strings.TrimPrefix(f.Pattern, f.group.pattern+"?")
	parts := []part{{"?" + parameter, 1}, {"?*&" + parameter, 1}, {"?*" + parameter, 1}}
	if len(f.key.name) >= len("sort") { // it is unlikely to be the end of another name
		slices.Reverse(parts)
	}
	if i := strings.IndexAny(f.key.name, "_.-[%"); i > 0 && isViewKey(f.key.name[:i]) {
		parts = append(parts, part{"?*" + f.key.name[:i+1], 1})
	}
	parts = append(parts, part{"?*&", 2})
	if f.group.hasPlainPage() {
		parts = append(parts, part{"?", 2})
	}
	return parts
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
