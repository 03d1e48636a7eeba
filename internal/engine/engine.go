// Package engine holds every rule: to whom robots.txt applies, traps, strikes, bans, rate limits, identity and the challenge.
//
// It knows nothing of Caddy or of logs, and reads no clock. The handler, check and audit all ask it,
// so they cannot disagree. Start with [Engine.Judge].
package engine

import (
	"context"
	"net/netip"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// DefaultBurst is the Burst of a crawl_delay that sets none.
const DefaultBurst = 3

// DefaultBanFor is how long a ban lasts unless the operator says otherwise.
const DefaultBanFor = time.Hour

// Options are the operator's choices, with the defaults filled in.
type Options struct {
	Policy *policy.Policy

	Tarpit        bool // violations are held, and not only blocked
	RefuseSpoofed bool
	Challenge     ChallengeMode

	// Burst is how many requests a bot may make back to back. With 0, Crawl-delay is not enforced.
	Burst int
	// Strikes is how many strikes earn a ban. With the zero Limit, none are counted.
	Strikes store.Limit
	// BanFor is how long a ban lasts.
	BanFor time.Duration
}

// ChallengeMode says when a browser is asked to press the button.
type ChallengeMode uint8

// The modes.
const (
	AskNever   ChallengeMode = iota
	AskOnEntry               // when it comes to a disallowed page from outside the site
	AskAlways                // on links from the site's own pages too
)

// Bans reports whether the options make and honour bans.
func (o Options) Bans() bool { return o.Policy.SetsTrap() || o.countsStrikes() }

// NeedsStore reports whether the options remember anything from one request to the next.
func (o Options) NeedsStore() bool { return o.Bans() || o.Burst > 0 }

// MayAsk reports whether a client can ever be shown the button.
func (o Options) MayAsk() bool {
	return o.Challenge != AskNever || o.Bans() || o.Policy.KeepsFromPagesOnly(agent.App)
}

func (o Options) countsStrikes() bool { return o.Strikes.After > 0 }

// Files gives the copy of robots.txt that is in force for an origin, or nil if there is none.
type Files interface {
	// Peek never waits.
	Peek(urlpath.Origin) *source.Copy
	// Get may wait for an origin's first copy.
	Get(context.Context, urlpath.Origin) *source.Copy
	// Confirm comes before a refusal. It reports whether crawlers are given this very copy now.
	Confirm(context.Context, urlpath.Origin) (c *source.Copy, confirmed bool)
}

// OneFile returns Files that have the same version for every origin, or none if v is nil.
func OneFile(v *policy.Version) Files {
	if v == nil {
		return oneFile{}
	}
	return oneFile{&source.Copy{Version: v}}
}

type oneFile struct{ copy *source.Copy }

func (f oneFile) Peek(urlpath.Origin) *source.Copy                 { return f.copy }
func (f oneFile) Get(context.Context, urlpath.Origin) *source.Copy { return f.copy }

func (f oneFile) Confirm(context.Context, urlpath.Origin) (*source.Copy, bool) { return f.copy, true }

// Verifier checks whether an address belongs to the operator of a client.
type Verifier interface {
	Check(context.Context, *agent.Client, netip.Addr) agent.Identity
}

// Engine judges requests. It is safe for concurrent use.
type Engine struct {
	Options
	files    Files
	store    store.Store
	verifier Verifier
	bans     bool                           // Options.Bans, which every request asks for
	presses  *otter.Cache[press, time.Time] // nil without bans
}

// New returns an Engine. The store may be nil unless the options need one. With a nil verifier, no identity is checked.
func New(options Options, files Files, store store.Store, verifier Verifier) *Engine {
	e := &Engine{Options: options, files: files, store: store, verifier: verifier, bans: options.Bans()}
	if e.bans {
		e.presses = otter.Must(&otter.Options[press, time.Time]{MaximumSize: maxPresses})
	}
	return e
}
