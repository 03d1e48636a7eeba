package verify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/dnstest"
)

const (
	listed    = "192.0.2.1"
	unlisted  = "198.51.100.1"
	published = `{"prefixes": [{"ipv4Prefix": "192.0.2.0/24"}, {"ipv6Prefix": "2001:db8:10::/64"}]}`
)

var dnsOnly = &agent.Client{Name: "Bot", Proof: agent.Proof{Domains: []string{"example.org", "googlebot.com"}}}

// world is a Verifier with its own DNS server, range server, storage and clock.
type world struct {
	*Verifier
	t          testing.TB
	config     Config
	nameServer *dnstest.Server
	files      *rangeServer
	stored     testkit.Storage
	clock      testkit.Clock
	logs       *observer.ObservedLogs
}

func newWorld(tb testing.TB) *world {
	tb.Helper()
	w := &world{t: tb, nameServer: dnstest.Start(tb), files: startRangeServer(tb)}
	core, logs := observer.New(zap.WarnLevel)
	w.logs = logs
	w.config = Config{Resolver: w.nameServer.Addr(), Storage: storage.New(&w.stored), Log: zap.New(core), Now: w.clock.Now}
	w.restart()
	return w
}

func (w *world) restart() {
	w.t.Helper()
	if w.Verifier != nil {
		w.Close()
	}
	v, err := New(w.config)
	testkit.Must(w.t, err)
	w.t.Cleanup(v.Close)
	w.Verifier = v
}

// client returns a client whose ranges are on the range server.
func (w *world) client(domains ...string) *agent.Client {
	return &agent.Client{Name: "Bot", Proof: agent.Proof{Ranges: []string{w.files.URL}, Domains: domains}}
}

// expect checks addr, and then lets all background work finish.
func (w *world) expect(c *agent.Client, addr string, want agent.Identity) {
	w.t.Helper()
	if got := w.Check(w.t.Context(), c, netip.MustParseAddr(addr)); got != want {
		w.t.Errorf("%s is %v, want %v", addr, got, want)
	}
	testkit.Eventually(w.t, "the work is done", w.idle)
}

func (v *Verifier) idle() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, l := range v.lists {
		l.mu.Lock()
		busy := l.renewal != nil
		l.mu.Unlock()
		if busy {
			return false
		}
	}
	v.dns.mu.Lock()
	defer v.dns.mu.Unlock()
	return len(v.dns.running) == 0
}

// expectWarning checks that there was just one warning since the last call, and that it names cause.
func (w *world) expectWarning(cause string) {
	w.t.Helper()
	logs := w.logs.TakeAll()
	if len(logs) != 1 {
		w.t.Fatalf("got %d warnings, want 1: %v", len(logs), logs)
	}
	if got, _ := logs[0].ContextMap()["error"].(string); !strings.Contains(logs[0].Message+got, cause) {
		w.t.Errorf("warning %q, %q does not mention %q", logs[0].Message, got, cause)
	}
}

func expectCount(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("got %d %s, want %d", got, what, want)
	}
}

type rangeServer struct {
	*httptest.Server
	mu       sync.Mutex
	status   int
	body     string
	requests int
}

func startRangeServer(tb testing.TB) *rangeServer {
	tb.Helper()
	s := &rangeServer{status: http.StatusOK, body: published}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests++
		w.WriteHeader(s.status)
		_, _ = io.WriteString(w, s.body)
	}))
	tb.Cleanup(s.Close)
	return s
}

func (s *rangeServer) serve(status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.body = status, body
}

func (s *rangeServer) downloads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ranges.txt")
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestProofsCombine(t *testing.T) {
	const (
		sufficient = "googlebot.com"
		incomplete = "crawl.commoncrawl.org"
	)
	for _, test := range []struct {
		name                         string
		addr, domain                 string
		rangesDown, dnsDown, partial bool
		named                        bool
		want                         agent.Identity
	}{
		{name: "listed", addr: listed, domain: sufficient, want: agent.Verified},
		{name: "listed IPv6", addr: "2001:db8:10::1", domain: sufficient, want: agent.Verified},
		{name: "listed and mapped", addr: "::ffff:" + listed, domain: sufficient, want: agent.Verified},
		{name: "listed, through NAT64", addr: "64:ff9b::" + listed, want: agent.Verified},
		{name: "listed with a zone", addr: "2001:db8:10::1%eth0", want: agent.Verified},
		{name: "listed, DNS down", addr: listed, domain: sufficient, dnsDown: true, want: agent.Verified},
		{name: "listed, partial", addr: listed, partial: true, want: agent.Verified},
		{name: "named only", addr: unlisted, domain: incomplete, named: true, want: agent.Verified},
		{name: "named, ranges down", addr: unlisted, domain: incomplete, named: true, rangesDown: true, want: agent.Verified},
		{name: "neither", addr: unlisted, domain: incomplete, want: agent.Spoofed},
		{name: "neither, partial", addr: unlisted, domain: sufficient, partial: true, want: agent.Unknown},
		{name: "unlisted, DNS down", addr: unlisted, domain: sufficient, dnsDown: true, want: agent.Unknown},
		{name: "unnamed, ranges down, DNS suffices", addr: unlisted, domain: sufficient, rangesDown: true, want: agent.Spoofed},
		{name: "unnamed, ranges down", addr: "2001:db8::1", domain: incomplete, rangesDown: true, want: agent.Unknown},
		{name: "only ranges, unlisted", addr: unlisted, want: agent.Spoofed},
		{name: "only ranges, partial", addr: unlisted, partial: true, want: agent.Unknown},
		{name: "only ranges, down", addr: unlisted, rangesDown: true, want: agent.Unknown},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t)
			c := w.client(strings.Fields(test.domain)...)
			c.Proof.Partial = test.partial
			if test.named {
				w.nameServer.AddHost("a."+test.domain, test.addr)
			}
			if test.rangesDown {
				w.files.serve(http.StatusServiceUnavailable, published)
			}
			if test.dnsDown {
				w.nameServer.FailAll(dnstest.ServFail)
			}
			w.expect(c, test.addr, test.want)
		})
	}
}

