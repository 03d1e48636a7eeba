//go:build unix

package redis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/storetest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// fill makes a hash and its sorted set of ends hold n further fields.
func (f *fleet) fill(hash, ends string, n int, end ledger.Instant) {
	f.tb.Helper()
	f.do("EVAL", `for i = 1, ARGV[1] do redis.call('HSET', KEYS[1], i, '') redis.call('ZADD', KEYS[2], ARGV[2], i) end return 0`,
		2, hash, ends, n, int64(end))
}

func TestServerIsBounded(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	ctx := t.Context()
	f := newFleet(t).swapClock()
	s := newServer(ctx, f.config)
	defer s.client.Close()
	now := ledger.Instant(time.Now().UnixMilli())
	testkit.Must(t, s.merge(ctx, nil))
	f.fill(s.bans, s.banEnds, ledger.MaxBans-1, now.Add(hour))
	f.fill(s.strikes, s.strikeEnds, ledger.MaxStrikeCounts, now.Add(hour))
	f.do("COPY", s.strikeEnds, s.rates)

	add := func(a clientip.Network) {
		testkit.Must(t, s.merge(ctx, []ledger.Entry{{Slot: ledger.Slot{Address: a, Event: ledger.TrapBan}, Since: now, Until: now.Add(5 * hour)}}))
		_, err := s.count(ctx, []strike{{ban: struck(a), limit: store.Limit{After: 10, Within: 5 * hour}}})
		testkit.Must(t, err)
		_, err = s.pace(ctx, ledger.NewRate(a.String(), 5*hour, 1), now.Add(5*hour))
		testkit.Must(t, err)
	}
	sizes := func() []int64 {
		return []int64{
			f.admin.HLen(ctx, s.bans).Val() - 1, f.admin.ZCard(ctx, s.banEnds).Val() - 1,
			f.admin.HLen(ctx, s.strikes).Val(), f.admin.ZCard(ctx, s.strikeEnds).Val(), f.admin.ZCard(ctx, s.rates).Val(),
		}
	}
	holds := func(a clientip.Network) bool { return f.admin.HExists(ctx, s.bans, "trap "+a.String()).Val() }

	add(scraper)
	add(neighbour)
	limits := []int64{ledger.MaxBans, ledger.MaxBans, ledger.MaxStrikeCounts, ledger.MaxStrikeCounts, ledger.MaxRates}
	if !slices.Equal(sizes(), limits) || !holds(scraper) || holds(neighbour) {
		t.Errorf("sizes %v, first ban %t, second %t; want %v and only the first", sizes(), holds(scraper), holds(neighbour), limits)
	}
	f.do("SET", "skipped", (2 * hour).Milliseconds())
	add(network)
	for i, size := range sizes() {
		if size >= limits[i] || !holds(network) || !holds(scraper) {
			t.Fatalf("what has ended made no room: sizes %v", sizes())
		}
	}
}

// direct calls the server as a node would, but without a node's own limits, as many nodes do after an outage.
type direct struct {
	*fleet
	server *server
	now    ledger.Instant
}

func newDirect(t *testing.T) direct {
	t.Helper()
	f := newFleet(t).swapClock()
	d := direct{f, newServer(t.Context(), f.config), ledger.Instant(time.Now().UnixMilli())}
	t.Cleanup(func() { d.server.client.Close() })
	return d
}

func (d direct) merge(event ledger.Event, lasts time.Duration, addresses ...clientip.Network) {
	for batch := range slices.Chunk(addresses, batchSize) {
		var entries []ledger.Entry
		for _, a := range batch {
			entries = append(entries, ledger.Entry{Slot: ledger.Slot{Address: a, Event: event}, Since: d.now, Until: d.now.Add(lasts)})
		}
		testkit.Must(d.tb, d.server.merge(d.tb.Context(), entries))
	}
}

