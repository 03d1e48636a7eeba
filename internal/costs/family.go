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

	People             int64
	Scrapers           int64   // requests under a browser's name that are not a person's
	ScrapersSameOrigin int64   // those of them that claim to follow the site's own links
	AutomatedShare     float64 // of the requests, from 0 to 1: scrapers and named bots
	Arrivals           int64   // of people, from a search engine
	Disallowed         int64   // by the site's robots.txt
}

// Family is a set of URLs that have one form.
type Family struct {
	Pattern string // such as /*/*/blame/ or /category/*?sort=, where the parameter may stand anywhere in the query
	Load
	Bots     []Count // the named bots that asked most
	Proposed bool    // the proposed rules cover most of it
	Reason   string  // why they do or do not, as a short sentence
}

// Count is how many requests a bot made.
type Count struct {
	Name     string
	Requests int64
}

// A cause is what makes a family's URLs endless. The greater is the surer.
type cause uint8

const (
	finite cause = iota
	options
	filters
	views
	dates
	versions
)

var endlessReasons = map[cause]string{
	versions: "It shows the same content under ever new versions.",
	dates:    "Its dates go on for years into the future.",
	options:  "It shows the same pages under ever new options.",
	filters:  "It shows the same content under ever new combinations of filters.",
	views:    "It shows the same content under ever new filters, orders or options.",
}

type family struct {
	Family
	group *group
	key   key
	urls  []*url
	// hidable is set if a rule may cover the family.
	hidable bool
}

func (f *family) isAutomated() bool { return f.AutomatedShare >= 0.6 }

// isFoundBySearch overlooks a stray arrival: a scraper that passed for a person, or a page that search has by accident.
func (f *family) isFoundBySearch(site *Load) bool { return f.Arrivals >= max(2, site.Arrivals/100) }

// judge decides whether the family may be disallowed, or gives the first reason against it.
func (f *family) judge(site *Load) {
	var all, found, assets, calls float64
	for _, u := range f.urls {
		for _, h := range u.hits {
			all += h.weight
			found += h.weightIf(u.found)
			assets += h.weightIf(h.asset)
			calls += h.weightIf(h.call)
		}
	}
	switch {
	case 10*f.Disallowed >= 9*f.Requests:
		f.Reason = "robots.txt disallows it already."
	case 2*found < all:
		f.Reason = "Most of its URLs do not exist."
	case 2*calls > all:
		f.Reason = "These are forms or calls to an API."
	case 10*assets > 9*all:
		f.Reason = "These are parts of pages, which search engines need."
	case f.isFoundBySearch(site):
		f.Reason = "People arrive there from search."
	case f.key.cause == finite:
		f.Reason = "Its URLs look like content, and not like endless views of it."
	case f.key.cause == options && site.Arrivals < manyURLs:
		f.Reason = "It may be content, and the log has too few arrivals from search to tell."
	case !isWritable(f.Pattern):
		f.Reason = "Its pattern cannot be written as a rule."
	case !f.isAutomated():
		f.Reason = "Much of its load comes from people."
		f.hidable = f.Requests < 5*manyURLs // too few to stand in the way of a rule for its like
	default:
		f.Reason, f.hidable = "It is endless, but too small a part of the load to need a rule.", true
	}
}

func (h *hit) weightIf(condition bool) float64 {
	if !condition {
		return 0
	}
	return h.weight
}

// loadOf adds up the URLs' hits.
func loadOf(urls []*url) Load {
	var sum struct{ requests, urls, seconds, bytes, people, scrapers, sameOrigin, arrivals, disallowed float64 }
	for _, u := range urls {
		for _, h := range u.hits {
			sum.requests += h.weight
			sum.urls += h.weightIf(h.first)
			sum.seconds += h.weight * h.seconds
			sum.bytes += h.weight * float64(h.bytes)
			sum.people += h.weightIf(h.who == Person)
			sum.scrapers += h.weightIf(h.who == Scraper)
			sum.sameOrigin += h.weightIf(h.who == Scraper && h.sameOrigin)
			sum.arrivals += h.weightIf(h.who == Person && h.fromSearch)
			sum.disallowed += h.weightIf(h.disallowed)
		}
	}
	return Load{
		Requests: round(sum.requests), URLs: max(round(sum.urls), int64(len(urls))),
		Seconds: sum.seconds, Bytes: round(sum.bytes),
		People: round(sum.people), Scrapers: round(sum.scrapers), ScrapersSameOrigin: round(sum.sameOrigin),
		AutomatedShare: (sum.requests - sum.people) / max(sum.requests, 1),
		Arrivals:       round(sum.arrivals), Disallowed: round(sum.disallowed),
	}
}

func round(x float64) int64 { return int64(math.Round(x)) }

// compare puts the costlier load first.
func (l *Load) compare(other *Load) int {
	return cmp.Or(cmp.Compare(other.Seconds, l.Seconds), cmp.Compare(other.Requests, l.Requests))
}

func topBots(urls []*url) []Count {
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
	var counts []Count
	for _, name := range names[:min(len(names), 3)] {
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
