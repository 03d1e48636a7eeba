package costs

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// This file holds all that the package knows about URLs: a few shapes, and ordinary words that many applications use alike.

const shortestHash = 7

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
	viewWords = newWordSet("sort sortby sorting order orderby sortorder filter filters facet facets refine min max limit " +
		"q search quicksearch query keyword keywords annotate blame diff oldid rev revision redirect return returnto returnurl")
	// sessionWords do so too, unless the value is a number: a parliament has sessions, and s or sid may name a story.
	sessionWords = newWordSet("s sid session sessid sessionid phpsessid jsessionid")
	// timeWords are in the names of parameters whose number may be a Unix time.
	timeWords = newWordSet("start end from to date day time")
	// actionWords are the values that do so, as in action=history.
	actionWords = newWordSet("history edit diff blame annotate revisions compare search print")
	// contentWords are in the names of parameters that lead on to more content, or that people's links carry.
	contentWords = newWordSet("page paged pagenum pg p start offset lang language locale hl utm ref fbclid gclid")

	searchEngines = newWordSet("google bing duckduckgo yahoo yandex baidu ecosia qwant startpage brave kagi naver seznam sogou")
	scripts       = []string{".php", ".cgi", ".pl", ".asp", ".aspx", ".jsp", ".cfm"}
	archives      = []string{".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".tar", ".bundle"}

	// datePattern matches the start of 2031-04-12, 2031/4, 20310412, 2031-W15 and 2031.
	datePattern = regexp.MustCompile(`^((?:19|2[01])\d\d)(?:$|[-/]W?\d\d?(?:$|[-/T]\d|/)|[01]\d[0-3]\d(?:$|[/T])|/$)`)
	// listPattern matches red,green and red|green, but not the name "Doe, Jane" or Doe,_Jane.
	listPattern = regexp.MustCompile(`[a-z\d](?:[,|]|%2C|%7C)[a-z\d]`)
	// measurePattern matches a coordinate, or a date with the time of day.
	measurePattern = regexp.MustCompile(`^-?\d{1,3}\.\d{4,}$|^\d{4}-\d\d-\d\dT\d`)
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

func (set wordSet) has(word string) bool { return set[word] }

// isIn reports whether a parameter's name holds one of the words, as filter_colour holds "filter".
func (set wordSet) isIn(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if set[strings.ToLower(word)] {
			return true
		}
	}
	return false
}

// isViewKey reports whether a parameter's name holds a view word, or is one of a set, as f[colour] is.
func isViewKey(name string) bool {
	return viewWords.isIn(name) || strings.Contains(name, "[") || strings.Contains(name, "%5B")
}

// facetOf returns the name in a segment such as colour-red, with its separator, or else the segment and a slash.
func facetOf(segment string) string {
	if i := strings.IndexAny(segment, "-_:="); i > 0 {
		return segment[:i+1]
	}
	return segment + "/"
}

// hashLength returns the length of the longest word in s that looks like a hash, or 0.
func hashLength(s string) int {
	longest, length, digits, letters := 0, 0, 0, 0
	for i := 0; i <= len(s); i++ {
		switch {
		case i < len(s) && isDigit(s[i]):
			digits++
		case i < len(s) && 'a' <= s[i] && s[i] <= 'f':
			letters++
		case i < len(s) && unicode.IsLetter(rune(s[i])):
		default:
			if length >= shortestHash && digits > 0 && letters > 0 && digits+letters == length {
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

// isBareHex also accepts the short hash that happens to have only digits, or only letters.
func isBareHex(s string) bool {
	return len(s) >= shortestHash && strings.TrimLeft(s, "0123456789abcdef") == ""
}

// isCommit reports whether s holds a hash of the length that version control uses.
func isCommit(s string) bool { return hashLength(s) == 40 }

func isPhrase(s string) bool { return strings.Contains(s, "+") || strings.Contains(s, "%20") }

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
	isSpecial := func(r rune) bool { return r <= ' ' || r >= 0x7F || r == '*' || r == '$' || r == '#' }
	if !strings.ContainsFunc(s, isSpecial) {
		return s
	}
	var b strings.Builder
	for _, c := range []byte(s) {
		if isSpecial(rune(c)) {
			b.Write([]byte{'%', hex[c>>4], hex[c&0xF]})
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
