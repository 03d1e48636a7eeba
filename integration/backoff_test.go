package integration

import (
	"fmt"
	"net"
	"net/http"
	"net/http/fcgi"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestAnUnwellFileDoesNotTakeTheBackendAway(t *testing.T) {
	testkit.Slow(t)
	slow := func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(1100 * time.Millisecond)
		fmt.Fprint(w, privateRules)
	}
	for check, backend := range map[string]http.HandlerFunc{"unhealthy_status 5xx": answer(500, ""), "unhealthy_latency 1s": slow} {
		t.Run(check, func(t *testing.T) {
			s := newServer(t)
			s.answerRobots(backend)
			// The proxy goes by the real clock, so it adds up the whole hour. A ninth bad answer would bring 503.
			s.load("", "http://:PORT {\n robots_enforce monitor\n reverse_proxy BACKEND {\n fail_duration 1h\n max_fails 9\n"+check+"\n}\n}")
			for range time.Hour / (10 * time.Second) {
				s.want(200, "curl/8.5.0", "/")
				s.want(200, chrome, "/")
				testkit.Eventually(t, "our request has ended", func() bool { return s.fileStatus().PausedUntil.After(clock.Now()) })
				clock.Advance(10 * time.Second)
			}
			if n := s.fetches.Load(); n < 6 || n > 8 {
				t.Errorf("%d requests in an hour", n)
			}
			const advice = "with the `file` option it makes no requests"
			if !strings.Contains(s.logText(), advice) || !strings.Contains(s.robotsCommand(0, "status"), advice) {
				t.Error("the log and status do not both name file")
			}
		})
	}
}

func TestOurTimeOutEndsAHangAndIsNotCountedAgainstTheBackend(t *testing.T) {
	testkit.Slow(t)
	s, release := newServer(t), make(chan struct{})
	defer close(release)
	var hangs atomic.Bool
	hangs.Store(true)
	backend := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" && hangs.Load() {
			<-release
		}
		fmt.Fprint(w, privateRules)
	}
	s.answerRobots(backend)
	php, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer php.Close()
	go func() { _ = fcgi.Serve(php, http.HandlerFunc(backend)) }() // it ends with the listener

	s.load("", `http://http.test:PORT {
		robots_enforce
		reverse_proxy BACKEND {
			fail_duration 1h
		}
	}
	http://fastcgi.test:PORT {
		robots_enforce
		reverse_proxy `+php.Addr().String()+` {
			fail_duration 1h
			transport fastcgi
		}
	}`)
	hosts := []edit{host("http.test"), host("fastcgi.test")}
	for _, h := range hosts {
		s.want(200, gptBot, "/private/", h)
	}
	testkit.Eventually(t, "both requests are given up", func() bool { return len(s.logged("cannot get robots.txt")) == 2 })
	s.wantWarning("did not answer within 10s")

	hangs.Store(false)
	clock.Advance(time.Minute)
	for _, h := range hosts {
		s.want(200, chrome, "/", h)
		testkit.Eventually(t, "the retry is in force", func() bool { return s.get(gptBot, "/private/", h).status == 403 })
	}
}

func TestDisallowHoldsWhileTheSiteFails(t *testing.T) {
	s := start(t, "robots_enforce {\n disallow ai\n}")
	s.answerRobots(answer(503, "later"))
	s.want(403, gptBot, "/")
	s.want(200, googlebot, "/private/")
	s.wantWarning("only preset, disallow and trap apply")
	if got := s.want(503, googlebot, "/robots.txt").body; got != "later" {
		t.Errorf("served %q", got)
	}

	// A visitor's request shows that the site is back, long before the pause ends.
	s.setRobots(privateRules)
	if got := s.want(200, googlebot, "/robots.txt").body; !strings.HasPrefix(got, privateRules) || !strings.Contains(got, "GPTBot") {
		t.Errorf("served %q", got)
	}
	s.want(403, googlebot, "/private/")
}

func TestAFloodOfHostsSparesTheNamedOne(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.load("", "http://shop.test:PORT, http://*.shop.test:PORT {\n robots_enforce {\n challenge\n }\n reverse_proxy /robots.txt BACKEND\n}")
	for i := 0; len(s.logged("too many new hosts")) == 0; i++ {
		s.visitAll(chrome, "/", 2000, fmt.Sprint("flood", i, "-%d.shop.test"))
	}
	if status := s.admin(http.MethodGet, "/robots_enforce/status").body; !strings.Contains(status, "too many new hosts") {
		t.Error("status says nothing of the flood")
	}

	s.want(403, gptBot, "/private/", host("shop.test"))
	for i := range 11 {
		edited := fmt.Sprint(privateRules, "Disallow: /", i)
		s.setRobots(edited)
		clock.Advance(time.Second)
		if got := s.get(gptBot, "/robots.txt", host("shop.test")).body; got != edited {
			t.Errorf("served %q", got)
		}
	}
}
