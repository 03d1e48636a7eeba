package integration

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// guarded is a backend that closes every origin but one, as a guard for staging sites does.
func guarded(actual string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("X-Forwarded-Proto") + "://" + r.Header.Get("X-Forwarded-Host")
		if origin != actual || !strings.HasPrefix(r.Header.Get("X-Forwarded-For"), "192.0.2.1") {
			fmt.Fprint(w, "User-agent: *\nDisallow: /\n")
			return
		}
		fmt.Fprintf(w, "%sSitemap: %s/map.xml\n", privateRules, origin)
	}
}

func TestTheFileIsAskedForAsVisitorsSeeTheSite(t *testing.T) {
	testkit.Slow(t)
	https := header("X-Forwarded-Proto", "https")
	for name, c := range map[string]struct {
		globals, origin string
		visitor         []edit
	}{
		"a TLS balancer":             {behindProxy, "https://shop.test", []edit{host("shop.test"), https}},
		"a proxy that rewrites Host": {behindProxy, "https://shop.test", []edit{https, header("X-Forwarded-Host", "shop.test")}},
		"a proxy that is untrusted":  {"", "http://shop.test", []edit{host("shop.test"), https, header("X-Forwarded-Host", "x.test")}},
		"a mapped port":              {"", "http://shop.test:8443", []edit{host("shop.test:8443")}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.answerRobots(guarded(c.origin))
			s.load(c.globals, proxySite("robots_enforce"))
			// Others come first, and choose nothing for the real visitors.
			s.get(gptBot, "/robots.txt", host("shop.test:1"), https)
			s.get(gptBot, "/robots.txt", host("other.test"), https, header("X-Forwarded-Host", "shop.test:2"))

			s.want(200, googlebot, "/", c.visitor...)
			s.want(403, googlebot, "/private/", c.visitor...)
			if got := s.get(googlebot, "/robots.txt", c.visitor...).body; got != privateRules+"Sitemap: "+c.origin+"/map.xml\n" {
				t.Errorf("served %q", got)
			}
		})
	}
}

func TestAPortInHostIsNoWayAroundTheRules(t *testing.T) {
	s, other := newServer(t), testkit.FreePort(t)
	s.answerRobots(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "shop.test" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, privateRules)
	})
	s.load("", "http://shop.test:PORT {\n robots_enforce\n reverse_proxy BACKEND\n}\n"+
		"http://shop.test:"+other+" {\n respond `User-agent: *\nDisallow: /internal`\n}")
	for _, port := range []string{"1", other, s.port, "99999", ""} {
		s.want(403, gptBot, "/private/", host("shop.test:"+port))
	}
	if status := s.robotsCommand(0, "status"); !strings.Contains(status, "http://shop.test:1: warning: it has no rules of its own") {
		t.Error(status)
	}
}

func TestOriginOfDoesNotAllocate(t *testing.T) {
	s := start(t, "robots_enforce")
	r := inProcess(chrome, "/")
	r.Host, r.RemoteAddr = "shop.test:8443", "127.0.0.1:1"
	r.Header.Set("X-Forwarded-Proto", "https")
	r.Header.Set("X-Forwarded-Host", "www.shop.test")
	r = caddyhttp.PrepareRequest(r, caddy.NewReplacer(), nil, s.httpServer())
	site := site.New(caddy.ActiveContext(), s.httpServer(), nil)
	if got := site.OriginOf(r).URL("").String(); got != "https://www.shop.test" {
		t.Errorf("the origin is %s", got)
	}
	if n := testing.AllocsPerRun(100, func() { site.OriginOf(r) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestTheCopyHonoursIfModifiedSince(t *testing.T) {
	const siteTime = "Mon, 02 Mar 2020 12:00:00 GMT"
	s := start(t, "robots_enforce")
	s.answerRobots(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Last-Modified", siteTime)
		fmt.Fprint(w, privateRules)
	})
	s.want(304, gptBot, "/robots.txt", header("If-Modified-Since", siteTime))

	// The site's time says nothing of the lines that we add.
	for _, option := range []string{"disallow ai", "disallow seo"} {
		before := s.get(gptBot, "/robots.txt").header.Get("Last-Modified")
		s.loadSite("robots_enforce {\n" + option + "\n}")
		ours := s.want(200, gptBot, "/robots.txt", header("If-Modified-Since", before)).header.Get("Last-Modified")
		clock.Advance(time.Minute)
		s.want(304, gptBot, "/robots.txt", header("If-Modified-Since", ours))
	}
}

func TestTheCopyGoesThroughTheSitesEncode(t *testing.T) {
	for options, want := range map[string]string{
		"encode gzip":               "gzip",
		"handle {\n encode gzip\n}": "gzip",
		"encode /app/* gzip":        "",
		"":                          "",
	} {
		s := newServer(t)
		s.load("", "http://other.test:PORT {\n encode gzip\n}\n"+proxySite("robots_enforce {\n disallow ai\n}\n"+options))
		got := s.want(200, gptBot, "/robots.txt", header("Accept-Encoding", "gzip"))
		if encoding := got.header.Get("Content-Encoding"); encoding != want {
			t.Fatalf("%q: the encoding is %q", options, encoding)
		}
		if want == "" {
			continue
		}
		unzipped, err := gzip.NewReader(strings.NewReader(got.body))
		testkit.Must(t, err)
		if text, err := io.ReadAll(unzipped); err != nil || string(text) != s.get(gptBot, "/robots.txt").body {
			t.Errorf("%q: %v: %q", options, err, text)
		}
		s.want(304, gptBot, "/robots.txt", header("Accept-Encoding", "gzip"), header("If-None-Match", got.header.Get("Etag")))
	}
}

func TestADeferredHeaderIsNotDoubled(t *testing.T) {
	for _, more := range []string{"", "redir /robots.txt /moved.txt"} {
		s := start(t, "robots_enforce\n header {\n +X-Robots-Tag noarchive\n defer\n}\n header +Cache-Control public\n"+more)
		got := s.want(200, gptBot, "/robots.txt").header
		if len(got["X-Robots-Tag"]) != 1 || len(got["Cache-Control"]) != 1 {
			t.Errorf("%q: %v", more, got)
		}
	}
}

func TestASecondDirectiveInASiteIsWarnedOf(t *testing.T) {
	testkit.Slow(t)
	for body, want := range map[string]int{
		"robots_enforce\n robots_enforce monitor":          1,
		"robots_enforce /a/*\n robots_enforce":             1,
		"robots_enforce\n handle /a {\n robots_enforce\n}": 1,
		"robots_enforce": 0,
		"handle /a {\n robots_enforce\n}\n handle {\n robots_enforce\n}":            0,
		"@a host a.test\n @b host b.test\n robots_enforce @a\n robots_enforce @b\n": 0,
	} {
		t.Run(body, func(t *testing.T) {
			s := newServer(t)
			s.load("", "http://other.test:PORT {\n robots_enforce\n}\n http://*.test:PORT {\n"+body+"\n}")
			if got := s.logged("the site *.test has more than one robots_enforce"); len(got) != want || len(s.logged("more than one")) != want {
				t.Errorf("%v", s.logged("more than one"))
			}
		})
	}
}
