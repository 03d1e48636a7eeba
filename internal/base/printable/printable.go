// Package printable makes text from strangers safe to show.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// String escapes what a terminal would act on or hide: control characters,
// direction overrides, invisible spaces and invalid UTF-8.
func String(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			b.WriteRune(r)
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// Cut returns at most the first limit bytes of s, without splitting a character.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for back := 0; back < utf8.UTFMax-1 && limit > 0 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return s[:limit]
}

// CutForJSON returns the longest start of s that takes at most limit bytes inside a JSON string.
func CutForJSON(s string, limit int) string {
	const longestEscape = len(`\ufffd`)
	if len(s)*longestEscape <= limit {
		return s
	}
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		isInvalid := r == utf8.RuneError && size == 1
		switch {
		case r == '"', r == '\\', r == '\t', r == '\n', r == '\r':
			limit -= 2
		case r < ' ', isInvalid:
			limit -= longestEscape
		default:
			limit -= size
		}
		if limit < 0 {
			return s[:i]
		}
		i += size
	}
	return s
}
