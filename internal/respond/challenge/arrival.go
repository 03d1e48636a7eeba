package challenge

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

const (
	// maxSource has room for a Sec-Fetch-Site and an origin with the longest host name.
	maxSource  = 300
	maxArrival = (maxSource + 1 + maxCookieNames + 2) / 3 * 4 // in base64
)

// arrival is how a visitor came before the button, in base64: the request's Sec-Fetch-Site, the origin
// in its Referer and, from the press on, the cookies that the browser had withheld. It may be empty.
//
// After a press, a browser says that it comes from the site's own page, and sends its SameSite=Strict cookies.
// That would defeat the application's checks against other sites. So the arrival travels on, and is put back.
type arrival string

func arrivalOf(header http.Header) arrival {
	text := append(make([]byte, 0, 64), first(header, "Sec-Fetch-Site")...)
	text = append(text, ' ')
	text = append(text, originOf(first(header, "Referer"))...)
	if len(text) == 1 || len(text) > maxSource {
		return ""
	}
	return arrival(encoding.EncodeToString(text))
}

func (a arrival) decode() (fetchSite, referrer string, withheld cookieNames) {
	decoded, _ := encoding.DecodeString(string(a))
	fetchSite, rest, _ := strings.Cut(string(decoded), " ")
	referrer, names, _ := strings.Cut(rest, " ")
	return fetchSite, referrer, cookieNames(names)
}

func (a arrival) withholding(names cookieNames) arrival {
	if names == "" {
		return a
	}
	fetchSite, referrer, _ := a.decode()
	return arrival(encoding.EncodeToString([]byte(fetchSite + " " + referrer + " " + string(names))))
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

// restore puts the arrival into a request's headers. Anyone can make one up, so
// it changes no request from another site, and makes no request more trusted.
func (a arrival) restore(header http.Header, site urlpath.Origin) {
	fetchSite, referrer, withheld := a.decode()
	switch claimed := header.Get("Sec-Fetch-Site"); {
	case claimed == "cross-site":
		return
	case claimed == "same-origin", claimed == "none" && fetchSite == "cross-site": // Firefox may say none after a form
		header.Set("Sec-Fetch-Site", knownFetchSite(fetchSite))
	}
	if withheld != "" {
		withheld.removeFrom(header)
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
	host := urlpath.HostOfURL(header.Get("Referer"))
	return host != "" && host == site.VisibleHost()
}
