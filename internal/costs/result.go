package costs

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// Result is what a log shows of a site's costs.
type Result struct {
	Timed     bool // the log has durations; without them, the ranking is by requests
	Estimated bool // the log was too long to keep, so the figures come from a sample
	Total     Load
	Families  []Family // all of them, the costliest first
	Rules     []Rule   // the proposed ones, the costliest first

	root *node
	hits []hit
}

// Point is a request, or as many as one request of the sample stands for.
type Point struct {
	Time              time.Time
	Who               Who
	Requests, Seconds float64
}

// Analyze groups the requests into families, and proposes rules. The Tally must not be used afterwards.
func (t *Tally) Analyze() *Result {
	r := &Result{Estimated: t.threshold > 0, root: &node{}, hits: t.hits}
	urls := t.urls()
	year := 0
	if len(t.hits) > 0 {
		year = time.Unix(0, t.hits[len(t.hits)-1].time).UTC().Year()
	}
	r.root.grow(filter(urls, func(u *url) bool { return u.found || u.share >= 0.02 }), year)
	groups := r.root.groups(urls, year)

	// Arrivals show which parameters name content, and that may change the families.
	const mostRounds = 4
	var families []*family
	for round, again := 1, true; again; round++ {
		families = familiesOf(groups)
		t.visits.identify(families, urls)
		r.Total, again = loadOf(urls), false
		for _, f := range families {
			f.Load = loadOf(f.urls)
			if round < mostRounds && f.isFoundBySearch(&r.Total) && f.group.takeAsContent(f.key) {
				again = true
			}
		}
	}
	r.Timed = r.Total.Seconds > 0

	slices.SortFunc(families, func(a, b *family) int {
		return cmp.Or(a.compare(&b.Load), strings.Compare(a.Pattern, b.Pattern))
	})
	for _, f := range families {
		f.judge(&r.Total)
	}
	r.Rules = propose(families, urls)
	for _, f := range families {
		f.Bots = topBots(f.urls)
		r.Families = append(r.Families, f.Family)
	}
	return r
}

// urls weighs the sample's hits, and gathers them by target.
func (t *Tally) urls() []*url {
	var requests, seconds float64
	for i := range t.hits {
		h := &t.hits[i]
		h.weight = max(1, t.threshold/h.importance)
		requests += h.weight
		seconds += h.weight * h.seconds
	}
	var urls []*url
	byTarget := make(map[string]*url, len(t.hits))
	for i := range t.hits {
		h := &t.hits[i]
		u := byTarget[h.target]
		if u == nil {
			u = parseURL(h.target)
			byTarget[h.target] = u
			urls = append(urls, u)
		}
		u.hits = append(u.hits, h)
		u.found = u.found || h.found()
		// Requests count beside time, because a 502 is quick.
		if seconds > 0 {
			u.share += h.weight * (1/requests + h.seconds/seconds) / 2
		} else {
			u.share += h.weight / requests
		}
	}
	return urls
}

func parseURL(target string) *url {
	u := &url{target: escape(urlpath.Normal(target))}
	u.path, u.query, _ = strings.Cut(u.target, "?")
	u.segments = strings.SplitN(strings.TrimPrefix(u.path, "/"), "/", maxDepth+1)
	return u
}

// groups puts each URL into its group.
func (n *node) groups(urls []*url, year int) []*group {
	var groups []*group
	for _, u := range urls {
		g := n.groupOf(u.segments)
		if len(g.urls) == 0 {
			groups = append(groups, g)
		}
		g.urls = append(g.urls, u)
	}
	// A hash alone may be the name of a record. On a site that keeps a history, a long one is a commit.
	hasHistory := slices.ContainsFunc(groups, func(g *group) bool { return g.cause == versions })
	for _, g := range groups {
		if hasHistory && g.namesCommits() {
			g.cause = versions
		}
		g.chooseKeys(year, hasHistory)
	}
	return groups
}

func familiesOf(groups []*group) []*family {
	var families []*family
	for _, g := range groups {
		byPattern := map[string]*family{}
		for _, u := range g.urls {
			pattern, k := g.familyOf(u.query)
			if byPattern[pattern] == nil {
				byPattern[pattern] = &family{Family: Family{Pattern: pattern}, group: g, key: k}
				families = append(families, byPattern[pattern])
			}
			u.family = byPattern[pattern]
			u.family.urls = append(u.family.urls, u)
		}
	}
	return families
}

// FamilyOf returns the pattern of the family that a target belongs to, whether or not the log has it.
func (r *Result) FamilyOf(target string) string {
	u := parseURL(target)
	pattern, _ := r.root.groupOf(u.segments).familyOf(u.query)
	return pattern
}

// Timeline yields the sample in the order of the log.
func (r *Result) Timeline() iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for i := range r.hits {
			h := &r.hits[i]
			p := Point{time.Unix(0, h.time).UTC(), h.who, h.weight, h.weight * h.seconds}
			if !yield(p) {
				return
			}
		}
	}
}
