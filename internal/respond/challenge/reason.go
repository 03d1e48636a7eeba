package challenge

import "net/http"

// Reason is why the page is shown. Templates are given it, so the values are a public format.
type Reason string

// The reasons.
const (
	Challenge Reason = "challenge"  // robots.txt disallows the page
	Trap      Reason = "trap"       // the browser opened the trap, and a press leads to the home page
	Ban       Reason = "ban"        // the trap has banned the browser's address, and a press lifts that
	BanStays  Reason = "ban_stays"  // the address has another ban, and a press lets only this browser in
	Busy      Reason = "busy"       // the site is busy, and a press goes ahead of automated traffic
	BusyRetry Reason = "busy_retry" // the site is busy, and the browser has pressed already
	BusyForm  Reason = "busy_form"  // the site is busy, and a form was not sent
)

var reasons = []Reason{Challenge, Trap, Ban, BanStays, Busy, BusyRetry, BusyForm}

// Status returns the status that the page is sent with.
func (r Reason) Status() int {
	if r == Busy || r == BusyRetry || r == BusyForm {
		return http.StatusServiceUnavailable
	}
	return http.StatusForbidden
}

func (r Reason) hasButton() bool { return r != BusyRetry && r != BusyForm }
