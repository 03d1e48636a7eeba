package costs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	// manyURLs is how many URLs it takes to show a pattern.
	manyURLs = 20
	maxDepth = 10
	// wildcard stands for any segment. No segment is spelled like it, because targets are escaped.
	wildcard = "*"
)

// A url is a target with all its hits in the sample.
type url struct {
	target   string // normalised and escaped
	path     string
	segments []string // of the path; at most maxDepth, and then the rest
	query    string
	hits     []*hit
	share    float64 // of the whole load
	found    bool
	family   *family
}

// A node stands for the paths that start alike. Its children divide them by their next segment.
type node struct {
	pattern  string // such as /*/*/blame
	depth    int    // how many segments that is
	children map[string]*node

	// versions, if set, takes the paths whose next segment is a hash or a date.
	versions  *group
	isVersion func(segments []string) bool

	here  group // the paths that end here
	below group // those that go on, and that no child takes

	keywords   int  // on the way here: how many words divided the paths
	afterNames bool // a wildcard is on the way here
}

// A group is the URLs that the tree does not tell apart. Their queries divide them into families.
type group struct {
	pattern string
	endless endless // if the paths alone show it
	urls    []*url
	keys    []key
}

// groupOf returns the group of a path.
func (n *node) groupOf(segments []string) *group {
	for ; len(segments) > 0; segments = segments[1:] {
		if n.versions != nil && n.isVersion(segments) {
			return n.versions
		}
		child := cmp.Or(n.children[segments[0]], n.children[wildcard])
		if child == nil {
			return &n.below
		}
		n = child
	}
	return &n.here
}

// grow builds the tree below n for the URLs that reach it. Dates after year are in the future.
func (n *node) grow(urls []*url, year int) {
	n.here.pattern, n.below.pattern = n.pattern, n.pattern+"/*"
	urls = slices.DeleteFunc(urls, func(u *url) bool { return len(u.segments) == n.depth })
	if len(urls) == 0 || n.depth == maxDepth {
		return
	}
	if n.isHistory(urls) {
		n.below = group{pattern: n.pattern + "/", endless: versions}
		return
	}
	urls = n.takeVersions(urls, year)
	if n.keywords >= 3 && !n.leadsToVersions(urls) {
		return
	}

	n.children = map[string]*node{}
	for word, urls := range n.divide(urls) {
		child := &node{pattern: n.pattern + "/" + word, depth: n.depth + 1, keywords: n.keywords, afterNames: n.afterNames}
		switch {
		case word == wildcard:
			child.afterNames = true
		case !strings.ContainsFunc(word, unicode.IsLetter): // a mere separator
		case n.afterNames:
			child.keywords += 3 // what follows /*/*/src is seldom more than a file's name
		default:
			child.keywords++
		}
		child.grow(urls, year)
		n.children[word] = child
	}
}

// next returns the segment that is i after the node's, or "".
func (n *node) next(u *url, i int) string {
	if n.depth+i >= len(u.segments) {
		return ""
	}
	return u.segments[n.depth+i]
}

// isHistory reports whether the node's last word opens the history of something, as in /blame/ and /compare/.
func (n *node) isHistory(urls []*url) bool {
	word := n.pattern[strings.LastIndexByte(n.pattern, '/')+1:]
	if !historyWords[word] {
		return false
	}
	// A repository that is called "compare" has a history of its own below it.
	hasOwn := func(u *url) bool { return historyWords[n.next(u, 0)] && n.next(u, 0) != "commit" }
	isVersion := func(u *url) bool {
		next := n.next(u, 0)
		switch word {
		case "archive", "snapshot": // also the name of a site's old articles
			return hasSuffix(u.path, archives) && (n.afterNames || isHash(u.path))
		case "blame", "annotate":
			return n.afterNames || isHash(u.target)
		case "changeset", "revision", "revisions", "rev":
			return isHash(next) || isNumber(next)
		}
		return isHash(next) || isHash(n.next(u, 1)) || isHash(u.query) || strings.Contains(next, "..")
	}
	return 10*count(urls, hasOwn) < len(urls) && 4*count(urls, isVersion) >= len(urls)
}

// takeVersions sets apart the URLs whose next segment is one of endless hashes or dates, and returns the others.
func (n *node) takeVersions(urls []*url, year int) []*url {
	startsWithHash := func(segments []string) bool { return isHash(segments[0]) }
	switch {
	case n.hasVersions(filter(urls, func(u *url) bool { return isHash(n.next(u, 0)) })):
		n.versions, n.isVersion = &group{pattern: n.pattern + "/", endless: versions}, startsWithHash
	case n.hasCalendar(urls, year):
		n.versions, n.isVersion = &group{pattern: n.pattern + "/", endless: dates}, func(s []string) bool { return dateIn(s) != 0 }
	default:
		return urls
	}
	return slices.DeleteFunc(urls, func(u *url) bool { return n.isVersion(u.segments[n.depth:]) })
}

