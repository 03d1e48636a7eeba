package robotsenforce

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/redis"
)

// logName is what Caddy calls the handler's log.
const logName = "http.handlers.robots_enforce"

func (h *Handler) openStore(caddy.Context) (err error) {
	if h.Store == nil && !h.engineOptions().NeedsStore() {
		return nil
	}
	// A store outlives this config, so it is given nothing of it.
	config := store.Config{Log: process.Log(logName), Now: process.Now, OnBan: emitBanned, OnLift: emitLifted}
	if h.Store == nil || h.Store.Redis == nil {
		h.store, err = h.app.acquireMemory("memory", config)
		return err
	}

	url, prefix, err := h.Store.Redis.expand()
	if err != nil {
		return err
	}
	h.store, err = process.Acquire(h.app.config, process.Key{Kind: "redis", Name: prefix + " " + url}, func() (store.Store, error) {
		return redis.New(url, prefix, config)
	})
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	return nil
}

// engineStore returns the store that the rules use. Under monitor,
// would-be bans are kept apart, where they cannot reach a site that blocks.
func (h *Handler) engineStore() (store.Store, error) {
	if h.store == nil || h.Action != actionMonitor {
		return h.store, nil
	}
	log := process.Log(logName).With(zap.String("action", string(actionMonitor)))
	return h.app.acquireMemory("monitor", store.Config{Log: log, Now: process.Now})
}

func (a *app) acquireMemory(name string, config store.Config) (store.Store, error) {
	return process.Acquire(a.config, process.Key{Kind: name}, func() (store.Store, error) { return store.NewMemory(config), nil })
}

// storage returns a new way to Caddy's storage, for one user.
func (a *app) storage() *storage.Storage { return storage.New(storageBackend{a.ctx.Storage()}) }

type storageBackend struct{ certmagic.Storage }

func (s storageBackend) Describe(ctx context.Context, key string) (size int64, modified time.Time, err error) {
	info, err := s.Stat(ctx, key)
	return info.Size, info.Modified, err
}

// The events' names and data are a public format.

func emitBanned(b store.Ban) {
	process.Emit("banned", map[string]any{
		"address": b.Address.String(), "reason": b.Reason.String(), "until": b.Until.Format(time.RFC3339),
		"bot": b.Bot, "host": b.Host, "uri": b.URI,
	})
}

func emitLifted(address clientip.Network) {
	process.Emit("lifted", map[string]any{"address": address.String()})
}

// Stores implements admin.App.
func (a *app) Stores() []store.Store {
	return a.storesOf(func(h *Handler) bool { return h.store != nil })
}

// BanStores implements admin.App.
func (a *app) BanStores() []store.Store {
	return a.storesOf(func(h *Handler) bool { return h.engine.Bans() && h.Action != actionMonitor })
}

func (a *app) storesOf(chosen func(*Handler) bool) (stores []store.Store) {
	for _, h := range a.sites() {
		if chosen(h) && !slices.Contains(stores, h.store) {
			stores = append(stores, h.store)
		}
	}
	return stores
}
