package challenge

import (
	"crypto/sha256"
	"iter"
	"net/http"
	"strings"
)

const (
	digestSize = len("abcd.")
	// maxCookieNames has room for more than the 180 cookies that a browser keeps for a site.
	maxCookieNames = 200 * digestSize
)

// digest returns a short stand-in for a text, which needs no escaping in a form or a cookie.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return encoding.EncodeToString(sum[:3]) + "."
}

// cookieNames holds the digest of each cookie's name, and nothing of its value.
//
// A request does not say which cookies are SameSite=Strict. But those are
// the ones that a press has, and that the arrival from another site had not.
type cookieNames string

func cookieNamesOf(header http.Header) cookieNames {
	var names []byte
	for name := range allCookies(header) {
		if name != passCookie && name != arrivalName && len(names) < maxCookieNames {
			names = append(names, digest(name)...)
		}
	}
	return cookieNames(names)
}

// without takes each of the others out once, since two cookies may have one name.
func (n cookieNames) without(others cookieNames) cookieNames {
	for other := range strings.SplitAfterSeq(string(others), ".") {
		n = cookieNames(strings.Replace(string(n), other, "", 1))
	}
	return n
}

// removeFrom takes the cookies with these names out of a request.
func (n cookieNames) removeFrom(header http.Header) {
	var kept []string
	for name, cookie := range allCookies(header) {
		if !strings.Contains(string(n), digest(name)) {
			kept = append(kept, cookie)
		}
	}
	header.Del("Cookie")
	if kept != nil {
		header.Set("Cookie", strings.Join(kept, "; "))
	}
}

// allCookies yields each cookie's name and its whole text. Unlike net/http's parser, it skips none and does not allocate.
func allCookies(header http.Header) iter.Seq2[string, string] {
	return func(yield func(name, cookie string) bool) {
		for _, line := range header["Cookie"] {
			for cookie := range strings.SplitSeq(line, ";") {
				cookie = strings.TrimSpace(cookie)
				name, _, _ := strings.Cut(cookie, "=")
				if !yield(name, cookie) {
					return
				}
			}
		}
	}
}

// cookies yields the values of the cookies with a name.
func cookies(header http.Header, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for found, cookie := range allCookies(header) {
			_, value, _ := strings.Cut(cookie, "=")
			if found == name && !yield(strings.Trim(value, `"`)) {
				return
			}
		}
	}
}
