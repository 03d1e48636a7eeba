package storetest

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// conformance is what every store must do.
//
//nolint:thelper // these are tests, not helpers
var conformance = map[string]func(*testing.T, *Subject){
	"a ban holds at once and then ends": func(t *testing.T, s *Subject) {
		if !s.Empty() {
			t.Error("a new store is not empty")
		}
		s.Ban(Trapped(Scraper), 2*hour)
		got, _ := s.Banned(Scraper)
		want := Trapped(Scraper)
		want.Since, want.Until = got.Since, got.Since.Add(2*hour)
		if got != want || s.Empty() {
			t.Errorf("got %+v, empty %t; want %+v", got, s.Empty(), want)
		}
		s.WantFree(t, Neighbour)
		s.Pass(hour)
		s.WantBan(t, Scraper, store.Trap, hour)
		s.Pass(hour)
		s.WantFree(t, Scraper)
		if len(s.Bans()) != 0 || s.Status().Bans != 0 || s.Lift(Neighbour) {
			t.Errorf("an ended ban is still listed: %+v, %+v", s.Bans(), s.Status())
		}
	},

	"an idle store becomes empty": func(t *testing.T, s *Subject) {
		testkit.Slow(t)
		s.Ban(Trapped(Scraper), hour)
		s.Pass(hour)
		testkit.Eventually(t, "the store is empty", s.Empty)
	},

	"a ban is renewed, never shortened, and logged once": func(t *testing.T, s *Subject) {
		s.Ban(Trapped(Scraper), 3*hour)
		s.Ban(Trapped(Scraper), hour)
		s.WantBan(t, Scraper, store.Trap, 3*hour)
		s.Pass(hour)
		s.Ban(Trapped(Scraper), 3*hour)
		s.Settle()
		s.WantBan(t, Scraper, store.Trap, 3*hour)
		records := s.Logs.FilterMessage("address banned").All()
		if len(records) != 1 {
			t.Fatalf("logged %d times", len(records))
		}
		if f := records[0].ContextMap(); f["address"] != "192.0.2.1" || f["reason"] != "trap" || f["until"] == nil {
			t.Errorf("logged %v", f)
		}
	},

	"bans for the two reasons keep their own ends": func(t *testing.T, s *Subject) {
		s.Ban(Trapped(Scraper), hour)
		s.Ban(Struck(Scraper), 3*hour)
		s.Ban(Struck(Network), 3*hour)
		s.Ban(Trapped(Network), hour)
		s.Settle()
		s.WantBan(t, Scraper, store.Trap, hour)
		s.WantBan(t, Network, store.Trap, hour)
		if bans := s.Bans(); len(bans) != 2 || bans[0].Reason != store.Trap || bans[1].Reason != store.Trap || s.Status().Bans != 2 {
			t.Errorf("listed %+v, %+v", bans, s.Status())
		}
		s.Pass(hour)
		s.WantBan(t, Scraper, store.Strikes, 2*hour)
		s.WantBan(t, Network, store.Strikes, 2*hour)
	},

	"a press ends only the trap's ban": func(t *testing.T, s *Subject) {
		limit := store.Limit{After: 3, Within: hour}
		s.Ban(Trapped(Scraper), 2*hour)
		s.Ban(Struck(Scraper), hour)
		s.Ban(Trapped(Neighbour), 2*hour)
		s.StrikeTimes(Neighbour, 2, limit)
		if !s.LiftTrap(Scraper) || !s.LiftTrap(Neighbour) || s.LiftTrap(Scraper) || s.LiftTrap(Network) {
			t.Error("want true for the first press on each trapped address, and only for that")
		}
		s.Settle()
		s.WantBan(t, Scraper, store.Strikes, hour)
		s.WantFree(t, Neighbour)
		if !s.MayBeBanned(Scraper) || s.MayBeBanned(Neighbour) {
			t.Error("MayBeBanned disagrees")
		}
		s.StrikeTimes(Neighbour, 1, limit)
		s.WantBan(t, Neighbour, store.Strikes, hour)
		s.Ban(Trapped(Scraper), hour) // shorter than the pressed one
		s.Settle()
		s.WantBan(t, Scraper, store.Trap, hour)
	},

	"an operator's ban ends only by a lift": func(t *testing.T, s *Subject) {
		s.Ban(Trapped(Scraper), 5*hour)
		s.Ban(store.Ban{Address: Scraper, Reason: store.Manual}, 2*hour)
		s.Ban(store.Ban{Address: Network, Reason: store.Manual}, 9*hour)
		if !s.Ban(Trapped(Network), hour) || s.LiftTrap(Scraper) || s.LiftTrap(Network) {
			t.Error("want the trap to find its address banned, and a press to do nothing")
		}
		s.Settle()
		s.WantBan(t, Scraper, store.Manual, 2*hour)
		s.Pass(2 * hour)
		s.WantBan(t, Scraper, store.Trap, 3*hour)
		s.WantBan(t, Network, store.Manual, 7*hour)
		s.Lift(Network)
		s.Settle()
		s.WantFree(t, Network)
	},

	"results and hooks tell what happened": func(t *testing.T, s *Subject) {
		limit := store.Limit{After: 2, Within: hour}
		got := []bool{
			s.Ban(Trapped(Scraper), hour), s.Ban(Trapped(Scraper), 2*hour), s.Ban(Trapped(Scraper), hour),
			s.Ban(Trapped(clientip.Network{}), hour),
			s.Strike(Struck(Network), limit, hour), s.Strike(Struck(Network), limit, hour), s.Strike(Struck(Network), limit, hour),
			s.LiftTrap(Scraper), s.Lift(Scraper), s.Lift(Network),
		}
		if want := []bool{true, true, true, false, false, true, false, true, false, true}; !slices.Equal(got, want) {
			t.Errorf("got %v; want %v", got, want)
		}
		s.Settle()
		if want := []string{"trap 192.0.2.1", "strikes 2001:db8::/64", "lift 192.0.2.1", "lift 2001:db8::/64"}; !slices.Equal(s.Events(), want) {
			t.Errorf("hooks got %q; want %q", s.Events(), want)
		}
	},

	"bans are listed oldest first": func(t *testing.T, s *Subject) {
		s.Ban(Trapped(Network), 3*hour)
		s.Pass(hour)
		s.Ban(Struck(Scraper), hour)
		if bans := s.Bans(); len(bans) != 2 || bans[0].Address != Network || bans[1].Address != Scraper {
			t.Errorf("listed %+v", bans)
		}
	},

	"long and broken texts are cut": func(t *testing.T, s *Subject) {
		long := "\xff\x00\"" + strings.Repeat("é", 1<<20)
		s.Ban(store.Ban{Address: Scraper, Bot: long, Host: long, URI: long}, hour)
		s.Settle()
		b, _ := s.Banned(Scraper)
		if len(b.Bot) > 64 || len(b.Host) > 64 || len(b.URI) > 128 || !utf8.ValidString(b.URI) || !strings.HasSuffix(b.URI, "é") {
			t.Errorf("kept %.200q, %.200q, %.200q", b.Bot, b.Host, b.URI)
		}
	},

	"an unknown address is never banned": func(t *testing.T, s *Subject) {
		s.Ban(Trapped(clientip.Network{}), hour)
		s.StrikeTimes(clientip.Network{}, 3, store.Limit{After: 2, Within: hour})
		s.WantFree(t, clientip.Network{})
	},

	"the last strike within the window bans": func(t *testing.T, s *Subject) {
		limit := store.Limit{After: 3, Within: 3 * hour}
		s.StrikeTimes(Scraper, 1, limit)
		s.StrikeTimes(Neighbour, 2, limit)
		s.Pass(2 * hour)
		s.StrikeTimes(Scraper, 1, limit)
		s.Pass(2 * hour) // the first has left the window
		s.StrikeTimes(Scraper, 1, limit)
		s.WantFree(t, Scraper)
		s.StrikeTimes(Scraper, 1, limit)
		s.WantBan(t, Scraper, store.Strikes, hour)
		s.WantFree(t, Neighbour)
	},

	"the count starts again after a ban": func(t *testing.T, s *Subject) {
		limit := store.Limit{After: 3, Within: 10 * hour}
		s.StrikeTimes(Scraper, 5, limit)
		s.Pass(hour)
		s.StrikeTimes(Scraper, 2, limit)
		s.WantFree(t, Scraper)
		if n := s.Logged("address banned"); n != 1 {
			t.Errorf("logged %d times", n)
		}
	},

	"a lift ends both bans, and a later ban stands": func(t *testing.T, s *Subject) {
		for range 20 { // many of these fall in the same millisecond
			s.Ban(Trapped(Scraper), hour)
			s.Ban(Struck(Scraper), hour)
			s.WantBan(t, Scraper, store.Trap, hour)
			if !s.Lift(Scraper) || s.Lift(Scraper) || !s.Empty() {
				t.Fatal("want one lift to find a ban and leave the store empty")
			}
		}
		s.Ban(Struck(Scraper), hour)
		s.Settle()
		s.WantBan(t, Scraper, store.Strikes, hour)
	},

	"a lift clears strikes": func(t *testing.T, s *Subject) {
		limit := store.Limit{After: 3, Within: hour}
		s.StrikeTimes(Scraper, 2, limit)
		s.Lift(Scraper)
		s.StrikeTimes(Scraper, 2, limit)
		s.WantFree(t, Scraper)
		s.StrikeTimes(Scraper, 1, limit)
		s.WantBan(t, Scraper, store.Strikes, hour)
	},

	"a burst passes, and a refusal spends nothing": func(t *testing.T, s *Subject) {
		for range 3 {
			s.WantWait(t, "a", hour, 3, 0)
		}
		var wait time.Duration
		for range 5 {
			wait = s.WantWait(t, "a", hour, 3, hour)
		}
		s.WantWait(t, strings.Repeat("a", 1<<20), hour, 3, 0)
		s.Pass(wait)
		s.WantWait(t, "a", hour, 3, 0)
		s.WantWait(t, "a", hour, 3, hour)
	},

	"rest earns no more than a burst": func(t *testing.T, s *Subject) {
		s.WantWait(t, "a", hour, 2, 0)
		s.Pass(10 * hour)
		s.WantWait(t, "a", hour, 2, 0)
		s.WantWait(t, "a", hour, 2, 0)
		s.WantWait(t, "a", hour, 2, hour)
	},

	"a crawler that keeps the delay is never refused": func(t *testing.T, s *Subject) {
		for range 5 {
			s.WantWait(t, "a", hour, 1, 0)
			s.Pass(hour)
		}
		s.WantWait(t, "a", 10*hour, 1, 0)
		s.Pass(hour)
		s.WantWait(t, "a", hour, 1, 0) // the file now asks for less
	},

	"concurrent requests share one rate limit": func(t *testing.T, s *Subject) {
		if n := Passed(t, 5, s); n != 5 {
			t.Errorf("%d passed; want 5", n)
		}
	},
}

