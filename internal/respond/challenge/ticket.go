package challenge

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

const (
	ticketPrefix = "robots_ticket="
	ticketLife   = 5 * time.Minute

	// pressedMark is in the address that press.js gives the button's page. So it is in the Referer
	// of the next page, also when the visitor reloads that page or comes back to it, and of no other.
	pressedMark = ticketPrefix + "&" + ticketPrefix
)

// withTicket returns the target, which must have no ticket, with one for its path as the last parameter.
func (k *Keys) withTicket(now time.Time, origin urlpath.Origin, target string, from arrival) string {
	separator := "?"
	if strings.Contains(target, "?") {
		separator = "&"
	}
	text := k.sign(now, shortToken(now.Add(ticketLife)), ticketClaim(origin, target, from))
	return target + separator + ticketPrefix + text + string(from)
}

// checkTicket checks what [CutTicket] found in a target.
func (k *Keys) checkTicket(now time.Time, origin urlpath.Origin, target string, ticket Ticket) State {
	if !ticket.Found {
		return Absent
	}
	_, state := k.check(now, ticket.token, ticketClaim(origin, target, ticket.from), ticketLife)
	return state
}

func ticketClaim(origin urlpath.Origin, target string, from arrival) claim {
	return claim{ticketUse, siteOf(origin), string(from) + decodedPath(location(target))} // an arrival has no slash
}

// decodedPath is what stays the same across a redirect, because a browser may escape more than the Location did.
func decodedPath(target string) string {
	path := urlpath.Path(target)
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

// Ticket is an unchecked ticket: a short token, and then an arrival. The zero value stands for none.
type Ticket struct {
	Found bool
	token string
	from  arrival
}

func parseTicket(text string) Ticket {
	end := min(len(text), encoding.EncodedLen(shortSize))
	from, ok := parseArrival(text[end:])
	if !ok {
		return Ticket{Found: true}
	}
	return Ticket{true, text[:end], from}
}

// mayHaveTicket is a quick test that is false for nearly every URL or query without a ticket.
func mayHaveTicket(text string) bool {
	// Every browser's request pays for this, and one rare byte is found much faster than a word.
	return strings.IndexByte(text, '_') >= 0 && strings.Contains(text, ticketPrefix)
}

// CutTicket returns a URL without its tickets, and the last of them. Every other byte stays as it is.
func CutTicket(uri string) (clean string, ticket Ticket) {
	path, query, _ := strings.Cut(uri, "?")
	if !mayHaveTicket(query) {
		return uri, Ticket{}
	}
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		if text, ok := strings.CutPrefix(parameter, ticketPrefix); ok {
			ticket = parseTicket(text)
		} else {
			kept = append(kept, parameter)
		}
	}
	if kept == nil {
		return path, ticket
	}
	return path + "?" + strings.Join(kept, "&"), ticket
}

// CutTicketFromReferrer takes the tickets out of a request's Referer. It returns the one of the button's page, if any.
func CutTicketFromReferrer(header http.Header) (pressed Ticket) {
	for i, referrer := range header["Referer"] {
		clean, ticket := CutTicket(referrer)
		header["Referer"][i] = clean
		if ticket.Found && strings.Contains(referrer, pressedMark) {
			pressed = ticket
		}
	}
	return pressed
}

// CutTicketFrom takes the tickets out of a request's URL.
func CutTicketFrom(r *http.Request) {
	r.RequestURI, _ = CutTicket(r.RequestURI)
	clean, ticket := CutTicket("?" + r.URL.RawQuery)
	if ticket.Found {
		r.URL.RawQuery = strings.TrimPrefix(clean, "?")
		r.URL.ForceQuery = clean == "?"
	}
}

// location returns a target as the Location of a redirect that cannot leave the site.
func location(target string) string {
	target = strings.ReplaceAll(target, "#", "%23")
	path := urlpath.Path(target)
	// A browser reads a backslash as a slash, and two slashes as the start of a host.
	safe := strings.ReplaceAll(path, `\`, "%5C") + target[len(path):]
	if strings.HasPrefix(safe, "//") {
		return "/." + safe
	}
	return safe
}
