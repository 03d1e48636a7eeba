// Package redis is the store of a fleet: nodes that share a Redis server act as one.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
)

const (
	// batchDelay follows each short batch, so that a busy node makes few large calls while an idle one acts at once.
	batchDelay = 25 * time.Millisecond

	// maxQueued bounds the strikes that wait to be sent. Past it they count on this node only.
	maxQueued = 10_000
)

// Store is a [store.Store]. Each node answers from a [store.Memory] of its own, which two goroutines
// keep in step with the server: follow brings in what other nodes do, and send takes out what this one does.
// Every node holds every ban, so the server may lose all its data, and a node may lose the server.
type Store struct {
	*store.Memory
	ledger *ledger.Ledger // the Memory's
	now    func() time.Time

	settings settings
	server   *server
	health   *health

	outbox    *outbox
	strikes   chan strike
	announced *mailbox
	wake      signal // there is something to send

	node       string   // tells this node's announcements from the others'
	heard      *mailbox // the other nodes' announcements
	listenOnce sync.Once

	secret atomic.Pointer[[]byte] // what Secret last returned, or nil

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a store that connects in the background. It fails only for a malformed URL or prefix.
// Fleets that share a server need different prefixes; the empty one stands for "robots_enforce".
// config.Now must be set.
func New(url, prefix string, config store.Config) (*Store, error) {
	settings, err := parseSettings(url, prefix)
	if err != nil {
		return nil, err
	}
	return open(settings, config), nil
}

func open(settings settings, config store.Config) *Store {
	log := cmp.Or(config.Log, zap.NewNop()).With(zap.String("server", settings.server))
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{
		now:       config.Now,
		settings:  settings,
		server:    newServer(ctx, settings),
		health:    &health{log: log, now: config.Now},
		strikes:   make(chan strike, maxQueued),
		announced: newMailbox(),
		heard:     newMailbox(),
		wake:      newSignal(),
		node:      rand.Text(),
		ctx:       ctx,
		stop:      stop,
	}
	s.Memory, s.ledger = store.NewReplica(config, func(changed ledger.Slot) {
		s.outbox.add(changed)
		s.wake.send()
	})
	s.outbox = newOutbox(s.ledger.Table)
	s.running.Go(func() {
		// Nothing is exchanged until this node's times mean the same as the fleet's.
		if s.initClock(ctx) {
			s.running.Go(func() { s.send(ctx) })
			s.follow(ctx)
		}
	})
	return s
}

// Strike implements [store.Store]. A strike counts on this node as well as in the fleet, so an
// outage does not reset the count. A ban that only the fleet's count earns follows a moment later.
func (s *Store) Strike(now time.Time, b store.Ban, limit store.Limit, d time.Duration) (banned bool) {
	if s.Memory.Strike(now, b, limit, d) {
		return true
	}
	if s.health.up.Load() && s.ledger.Table.TakesStrikes(now, b.Address) {
		b.Reason = store.Strikes
		select {
		case s.strikes <- strike{b.Clipped(), limit, d, s.lastLift(b.Address)}:
			s.wake.send()
		default:
		}
	}
	return false
}

// Pace implements [store.Store]. Without the server, each node has a rate limit of its own.
func (s *Store) Pace(ctx context.Context, now time.Time, key string, delay time.Duration, burst int) time.Duration {
	rate := ledger.NewRate(key, delay, burst)
	if s.health.up.Load() {
		wait, err := s.paceOnServer(ctx, rate)
		if err == nil {
			return wait
		}
		s.report(ctx, writing, err)
	}
	return s.ledger.Pacer.Pace(now, rate)
}

func (s *Store) paceOnServer(ctx context.Context, rate ledger.Rate) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, s.settings.maxWait)
	defer cancel()
	return s.server.pace(ctx, rate, s.ledger.Clock.At(s.now()).Add(s.settings.maxWait))
}

// Status implements [store.Store].
func (s *Store) Status(now time.Time) store.Status {
	status := s.Memory.Status(now)
	status.Kind, status.Server, status.Prefix = store.KindRedis, s.settings.server, s.settings.prefix
	status.Up, status.LastError = s.health.state()
	status.Unshared = s.outbox.len()
	return status
}

// Close implements [store.Store]. It first gives the latest bans and lifts a moment to be sent.
func (s *Store) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), s.settings.maxWait)
	defer cancel()
	for s.health.up.Load() && s.outbox.len() > 0 && ctx.Err() == nil {
		timeout.Sleep(ctx, batchDelay)
	}
	s.stop()
	// This interrupts the calls in flight. Its error is of no use: it is about connections that were already broken.
	_ = s.server.client.Close()
	s.running.Wait()
	return s.Memory.Close()
}

// report records how a call went. One that its caller gave up on says nothing about the server.
func (s *Store) report(ctx context.Context, op operation, err error) {
	switch {
	case err == nil:
		s.health.set(op, "")
	case ctx.Err() == nil:
		s.health.set(op, s.settings.describe(err))
	}
}

var _ store.Store = (*Store)(nil)
