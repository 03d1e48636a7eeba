package integration

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	robotsenforce "github.com/caddyrobotsenforce/caddy-robots-enforce"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/admin"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// everyOption is the directive with all that a browser's request could pay for, except the challenge.
func everyOption(tb testing.TB) string {
	tb.Helper()
	return "robots_enforce tarpit {\n bind feed\n spare seo\n bot FooApp app\n exempt path /api/*\n" +
		"disallow ai\n crawl_delay\n trap /trap\n ban\n" + startOperators(tb).option() + "}"
}

// httpServer returns the running config's server.
func (s *server) httpServer() *caddyhttp.Server {
	app, _ := caddy.ActiveContext().App("http")
	return app.(*caddyhttp.App).Servers["srv0"]
}

func inProcess(userAgent, target string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, target, nil)
	r.Header.Set("User-Agent", userAgent)
	if strings.HasPrefix(userAgent, chrome) {
		maps.Copy(r.Header, chromeHeaders)
	}
	return r
}

// chromeHeaders is what Chrome sends, beside its User-Agent, when it opens a link on another site.
var chromeHeaders = http.Header{
	"Accept":                    {"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"},
	"Accept-Encoding":           {"gzip, deflate, br, zstd"},
	"Accept-Language":           {"en-US,en;q=0.9"},
	"Referer":                   {"https://news.example/item?id=1"},
	"Sec-Ch-Ua":                 {`"Google Chrome";v="141", "Not?A_Brand";v="8", "Chromium";v="141"`},
	"Sec-Ch-Ua-Mobile":          {"?0"},
	"Sec-Ch-Ua-Platform":        {`"Windows"`},
	"Sec-Fetch-Dest":            {"document"},
	"Sec-Fetch-Mode":            {"navigate"},
	"Sec-Fetch-Site":            {"cross-site"},
	"Upgrade-Insecure-Requests": {"1"},
}

// firstHandler returns the first robots_enforce in the routes, or nil.
func firstHandler(routes caddyhttp.RouteList) *robotsenforce.Handler {
	for _, route := range routes {
		for _, handler := range route.Handlers {
			switch handler := handler.(type) {
			case *robotsenforce.Handler:
				return handler
			case *caddyhttp.Subroute:
				if found := firstHandler(handler.Routes); found != nil {
					return found
				}
			}
		}
	}
	return nil
}

// handlerAlone returns a function that takes a browser's request through the running handler and nothing else.
func (s *server) handlerAlone(target string, edits ...edit) func() {
	w, h := httptest.NewRecorder(), firstHandler(s.httpServer().Routes)
	r := caddyhttp.PrepareRequest(inProcess(chrome, target), caddy.NewReplacer(), w, s.httpServer())
	for _, e := range edits {
		e(r)
	}
	passed := false
	next := caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error {
		passed = true
		return nil
	})
	return func() {
		if passed = false; h.ServeHTTP(w, r, next) != nil || !passed {
			s.tb.Fatal("the request did not pass")
		}
	}
}

