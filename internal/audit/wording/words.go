// Package wording writes numbers, and text from logs, for people to read.
package wording

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Sentences collects the ones that apply.
type Sentences []string

// Add adds a sentence if it applies.
func (s *Sentences) Add(applies bool, format string, args ...any) {
	if applies {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

func (s Sentences) String() string { return strings.Join(s, " ") }

// Comma writes 1,234.
func Comma[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Plural writes "1 request" or "2 requests".
func Plural[N int | int64](n N, noun string) string {
	return Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// Percent never rounds to all or nothing.
func Percent(share float64) string {
	switch {
	case 0 < share && share < 0.01:
		return "<1%"
	case 0.99 < share && share < 1-1e-9:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Head returns at most the first n items.
func Head[T any](items []T, n int) []T { return items[:min(n, len(items))] }
