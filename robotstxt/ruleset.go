package robotstxt

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// pattern is a compiled rule.
type pattern struct {
	prefix          string    // the text before the first wildcard
	literals        []string  // the text after each wildcard
	bigrams         bigramSet // of the literals
	onlyPunctuation bool      // the literals hold no letter or digit
	anchored        bool      // the rule ends in "$"
	kind            patternKind
	priority        int // of two patterns that match, the higher decides
	rule            Rule
}

// patternKind says how a pattern was derived from its rule.
type patternKind uint8

const (
	asWritten   patternKind = iota
	indexFolder             // the folder of an allowed index page
	ruleAlias               // an Allow rule as a server would clean it; it matches only paths that were cleaned too
)

var noPattern pattern

// bigramSet is a Bloom filter of the pairs of neighbouring bytes in a text.
// It rules out most wildcard patterns without a search.
type bigramSet uint64

func bigramsOf(s string) (set bigramSet) {
	for i := 1; i < len(s); i++ {
		set |= 1 << ((s[i-1]*7 + s[i]) % 64)
	}
	return set
}

func compile(rule Rule, text string) pattern {
	p := pattern{rule: rule}
	body, anchored := strings.CutSuffix(text, "$")
	length := len(text) - len(body)
	parts := strings.Split(body, "*")
	for i, part := range parts {
		parts[i] = urlpath.Normal(part)
		length += len(parts[i])
	}
	length += len(parts) - 1

	p.prefix = parts[0]
	p.anchored = anchored && !strings.HasSuffix(body, "*")
	p.literals = slices.DeleteFunc(parts[1:], func(literal string) bool { return literal == "" })
	for _, literal := range p.literals {
		p.bigrams |= bigramsOf(literal)
	}
	p.onlyPunctuation = !strings.ContainsFunc(strings.Join(p.literals, ""), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	p.priority = 2 * length
	if !rule.Disallow {
		p.priority++
	}
	return p
}

// ruleSet is the rules under one run of User-agent lines, indexed by their
// prefixes so that a path meets only the rules that could match it.
type ruleSet struct {
	firstOffset int // of the first rule's line; 0 while there is none
	patterns    []pattern
	prefixes    []string // sorted
	buckets     []bucket // one for each prefix
}

// bucket is the patterns that share a prefix, highest priority first.
type bucket struct {
	patterns []pattern
	parent   *bucket // the bucket with the longest prefix of this one's prefix
}

func (s *ruleSet) add(l line) {
	if s.firstOffset == 0 {
		s.firstOffset = l.offset
	}
	if l.value == "" {
		return
	}
	rule := Rule{Disallow: l.key == keyDisallow, Pattern: l.value, Line: l.number}
	written := compile(rule, l.value)
	s.patterns = append(s.patterns, written)
	if rule.Disallow {
		return
	}

	// Google takes "Allow: /a/index.html" to allow "/a/" as well.
	i := strings.LastIndexByte(l.value, '/')
	if i >= 0 && strings.HasPrefix(l.value[i:], "/index.htm") {
		p := compile(rule, l.value[:i+1]+"$")
		p.kind = indexFolder
		s.patterns = append(s.patterns, p)
	}
	// The "x" stands for the rest of the path, so that "/a/." is not resolved to "/a/".
	for _, alias := range urlpath.Aliases(l.value + "x") {
		p := compile(rule, strings.TrimSuffix(alias, "x"))
		p.priority, p.kind = written.priority, ruleAlias
		s.patterns = append(s.patterns, p)
	}
}

func (s *ruleSet) index() {
	slices.SortFunc(s.patterns, func(a, b pattern) int {
		return cmp.Or(strings.Compare(a.prefix, b.prefix), b.priority-a.priority, a.rule.Line-b.rule.Line)
	})
	for rest := s.patterns; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].prefix == rest[0].prefix {
			n++
		}
		s.prefixes = append(s.prefixes, rest[0].prefix)
		s.buckets = append(s.buckets, bucket{patterns: rest[:n]})
		rest = rest[n:]
	}
	for i := 1; i < len(s.buckets); i++ {
		s.buckets[i].parent = s.buckets[i-1].ancestorOf(s.prefixes[i])
	}
}

// longestPrefix returns the bucket with the longest prefix of path, or nil.
// In sorted order, that is the last one before path or one of its ancestors.
func (s *ruleSet) longestPrefix(path string) *bucket {
	after := sort.Search(len(s.prefixes), func(i int) bool { return s.prefixes[i] > path })
	if after == 0 {
		return nil
	}
	return s.buckets[after-1].ancestorOf(path)
}

// ancestorOf returns the first of b and its ancestors whose prefix starts s, or nil.
func (b *bucket) ancestorOf(s string) *bucket {
	for b != nil && !strings.HasPrefix(s, b.patterns[0].prefix) {
		b = b.parent
	}
	return b
}
