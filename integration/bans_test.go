package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/warnings"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const trapDirective = "robots_enforce {\n trap /trap\n grace 0\n}"

func TestAnOperatorAddsBansAndLiftsAPrefix(t *testing.T) {
	testkit.Slow(t)
	s := start(t, "robots_enforce {\n ban\n}")
	wantText(t, s.robotsCommand(0, "bans", "--add", "2001:db8:1:2::3", "--for", "2d"), "Banned 2001:db8:1:2::/64 until")
	for _, address := range []string{"2001:db8:1:9::1", "2001:db8:2::1"} {
		s.admin(http.MethodPost, "/robots_enforce/bans/"+address)
	}
	s.want(403, "curl/8", "/", from("2001:db8:1:9::7"))
	s.wantLast(logLine{"reason": "banned"})
	wantButton(t, s.get(chrome, "/", from("2001:db8:1:9::7")))
	wantText(t, s.robotsCommand(0, "bans", "--lift", "2001:db8:1::/48"), "2 in all")
	s.want(200, "curl/8", "/", from("2001:db8:1:2::3"))
	s.want(403, "curl/8", "/", from("2001:db8:2::1"))
	clock.Advance(time.Hour)
	s.want(200, "curl/8", "/", from("2001:db8:2::1"))

	for request, says := range map[string]string{
		"10.0.0.5": "many people", "203.0.113.0/24": "neither", "203.0.113.1?for=60": "such as 30m", "203.0.113.1?for=-1h": "such as 30m",
	} {
		if r := s.admin(http.MethodPost, "/robots_enforce/bans/"+request); r.status != 400 || !strings.Contains(r.body, says) {
			t.Errorf("%s: %v", request, r)
		}
	}
	for _, directive := range []string{"robots_enforce monitor {\n ban\n}", ""} {
		s.loadSite(directive)
		wantText(t, s.admin(http.MethodPost, "/robots_enforce/bans/203.0.113.1").body, "add ban or trap")
	}
	wantText(t, s.admin(http.MethodGet, "/robots_enforce/status").body, `"files":[],"stores":[]}`)
}

// eventLog is a handler of Caddy's events that logs them.
type eventLog struct{}

func init() { caddy.RegisterModule(eventLog{}) }

func (eventLog) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "events.handlers.test_log", New: func() caddy.Module { return new(eventLog) }}
}

func (eventLog) UnmarshalCaddyfile(*caddyfile.Dispenser) error { return nil }

func (eventLog) Handle(_ context.Context, e caddy.Event) error {
	var fields []zap.Field
	for name, value := range e.Data {
		fields = append(fields, zap.Any(name, value))
	}
	caddy.Log().Info(fmt.Sprint("heard ", e.Name(), " ", e.Data["address"], " ", e.Data["reason"]), fields...)
	return nil
}

func TestBansAndLiftsAreEventsAlsoAfterAReload(t *testing.T) {
	s := start(t, trapDirective)
	s.load(behindProxy+"\nevents {\n on banned test_log\n on lifted test_log\n}", proxySite(trapDirective))
	for range 2 {
		s.want(403, gptBot, "/trap", from("203.0.113.1"))
	}
	s.want(303, chrome, "/", press, from("203.0.113.1"))
	s.want(303, chrome, "/", press, from("203.0.113.2"))
	if heard := s.logged("heard"); len(heard) != 2 || heard[0]["msg"] != "heard banned 203.0.113.1 trap" || heard[1]["msg"] != "heard lifted 203.0.113.1 <nil>" {
		t.Errorf("heard %v", heard)
	}
}

// whileLoading is an app that calls a function in the middle of a config's load, and again while its apps start.
type whileLoading struct{}

var duringLoad func()

func (whileLoading) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "test_while_loading", New: func() caddy.Module { return new(whileLoading) }}
}

func (w whileLoading) Provision(ctx caddy.Context) error {
	if _, err := ctx.App("http"); err != nil { // and with it our handlers
		return err
	}
	return w.Start()
}

func (whileLoading) Start() error { duringLoad(); return nil }
func (whileLoading) Stop() error  { return nil }

