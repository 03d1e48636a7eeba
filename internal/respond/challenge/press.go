package challenge

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// The form's fields. They have no secret and no expiry, so a page that was left open still works.
const (
	fieldName   = "robots_enforce"
	fieldValue  = "continue"
	arrivalName = "robots_from" // also of the cookie
	carriedName = "robots_sent" // the cookies that an arrival from another site carried

	pressBody    = fieldName + "=" + fieldValue
	arrivalParam = "&" + arrivalName + "="
	carriedParam = "&" + carriedName + "="
	maxPress     = len(pressBody+arrivalParam+carriedParam) + maxArrival + maxCookieNames

	// scriptHeader marks a press that press.js sends in the form's place. The script follows the
	// Location itself, so that the page leaves the browser's history, and says so if a download leaves it on show.
	scriptHeader = "Robots-Enforce"
)

// Press is a press of the button.
type Press struct {
	// Target is that of the page which had the button.
	Target string

	from     arrival
	byScript bool
}

// Status returns the status of the answer, which has a Location.
func (p Press) Status() int {
	if p.byScript {
		return http.StatusNoContent
	}
	return http.StatusSeeOther
}

func mayBePress(r *http.Request) bool {
	if r.Method != http.MethodPost {
		return false
	}
	isChunked := r.ContentLength < 0
	return isChunked || (int64(len(pressBody)) <= r.ContentLength && r.ContentLength <= int64(maxPress))
}

// ReadPress reports whether the request is a press of the button. Its body can be read afterwards as before.
func ReadPress(r Request) (p Press, ok bool) {
	if !mayBePress(r.HTTP) {
		return p, false
	}
	mediaType, _, _ := mime.ParseMediaType(r.HTTP.Header.Get("Content-Type"))
	if mediaType != "application/x-www-form-urlencoded" {
		return p, false
	}
	fields, carried, fromOutside := strings.Cut(peek(r.HTTP, maxPress+1), carriedParam)
	fields, from, _ := strings.Cut(fields, arrivalParam)
	if fields != pressBody {
		return p, false
	}
	p.Target, p.byScript = pressedOn(r), r.HTTP.Header.Get(scriptHeader) != ""
	p.from, ok = parseArrival(from)
	if fromOutside {
		p.from = p.from.withholding(cookieNamesOf(r.HTTP.Header).without(cookieNames(carried)))
	}
	return p, ok
}

// arrivalFields returns the form's fields that say how a request came.
func arrivalFields(header http.Header) (fields string) {
	if from := arrivalOf(header); from != "" {
		fields = hiddenField(arrivalName, string(from))
	}
	if knownFetchSite(first(header, "Sec-Fetch-Site")) == "cross-site" {
		fields += hiddenField(carriedName, string(cookieNamesOf(header)))
	}
	return fields
}

func hiddenField(name, value string) string {
	return `<input type="hidden" name="` + name + `" value="` + value + `">`
}

// peek returns the start of a request's body. After an error, the next reader meets it again.
func peek(r *http.Request, n int) string {
	start, _ := io.ReadAll(io.LimitReader(r.Body, int64(n)))
	r.Body = rewound{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	return string(start)
}

type rewound struct {
	io.Reader
	io.Closer
}

// pressedOn returns the target of the page that had the button. w3m posts the form without that page's query.
func pressedOn(r Request) string {
	page := urlpath.Target(r.HTTP.Referer())
	if hasOwnReferrer(r.HTTP.Header, r.Origin) && urlpath.Path(page) == r.Target {
		return page
	}
	return r.Target
}
