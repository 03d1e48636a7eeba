package costs

import (
	"slices"
	"strings"
	"unicode"
)

// This file finds what is endless by its path. query.go finds what is endless by its query.

// takeEndless sets apart the URLs that go on with endless hashes, dates or filters, and returns the others.
func (n *node) takeEndless(urls []*url, year int) []*url {
	n.endless.pattern = n.pattern + "/"
	some := spread(urls, 1000)
	n.findFacets(some)
	switch {
	case n.isHistory(some):
		n.endless.cause, n.isEndless = versions, func([]string) bool { return true }
	case n.hasVersions(filter(spread(urls, 5000), func(u *url) bool { return isHash(n.next(u, 0)) })):
		n.endless.cause, n.isEndless = versions, func(rest []string) bool { return isHash(rest[0]) || isBareHex(rest[0]) }
	case strings.HasSuffix(n.pattern, "/search") && 4*count(some, func(u *url) bool { return isPhrase(n.next(u, 0)) }) > len(some):
		n.endless.cause, n.isEndless = views, func(rest []string) bool { return rest[0] != "" }
	case n.hasCalendar(some, year):
		n.endless.cause, n.isEndless = dates, func(rest []string) bool { return dateIn(rest) != 0 }
	}
	return slices.DeleteFunc(urls, func(u *url) bool { return n.endlessGroup(u.segments[n.depth:]) != nil })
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
		case "compare":
			return isHash(next) || isHash(u.query) || strings.Contains(next, "..") || (isNumber(next) && isNumber(n.next(u, 1)))
		case "changeset", "revision", "revisions", "rev":
			return isHash(next) || isNumber(next)
		}
		return isHash(next) || isHash(n.next(u, 1)) || isHash(u.query)
	}
	return 10*count(urls, hasOwn) < len(urls) && 4*count(urls, isVersion) >= len(urls)
}

// findFacets finds the names of filters that stand in the path, as in /colour/red/size/9 or /colour-red/size-9.
// There are few of them, each may come first, they follow each other, and their values vary.
func (n *node) findFacets(urls []*url) {
	const most = 12
	first := map[string]int{}
	for _, u := range urls {
		if next := n.next(u, 0); next != "" && !isNumber(next) && !contentWords.isIn(next) {
			first[facetOf(next)]++
		}
	}
	paired, values := map[string]int{}, wordSet{}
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
			values[n.next(u, 1)] = true
		}
	}
	facets, uses := map[string]*group{}, 0
	for name, pairs := range paired {
		if pairs >= max(manyURLs, len(urls)/25) {
			facets[name] = &group{pattern: n.pattern + "/" + name, cause: filters}
			uses += pairs
		}
	}
	if len(facets) >= 2 && len(facets) <= most && len(values) >= manyURLs/2 && 2*uses >= len(urls) {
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

// namesCommits reports whether each of the group's many paths has a commit, and the pattern has a word before it.
func (g *group) namesCommits() bool {
	lacksCommit := func(u *url) bool { return u.found && !isCommit(u.path) }
	return len(g.urls) >= manyURLs && !strings.HasSuffix(g.pattern, "*/*") && !slices.ContainsFunc(g.urls, lacksCommit)
}
