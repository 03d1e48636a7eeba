package audit

import (
	"cmp"
	"net/url"
	"strings"
	"sync"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// maxFamilies is how many families a report lists.
const maxFamilies = 30

// Cost is what one family of paths cost the application.
type Cost struct {
	Pattern        string  `json:"pattern"`
	Requests       int64   `json:"requests"`
	URLs           int64   `json:"urls"`
	Seconds        float64 `json:"seconds"`
	Bytes          int64   `json:"bytes"`
	AutomatedShare float64 `json:"automated_share"`
	Arrivals       int64   `json:"arrivals"`   // of people, from a search engine
	Disallowed     bool    `json:"disallowed"` // for most of its requests
	Proposed       bool    `json:"proposed"`
	Reason         string  `json:"reason"` // why it is proposed, or why not

	Share   float64       `json:"-"` // of the whole load
	Senders bySender      `json:"-"` // shares of its requests
	Bots    []costs.Count `json:"-"`
}

// ProposedRule is a line to add to robots.txt, with the requests in the log that it covers.
type ProposedRule struct {
	Rule           string  `json:"rule"`
	Requests       int64   `json:"requests"`
	Seconds        float64 `json:"seconds"`
	PeopleRequests int64   `json:"people_requests"`
}

// Prediction is what a config would make of the requests in a log.
type Prediction struct {
	Stopped          Work  `json:"stopped"` // refused, or shown the button
	Passed           Work  `json:"passed"`
	PassedDisallowed Work  `json:"passed_disallowed"` // a part of Passed
	StoppedInLog     int64 `json:"stopped_in_log"`
	NoLongerStopped  int64 `json:"no_longer_stopped"` // a part of StoppedInLog
}

// Work is a number of requests, and the application's time for them in the log.
type Work struct {
	Requests int64   `json:"requests"`
	Seconds  float64 `json:"seconds"`
}

// bySender has a value for each [costs.Who].
type bySender [costs.NamedBot + 1]float64

// load holds what the access lines cost the application.
type load struct {
	// costs takes a fifth of an audit's time, so each batch is added by a goroutine, which owns costs and adding until it ends.
	costs         *costs.Tally
	batch, adding []costs.Request
	adder         sync.WaitGroup

	overload   overload
	prediction Prediction

	hasQueue     bool // the log shows that the site had the capacity option
	servesRobots bool // the site answered /robots.txt with a file
}

// countLoad takes each access line once.
func (a *audit) countLoad(o *outcome) {
	l := &a.load
	isStopped := a.predicts() && o.action != engine.Pass
	request := costs.Request{
		Time: o.Time, Address: o.address.IP, UserAgent: o.UserAgent, Target: o.target, Referer: o.headerValue("Referer"),
		Status: o.Status, Bytes: o.Size, Duration: o.AppTime,
		Asset: o.isAsset(), Call: o.isCall(), Disallowed: o.disallowed,
	}
	if o.kind == agent.Browser {
		// The claim matters only where it is what lets a request past the button.
		request.SameOrigin = !isStopped && !o.hasTicket && o.Passed != hadPass && o.claimsOwnLink(request.Referer)
	} else {
		request.Bot = clip(o.client.Name, maxName)
		request.SearchEngine = o.kind == agent.Search && o.identity != agent.Spoofed
	}
	l.batch = append(l.batch, request)
	l.overload.add(o.request, request.Asset, request.Call)
	if a.predicts() {
		l.prediction.add(o)
	}

	l.hasQueue = l.hasQueue || o.Waited > 0 || o.TurnedAway
	if o.succeeded() && o.Size > 0 && policy.IsRobotsFile(o.target) && !o.gotPage() {
		l.servesRobots = true
	}
}

// flush waits for the last batch, and starts on the next.
func (l *load) flush() {
	l.adder.Wait()
	clear(l.adding) // they hold their lines in memory
	l.batch, l.adding = l.adding[:0], l.batch
	l.adder.Go(func() {
		for i := range l.adding {
			l.costs.Add(&l.adding[i])
		}
	})
}

func (r *request) headerValue(name string) string {
	for _, field := range r.Header {
		if field.Name == name {
			return field.Value
		}
	}
	return ""
}

func (r *request) isCall() bool {
	return !r.isRead() || r.api() != "" || strings.Contains(r.ContentType, "json")
}

// claimsOwnLink reports whether a browser says that it follows a link on one of the site's own pages.
func (r *request) claimsOwnLink(referer string) bool {
	if site := r.headerValue("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	if referer == "" {
		return false
	}
	if r.origin.Host == "" { // the log does not say what the site is called
		return !costs.IsSearchEngine(referer)
	}
	u, err := url.Parse(referer)
	return err == nil && urlpath.Host(u.Host) == r.origin.Host
}

func (p *Prediction) add(o *outcome) {
	seconds := o.AppTime.Seconds()
	if o.Refused {
		p.StoppedInLog++
	}
	switch {
	case o.action != engine.Pass && o.judgedByAnswer:
		p.Stopped.Requests++
		p.Passed.Seconds += seconds
	case o.action != engine.Pass:
		p.Stopped.add(seconds)
	default:
		p.Passed.add(seconds)
		if o.disallowed {
			p.PassedDisallowed.add(seconds)
		}
		if o.Refused {
			p.NoLongerStopped++
		}
	}
}

func (w *Work) add(seconds float64) {
	w.Requests++
	w.Seconds += seconds
}

// analyzeCosts groups the paths into families. Without access lines, it has only the paths of the bots' top lists.
func (a *audit) analyzeCosts() *costs.Result {
	if a.input.admitted.accessLines() == 0 {
		for _, b := range a.tally.bots {
			for _, item := range b.violating.paths.sorted(byValue) {
				a.load.costs.Add(&costs.Request{Target: item.Value, Bot: cmp.Or(b.name, other)})
			}
		}
	}
	return a.load.costs.Analyze()
}

// addCosts fills in the part of the report that is about the application's load.
func (a *audit) addCosts(r *Report, result *costs.Result) {
	r.Costs, r.ProposedRules = []Cost{}, []ProposedRule{}
	if a.input.admitted.accessLines() == 0 {
		return
	}
	r.costs, r.Timed = result, result.Timed
	r.overload = a.load.overload.report()
	if a.predicts() {
		r.Prediction = &a.load.prediction
	}
	for _, f := range head(result.Families, maxFamilies) {
		requests := float64(max(f.Requests, 1))
		people, scrapers := float64(f.People)/requests, float64(f.Scrapers)/requests
		r.Costs = append(r.Costs, Cost{
			Pattern: shorten(f.Pattern, maxValue), Requests: f.Requests, URLs: f.URLs, Seconds: f.Seconds, Bytes: f.Bytes,
			AutomatedShare: f.AutomatedShare, Arrivals: f.Arrivals,
			Disallowed: 2*f.Disallowed > f.Requests, Proposed: f.Proposed, Reason: f.Reason,
			Share: r.shareOf(&f.Load), Bots: f.Bots,
			Senders: bySender{costs.Person: people, costs.Scraper: scrapers, costs.NamedBot: max(0, f.AutomatedShare-scrapers)},
		})
	}
	for _, rule := range result.Rules {
		r.ProposedRules = append(r.ProposedRules, ProposedRule{"Disallow: " + rule.Pattern, rule.Requests, rule.Seconds, rule.People})
	}
}

// measure picks what the load is measured in: the application's time, or requests where the log has no durations.
func (r *Report) measure(requests, seconds float64) float64 {
	if r.Timed {
		return seconds
	}
	return requests
}

// shareOf returns a part's share of the whole load.
func (r *Report) shareOf(part *costs.Load) float64 {
	total := &r.costs.Total
	return r.measure(float64(part.Requests)/float64(total.Requests), part.Seconds/total.Seconds)
}
