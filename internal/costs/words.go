package costs

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// This file holds all that the package knows about URLs: a few shapes, and ordinary words that many applications use alike.

type wordSet map[string]bool

func newWordSet(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// historyWords stand in a path before a version of something, or are what a query asks to be done with it.
	historyWords = newWordSet("blame annotate commit commits compare diff changeset revision revisions rev archive snapshot")
	// viewWords are in the names of parameters that ask for a view of content, and not for other content.
	viewWords = newWordSet("sort sortby sorting order orderby sortorder filter filters facet facets refine min max " +
		"q search query keywords sid session sessid sessionid phpsessid jsessionid " +
		"diff oldid rev revision redirect return returnto returnurl")
	// actionWords are the values that do so, as in action=history.
	actionWords = newWordSet("history edit diff blame annotate revisions compare search print")
	// contentKeys are the names of parameters that lead on to more content.
	contentKeys = newWordSet("page paged pagenum pg p start offset lang language locale hl")

	searchEngines = newWordSet("google bing duckduckgo yahoo yandex baidu ecosia qwant startpage brave kagi naver seznam sogou")
	scripts       = []string{".php", ".cgi", ".pl", ".asp", ".aspx", ".jsp", ".cfm"}
	archives      = []string{".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".tar", ".bundle"}

	// datePattern matches the start of 2031-04-12, 2031/4, 20310412, 2031-W15 and 2031.
	datePattern = regexp.MustCompile(`^((?:19|2[01])\d\d)(?:$|[-/]W?\d\d?(?:$|[-/T]\d|/)|[01]\d[0-3]\d(?:$|[/T])|/$)`)
)

// IsSearchEngine reports whether a Referer names one, under any country's domain. Its mail and its documents do not count.
func IsSearchEngine(referer string) bool {
	_, host, _ := strings.Cut(referer, "://")
	host, _, _ = strings.Cut(host, "/")
	for label := range strings.SplitSeq(host, ".") {
		if label == "mail" || label == "docs" {
			return false
		}
		if searchEngines[label] {
			return true
		}
	}
	return false
}

// isViewKey reports whether a parameter's name holds a view word, as filter_colour, sortBy and facet%5B0%5D do.
func isViewKey(key string) bool {
	key = strings.NewReplacer("%5B", " ", "%5D", " ").Replace(key)
	for word := range strings.FieldsFuncSeq(key, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if viewWords[strings.ToLower(word)] {
			return true
		}
	}
	return false
}

// hashLength returns the length of the longest word in s that looks like a hash, or 0.
func hashLength(s string) int {
	const shortest = 7
	longest, length, digits, letters := 0, 0, 0, 0
	for i := 0; i <= len(s); i++ {
		switch {
		case i < len(s) && isDigit(s[i]):
			digits++
		case i < len(s) && 'a' <= s[i] && s[i] <= 'f':
			letters++
		case i < len(s) && unicode.IsLetter(rune(s[i])):
		default:
			if length >= shortest && digits > 0 && letters > 0 && digits+letters == length {
				longest = max(longest, length)
			}
			length, digits, letters = 0, 0, 0
			continue
		}
		length++
	}
	return longest
}

func isHash(s string) bool { return hashLength(s) > 0 }

// isCommit reports whether s holds a hash of the length that version control uses.
func isCommit(s string) bool { return hashLength(s) == 40 }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(s string) bool { return s != "" && strings.TrimLeft(s, "0123456789") == "" }

// yearOf returns the year of the date that s starts with, or 0.
func yearOf(s string) int {
	if len(s) < 4 || !isNumber(s[:4]) {
		return 0
	}
	match := datePattern.FindStringSubmatch(strings.ReplaceAll(s, "%2F", "/"))
	if match == nil {
		return 0
	}
	year, _ := strconv.Atoi(match[1])
	return year
}

func hasSuffix(s string, suffixes []string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(s, suffix) {
			return true
		}
	}
	return false
}

// escape spells text from a log so that in a rule it matches only itself, and cannot end the line or start a comment.
func escape(s string) string {
	const hex = "0123456789ABCDEF"
	var b strings.Builder
	for _, c := range []byte(s) {
		if c <= ' ' || c >= 0x7F || c == '*' || c == '$' || c == '#' {
			b.Write([]byte{'%', hex[c>>4], hex[c&0xF]})
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
