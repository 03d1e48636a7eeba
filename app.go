package robotsenforce

import (
	"encoding/json"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/admin"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/warnings"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/verify"
)

func init() {
	caddy.RegisterModule(new(app))
}

// app owns what the handlers of one config share. It has no options, and the first handler loads it.
//
// Caddy provisions one module at a time, so only what is read while a config loads needs the lock.
type app struct {
	ctx      caddy.Context
	config   *process.Config
	log      *zap.Logger
	metrics  *metrics.Metrics
	warnings *warnings.Set
	sources  *source.Manager
	servers  map[*caddyhttp.Server]*site.Site

	poolSizes poolSizes
	policies  shared[policy.Policy]
	verifiers shared[verify.Verifier]
	keys      shared[challenge.Keys]
	pages     shared[challenge.Page]

	mu       sync.Mutex
	handlers []*Handler
}

// CaddyModule returns the Caddy module information.
func (*app) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "robots_enforce", New: func() caddy.Module { return new(app) }}
}

// appOf returns the app of a config that is loading.
func appOf(ctx caddy.Context) (*app, error) {
	loaded, err := ctx.App(admin.AppID)
	if err != nil {
		return nil, err
	}
	return loaded.(*app), nil
}

// Provision implements caddy.Provisioner.
func (a *app) Provision(ctx caddy.Context) (err error) {
	a.ctx = ctx
	a.log = ctx.Logger(new(Handler)) // whose name operators filter by
	a.policies = shared[policy.Policy]{}
	a.verifiers = shared[verify.Verifier]{}
	a.keys = shared[challenge.Keys]{}
	a.pages = shared[challenge.Page]{}
	a.poolSizes = poolSizes{}
	a.servers = map[*caddyhttp.Server]*site.Site{}
	a.warnings = warnings.New(a.log, process.Now)

	a.config, err = process.Join(ctx, a.log)
	if err != nil {
		return err
	}
	if err := a.openSources(); err != nil {
		return err
	}

	a.metrics = metrics.New(a)
	return ctx.GetMetricsRegistry().Register(a.metrics)
}

// Start implements caddy.App. Requests may come before it.
func (a *app) Start() error {
	a.warnOfDoubledSites()
	go a.rotateActivity()
	a.sources.Start()
	return nil
}

// rotateActivity ends with the config.
func (a *app) rotateActivity() {
	for timeout.Sleep(a.ctx, activity.Period) {
		for _, h := range a.sites() {
			h.activity.Rotate(process.Now())
		}
	}
}

// Stop implements caddy.App. Requests may still be running, so the work ends in Cleanup.
func (*app) Stop() error { return nil }

// Cleanup implements caddy.CleanerUpper. Caddy also calls it after a failed load.
func (a *app) Cleanup() error {
	if a.sources != nil {
		a.sources.Close()
	}
	for _, verifier := range a.verifiers {
		verifier.Close()
	}
	if a.config != nil {
		a.config.Leave()
	}
	return nil
}

func (a *app) siteOf(server *caddyhttp.Server) *site.Site {
	if a.servers[server] == nil {
		a.servers[server] = site.New(a.ctx, server, a.warnings)
	}
	return a.servers[server]
}

func (a *app) warnOfDoubledSites() {
	for server := range a.servers {
		for _, name := range site.DoubledSites[*Handler](server) {
			a.warnings.OfConfig("the site " + name + " has more than one robots_enforce; their options do not add up, " +
				"and each refuses by itself. Write one, and use a snippet with {block} to share options between sites")
		}
	}
}

func (a *app) add(h *Handler) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handlers = append(a.handlers, h)
}

// sites returns the handlers that have been provisioned. The caller must not change the list.
func (a *app) sites() []*Handler {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.handlers
}

// shared holds values that sites with equal options have in common. The keys are those options as JSON.
type shared[T any] map[string]*T

// get returns the value for the options. It calls open if there is none yet.
func (s shared[T]) get(options any, open func() (*T, error)) (*T, error) {
	key, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	if value := s[string(key)]; value != nil {
		return value, nil
	}
	value, err := open()
	if err == nil {
		s[string(key)] = value
	}
	return value, err
}

// Interface guards
var (
	_ caddy.App          = (*app)(nil)
	_ caddy.Provisioner  = (*app)(nil)
	_ caddy.CleanerUpper = (*app)(nil)
	_ admin.App          = (*app)(nil)
)
