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
	// fewURLs are enough where the words in them leave no doubt.
	fewURLs  = 5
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
		isAction := historyWords[word] && len(with) >= fewURLs && count(with, func(u *url) bool { return isCommit(u.target) }) > 0
		matters := isFrontPage || isAction || len(with) >= max(manyURLs, len(urls)/200) || shareOf(with) >= 0.02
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
	byChildren, byGrandchildren := n.alike(byWord, 1, actions), n.alike(byWord, 2, actions)
	// A listing has many queries, and nothing below it.
	isListing := func(word string) bool {
		with := byWord[word]
		isLast := 2*count(with, func(u *url) bool { return n.next(u, 1) == "" }) > len(with)
		return isLast && len(with) >= manyURLs && word != "" && !hasSuffix(word, scripts)
	}
	hasListings := n.depth > 0 && actions == 0 && count(words, isListing) >= 4
	return slices.DeleteFunc(words, func(word string) bool {
		return word == wildcard || byChildren[word] || byGrandchildren[word] || (hasListings && isListing(word))
	})
}

// alike returns the words that share with others the segments that follow at this distance.
func (n *node) alike(byWord map[string][]*url, distance, actions int) wordSet {
	const sampled = 200
	followers := map[string][]string{}
	leaders := map[string]int{} // how many of the words each follower comes after
	for word, with := range byWord {
		for _, u := range spread(with, sampled) {
			if next := n.next(u, distance); next != "" && !isNumber(next) && !slices.Contains(followers[word], next) {
				followers[word] = append(followers[word], next)
				leaders[next]++
				if word == wildcard { // which stands for many
					leaders[next] += 2
				}
			}
		}
	}
	names := wordSet{}
	for word, own := range followers {
		shared := filter(own, func(next string) bool { return leaders[next] >= 2 })
		some := spread(byWord[word], sampled)
		takesCommit := 2*count(some, func(u *url) bool { return isCommit(n.next(u, 1)) }) > len(some)
		if actions >= 2 || historyWords[word] || takesCommit {
			// Actions such as blame and log share their files too, but only a repository is followed by actions.
			names[word] = count(shared, historyWords.has) >= 3
			continue
		}
		usual := count(some, func(u *url) bool { return leaders[n.next(u, distance)] >= 4 })
		names[word] = 2*usual > len(some) || len(shared) >= max(3, len(own)/2) || count(shared, historyWords.has) >= 3
	}
	return names
}
