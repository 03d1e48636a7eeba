package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/chromedp/chromedp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/dnstest"
)

const (
	onlyGoogle   = "User-agent: Googlebot\nAllow: /\nDisallow: /private/\n\nUser-agent: *\nDisallow: /\n"
	googleRanges = `{"prefixes": [{"ipv4Prefix": "192.0.2.0/24"}, {"ipv6Prefix": "2001:db8:1::/48"}]}`
)

// operators stands in for the DNS and the range files of the bots that the tests claim to be.
type operators struct {
	dns    *dnstest.Server
	ranges *httptest.Server
}

func startOperators(tb testing.TB) operators {
	tb.Helper()
	o := operators{dnstest.Start(tb), httptest.NewServer(answer(200, googleRanges))}
	tb.Cleanup(o.ranges.Close)
	return o
}

func (o operators) option() string {
	return fmt.Sprintf("verify {\n resolver %s\n ranges googlebot %[2]s\n ranges GPTBot %[2]s\n ranges AhrefsBot %[2]s\n}\n", o.dns.Addr(), o.ranges.URL)
}

// wantIdentity asks until the answer is in, since no request waits long for it.
func (s *server) wantIdentity(identity, address string) {
	s.tb.Helper()
	testkit.Eventually(s.tb, address+" is "+identity, func() bool {
		s.get(googlebot, "/private/", from(address))
		records := s.logged("robots violation")
		return records[len(records)-1]["identity"] == identity
	})
}

func TestVerify(t *testing.T) {
	testkit.Slow(t)
	o := startOperators(t)
	s := start(t, "robots_enforce {\n"+o.option()+"}")
	s.setRobots(onlyGoogle)
	for _, family := range []struct{ listed, other string }{
		{"192.0.2.9", "198.51.100.%d"},
		{"::ffff:192.0.2.9", "::ffff:203.0.113.%d"},
		{"2001:db8:1::9", "2001:db8:2::%d"},
	} {
		address := func(n int) string { return fmt.Sprintf(family.other, n) }
		plain := func(n int) string { return strings.TrimPrefix(address(n), "::ffff:") }
		o.dns.AddHost("crawl-1.googlebot.com", plain(1))
		o.dns.AddPTR(plain(3), "crawl-3.googlebot.com")
		o.dns.AddHost("crawl.evilgooglebot.com", plain(4))
		o.dns.Fail(dnstest.ReverseName(plain(5)), dnstest.ServFail)
		o.dns.Fail(dnstest.ReverseName(plain(6)), dnstest.Silent)

		for _, c := range []struct {
			address, identity string
			status            int
		}{
			{family.listed, "verified", 200},
			{address(1), "verified", 200},
			{address(2), "spoofed", 403},
			{address(3), "spoofed", 403},
			{address(4), "spoofed", 403},
			{address(5), "unknown", 200},
			{address(6), "unknown", 200},
		} {
			s.wantIdentity(c.identity, c.address)
			s.want(c.status, googlebot, "/", from(c.address))
			s.wantLast(logLine{"identity": c.identity})
		}
	}
}

func TestRangesSurviveARestartWithoutNetwork(t *testing.T) {
	o := startOperators(t)
	s := start(t, "robots_enforce {\n"+o.option()+"}")
	s.wantIdentity("verified", "192.0.2.9")
	testkit.Eventually(t, "the ranges are stored", func() bool {
		stored, _ := filepath.Glob(filepath.Join(s.dir, "storage/robots_enforce/ranges/v1/*.json"))
		return len(stored) == 1
	})
	testkit.Must(t, caddy.Stop())
	o.ranges.Close()
	o.dns.FailAll(dnstest.ServFail)
	s.loadSite("robots_enforce {\n" + o.option() + "}")
	s.wantIdentity("verified", "192.0.2.10")
}

func TestSearchEnginesAreNeitherHeldNorBannedButSpoofersAre(t *testing.T) {
	o := startOperators(t)
	s := start(t, "robots_enforce tarpit {\n tarpit {\n duration 1ms\n}\n grace 0\n trap /trap\n spare GPTBot\n"+o.option()+"}")
	s.wantIdentity("verified", "192.0.2.9")
	s.want(403, googlebot, "/trap", from("192.0.2.9"))
	s.want(200, chrome, "/", from("192.0.2.9"))
	s.wantLast(logLine{"reason": "trap", "action": "block"})

	o.dns.Fail(dnstest.ReverseName("203.0.113.1"), dnstest.ServFail)
	s.wantIdentity("spoofed", "203.0.113.2")
	for _, address := range []string{"203.0.113.1", "203.0.113.2"} {
		s.get(chrome, "/trap", from(address))
	}
	if page := s.get(googlebot, "/", from("203.0.113.1")).body; page != "page /" {
		t.Errorf("a ban holds against a search bot that may be real: %q", page)
	}
	s.get(googlebot, "/", from("203.0.113.2"))
	s.wantLast(logLine{"reason": "banned", "action": "tarpit", "identity": "spoofed"})

	testkit.Eventually(t, "a spoofer is not spared", func() bool { return s.get(gptBot, "/private/", from("203.0.113.3")).body != "page /private/" })
	if page := s.get(gptBot, "/private/", from("192.0.2.9")).body; page != "page /private/" {
		t.Errorf("the real GPTBot is not spared: %q", page)
	}
}

