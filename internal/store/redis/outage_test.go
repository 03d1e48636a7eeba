//go:build unix

package redis

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/storetest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestOutage(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	nothing := func(*fleet) {}
	for name, outage := range map[string]struct {
		begin, end func(*fleet)
		noticed    bool
	}{
		"killed, back empty":           {(*fleet).Kill, (*fleet).Restart, true},
		"frozen":                       {(*fleet).Freeze, (*fleet).Thaw, true},
		"frozen, back empty":           {(*fleet).Freeze, (*fleet).Restart, true},
		"killed, back from a snapshot": {(*fleet).Kill, (*fleet).Restart, true},
		"full": {
			func(f *fleet) { f.do("CONFIG", "SET", "maxmemory", 1) },
			func(f *fleet) { f.do("CONFIG", "SET", "maxmemory", 0) }, true,
		},
		"flushed":      {nothing, func(f *fleet) { f.acknowledge(); f.do("FLUSHALL") }, false},
		"bans evicted": {nothing, func(f *fleet) { f.acknowledge(); f.do("DEL", "robots_enforce:v1:bans") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t)
			f.config.maxWait = maxWait
			a, b := f.join(-100*hour), f.join(100*hour)
			kept, liftedBefore, bannedBefore, liftedDuring, bannedDuring, bannedAgain, renewed := nth(1), nth(2), nth(3), nth(4), nth(5), nth(6), nth(7)
			for _, address := range []clientip.Network{kept, liftedBefore, liftedDuring, bannedAgain, renewed} {
				b.Ban(trapped(address), 2*hour)
			}
			f.acknowledge()
			if strings.Contains(name, "snapshot") {
				f.do("SAVE")
			}
			a.Lift(liftedBefore)
			a.Ban(trapped(bannedBefore), hour)
			f.acknowledge()
			defer f.traffic(kept, liftedBefore)()

			outage.begin(f)
			if outage.noticed {
				f.each("the node has noticed", (*node).down)
			}
			a.Lift(liftedDuring)
			a.Lift(bannedAgain)
			a.Ban(trapped(bannedAgain), hour)
			a.Lift(renewed)
			liftedAt := a.redis.lastLift(renewed)
			testkit.Eventually(t, "the lift is in the past", func() bool { return b.now() > liftedAt })
			b.Ban(trapped(renewed), 2*hour) // b may not have heard of the lift
			for range 3 {
				b.Strike(struck(bannedDuring), store.Limit{After: 3, Within: hour}, hour)
			}
			outage.end(f)

			want := fmt.Sprint([]clientip.Network{kept, bannedBefore, bannedDuring, bannedAgain, renewed})
			agrees := func(n *node) bool {
				var got []clientip.Network
				for i := range 8 {
					if _, ok := n.Banned(nth(i)); ok {
						got = append(got, nth(i))
					}
				}
				return n.up() && fmt.Sprint(got) == want
			}
			f.join(7 * hour)
			f.each("the node has the right bans", agrees)
			f.acknowledge()
			f.join(0)
			f.each("the node still has the right bans", agrees)
			for _, n := range f.nodes {
				n.WantBan(t, kept, store.Trap, 2*hour)
				n.WantBan(t, bannedAgain, store.Trap, hour)
			}
			if outage.noticed && (a.Logged("store is down") != 1 || a.Logged("store is up") != 1) {
				t.Errorf("logged %v", a.Logs.All())
			}
		})
	}
}

// traffic keeps the present nodes busy until stop is called, and checks that they never change their minds about two addresses.
func (f *fleet) traffic(banned, free clientip.Network) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	for _, n := range f.nodes {
		wg.Go(func() {
			for i := 1000; timeout.Sleep(ctx, 10*time.Millisecond); i++ {
				n.Strike(struck(nth(i)), store.Limit{After: 10, Within: hour}, hour)
				wait := n.Pace(ctx, fmt.Sprint(i), hour, 10)
				_, isBanned := n.Banned(banned)
				_, isNotFree := n.Banned(free)
				if wait != 0 || !isBanned || isNotFree {
					f.tb.Errorf("wait %v, ban held %t, lifted ban back %t", wait, isBanned, isNotFree)
					return
				}
			}
		})
	}
	return func() { cancel(); wg.Wait() }
}

