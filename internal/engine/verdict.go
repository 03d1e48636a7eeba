package engine

import (
	"fmt"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// Verdict is what is to be done with a request, and why. The zero Verdict passes.
type Verdict struct {
	Action Action

	// UnlessPage is set on a Pass that does not hold for a page. If the site
	// starts to send one, judge the request again, with the Answer Page.
	UnlessPage bool

	// BanStays is set on an Ask if a press will let the browser in, but leave the address banned.
	BanStays bool

	// Reason is set for a violation. Being asked to press the button is none, unless a trap or a ban led to it.
	Reason Reason
	// Excuse says why the file does not apply.
	Excuse Excuse

	Identity agent.Identity

	// Ruling is what the file says, and Hash names its version. Hash is empty if there is no file.
	policy.Ruling
	Hash string

	// Wait is the time until the next request is due, or until the ban on this client ends.
	// It is 0 unless the client would really be refused until then.
	Wait time.Duration

	despiteRule bool // the excuse was needed, because the file disallows the path
}

// IsViolation reports whether the request gets a violation record.
func (v Verdict) IsViolation() bool { return v.Reason != NoReason }

// Passed says in one word why a request passes although the file disallows its path, and returns "" for any other request.
// The words are public: they are in the access log and in a metric's label.
func (v Verdict) Passed() string {
	if v.Action != Pass || !v.despiteRule {
		return ""
	}
	return excuses[v.Excuse].name
}

// WhyItPasses explains a Pass in words.
func (v Verdict) WhyItPasses() string {
	switch {
	case v.Excuse != NoExcuse:
		return v.Excuse.String()
	case v.Rule.Line == 0:
		return fmt.Sprintf("no rule of the group %s matches", v.Group)
	}
	return fmt.Sprintf("line %d, %s", v.Rule.Line, v.Rule)
}

// Action is what is done with a request.
type Action uint8

// The actions.
const (
	Pass     Action = iota
	Block           // refuse it
	Tarpit          // hold it, or else block it
	Throttle        // refuse it as too soon
	Ask             // show the page with the button
	Decline         // refuse a prefetch that would be asked, and count nothing
)

// Reason is why a request is a violation.
type Reason uint8

// The reasons.
const (
	NoReason Reason = iota
	Disallowed
	CrawlDelay
	Trap
	Banned
	Spoofed
)

var reasonNames = map[Reason]string{
	Disallowed: "disallowed",
	CrawlDelay: "crawl_delay",
	Trap:       "trap",
	Banned:     "banned",
	Spoofed:    "spoofed",
}

// String returns the name that records and metrics use, and "" for NoReason.
func (r Reason) String() string { return reasonNames[r] }

// ParseReason is the reverse of [Reason.String].
func ParseReason(name string) (r Reason, ok bool) {
	for r, known := range reasonNames {
		if name == known {
			return r, true
		}
	}
	return NoReason, false
}

// Excuse is why robots.txt does not apply to a request.
type Excuse uint8

// The excuses.
const (
	NoExcuse Excuse = iota
	AlwaysAllowed
	Exempt
	Spared
	HealthCheck
	NoFile
	IsTheFile
	NoGroup
	Person
	HasPass
	OwnLink
	PartOfPage
	OtherKind
	IgnoresStar
	OtherMethod
	Call
	NoPage
)

var excuses = [...]struct{ name, text string }{
	AlwaysAllowed: {"always_allowed", "this path is always allowed"},
	Exempt:        {"exempt", "this request is exempt"},
	Spared:        {"spared", "this client is spared"},
	HealthCheck:   {"health_check", "this is the path of a health check"},
	NoFile:        {"", "there is no copy of robots.txt"},
	IsTheFile:     {"always_allowed", "/robots.txt redirects to this path"},
	NoGroup:       {"", "no group names it, and there is no * group"},
	Person:        {"browser", "robots.txt never applies to a browser"},
	HasPass:       {"pass", "this browser has pressed the button"},
	OwnLink:       {"own_link", "this browser follows a link on the site's own page"},
	PartOfPage:    {"part_of_page", "this browser loads a part of a page"},
	OtherKind:     {"other_kind", "no group names it, and the * rules do not apply to this kind of client"},
	IgnoresStar:   {"other_kind", "no group names it, and its operator says that it does not read the * rules"},
	OtherMethod:   {"call", "no group names it, and for this kind of client the * rules apply only to GET and HEAD"},
	Call:          {"call", "no group names it, and the * rules do not apply to a call"},
	NoPage:        {"not_a_page", "no group names it, and the * rules keep it only from pages"},
}

// String returns the excuse in words, and "" for NoExcuse.
func (e Excuse) String() string { return excuses[e].text }
