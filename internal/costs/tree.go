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

	// isEndless, if set, picks the paths for the endless group by the segments that are left.
	isEndless func(rest []string) bool
	endless   group
	facets    map[string]*group // by facetOf the next segment
	here      group             // the paths that end here
	below     group             // those that go on, and that no child takes

	keywords   int  // on the way here: how many words divided the paths
	afterNames bool // a wildcard is on the way here
}

// A group is the URLs that the tree does not tell apart. Their queries divide them into families.
type group struct {
	pattern string
	cause   cause // if the paths alone show it
	urls    []*url
	keys    []key
}

// groupOf returns the group of a path.
func (n *node) groupOf(segments []string) *group {
	for ; len(segments) > 0; segments = segments[1:] {
		if g := n.endlessGroup(segments); g != nil {
			return g
		}
		child := cmp.Or(n.children[segments[0]], n.children[wildcard])
		if child == nil {
			return &n.below
		}
		n = child
	}
	return &n.here
}

// endlessGroup returns the group that takes a path with these segments left, or nil.
func (n *node) endlessGroup(rest []string) *group {
	switch {
	case n.isEndless != nil && n.isEndless(rest):
		return &n.endless
	case n.facets != nil:
		return n.facets[facetOf(rest[0])]
	}
	return nil
}

// grow builds the tree below n for the URLs that reach it. Dates after year are in the future.
func (n *node) grow(urls []*url, year int) {
	n.here.pattern, n.below.pattern = n.pattern, n.pattern+"/*"
	urls = slices.DeleteFunc(urls, func(u *url) bool { return len(u.segments) == n.depth })
	if len(urls) == 0 || n.depth == maxDepth {
		return
	}
	urls = n.takeEndless(urls, year)
	if n.keywords >= 3 && !n.leadsToVersions(urls) {
		return
	}

	n.children = map[string]*node{}
	for word, with := range n.divide(urls) {
		child := &node{pattern: n.pattern + "/" + word, depth: n.depth + 1, keywords: n.keywords, afterNames: n.afterNames}
		switch {
		case word == wildcard:
			child.afterNames = true
		case !strings.ContainsFunc(word, unicode.IsLetter): // a mere separator
		case n.afterNames:
			child.keywords += 3 // what follows /*/*/src is seldom more than a file's name
		case 4*len(with) < 3*len(urls):
			child.keywords++
		}
		child.grow(with, year)
		n.children[word] = child
	}
}

// next returns the segment that is i after the node's, or "".
func (n *node) next(u *url, i int) string { return u.segment(n.depth + i) }

