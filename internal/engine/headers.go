package engine

import (
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// This file says what a request's headers show. What follows from that is in the others.

// header takes the canonical name, and so saves the work of Header.Get.
func (r *Request) header(name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (r *Request) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(r.Header[name]) > 0 })
}

func (r *Request) hasCredentials() bool { return r.hasAny("Authorization", "X-Api-Key") }

func (r *Request) isWebSocket() bool { return strings.EqualFold(r.header("Upgrade"), "websocket") }

func (r *Request) isPrefetch() bool {
	return r.hasAny("Sec-Purpose", "X-Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")
}

// accepted returns the first type in Accept, which is the one that the client is after.
func (r *Request) accepted() string {
	accept := r.header("Accept")
	if end := strings.IndexAny(accept, ",;"); end >= 0 {
		accept = accept[:end]
	}
	return strings.ToLower(strings.TrimSpace(accept))
}

func (r *Request) acceptsHTML() bool {
	accepted := r.accepted()
	return accepted == "text/html" || accepted == "application/xhtml+xml"
}

func (r *Request) acceptsMedia() bool {
	family, _, _ := strings.Cut(r.accepted(), "/")
	return family == "audio" || family == "video"
}

// acceptsFeed holds for XML, and for a feed or a calendar wherever it stands: some readers put HTML first.
func (r *Request) acceptsFeed() bool {
	switch r.accepted() {
	case "application/xml", "text/xml", "application/rdf+xml", "application/feed+json":
		return true
	}
	accept := r.header("Accept")
	return strings.Contains(accept, "/rss+xml") || strings.Contains(accept, "/atom+xml") || strings.Contains(accept, "text/calendar")
}

// acceptsData holds for JSON, a feed and a stream of events.
func (r *Request) acceptsData() bool {
	accepted := r.accepted()
	return strings.Contains(accepted, "json") || accepted == "text/event-stream" || r.acceptsFeed()
}

// acceptsResource holds for what only a part of a page asks for.
func (r *Request) acceptsResource() bool {
	accepted := r.accepted()
	return strings.HasPrefix(accepted, "image/") || accepted == "text/css" || accepted == "text/event-stream" || r.acceptsMedia()
}

// hasLanguage is false for the "*" that Node's fetch sends.
func (r *Request) hasLanguage() bool {
	language := r.header("Accept-Language")
	return language != "" && language != "*"
}

// referrer returns the host in Referer, or "".
func (r *Request) referrer() string { return urlpath.HostOfURL(r.header("Referer")) }

func (r *Request) hasOwnReferrer() bool {
	host := r.referrer()
	return host != "" && host == r.Origin.VisibleHost()
}

func (r *Request) hasOtherReferrer() bool {
	host := r.referrer()
	return host != "" && host != r.Origin.VisibleHost()
}

// fetchDest is what the answer is for: "document", "image" and so on.
// Browsers send no Sec-Fetch headers over plain HTTP, and old ones never do.
func (r *Request) fetchDest() string { return r.header("Sec-Fetch-Dest") }
func (r *Request) fetchSite() string { return r.header("Sec-Fetch-Site") }

// isAsset reports whether the request says that it is for an image, a style, a script, a font or media.
func (r *Request) isAsset() bool {
	switch r.fetchDest() {
	case "image", "style", "script", "font", "audio", "video", "track":
		return true
	case "":
		return r.acceptsResource()
	}
	return false
}

// The first versions that send Sec-Fetch-Dest over HTTPS.
var (
	currentChrome  = version{80, 0}
	currentFirefox = version{90, 0}
	currentSafari  = version{16, 4} // also of iOS, where every browser is Safari inside
)

func (r *Request) claimsChromeOrFirefox() bool {
	return r.versionOf("Chrome/").major > 0 || r.versionOf("Firefox/").major > 0
}

func (r *Request) claimsCurrentChromeOrFirefox() bool {
	return r.versionOf("Chrome/").atLeast(currentChrome) || r.versionOf("Firefox/").atLeast(currentFirefox)
}

func (r *Request) claimsCurrentSafari() bool {
	isCurrent := func(product string) bool { return r.versionOf(product).atLeast(currentSafari) }
	isWebKit := r.versionOf("AppleWebKit/").major > 0 && !r.claimsChromeOrFirefox()
	return isWebKit && (isCurrent("Version/") || isCurrent("iPhone OS ") || isCurrent("CPU OS "))
}

// lacksFetchHeaders holds if the client claims a Chrome or a Firefox that would have sent them.
// Safari is not counted, because a real one leaves them out of a download.
func (r *Request) lacksFetchHeaders() bool {
	return r.fetchDest() == "" && r.Origin.HTTPS && r.claimsCurrentChromeOrFirefox()
}

type version struct{ major, minor int }

func (v version) atLeast(first version) bool {
	return v.major > first.major || (v.major == first.major && v.minor >= first.minor)
}

// versionOf returns the version that follows a product in the User-Agent, as in 16.4 or 16_4, or else the zero version.
func (r *Request) versionOf(product string) version {
	_, text, _ := strings.Cut(r.header("User-Agent"), product)
	major, text := cutNumber(text)
	minor, _ := cutNumber(strings.TrimLeft(text, "._"))
	return version{major, minor}
}

func cutNumber(text string) (n int, rest string) {
	for ; text != "" && '0' <= text[0] && text[0] <= '9'; text = text[1:] {
		n = n*10 + int(text[0]-'0')
	}
	return n, text
}

// isEmbedded reports whether a page made the request for a part of itself, such as an image or a script's fetch.
func (r *Request) isEmbedded() bool {
	switch {
	case r.onlyCrawls():
		return false
	case r.fetchDest() != "":
		return r.fetchDest() != "document"
	case r.acceptsResource():
		return true
	case r.acceptsHTML(), r.lacksFetchHeaders():
		return false
	}
	// A script, a video and a fetch accept anything. Unlike a scraper's defaults, they name a language.
	return r.hasLanguage() && (r.isBrowser() || r.hasAny("Referer"))
}

// isCrossSite reports whether another site led to the request.
func (r *Request) isCrossSite() bool {
	if site := r.fetchSite(); site != "" {
		return site == "cross-site"
	}
	return r.hasOtherReferrer() && !r.lacksFetchHeaders()
}

// mayShowPage is false where the browser says that nobody would see a page.
func (r *Request) mayShowPage() bool {
	switch r.fetchDest() {
	case "", "document", "iframe", "frame":
		return !r.isPrefetch()
	case "empty": // a service worker may be passing a navigation on, with or without its mode
		return !r.isPrefetch() && (r.header("Sec-Fetch-Mode") == "navigate" || r.acceptsHTML())
	}
	return false
}

// mayBePerson is false for a browser's User-Agent only if nothing else in the request fits it.
func (r *Request) mayBePerson() bool {
	if !r.ShowsPages() {
		return false
	}
	return !r.claimsCurrentChromeOrFirefox() || r.hasAny("Sec-Fetch-Mode", "Sec-Fetch-Dest", "Upgrade-Insecure-Requests") || r.isEmbedded()
}
