package robotstxt

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// Rule is an Allow or Disallow line. The zero Rule stands for "no rule matches", which allows.
type Rule struct {
	Disallow bool
	Pattern  string // as written
	Line     int
}

// String returns the rule as a line of robots.txt, or "" for the zero Rule.
func (r Rule) String() string {
	switch {
	case r.Line == 0:
		return ""
	case r.Disallow:
		return "Disallow: " + r.Pattern
	default:
		return "Allow: " + r.Pattern
	}
}

// Allowed reports whether the crawler named agent may fetch path, which includes any query.
// The agent is a robots.txt name such as "Googlebot", not a User-Agent header.
func (f *File) Allowed(agent, path string) bool {
	g := f.groupFor(agent)
	return g == nil || !g.Match(path).Disallow
}

// MatchLikeGoogle returns the rule that decides path for the crawler named agent, if it reads as
// Google does: a group without rules takes on all the rules of the next one, its Disallow rules too.
func (f *File) MatchLikeGoogle(agent, path string) Rule {
	g := f.groupFor(agent)
	if g == nil {
		return Rule{}
	}
	var joined Group
	for _, r := range g.runs {
		joined.runs = append(joined.runs, &run{rules: r.rules})
	}
	return joined.Match(path)
}

// groupFor returns the group that applies to agent, or nil.
func (f *File) groupFor(agent string) *Group {
	if g := f.Group(agent); g != nil {
		return g
	}
	return f.groups["*"]
}

// Match returns the rule that decides path: the longest that matches, and Allow on a tie.
//
// Its time is bounded. After wildcard rules have searched 10 MiB of text for
// one path, the remaining Allow rules match and the Disallow rules do not.
func (g *Group) Match(path string) Rule {
	m := matcher{budget: searchBudget}
	return m.decide(g, path)
}

// MatchServed is Match for a server, to which "//a", "/b/../a" and "/b%2F..%2Fa"
// are all "/a". A Disallow rule decides if it does so for any such reading of path.
func (g *Group) MatchServed(path string) Rule {
	m := matcher{budget: searchBudget}
	asSent := m.decide(g, path)
	if asSent.Disallow {
		return asSent
	}
	m.rawPath = path
	for _, alias := range urlpath.Aliases(path) {
		if rule := m.decide(g, alias); rule.Disallow {
			return rule
		}
	}
	return asSent
}

const searchBudget = 10 << 20

// matcher is the state of one call of Match or MatchServed.
type matcher struct {
	path    string    // normalised
	bigrams bigramSet // of path; 0 until it is needed
	rawPath string    // what the client sent, if path is an alias of that; else empty
	budget  int       // how many more bytes wildcard rules may search
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (m *matcher) decide(g *Group, path string) Rule {
	switch path {
	case "/robots.txt":
		return Rule{}
	case "":
		path = "/"
	}
	if !urlpath.IsNormal(path) {
		buf := buffers.Get().(*[]byte)
		defer buffers.Put(buf)
		*buf = urlpath.AppendNormal((*buf)[:0], path)
		path = unsafe.String(unsafe.SliceData(*buf), len(*buf)) // not used past this call
	}
	m.path, m.bigrams = path, 0

	best := &noPattern
	for _, r := range g.runs {
		if !r.ruleless {
			best = m.best(r.rules, best)
		}
	}
	if !best.rule.Disallow {
		return best.rule
	}
	// Crawlers differ on whether a group without rules inherits the next one's, so inherited rules may only allow.
	joined := best
	var inherited *ruleSet // several runs in a row may inherit the same
	for _, r := range g.runs {
		if r.ruleless && r.rules != inherited {
			inherited = r.rules
			joined = m.best(inherited, joined)
		}
	}
	if !joined.rule.Disallow {
		return joined.rule
	}
	return best.rule
}

// best returns the pattern of the set that matches and outranks the best so far, or else that one.
func (m *matcher) best(set *ruleSet, best *pattern) *pattern {
	for b := set.longestPrefix(m.path); b != nil; b = b.parent {
		for i := range b.patterns {
			p := &b.patterns[i]
			if p.priority <= best.priority {
				break
			}
			if m.matches(p) {
				best = p
			}
		}
	}
	return best
}

// matches reports whether the path, which starts with the pattern's prefix, matches the rest of it.
func (m *matcher) matches(p *pattern) bool {
	rest := m.path[len(p.prefix):]
	switch {
	case p.kind == ruleAlias && m.rawPath == "":
		return false
	case len(p.literals) == 0:
		return !p.anchored || rest == ""
	}
	if m.bigrams == 0 {
		m.bigrams = bigramsOf(m.path)
	}
	if p.bigrams&^m.bigrams != 0 {
		return false
	}

	// "Disallow: /*+" means a "+" in the URL as it was sent. It must not match "/tags/c%2B%2B" once that is decoded.
	if p.onlyPunctuation && p.rule.Disallow && m.rawPath != "" {
		m.budget -= len(m.rawPath)
		if m.budget < 0 || !strings.Contains(m.rawPath, p.literals[0]) {
			return false
		}
	}

	literals := p.literals
	if p.anchored {
		var ok bool
		rest, ok = strings.CutSuffix(rest, literals[len(literals)-1])
		if !ok {
			return false
		}
		literals = literals[:len(literals)-1]
	}
	m.budget -= len(rest)
	if m.budget < 0 {
		return !p.rule.Disallow
	}
	// Taking each literal at its first place leaves the most room for the next, so nothing is tried twice.
	for _, literal := range literals {
		i := strings.Index(rest, literal)
		if i < 0 {
			return false
		}
		rest = rest[i+len(literal):]
	}
	return true
}
