package robotsenforce

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/tarpit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/verify"
)

const (
	defaultRefresh = time.Minute
	defaultGrace   = 24 * time.Hour
	defaultPassFor = 7 * 24 * time.Hour
	verifyWait     = 180 * time.Millisecond // leaves the scheduler room within the promised 200 ms
)

// Action is what is done with a request: "block", "tarpit" or "monitor".
type Action string

const (
	actionBlock   Action = "block"
	actionTarpit  Action = "tarpit"
	actionMonitor Action = "monitor"

	// These two are outcomes only.
	actionThrottle Action = "throttle"
	actionPass     Action = "pass"
)

// Preset names an application whose endless pages are known.
type Preset struct {
	// One of cgit, dokuwiki, forgejo, gitea, gitweb, mediawiki and wordpress.
	Name string `json:"name"`

	// The path under which the whole application lives, such as /git/. Default: /.
	Prefix string `json:"prefix,omitempty"`
}

// Tarpit shapes the slow responses of the tarpit action.
type Tarpit struct {
	// How long a response lasts. Default: 2m.
	Duration caddy.Duration `json:"duration,omitempty"`

	// The pause between its few bytes. Default: 2s.
	Interval caddy.Duration `json:"interval,omitempty"`

	// How many responses are held at once; the rest are blocked.
	// Default: 10000, and at most half the open-file limit.
	MaxConns int `json:"max_conns,omitempty"`

	// The same for one IPv4 address or IPv6 /64. Default: 32.
	MaxPerIP int `json:"max_per_ip,omitempty"`
}

func (t *Tarpit) config() tarpit.Config {
	t = cmp.Or(t, new(Tarpit))
	return tarpit.Config{
		Duration: cmp.Or(time.Duration(t.Duration), 2*time.Minute),
		Interval: cmp.Or(time.Duration(t.Interval), 2*time.Second),
		MaxConns: cmp.Or(t.MaxConns, 10_000),
		MaxPerIP: cmp.Or(t.MaxPerIP, 32),
	}
}

// CrawlDelay says how strictly Crawl-delay is enforced.
type CrawlDelay struct {
	// How many requests a bot may make back to back. Default: 3.
	Burst int `json:"burst,omitempty"`
}

func (c *CrawlDelay) burst() int {
	if c == nil {
		return 0
	}
	return cmp.Or(c.Burst, engine.DefaultBurst)
}

// Verify says where to learn a bot's real addresses.
type Verify struct {
	// A map from a client's name to the URL or file of its address ranges.
	// Default: the lists that operators publish.
	Ranges map[string]string `json:"ranges,omitempty"`

	// The DNS server to ask, as host or host:port. Default: the system's.
	Resolver string `json:"resolver,omitempty"`

	// Whether to refuse a client whose name is proven false on every path that is not exempt.
	// Default: false, and it is refused only what its name's group or * disallows.
	RefuseSpoofed bool `json:"refuse_spoofed,omitempty"`
}

func (v *Verify) config(p *policy.Policy) (verify.Config, error) {
	repl := caddy.NewReplacer()
	c := verify.Config{Ranges: map[string]string{}, Resolver: repl.ReplaceKnown(v.Resolver, ""), Wait: verifyWait}
	for name, place := range v.Ranges {
		client, known := p.Named(name)
		if !known {
			return c, fmt.Errorf("verify: ranges: no client is named %q; teach it first with the bot option", name)
		}
		c.Ranges[client.Name] = repl.ReplaceKnown(place, "")
	}
	return c, nil
}

// Ban says when an address is banned, and for how long.
type Ban struct {
	// How many strikes earn a ban. Each disallowed request is one. Default: 10.
	After int `json:"after,omitempty"`

	// The time within which they must fall. Default: 10m.
	Within caddy.Duration `json:"within,omitempty"`

	// How long a ban lasts, a trap's too. Default: 1h.
	Duration caddy.Duration `json:"duration,omitempty"`
}

func (b *Ban) limit() store.Limit {
	if b == nil {
		return store.Limit{}
	}
	return store.Limit{After: cmp.Or(b.After, 10), Within: cmp.Or(time.Duration(b.Within), 10*time.Minute)}
}

func (b *Ban) duration() time.Duration {
	b = cmp.Or(b, new(Ban))
	return cmp.Or(time.Duration(b.Duration), engine.DefaultBanFor)
}

// Store chooses where strikes, bans and Crawl-delay rate limits are kept.
type Store struct {
	// If set, they are shared with other nodes through Redis or Valkey.
	Redis *Redis `json:"redis,omitempty"`
}

// Redis names the server of a fleet.
type Redis struct {
	// A redis:// or rediss:// URL. If it has a password, keep it in a file: {file./etc/caddy/redis-url}.
	URL string `json:"url"`

	// What every key starts with. Fleets that share a server need their own. Default: robots_enforce.
	Prefix string `json:"prefix,omitempty"`
}

func (r *Redis) expand() (url, prefix string, err error) {
	repl := newSecrets()
	url, prefix = repl.ReplaceKnown(r.URL, ""), repl.ReplaceKnown(r.Prefix, "")
	if repl.fileErr != nil {
		return "", "", fmt.Errorf("store: %w", repl.fileErr)
	}
	if url == "" {
		return "", "", errors.New("store: the Redis URL is empty; if it is a placeholder, check that its variable is set")
	}
	return url, prefix, nil
}

