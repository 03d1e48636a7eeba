package engine

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
)

// This file is the rules of capacity: where a request that passes waits, for how long, and what it gets if it waits in vain.

// Lane is the part of the queue in which a request waits.
type Lane uint8

// The lanes.
const (
	LanePass Lane = iota
	LanePage
	LanePageDisallowed
	LanePart
	LanePartDisallowed
	LaneForm
	LaneSearch
	LaneProgram
	LaneProgramDisallowed

	Lanes // how many there are
)

// The names are public: they are in metrics and in status.
var lanes = [Lanes]struct {
	name       string
	weight     int
	disallowed bool
}{
	LanePass:              {name: "pass", weight: 8},
	LanePage:              {name: "page", weight: 4},
	LanePageDisallowed:    {name: "page_disallowed", weight: 1, disallowed: true},
	LanePart:              {name: "part", weight: 4},
	LanePartDisallowed:    {name: "part_disallowed", weight: 1, disallowed: true},
	LaneForm:              {name: "form", weight: 4},
	LaneSearch:            {name: "search", weight: 4},
	LaneProgram:           {name: "program", weight: 4},
	LaneProgramDisallowed: {name: "program_disallowed", weight: 1, disallowed: true},
}

func (l Lane) String() string { return lanes[l].name }

// CapacityLanes describes the lanes to a pool.
func CapacityLanes() (all []capacity.Lane) {
	for _, l := range lanes {
		all = append(all, capacity.Lane{Weight: l.weight, Disallowed: l.disallowed})
	}
	return all
}

// LaneOf returns the lane of a request that has been judged.
func LaneOf(r *Request, v *Verdict) Lane {
	byPath := func(allowed, disallowed Lane) Lane {
		if v.despiteRule || v.Disallows() {
			return disallowed
		}
		return allowed
	}
	switch {
	case r.Client.Kind == agent.Search && v.Identity != agent.Spoofed:
		return byPath(LaneSearch, LaneProgramDisallowed)
	case !r.ShowsPages():
		return byPath(LaneProgram, LaneProgramDisallowed)
	case r.hasPressed():
		return LanePass
	case !r.isRead():
		return LaneForm
	case r.opensPage():
		return byPath(LanePage, LanePageDisallowed)
	}
	return byPath(LanePart, LanePartDisallowed)
}

// ReadsPart is a quick test that a browser asks for a part of a page. It is false without Sec-Fetch headers.
func ReadsPart(method string, header http.Header) bool {
	r := Request{Method: method, Header: header}
	return r.isRead() && r.fetchDest() != "" && !r.isNavigation()
}

// AllowsUnjudged reports whether a request that PassesUnjudged is for an allowed path. With a challenge, it always is.
func (e *Engine) AllowsUnjudged(target string, origin func() urlpath.Origin) bool {
	return e.Challenge != AskNever || !starDisallows(e.files.Peek(origin()), target)
}

// opensPage is true of a frame only without Sec-Fetch headers, where it looks the same.
func (r *Request) opensPage() bool {
	return r.mayShowPage() && (r.fetchDest() == "empty" || !r.isEmbedded())
}

// SkipsQueue holds for what is exempt, and for a health check: a balancer that gets a 503 takes the node out.
func (r *Request) SkipsQueue() bool { return r.Exempt || r.isHealthCheck() || r.isProbe() }

// maxProbeDepth admits /api/v1/health. The path of a costly page is seldom so short and so ends.
const maxProbeDepth = 3

// isProbe holds for a program that asks for a health path under a short prefix, and for a monitor at the home page.
func (r *Request) isProbe() bool {
	if r.isBrowser() || r.onlyCrawls() || !r.isRead() || strings.Contains(r.Target, "?") {
		return false
	}
	asked := strings.TrimSuffix(r.Target, "/")
	if asked == "" {
		return r.Client.Kind == agent.Service
	}
	return strings.Count(asked, "/") <= maxProbeDepth && slices.Contains(healthPaths, asked[max(strings.LastIndex(asked, "/"), 0):])
}

const (
	// A person who can press the button is better off with it than with a long wait.
	longestWaitForButton = time.Second
	// A form waits this many times as long as the rest, since its content may be lost.
	formWaits = 3
)

// ForQueue describes a request in this lane to a pool, given the operator's wait. The caller adds the size and the visitor.
func (r *Request) ForQueue(lane Lane, wait time.Duration) capacity.Request {
	showsPages := r.ShowsPages()
	queued := capacity.Request{Wait: wait, Lane: int(lane), Target: r.Target, IsRead: r.isRead(), IsProgram: !showsPages}
	switch {
	case showsPages && r.isNavigation():
		queued.Kind = capacity.Navigation
	case !showsPages && r.isRead() && (r.onlyCrawls() || !r.saysItCalls()):
		queued.Kind = capacity.PlainGet
	}
	switch {
	case lane == LanePage, lane == LanePageDisallowed:
		queued.WaitForButton = longestWaitForButton
	case showsPages && !r.isRead():
		queued.Wait *= formWaits
	}
	if !showsPages && r.Client.Known { // a client cannot make up new names
		queued.Name = r.Client.Name
	}
	return queued
}

// isNavigation holds when a browser opens a page or a frame, or sends a form.
func (r *Request) isNavigation() bool {
	switch r.fetchDest() {
	case "document", "iframe", "frame":
		return true
	case "":
		return r.acceptsHTML() || (r.isRead() && !r.isEmbedded() && !r.saysItCalls())
	}
	return r.mayShowPage()
}

// saysItCalls takes the headers at their word. If the answer is a page, the pool counts the route.
func (r *Request) saysItCalls() bool {
	return r.hasCredentials() || r.isWebSocket() || r.acceptsData() || r.acceptsResource()
}

// Busy is the answer to a request that has waited in vain.
type Busy uint8

// The answers.
const (
	BusyText   Busy = iota // nobody would see a page
	BusyButton             // a press leads to a better lane
	BusyRetry              // the browser has pressed already
	BusyForm               // the form was not sent
)

// Busy returns the answer for this request.
func (r *Request) Busy() Busy {
	switch {
	case !r.ShowsPages() || !r.mayShowPage():
		return BusyText
	case !r.isRead():
		return BusyForm
	case r.hasPressed():
		return BusyRetry
	}
	return BusyButton
}
