package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
)

// Memory is the [Store] of a single node.
type Memory struct {
	config Config
	ledger *ledger.Ledger

	stop    context.CancelFunc
	running sync.WaitGroup
}

// NewMemory returns an empty store.
func NewMemory(config Config) *Memory {
	m, _ := NewReplica(config, func(ledger.Slot) {})
	return m
}

// NewReplica returns a Memory and its ledger, for a store that keeps the
// ledger in step with other nodes. See [ledger.New] for changed.
func NewReplica(config Config, changed func(ledger.Slot)) (*Memory, *ledger.Ledger) {
	config.Log = cmp.Or(config.Log, zap.NewNop())
	ctx, stop := context.WithCancel(context.Background())
	m := &Memory{config: config, stop: stop}
	if config.Now == nil {
		m.ledger = ledger.New(config.Log, new(ledger.Clock), changed)
	} else {
		m.ledger = ledger.New(config.Log, ledger.NewClock(config.Now()), changed)
		m.running.Go(func() { m.sweep(ctx) })
	}
	return m, m.ledger
}

func (m *Memory) sweep(ctx context.Context) {
	for timeout.Sleep(ctx, time.Second) {
		m.ledger.Sweep(m.config.Now())
	}
}

// Empty implements [Store].
func (m *Memory) Empty() bool { return m.ledger.Table.Empty() }

// MayBeBanned implements [Store].
func (m *Memory) MayBeBanned(n clientip.Network) bool { return m.ledger.Table.MayBeBanned(n) }

// Banned implements [Store].
func (m *Memory) Banned(now time.Time, n clientip.Network) (Ban, bool) {
	e, banned := m.ledger.Table.Banned(now, n)
	if !banned {
		return Ban{}, false
	}
	return m.banOf(e), true
}

// Ban implements [Store].
func (m *Memory) Ban(now time.Time, b Ban, d time.Duration) (inForce bool) {
	e, inForce, isNew := m.ledger.Table.Ban(now, entryOf(b), d)
	if isNew {
		m.report(m.banOf(e))
	}
	return inForce
}

func (m *Memory) report(b Ban) {
	m.config.Log.Warn("address banned",
		zap.Stringer("address", b.Address), zap.Stringer("reason", b.Reason), zap.Time("until", b.Until),
		zap.String("bot", b.Bot), zap.String("host", b.Host), zap.String("uri", b.URI))
	if m.config.OnBan != nil {
		m.config.OnBan(b)
	}
}

// Strike implements [Store].
func (m *Memory) Strike(now time.Time, b Ban, limit Limit, d time.Duration) (banned bool) {
	if !m.ledger.Table.TakesStrikes(now, b.Address) {
		return false
	}
	if !m.ledger.Strikes.Count(now, b.Address, limit.After, limit.Within) {
		return false
	}
	b.Reason = Strikes
	return m.Ban(now, b, d)
}

// Pace implements [Store].
func (m *Memory) Pace(_ context.Context, now time.Time, key string, delay time.Duration, burst int) time.Duration {
	return m.ledger.Pacer.Pace(now, ledger.NewRate(key, delay, burst))
}

// Lift implements [Store].
func (m *Memory) Lift(now time.Time, n clientip.Network) bool {
	m.ledger.Strikes.Clear(n)
	ended := m.ledger.Table.Lift(now, n)
	if ended && m.config.OnLift != nil {
		m.config.OnLift(n)
	}
	return ended
}

// LiftTrap implements [Store].
func (m *Memory) LiftTrap(now time.Time, n clientip.Network) bool {
	ended := m.ledger.Table.Press(now, n)
	if ended && m.config.OnLift != nil {
		m.config.OnLift(n)
	}
	return ended
}

// Bans implements [Store].
func (m *Memory) Bans(now time.Time) []Ban {
	entries := slices.SortedFunc(m.ledger.Table.Bans(now), func(a, b ledger.Entry) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), a.Address.Prefix().Addr().Compare(b.Address.Prefix().Addr()))
	})
	bans := make([]Ban, len(entries))
	for i, e := range entries {
		bans[i] = m.banOf(e)
	}
	return bans
}

// Status implements [Store].
func (m *Memory) Status(now time.Time) Status {
	s := Status{Kind: KindMemory, Up: true}
	s.Warnings = append(m.ledger.Table.Warnings(), m.ledger.Strikes.Warnings()...)
	for range m.ledger.Table.Bans(now) {
		s.Bans++
	}
	return s
}

// Close implements [Store].
func (m *Memory) Close() error {
	m.stop()
	m.running.Wait()
	return nil
}

// events has the ledger's event for each Reason.
var events = []ledger.Event{Strikes: ledger.StrikesBan, Trap: ledger.TrapBan, Manual: ledger.ManualBan}

// entryOf returns b as an entry that lacks only its times.
func entryOf(b Ban) ledger.Entry {
	b = b.Clipped()
	return ledger.Entry{Slot: ledger.Slot{Address: b.Address, Event: events[b.Reason]}, Bot: b.Bot, Host: b.Host, URI: b.URI}
}

func (m *Memory) banOf(e ledger.Entry) Ban {
	b := Ban{Address: e.Address, Reason: Reason(slices.Index(events, e.Event)), Bot: e.Bot, Host: e.Host, URI: e.URI}
	b.Since, b.Until = m.ledger.Clock.Local(e.Since), m.ledger.Clock.Local(e.Until)
	return b
}

var _ Store = (*Memory)(nil)