func (u *url) segment(i int) string {
	if i >= len(u.segments) {
		return ""
	}
	return u.segments[i]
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

// takeEndless sets apart the URLs that go on with endless hashes, dates or filters, and returns the others.
func (n *node) takeEndless(urls []*url, year int) []*url {
	n.endless.pattern = n.pattern + "/"
	some := spread(urls, 1000)
	n.findFacets(some)
	switch {
	case n.isHistory(some):
		n.endless.cause, n.isEndless = versions, func([]string) bool { return true }
	case n.hasVersions(filter(spread(urls, 5000), func(u *url) bool { return isHash(n.next(u, 0)) })):
		n.endless.cause, n.isEndless = versions, func(rest []string) bool { return isHash(rest[0]) }
	case n.hasCalendar(some, year):
		n.endless.cause, n.isEndless = dates, func(rest []string) bool { return dateIn(rest) != 0 }
	}
	return slices.DeleteFunc(urls, func(u *url) bool { return n.endlessGroup(u.segments[n.depth:]) != nil })
}

// findFacets finds the names of filters that stand in the path, as in /colour/red/size/9 or /colour-red/size-9.
// There are few of them, each may come first, and they follow each other.
func (n *node) findFacets(urls []*url) {
	const most = 12
	first := map[string]int{}
	for _, u := range urls {
		if next := n.next(u, 0); next != "" && !isNumber(next) && !contentWords.isIn(next) {
			first[facetOf(next)]++
		}
	}
	paired := map[string]int{}
	for _, u := range urls {
		a, b := facetOf(n.next(u, 0)), facetOf(n.next(u, 1))
		if strings.HasSuffix(a, "/") {
			if first[b] > 0 { // a folder in a folder, and no value
				continue
			}
			b = facetOf(n.next(u, 2))
		}
		if a != b && first[a] > 0 && first[b] > 0 {
			paired[a]++
			paired[b]++
		}
	}
	facets, uses := map[string]*group{}, 0
	for name, pairs := range paired {
		if pairs >= max(manyURLs, len(urls)/25) {
			facets[name] = &group{pattern: n.pattern + "/" + name, cause: filters}
			uses += pairs
		}
	}
	if len(facets) >= 2 && len(facets) <= most && 2*uses >= len(urls) {
		n.facets = facets
	}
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
	return len(shared) >= 10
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
	if segments[0] == "" || !isDigit(segments[0][0]) {
		return 0
	}
	isTitle := func(s string) bool { return len(s) > len("agenda") && strings.ContainsFunc(s, unicode.IsLower) }
	if slices.ContainsFunc(segments, isTitle) {
		return 0
	}
	return yearOf(strings.Join(segments, "/"))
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
	return count(spread(urls, 1000), func(u *url) bool { return isHash(n.next(u, 1)) || isHash(n.next(u, 2)) }) >= manyURLs
}

// divide sorts URLs by their next segment, if that is a keyword of the application. Names of things go under the wildcard.
func (n *node) divide(urls []*url) map[string][]*url {
	byWord := map[string][]*url{}
	for _, u := range urls {
		word := n.next(u, 0)
		byWord[word] = append(byWord[word], u)
	}
	isFrequent := func(word string) bool {
		with := byWord[word]
		isFrontPage := n.depth == 0 && word == ""
		matters := isFrontPage || len(with) >= max(manyURLs, len(urls)/200) || shareOf(with) >= 0.02
		return matters && !isNumber(word) && !isHash(word)
	}
	byWord = n.sortBy(urls, filter(slices.Collect(maps.Keys(byWord)), isFrequent))
	return n.sortBy(urls, n.withoutNames(byWord))
}

// sortBy sorts URLs by their next segment if it is one of the words, and else under the wildcard.
func (n *node) sortBy(urls []*url, words []string) map[string][]*url {
	byWord := map[string][]*url{}
	for _, word := range words {
		byWord[word] = nil
	}
	for _, u := range urls {
		word := n.next(u, 0)
		if _, ok := byWord[word]; !ok {
			word = wildcard
		}
		byWord[word] = append(byWord[word], u)
	}
	return byWord
}

// withoutNames drops the words that name things of one kind, such as repositories or categories: the same follows each of them.
func (n *node) withoutNames(byWord map[string][]*url) []string {
	words := slices.Collect(maps.Keys(byWord))
	actions := count(words, historyWords.has)
	names := wordSet{}
	for distance := 1; distance <= 2; distance++ {
		followers, leaders := map[string]wordSet{}, map[string]int{}
		for _, word := range words {
			followers[word] = wordSet{}
			for _, u := range spread(byWord[word], 200) {
				if next := n.next(u, distance); next != "" && !isNumber(next) && !followers[word][next] {
					followers[word][next] = true
					leaders[next]++
				}
			}
		}
		for word, own := range followers {
			shared := filter(slices.Collect(maps.Keys(own)), func(next string) bool { return leaders[next] >= 2 })
			// What can be done with a repository is followed by the same files, too, but not by more that can be done.
			mayBeAction := actions >= 2 || historyWords[word]
			some := spread(byWord[word], 200)
			isUsual := 2*count(some, func(u *url) bool { return leaders[n.next(u, distance)] >= 4 }) > len(some)
			if count(shared, historyWords.has) >= 3 || (!mayBeAction && (isUsual || len(shared) >= max(3, len(own)/2))) {
				names[word] = true
			}
		}
	}
	// A listing has many queries, and nothing below it.
	isListing := func(word string) bool {
		with := byWord[word]
		isLast := 2*count(with, func(u *url) bool { return n.next(u, 1) == "" }) > len(with)
		return isLast && len(with) >= manyURLs && word != "" && !hasSuffix(word, scripts)
	}
	hasListings := n.depth > 0 && actions == 0 && count(words, isListing) >= 4
	return slices.DeleteFunc(words, func(word string) bool { return word == wildcard || names[word] || (hasListings && isListing(word)) })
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
