package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestTheSitesOwnFileIsFound(t *testing.T) {
	testkit.Slow(t)
	const files = "root DIR/www\n file_server\n"
	for name, body := range map[string]string{
		"file_server":   "robots_enforce\n" + files,
		"reverse_proxy": "robots_enforce\n reverse_proxy BACKEND",
		"respond":       "robots_enforce\n respond /robots.txt `" + privateRules + "`",
		"encode":        "robots_enforce\n encode gzip {\n minimum_length 1\n }\n" + files,
		"handle blocks": "handle /robots.txt {\n" + files + "}\n handle {\n robots_enforce\n respond page\n}",
		"handle_path":   "handle_path /private/* {\n robots_enforce\n respond page\n}\n" + files,
		"a matcher":     "robots_enforce /private/*\n" + files,
		"a rewrite":     "robots_enforce\n rewrite /robots.txt /moved.txt\n" + files,
		"five redirects": "robots_enforce\n redir /robots.txt /1\n redir /1 2 301\n redir /2 http://localhost:PORT/3\n" +
			"redir /3 /4 308\n redir /4 /moved.txt\n" + files,
		"a redirect to HTTPS, for a CDN": "robots_enforce\n @plain protocol http\n redir @plain https://{host}{uri}\n" + files,
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.write("www/robots.txt", privateRules)
			s.write("www/moved.txt", privateRules)
			s.load("", "http://:PORT {\n"+body+"\n}")
			s.want(403, gptBot, "/private/a", header("Accept-Encoding", "gzip"), header("Range", "bytes=0-1"))
			if served := s.want(200, gptBot, "/robots.txt").body; served != privateRules {
				t.Errorf("served %q", served)
			}
		})
	}
}

func TestTheFileIsFoundOverTLS(t *testing.T) {
	s := newServer(t)
	s.loadTLS("servers {\n strict_sni_host on\n}", "https://localhost:PORT {\n robots_enforce\n reverse_proxy BACKEND\n}")
	s.want(403, gptBot, "/private/a")
}

func TestARedirectToAnotherSiteIsFollowedButNotServed(t *testing.T) {
	s, other := newServer(t), testkit.FreePort(t)
	s.load("", `http://:PORT {
		robots_enforce
		redir /robots.txt http://www.test:`+other+`/robots.txt
	}
	http://www.test:`+other+` {
		reverse_proxy BACKEND
	}`)
	s.want(403, gptBot, "/private/a")
	s.want(302, gptBot, "/robots.txt")
}

func TestACatchAllSiteDoesNotAnswerForAnother(t *testing.T) {
	const catchAll = "http://:PORT {\n respond `User-agent: *\nDisallow: /`\n}\n"
	s := newServer(t)
	s.load("", catchAll+"http://old.test:PORT {\n robots_enforce\n redir http://new.test{uri} permanent\n}")
	s.want(301, googlebot, "/page", host("old.test"))

	s.load("http_port PORT", catchAll+"http://localhost:81 {\n bind unix/DIR/socket\n robots_enforce\n reverse_proxy BACKEND\n}")
	s.dialSocket()
	s.want(200, googlebot, "/page")
	s.want(403, googlebot, "/private/")
}

func TestTheFileIsFetchedAsAnOutsider(t *testing.T) {
	s := start(t, "robots_enforce\n @staff client_ip private_ranges\n respond @staff `User-agent: *\nDisallow: /`")
	s.want(200, googlebot, "/page", from("203.0.113.1"))
	s.want(403, googlebot, "/private/", from("203.0.113.1"))
}

func TestAFileThatWeMayNotReadIsNotReplaced(t *testing.T) {
	s := start(t, "robots_enforce {\n disallow ai\n}\n @direct not remote_ip 127.0.0.1\n respond @direct 403")
	if served := s.want(200, googlebot, "/robots.txt").body; served != privateRules {
		t.Errorf("served %q", served)
	}
	s.wantWarning("with 403")
}

func TestACrawlerMayFollowTheRedirectToTheFile(t *testing.T) {
	s := newServer(t)
	s.load("", "http://:PORT {\n robots_enforce /private/*\n redir /robots.txt /private/r.txt\n respond `"+privateRules+"`\n}")
	s.want(200, gptBot, "/private/r.txt")
	s.want(403, gptBot, "/private/a")

	// Here the handler serves the file, so nobody is sent on.
	s.load("", "http://:PORT {\n robots_enforce\n redir /robots.txt /private/r.txt\n respond `"+privateRules+"`\n}")
	s.want(403, gptBot, "/private/r.txt")
}

