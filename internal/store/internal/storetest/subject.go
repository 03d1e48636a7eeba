// Package storetest holds the tests that every store must pass.
package storetest

import (
	"context"
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// Durations in these tests are hours, so that the real time that passes on a busy machine does not matter.
const hour = time.Hour

// Addresses for tests.
var (
	Scraper   = clientip.NetworkOf(netip.MustParseAddr("192.0.2.1"))
	Neighbour = clientip.NetworkOf(netip.MustParseAddr("192.0.2.2"))
	Network   = clientip.NetworkOf(netip.MustParseAddr("2001:db8::1"))
)

// Nth returns one of many different addresses, which are spread over many networks.
func Nth(n int) clientip.Network {
	ip := [16]byte{0x3f, 0xff}
	binary.LittleEndian.PutUint32(ip[2:], uint32(n))
	return clientip.NetworkOf(netip.AddrFrom16(ip))
}

// Trapped returns the trap's ban on a.
func Trapped(a clientip.Network) store.Ban {
	return store.Ban{Address: a, Reason: store.Trap, Bot: "GPTBot", Host: "example.com", URI: "/trap"}
}

// Struck returns a ban for strikes on a.
func Struck(a clientip.Network) store.Ban {
	return store.Ban{Address: a, Reason: store.Strikes, Bot: "GPTBot", Host: "example.com", URI: "/private/"}
}

// Subject is a store under test. Its own methods bring the time.
type Subject struct {
	store.Store
	Clock *testkit.Clock
	Logs  *observer.ObservedLogs

	Pass   func(time.Duration) // moves every clock that the store depends on
	Settle func()              // waits until what was done in the background has had its effect

	mu     sync.Mutex
	events []string
}

// NewSubject returns a Subject that lacks its store, and the config for that store.
func NewSubject() (*Subject, store.Config) {
	core, logs := observer.New(zap.InfoLevel)
	s := &Subject{Clock: new(testkit.Clock), Logs: logs}
	return s, store.Config{
		Log:    zap.New(core),
		Now:    s.Clock.Now,
		OnBan:  func(b store.Ban) { s.note(b.Reason.String() + " " + b.Address.String()) },
		OnLift: func(n clientip.Network) { s.note("lift " + n.String()) },
	}
}

func (s *Subject) note(event string) {
	s.LiftTrap(Nth(1 << 30)) // this would hang if a hook were called under a lock
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

// Events returns the calls of the hooks so far.
func (s *Subject) Events() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

// Banned calls the store at the subject's time, as do the next methods.
func (s *Subject) Banned(n clientip.Network) (store.Ban, bool) {
	return s.Store.Banned(s.Clock.Now(), n)
}

// Ban is like Banned.
func (s *Subject) Ban(b store.Ban, d time.Duration) bool { return s.Store.Ban(s.Clock.Now(), b, d) }

// Strike is like Banned.
func (s *Subject) Strike(b store.Ban, limit store.Limit, d time.Duration) bool {
	return s.Store.Strike(s.Clock.Now(), b, limit, d)
}

// Pace is like Banned.
func (s *Subject) Pace(ctx context.Context, key string, delay time.Duration, burst int) time.Duration {
	return s.Store.Pace(ctx, s.Clock.Now(), key, delay, burst)
}

// Lift is like Banned.
func (s *Subject) Lift(n clientip.Network) bool { return s.Store.Lift(s.Clock.Now(), n) }

// LiftTrap is like Banned.
func (s *Subject) LiftTrap(n clientip.Network) bool { return s.Store.LiftTrap(s.Clock.Now(), n) }

// Bans is like Banned.
func (s *Subject) Bans() []store.Ban { return s.Store.Bans(s.Clock.Now()) }

// Status is like Banned.
func (s *Subject) Status() store.Status { return s.Store.Status(s.Clock.Now()) }

// Logged counts the log records that contain message.
func (s *Subject) Logged(message string) int { return s.Logs.FilterMessageSnippet(message).Len() }

// StrikeTimes gives an address n strikes, and waits for their effect.
func (s *Subject) StrikeTimes(a clientip.Network, n int, limit store.Limit) {
	for range n {
		s.Strike(Struck(a), limit, hour)
	}
	s.Settle()
}

// WantBan ends the test unless a has this ban.
func (s *Subject) WantBan(t *testing.T, a clientip.Network, reason store.Reason, left time.Duration) {
	t.Helper()
	b, ok := s.Banned(a)
	if got := b.Until.Sub(s.Clock.Now()); !ok || b.Reason != reason || !about(got, left) {
		t.Fatalf("%v: banned %t for %v with %v left; want %v with %v left", a, ok, b.Reason, got, reason, left)
	}
}

// WantFree ends the test if a is banned.
func (s *Subject) WantFree(t *testing.T, a clientip.Network) {
	t.Helper()
	if b, ok := s.Banned(a); ok {
		t.Fatalf("banned: %+v", b)
	}
}

// WantWait paces a request, and ends the test unless it has to wait about this long.
func (s *Subject) WantWait(t *testing.T, key string, delay time.Duration, burst int, want time.Duration) time.Duration {
	t.Helper()
	got := s.Pace(t.Context(), key, delay, burst)
	if (got == 0) != (want == 0) || !about(got, want) {
		t.Fatalf("Pace(%.20q, %v, %d) = %v; want %v", key, delay, burst, got, want)
	}
	return got
}

func about(got, want time.Duration) bool { return (got - want).Abs() < 5*time.Minute }
