package agent

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is what a client is for. It decides which groups of a robots.txt apply to the client.
type Kind uint8

// The kinds of client. The zero value is the one that is never refused.
const (
	Browser Kind = iota
	App
	Service
	Preview
	Feed
	Tool
	Script
	Crawler
	SEO
	Assistant
	AI
	Search
)

var kindNames = []string{
	"browser", "app", "service", "preview", "feed", "tool",
	"script", "crawler", "seo", "assistant", "ai", "search",
}

// ParseKind returns the kind with the given name, in any case.
func ParseKind(name string) (Kind, error) {
	i := slices.Index(kindNames, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("unknown kind %q: the kinds are %s", name, strings.Join(kindNames, ", "))
	}
	return Kind(i), nil
}

// Kinds returns every kind, in the order of their values.
func Kinds() []Kind {
	kinds := make([]Kind, len(kindNames))
	for i := range kinds {
		kinds[i] = Kind(i)
	}
	return kinds
}

// Crawls reports whether the * rules apply to this kind by default. Such a client
// may be refused without being named, so these kinds are the costly ones to guess.
func (k Kind) Crawls() bool {
	return slices.Contains([]Kind{Script, Crawler, SEO, Assistant, AI, Search}, k)
}

// fetchesOnRequest reports whether this kind fetches only what a person shared or subscribed to.
func (k Kind) fetchesOnRequest() bool { return k == Preview || k == Feed }

func (k Kind) String() string { return kindNames[k] }

// MarshalText writes the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a kind's name.
func (k *Kind) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKind(string(text))
	return err
}
