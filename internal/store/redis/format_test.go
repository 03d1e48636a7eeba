//go:build unix

package redis

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// The server's time when the first release wrote testdata/v1.jsonl. That file has its keys as the commands that make them.
const goldenTime = 1900000000000

func goldenFleet(t *testing.T) (f *fleet, s *server, commands []string) {
	t.Helper()
	f = newFleet(t)
	f.config.clock = strconv.Itoa(goldenTime)
	s = newServer(t.Context(), f.config)
	t.Cleanup(func() { s.client.Close() })
	golden, err := os.ReadFile("testdata/v1.jsonl")
	testkit.Must(t, err)
	return f, s, slices.Collect(strings.Lines(string(golden)))
}

func goldenBans(t *testing.T) []store.Ban {
	t.Helper()
	other, err := clientip.ParseNetwork("198.51.100.7")
	testkit.Must(t, err)
	return []store.Ban{{Address: other, Reason: store.Strikes, Bot: "Bytespider", Host: "bücher.example", URI: `/a?b=<c>&d="e"`}, trapped(network)}
}

func TestOpensKeysOfFirstRelease(t *testing.T) {
	t.Parallel()
	f, s, commands := goldenFleet(t)
	for _, line := range commands {
		var command []any
		testkit.Must(t, json.Unmarshal([]byte(line), &command))
		f.do(command...)
	}
	n := f.join(0)
	want := goldenBans(t)
	n.WantBan(t, want[0].Address, store.Strikes, 2*hour)
	n.WantBan(t, network, store.Trap, hour)
	got := n.Bans()
	for i := range got {
		got[i].Since, got[i].Until = time.Time{}, time.Time{}
	}
	if !slices.Equal(got, want) || n.redis.lastLift(scraper) != goldenTime {
		t.Errorf("read %+v and a lift at %d; want %+v", got, n.redis.lastLift(scraper), want)
	}

	third := strike{ban: struck(neighbour), limit: store.Limit{After: 3, Within: hour}}
	if reached, err := s.count(t.Context(), []strike{third}); len(reached) != 1 {
		t.Errorf("the two stored strikes did not count: %v", err)
	}
	if wait, err := s.pace(t.Context(), ledger.NewRate("example.com GPTBot", 10*time.Second, 1), goldenTime); wait != 10*time.Second {
		t.Errorf("the stored rate limit gives %v, %v", wait, err)
	}
}

// To change these keys, change formatVersion.
func TestWritesKeysOfFirstRelease(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f, s, want := goldenFleet(t)
	entry := func(b store.Ban, event ledger.Event, lasts time.Duration) ledger.Entry {
		return ledger.Entry{
			Slot:  ledger.Slot{Address: b.Address, Event: event},
			Since: goldenTime, Until: ledger.Instant(goldenTime).Add(lasts),
			Bot: b.Bot, Host: b.Host, URI: b.URI,
		}
	}
	bans := goldenBans(t)
	testkit.Must(t, s.merge(ctx, []ledger.Entry{
		entry(bans[1], ledger.TrapBan, hour), entry(bans[0], ledger.StrikesBan, 2*hour), entry(store.Ban{Address: scraper}, ledger.Lift, 24*hour),
	}))
	st := strike{ban: struck(neighbour), limit: store.Limit{After: 10, Within: hour}}
	_, err := s.count(ctx, []strike{st, st})
	testkit.Must(t, err)
	_, err = s.pace(ctx, ledger.NewRate("example.com GPTBot", 10*time.Second, 1), goldenTime)
	testkit.Must(t, err)

	var got []string
	for _, key := range slices.Sorted(slices.Values(f.admin.Keys(ctx, "*").Val())) {
		if ttl := f.admin.TTL(ctx, key).Val(); ttl <= 0 || ttl > 25*hour {
			t.Errorf("%s expires in %v", key, ttl)
		}
		unknownToIt := strings.Contains(key, ":in:") || key == s.lifts
		if !unknownToIt {
			got = append(got, f.dump(key)...)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if ttl := f.admin.TTL(ctx, s.bans).Val(); ttl < 23*hour {
		t.Errorf("the bans expire in %v, before the lift among them", ttl)
	}
}

// dump returns the commands that would make a key, as lines of JSON.
func (f *fleet) dump(key string) []string {
	ctx := f.tb.Context()
	var lines strings.Builder
	out := json.NewEncoder(&lines)
	out.SetEscapeHTML(false)
	add := func(command ...any) { testkit.Must(f.tb, out.Encode(command)) }
	switch f.admin.Type(ctx, key).Val() {
	case "hash":
		hash := f.admin.HGetAll(ctx, key).Val()
		for _, field := range slices.Sorted(maps.Keys(hash)) {
			add("HSET", key, field, hash[field])
		}
	case "zset":
		for _, z := range f.admin.ZRangeWithScores(ctx, key, 0, -1).Val() {
			add("ZADD", key, fmt.Sprintf("%.0f", z.Score), z.Member)
		}
	case "stream":
		for _, message := range f.admin.XRange(ctx, key, "-", "+").Val() {
			for field, value := range message.Values {
				add("XADD", key, "*", field, value)
			}
		}
	}
	return slices.Collect(strings.Lines(lines.String()))
}

func TestMarkedEntries(t *testing.T) {
	for want, e := range map[string]ledger.Entry{
		`{"address":"192.0.2.1","event":"trap","since":1000,"until":90000,"manual":true}`: {
			Slot: ledger.Slot{Address: scraper, Event: ledger.ManualBan}, Since: 1000, Until: 90000,
		},
		`{"address":"192.0.2.1","event":"trap","since":1000,"until":90000,"pressed_until":90000}`: {
			Slot: ledger.Slot{Address: scraper, Event: ledger.TrapBan}, Since: 1000, Until: 90000, Pressed: true,
		},
	} {
		if got := encode(e); string(got) != want {
			t.Errorf("wrote %s; want %s", got, want)
		}
		if got := appendEntry(nil, want); !slices.Equal(got, []ledger.Entry{e}) {
			t.Errorf("read %+v; want %+v", got, e)
		}
	}
}

// Earlier releases stored a pressed ban with an until that is not its end.
func TestOpensPressedBanOfEarlierRelease(t *testing.T) {
	got := appendEntry(nil, `{"address":"192.0.2.1","event":"trap","since":1000,"until":6000,"pressed_until":90000}`)
	want := ledger.Entry{Slot: ledger.Slot{Address: scraper, Event: ledger.TrapBan}, Since: 1000, Until: 90000, Pressed: true}
	if !slices.Equal(got, []ledger.Entry{want}) {
		t.Errorf("read %+v; want %+v", got, want)
	}
}

func TestUnreadableEntriesBanNobody(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.join(0)
	for i, data := range []string{
		`not JSON`,
		`{"event":"trap","since":1,"until":9000000000000}`,
		`{"address":"192.0.2.1","event":"warning","since":1,"until":9000000000000}`,
		`{"address":"192.0.2.2","event":"trap","since":1,"until":9000000000000,"later":"addition"}`,
	} {
		f.do("HSET", "robots_enforce:v1:bans", i, data)
	}
	if bans := f.join(0).Bans(); len(bans) != 1 || bans[0].Address != neighbour {
		t.Errorf("read %+v", bans)
	}
}
