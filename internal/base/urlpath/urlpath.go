// Package urlpath knows the different spellings of one URL.
//
// A target is a path with its query, escaped as in a request line.
package urlpath

import (
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// Target returns the path and query of a request line's URI, which may
// also be in absolute form, or opaque ("http:http://host/path").
func Target(uri string) string {
	for !strings.HasPrefix(uri, "/") {
		i := strings.IndexAny(uri, ":/?")
		if i <= 0 || uri[i] != ':' {
			return "/" + uri
		}
		uri = uri[i+1:]
		if authority, ok := strings.CutPrefix(uri, "//"); ok {
			end := strings.IndexAny(authority, "/?")
			if end < 0 {
				return "/"
			}
			uri = authority[end:]
		}
	}
	return uri
}

// Path returns a target without its query.
func Path(target string) string {
	p, _, _ := strings.Cut(target, "?")
	return p
}

// Normal returns the spelling of s that RFC 9309 compares: unreserved
// characters decoded, other escapes in upper case, and non-ASCII bytes escaped.
// "*" and "$" are decoded too, because a rule can only spell them escaped.
func Normal(s string) string {
	if IsNormal(s) {
		return s
	}
	return string(AppendNormal(nil, s))
}

// IsNormal reports whether Normal would leave s as it is.
func IsNormal(s string) bool {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return false
		}
		if s[i] != '%' {
			continue
		}
		c, escaped := unescape(s[i:])
		if !escaped {
			continue
		}
		hasLowerCase := s[i+1] >= 'a' || s[i+2] >= 'a'
		if hasLowerCase || unreserved(c) {
			return false
		}
	}
	return true
}

// AppendNormal appends Normal(s) to dst.
func AppendNormal(dst []byte, s string) []byte {
	return appendDecoded(dst, s, unreserved)
}

// Aliases returns the other targets that a server may take this one for,
// once it has decoded the path and resolved its dots and double slashes.
// Nearly every honest target has none, and then nothing is allocated.
func Aliases(target string) []string {
	p := Path(target)
	if isClean(p) {
		return nil
	}
	query, literal := Normal(target[len(p):]), Normal(p)
	var aliases []string
	add := func(alias string) {
		if alias != literal && !slices.Contains(aliases, alias+query) {
			aliases = append(aliases, alias+query)
		}
	}
	// The partly decoded spellings are for rules that are written with escapes.
	for _, decode := range []func(byte) bool{unreserved, unreservedOrSlash, decodable} {
		decoded := string(appendDecoded(nil, p, decode))
		cleaned := path.Clean(decoded)
		last := decoded[strings.LastIndexByte(decoded, '/')+1:]
		// "/a/." is the folder "/a/" to a URL parser, and the file "/a" to a file server.
		if last != "" || cleaned == "/" {
			add(cleaned)
		}
		isFolder := last == "" || last == "." || last == ".."
		if isFolder && cleaned != "/" {
			add(cleaned + "/")
		}
	}
	return aliases
}

// isClean reports whether p surely has no aliases.
func isClean(p string) bool {
	for i := range len(p) {
		switch p[i] {
		case '/', '.':
			if i > 0 && p[i-1] == '/' {
				return false
			}
		case '%':
			if c, ok := unescape(p[i:]); ok && decodable(c) {
				return false
			}
		}
	}
	return true
}

func appendDecoded(dst []byte, s string, decode func(byte) bool) []byte {
	const digits = "0123456789ABCDEF"
	for i := 0; i < len(s); i++ {
		c, escaped := unescape(s[i:])
		if escaped {
			i += 2
		} else {
			c = s[i]
		}
		staysEscaped := escaped && !decode(c)
		if staysEscaped || c >= 0x80 {
			dst = append(dst, '%', digits[c>>4], digits[c&0xF])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// unescape reads the escape at the start of s, if there is one.
func unescape(s string) (c byte, ok bool) {
	if len(s) < 3 || s[0] != '%' {
		return 0, false
	}
	var decoded [1]byte
	_, err := hex.Decode(decoded[:], []byte(s[1:3]))
	return decoded[0], err == nil
}

func isLetterOrDigit(c byte) bool {
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit
}

func unreserved(c byte) bool { return isLetterOrDigit(c) || strings.IndexByte("-._~*$", c) >= 0 }

func unreservedOrSlash(c byte) bool { return c == '/' || unreserved(c) }

// decodable is false for what would change its meaning, or cannot stand, in a request line.
func decodable(c byte) bool { return ' ' < c && c < 0x7F && c != '%' && c != '?' && c != '#' }
