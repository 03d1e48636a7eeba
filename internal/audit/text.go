package audit

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/printable"
)

// How many bytes are kept of the text that clients choose.
const (
	maxName   = 200
	maxSample = 400  // a User-Agent or a host
	maxValue  = 1000 // a path or a rule; 100 Japanese characters take 900
)

const ellipsis = "…"

// validUTF8 returns text as Caddy would log it, with each invalid byte replaced, so that it is the same from every log.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// clip returns the start of text.
func clip(text string, limit int) string {
	return printable.Cut(validUTF8(printable.Cut(text, limit)), limit)
}

// shorten marks what it leaves out. It keeps the end, where paths often differ.
func shorten(text string, limit int) string {
	text = validUTF8(text)
	if len(text) <= limit {
		return text
	}
	tail := strings.ToValidUTF8(text[len(text)-limit/4:], "")
	return printable.Cut(text, limit-len(tail)-len(ellipsis)) + ellipsis + tail
}

// escapedCharacter is one character outside ASCII, percent-encoded.
var escapedCharacter = regexp.MustCompile(`(?i)%[c-f][[:xdigit:]](?:%[89ab][[:xdigit:]])+`)

// readable shows a path's letters as an address bar does. What would be invisible, or is ASCII, stays encoded.
func readable(path string) string {
	return printable.String(escapedCharacter.ReplaceAllStringFunc(path, func(escaped string) string {
		decoded, _ := url.PathUnescape(escaped) // the pattern admits no bad escape
		if printable.String(decoded) != decoded {
			return escaped
		}
		return decoded
	}))
}

// spareLine returns the option that spares a client, or "" if no name would spare that client alone.
func spareLine(name string) string {
	_, err := agent.ParseKind(name)
	isKind := err == nil
	// A Caddyfile reads braces as placeholders, even between quotes.
	if isKind || name == other || strings.ContainsAny(name, "{}`") || agent.CheckShownName(name) != nil {
		return ""
	}
	needsQuotes := strings.ContainsAny(name, `"\#<`) || strings.ContainsFunc(name, unicode.IsSpace)
	if needsQuotes {
		return "spare `" + name + "`"
	}
	return "spare " + name
}
