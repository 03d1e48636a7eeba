package challenge

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// This file takes the arrival across each redirect after a press. It goes in a cookie that names the next path,
// so that a cookie which is left over changes no other page.

// DropTicket sets the headers of a redirect to the request's target without the ticket.
func DropTicket(header http.Header, r Request) {
	header.Set("Location", location(r.Target))
	r.Ticket.from.handOn(header, r)
}

// keepReferrer keeps the site's own policy from hiding the Referer, which has the [pressedMark].
func keepReferrer(response http.Header) {
	if response["Referrer-Policy"] != nil {
		response["Referrer-Policy"] = []string{"same-origin"}
	}
}

// handOn sets the cookie for the request that a response's Location leads to. [Button.Check] deletes it there.
func (a arrival) handOn(response http.Header, r Request) {
	keepReferrer(response)
	here := url.URL{Host: r.Origin.VisibleHost(), Path: decodedPath(r.Target)}
	if next, err := here.Parse(response.Get("Location")); err == nil && urlpath.Host(next.Host) == here.Host {
		response.Add("Set-Cookie", newCookie(arrivalName, digest(next.Path)+string(a), r.Origin, ticketLife).String())
	}
}

// handedOn returns the arrival that handOn has left for this request.
func handedOn(r Request) (from arrival, found bool) {
	for text := range cookies(r.HTTP.Header, arrivalName) {
		if text, ok := strings.CutPrefix(text, digest(decodedPath(r.Target))); ok {
			return parseArrival(text)
		}
	}
	return "", false
}

// redirectWatcher hands the arrival on if the application redirects.
type redirectWatcher struct {
	http.ResponseWriter
	request Request
	from    arrival
}

func (w *redirectWatcher) WriteHeader(status int) {
	if status/100 == 3 && w.Header().Get("Location") != "" {
		w.from.handOn(w.Header(), w.request)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *redirectWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
