package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// fourKiB is rules of the size that a shop's or a wiki's have.
var fourKiB = func() (text string) {
	for i := 0; len(text) < 4<<10; i++ {
		text += fmt.Sprintf("Disallow: /catalogue/section-%d/\n", i)
	}
	return privateRules + text
}()

// visitAll sends a request to each of n hosts, in process, and returns how many were refused.
func (s *server) visitAll(userAgent, target string, n int, hostFormat string) (refused int) {
	for i := range n {
		if s.refuses(userAgent, target, fmt.Sprintf(hostFormat, i)) {
			refused++
		}
	}
	return refused
}

func (s *server) refuses(userAgent, target, host string) bool {
	w, r := httptest.NewRecorder(), inProcess(userAgent, target)
	r.Host = host
	s.httpServer().ServeHTTP(w, r)
	return w.Code == http.StatusForbidden
}

func liveHeap() int {
	var stats runtime.MemStats
	for range 3 { // what was interned goes only in a later round
		runtime.GC()
	}
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

const tenantHost = "t%d.shop.test"

func (s *server) loadTenants() {
	s.load("", "http://*.shop.test:PORT {\n robots_enforce {\n trap /trap\n disallow ai\n challenge\n }\n reverse_proxy /robots.txt BACKEND\n}")
}

// enforcedAfter has a browser, which never waits, visit every tenant. It returns when all have their file.
func (s *server) enforcedAfter(tenants int) time.Duration {
	s.tb.Helper()
	start := time.Now()
	s.visitAll(chrome, "/", tenants, tenantHost)
	for i := range tenants {
		testkit.Eventually(s.tb, "the tenant has its file", func() bool { return s.refuses(chrome, "/private/", fmt.Sprintf(tenantHost, i)) })
	}
	return time.Since(start)
}

func TestEveryTenantIsEnforcedAndStaysSoOverARestart(t *testing.T) {
	testkit.Slow(t)
	const tenants = 600 // three times what starts at once
	s := newServer(t)
	s.loadTenants()
	s.enforcedAfter(tenants)
	testkit.Eventually(t, "all are stored", func() bool { return len(s.records()) == tenants })

	testkit.Must(t, caddy.Stop())
	s.answerRobots(answer(502, ""))
	s.loadTenants()
	s.enforcedAfter(tenants)
}

// BenchmarkManyTenants reports when 3,000 hosts behind one wildcard, which all have their first visit at once, are enforced.
func BenchmarkManyTenants(b *testing.B) {
	const tenants = 3000
	for b.Loop() {
		s := newServer(b)
		s.answerRobots(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "%sSitemap: https://%s/map.xml\n", fourKiB, r.Host)
		})
		s.loadTenants()
		before := liveHeap()
		b.ReportMetric(s.enforcedAfter(tenants).Seconds(), "first-s")
		b.ReportMetric(float64(liveHeap()-before)/(1<<20), "heap-MiB")
		testkit.Must(b, caddy.Stop())
		s.loadTenants()
		b.ReportMetric(s.enforcedAfter(tenants).Seconds(), "restart-s")
		testkit.Must(b, caddy.Stop())
	}
}

// floodHeap returns by how much made-up hosts, each with rules of its own, grow the heap.
func floodHeap(tb testing.TB, hosts int, rules string) int {
	tb.Helper()
	s := newServer(tb)
	s.answerRobots(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%sDisallow: /%s\n", rules, r.Host) })
	s.loadTenants()
	before := liveHeap()
	if refused := s.visitAll(gptBot, "/private/", hosts, tenantHost); refused < hosts*9/10 {
		tb.Errorf("only %d of %d hosts were enforced", refused, hosts)
	}
	return liveHeap() - before
}

func TestAFloodOfHostsStaysWithinTheHeapLimit(t *testing.T) {
	testkit.Slow(t)
	if grown := floodHeap(t, 100, privateRules+strings.Repeat("Disallow:*a*b\n", 5000)) >> 20; grown > 128 {
		t.Errorf("the heap grew by %d MiB", grown)
	}
}

func BenchmarkManyMadeUpHosts(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(floodHeap(b, 4600, fourKiB))/(1<<20), "heap-MiB")
	}
}

// siteBlocks returns n sites with a directive, in which %d is the site's number.
func siteBlocks(n int, directive string) string {
	var sites strings.Builder
	for i := range n {
		fmt.Fprintf(&sites, "http://"+tenantHost+":PORT {\n%s\n respond page\n}\n", i, strings.ReplaceAll(directive, "%d", fmt.Sprint(i)))
	}
	return sites.String()
}

func enforceFile(name string) string {
	return "robots_enforce {\n file DIR/" + name + "\n trap /trap\n disallow ai\n}"
}

// heapPerSite loads n sites, has a bot visit each, and returns what a site holds beyond one without the directive.
func (s *server) heapPerSite(n int, directive string) int {
	s.tb.Helper()
	measure := func(directive string, wantRefused int) int {
		testkit.Must(s.tb, caddy.Stop())
		s.load("", siteBlocks(n, directive))
		if refused := s.visitAll(gptBot, "/", n, tenantHost); refused != wantRefused {
			s.tb.Errorf("%d of %d sites refused", refused, n)
		}
		return liveHeap()
	}
	bare := measure("", 0)
	return (measure(directive, n) - bare) / n
}

func TestASiteBlockCostsLittleMemory(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.write("robots.txt", fourKiB)
	if got := s.heapPerSite(300, enforceFile("robots.txt")); got > 16<<10 {
		t.Errorf("a site holds %d bytes", got)
	}
}

func TestTheExampleSharesOnePolicy(t *testing.T) {
	s := newServer(t)
	sites := regexp.MustCompile(`(?m)^(?:http://)?(\S+\.example\.com) `).ReplaceAllString(readFile(t, "examples/many-sites/Caddyfile"), "http://$1:PORT ")
	s.load("", strings.NewReplacer("blog:8080", "BACKEND", "shop:8080", "BACKEND", "tenants:8080", "BACKEND").Replace(sites))
	for name, isSpared := range map[string]bool{"blog": false, "shop": true, "a.tenants": false} {
		site := host(name + ".example.com")
		s.want(403, gptBot, "/", site)
		if got := s.get("OAI-SearchBot/1.0", "/", site).status; (got != 403) != isSpared {
			t.Errorf("%s: status %d", name, got)
		}
	}
}
