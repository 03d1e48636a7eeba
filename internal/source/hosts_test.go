package source

import (
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func tenant(i int) urlpath.Origin { return origin(fmt.Sprintf("t%d.shop.test", i)) }

func TestAFloodSparesTheNamedHost(t *testing.T) {
	testkit.Slow(t)
	inBubble(t, nil, func(n *node) {
		for i := range 2 * maxQueued {
			n.Peek(tenant(i))
		}
		n.wantWarning("too many new hosts")
		if held := len(n.Status()); len(n.manager.Warnings()) != 1 || held > maxQueued+queueBurst+queueWorkers {
			n.t.Errorf("%d hosts are held, with the warnings %q", held, n.manager.Warnings())
		}
		n.want(shop, "/private/", punished)
		n.say(moreRules)
		time.Sleep(time.Second)
		if got := n.read(shop).Body.String(); got != moreRules {
			n.t.Errorf("served %q", got)
		}
		if got := n.fetches.Load(); got > queueBurst+queueRate+3 {
			n.t.Errorf("%d fetches in a second", got)
		}
		time.Sleep(time.Minute)
		if warnings := n.manager.Warnings(); warnings != nil {
			n.t.Errorf("after the flood: %q", warnings)
		}
	})
}

func TestTenantsAreEnforcedWithinAMinuteAndAtOnceAfterARestart(t *testing.T) {
	testkit.Slow(t)
	const tenants = 3000
	inBubble(t, nil, func(n *node) {
		n.answer(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(200 * time.Millisecond)
			fmt.Fprint(w, rules)
		})
		for _, wait := range []time.Duration{time.Minute, time.Millisecond} {
			for i := range tenants {
				n.Peek(tenant(i))
			}
			time.Sleep(wait)
			for i := range tenants {
				if n.Peek(tenant(i)) == nil {
					n.t.Fatalf("tenant %d has no copy after %v", i, wait)
				}
			}
			n.restart()
		}
		time.Sleep(time.Second) // for the backend
	})
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only lets the interned values go
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// floodHeap returns by how much made-up hosts grow the heap. Each has a file of its own with so many such lines.
func floodHeap(t *testing.T, hosts int, line string, lines int) (bytes int) {
	t.Helper()
	setUp := func(n *node) {
		n.options.Disallow, n.config.Log = []string{"ai"}, zap.NewNop()
		n.storage.Trouble = func(bool) error { return errors.New("it would be on the heap too") }
		n.answer(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "%sDisallow: /%s\n%s", rules, r.Host, strings.Repeat(line+"\n", lines))
		})
	}
	inBubble(t, setUp, func(n *node) {
		regular, before := origin("regular.test"), heap()
		n.crawl(shop, "/")
		n.crawl(regular, "/")
		first := n.find(regular)
		time.Sleep(minAge)
		for i := range hosts {
			n.crawl(tenant(i), "/")
			if i%20 == 0 {
				n.read(regular)
				time.Sleep(minAge)
			}
		}
		synctest.Wait()
		bytes = heap() - before
		if n.find(shop) == nil || n.find(tenant(0)) != nil || n.find(tenant(hosts-1)) == nil || n.find(regular) != first {
			n.t.Errorf("%q: the wrong hosts were evicted", line)
		}
		time.Sleep(2 * storageWait)
	})
	return bytes
}

func TestNoFloodTakesTheCopiesPastTheirLimit(t *testing.T) {
	testkit.Slow(t)
	for _, c := range []struct {
		hosts int
		line  string
		lines int
	}{
		{10_000, "", 0},
		{1500, "Disallow: /a/folder/of/the/site/", 120},
		{110, "Disallow:*a*b", 3000},
	} {
		bytes := floodHeap(t, c.hosts, c.line, c.lines)
		if bytes > maxBytes || bytes < maxBytes/2 {
			t.Errorf("%q: the copies hold %d MiB", c.line, bytes>>20)
		}
		t.Logf("%q: %d MiB", c.line, bytes>>20)
	}
}

func TestTenantsWithTheSameRulesShareThem(t *testing.T) {
	inBubble(t, withTrap, func(n *node) {
		n.answer(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "# %s\n%sSitemap: http://%[1]s/map.xml\n", r.Host, rules)
		})
		a, b := n.Source.Get(n.t.Context(), tenant(1)), n.Source.Get(n.t.Context(), tenant(2))
		if a.Parsed != b.Parsed || a.Hash == b.Hash {
			n.t.Errorf("%q and %q", a.Text, b.Text)
		}
	})
}

func BenchmarkPeek(b *testing.B) {
	for name, o := range map[string]urlpath.Origin{"named host": shop, "tenant": tenant(1)} {
		b.Run(name, func(b *testing.B) {
			n := newNode(b)
			n.load(NewHosts(time.Now))
			n.crawl(o, "/")
			b.ReportAllocs()
			for b.Loop() {
				n.Peek(o)
			}
		})
	}
}

func TestPeekDoesNotAllocate(t *testing.T) {
	inBubble(t, func(n *node) { n.say("") }, func(n *node) {
		for _, o := range []urlpath.Origin{shop, tenant(1), origin("shop.test:1")} {
			n.crawl(o, "/")
			synctest.Wait()
			if allocs := testing.AllocsPerRun(100, func() { n.Peek(o) }); allocs != 0 {
				n.t.Errorf("%v: %v allocations", o, allocs)
			}
		}
	})
}
