// Package refusal writes the answers that the module gives in place of the site, so that no cache keeps them.
package refusal

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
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

// SetHeaders sets the headers of a refusal in plain text.
func SetHeaders(header http.Header, verdict engine.Verdict) {
	ResetHeaders(header)
	header["Content-Type"] = []string{"text/plain; charset=utf-8"}
	header["X-Content-Type-Options"] = []string{"nosniff"}
	if verdict.Reason != engine.CrawlDelay { // that page is allowed, and must stay in the index
		header["X-Robots-Tag"] = []string{"noindex"}
	}
	if verdict.Wait > 0 {
		header["Retry-After"] = []string{strconv.Itoa(roundUp(verdict.Wait, time.Second))}
	}
}

// Write sends a refusal in plain text.
func Write(w http.ResponseWriter, verdict engine.Verdict, status int, body string) {
	SetHeaders(w.Header(), verdict)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client that has left needs no answer
}

// WriteBusy sends the 503 for a request that got no place.
func WriteBusy(w http.ResponseWriter, verdict engine.Verdict) {
	SetHeaders(w.Header(), verdict)
	delete(w.Header(), "X-Robots-Tag") // the page must stay in the index
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(w, "This site is busy. Try again in a few seconds.\n")
}

// DefaultBody tells a client why it is refused.
func DefaultBody(verdict engine.Verdict) string {
	switch {
	case verdict.Reason == engine.CrawlDelay:
		return fmt.Sprintf("Too soon for the Crawl-delay in /robots.txt. Try again in %s.\n", inWords(verdict.Wait))
	case verdict.Reason == engine.Spoofed:
		return "Your address does not belong to the bot that your User-Agent names.\n"
	case verdict.Wait > 0:
		return fmt.Sprintf("Your address is banned for %s. See /robots.txt for what this site allows.\n", inWords(verdict.Wait))
	}
	return "This site's /robots.txt disallows this request.\n"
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
