package costs

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// This file holds what the package guesses from the text of a URL: a few shapes, and words that many applications use alike.

type wordSet map[string]bool

func newWordSet(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// isIn reports whether a parameter's name holds one of the words, as filter_colour holds "filter".
func (set wordSet) isIn(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if set[word] {
			return true
		}
	}
	return false
}

var (
	// historyWords stand in a path before a version of something.
	historyWords = newWordSet("blame annotate commit commits compare diff changeset revision revisions rev archive snapshot")

	// These are in the names of parameters. See [role].
	viewWords = newWordSet("sort sortby sorting order orderby sortorder filter filters facet facets refine min max limit " +
		"q search quicksearch query keyword keywords colour color size brand price print printable highlight date month " +
		"annotate blame diff oldid rev revision redirect return returnto returnurl sid session sessid sessionid phpsessid jsessionid")
	passiveWords = newWordSet("p pg start limitstart offset ofs skip cursor after before seite lang language locale hl " +
		"utm mtm pk mc ga gad ref source src campaign affiliate srsltid gbraid wbraid")
	recordWords = newWordSet("id title name slug item product article post topic t")
	// routeWords name the parameters whose value says what sort of page it is, as in action=history.
	routeWords = newWordSet("a act action cmd controller do mode module op route task view")
	// viewValues are the values that ask for a view.
	viewValues = newWordSet("history edit diff blame annotate revisions compare search print")

	searchEngines = newWordSet("google bing duckduckgo yahoo yandex baidu ecosia qwant startpage brave kagi naver seznam sogou")

	// datePattern matches the start of 2031-04-12, 2031/4, 20310412 and 2031-W15.
	datePattern = regexp.MustCompile(`^(?:19|2[01])\d\d(?:[-/]W?\d\d?(?:$|[-/T])|[01]\d[0-3]\d(?:$|[/T]))`)
	// listPattern matches red,green and red|green, but not the name "Doe, Jane" or Doe,_Jane.
	listPattern = regexp.MustCompile(`[a-z\d](?:[,|]|%2C|%7C)[a-z\d]`)
	// setPattern matches the name of a parameter that is one of a set, such as f[colour] or tags[].
	setPattern = regexp.MustCompile(`^f(?:\[|%5b)|(?:\[|%5b)\d*(?:\]|%5d)`)
	// pageNumber matches the end of a path such as /news/page/2/.
	pageNumber = regexp.MustCompile(`/page[-/]?\d+/?$`)
)

// A role is what a query parameter seems to do.
type role uint8

const (
	passive role = iota // it turns pages, picks a language or tracks a campaign, so no rule is made of it
	record              // it names what the page is about
	unclear
	view // it sorts, filters or searches, or asks for a version
)

// A parameter is one of those in a query.
type parameter struct {
	name, value string
	separator   string // that stands before it; empty for the first
}

// parameters yields those of a query.
func parameters(query string) iter.Seq[parameter] {
	return func(yield func(parameter) bool) {
		const most = 16
		separator := ""
		for i := 0; i < most && query != ""; i++ {
			end := strings.IndexAny(query, "&;")
			if end < 0 {
				end = len(query)
			}
			name, value, ok := strings.Cut(query[:end], "=")
			if ok && name != "" && !yield(parameter{name, value, separator}) {
				return
			}
			next := min(end+1, len(query))
			separator, query = query[end:next], query[next:]
		}
	}
}

func (p parameter) role() role {
	name := strings.ToLower(p.name)
	switch {
	case name == "start" && len(p.value) >= len("20310412"): // a time, and no row of a list
		return view
	case passiveWords.isIn(name), strings.Contains(name, "pag"), strings.HasSuffix(name, "clid"):
		return passive
	case viewWords.isIn(name), viewValues[p.value], isCommit(p.value):
		return view
	case recordWords[name]:
		return record
	case (strings.Contains(name, "[") || strings.Contains(name, "%5b")) && setPattern.MatchString(name):
		return view
	case strings.ContainsAny(p.value, ",|%") && listPattern.MatchString(p.value):
		return view
	}
	return unclear
}

// keyword returns the start of the value if that says what sort of page it is, as in action=history and title=Special:Log.
func (p parameter) keyword() string {
	switch {
	case viewValues[p.value], routeWords[p.name] && !strings.ContainsFunc(p.value, unicode.IsDigit):
		return p.value
	case recordWords[p.name]:
		return namespaceOf(p.value)
	}
	return ""
}

// String returns what a rule or a family's pattern says of the parameter.
func (p parameter) String() string { return p.name + "=" + p.keyword() }

// inRule returns the end of a rule for the parameter. A short name is matched with its separator, as it may be the end of another.
func (p parameter) inRule() string {
	switch {
	case len(p.String()) >= len("sort="):
		return "?*" + p.String()
	case p.separator == "":
		return "?" + p.String()
	}
	return "?*" + p.separator + p.String()
}

// namespaceOf returns the start of a wiki's title such as Special:Log, with the colon, or "".
func namespaceOf(title string) string {
	for _, colon := range []string{":", "%3A"} {
		if i := strings.Index(title, colon); i > 0 && !isDigit(title[0]) {
			return title[:i+len(colon)]
		}
	}
	return ""
}

// stemOf returns a pattern for like segments, such as Special:*, colour-* or chart-* for chart-3-4, or else the segment.
func stemOf(segment string) string {
	if namespace := namespaceOf(segment); namespace != "" {
		return namespace + wildcard
	}
	if facet, _, ok := strings.Cut(segment, "-"); ok && viewWords[facet] {
		return facet + "-" + wildcard
	}
	word := strings.TrimRight(segment, "0123456789-")
	if word != "" && strings.HasPrefix(segment[len(word):], "-") {
		return word + "-" + wildcard
	}
	return segment
}

// globOf returns the narrowest pattern for the first of the segments that does not spell out a name.
func globOf(segments []string) string {
	segment := segments[0]
	if segment != "" && isDigit(segment[0]) && datePattern.MatchString(strings.Join(segments, "/")) {
		return segment[:len("20")] + wildcard
	}
	if namespace := namespaceOf(segment); namespace != "" {
		return namespace + wildcard
	}
	for _, mark := range []string{"+", ",", "%2C", "%2B", "..", ".zip", ".tar", ".tgz", ".bundle"} {
		if strings.Contains(segment, mark) {
			return wildcard + mark + wildcard
		}
	}
	return wildcard
}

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

// The lengths of hashes that version control shows.
const shortHash, commitHash = 7, 40

// hashLength returns the length of the longest word in s that is hexadecimal and no plain number, or 0.
func hashLength(s string) (longest int) {
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) >= shortHash && strings.TrimLeft(word, "0123456789abcdef") == "" && !isNumber(word) {
			longest = max(longest, len(word))
		}
	}
	return longest
}

func isHash(s string) bool   { return hashLength(s) > 0 }
func isCommit(s string) bool { return len(s) >= commitHash && hashLength(s) == commitHash }
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isNumber(s string) bool { return s != "" && strings.TrimLeft(s, "0123456789") == "" }

// escape spells a target so that in a rule it matches only itself, and cannot end the line or start a comment.
func escape(target string) string { return escapes.Replace(urlpath.Normal(target)) }

var escapes = func() *strings.Replacer {
	pairs := []string{"*", "%2A", "$", "%24", "#", "%23", "\x7F", "%7F"}
	for c := range ' ' + 1 {
		pairs = append(pairs, string(c), fmt.Sprintf("%%%02X", c))
	}
	return strings.NewReplacer(pairs...)
}()
