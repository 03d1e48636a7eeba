package costs

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"
)

// A log shows a flood if programs cause floodShare of its load, and so much work within an hour or within a day.
// A second of the application's time is one unit of work, and so is a page that nobody has asked for before.
const (
	floodShare              = 0.1
	floodInHour, floodInDay = 300, 2000
	repeatWeight            = 0.1 // of a page that was asked for before, as a monitor or a feed reader does
	// A search engine's work counts for less, because it visits every site, and slows down by itself when the site does.
	searchEngineWeight = 0.25
)

// maxGroups bounds the families and the forms, since clients choose the names of parameters. Further URLs share one.
const maxGroups = 5000

// Result is what a log shows of a site's costs.
type Result struct {
	Timed     bool // the log has durations; without them, the ranking is by requests
	Estimated bool // the log was too long to keep, so the figures come from a sample
	Flooded   bool // programs make enough work to call for a change; if not, there are no rules
	Total     Load
	Families  []*Family // all of them, the costliest first

	// No two of these cover the same request. Each list has the costliest first.
	Presets, Proposed, Suggested []*Rule

	root *node
	urls []*url
}

// Point is a request, or as many as one request of the sample stands for.
type Point struct {
	Time              time.Time
	Who               Who
	Requests, Seconds float64
	Traits
	Guardable bool // it was let through to a page that robots.txt disallows, or is advised to
}

// Analyze groups the requests into families, and finds rules. It proposes only those that ask
// bears out, and so none if that is nil. The Tally must not be used afterwards.
func (t *Tally) Analyze(ask func(target string) Answer) *Result {
	urls := t.urls()
	r := &Result{Estimated: t.threshold > 0, root: &node{}, urls: urls}
	r.root.grow(filter(urls, func(u *url) bool { return u.has((*hit).found) || u.share >= keywordLoad }))
	byPattern := map[string]*Family{}
	for _, u := range urls {
		pattern := r.root.find(u.segments).familyOf(u)
		if byPattern[pattern] == nil && len(byPattern) >= maxGroups {
			pattern = "/*"
		}
		if byPattern[pattern] == nil {
			byPattern[pattern] = &Family{Pattern: pattern}
			r.Families = append(r.Families, byPattern[pattern])
		}
		byPattern[pattern].urls = append(byPattern[pattern].urls, u)
	}
	t.sessions.identify(r.Families, urls)
	r.Total = loadOf(urls)
	r.Timed, r.Flooded = r.Total.Seconds > 0, isFlood(urls)

	forms := r.forms()
	if r.Flooded {
		r.Presets = recognize(urls, t.hits)
		if ask != nil {
			r.Proposed = propose(urls, forms, ask)
		}
		r.Suggested = suggest(urls, forms)
	}
	for _, f := range r.Families {
		f.Load, f.Bots = loadOf(f.urls), topBots(f.urls)
		f.explain(&r.Total)
	}
	slices.SortFunc(r.Families, func(a, b *Family) int { return cmp.Or(a.compare(&b.Load), strings.Compare(a.Pattern, b.Pattern)) })
	return r
}

// urls weighs the sample's hits, and gathers them by target.
func (t *Tally) urls() (urls []*url) {
	var requests, seconds float64
	for i := range t.hits {
		h := &t.hits[i]
		h.weight = max(1, t.threshold/h.importance)
		requests += h.weight
		seconds += h.weight * h.seconds
	}
	secondWeight := requests / cmp.Or(seconds, 1) // requests count as much as time, because a 502 is quick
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
		u.share += h.weight * (1 + h.seconds*secondWeight) / (requests + seconds*secondWeight)
	}
	return urls
}

// forms gives each URL its form, and returns those that have open URLs.
func (r *Result) forms() (forms []*form) {
	byShape := map[shape]*form{}
	for _, u := range r.urls {
		n := r.root.find(u.segments)
		s := n.shapeOf(u)
		if byShape[s] == nil && len(forms) >= maxGroups {
			n, s = r.root, shape{path: "/*", parameters: "?"}
		}
		if byShape[s] == nil {
			byShape[s] = &form{shape: s, node: n}
			forms = append(forms, byShape[s])
		}
		if u.form = byShape[s]; u.isOpen() {
			u.form.urls = append(u.form.urls, u)
		}
	}
	// A page that shows a script is named like one, so a few of those do not make a form one of assets.
	isPage := func(u *url) bool { return !u.has(func(h *hit) bool { return h.Asset || (h.Call && !h.Posted) }) }
	for _, f := range forms {
		f.Load = loadOf(f.urls)
		f.isKept = f.isFoundBySearch(&r.Total) || !slices.ContainsFunc(f.urls, isPage)
	}
	return filter(forms, func(f *form) bool { return len(f.urls) > 0 })
}

func isFlood(urls []*url) bool {
	const step, day = 10 * time.Minute, 24 * time.Hour
	byStep := map[time.Duration]float64{}
	var share float64
	for _, u := range urls {
		for _, h := range u.hits {
			if h.who == Person || h.Stopped || !h.found() || h.Posted {
				continue
			}
			work := h.weight*h.seconds + max(h.weightIf(h.first), h.weight*repeatWeight)
			if h.SearchEngine {
				work *= searchEngineWeight
			}
			byStep[time.Duration(h.time).Truncate(step)] += work
			share += u.share / float64(len(u.hits))
		}
	}
	for start := range byStep {
		var work float64
		for since := time.Duration(0); since < day; since += step {
			work += byStep[start+since]
			if work >= floodInDay || (work >= floodInHour && since < time.Hour) {
				return share >= floodShare
			}
		}
	}
	return false
}

// FamilyOf returns the pattern of the family that a target belongs to, whether or not the log has it.
func (r *Result) FamilyOf(target string) string {
	u := parseURL(target)
	return r.root.find(u.segments).familyOf(u)
}

// Points yields the sample, in no order.
func (r *Result) Points() iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for _, u := range r.urls {
			isAdvised := u.rule != nil && u.rule.Evidence != Guess
			for _, h := range u.hits {
				guardable := (h.Disallowed || isAdvised) && !h.Stopped && h.mayBePage()
				if !yield(Point{time.Unix(0, h.time).UTC(), h.who, h.weight, h.weight * h.seconds, h.Traits, guardable}) {
					return
				}
			}
		}
	}
}
