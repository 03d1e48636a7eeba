// Package robotsenforce is a Caddy handler that turns a site's robots.txt from advice into a rule.
//
// It keeps four promises. Where two pull against each other, the earlier wins.
//
//  1. A person is never locked out. At most, a person has to press one button.
//  2. What is enforced is what is served at /robots.txt.
//  3. In doubt, the request passes and the log says why.
//  4. Every refusal can be explained: which client, which rule, of which version of the file.
package robotsenforce

import (
	"errors"
	"fmt"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/tarpit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/verify"
)

func init() {
	caddy.RegisterModule(new(Handler))
}

// Handler refuses bots the paths that the site's robots.txt disallows to them.
// It needs no configuration.
type Handler struct {
	// What to do with a violation: "block" it, hold it in a "tarpit",
	// or only "monitor" and log it. Default: block.
	Action Action `json:"action,omitempty"`

	// The path of a robots.txt to serve and enforce. Default: the site's own /robots.txt.
	File string `json:"file,omitempty"`

	// Applications whose endless pages are disallowed, by lines that are added to the served file.
	Presets []Preset `json:"presets,omitempty"`

	// How old a copy of the site's own file may get before it is renewed. Default: 1m.
	Refresh caddy.Duration `json:"refresh,omitempty"`

	// How long crawlers may still hold a replaced version of the file. What that
	// version allowed is refused without tarpit, strike or ban. Default: 24h; 0 is off.
	Grace *caddy.Duration `json:"grace,omitempty"`

	// Whether to repair plain mistakes in the file, and serve the repaired text. Default: true.
	Repair *bool `json:"repair,omitempty"`

	// More kinds of client to which the * group applies, whatever they send.
	Bind []string `json:"bind,omitempty"`

	// Kinds or names of clients that are never refused.
	Spare []string `json:"spare,omitempty"`

	// More clients to know, as a map from name to kind.
	Bots map[string]string `json:"bots,omitempty"`

	// Requests that match any of these matcher sets are never refused.
	ExemptRaw caddyhttp.RawMatcherSets `json:"exempt,omitempty" caddy:"namespace=http.matchers"`

	// The status of a refusal, from 400 to 599. Default: 403.
	Status int `json:"status,omitempty"`

	// The plain-text body of a refusal, with placeholders. Default: a pointer to /robots.txt.
	Body string `json:"body,omitempty"`

	// How the tarpit action holds a request.
	Tarpit *Tarpit `json:"tarpit,omitempty"`

	// Kinds or names of clients for which "Disallow: /" is added to the served file.
	Disallow []string `json:"disallow,omitempty"`

	// If set, bots that come sooner than their Crawl-delay get 429.
	CrawlDelay *CrawlDelay `json:"crawl_delay,omitempty"`

	// If set, a bot's address is checked against what its operator publishes.
	Verify *Verify `json:"verify,omitempty"`

	// A path that is disallowed to all in the served file. Whoever asks for it is banned.
	Trap string `json:"trap,omitempty"`

	// If set, an address with too many violations is banned.
	Ban *Ban `json:"ban,omitempty"`

	// Where strikes, bans and Crawl-delay rate limits are kept. Default: in memory.
	Store *Store `json:"store,omitempty"`

	// If set, a browser has to press a button before it gets a disallowed page.
	Challenge *Challenge `json:"challenge,omitempty"`

	// The path of an html/template to show in place of the built-in page
	// with the button, which challenge, capacity, trap and ban all use.
	Page string `json:"page,omitempty"`

	// The secret that signs the button's passes. Keep it in a file: {file./etc/caddy/challenge-key}.
	// Default: one is made, and kept in Redis if there is such a store, or else in Caddy's storage.
	Key string `json:"key,omitempty"`

	// If set, the * group keeps some kinds of client from pages, and from nothing else.
	PagesOnly *PagesOnly `json:"pages_only,omitempty"`

	// If set, the application works on only so many pages at once, and people go ahead of a flood.
	Capacity *Capacity `json:"capacity,omitempty"`

	name     string // of the site, for status and for a pool that has no name of its own
	activity *activity.Site
	app      *app
	log      *zap.Logger
	server   *caddyhttp.Server
	policy   *policy.Policy
	exempt   caddyhttp.MatcherSets
	engine   *engine.Engine
	site     *site.Site
	source   *source.Source

	pool     *capacity.Pool   // nil without capacity
	pit      *tarpit.Pit      // nil unless the action is tarpit
	verifier *verify.Verifier // nil without verify
	store    store.Store      // nil if no option needs one; under monitor the engine has another
	button   *button          // nil if nobody is ever shown it
}

