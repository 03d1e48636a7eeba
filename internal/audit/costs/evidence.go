package costs

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

const (
	// A rule needs this many pages that bear it out. More are asked for, up to samplesPerRule, while they look different.
	fewestSamples, samplesPerRule = 3, 8
	// mostSamples keeps one rule from using up all the requests.
	mostSamples = 25
)

// Answer is what a site says of one of its URLs. The zero Answer stands for an error of any sort.
type Answer struct {
	Outcome   Outcome
	NoIndex   bool
	Canonical string // the path and query that the page names as canonical, if any
}

// Outcome says whether a site answered with a page.
type Outcome uint8

// The outcomes.
const (
	Failed Outcome = iota
	NoPage         // a redirect or a 404
	SignIn         // a form that asks for a password, which says nothing of the page behind it
	Page
)

// An inquiry asks a site whether the URLs that a rule would match are meant for search.
type inquiry struct {
	ask     func(target string) Answer
	answers map[*url]Answer
	// hasPlainPage holds the paths that the log has without a parameter, or with passive ones only.
	hasPlainPage map[string]bool
}

// propose returns the rules that the site's own pages bear out.
func propose(urls []*url, forms []*form, ask func(string) Answer) []*Rule {
	q := inquiry{ask: ask, answers: map[*url]Answer{}, hasPlainPage: map[string]bool{}}
	for _, f := range forms {
		q.hasPlainPage[f.path] = q.hasPlainPage[f.path] || f.parameters == ""
	}
	return choose(urls, func(*form) bool { return true }, q.confirm)
}

// confirm asks for a URL of each form that the candidate matches, and then for those that are least like them.
// One page that is meant for search, or one error, is enough to refuse it.
func (q *inquiry) confirm(c *candidate, matched []*url) (Evidence, bool) {
	matched = filter(matched, func(u *url) bool { return u.has((*hit).mayBePage) })
	// What the site has said already costs no request.
	if slices.ContainsFunc(matched, func(u *url) bool { return q.refutes(c, u) }) {
		return Guess, false
	}
	// The pattern is as broad as its own form, so one odd page there must not stand for all of /wiki/*.
	own := spread(filter(matched, func(u *url) bool { return u.form == c.form }), fewestSamples)
	samples := q.samplesOf(matched, own)
	if len(samples) > mostSamples || (len(own) < fewestSamples && c.parameter.name == "" && !c.form.isEndless) {
		return Guess, false
	}
	evidence, pages := NoIndex, 0
	for _, u := range samples {
		if _, ok := q.answers[u]; !ok {
			q.answers[u] = q.ask(u.target)
		}
		answer := q.answers[u]
		if q.refutes(c, u) {
			return Guess, false
		}
		if answer.Outcome == Page {
			pages++
		}
		if answer.Outcome == Page && !answer.NoIndex {
			evidence = Canonical
		}
	}
	return evidence, pages >= fewestSamples && 2*pages > len(samples)
}

// refutes reports whether the site has given an answer for the URL that speaks against the candidate.
func (q *inquiry) refutes(c *candidate, u *url) bool {
	answer, wasAsked := q.answers[u]
	switch {
	case !wasAsked, answer.NoIndex, answer.Outcome == SignIn:
		return false
	case answer.Outcome == NoPage: // where the log has a page, the site may treat the audit unlike a search engine
		return u.has((*hit).gotPage)
	}
	return answer.Outcome == Failed || !q.isCopy(c, u, answer.Canonical)
}

// isCopy reports whether a page's canonical link shows that the candidate's parameter adds nothing to it.
func (q *inquiry) isCopy(c *candidate, u *url, canonical string) bool {
	path, query, _ := strings.Cut(escape(canonical), "?")
	keepsIt := slices.ContainsFunc(slices.Collect(parameters(query)), func(p parameter) bool { return p.name == c.parameter.name })
	// Many sites name the front page on every page by mistake.
	if c.parameter.name == "" || keepsIt || path != urlpath.Path(u.target) || canonical == "/" {
		return false
	}
	// An unknown parameter that stands alone may turn pages, track a campaign or name a record.
	isCombined := strings.Contains(u.form.parameters, " ") && q.hasPlainPage[u.form.path]
	return c.parameter.role() == view || (c.parameter.role() == unclear && isCombined)
}

// samplesOf returns the URLs to ask for, the likeliest to be content first.
func (q *inquiry) samplesOf(matched, own []*url) (samples []*url) {
	byForm := groupBy(matched, func(u *url) *form { return u.form })
	forms := slices.SortedFunc(maps.Keys(byForm), func(a, b *form) int {
		return cmp.Or(cmp.Compare(b.Arrivals, a.Arrivals), strings.Count(a.parameters, "=")-strings.Count(b.parameters, "="),
			len(byForm[b])-len(byForm[a]), strings.Compare(byForm[a][0].target, byForm[b][0].target))
	})
	for _, f := range forms {
		// More parameters do not make content of a page that is none.
		isSettled := slices.ContainsFunc(samples, func(u *url) bool { return f.extends(u.form) })
		if (!isSettled || f.Arrivals > 0) && len(samples) <= mostSamples {
			samples = append(samples, slices.MaxFunc(byForm[f], func(a, b *url) int { return q.rank(a) - q.rank(b) }))
		}
	}
	samples = append(samples, filter(own, func(u *url) bool { return !slices.Contains(samples, u) })...)

	// A form may still mix two sorts of page. Then one word tells them apart, so the commonest words are tried.
	rest := spread(matched, ruleSample)
	untried := map[string]int{}
	for _, u := range rest {
		for _, word := range u.words() {
			untried[word]++
		}
	}
	novelty := func(u *url) (most int) {
		for _, word := range u.words() {
			most = max(most, untried[word])
		}
		return most
	}
	for tried := 0; len(samples) < min(samplesPerRule, len(rest)); {
		for ; tried < len(samples); tried++ {
			for _, word := range samples[tried].words() {
				delete(untried, word)
			}
		}
		fresh := filter(rest, func(u *url) bool { return !slices.Contains(samples, u) })
		samples = append(samples, slices.MaxFunc(fresh, func(a, b *url) int { return cmp.Or(novelty(a)-novelty(b), q.rank(a)-q.rank(b)) }))
	}
	return samples
}

// rank is highest for a URL at which a person arrived, then for one that needs no request, and then for a sure page.
func (q *inquiry) rank(u *url) int {
	_, wasAsked := q.answers[u]
	return -slices.Index([]bool{u.has((*hit).isArrival), wasAsked, u.has((*hit).gotPage), true}, true)
}

// words returns the segments, each with its place, and the parameters.
func (u *url) words() (words []string) {
	for i, segment := range u.segments {
		words = append(words, strconv.Itoa(i)+"/"+segment)
	}
	for p := range parameters(u.query) {
		words = append(words, p.name, p.name+"="+p.value)
	}
	return words
}
