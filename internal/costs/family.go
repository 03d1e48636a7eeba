package costs

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// Load is what a set of requests cost, and who made them.
type Load struct {
	Requests int64
	URLs     int64 // different ones
	Seconds  float64
	Bytes    int64

	People         int64
	Scrapers       int64   // requests under a browser's name that are not a person's
	AutomatedShare float64 // of the requests, from 0 to 1: scrapers and named bots
	Arrivals       int64   // of people, from a search engine
	Disallowed     int64   // by the site's robots.txt
}

// Family is a set of URLs that the report lists as one.
type Family struct {
	Pattern string // such as /*/*/blame/ or /category/*?sort=, where the parameter may stand anywhere in the query
	Load
	Bots    []Count // the named bots that asked most
	Covered bool    // by a proposed rule or a preset, for the most part
	Reason  string  // why it is or is not, in a sentence or two

	urls []*url
}

// Count is how many requests a bot made.
type Count struct {
	Name     string
	Requests int64
}

var reasons = map[Evidence]string{
	Guess:     "A rule is suggested. It looks endless, but the site has not confirmed that.",
	Preset:    "The advised preset covers it.",
	NoIndex:   "A rule is proposed. Its pages say noindex.",
	Canonical: "A rule is proposed. Its pages name another URL as canonical.",
}

// explain says whether the family has a rule, or gives the first reason against one.
func (f *Family) explain(site *Load) {
	mostHave := func(test func(*hit) bool) bool { return mostly(f.urls, func(u *url) bool { return u.has(test) }) }
	switch {
	case 2*f.Disallowed > f.Requests:
		f.Reason = "robots.txt disallows it already."
	case mostly(f.urls, func(u *url) bool { return u.rule != nil }):
		ruled := filter(f.urls, func(u *url) bool { return u.rule != nil })
		evidence := ruled[len(ruled)/2].rule.Evidence
		f.Reason, f.Covered = reasons[evidence], evidence != Guess
	case !mostHave((*hit).found):
		f.Reason = "No rule. Most of its URLs do not exist."
	case mostHave(func(h *hit) bool { return h.call }):
		f.Reason = "No rule. These are forms or calls to an API."
	case mostHave(func(h *hit) bool { return h.asset }):
		f.Reason = "No rule. These are parts of pages, which search engines need."
	case f.isFoundBySearch(site):
		f.Reason = "No rule. People arrive there from search."
	case f.AutomatedShare < mostlyAutomated:
		f.Reason = "No rule. Much of its load comes from people."
	case mostly(f.urls, func(u *url) bool { return u.form.isEndless }):
		f.Reason = "No rule. Its load is too small to need one, or a rule would hide other pages too."
	default:
		f.Reason = "No rule. Its URLs look like content."
	}
}

// isFoundBySearch overlooks a stray arrival: a scraper that passed for a person, or a page that search has by accident.
func (l *Load) isFoundBySearch(site *Load) bool {
	const fewest, strayShare = 2, 0.01
	return l.Arrivals >= max(fewest, round(strayShare*float64(site.Arrivals)))
}

func (h *hit) weightIf(condition bool) float64 {
	if !condition {
		return 0
	}
	return h.weight
}

// loadOf adds up the URLs' hits.
func loadOf(urls []*url) Load {
	var sum struct{ requests, urls, seconds, bytes, people, scrapers, arrivals, disallowed float64 }
	for _, u := range urls {
		for _, h := range u.hits {
			sum.requests += h.weight
			sum.urls += h.weightIf(h.first)
			sum.seconds += h.weight * h.seconds
			sum.bytes += h.weight * float64(h.bytes)
			sum.people += h.weightIf(h.who == Person)
			sum.scrapers += h.weightIf(h.who == Scraper)
			sum.arrivals += h.weightIf(h.isArrival())
			sum.disallowed += h.weightIf(h.disallowed)
		}
	}
	return Load{
		Requests: round(sum.requests), URLs: max(round(sum.urls), int64(len(urls))),
		Seconds: sum.seconds, Bytes: round(sum.bytes),
		People: round(sum.people), Scrapers: round(sum.scrapers),
		AutomatedShare: (sum.requests - sum.people) / max(sum.requests, 1),
		Arrivals:       round(sum.arrivals), Disallowed: round(sum.disallowed),
	}
}

func round(x float64) int64 { return int64(math.Round(x)) }

func (l *Load) secondsEach() float64 { return l.Seconds / float64(l.Requests) }

// compare puts the costlier load first.
func (l *Load) compare(other *Load) int {
	return cmp.Or(cmp.Compare(other.Seconds, l.Seconds), cmp.Compare(other.Requests, l.Requests))
}

func topBots(urls []*url) (counts []Count) {
	const most = 3
	requests := map[string]float64{}
	for _, u := range urls {
		for _, h := range u.hits {
			if h.who == NamedBot {
				requests[h.bot] += h.weight
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(requests), func(a, b string) int {
		return cmp.Or(cmp.Compare(requests[b], requests[a]), strings.Compare(a, b))
	})
	for _, name := range names[:min(len(names), most)] {
		counts = append(counts, Count{name, round(requests[name])})
	}
	return counts
}

func shareOf(urls []*url) (share float64) {
	for _, u := range urls {
		share += u.share
	}
	return share
}
