// Package refusal writes the answers that the module gives in place of the site, so that no cache keeps them.
package refusal

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// pageHeaders are what a site's header directive may have set for its pages. Left on a refusal,
// some would have a CDN cache it and show it to people, and some would keep a browser from showing the button.
var pageHeaders = []string{
	"Expires", "Etag", "Last-Modified", "Content-Encoding", "Content-Disposition", "Refresh",
	"Surrogate-Control", "Cloudflare-Cdn-Cache-Control", "Edge-Control",
}

// ResetHeaders takes out what was meant for a page, and forbids caching.
func ResetHeaders(header http.Header) {
	for _, name := range pageHeaders {
		delete(header, name)
	}
	header["Cache-Control"] = []string{"no-store"}
	// A deferred header block overwrites Cache-Control after us.
	header["Cdn-Cache-Control"] = []string{"no-store"}
}

// Refusal is an answer in plain text.
type Refusal struct {
	Body         string
	RetryAfter   time.Duration
	StaysIndexed bool // the page is allowed, and only this request for it is refused
}

// Disallowed is for a request that breaks a rule.
func Disallowed() Refusal { return Refusal{Body: "This site's /robots.txt disallows this request.\n"} }

// Spoofed is for a client that has borrowed a bot's name. It may be banned for that.
func Spoofed(bannedFor time.Duration) Refusal {
	return Refusal{Body: "Your address does not belong to the bot that your User-Agent names.\n", RetryAfter: bannedFor}
}

// Banned is for an address that is banned.
func Banned(left time.Duration) Refusal {
	return Refusal{Body: fmt.Sprintf("Your address is banned for %s. See /robots.txt for what this site allows.\n", inWords(left)), RetryAfter: left}
}

// TooSoon is for a request that breaks a Crawl-delay.
func TooSoon(wait time.Duration) Refusal {
	return Refusal{Body: fmt.Sprintf("Too soon for the Crawl-delay in /robots.txt. Try again in %s.\n", inWords(wait)), RetryAfter: wait, StaysIndexed: true}
}

// Busy is for a request that got no place.
func Busy(wait time.Duration) Refusal {
	return Refusal{Body: "This site is busy. Try again in a few seconds.\n", RetryAfter: wait, StaysIndexed: true}
}

// SetHeaders sets the headers of the refusal.
func (r Refusal) SetHeaders(header http.Header) {
	ResetHeaders(header)
	header["Content-Type"] = []string{"text/plain; charset=utf-8"}
	header["X-Content-Type-Options"] = []string{"nosniff"}
	if !r.StaysIndexed {
		header["X-Robots-Tag"] = []string{"noindex"}
	}
	if r.RetryAfter > 0 {
		header["Retry-After"] = []string{strconv.Itoa(roundUp(r.RetryAfter, time.Second))}
	}
}

// Write sends the refusal.
func (r Refusal) Write(w http.ResponseWriter, status int) {
	r.SetHeaders(w.Header())
	w.WriteHeader(status)
	_, _ = io.WriteString(w, r.Body) // a client that has left needs no answer
}

func inWords(d time.Duration) string {
	unit, name := time.Second, "second"
	switch {
	case d > 2*time.Hour:
		unit, name = time.Hour, "hour"
	case d > 2*time.Minute:
		unit, name = time.Minute, "minute"
	}
	if n := roundUp(d, unit); n != 1 {
		return fmt.Sprintf("%d %ss", n, name)
	}
	return "1 " + name
}

func roundUp(d, unit time.Duration) int { return int((d-1)/unit) + 1 }