func TestStartWithoutServer(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFleet(t)
	old := f.join(0)
	old.Ban(trapped(neighbour), hour)
	f.acknowledge()
	f.Kill()

	slow, fast := f.start(-100*hour), f.start(100*hour)
	slow.Ban(trapped(scraper), hour)
	fast.Ban(trapped(network), hour)
	slow.WantWait(t, "a", hour, 1, 0)
	slow.WantWait(t, "a", hour, 1, hour)
	f.each("the node has noticed", (*node).down)
	slow.Lift(neighbour) // it has never heard of this ban
	if s := slow.Status(); s.Kind != store.KindRedis || s.Server != f.URL()+"/0" || s.Up || s.LastError == "" || s.Bans != 1 || s.Unshared != 2 {
		t.Errorf("status %+v", s)
	}

	f.Restart()
	f.acknowledge()
	for _, n := range f.nodes {
		n.WantBan(t, scraper, store.Trap, hour)
		n.WantBan(t, network, store.Trap, hour)
		n.WantFree(t, neighbour)
	}
	if s := slow.Status(); !s.Up || s.LastError != "" || s.Unshared != 0 {
		t.Errorf("status %+v", s)
	}
}

func TestFullServerCanBeRead(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.join(0).Ban(trapped(scraper), hour)
	f.acknowledge()
	f.do("CONFIG", "SET", "maxmemory", 1)
	late := f.start(0)
	testkit.Eventually(t, "the node knows the ban and the problem", func() bool {
		s := late.Status()
		return s.Bans == 1 && strings.Contains(s.LastError, "OOM")
	})
}

func TestNodeCatchesUpPastTheStream(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	n := f.join(0)
	tx := f.admin.TxPipeline()
	tx.HSet(t.Context(), "robots_enforce:v1:bans", "trap 192.0.2.1", `{"address":"192.0.2.1","event":"trap","since":1,"until":9000000000000}`)
	tx.Do(t.Context(), "XADD", "robots_enforce:v1:changes", "MAXLEN", 1, "*", "entry", "{}")
	_, err := tx.Exec(t.Context())
	testkit.Must(t, err)
	testkit.Eventually(t, "the node knows the ban", func() bool { return !n.Empty() })
}

func TestPaceWithFrozenServer(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.config.maxWait = maxWait
	n := f.join(0)
	f.Freeze()
	n.WantWait(t, "a", hour, 1, 0)
	if n.up() {
		t.Error("still up after a request timed out")
	}
	n.WantWait(t, "a", hour, 1, hour)
}

func TestPaceSkipsAServerThatIsDown(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFleet(t)
	f.Freeze()
	n := f.start(0)
	testkit.Eventually(t, "the node has noticed", n.down)
	n.redis.stop() // from here on, only a request could use the client
	n.redis.running.Wait()
	before := *n.redis.server.client.PoolStats()
	n.WantWait(t, "a", hour, 1, 0)
	if after := *n.redis.server.client.PoolStats(); after.Hits+after.Misses != before.Hits+before.Misses {
		t.Errorf("asked for a connection: %+v, before %+v", after, before)
	}
}

func TestAbandonedPace(t *testing.T) {
	t.Parallel()
	n := newFleet(t).join(0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if n.Pace(ctx, "a", hour, 1); !n.up() {
		t.Error("a client that left was taken for an outage")
	}
	_, err := n.redis.server.pace(t.Context(), ledger.NewRate("a", hour, 1), n.now().Add(-hour))
	testkit.Must(t, err)
	n.WantWait(t, "a", hour, 1, 0) // the late call spent nothing
}

func TestServerClockSetBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t).swapClock()
	n := f.join(0)
	n.WantWait(t, "a", hour, 1, 0)
	f.do("SET", "skipped", (-10 * hour).Milliseconds())
	n.WantWait(t, "a", hour, 1, 0)
}

func TestStrikesNeverWait(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	n := newFleet(t).join(0)
	n.redis.stop() // nothing leaves the queue
	n.redis.running.Wait()
	for i := range maxQueued + 1 {
		n.Strike(struck(nth(i)), store.Limit{After: 2, Within: hour}, hour)
	}
	n.Strike(struck(nth(maxQueued)), store.Limit{After: 2, Within: hour}, hour)
	n.WantBan(t, nth(maxQueued), store.Strikes, hour)
}

