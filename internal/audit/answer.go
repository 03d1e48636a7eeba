package audit

import (
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/pageguard"
)

// This file says what a log shows of the answer to a request. Without a Content-Type, it guesses from the path.

// Values of the handler's fields robots_challenge and robots_passed.
const (
	asked   = "asked"
	pressed = "pressed"

	hadPass         = "pass"
	followedOwnLink = "own_link"
	wasNoPage       = "not_a_page"
	wasExempt       = "exempt"
)

var (
	// assetExtensions are of what a browser loads for a page, and a scraper seldom does.
	assetExtensions = strings.Fields(".css .js .mjs .png .jpg .jpeg .gif .svg .webp .avif .ico .woff .woff2 .ttf")
	assetTypes      = strings.Fields("image/ font/ text/css text/javascript application/javascript")
	fileExtensions  = strings.Fields(".json .xml .rss .atom .txt .csv .pdf .epub .doc .docx .xls .xlsx .zip .gz .tgz .bz2 .xz .zst .7z .tar " +
		".iso .img .bin .exe .msi .dmg .pkg .deb .rpm .apk .jar .whl .gem .sh .sig .asc .mp3 .m4a .ogg .opus .mp4 .webm .m3u8")

	// apiPrefix is the start of a path that is made for programs. It can be written in a Caddyfile as it is.
	apiPrefix = regexp.MustCompile(`^(?:/[\w-]+)??/(?:(?:api|wp-json|rest|v\d)/|(?:api\.php|graphql)$)`)
)

func (r *request) succeeded() bool { return r.Status/100 == 2 }

func (r *request) isRead() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// hasLoggedVerdict reports whether the handler logged a violation for the request.
func (r *request) hasLoggedVerdict() bool { return r.Violation.Reason != "" || r.Violation.Grace }

// wasAnsweredByHandler reports whether the handler answered, so that the site's own answer is not known.
func (r *request) wasAnsweredByHandler() bool { return r.Refused || r.TurnedAway }

// wouldGetPage reports whether the site answers the request with a page, and whether that is only a guess.
func (r *request) wouldGetPage() (isPage, guessed bool) {
	switch {
	case r.SawPage, r.Passed == wasNoPage:
		return r.SawPage, false
	case r.wasAnsweredByHandler():
		return r.looksLikePage(), true
	}
	return r.gotPage(), r.succeeded() && r.ContentType == ""
}

func (r *request) gotPage() bool {
	if r.ContentType != "" {
		return pageguard.IsPage(r.Status, r.ContentType)
	}
	return r.succeeded() && r.looksLikePage()
}

func (r *request) looksLikePage() bool {
	extension := r.extension()
	return !slices.Contains(assetExtensions, extension) && !slices.Contains(fileExtensions, extension) && r.api() == ""
}

func (r *request) loadedAsset() bool { return r.Status < http.StatusBadRequest && r.isAsset() }

// isAsset is false for a page about a file, such as a forge's view of main.css.
func (r *request) isAsset() bool {
	if slices.ContainsFunc(assetTypes, func(start string) bool { return strings.HasPrefix(r.ContentType, start) }) {
		return true
	}
	return !strings.HasPrefix(r.ContentType, "text/html") && slices.Contains(assetExtensions, r.extension())
}

func (r *request) extension() string { return strings.ToLower(path.Ext(urlpath.Path(r.target))) }

// api returns the start of the path if it looks like an API's, and else "".
func (r *request) api() string {
	first, rest, _ := strings.Cut(strings.TrimPrefix(r.target, "/"), "/")
	if !mayNameAPI(first) && !mayNameAPI(rest) {
		return ""
	}
	return apiPrefix.FindString(urlpath.Path(r.target))
}

// mayNameAPI looks at the start of a segment, and so saves most requests the slow search for apiPrefix.
func mayNameAPI(segment string) bool {
	switch segment[:min(len(segment), 3)] {
	case "api", "wp-", "res", "gra":
		return true
	}
	return strings.HasPrefix(segment, "v")
}
