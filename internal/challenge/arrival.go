package challenge

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// maxArrival bounds an arrival's length. It has room for the longest host name.
const maxArrival = 400

// arrival is where a visitor came from before the button: the request's
// Sec-Fetch-Site and the origin in its Referer, in base64. It is empty if there was neither.
//
// After a press, a browser says that it comes from the site's own page, which would defeat the application's
// checks against other sites. So the arrival travels on, in the form, the ticket and a cookie, and is put back.
type arrival string

func arrivalOf(header http.Header) arrival {
	text := append(make([]byte, 0, 64), first(header, "Sec-Fetch-Site")...)
	text = append(text, ' ')
	text = append(text, originOf(first(header, "Referer"))...)
	if len(text) == 1 || encoding.EncodedLen(len(text)) > maxArrival {
		return ""
	}
	return arrival(encoding.EncodeToString(text))
}

// originOf cuts a URL before its path.
func originOf(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	if host == "" {
		return ""
	}
	return address[:len(address)-len(rest)+len(host)]
}

// first takes a header's canonical name, and so saves the work of Header.Get.
func first(header http.Header, name string) string {
	if values := header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func parseArrival(text string) (a arrival, ok bool) {
	if len(text) > maxArrival {
		return "", false
	}
	decoded, err := encoding.DecodeString(text)
	if err != nil {
		return "", false
	}
	// The decoder skips line breaks.
	return arrival(encoding.EncodeToString(decoded)), true
}

// restore puts the arrival into a request's headers. Anyone can make one up, so it
// replaces only the claim to come from the site itself, which nobody else can cause.
func (a arrival) restore(header http.Header, site urlpath.Origin) {
	decoded, _ := encoding.DecodeString(string(a))
	fetchSite, referrer, _ := strings.Cut(string(decoded), " ")
	if header.Get("Sec-Fetch-Site") == "same-origin" {
		header.Set("Sec-Fetch-Site", knownFetchSite(fetchSite))
	}
	if !hasOwnReferrer(header, site) {
		return
	}
	header.Del("Referer")
	if u, err := url.Parse(referrer); err == nil && u.IsAbs() && u.Host != "" {
		header.Set("Referer", (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/"}).String())
	}
}

// knownFetchSite returns the least trusted value for one that no browser sends.
func knownFetchSite(value string) string {
	switch value {
	case "none", "same-origin", "same-site":
		return value
	}
	return "cross-site"
}

func hasOwnReferrer(header http.Header, site urlpath.Origin) bool {
	u, err := url.Parse(header.Get("Referer"))
	return err == nil && u.Host != "" && urlpath.Host(u.Host) == site.VisibleHost()
}