// Challenge shapes the page with the button.
type Challenge struct {
	// Whether to ask on links from the site's own pages too. Default: false.
	Always bool `json:"always,omitempty"`

	// How long a pass lasts. Default: 7d.
	Duration caddy.Duration `json:"duration,omitempty"`

	// The same as the handler's page. Set only one of the two.
	Page string `json:"page,omitempty"`

	// The same as the handler's key. Set only one of the two.
	Key string `json:"key,omitempty"`
}

func (c *Challenge) mode() engine.ChallengeMode {
	switch {
	case c == nil:
		return engine.AskNever
	case c.Always:
		return engine.AskAlways
	}
	return engine.AskOnEntry
}

// PagesOnly names the clients that may have any disallowed answer but a page.
type PagesOnly struct {
	// Kinds of client. Default: script, app and tool.
	Kinds []string `json:"kinds,omitempty"`
}

func (p *PagesOnly) kinds() []string {
	switch {
	case p == nil:
		return nil
	case len(p.Kinds) == 0:
		return []string{agent.Script.String(), agent.App.String(), agent.Tool.String()}
	}
	return p.Kinds
}

// policyConfig returns the options that shape the file and name clients.
func (h *Handler) policyConfig() policy.Config {
	config := policy.Config{
		Bind:      h.Bind,
		PagesOnly: h.PagesOnly.kinds(),
		Spare:     h.Spare,
		Disallow:  h.Disallow,
		Bots:      h.Bots,
		NoRepair:  h.Repair != nil && !*h.Repair,
		Trap:      h.Trap,
		Grace:     h.grace(),
	}
	for _, use := range h.Presets {
		config.Presets = append(config.Presets, preset.Use(use))
	}
	if h.Action == actionMonitor {
		config.Grace = 0
	}
	return config
}

func (h *Handler) grace() time.Duration {
	if h.Grace == nil {
		return defaultGrace
	}
	return time.Duration(*h.Grace)
}

// engineOptions returns the options that the rules go by. The policy must have been made.
func (h *Handler) engineOptions() engine.Options {
	return engine.Options{
		Policy:        h.policy,
		Tarpit:        h.Action == actionTarpit,
		RefuseSpoofed: h.Verify != nil && h.Verify.RefuseSpoofed,
		Challenge:     h.Challenge.mode(),
		Burst:         h.CrawlDelay.burst(),
		Strikes:       h.Ban.limit(),
		BanFor:        h.Ban.duration(),
	}
}

// checkOptions finds the mistakes that need no running server to be seen, and that policy.New does not look for.
func (h *Handler) checkOptions() error {
	if !slices.Contains([]Action{"", actionBlock, actionTarpit, actionMonitor}, h.Action) {
		return fmt.Errorf("unknown action %q: write block, tarpit or monitor", h.Action)
	}
	if h.Status != 0 && (h.Status < 400 || h.Status > 599) {
		return fmt.Errorf("status: %d is no refusal: write a code from 400 to 599", h.Status)
	}
	if slices.ContainsFunc(h.ExemptRaw, func(set caddy.ModuleMap) bool { return len(set) == 0 }) {
		return errors.New("exempt: an empty set of matchers would exempt everything: write, for example, exempt { path /api/* }")
	}
	if c := h.Challenge; c != nil && ((c.Page != "" && h.Page != "") || (c.Key != "" && h.Key != "")) {
		return errors.New("page or key is given twice: write it either inside challenge or outside")
	}

	pit, strikes := h.Tarpit.config(), h.Ban.limit()
	for _, option := range []struct {
		name  string
		value int64
	}{
		{"refresh", int64(h.Refresh)},
		{"grace", int64(h.grace())},
		{"tarpit: duration", int64(pit.Duration)},
		{"tarpit: interval", int64(pit.Interval)},
		{"tarpit: max_conns", int64(pit.MaxConns)},
		{"tarpit: max_per_ip", int64(pit.MaxPerIP)},
		{"crawl_delay: burst", int64(h.CrawlDelay.burst())},
		{"ban: after", int64(strikes.After)},
		{"ban: within", int64(strikes.Within)},
		{"ban: duration", int64(h.Ban.duration())},
		{"capacity: requests", int64(cmp.Or(h.Capacity, new(Capacity)).Requests)},
		{"capacity: wait", int64(cmp.Or(h.Capacity, new(Capacity)).Wait)},
		{"challenge: duration", int64(cmp.Or(h.Challenge, new(Challenge)).Duration)},
	} {
		if option.value < 0 {
			return fmt.Errorf("%s must not be negative", option.name)
		}
	}
	return nil
}

// warnOfIdleOptions points out options that are valid, but probably do not do what was meant.
func (h *Handler) warnOfIdleOptions() {
	if h.Tarpit != nil && h.Action == "" {
		h.app.warnings.OfConfig("the tarpit options have no effect unless the action is tarpit: write `robots_enforce tarpit`")
	}
	for _, word := range slices.Concat(h.Spare, h.Disallow) {
		_, known := h.policy.Named(word)
		if _, err := agent.ParseKind(word); err != nil && !known {
			h.log.Warn("neither a kind nor a known client; it is taken as a bot's name", zap.String("name", word))
		}
	}
}
