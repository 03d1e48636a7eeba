package policy

import (
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// Honest crawlers cap Crawl-delay themselves, so a longer one would refuse them.
const (
	maxSearchDelay = 10 * time.Second
	maxDelay       = 30 * time.Second
)

// Query is one request, as far as a file has anything to say of it.
type Query struct {
	Client *agent.Client
	Target string // the path and query as sent; see urlpath.Target
	Time   time.Time

	// Star is set if the * group applies to a client that no group names.
	Star bool
	// Spoofed is set if the client's name is false. It must then obey * as well as that name's group.
	Spoofed bool
}

// Ruling is what a file says of a Query. The zero Ruling says nothing, and so allows.
type Ruling struct {
	Group string // "" if no group applies
	Named bool   // the group is the client's own or its fallback, and not *
	Rule  robotstxt.Rule

	// Grace is set if the rule disallows what a version that the client may still hold allowed.
	Grace bool

	// Delay is the Crawl-delay that paces an allowed request, and DelayLine its line.
	Delay     time.Duration
	DelayLine int
}

// Disallows reports whether the file disallows the request.
func (r Ruling) Disallows() bool { return r.Rule.Disallow }

// Rule returns what a version says of a request, with the grace that earlier versions give.
func (p *Policy) Rule(v *Version, q Query) Ruling {
	ruling := read(v.Parsed, q)
	if !ruling.Disallows() && ruling.Delay == 0 {
		return ruling
	}
	for old := range v.inGrace(q.Time, p.grace) {
		was := read(old.Parsed, q)
		if !ruling.Disallows() {
			ruling.Delay = min(ruling.Delay, was.Delay)
		} else if !was.Disallows() {
			ruling.Grace = true
			break
		}
	}
	return ruling
}

// StarDisallows reports whether the * group disallows a target. It allocates nothing for an ordinary one.
func (v *Version) StarDisallows(target string) bool {
	return v.star.exists() && v.star.MatchServed(target).Disallow
}

// HasTrap reports whether the version warns crawlers of the trap.
func (v *Version) HasTrap() bool { return v.hasTrap }

// read returns what one file says of a request, whatever earlier versions said.
func read(f *Parsed, q Query) Ruling {
	g, isOwn := groupOf(f, q.Client)
	named := g.exists()
	if !named && q.Star {
		g = f.star
	}
	if !g.exists() {
		return Ruling{}
	}

	ruling := g.rule(q.Target)
	ruling.Named = named
	if isOwn || q.Spoofed || !q.Client.IgnoresCrawlDelay {
		ruling.Delay, ruling.DelayLine = g.CrawlDelay()
	}
	switch {
	case q.Spoofed:
		ruling = alsoByStar(f, q, ruling)
	case ruling.Disallows():
		ruling = orBySameHeader(f, q, ruling)
	}
	ruling.Delay = min(ruling.Delay, longestDelay(q))
	return ruling
}

// alsoByStar takes from a spoofer whatever the name's own group allows beyond *.
func alsoByStar(f *Parsed, q Query, ruling Ruling) Ruling {
	if !f.star.exists() || !ruling.Named || ruling.Disallows() {
		return ruling
	}
	if byStar := f.star.rule(q.Target); byStar.Disallows() {
		return byStar
	}
	if ruling.DelayLine == 0 {
		ruling.Delay, ruling.DelayLine = f.star.CrawlDelay()
	}
	return ruling
}

// orBySameHeader allows what the file allows to another crawler that sends the same
// header, since the two cannot be told apart. Google News crawls as Googlebot.
func orBySameHeader(f *Parsed, q Query, ruling Ruling) Ruling {
	for _, name := range q.Client.SharesHeaderWith {
		g := f.group(name)
		if !g.exists() {
			continue
		}
		if other := g.rule(q.Target); !other.Disallows() {
			other.Named = true
			return other
		}
	}
	return ruling
}

func longestDelay(q Query) time.Duration {
	kind := q.Client.Kind
	if !q.Spoofed && (kind == agent.Search || kind == agent.SEO) {
		return maxSearchDelay
	}
	return maxDelay
}

// groupOf returns the group that names the client, or else one that names its fallback, or none.
func groupOf(f *Parsed, c *agent.Client) (g group, isOwn bool) {
	if c.Kind == agent.Browser {
		return group{}, false
	}
	if g := firstGroup(f, c.Kind, c.Names); g.exists() {
		return g, true
	}
	return firstGroup(f, c.Kind, c.Fallbacks), false
}

func firstGroup(f *Parsed, kind agent.Kind, names []string) group {
	// A crawler may cut names as Google does, but "Mail.RU_Bot" does not mean Apple Mail.
	mayCutNames := kind.Crawls() && kind != agent.Script
	for _, name := range names {
		g := f.group(name)
		if g.exists() && (g.Whole() || mayCutNames) {
			return g
		}
	}
	return group{}
}
