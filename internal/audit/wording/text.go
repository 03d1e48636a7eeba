package wording

import (
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

const ellipsis = "…"

// ValidUTF8 returns text as Caddy would log it, with each invalid byte replaced, so that it is the same from every log.
func ValidUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// Clip returns the start of text.
func Clip(text string, limit int) string {
	return printable.Cut(ValidUTF8(printable.Cut(text, limit)), limit)
}

// Shorten marks what it leaves out. It keeps the end, where paths often differ.
func Shorten(text string, limit int) string {
	text = ValidUTF8(text)
	if len(text) <= limit {
		return text
	}
	return CutOut(text, limit-limit/4-len(ellipsis), len(text)-limit/4)
}

// escape is one escaped character: as in a URL, or as [printable.String] writes it.
var escape = regexp.MustCompile(`%[C-Fc-f][[:xdigit:]](?:%[89ABab][[:xdigit:]]){1,3}|%[[:xdigit:]]{2}|\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[a-z])`)

// CutOut puts an ellipsis in place of text[from:to], and of any character or escape that lies partly there.
func CutOut(text string, from, to int) string {
	from, _ = escapeAt(text, from)
	_, to = escapeAt(text, to)
	return printable.Cut(text, from) + ellipsis + strings.ToValidUTF8(text[to:], "")
}

// escapeAt returns the bounds of the escape that a cut at i would split, or else i twice.
func escapeAt(text string, i int) (start, end int) {
	const longest = len("%F0%9F%99%82")
	offset := max(0, i-longest)
	for _, bounds := range escape.FindAllStringIndex(text[offset:min(i+longest, len(text))], -1) {
		if start, end = offset+bounds[0], offset+bounds[1]; start < i && i < end {
			return start, end
		}
	}
	return i, i
}

// escapedCharacter is one character outside ASCII, percent-encoded.
var escapedCharacter = regexp.MustCompile(`(?i)%[c-f][[:xdigit:]](?:%[89ab][[:xdigit:]])+`)

// Readable shows a path's letters as an address bar does. What would be invisible, or is ASCII, stays encoded.
func Readable(path string) string {
	return printable.String(escapedCharacter.ReplaceAllStringFunc(path, func(escaped string) string {
		decoded, _ := url.PathUnescape(escaped) // the pattern admits no bad escape
		if printable.String(decoded) != decoded {
			return escaped
		}
		return decoded
	}))
}
