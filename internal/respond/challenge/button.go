package challenge

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// Button answers presses, and checks what they have earned. It is safe for concurrent use.
type Button struct {
	Keys    *Keys
	PassFor time.Duration
}

// Request is a browser's request.
type Request struct {
	HTTP   *http.Request
	Time   time.Time
	Origin urlpath.Origin
	Target string // as sent, without the ticket
	Ticket Ticket

	// ReferrerTicket is what [CutTicketFromReferrer] returned.
	ReferrerTicket Ticket
}

// MayConcern is a quick test that is false for nearly every request that is no press and does not follow from one.
func MayConcern(r *http.Request, target string) bool {
	if mayHaveTicket(target) || mayHaveTicket(first(r.Header, "Referer")) || mayBePress(r) {
		return true
	}
	return slices.ContainsFunc(r.Header["Cookie"], func(line string) bool { return strings.Contains(line, arrivalName) })
}

// Answer sets the headers of the answer to a press: a pass, and the way to the press's target with a ticket.
func (b *Button) Answer(header http.Header, r Request, p Press) {
	header.Add("Set-Cookie", b.Keys.newPass(r.Time, r.Origin, r.HTTP.UserAgent(), b.PassFor).String())
	header.Set("Location", location(b.Keys.withTicket(r.Time, r.Origin, p.Target, p.from)))
}

// Proof is what a request shows of a press.
type Proof struct {
	Pressed bool
	// Pass is set only for a pass that this node has verified.
	Pass Pass

	PassState, TicketState State

	// DropsTicket says that the cookie came back, so that the address bar can lose the ticket. See [DropTicket].
	DropsTicket bool
}

// Check examines a request's pass and ticket. For the page that a press leads to, it also puts the request's
// headers back as they were when the visitor arrived. The response must go to the writer that it returns.
//
// A token of another key cannot be told from a forged one. But the nodes of one site may have different keys, and
// a forger could as well press. So such a ticket counts, and so does such a pass while its holder stays on the site.
// Coming from outside, the holder is asked again, so that a new key ends all passes.
func (b *Button) Check(w http.ResponseWriter, r Request) (http.ResponseWriter, Proof) {
	var p Proof
	header := r.HTTP.Header
	p.Pass, p.PassState = b.Keys.checkPass(r.Time, r.Origin, r.HTTP, b.PassFor)
	p.TicketState = b.Keys.checkTicket(r.Time, r.Origin, r.Target, r.Ticket)
	from, followsPress := handedOn(r)

	hasTicket := p.TicketState == Valid || p.TicketState == Foreign
	switch {
	case hasTicket, p.PassState == Valid:
		p.Pressed = true
	case p.PassState == Foreign:
		p.Pressed = followsPress || header.Get("Sec-Fetch-Site") == "same-origin" || hasOwnReferrer(header, r.Origin)
	}

	switch {
	case !isNavigation(r.HTTP):
		return w, p
	case r.Ticket.Found:
		from = r.Ticket.from
		p.DropsTicket = hasTicket && p.PassState == Valid && mayDropTicket(r)
	case followsPress:
		w.Header().Add("Set-Cookie", newCookie(arrivalName, "", r.Origin, -time.Second).String())
	case r.ReferrerTicket.Found:
		from = r.ReferrerTicket.from
	default:
		return w, p
	}
	from.restore(header, r.Origin)
	return &redirectWatcher{w, r, from}, p
}

// isNavigation is false where the browser says that a page made the request, and for a form.
func isNavigation(r *http.Request) bool {
	mode := first(r.Header, "Sec-Fetch-Mode") // a service worker may pass a navigation on as same-origin
	return r.Method == http.MethodGet && (mode == "navigate" || mode == "same-origin" || mode == "")
}

// mayDropTicket reports whether the browser does as well with the address that has no ticket.
func mayDropTicket(r Request) bool {
	// Without press.js, only the address can tell a reload which cookies to leave out.
	if _, _, withheld := r.Ticket.from.decode(); withheld != "" && !r.ReferrerTicket.Found {
		return false
	}
	// A text browser sends neither header, and would show the page that it has kept for that address.
	return first(r.HTTP.Header, "Sec-Fetch-Dest") != "" || first(r.HTTP.Header, "Upgrade-Insecure-Requests") != ""
}