func TestEachHostHasItsOwnCopy(t *testing.T) {
	s := newServer(t)
	s.answerRobots(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "User-agent: *\nDisallow: /%.1s/", r.Host)
	})
	s.load("", "http://a.test:PORT, http://b.test:PORT {\n robots_enforce\n reverse_proxy BACKEND\n}")
	s.want(403, gptBot, "/a/", host("A.test:80"))
	s.want(200, gptBot, "/b/", host("a.test"))
	s.want(403, gptBot, "/b/", host("b.test"))
	s.want(200, gptBot, "/a/", host("b.test"))
	if n := s.fetches.Load(); n != 2 {
		t.Errorf("%d fetches", n)
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func brokenOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	fmt.Fprint(w, "User-agent: *\nDisallow: /")
}

func TestWithoutAFileEverythingPasses(t *testing.T) {
	testkit.Slow(t)
	for warning, backend := range map[string]http.HandlerFunc{
		"with 401":     answer(401, privateRules),
		"with 404":     answer(404, privateRules),
		"answered 500": answer(500, privateRules),
		"answered 429": answer(429, privateRules),
		"HTML page":    answer(200, "<!doctype html>\n"+privateRules),
		"broke off":    brokenOff,
		"five times":   http.RedirectHandler("/robots.txt", http.StatusFound).ServeHTTP,
		"cdn.test":     http.RedirectHandler("https://cdn.test/r.txt", http.StatusFound).ServeHTTP,
	} {
		t.Run(warning, func(t *testing.T) {
			s := start(t, "robots_enforce")
			s.answerRobots(backend)
			s.want(200, gptBot, "/private/a")
			s.want(200, chrome, "/private/a")
			s.wantWarning(warning)
		})
	}
}

func TestABackendThatIsDownDoesNotTakeTheSiteDown(t *testing.T) {
	s := newServer(t)
	s.backend.Close()
	s.load("", "http://:PORT {\n robots_enforce\n reverse_proxy /robots.txt BACKEND\n}")
	s.want(200, gptBot, "/private/a")
	s.want(502, gptBot, "/robots.txt")
	s.wantWarning("answered 502")
}

func TestAnEndlessFileIsReadUpToTheLimit(t *testing.T) {
	s := start(t, "robots_enforce")
	s.answerRobots(func(w http.ResponseWriter, r *http.Request) {
		for text := privateRules; r.Context().Err() == nil; text = strings.Repeat("# more\n", 1000) {
			fmt.Fprint(w, text)
		}
	})
	testkit.Eventually(t, "the start of the file is in force", func() bool { return s.get(gptBot, "/private/a").status == 403 })
	s.wantWarning("500 KiB")
}

func TestASlowFileIsNotWaitedFor(t *testing.T) {
	testkit.Slow(t)
	s, release := start(t, "robots_enforce"), make(chan struct{})
	s.answerRobots(func(w http.ResponseWriter, _ *http.Request) {
		<-release
		fmt.Fprint(w, privateRules)
	})
	for range 5 {
		s.want(200, gptBot, "/private/a")
		s.want(200, chrome, "/private/a")
	}
	close(release)
	testkit.Eventually(t, "the late file is in force", func() bool { return s.get(gptBot, "/private/a").status == 403 })
	if n := s.fetches.Load(); n != 1 {
		t.Errorf("%d fetches", n)
	}
}

func TestTheLastGoodCopyOutlivesFailuresAndReloads(t *testing.T) {
	s := start(t, "robots_enforce")
	s.want(403, gptBot, "/private/a")
	for _, backend := range []http.HandlerFunc{answer(503, ""), brokenOff} {
		s.answerRobots(backend)
		clock.Advance(time.Second)
		if served := s.want(200, gptBot, "/robots.txt").body; served != privateRules {
			t.Errorf("served %q", served)
		}
	}
	if lines := s.logged("cannot get robots.txt"); len(lines) != 1 {
		t.Errorf("want one line for the run of failures, got %v", lines)
	}
	s.loadSite("robots_enforce {\n status 410\n}")
	s.want(410, gptBot, "/private/a")

	s.answerRobots(http.NotFound)
	clock.Advance(time.Second)
	s.want(404, gptBot, "/robots.txt")
	s.want(200, gptBot, "/private/a")
}

