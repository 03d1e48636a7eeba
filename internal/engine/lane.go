package engine

import (
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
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
	name   string
	weight int
}{
	LanePass:              {"pass", 8},
	LanePage:              {"page", 4},
	LanePageDisallowed:    {"page_disallowed", 1},
	LanePart:              {"part", 4},
	LanePartDisallowed:    {"part_disallowed", 1},
	LaneForm:              {"form", 4},
	LaneSearch:            {"search", 4},
	LaneProgram:           {"program", 4},
	LaneProgramDisallowed: {"program_disallowed", 1},
}

func (l Lane) String() string { return lanes[l].name }

// Weight is the lane's share of the application's time, beside the other lanes in which requests wait.
func (l Lane) Weight() int { return lanes[l].weight }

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

// opensPage is true of a frame only without Sec-Fetch headers, where it looks the same.
func (r *Request) opensPage() bool {
	return r.mayShowPage() && (r.fetchDest() == "empty" || !r.isEmbedded())
}

// NameInLane returns the name under which a request takes turns. A client cannot make up new ones.
func (r *Request) NameInLane() string {
	if r.ShowsPages() || !r.Client.Known {
		return ""
	}
	return r.Client.Name
}

// MayBeServer reports whether a server may have made the request. One that renders pages passes its visitor's User-Agent on.
func (r *Request) MayBeServer() bool {
	return !r.ShowsPages() || (r.fetchDest() == "" && r.acceptsData())
}

const (
	// A person who can press the button is better off with it than with a long wait.
	longestWaitForButton = time.Second
	// A form waits this many times as long as the rest, since its content may be lost.
	formWaits = 3
)

// Wait returns how long a request in this lane may wait, given the operator's choice.
func (l Lane) Wait(r *Request, usual time.Duration) time.Duration {
	switch {
	case l == LanePage, l == LanePageDisallowed:
		return min(usual, longestWaitForButton)
	case r.ShowsPages() && !r.isRead():
		return formWaits * usual
	}
	return usual
}

// LosesPageByWaiting reports whether a request that had to wait may have anything but a page.
// Otherwise a scraper would ask for pages as images, and keep people's real ones waiting.
func (l Lane) LosesPageByWaiting(r *Request) bool {
	return (l == LanePart || l == LanePartDisallowed) && r.isAsset()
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
