package costs

import (
	"slices"
	"strings"
	"unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// A url is a target with all its hits in the sample.
type url struct {
	target   string   // normalised and escaped
	segments []string // of the path; at most maxDepth, and then the rest
	query    string
	hits     []*hit
	share    float64 // of the whole load

	form *form
	rule *Rule // that covers it, if any
}

func parseURL(target string) *url {
	u := &url{target: escape(urlpath.Normal(target))}
	path, query, _ := strings.Cut(u.target, "?")
	u.segments, u.query = strings.SplitN(strings.TrimPrefix(path, "/"), "/", maxDepth+1), query
	return u
}

func (u *url) has(test func(*hit) bool) bool { return slices.ContainsFunc(u.hits, test) }

// isOpen reports whether the URL exists and crawlers may still ask for it.
func (u *url) isOpen() bool {
	return u.rule == nil && u.has(func(h *hit) bool { return h.found() && !h.disallowed })
}

// A form is the URLs that differ only in the names and numbers in them. The site is taken to treat them alike.
// It is finer than a family: /tag/*+*/ and /tag/*/ are two forms of one family.
type form struct {
	shape
	node *node
	urls []*url // the open ones
	Load        // of those

	// isKept is set if no rule may match it: search engines need it, or people find it through them.
	isKept bool
}

type shape struct {
	path       string // a pattern, with a narrow glob for each name
	kinds      string // what a pattern cannot say: which names are numbers or hashes
	parameters string // those that are not passive, sorted and parted by spaces
	isEndless  bool   // by its looks
}

// familyOf returns the pattern of a URL's family. Its query has the last of the parameters that look most like a view.
func (n *node) familyOf(u *url) string {
	pattern := n.pattern
	switch {
	case len(u.segments) == n.depth:
	case n.isHistory:
		return pattern + "/"
	default:
		pattern += "/" + wildcard
	}
	var main parameter
	for p := range parameters(u.query) {
		if main.name == "" || p.role() > main.role() || (p.role() == main.role() && p.role() == unclear) {
			main = p
		}
	}
	if main.name == "" {
		return pattern
	}
	return pattern + "?" + main.String()
}

// shapeOf takes a URL whose way ends at n.
func (n *node) shapeOf(u *url) shape {
	var s shape
	globs := strings.Split(n.pattern, "/")[1:]
	for _, segment := range u.segments[n.depth:min(n.depth+2, len(u.segments))] {
		globs = append(globs, wildcard[:min(len(segment), 1)])
	}
	for i, glob := range globs {
		if glob != wildcard {
			continue
		}
		globs[i] = globOf(u.segments[i:])
		switch {
		case isNumber(u.segments[i]):
			s.kinds += "n"
		case isHash(u.segments[i]):
			s.kinds += "h"
		default:
			s.kinds += "-"
		}
	}
	s.path = "/" + strings.Join(globs, "/")

	var named []string
	unclearOnes := 0
	for p := range parameters(u.query) {
		r := p.role()
		if r != passive {
			named = append(named, p.String())
		}
		if r == unclear {
			unclearOnes++
		}
		s.isEndless = s.isEndless || r == view
	}
	slices.Sort(named)
	s.parameters = strings.Join(slices.Compact(named), " ")
	s.isEndless = s.isEndless || unclearOnes > 1 || n.hasEndlessPath(u, s.path)
	return s
}

// hasEndlessPath guesses whether a path names a version, a combination, a search or a day of a calendar.
func (n *node) hasEndlessPath(u *url, pattern string) bool {
	last := u.segments[len(u.segments)-1]
	if last == "" && len(u.segments) > 1 {
		last = u.segments[len(u.segments)-2]
	}
	isDate := strings.Contains(pattern, "/19*") || strings.Contains(pattern, "/20*") || strings.Contains(pattern, "/21*")
	hasTitle := strings.ContainsFunc(last, unicode.IsLower)
	isFileAtCommit := slices.ContainsFunc(u.segments[:len(u.segments)-1], isCommit) && !isCommit(last)
	return n.isHistory || isFileAtCommit || isCombination(pattern) || (isDate && !hasTitle) || strings.Contains(pattern, "/search/")
}

func isCombination(pattern string) bool {
	return strings.Contains(pattern, "*+") || strings.Contains(pattern, "*,") || strings.Contains(pattern, "*%2")
}

// extends reports whether the form is another with more parameters.
func (f *form) extends(other *form) bool {
	own := strings.Fields(f.parameters)
	lacks := func(name string) bool { return !slices.Contains(own, name) }
	return f.path == other.path && f.kinds == other.kinds && !slices.ContainsFunc(strings.Fields(other.parameters), lacks)
}

// A candidate is a pattern that might become a rule.
type candidate struct {
	pattern   string
	pieces    []string  // the text between its wildcards
	parameter parameter // that it names, if any
	// caution divides what it covers, so that a broad pattern is chosen only where narrow ones do much worse.
	caution float64
	covers  []*url // of the URLs that candidates are compared by
}

// The cautions.
const narrow, wider, siteWide = 1, 1.1, 2

// candidates returns patterns for a URL's form, from narrow to broad. A flood may leave no content in the log
// to show that a pattern is too broad. So each says all that sets the form apart: never /index.php?title= for a history.
func (u *url) candidates() (candidates []*candidate) {
	add := func(pattern string, p parameter, caution float64) {
		if strings.ContainsFunc(pattern, unicode.IsLower) && isWritable(pattern) {
			pieces := strings.Split(strings.TrimSuffix(pattern, "$"), wildcard)
			candidates = append(candidates, &candidate{pattern: pattern, pieces: pieces, parameter: p, caution: caution})
		}
	}
	f := u.form
	for i, path := range widen(f.path, f.node.depth) {
		caution := min(narrow+float64(i), wider)
		isEndless := f.node.hasEndlessPath(u, path)
		switch {
		case pageNumber.MatchString(u.target): // it leads on to more content
		case u.query == "" && strings.HasSuffix(path, wildcard), isCombination(path):
			add(strings.TrimSuffix(path, wildcard), parameter{}, caution)
		case u.query == "":
			add(path+"$", parameter{}, caution)
		case isEndless:
			add(path+"?", parameter{}, caution)
		}
		folder := strings.Join(strings.Split(path, "/")[:f.node.depth+1], "/") + "/"
		isBelow := len(u.segments) > f.node.depth
		if f.node.isHistory && isBelow {
			add(folder, parameter{}, caution)
		}
		if isBelow {
			path = folder + wildcard
		}
		for _, p := range u.distinctive() {
			for _, query := range queryPatterns(p) {
				add(path+query, p, caution)
			}
		}
	}
	for _, p := range u.distinctive() {
		if p.role() == view {
			for _, query := range queryPatterns(p) {
				add("/*"+query, p, siteWide)
			}
		}
	}
	return candidates
}

// widen returns a path, and then that path with more and more of its first words as wildcards. The last keyword stays.
func widen(path string, depth int) []string {
	paths, segments := []string{path}, strings.Split(path, "/")
	for depth > 0 && !strings.ContainsFunc(segments[depth], unicode.IsLower) {
		depth--
	}
	for i := 1; i < depth; i++ {
		segments[i] = wildcard
		paths = append(paths, strings.Join(segments, "/"))
	}
	return paths
}

// distinctive returns the parameters that may make a URL what it is. Links put the record first, and options after it.
func (u *url) distinctive() []parameter {
	all := slices.Collect(parameters(u.query))
	withRole := func(r role) []parameter { return filter(all, func(p parameter) bool { return p.role() == r }) }
	if views := withRole(view); len(views) > 0 {
		return views
	}
	others := slices.Concat(withRole(record), withRole(unclear))
	return filter(others, func(p parameter) bool { return p.keyword() != "" || p == others[len(others)-1] })
}

func queryPatterns(p parameter) []string {
	exact := "?" + p.String()
	if p.separator != "" {
		exact = "?*" + p.separator + p.String()
	}
	if len(p.String()) < len("sort=") { // it may be the end of another name
		return []string{exact}
	}
	return []string{"?*" + p.String(), exact}
}

// isWritable reports whether a pattern is short enough to read, and passes lint.
func isWritable(pattern string) bool {
	const longest = 200
	return len(pattern) <= longest && len(robotstxt.Repair([]byte("User-agent: *\nDisallow: "+pattern)).Findings) == 0
}

// matches reads the pattern as robots.txt does.
func (c *candidate) matches(u *url) bool {
	rest, ok := strings.CutPrefix(u.target, c.pieces[0])
	isAnchored := strings.HasSuffix(c.pattern, "$")
	for i, piece := range c.pieces[1:] {
		if !ok || (isAnchored && i == len(c.pieces)-2) {
			return ok && strings.HasSuffix(rest, piece)
		}
		_, rest, ok = strings.Cut(rest, piece)
	}
	return ok && (!isAnchored || rest == "")
}