func TestTrapBansUntilTheBanEndsOrIsLifted(t *testing.T) {
	const directive = "robots_enforce {\n trap /trap\n spare curl\n exempt path /help\n}"
	s := start(t, directive)
	scraper := from("2001:db8:a::1")
	if served := s.get(chrome, "/robots.txt").body; !strings.Contains(served, "Disallow: /trap\n") {
		t.Errorf("served %q", served)
	}
	s.want(200, chrome, "/trapeze", scraper)
	wantButton(t, s.want(403, chrome, "/a/../trap/b", scraper))
	s.wantLast(logLine{"reason": "trap", "kind": "browser", "rule": "Disallow: /trap", "line": "2", "grace": ""})

	s.loadSite(directive)
	s.want(403, chrome, "/", from("2001:db8:a::2"))
	s.wantLast(logLine{"reason": "banned"})
	if r := s.want(403, "okhttp/4.0", "/", scraper); !strings.Contains(r.body, "banned for 60 minutes") || r.header.Get("Retry-After") == "" {
		t.Errorf("the refusal does not say for how long: %v", r)
	}
	s.want(200, "curl/8.5.0", "/", scraper)
	s.want(200, chrome, "/robots.txt", scraper)
	s.want(200, chrome, "/help", scraper)
	s.want(200, chrome, "/", from("2001:db8:b::1"))

	if r := s.admin(http.MethodDelete, "/robots_enforce/bans/2001:db8:a::/64"); r.status != 200 {
		t.Errorf("lifting: %v", r)
	}
	s.want(200, chrome, "/", scraper)
	s.want(403, chrome, "/trap", scraper)
	clock.Advance(59 * time.Minute)
	s.want(403, chrome, "/", scraper)
	clock.Advance(time.Minute)
	s.want(200, chrome, "/", scraper)
}

func TestAPersonAtTheTrapGetsTheButtonAndIsNotHeld(t *testing.T) {
	s := start(t, "robots_enforce tarpit {\n trap /trap\n body No.\n ban {\n duration 1d\n }\n}")
	wantButton(t, s.get(chrome, "/trap", from("203.0.113.1"), header("Sec-Fetch-Mode", "navigate")))
	wantButton(t, s.get(chrome, "/", from("203.0.113.1"), header("Upgrade-Insecure-Requests", "1"))) // as over plain HTTP
}

func wantButton(t *testing.T, r reply) {
	t.Helper()
	if r.status != http.StatusForbidden || !strings.Contains(r.body, `<form method="post">`) {
		t.Errorf("want the page with the button, got %d: %.200s", r.status, r.body)
	}
}

func TestWhomTheTrapDoesNotBan(t *testing.T) {
	s := start(t, "robots_enforce {\n trap /trap\n spare curl\n}")
	visitor := from("203.0.113.1")
	for name, value := range map[string]string{
		"Sec-Fetch-Dest": "image", "Sec-Fetch-Site": "cross-site", "Sec-Purpose": "prefetch", "Purpose": "prefetch",
		"Accept": "image/avif,*/*", "Referer": "http://forum.test/",
	} {
		s.want(200, chrome, "/trap", visitor, header(name, value))
	}
	s.want(200, "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)", "/trap", visitor)
	s.want(200, "curl/8.5.0", "/trap", visitor)
	s.want(403, gptBot, "/trap", visitor)
	s.wantLast(logLine{"reason": "trap", "grace": "true"})
	s.want(200, chrome, "/", visitor)

	clock.Advance(24 * time.Hour)
	s.want(403, gptBot, "/trap", visitor)
	s.want(403, chrome, "/", visitor)
}