func TestFlappingServerIsLoggedOnceAMinute(t *testing.T) {
	s, config := storetest.NewSubject()
	h := &health{log: config.Log, now: config.Now}
	h.set(reading, "")
	for want := 1; want <= 2; want++ {
		for range 10 {
			h.set(writing, "slow")
			h.set(writing, "")
		}
		if s.Logged("store is down") != want || s.Logged("store is up") != want {
			t.Fatalf("logged %v", s.Logs.All())
		}
		s.Clock.Advance(warnEvery)
	}
}

func TestCloseSendsTheLastBan(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	n := f.join(0)
	n.Ban(trapped(scraper), hour)
	testkit.Must(t, n.Close())
	f.join(0).WantBan(t, scraper, store.Trap, hour)
}

func TestCloseWithFrozenServer(t *testing.T) {
	testkit.Slow(t)
	f := newFleet(t)
	f.config.maxWait = maxWait
	before := runtime.NumGoroutine()
	connected := f.join(0)
	f.Freeze()
	connected.Ban(trapped(scraper), hour)
	f.start(0)
	for _, n := range f.nodes {
		testkit.Must(t, n.Close())
	}
	testkit.Eventually(t, "the goroutines have ended", func() bool { return runtime.NumGoroutine() <= before })
}

func TestTLSAndLeastPrivilege(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	web := httptest.NewTLSServer(nil) // for its certificate, which is valid for 127.0.0.1
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	testkit.Must(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	// The user is the one that the manual recommends.
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "redis.md"))
	testkit.Must(t, err)
	_, rules, _ := strings.Cut(string(manual), "user caddy ")
	rules, _, _ = strings.Cut(rules, "\n")

	port := testkit.FreePort(t)
	f := newFleet(t, append([]string{
		"--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no", "--user", "caddy",
	}, strings.Fields(rules)...)...)
	url := "rediss://caddy:s3cret@127.0.0.1:" + port + "/1"

	f.configure(url, "")
	distrustful := f.start(0)
	testkit.Eventually(t, "the certificate is refused", func() bool { return strings.Contains(distrustful.Status().LastError, "certificate") })

	f.nodes = nil
	f.configure(url, "")
	f.config.options.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	f.config.options.TLSConfig.RootCAs.AddCert(web.Certificate())
	a, b := f.join(0), f.join(0)
	a.StrikeTimes(scraper, 1, store.Limit{After: 2, Within: hour})
	b.StrikeTimes(scraper, 1, store.Limit{After: 2, Within: hour})
	a.WantBan(t, scraper, store.Strikes, hour)
	a.WantWait(t, "a", hour, 1, 0)
	b.WantWait(t, "a", hour, 1, hour)
	a.Lift(scraper)
	f.acknowledge()
	b.WantFree(t, scraper)
	atB := f.listen(b)
	a.redis.Announce("https://example.com", "1")
	atB.await("https://example.com", "1")
	_, err = a.redis.Secret([]byte("key"))
	testkit.Must(t, err)
}

func TestPasswordStaysSecret(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"wrong password":            {"--requirepass", "other"},
		"server repeats the secret": {"--rename-command", "HELLO", "", "--rename-command", "AUTH", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, args...)
			f.configure(strings.Replace(f.URL(), "//", "//:"+strings.Repeat("s3cret", 50)+"@", 1), "")
			n := f.start(0)
			testkit.Eventually(t, "the node has noticed", n.down)
			if shown := fmt.Sprint(n.Status(), n.Logs.All()); strings.Contains(shown, "s3cret") || n.Logged("store is down") != 1 {
				t.Errorf("shown: %s", shown)
			}
		})
	}
}

func TestOutboxForgetsEndedBans(t *testing.T) {
	testkit.Slow(t)
	table := ledger.New(zap.NewNop(), new(ledger.Clock), func(ledger.Slot) {}).Table
	o := newOutbox(table)
	held := ledger.Slot{Address: scraper, Event: ledger.TrapBan}
	table.Ban(time.Now(), ledger.Entry{Slot: held}, hour)
	o.add(held)
	for i := range 2 * ledger.MaxBans {
		o.add(ledger.Slot{Address: nth(i), Event: ledger.TrapBan})
	}
	o.prune()
	if o.len() != 1 {
		t.Errorf("holds %d slots; want 1", o.len())
	}
}
