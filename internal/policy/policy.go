// Package policy makes the robots.txt that is served, and says what that file means for one request.
// It does no I/O and keeps no state. To whom the file applies is for the engine to say.
package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
)

// Config holds the options that bear on a decision, as the operator wrote them.
type Config struct {
	Bind      []string // kinds
	PagesOnly []string // kinds
	Spare     []string // kinds or names
	Disallow  []string // kinds or names
	Presets   []preset.Use
	Bots      map[string]string // name to kind
	NoRepair  bool
	Trap      string
	Grace     time.Duration
}

// Policy is a checked Config. It is safe for concurrent use.
type Policy struct {
	*agent.Identifier

	bound       kindSet
	pagesOnly   kindSet
	sparedKinds kindSet
	sparedNames []string
	disallowed  []string
	presets     []preset.Use
	noRepair    bool
	trap        string
	trapStart   string // the start of its first segment, up to any escape
	grace       time.Duration
}

type kindSet uint16

func (s kindSet) has(k agent.Kind) bool { return s&(1<<k) != 0 }
func (s *kindSet) add(k agent.Kind)     { *s |= 1 << k }

var errBrowser = errors.New("robots.txt never binds a browser; challenge and trap can stop a scraper that poses as one")

// New checks a Config. An error starts with the name of the option at fault.
func New(c Config) (*Policy, error) {
	kinds, err := parseBots(c.Bots)
	if err != nil {
		return nil, fmt.Errorf("bot: %w", err)
	}
	p := &Policy{Identifier: agent.NewIdentifier(kinds), presets: c.Presets, noRepair: c.NoRepair, grace: c.Grace}

	p.bound, err = parseKinds(c.Bind)
	if err != nil {
		return nil, fmt.Errorf("bind: %w", err)
	}
	p.pagesOnly, err = parseKinds(c.PagesOnly)
	if err != nil {
		return nil, fmt.Errorf("pages_only: %w", err)
	}
	for _, word := range c.Spare {
		if err := p.spare(word); err != nil {
			return nil, fmt.Errorf("spare: %w", err)
		}
	}
	for _, word := range c.Disallow {
		if err := p.disallow(word); err != nil {
			return nil, fmt.Errorf("disallow: %w", err)
		}
	}
	for _, use := range c.Presets {
		if _, err := use.Text(); err != nil {
			return nil, fmt.Errorf("preset: %w", err)
		}
	}
	if c.Trap != "" {
		if err := checkTrap(c.Trap); err != nil {
			return nil, fmt.Errorf("trap: %w", err)
		}
		p.trap = urlpath.Normal(c.Trap)
		p.trapStart, _, _ = strings.Cut(p.trap[1:], "/")
		p.trapStart, _, _ = strings.Cut(p.trapStart, "%")
	}
	return p, nil
}

// Binds reports whether the bind option names the kind.
func (p *Policy) Binds(kind agent.Kind) bool { return p.bound.has(kind) }

// KeepsFromPagesOnly reports whether the pages_only option names the kind.
func (p *Policy) KeepsFromPagesOnly(kind agent.Kind) bool { return p.pagesOnly.has(kind) }

// Spares reports whether the spare option names the client or its kind.
func (p *Policy) Spares(c *agent.Client) bool {
	return p.sparedKinds.has(c.Kind) || slices.ContainsFunc(p.sparedNames, func(name string) bool {
		return strings.EqualFold(c.Name, name) || containsFold(c.Names, name)
	})
}

// Presets returns the presets whose lines are added to the file.
func (p *Policy) Presets() []preset.Use { return p.presets }

// SetsTrap reports whether the trap option is set.
func (p *Policy) SetsTrap() bool { return p.trap != "" }

func parseBots(bots map[string]string) (map[string]agent.Kind, error) {
	kinds := map[string]agent.Kind{}
	for _, name := range slices.Sorted(maps.Keys(bots)) {
		kind, err := agent.ParseKind(bots[name])
		if err := errors.Join(agent.CheckName(name), err); err != nil {
			return nil, err
		}
		kinds[name] = kind
	}
	return kinds, nil
}

// parseKinds reads kinds to which the * group is to apply.
func parseKinds(words []string) (kindSet, error) {
	var kinds kindSet
	for _, word := range words {
		kind, err := agent.ParseKind(word)
		if err != nil {
			return 0, err
		}
		if kind == agent.Browser {
			return 0, errBrowser
		}
		kinds.add(kind)
	}
	return kinds, nil
}

func (p *Policy) spare(word string) error {
	// A word may be both: some clients call themselves "Crawler" or "Feed".
	p.sparedNames = append(p.sparedNames, word)
	if kind, err := agent.ParseKind(word); err == nil {
		p.sparedKinds.add(kind)
		return nil
	}
	return agent.CheckShownName(word)
}

func (p *Policy) disallow(word string) error {
	names, err := p.namesFor(word)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !containsFold(p.disallowed, name) && !p.Spares(p.clientNamed(name)) {
			p.disallowed = append(p.disallowed, name)
		}
	}
	return nil
}

// namesFor returns the robots.txt names that a kind or a name stands for.
func (p *Policy) namesFor(word string) ([]string, error) {
	kind, err := agent.ParseKind(word)
	switch {
	case err != nil:
		return []string{word}, checkName(word)
	case kind == agent.Browser:
		return nil, errBrowser
	}
	return p.Listed(kind), nil
}

func checkName(word string) error {
	if strings.HasPrefix(word, "/") || strings.Contains(word, ",") {
		return fmt.Errorf("%q is neither a kind nor a bot's name: write, for example, ai or GPTBot, with spaces between several", word)
	}
	return agent.CheckName(word)
}

func checkTrap(path string) error {
	switch {
	case !strings.HasPrefix(path, "/") || path == "/":
		return fmt.Errorf("%q must be a path that no person visits, such as /no-bots/", path)
	case strings.ContainsAny(path, "*$#? ") || strings.ContainsFunc(path, unicode.IsControl) || urlpath.Aliases(path) != nil:
		return fmt.Errorf("%q must be a plain path, without wildcards, query, spaces, dots or double slashes", path)
	case IsAlwaysAllowed(path) || path == "/.well-known":
		return fmt.Errorf("%q is always allowed, so it cannot be a trap", path)
	}
	return nil
}

// clientNamed returns the known client with that name, or one that goes by this name alone.
func (p *Policy) clientNamed(name string) *agent.Client {
	if c, ok := p.Named(name); ok {
		return c
	}
	return &agent.Client{Name: name, Kind: agent.Crawler, Names: []string{name}}
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}
