package robotsenforce

import (
	"cmp"
	"fmt"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
)

// Capacity puts a queue in front of the application, in which people go ahead of a flood.
type Capacity struct {
	// How many pages the application works on at once. Default: the module finds the number.
	Requests int `json:"requests,omitempty"`

	// How long a request may wait for its turn. Default: 5s.
	Wait caddy.Duration `json:"wait,omitempty"`

	// Sites that name one pool share it, and must give it the same size or none. Default: a pool for this site alone.
	Pool string `json:"pool,omitempty"`
}

// poolSizes is the size of each pool of one config.
type poolSizes map[string]int

func (sizes poolSizes) add(pool string, size int) error {
	if other, taken := sizes[pool]; taken && other != size {
		return fmt.Errorf("capacity: another site gives the pool %q another size: give both the same number or none, or name another pool", pool)
	}
	sizes[pool] = size
	return nil
}

// openPool takes over the pool of the config before, and with it the count of what is in flight.
func (h *Handler) openPool(caddy.Context) error {
	if h.Capacity == nil {
		return nil
	}
	name := h.poolName()
	if err := h.app.poolSizes.add(name, h.Capacity.Requests); err != nil {
		return err
	}
	credits, err := process.Acquire(h.app.config, process.Key{Kind: "credits"}, func() (*capacity.Credits, error) {
		return capacity.NewCredits(), nil
	})
	if err != nil {
		return err
	}
	h.pool, err = process.Acquire(h.app.config, process.Key{Kind: "pool", Name: name}, func() (*capacity.Pool, error) {
		return capacity.NewPool(capacity.Config{
			Lanes:      engine.CapacityLanes(),
			Credits:    credits,
			BeforeWait: site.ExtendTimeouts,
			OnOverload: func(o capacity.Overload) { reportOverload(name, o) },
			OnRecovery: func(o capacity.Overload) { reportRecovery(name, o) },
		}), nil
	})
	if err != nil {
		return err
	}
	// At a reload, requests go on waiting. A Caddy that stops would wait for them, or cut them off.
	h.server.RegisterOnShutdown(func() {
		if caddy.Exiting() {
			h.pool.Drain()
		}
	})
	return nil
}

func (h *Handler) poolName() string { return cmp.Or(h.Capacity.Pool, h.name) }

func reportOverload(pool string, o capacity.Overload) {
	lane := engine.Lane(o.Lane).String()
	process.Log(logName).Warn("the site is overloaded, so some requests are turned away; run `caddy robots status` to see whose",
		zap.String("pool", pool), zap.String("lane", lane), zap.String("path", o.Path))
	process.Emit("overloaded", map[string]any{"pool": pool, "lane": lane, "path": o.Path})
}

func reportRecovery(pool string, o capacity.Overload) {
	process.Log(logName).Info("the site has recovered, and has turned nobody away for a minute",
		zap.String("pool", pool), zap.Int64("turned_away", o.TurnedAway), zap.Duration("duration", o.Lasted))
	process.Emit("recovered", map[string]any{"pool": pool, "turned_away": o.TurnedAway, "seconds": o.Lasted.Seconds()})
}