// BenchmarkBrowser takes browsers' requests through a whole Caddy server, less its sockets.
func BenchmarkBrowser(b *testing.B) {
	for _, c := range []struct {
		name, directive string
		bans            int
	}{
		{"bare Caddy", "", 0},
		{"one line", "robots_enforce", 0},
		{"challenge", "robots_enforce {\n challenge\n pages_only\n}", 0},
		{"capacity", "robots_enforce {\n challenge\n pages_only\n capacity\n}", 0},
		{"every option", everyOption(b), 0},
		{"100000 bans", everyOption(b), 100_000},
	} {
		s := newServer(b)
		s.load("", "http://:PORT {\n"+c.directive+"\n respond /robots.txt `"+privateRules+"`\n respond ok\n}")
		s.get(gptBot, "/", host("example.com")) // so that there is a copy of the file
		app, _ := caddy.ActiveContext().App(admin.AppID)
		for i := range c.bans {
			address := netip.AddrFrom4([4]byte{11, byte(i), byte(i >> 8), byte(i >> 16)})
			app.(admin.App).Stores()[0].Ban(clock.Now(), store.Ban{Address: clientip.NetworkOf(address), Reason: store.Trap}, time.Hour)
		}
		var requests []*http.Request
		for i := range 1000 {
			requests = append(requests, inProcess(fmt.Sprintf("%s Edg/141.0.%d.0", chrome, i), "/blog/2026/a-post?page=2"))
		}
		b.Run(c.name, func(b *testing.B) {
			server := s.httpServer()
			for i := 0; b.Loop(); i++ {
				server.ServeHTTP(httptest.NewRecorder(), requests[i%len(requests)])
			}
		})
		if c.directive != "" {
			b.Run(c.name+", handler alone", func(b *testing.B) {
				serve := s.handlerAlone("/blog/2026/a-post?page=2")
				for b.Loop() {
					serve()
				}
			})
		}
		if c.name == "capacity" {
			b.Run("capacity and an image, handler alone", func(b *testing.B) {
				serve := s.handlerAlone("/images/logo.png", header("Sec-Fetch-Dest", "image"), header("Sec-Fetch-Mode", "no-cors"), header("Accept", "image/*"))
				for b.Loop() {
					serve()
				}
			})
			b.Run("capacity and a pass, handler alone", func(b *testing.B) {
				serve := s.handlerAlone("/blog/2026/a-post?page=2", passIn(s.want(303, chrome, "/", press, host("example.com"))))
				for b.Loop() {
					serve()
				}
			})
		}
	}
	benchmarkTurningAway(b)
}

// benchmarkTurningAway compares the challenge's page with the busy page of a full queue.
func benchmarkTurningAway(b *testing.B) {
	b.Helper()
	s := startBusy(b, capacityOf(1, "1h", "challenge"))
	s.load("", strings.Replace(proxySite(capacityOf(1, "1h", "challenge")), "log", "", 1))
	s.awaitCopy(host("example.com"))
	server := s.httpServer()
	ask := func(ctx context.Context, target string, n int) int {
		w, r := httptest.NewRecorder(), inProcess(chrome, target)
		r.RemoteAddr = fmt.Sprintf("11.%d.%d.%d:1", byte(n>>16), byte(n>>8), byte(n))
		server.ServeHTTP(w, r.WithContext(ctx))
		return w.Code
	}
	run := func(name, target string, status int) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if got := ask(b.Context(), target, 1<<20+i); got != status {
					b.Fatalf("status %d", got)
				}
			}
		})
	}

	// Pages wait a second at most, so the queue is kept full.
	ctx, stop := context.WithCancel(b.Context())
	var waiting sync.WaitGroup
	s.hold()
	for n := range capacity.MaxWaiting {
		waiting.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				ask(ctx, "/open", n+i*capacity.MaxWaiting)
			}
		})
	}
	run("button", "/private/", http.StatusForbidden)
	run("turned away", "/open", http.StatusServiceUnavailable)
	stop()
	waiting.Wait()
	s.release()
}

// BenchmarkMillionAsks reports how much the heap grows.
func BenchmarkMillionAsks(b *testing.B) {
	s := newServer(b)
	s.load("", "http://:PORT {\n"+challengeDirective+"\n respond /robots.txt `"+privateRules+"`\n}")
	s.awaitCopy(host("example.com"))
	s.want(403, chrome, "/private/", host("example.com"))
	server, before := s.httpServer(), liveHeap()
	for i := range 1_000_000 {
		w, r := httptest.NewRecorder(), inProcess(chrome, fmt.Sprintf("/private/%d", i))
		r.RemoteAddr = fmt.Sprintf("[2001:db8:%x:%x::1]:1", i>>16, i&0xFFFF)
		server.ServeHTTP(w, r)
		if w.Code != http.StatusForbidden {
			b.Fatalf("status %d", w.Code)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(liveHeap()-before)/1024, "KiB")
}
