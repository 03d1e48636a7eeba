package costs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	manyURLs = 20 // show a pattern
	fewURLs  = 5  // are the least that a rule is made for
	maxDepth = 10
	// fewestNames is how many like words it takes to see names in them. Fewer may be the application's own.
	fewestNames, manyNames = 4, 15
	// maxKeywords is how many words in a path may divide it from others. What follows is seldom more than a file's name.
	maxKeywords = 3
	// wildcard stands for any segment. No segment is spelled like it, because targets are escaped.
	wildcard = "*"

	// A word is a keyword if it leads to this share of a node's URLs, or of the whole load.
	keywordURLs, keywordLoad = 0.005, 0.02
	// treeSample is how many URLs are looked at where all would take too long.
	treeSample = 200
)

// A node stands for the paths that start alike. Its children divide them by their next segment.
type node struct {
	pattern  string // such as /*/*/blame
	depth    int    // how many segments that is
	children map[string]*node

	keywords   int  // on the way here: how many words divided the paths
	afterNames bool // a wildcard is on the way here
	isHistory  bool // it ends in a word such as blame
}

// find returns the last node on the way of a path.
func (n *node) find(segments []string) *node {
	for _, segment := range segments {
		child := cmp.Or(n.children[stemOf(segment)], n.children[wildcard])
		if child == nil {
			break
		}
		n = child
	}
	return n
}

// grow builds the tree below n for the URLs that reach it.
func (n *node) grow(urls []*url) {
	urls = slices.DeleteFunc(urls, func(u *url) bool { return len(u.segments) == n.depth })
	some := spread(urls, treeSample)
	leadsToID := func(u *url) bool { return isNumber(n.next(u, 0)) || isHash(n.next(u, 1)) || isHash(n.next(u, 2)) }
	goesOn := n.keywords < maxKeywords || count(some, leadsToID) >= manyURLs
	if len(urls) == 0 || n.depth == maxDepth || n.isHistory || !goesOn {
		return
	}

	n.children = map[string]*node{}
	for word, with := range n.divide(urls) {
		child := &node{pattern: n.pattern + "/" + word, depth: n.depth + 1, keywords: n.keywords, afterNames: n.afterNames}
		// A repository that is called "compare" has a history of its own below it.
		child.isHistory = historyWords[word] && !mostly(with, func(u *url) bool { return historyWords[n.next(u, 1)] && n.next(u, 1) != "commit" })
		switch {
		case word == wildcard && mostly(with, func(u *url) bool { return isNumber(n.next(u, 0)) }):
			child.afterNames, child.keywords = true, 0 // a numbered record has pages of its own
		case word == wildcard:
			child.afterNames = true
		case !strings.ContainsFunc(word, unicode.IsLetter): // a mere separator
		case n.afterNames, namespaceOf(word) != "":
			child.keywords = maxKeywords
		case len(with) < len(urls):
			child.keywords++
		}
		child.grow(with)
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

// divide sorts URLs by their next segment, if that is a keyword of the application. Names of things go under the wildcard.
func (n *node) divide(urls []*url) map[string][]*url {
	byWord := groupBy(urls, func(u *url) string { return stemOf(n.next(u, 0)) })
	merge := func(names []string) {
		for _, word := range slices.Sorted(slices.Values(names)) {
			if word != wildcard {
				byWord[wildcard] = append(byWord[wildcard], byWord[word]...)
				delete(byWord, word)
			}
		}
	}
	fewest := max(manyURLs, int(keywordURLs*float64(len(urls))))
	merge(filter(slices.Collect(maps.Keys(byWord)), func(word string) bool {
		with := byWord[word]
		matters := word == "" || len(with) >= fewest || shareOf(with) >= keywordLoad || (historyWords[word] && len(with) >= fewURLs)
		return !matters || isNumber(word) || isHash(word)
	}))
	merge(n.alike(byWord, 1))
	merge(n.alike(byWord, 2))
	// Categories are many, or differ in their queries and have nothing below them.
	words := slices.Collect(maps.Keys(byWord))
	areMany := len(words) >= manyNames && !slices.ContainsFunc(words, isHistory)
	listings := filter(words, func(word string) bool {
		isKeyword := word == "" || isHistory(word) || strings.HasSuffix(word, wildcard) || strings.HasSuffix(word, ".php")
		return !isKeyword && (areMany || mostly(byWord[word], func(u *url) bool { return n.next(u, 1) == "" && u.query != "" }))
	})
	if n.depth > 0 && len(listings) >= fewestNames {
		merge(listings)
	}
	return byWord
}

// alike returns the words that name things of one kind, such as repositories: the same segments follow them at this distance.
func (n *node) alike(byWord map[string][]*url, distance int) []string {
	const fewestShared = 3
	followers := map[string][]string{}
	leaders := map[string]int{} // how many of the words each follower comes after
	for word, with := range byWord {
		for _, u := range spread(with, treeSample) {
			if next := stemOf(n.next(u, distance)); next != "" && !isNumber(next) && !slices.Contains(followers[word], next) {
				followers[word] = append(followers[word], next)
				leaders[next]++
			}
		}
	}
	words := slices.Collect(maps.Keys(followers))
	// Actions such as blame and log share their files too, but only a repository is followed by actions.
	areActions := count(words, isHistory) > 1
	areMany := len(words) >= fewestNames || len(byWord[wildcard]) >= manyURLs
	return filter(words, func(word string) bool {
		shared := filter(followers[word], func(next string) bool { return leaders[next] > 1 })
		isAlike := len(shared) >= max(fewestShared, len(followers[word])/2) ||
			mostly(byWord[word], func(u *url) bool { return leaders[stemOf(n.next(u, distance))] >= fewestNames })
		isKeyword := areActions || historyWords[word] || namespaceOf(word) != "" || viewWords[strings.TrimSuffix(word, "-*")]
		return count(shared, isHistory) >= fewestShared || (isAlike && areMany && !isKeyword)
	})
}

func isHistory(word string) bool { return historyWords[word] }
