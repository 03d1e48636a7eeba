//go:build unix

package redis

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/storetest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestRedisConformance(t *testing.T) {
	storetest.Run(t, func(tb testing.TB) *storetest.Subject {
		tb.Helper()
		return newFleet(tb).swapClock().join(0).Subject
	})
}

// skewedNodes starts three nodes whose clocks are days apart.
func (f *fleet) skewedNodes() (a, b, c *node) {
	return f.join(-100 * hour), f.join(100 * hour), f.join(0)
}

func TestFleetSharesBansAndLifts(t *testing.T) {
	t.Parallel()
	f := newFleet(t).swapClock()
	a, b, c := f.skewedNodes()
	b.Ban(trapped(scraper), hour)
	a.Ban(struck(scraper), 3*hour)
	b.Ban(trapped(network), hour)
	f.acknowledge()
	f.join(-7 * hour)
	for _, n := range f.nodes {
		n.WantBan(t, scraper, store.Trap, hour)
	}
	if got, _ := c.Banned(scraper); got.Bot != "GPTBot" || got.Host != "example.com" || got.URI != "/trap" || c.Logged("banned") != 0 {
		t.Errorf("another node has %+v and logged %v", got, c.Logs.All())
	}

	if !a.Lift(network) {
		t.Error("found no ban to lift")
	}
	f.acknowledge()
	b.WantFree(t, network)
	c.Ban(trapped(network), 2*hour)
	f.pass(hour)
	for _, n := range f.nodes {
		n.WantBan(t, network, store.Trap, hour)
		n.WantBan(t, scraper, store.Strikes, 2*hour)
	}
}

func TestFleetSharesPressesAndManualBans(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFleet(t)
	a, b, c := f.skewedNodes()
	a.Ban(trapped(scraper), hour)
	a.Ban(trapped(neighbour), hour)
	a.Ban(struck(neighbour), 2*hour)
	a.Ban(store.Ban{Address: network, Reason: store.Manual}, 3*hour)
	f.acknowledge()
	f.do("SAVE")
	if !b.LiftTrap(scraper) || !b.LiftTrap(neighbour) || b.LiftTrap(network) {
		t.Error("want a press to end the two bans of the trap, and not the operator's")
	}
	for _, change := range []func(){func() {}, f.Restart} { // the snapshot still has the trap's bans
		change()
		f.acknowledge()
		f.join(0)
		f.each("the node has the press", func(n *node) bool { return !n.MayBeBanned(scraper) })
		f.acknowledge()
		for _, n := range f.nodes {
			n.WantBan(t, neighbour, store.Strikes, 2*hour)
			n.WantBan(t, network, store.Manual, 3*hour)
		}
	}
	if len(c.Events()) > 0 {
		t.Errorf("a node that did nothing called its hooks: %q", c.Events())
	}
}

func TestFleetAddsUpStrikes(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFleet(t).swapClock()
	a, b, c := f.skewedNodes()
	limit := store.Limit{After: 3, Within: 3 * hour}
	a.StrikeTimes(scraper, 1, limit)
	f.pass(2 * hour)
	b.StrikeTimes(scraper, 1, limit)
	f.pass(2 * hour) // the first has left the window
	c.StrikeTimes(scraper, 1, limit)
	c.WantFree(t, scraper)
	a.StrikeTimes(scraper, 1, limit)
	for _, n := range f.nodes {
		n.WantBan(t, scraper, store.Strikes, hour)
	}

	if got := a.Events(); !slices.Equal(got, []string{"strikes 192.0.2.1"}) {
		t.Errorf("the node that made the ban called its hooks with %q", got)
	}

	a.StrikeTimes(neighbour, 2, limit)
	b.Lift(neighbour)
	f.acknowledge()
	a.StrikeTimes(neighbour, 2, limit)
	a.WantFree(t, neighbour)
}

func TestFleetHasOneRateLimit(t *testing.T) {
	t.Parallel()
	a, b, c := newFleet(t).skewedNodes()
	if n := storetest.Passed(t, 5, a.Subject, b.Subject, c.Subject); n != 5 {
		t.Errorf("%d passed; want 5", n)
	}
}

func TestFleetsShareAServer(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	a := f.join(0)
	a.Ban(trapped(scraper), hour)
	a.WantWait(t, "a", hour, 1, 0)
	f.acknowledge()
	for url, prefix := range map[string]string{f.URL(): "other", f.URL() + "/1": ""} {
		f.configure(url, prefix)
		other := f.join(0)
		other.WantFree(t, scraper)
		other.WantWait(t, "a", hour, 1, 0)
	}
	if f.admin.Exists(t.Context(), "other:v1:bans").Val() != 1 {
		t.Errorf("keys: %q", f.admin.Keys(t.Context(), "*").Val())
	}
}

func TestServerMergesAsNodesDo(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	s := newServer(t.Context(), f.config)
	defer s.client.Close()
	rng := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		f.do("FLUSHALL")
		entries := storetest.History(rng)
		testkit.Must(t, s.merge(t.Context(), entries))
		got := map[ledger.Slot]ledger.Entry{}
		testkit.Must(t, s.scan(t.Context(), func(entries []ledger.Entry) {
			for _, e := range entries {
				got[e.Slot] = e
			}
		}))
		if want := storetest.Merged(entries); !maps.Equal(got, want) {
			t.Fatalf("the server has %v; a node has %v", got, want)
		}
	}
}
