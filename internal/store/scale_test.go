//go:build !race

// These tests are about size, and take ten times as long under the race detector.

package store_test

import (
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/storetest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestFloodOfAddresses(t *testing.T) {
	testkit.Slow(t)
	const flood = 400_000
	s, config := storetest.NewSubject()
	// Keep only the first few records of each message, or the observer would fill the heap.
	config.Log = zap.New(zapcore.NewSamplerWithOptions(config.Log.Core(), hour, 5, 0))
	config.OnBan = nil
	m := store.NewMemory(config)
	defer m.Close()
	s.Store = m

	before := heapInUse()
	s.Ban(trapped(scraper), 10*hour)
	long := strings.Repeat("x", 200)
	for i := range flood {
		s.Strike(struck(nth(i)), store.Limit{After: 10, Within: hour}, hour)
		s.Pace(t.Context(), strconv.Itoa(i), hour, 1)
		s.Ban(store.Ban{Address: nth(i), Reason: store.Trap, Bot: long, Host: long, URI: long}, hour)
	}
	if status := s.Status(); status.Bans != ledger.MaxBans || len(status.Warnings) != 2 {
		t.Errorf("status %+v; want a full table, and warnings of that and of the strikes", status)
	}
	grown := (heapInUse() - before) >> 20
	t.Logf("the heap grew by %d MiB", grown)
	if grown > 210 {
		t.Error("want at most 210 MiB")
	}
	if n := s.Logged("too many bans"); n != 1 {
		t.Errorf("logged %d times that it is full", n)
	}

	s.WantBan(t, nth(0), store.Trap, hour)
	s.WantFree(t, nth(flood-1))
	if s.Ban(trapped(neighbour), hour) {
		t.Error("a dropped ban is said to be in force")
	}
	if !s.Lift(nth(1)) || !s.Ban(trapped(nth(flood)), hour) || !s.Ban(store.Ban{Address: nth(1), Reason: store.Manual}, hour) {
		t.Error("a full store lifts no ban, gives its place to the lift, or has no room for an operator's ban")
	}
	s.Clock.Advance(hour)
	s.Ban(trapped(neighbour), hour)
	s.WantBan(t, neighbour, store.Trap, hour)
	s.WantBan(t, scraper, store.Trap, 9*hour)
}

func TestFloodFromOneNetworkSparesTheRest(t *testing.T) {
	testkit.Slow(t)
	for name, flooder := range map[string]func(i int) netip.Addr{
		"four /48s": func(i int) netip.Addr {
			return netip.AddrFrom16([16]byte{0x3f, 0xff, 5: byte(i >> 16), byte(i >> 8), byte(i)})
		},
		"one /32": func(i int) netip.Addr {
			return netip.AddrFrom16([16]byte{0x3f, 0xff, 4: byte(i), byte(i >> 8), byte(i >> 16)})
		},
	} {
		s, now, limit := store.NewMemory(store.Config{}), time.Now(), store.Limit{After: 2, Within: hour}
		s.Strike(now, struck(scraper), limit, hour)
		now = now.Add(time.Minute)
		for i := range 4 << 16 {
			n := clientip.NetworkOf(flooder(i))
			s.Ban(now, trapped(n), hour)
			s.Strike(now, struck(n), limit, hour)
		}
		if !s.Strike(now, struck(scraper), limit, hour) || !s.Ban(now, trapped(neighbour), hour) {
			t.Errorf("%s flushed another's strike, or left no room for its ban", name)
		}
	}
}
