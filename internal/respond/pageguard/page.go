package pageguard

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	// sniffLength is how much of a body net/http reads to guess its type.
	sniffLength = 512
	// longSniffLength is for a range, which lacks the start, and for a compressed body.
	longSniffLength = 4096
)

// byteRanges is the type of an answer with several ranges. Each part names the real type.
const byteRanges = "multipart/byteranges"

// handoverHeaders ask a proxy in front to send a file in place of the answer.
var handoverHeaders = []string{"X-Accel-Redirect", "X-Sendfile", "X-Sendfile2", "X-Lighttpd-Send-File", "X-Litespeed-Location"}

// htmlTag finds HTML in a piece from the middle of a text.
var htmlTag = regexp.MustCompile(`(?i)doctype html|</?(html|head|body|title|meta|link|script|style|div|span|p|a|li|td|tr|h[1-6]|br|img)[\s/>]`)

// IsPage reports whether an answer with this status and Content-Type is a page.
func IsPage(status int, contentType string) bool {
	// A proxy may have joined several types with commas, and browsers accept that.
	for oneType := range strings.SplitSeq(contentType, ",") {
		if mediaType := mediaTypeOf(oneType); mediaType == "text/html" || mediaType == "application/xhtml+xml" {
			return hasContent(status)
		}
	}
	return false
}

// hasContent leaves out 204 and 205, which frameworks send with their default type, HTML.
func hasContent(status int) bool {
	return status/100 == 2 && status != http.StatusNoContent && status != http.StatusResetContent
}

func mediaTypeOf(contentType string) string {
	contentType = strings.Trim(contentType, " \t\"")
	if end := strings.IndexAny(contentType, "; \t\""); end >= 0 {
		contentType = contentType[:end]
	}
	return strings.ToLower(contentType)
}

// answer is as much of a response as is known.
type answer struct {
	status int // 0 until the handler has chosen one
	header http.Header
	start  []byte // of the body
}

// lacksType holds where a browser would guess the type from the body.
func (a *answer) lacksType() bool {
	switch mediaType := mediaTypeOf(a.header.Get("Content-Type")); mediaType {
	case "*/*", "unknown/unknown", "application/unknown":
		return true
	case "application/x-gzip": // what a server guesses from a compressed body that had no type
		return a.encoding() == "gzip"
	default:
		return !strings.Contains(mediaType, "/")
	}
}

func (a *answer) isMultipart() bool { return mediaTypeOf(a.header.Get("Content-Type")) == byteRanges }

// encoding returns "" for a body that is not compressed.
func (a *answer) encoding() string {
	return strings.TrimPrefix(strings.ToLower(a.header.Get("Content-Encoding")), "identity")
}

// handsOverFile holds if a proxy is to send a file that is no page. The answer then keeps its framework's default type.
func (a *answer) handsOverFile() bool {
	return slices.ContainsFunc(handoverHeaders, func(name string) bool {
		file := a.header[name]
		return len(file) > 0 && file[0] != "" && !strings.HasSuffix(file[0], ".html")
	})
}

// bytesNeeded returns how much of the body it takes to decide, and 0 if the header is enough.
func (a *answer) bytesNeeded() int {
	switch {
	case !hasContent(a.status):
		return 0
	case a.isMultipart(), a.lacksType() && (a.status == http.StatusPartialContent || a.encoding() != ""):
		return longSniffLength
	case a.lacksType(), a.handsOverFile():
		return sniffLength
	}
	return 0
}

// showsType reports whether a stream has sent enough to decide. A range is no stream, so it can wait for more.
func (a *answer) showsType() bool {
	if a.status == http.StatusPartialContent {
		return false
	}
	text, _ := a.decoded()
	// A piece of a compressed body may end in the middle of a word.
	isWhole := a.encoding() == "" || bytes.HasSuffix(text, []byte("\n")) || len(text) == sniffLength
	return isWhole && len(bytes.TrimSpace(text)) > 0
}

func (a *answer) isPage() bool {
	status := cmp.Or(a.status, http.StatusOK)
	switch {
	case !hasContent(status), a.handsOverFile() && len(bytes.TrimSpace(a.start)) == 0:
		return false
	case IsPage(status, strings.Join(a.header["Content-Type"], ",")):
		return true
	case a.isMultipart() && a.typeOfFirstPart() != "":
		return IsPage(status, a.typeOfFirstPart())
	case !a.isMultipart() && !a.lacksType():
		return false
	}

	text, readable := a.decoded()
	guess := http.DetectContentType(text)
	isPieceOfPage := status == http.StatusPartialContent && strings.HasPrefix(guess, "text/") && htmlTag.Match(text)
	// What we cannot read counts as a page, or a scraper could choose such an encoding.
	return !readable || isPieceOfPage || IsPage(status, guess)
}

// decoded returns the start of the body without its compression.
func (a *answer) decoded() (text []byte, readable bool) {
	if a.encoding() == "" || len(a.start) == 0 {
		return a.start, true
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(a.start))
	if err != nil {
		return nil, false
	}
	text, _ = io.ReadAll(io.LimitReader(unzipped, sniffLength)) // the rest has not come yet
	return text, len(text) > 0 || a.status != http.StatusPartialContent
}

// typeOfFirstPart returns "" if the start of the body does not show it.
func (a *answer) typeOfFirstPart() string {
	_, parameters, _ := mime.ParseMediaType(a.header.Get("Content-Type"))
	part, err := multipart.NewReader(bytes.NewReader(a.start), parameters["boundary"]).NextRawPart()
	if err != nil {
		return ""
	}
	return part.Header.Get("Content-Type")
}
