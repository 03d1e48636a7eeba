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
	return cutOut(text, limit-limit/4-len(ellipsis), len(text)-limit/4)
}

// escape is one escaped character: as in a URL, or as [printable.String] writes it.
var escape = regexp.MustCompile(`%[C-Fc-f][[:xdigit:]](?:%[89ABab][[:xdigit:]]){1,3}|%[[:xdigit:]]{2}|\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[a-z])`)

// cutOut puts an ellipsis in place of text[from:to], and of any character or escape that lies partly there.
func cutOut(text string, from, to int) string {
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

// printableCode keeps the lines and the indentation of a piece of a Caddyfile.
func printableCode(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = printable.String(line)
	}
	return strings.Join(lines, "\n")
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
