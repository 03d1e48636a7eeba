// Package process holds what outlives a Caddy config: a pool of values that
// survive a reload, and a log and events that follow the running config.
package process

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"
	"go.uber.org/zap"
)

// Now is the module's clock. A test may replace it before the first config loads.
var Now = time.Now

// maxPending bounds the events that wait for the first config to start.
const maxPending = 1000

var (
	pool = caddy.NewUsagePool()

	mu      sync.Mutex // guards what follows, and Config.started
	configs []*Config  // oldest first; during a reload there are two
	pending []event
)

type event struct {
	name string
	data map[string]any
}

// Config is one config's share of the process.
type Config struct {
	ctx     caddy.Context
	log     *zap.Logger
	events  *caddyevents.App
	keys    []Key
	started bool
}

// Join adds a config that is loading. The caller must call Leave.
func Join(ctx caddy.Context, log *zap.Logger) (*Config, error) {
	events, err := ctx.App("events")
	if err != nil {
		return nil, err
	}
	c := &Config{ctx: ctx, log: log, events: events.(*caddyevents.App)}
	// Apps start in any order, and only after all have started is the events app sure to have its subscribers.
	if err := c.events.On("started", c); err != nil {
		return nil, err
	}
	mu.Lock()
	defer mu.Unlock()
	configs = append(configs, c)
	return c, nil
}

// Handle implements caddyevents.Handler, for Caddy's event "started".
func (c *Config) Handle(context.Context, caddy.Event) error {
	mu.Lock()
	c.started = true
	waiting := pending
	pending = nil
	mu.Unlock()
	for _, e := range waiting {
		c.events.Emit(c.ctx, e.name, e.data)
	}
	return nil
}

// Leave releases all that the config has acquired.
func (c *Config) Leave() {
	for _, key := range slices.Backward(c.keys) {
		_, _ = pool.Delete(key) // nothing can be done about a value that fails to close
	}
	mu.Lock()
	defer mu.Unlock()
	configs = slices.DeleteFunc(configs, func(other *Config) bool { return other == c })
	if len(configs) == 0 {
		pending = nil
	}
}

// Emit sends a Caddy event through the running config. While the first one loads, the event waits.
func Emit(name string, data map[string]any) {
	mu.Lock()
	c := running()
	if c == nil && len(pending) < maxPending {
		pending = append(pending, event{name, data})
	}
	mu.Unlock()
	if c != nil {
		c.events.Emit(c.ctx, name, data)
	}
}

// running returns the newest config that has started, or nil. The caller holds mu.
func running() *Config {
	for _, c := range slices.Backward(configs) {
		if c.started {
			return c
		}
	}
	return nil
}

// Key names a value in the pool.
type Key struct{ Kind, Name string }

// Acquire returns the value for key, and holds it until the config leaves. It calls open if no config holds one.
// A new config acquires before the old one leaves. When the last has left, a value that is an [io.Closer] is closed.
func Acquire[T any](c *Config, key Key, open func() (T, error)) (T, error) {
	held, _, err := pool.LoadOrNew(key, func() (caddy.Destructor, error) {
		value, err := open()
		return pooled[T]{value}, err
	})
	if err != nil {
		var none T
		return none, err
	}
	c.keys = append(c.keys, key)
	return held.(pooled[T]).value, nil
}

type pooled[T any] struct{ value T }

// Destruct implements caddy.Destructor.
func (p pooled[T]) Destruct() error {
	if closer, ok := any(p.value).(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