// Chromium sends its Sec-Fetch headers to localhost, but not to other hosts over plain HTTP.
func TestAnEmbeddedTrapDoesNotBanAVisitorInChromium(t *testing.T) {
	tab := browsertest.Chromium(t, chromedp.UserAgent(chrome), chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1"))
	for _, site := range []string{"localhost", "site.test"} {
		t.Run(site, func(t *testing.T) {
			s := newServer(t)
			s.load("", `http://:PORT {
				log
				robots_enforce {
					trap /trap
				}
				header Content-Type text/html
				respond /robots.txt 404
				respond /embed "<img src='http://`+site+`:PORT/trap?{host}'>"
				respond "welcome"
			}`)
			open := func(host, path string) string {
				t.Helper()
				testkit.Must(t, chromedp.Do(tab, chromedp.Navigate("http://"+host+":"+s.port+path)))
				text, err := chromedp.Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
				testkit.Must(t, err)
				return text
			}
			for _, embedder := range []string{site, "forum.test"} {
				open(embedder, "/embed")
				testkit.Eventually(t, "the image is asked for", func() bool { return strings.Contains(s.logText(), "/trap?"+embedder) })
				if text := open(site, "/"); text != "welcome" {
					t.Fatalf("after an image on %s: %q", embedder, text)
				}
			}
			open(site, "/trap")
			if text := open(site, "/"); !strings.Contains(text, "has blocked your network") {
				t.Errorf("after opening the trap itself: %q", text)
			}
		})
	}
}

func TestStrikesBanBotsAndNotThePeopleBesideThem(t *testing.T) {
	s := start(t, "robots_enforce {\n ban {\n after 3\n within 1m\n duration 5m\n }\n}")
	office := from("203.0.113.1")
	for range 2 {
		clock.Advance(time.Minute + time.Second) // a strike at the very end of the window still counts
		s.want(403, gptBot, "/private/", office)
		s.want(403, gptBot, "/private/", office)
		s.want(200, gptBot, "/", office)
	}
	s.want(403, gptBot, "/private/", office)
	s.want(403, gptBot, "/", office)
	s.wantLast(logLine{"reason": "banned", "rule": ""})
	s.want(403, ahrefsBot, "/", office)
	for _, userAgent := range []string{chrome, "curl/8.5.0", "okhttp/4.0", googlebot} {
		s.want(200, userAgent, "/", office)
	}
	clock.Advance(5 * time.Minute)
	s.want(200, gptBot, "/", office)
}

func TestProxiesAreNeverBanned(t *testing.T) {
	const directive = "robots_enforce {\n trap /trap\n}"
	s := newServer(t)
	s.load("", proxySite(directive))
	for range 2 {
		s.want(403, chrome, "/trap", from("203.0.113.1"))
		s.want(200, chrome, "/", from("203.0.113.1"))
	}
	if warnings := s.logged("trusted_proxies"); len(warnings) != 1 {
		t.Errorf("want one warning, got %v", warnings)
	}

	s.loadSite(directive)
	const cloudflare = "104.16.0.1"
	for _, visitor := range []edit{from(cloudflare), from("not an address"), from("127.0.0.1")} {
		s.want(403, chrome, "/trap", visitor)
		s.want(200, chrome, "/", visitor)
	}

	s.load("", "http:// {\n bind unix/DIR/socket\n"+directive+"\n reverse_proxy BACKEND\n}")
	s.dialSocket()
	s.want(403, chrome, "/trap")
	s.wantLast(logLine{"client_ip": ""})
	s.want(200, chrome, "/")
}

func TestAPrivatePeerIsTakenForAProxy(t *testing.T) {
	s := newServer(t)
	s.setRobots(onlyGoogle + "Crawl-delay: 10\nAllow: /open")
	s.load("", proxySite("robots_enforce {\n trap /trap\n crawl_delay 1\n"+startOperators(t).option()+"}"))
	for _, c := range []struct {
		status            int
		userAgent, target string
	}{{403, chrome, "/trap"}, {200, chrome, "/"}, {200, googlebot, "/"}, {200, gptBot, "/open"}, {200, gptBot, "/open"}} {
		w, r := httptest.NewRecorder(), inProcess(c.userAgent, c.target)
		opening(r)
		r.RemoteAddr = "172.17.0.1:4000" // which no socket on loopback can have
		if s.httpServer().ServeHTTP(w, r); w.Code != c.status {
			t.Errorf("%s at %s: status %d", c.userAgent, c.target, w.Code)
		}
	}
	s.wantWarning("PROXY protocol")
}

func TestABanBehindNAT64HitsOneAddress(t *testing.T) {
	s := start(t, "robots_enforce {\n trap /trap\n}")
	s.want(403, chrome, "/trap", from("64:ff9b::198.51.100.7"))
	s.want(403, chrome, "/", from("198.51.100.7"))
	s.want(200, chrome, "/", from("64:ff9b::203.0.113.9"))
}

func TestAnAddressThatClientsCanChooseFailsTheLoad(t *testing.T) {
	testkit.Slow(t)
	const lax = "servers {\n trusted_proxies static private_ranges\n %s\n}"
	s := newServer(t)
	for _, option := range []string{"trap /trap", "ban", "verify"} {
		site := proxySite("robots_enforce {\n" + option + "\n}")
		if err := s.tryLoad(fmt.Sprintf(lax, ""), site); err == nil || !strings.Contains(err.Error(), "trusted_proxies_strict") {
			t.Errorf("%s: %v", option, err)
		}
		s.load(fmt.Sprintf(lax, "client_ip_headers CF-Connecting-IP"), site)
	}
	s.load(fmt.Sprintf(lax, ""), proxySite("robots_enforce"))
}

func TestCrawlDelay(t *testing.T) {
	o := startOperators(t)
	s := start(t, "robots_enforce {\n crawl_delay 2\n"+o.option()+"}")
	s.setRobots("User-agent: *\nCrawl-delay: 600\nDisallow: /private/\n")
	s.wantIdentity("verified", "192.0.2.1")
	s.wantWarning("at most 10s")

	for _, address := range []string{"192.0.2.1", "203.0.113.1", "192.0.2.2", "203.0.113.1"} {
		s.want(200, gptBot, "/", from(address))
	}
	r := s.want(429, gptBot, "/", from("192.0.2.3"))
	if wait, _ := time.ParseDuration(r.header.Get("Retry-After") + "s"); wait <= 10*time.Second || wait > 30*time.Second || r.header.Get("X-Robots-Tag") != "" {
		t.Errorf("headers: %v", r.header)
	}
	s.wantLast(logLine{"reason": "crawl_delay", "action": "throttle", "identity": "verified", "line": "2"})
	s.want(429, gptBot, "/", from("203.0.113.1"))
	s.want(200, gptBot, "/", from("203.0.113.2"))
	s.want(200, gptBot, "/", from("192.0.2.1"), host("other.test"))
	for range 5 {
		s.want(200, googlebot, "/", from("192.0.2.1"))
		s.want(200, chrome, "/", from("203.0.113.1"))
	}
	clock.Advance(30 * time.Second)
	s.want(200, gptBot, "/", from("192.0.2.3"))
}

func TestMonitorOnlySaysWhoWouldBeBannedOrSlowed(t *testing.T) {
	s := newServer(t)
	s.setRobots(privateRules + "Crawl-delay: 30\n")
	s.load(behindProxy, `http://watch.test:PORT {
		robots_enforce monitor {
			trap /trap
			crawl_delay 1
		}
		reverse_proxy BACKEND
	}
	http://block.test:PORT {
		robots_enforce {
			trap /trap
		}
	}`)
	watched, scraper := host("watch.test"), from("203.0.113.1")
	s.want(200, chrome, "/trap", watched, scraper)
	s.want(200, chrome, "/", watched, scraper)
	s.wantLast(logLine{"reason": "banned", "action": "monitor"})
	s.want(200, chrome, "/", host("block.test"), scraper)
	if lines := s.logged("address banned"); len(lines) != 1 || lines[0]["action"] != "monitor" || !s.hasMetric("bans 0") {
		t.Errorf("ban lines: %v", lines)
	}
	s.want(200, gptBot, "/", watched)
	s.want(200, gptBot, "/", watched)
	s.wantLast(logLine{"reason": "crawl_delay", "action": "monitor"})
}

func TestDisallowAndTrapWorkWithoutAFile(t *testing.T) {
	for name, backend := range map[string]http.HandlerFunc{"404": http.NotFound, "HTML": answer(200, "<!doctype html><title>App</title>")} {
		t.Run(name, func(t *testing.T) {
			s := start(t, "robots_enforce {\n disallow ai\n trap /trap\n}")
			s.answerRobots(backend)
			r := s.want(200, googlebot, "/robots.txt")
			for _, text := range []string{"GPTBot", "Google-Extended", "Applebot-Extended", "*\nDisallow: /trap"} {
				if !strings.Contains(r.body, "User-agent: "+text+"\n") || strings.Contains(r.body, "<") ||
					!strings.HasPrefix(r.header.Get("Content-Type"), "text/plain") {
					t.Errorf("%q is missing from %v", text, r)
				}
			}
			s.want(403, gptBot, "/")
			for _, userAgent := range []string{googlebot, "Applebot/0.1", "PetalBot", "Exabot/3.0", "facebookexternalhit/1.1", chrome} {
				s.want(200, userAgent, "/")
			}
			s.want(403, chrome, "/trap")
		})
	}
}
