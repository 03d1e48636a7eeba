package costs

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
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
	u := &url{target: escape(target)}
	rest, query, _ := strings.Cut(strings.TrimPrefix(u.target, "/"), "?")
	u.segments, u.query = strings.SplitN(rest, "/", maxDepth+1), query
	return u
}

func (u *url) has(test func(*hit) bool) bool { return slices.ContainsFunc(u.hits, test) }

// isOpen reports whether the URL exists and crawlers may still ask for it.
func (u *url) isOpen() bool {
	return u.rule == nil && u.has(func(h *hit) bool { return h.found() && !h.Disallowed })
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
	path             string             // a pattern, with a narrow glob for each name
	isNumber, isHash [maxDepth + 1]bool // of each name, since a pattern cannot say that
	parameters       string             // those that are not passive, sorted and parted by spaces
	isEndless        bool               // by its looks
}

// familyOf returns the pattern of a URL's family. Its query has the parameter that looks most like a view.
func (n *node) familyOf(u *url) string {
	pattern := n.pattern
	if len(u.segments) > n.depth {
		if n.isHistory {
			return pattern + "/"
		}
		pattern += "/" + wildcard
	}
	var main parameter
	var mainRole role
	for p := range parameters(u.query) {
		if r := p.role(); main.name == "" || r > mainRole || (r == unclear && mainRole == unclear) {
			main, mainRole = p, r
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
		if glob == wildcard {
			globs[i] = globOf(u.segments[i:])
			s.isNumber[i], s.isHash[i] = isNumber(u.segments[i]), isHash(u.segments[i])
		}
	}
	s.path = "/" + strings.Join(globs, "/")

	var named []string
	var roles [view + 1]int
	for p := range parameters(u.query) {
		r := p.role()
		roles[r]++
		if r != passive {
			named = append(named, p.String())
		}
	}
	slices.Sort(named)
	s.parameters = strings.Join(slices.Compact(named), " ")
	s.isEndless = roles[view] > 0 || roles[unclear] > 1 || n.hasEndlessPath(u, s.path)
	return s
}

// hasEndlessPath guesses whether a path names a version, a combination, a search or a day of a calendar.
func (n *node) hasEndlessPath(u *url, pattern string) bool {
	last := path.Base(urlpath.Path(u.target))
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
	return f.path == other.path && f.isNumber == other.isNumber && f.isHash == other.isHash && !slices.ContainsFunc(strings.Fields(other.parameters), lacks)
}

// A candidate is a pattern that might become a rule.
type candidate struct {
	pattern    string
	parameter  parameter // that it names, if any
	isSiteWide bool

	form   *form            // that it was made for
	group  *robotstxt.Group // that has only this rule
	covers []*url           // of the URLs that candidates are compared by
}

// candidates returns patterns for a URL's form, from narrow to broad. A flood may leave no content in the log to show
// that a pattern is too broad. So each says all that sets the form apart: never /index.php?title= for a history.
func (u *url) candidates() (list []candidate) {
	f := u.form
	add := func(pattern string) { list = append(list, candidate{pattern: pattern}) }
	switch {
	case pageNumber.MatchString(u.target): // it leads on to more content
	case u.query == "" && strings.HasSuffix(f.path, wildcard), isCombination(f.path):
		add(strings.TrimSuffix(f.path, wildcard))
	case u.query == "":
		add(f.path + "$")
	case f.node.hasEndlessPath(u, f.path):
		add(f.path + "?")
	}
	beforeQuery := f.path
	if len(u.segments) > f.node.depth {
		folder := strings.Join(strings.Split(f.path, "/")[:f.node.depth+1], "/") + "/"
		beforeQuery = folder + wildcard
		if f.node.isHistory {
			add(folder)
		}
	}
	for _, p := range u.distinctive() {
		list = append(list, candidate{pattern: beforeQuery + p.inRule(), parameter: p})
		if p.role() == view {
			list = append(list, candidate{pattern: "/*" + p.inRule(), parameter: p, isSiteWide: true})
		}
	}
	return list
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

func (c *candidate) matches(u *url) bool { return c.group.Match(u.target).Disallow }