// offend gives each address the trap's ban and a strike.
func (d direct) offend(lasts time.Duration, addresses ...clientip.Network) {
	d.merge(ledger.TrapBan, lasts, addresses...)
	for batch := range slices.Chunk(addresses, batchSize) {
		var strikes []strike
		for _, a := range batch {
			strikes = append(strikes, strike{ban: struck(a), limit: store.Limit{After: 10, Within: lasts}})
		}
		_, err := d.server.count(d.tb.Context(), strikes)
		testkit.Must(d.tb, err)
	}
}

func (d direct) holds(key, field string) bool {
	return d.admin.HExists(d.tb.Context(), key, field).Val()
}

func (d direct) wantRoom(a clientip.Network, want bool) {
	d.tb.Helper()
	d.offend(5*hour, a)
	banned, counted := d.holds(d.server.bans, "trap "+a.String()), d.holds(d.server.strikes, a.String())
	if banned != want || counted != want {
		d.tb.Errorf("%v: banned %t, strike counted %t; want %t", a, banned, counted, want)
	}
}

func TestServerGivesEachNetworkAShare(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	for _, network := range storetest.LargeNetworks {
		t.Run(network.Name, func(t *testing.T) {
			d := newDirect(t)
			d.offend(hour, network.Fill()...)
			last, extra := network.Member(network.Share-1), network.Member(network.Share)
			d.wantRoom(extra, false)
			d.wantRoom(last, true)
			d.wantRoom(network.Outsider, true)
			d.merge(ledger.Lift, hour, network.Member(0))
			d.wantRoom(extra, true)
			d.wantRoom(network.Member(network.Share+1), false)
			d.do("SET", "skipped", (2 * hour).Milliseconds())
			d.wantRoom(network.Member(network.Share+1), true)
		})
	}
}

func TestServerFindsTheNetworksOfShortAddresses(t *testing.T) {
	t.Parallel()
	d := newDirect(t)
	for text, networks := range map[string][]string{
		"192.0.2.1":         {"192.0"},
		"2001:db8:a:b::/64": {"2001:db8", "2001:db8:a"},
		"2001:db8::/64":     {"2001:db8", "2001:db8:0"},
		"2001:0:0:1::/64":   {"2001:0", "2001:0:0"},
		"3fff::/64":         {"3fff:0", "3fff:0:0"},
		"0:0:0:1::/64":      {"0:0", "0:0:0"},
		"::/64":             {"0:0", "0:0:0"},
	} {
		d.do("FLUSHALL")
		address, err := clientip.ParseNetwork(text)
		testkit.Must(t, err)
		d.merge(ledger.TrapBan, hour, address)
		stem := d.server.bans + ":in:"
		var got []string
		for _, key := range d.admin.Keys(t.Context(), stem+"*").Val() {
			got = append(got, strings.TrimPrefix(key, stem))
		}
		slices.Sort(got)
		if !slices.Equal(got, networks) {
			t.Errorf("%s counts against %q; want %q", text, got, networks)
		}
	}
}

func TestFullServerTakesWhatOperatorsDo(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	d := newDirect(t)
	d.merge(ledger.TrapBan, hour, scraper)
	d.fill(d.server.bans, d.server.banEnds, ledger.MaxBans-1, d.now.Add(hour))
	d.merge(ledger.TrapBan, hour, nth(1))
	d.merge(ledger.Lift, hour, scraper, neighbour)
	d.merge(ledger.TrapBan, hour, nth(2), nth(3)) // the lifts have freed one place, and taken none
	d.merge(ledger.ManualBan, hour, nth(4))
	var got []bool
	for _, field := range []string{"trap " + nth(1).String(), "trap " + nth(2).String(), "trap " + nth(3).String(), "manual " + nth(4).String()} {
		got = append(got, d.holds(d.server.bans, field))
	}
	if want := []bool{false, true, false, true}; !slices.Equal(got, want) {
		t.Errorf("holds %v; want %v", got, want)
	}
}
