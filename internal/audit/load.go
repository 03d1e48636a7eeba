package audit

import (
	"strings"
	"sync"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// load holds what the access lines cost the application.
type load struct {
	// costs takes a fifth of an audit's time, so each batch is added by a goroutine, which owns costs and adding until it ends.
	costs         *costs.Tally
	batch, adding []costs.Request
	adder         sync.WaitGroup

	overload   overload
	prediction report.Prediction // it is one only with a config

	hasQueue     bool // the log shows that the site had the capacity option
	sawPass      bool // somebody has pressed the button
	servesRobots bool // the site answered /robots.txt with a file
}

// add takes each access line once.
func (l *load) add(o *outcome) {
	request := costs.Request{
		Time: o.Time, Address: o.address.IP, UserAgent: o.UserAgent, Target: o.target, Referer: o.headerValue("Referer"),
		Status: o.Status, Bytes: o.Size, Duration: o.AppTime,
		Traits: costs.Traits{Asset: o.isAsset(), Posted: !o.isRead(), Disallowed: o.disallowed, Stopped: o.stopped},
	}
	request.Call = request.Posted || o.api() != "" || strings.Contains(o.ContentType, "json")
	if o.kind == agent.Browser {
		// The claim matters only where it is what lets a request past the button.
		request.SameOrigin = !o.stopped && !o.hasTicket && o.Passed != hadPass && o.claimsOwnLink()
	} else {
		request.Bot = wording.Clip(o.client.Name, maxName)
		request.SearchEngine = o.kind == agent.Search && o.identity != agent.Spoofed
	}
	l.batch = append(l.batch, request)
	l.overload.add(o.request, request.Asset, request.Call)
	l.predict(o)

	l.sawPass = l.sawPass || o.Challenge == pressed || o.Passed == hadPass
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

// claimsOwnLink reports whether a browser says that it follows a link on one of the site's own pages.
func (r *request) claimsOwnLink() bool {
	if site := r.headerValue("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	referer := r.headerValue("Referer")
	if referer == "" {
		return false
	}
	if r.Host == "" { // the log does not say what the site is called
		return !costs.IsSearchEngine(referer)
	}
	return urlpath.HostOfURL(referer) == r.origin.Host
}

func (l *load) predict(o *outcome) {
	p, seconds := &l.prediction, o.AppTime.Seconds()
	add := func(w *report.Work) { w.Requests, w.Seconds = w.Requests+1, w.Seconds+seconds }
	if o.Refused {
		p.StoppedInLog++
	}
	switch {
	case o.action != engine.Pass && o.judgedByAnswer:
		p.Stopped.Requests++
		p.Passed.Seconds += seconds
	case o.action != engine.Pass:
		add(&p.Stopped)
	default:
		add(&p.Passed)
		if o.disallowed {
			add(&p.PassedDisallowed)
		}
		if o.Refused {
			p.NoLongerStopped++
		}
	}
}