// hasVersions tells hashes that are versions from those that name a record: the same files come back under many of them.
func (n *node) hasVersions(hashed []*url) bool {
	if len(hashed) < manyURLs {
		return false
	}
	firstHash, shared := map[string]string{}, map[string]bool{}
	for _, u := range hashed {
		hash := n.next(u, 0)
		_, file, _ := strings.Cut(u.path, "/"+hash)
		if other, ok := firstHash[file]; !ok {
			firstHash[file] = hash
		} else if other != hash {
			shared[file] = true
		}
	}
	commits := count(hashed, func(u *url) bool { return isCommit(n.next(u, 0)) })
	belongsToSomething := n.afterNames && !strings.HasSuffix(n.pattern, wildcard)
	return len(shared) >= 10 || (belongsToSomething && 2*commits > len(hashed))
}

// hasCalendar tells a calendar from an archive of dated articles: it goes on for years into the future.
func (n *node) hasCalendar(urls []*url, year int) bool {
	var years yearCount
	for _, u := range urls {
		// A year alone is no evidence, as it may be the number of a record.
		if rest := u.segments[n.depth:]; !isNumber(rest[0]) || len(rest[0]) > 4 || n.next(u, 1) != "" {
			years.add(dateIn(rest), year)
		}
	}
	numbers := count(urls, func(u *url) bool { return isNumber(n.next(u, 0)) })
	return years.isCalendar() && 2*years.all > numbers
}

// dateIn returns the year of the date that the segments start with, or 0. A date that a title follows is an article's.
func dateIn(segments []string) int {
	const longestView = len("agenda")
	year := 0
	if segments[0] != "" && isDigit(segments[0][0]) {
		year = yearOf(strings.Join(segments, "/"))
	}
	if year == 0 || slices.ContainsFunc(segments, func(s string) bool { return len(s) > longestView && !isDigit(s[len(s)-1]) }) {
		return 0
	}
	return year
}

// yearCount counts dates.
type yearCount struct{ all, future int }

func (c *yearCount) add(year, now int) {
	if year != 0 {
		c.all++
	}
	if year > now+1 {
		c.future++
	}
}

func (c *yearCount) isCalendar() bool { return c.future >= manyURLs/2 && 20*c.future >= c.all }

// leadsToVersions reports whether hashes lie deeper in the paths, so that the tree must go on to find them.
func (n *node) leadsToVersions(urls []*url) bool {
	return count(urls, func(u *url) bool { return isHash(n.next(u, 1)) || isHash(n.next(u, 2)) }) >= manyURLs
}

// divide sorts URLs by their next segment, if that is a keyword of the application. Names of things go under the wildcard.
func (n *node) divide(urls []*url) map[string][]*url {
	byWord := map[string][]*url{}
	for _, u := range urls {
		word := n.next(u, 0)
		if isNumber(word) || isHash(word) {
			word = wildcard
		}
		byWord[word] = append(byWord[word], u)
	}
	var frequent []string
	for word, with := range byWord {
		hasManyURLs := len(with) >= max(manyURLs/2, len(urls)/200)
		if word != wildcard && (hasManyURLs || shareOf(with) >= 0.02) {
			frequent = append(frequent, word)
		}
	}
	divided := map[string][]*url{}
	for _, word := range n.withoutNames(frequent, byWord) {
		divided[word] = nil
	}
	for _, u := range urls {
		word := n.next(u, 0)
		if _, isKeyword := divided[word]; !isKeyword {
			word = wildcard
		}
		divided[word] = append(divided[word], u)
	}
	return divided
}

// withoutNames drops the words that name things of one kind, such as repositories or categories: the same follows each of them.
func (n *node) withoutNames(words []string, byWord map[string][]*url) []string {
	// What can be done with a repository is followed by the same files, too.
	actions := count(words, func(word string) bool { return historyWords[word] })
	if actions >= 2 || len(words) == 0 {
		return words
	}
	type follower struct {
		distance int
		word     string
	}
	followers, leaders := map[string]map[follower]bool{}, map[follower]int{}
	for _, word := range words {
		followers[word] = map[follower]bool{}
		for _, u := range spread(byWord[word], 200) {
			for distance := 1; distance <= 2; distance++ {
				if next := n.next(u, distance); next != "" && !isNumber(next) {
					followers[word][follower{distance, next}] = true
				}
			}
		}
		for f := range followers[word] {
			leaders[f]++
		}
	}
	isListing := func(word string) bool {
		return len(followers[word]) <= 1 && len(byWord[word]) >= manyURLs/2 && n.depth > 0 && !hasSuffix(word, scripts) && word != ""
	}
	hasListings := count(words, isListing) >= 4 && actions == 0
	return slices.DeleteFunc(words, func(word string) bool {
		shared := count(slices.Collect(maps.Keys(followers[word])), func(f follower) bool { return leaders[f] >= 2 })
		return (shared >= 3 && !historyWords[word]) || (hasListings && isListing(word))
	})
}

func shareOf(urls []*url) (share float64) {
	for _, u := range urls {
		share += u.share
	}
	return share
}

func count[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

func filter[T any](items []T, test func(T) bool) (kept []T) {
	for _, item := range items {
		if test(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// spread returns at most limit of the items, at even distances.
func spread[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	some := make([]T, limit)
	for i := range some {
		some[i] = items[i*len(items)/limit]
	}
	return some
}
