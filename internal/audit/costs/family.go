package costs

import (
	"cmp"
	"iter"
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
	ruled := filter(f.urls, func(u *url) bool { return u.rule != nil })
	switch {
	case 2*f.Disallowed > f.Requests:
		f.Reason = "robots.txt disallows it already."
	case 2*len(ruled) > len(f.urls):
		evidence := ruled[len(ruled)/2].rule.Evidence
		f.Reason, f.Covered = reasons[evidence], evidence != Guess
	case !mostly(f.urls, func(u *url) bool { return u.has((*hit).mayBePage) }):
		f.Reason = "No rule. These are not pages, but parts of pages, calls, redirects or URLs that do not exist."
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
	for h := range hitsOf(urls) {
		sum.requests += h.weight
		sum.urls += h.weightIf(h.first)
		sum.seconds += h.weight * h.seconds
		sum.bytes += h.weight * float64(h.bytes)
		sum.people += h.weightIf(h.who == Person)
		sum.scrapers += h.weightIf(h.who == Scraper)
		sum.arrivals += h.weightIf(h.isArrival())
		sum.disallowed += h.weightIf(h.Disallowed)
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
	for h := range hitsOf(urls) {
		if h.who == NamedBot {
			requests[h.bot] += h.weight
		}
	}
	for name, n := range requests {
		counts = append(counts, Count{name, round(n)})
	}
	slices.SortFunc(counts, func(a, b Count) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), strings.Compare(a.Name, b.Name))
	})
	return counts[:min(len(counts), most)]
}

func hitsOf(urls []*url) iter.Seq[*hit] {
	return func(yield func(*hit) bool) {
		for _, u := range urls {
			if u.has(func(h *hit) bool { return !yield(h) }) {
				return
			}
		}
	}
}

func shareOf(urls []*url) (share float64) {
	for _, u := range urls {
		share += u.share
	}
	return share
}