// CaddyModule returns the Caddy module information.
func (*Handler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.robots_enforce", New: func() caddy.Module { return new(Handler) }}
}

// Provision implements caddy.Provisioner.
func (h *Handler) Provision(ctx caddy.Context) (err error) {
	h.server, _ = ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	if h.server == nil {
		return errors.New("robots_enforce works only in the routes of an HTTP server")
	}
	h.app, err = appOf(ctx)
	if err != nil {
		return err
	}
	h.log = h.app.log
	h.site = h.app.siteOf(h.server)
	h.name = h.site.NameNextHandler()
	h.activity = activity.New(process.Now())

	if err := h.loadRules(ctx, h.app.policies); err != nil {
		return err
	}
	h.warnOfIdleOptions()

	steps := []func(caddy.Context) error{h.openStore, h.openSource, h.openVerifier, h.openButton, h.openPool, h.openEngine}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if h.Action == actionTarpit {
		h.pit = tarpit.New(h.Tarpit.config())
		// Cleanup comes too late: a stopping server first waits for its responses.
		h.server.RegisterOnShutdown(h.pit.Close)
	}
	h.app.add(h)
	return nil
}

// loadRules is the part of Provision that reads and writes nothing, and so is all that check and audit need.
func (h *Handler) loadRules(ctx caddy.Context, policies shared[policy.Policy]) (err error) {
	if err := h.checkOptions(); err != nil {
		return err
	}
	config := h.policyConfig()
	h.policy, err = policies.get(config, func() (*policy.Policy, error) { return policy.New(config) })
	if err != nil {
		return err
	}
	punishes := h.engineOptions().Bans() || h.Verify != nil
	if err := h.site.CheckProxies(punishes, h.CrawlDelay != nil); err != nil {
		return err
	}
	return h.loadExempt(ctx)
}

func (h *Handler) loadExempt(ctx caddy.Context) error {
	if h.ExemptRaw == nil {
		return nil
	}
	matchers, err := ctx.LoadModule(h, "ExemptRaw")
	if err == nil {
		err = h.exempt.FromInterface(matchers)
	}
	if err != nil {
		return fmt.Errorf("exempt: %w", err)
	}
	return nil
}

// openVerifier gives each config a new verifier, so that a reload reads range files again.
func (h *Handler) openVerifier(caddy.Context) error {
	if h.Verify == nil {
		return nil
	}
	config, err := h.Verify.config(h.policy)
	if err != nil {
		return err
	}
	h.verifier, err = h.app.verifiers.get(Verify{Ranges: config.Ranges, Resolver: config.Resolver}, func() (*verify.Verifier, error) {
		config.Storage, config.Log, config.Now = h.app.storage(), h.log, process.Now
		return verify.New(config)
	})
	if err != nil {
		return fmt.Errorf("verify: %w", err)
	}
	return nil
}

func (h *Handler) openEngine(caddy.Context) error {
	memory, err := h.engineStore()
	if err != nil {
		return err
	}
	var verifier engine.Verifier
	if h.verifier != nil {
		verifier = h.verifier
	}
	h.engine = engine.New(h.engineOptions(), h.source, memory, verifier)
	return nil
}

// Cleanup implements caddy.CleanerUpper. Caddy also calls it after a failed Provision.
func (h *Handler) Cleanup() error {
	if h.pit != nil {
		h.pit.Close()
	}
	return nil
}

// Interface guards
var (
	_ caddy.Provisioner           = (*Handler)(nil)
	_ caddy.CleanerUpper          = (*Handler)(nil)
	_ caddyhttp.MiddlewareHandler = (*Handler)(nil)
)