// Passed sends concurrent requests for one rate limit to each store, and counts those that go ahead.
func Passed(t *testing.T, burst int, stores ...*Subject) int {
	t.Helper()
	var n atomic.Int64
	var wg sync.WaitGroup
	for _, s := range stores {
		for range 4 {
			wg.Go(func() {
				for range burst {
					if s.Pace(t.Context(), "concurrent", hour, burst) == 0 {
						n.Add(1)
					}
				}
			})
		}
	}
	wg.Wait()
	return int(n.Load())
}

// Run tests a kind of store.
func Run(t *testing.T, open func(testing.TB) *Subject) {
	t.Helper()
	for name, test := range conformance {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
	t.Run("a look-up does not allocate", func(t *testing.T) {
		s := open(t)
		s.Ban(Struck(Scraper), hour)
		lookUp := func() {
			for _, n := range [...]clientip.Network{Scraper, Network} {
				s.MayBeBanned(n)
				s.Banned(n)
			}
		}
		if n := testing.AllocsPerRun(10_000, lookUp); n != 0 {
			t.Errorf("%v allocations", n)
		}
	})
	for _, network := range LargeNetworks {
		t.Run("share of "+network.Name, func(t *testing.T) {
			testkit.Slow(t)
			t.Parallel()
			testShare(t, open(t), network)
		})
	}
}