func TestCopiesAreRenewed(t *testing.T) {
	s := start(t, "robots_enforce {\n refresh 1h\n}")
	s.want(403, gptBot, "/private/a")
	s.setRobots("")
	clock.Advance(59 * time.Minute)
	s.want(403, gptBot, "/private/a")
	clock.Advance(time.Minute)
	testkit.Eventually(t, "the copy is renewed", func() bool { return s.get(gptBot, "/private/a").status == 200 })

	s.setRobots(privateRules)
	clock.Advance(time.Second)
	if served := s.get(gptBot, "/robots.txt").body; served != privateRules {
		t.Errorf("served %q", served)
	}
	s.want(403, gptBot, "/private/a")
}

func TestTheCopyKeepsTheSitesCacheHeadersAndNoCookie(t *testing.T) {
	s := start(t, "robots_enforce")
	s.answerRobots(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Etag", `"v1"`)
		w.Header().Set("Cache-Control", "max-age=60")
		w.Header().Set("Set-Cookie", "session=ours")
		fmt.Fprint(w, privateRules)
	})
	if h := s.want(200, gptBot, "/robots.txt").header; h.Get("Cache-Control") != "max-age=60" || h.Get("Set-Cookie") != "" {
		t.Errorf("headers: %v", h)
	}
	s.want(304, gptBot, "/robots.txt", header("If-None-Match", `"v1"`))

	s.loadSite("robots_enforce {\n disallow ai\n}")
	s.want(200, gptBot, "/robots.txt", header("If-None-Match", `"v1"`))
}

func TestWhatCannotBeServedIsNotEnforced(t *testing.T) {
	s := newServer(t)
	s.write("other.txt", "User-agent: *\nDisallow: /")
	s.setRobots("User-agent: *\nDisallow: /a/real\nDisallow: a/mended")
	s.loadSite("robots_enforce /a/* {\n disallow ai\n trap /a/trap\n}\n robots_enforce /b/* {\n file DIR/other.txt\n}")
	for _, target := range []string{"/a/mended", "/a/trap", "/b/x"} {
		s.want(200, gptBot, target)
	}
	s.want(200, chrome, "/a/trap", from("203.0.113.1"))
	s.want(403, gptBot, "/a/real")
	s.wantWarning("does not reach this handler")

	// Crawlers read this change without the handler's seeing them do it.
	s.setRobots("")
	clock.Advance(time.Second)
	testkit.Eventually(t, "a refusal renews the copy", func() bool { return s.get(gptBot, "/a/real").status == 200 })
}

func TestAnInnerHandlerEnforcesWhatTheOuterOneServes(t *testing.T) {
	s := start(t, "robots_enforce {\n disallow seo\n spare ai\n}\n handle {\n robots_enforce {\n status 410\n }\n}")
	s.want(403, ahrefsBot, "/")
	s.want(410, gptBot, "/private/a")

	s.write("robots.txt", "User-agent: *\nDisallow: /inner")
	s.loadSite("robots_enforce monitor\n handle {\n robots_enforce {\n file DIR/robots.txt\n }\n}")
	s.want(403, gptBot, "/inner", host("new.test"))
	if records := s.logged("robots violation"); records[len(records)-2]["action"] != "monitor" {
		t.Errorf("the outer handler gave up waiting for the inner one: %v", records)
	}
}

func TestFileIsServedAndWatched(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.write("robots.txt", privateRules)
	s.loadSite("robots_enforce {\n file DIR/robots.txt\n}")
	s.want(403, gptBot, "/private/a")
	s.wantLast(logLine{"grace": ""})

	const edited = "User-agent: *\nDisallow: /changed/\n"
	s.write("robots.txt", edited)
	testkit.Eventually(t, "the edit is served", func() bool { return s.get(gptBot, "/robots.txt").body == edited })
	s.want(200, gptBot, "/private/a")
	s.want(403, gptBot, "/changed/", host("first-seen.test"))
	s.wantLast(logLine{"grace": "true"})

	testkit.Must(t, os.Remove(filepath.Join(s.dir, "robots.txt")))
	testkit.Eventually(t, "the loss is logged", func() bool { return len(s.logged("last good copy")) == 1 })
	s.want(403, gptBot, "/changed/")
	if n := s.fetches.Load(); n != 0 {
		t.Errorf("the backend was asked %d times", n)
	}
}

func TestAMissingFileFailsTheLoad(t *testing.T) {
	s := newServer(t)
	s.write("robot.txt", privateRules)
	for path, want := range map[string]string{"DIR/robots.txt": "did you mean robot.txt", "DIR": "is not a file"} {
		if err := s.tryLoad("", proxySite("robots_enforce {\n file "+path+"\n}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("file %s: %v", path, err)
		}
	}
}