func TestEveryListMustMiss(t *testing.T) {
	w := newWorld(t)
	second := startRangeServer(t)
	second.serve(http.StatusNotFound, "")
	c := &agent.Client{Proof: agent.Proof{Ranges: []string{second.URL, w.files.URL}}}
	w.expect(c, listed, agent.Verified)
	w.expect(c, unlisted, agent.Unknown)

	second.serve(http.StatusOK, "203.0.113.1")
	w.clock.Advance(firstRetry)
	w.expect(c, listed, agent.Verified)
	w.expect(c, "203.0.113.1", agent.Verified)
	w.expect(c, unlisted, agent.Spoofed)
}

func TestNoConnectionWithoutNeed(t *testing.T) {
	w := newWorld(t)
	w.config.Ranges = map[string]string{"Bot": w.files.URL}
	w.restart()
	w.expect(&agent.Client{Name: "Other"}, listed, agent.Unknown)
	if got := w.Check(t.Context(), dnsOnly, netip.Addr{}); got != agent.Unknown {
		t.Errorf("no address is %v", got)
	}
	w.Close()
	w.expect(dnsOnly, listed, agent.Unknown)
	expectCount(t, "downloads and queries", w.files.downloads()+w.nameServer.Queries(), 0)
}

func TestConfiguredRanges(t *testing.T) {
	w := newWorld(t)
	path := writeFile(t, unlisted)
	w.config.Ranges = map[string]string{"Bot": path, "Mine": path}
	w.restart()
	w.expect(w.client(), unlisted, agent.Verified)
	w.expect(w.client(), listed, agent.Spoofed)
	w.expect(&agent.Client{Name: "Mine"}, unlisted, agent.Verified)

	testkit.Must(t, os.WriteFile(path, []byte(listed), 0o600))
	w.clock.Advance(renewAfter)
	w.expect(w.client(), listed, agent.Verified)
	expectCount(t, "downloads", w.files.downloads(), 0)
}

func TestBadRanges(t *testing.T) {
	for source, want := range map[string]string{
		"ftp://me:secret@127.0.0.1/x":     "want http(s)://",
		"https:///x":                      "want http(s)://",
		"https://me:secret@127.0.0.1:x/":  "invalid port",
		filepath.Join(t.TempDir(), "nil"): "nil",
		t.TempDir():                       "read",
		writeFile(t, "# nothing yet\n"):   "no addresses",
		writeFile(t, "192.0.2.0/33\n"):    `"192.0.2.0/33" is not an address`,
	} {
		_, err := New(Config{Ranges: map[string]string{"Bot": source}})
		if err == nil {
			t.Errorf("%s was accepted", source)
			continue
		}
		if got := err.Error(); !strings.HasPrefix(got, "ranges of Bot: ") || !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q and no password", source, got, want)
		}
	}
}

// warmChecks returns the checks that need no work, by name.
func warmChecks(tb testing.TB) map[string]func() {
	tb.Helper()
	w := newWorld(tb)
	w.config.Wait = time.Minute
	w.restart()
	check := func(c *agent.Client, addr string, want agent.Identity) func() {
		w.expect(c, addr, want)
		ctx, ip := tb.Context(), netip.MustParseAddr(addr)
		return func() { w.Check(ctx, c, ip) }
	}
	return map[string]func(){
		"no-proof": check(&agent.Client{}, listed, agent.Unknown),
		"listed":   check(w.client("googlebot.com"), listed, agent.Verified),
		"spoofed":  check(w.client("googlebot.com"), unlisted, agent.Spoofed),
	}
}

func TestKnownAnswersDoNotAllocate(t *testing.T) {
	for name, check := range warmChecks(t) {
		if allocs := testing.AllocsPerRun(1000, check); allocs != 0 {
			t.Errorf("%s: %v allocations", name, allocs)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, check := range warmChecks(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				check()
			}
		})
	}
}