func init() {
	caddy.RegisterModule(whileLoading{})
	httpcaddyfile.RegisterGlobalOption("test_while_loading", func(*caddyfile.Dispenser, any) (any, error) {
		return httpcaddyfile.App{Name: "test_while_loading", Value: []byte("{}")}, nil
	})
}

func TestNoEventIsLostWhileAConfigLoads(t *testing.T) {
	const globals = behindProxy + "\nevents {\n on banned test_log\n}\ntest_while_loading"
	s, bans := newServer(t), 0
	// The first load has no config before it that could send the event.
	duringLoad = func() {
		bans++
		process.Emit("banned", nil)
	}
	s.load(globals, proxySite(trapDirective))
	duringLoad = func() {
		bans++
		s.want(403, gptBot, "/trap", from(fmt.Sprint("203.0.113.", bans)))
	}
	for range 5 {
		s.load(globals, proxySite(trapDirective))
	}
	if heard := s.logged("heard banned"); len(heard) != bans || bans != 12 {
		t.Errorf("heard %d of %d bans", len(heard), bans)
	}
}

func TestOnlyABannedClientIsToldSo(t *testing.T) {
	s := start(t, trapDirective)
	if r := s.want(403, googlebot, "/trap", from("203.0.113.1")); strings.Contains(r.body, "banned") || r.header.Get("Retry-After") != "" {
		t.Errorf("got %v", r)
	}
	s.want(200, googlebot, "/", from("203.0.113.1"))
	wantText(t, s.want(403, gptBot, "/trap", from("203.0.113.2")).body, "banned for 60 minutes")
}

func TestAPrivateAddressIsSharedHoweverItArrives(t *testing.T) {
	s := start(t, trapDirective)
	s.want(403, gptBot, "/trap", from("203.0.113.1, 10.0.0.5"))
	s.want(200, gptBot, "/", from("203.0.113.2, 10.0.0.5"))
	s.wantWarning("looks like a proxy")
	status := func() string { return s.admin(http.MethodGet, "/robots_enforce/status").body }
	wantText(t, status(), "looks like a proxy", "(10.0.0.5)")
	clock.Advance(warnings.Life + time.Second)
	if strings.Contains(status(), "looks like a proxy") {
		t.Error("the warning never ends")
	}
}

func TestAVisitorBehindItsOwnProxyRaisesNoWarning(t *testing.T) {
	s := start(t, "robots_enforce")
	r := inProcess(gptBot, "/")
	r.Header.Set("Via", "1.1 squid")
	s.httpServer().ServeHTTP(httptest.NewRecorder(), r)
	if warnings := s.logged("looks like a proxy"); len(warnings) > 0 {
		t.Errorf("got %v", warnings)
	}
}

const laxProxies = "servers {\n trusted_proxies static private_ranges\n}"

func TestCrawlDelayBehindLaxProxiesWarnsAtLoad(t *testing.T) {
	s := newServer(t)
	for _, globals := range []string{"", behindProxy, laxProxies} {
		s.load(globals, proxySite("robots_enforce {\n crawl_delay\n}"))
		if warned := len(s.logged("crawl_delay is off")) > 0; warned != (globals == laxProxies) {
			t.Errorf("%s: warned is %v", globals, warned)
		}
	}
	wantText(t, s.admin(http.MethodGet, "/robots_enforce/status").body, "crawl_delay is off")
}

func TestRefuseSpoofed(t *testing.T) {
	s := start(t, "robots_enforce {\n"+strings.Replace(startOperators(t).option(), "{\n", "{\n refuse_spoofed\n", 1)+"}")
	s.wantIdentity("spoofed", "203.0.113.1")
	s.want(403, googlebot, "/", from("203.0.113.1"))
	s.wantLast(logLine{"reason": "spoofed", "identity": "spoofed", "rule": ""})
	s.want(200, googlebot, "/robots.txt", from("203.0.113.1"))
	s.want(200, googlebot, "/", from("64:ff9b::192.0.2.1"))
	s.want(200, googlebot, "/", from("10.1.2.3"))
}
