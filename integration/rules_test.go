package integration

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestOneLineRefusesBotsAndServesPeople(t *testing.T) {
	s := start(t, "robots_enforce")
	s.want(200, chrome, "/private/report")
	if n := s.fetches.Load(); n != 0 {
		t.Errorf("a browser caused %d fetches", n)
	}
	s.want(200, gptBot, "/public")
	refusal := s.want(403, gptBot, "/private/report?a=b", from("::ffff:203.0.113.7"), host("Example.COM.:8080"))
	if !strings.Contains(refusal.body, "/robots.txt") || s.pages.Load() != 2 {
		t.Errorf("the body is %q, and the backend served %d pages", refusal.body, s.pages.Load())
	}
	s.wantLast(logLine{
		"logger": "http.handlers.robots_enforce", "level": "warn",
		"client_ip": "203.0.113.7", "host": "example.com", "method": "GET", "uri": "/private/report?a=b", "user_agent": gptBot,
		"bot": "GPTBot", "kind": "ai", "operator": "OpenAI", "identity": "", "reason": "disallowed", "action": "block",
		"group": "*", "rule": "Disallow: /private/", "line": "2", "grace": "",
		"robots_hash": s.logged("robots.txt loaded")[0]["robots_hash"],
	})
	testkit.Eventually(t, "the access log has the three requests", func() bool { return len(s.logged("handled request")) >= 3 })
	if access := s.logged("handled request"); len(access) != 3 || access[2]["robots_violation"] != "disallowed" {
		t.Errorf("the access log shows our own fetch, or lacks the mark: %v", access)
	}
}

func TestWhomTheFileBinds(t *testing.T) {
	s := start(t, `robots_enforce {
		bind feed
		spare seo ClaudeBot
		bot FooApp crawler
		exempt {
			path /private/open/*
		}
		exempt header X-Key secret
	}`)
	s.setRobots("User-agent: *\nDisallow: /\n\nUser-agent: Wget\nUser-agent: Mozilla\nUser-agent: Chrome\nDisallow: /")
	const python = "python-requests/2.32"
	for _, c := range []struct {
		status            int
		userAgent, target string
		edits             []edit
	}{
		{200, chrome, "/", nil},
		{200, "curl/8.5.0", "/", nil},
		{403, "Wget/1.21", "/", nil},
		{403, "", "/", nil},
		{403, python, "/", nil},
		{200, python, "/", []edit{method("POST")}},
		{200, python, "/", []edit{header("Authorization", "Bearer x")}},
		{200, python, "/", []edit{header("X-API-Key", "x")}},
		{200, python, "/", []edit{header("Accept", "application/json, */*")}},
		{403, gptBot, "/", []edit{method("POST"), header("Accept", "application/json")}},
		{403, "Feedly/1.0", "/", nil},
		{403, "FooApp/1.0", "/", nil},
		{200, ahrefsBot, "/", nil},
		{200, "ClaudeBot/1.0", "/", nil},
		{200, gptBot, "/robots.txt", nil},
		{200, gptBot, "/.well-known/security.txt", nil},
		{200, gptBot, "/private/open/a", nil},
		{200, gptBot, "/private/open/a/../b", nil},
		{200, gptBot, "/", []edit{header("X-Key", "secret")}},
		{403, gptBot, "/robots.txt/../a", nil},
		{403, gptBot, "/.well-known/%2E%2E/a", nil},
		{403, gptBot, "/a/../.well-known/b", nil},
		{403, gptBot, "/private/open/../a", nil},
		{403, gptBot, "/a/../private/open/b", nil},
	} {
		s.want(c.status, c.userAgent, c.target, c.edits...)
	}
}

// raw sends a request line that no HTTP client would.
func (s *server) raw(userAgent, uri string) (status int) {
	s.tb.Helper()
	conn, err := net.Dial("tcp", s.address())
	testkit.Must(s.tb, err)
	defer conn.Close()
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nUser-Agent: %s\r\n\r\n", uri, userAgent)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.Must(s.tb, err)
	resp.Body.Close()
	return resp.StatusCode
}

// The file server is the judge: whatever spelling gets a person the file must not get it for a bot.
func TestNoSpellingReachesADisallowedFile(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.write("www/robots.txt", "User-agent: *\nDisallow: /private/\nDisallow: /x.pdf$\nDisallow: /wiki/\nAllow: /wiki/AC%2FDC")
	for _, name := range []string{"private/x", "x.pdf", "wiki/AC/DC", "a/100%", "a/what?"} {
		s.write("www/"+name, "text")
	}
	s.load("", "http://:PORT {\n robots_enforce\n root DIR/www\n file_server\n}")

	random, reached := testkit.NewRandom(5), 0
	slash := func() string {
		return random.Pick("/", "/", "%2F", "%2f") + random.Text(2, "/", "./", "%2e/", "a/../", "a%2F%2E%2E%2F", "robots.txt/../")
	}
	for range 400 {
		uri := random.Pick("", "", "http://localhost", "http:") + "/." + slash() +
			random.Pick("private"+slash()+"x", "%70rivat%65"+slash()+"%78", "x.pdf", "x%2Epdf") + random.Pick("", "", "/.", "/a/..")
		if s.raw(chrome, uri) == http.StatusOK {
			reached++
			if status := s.raw(gptBot, uri); status != http.StatusForbidden {
				t.Errorf("%s: status %d", uri, status)
			}
		}
	}
	if reached < 200 {
		t.Errorf("only %d spellings reach a file, so the test shows little", reached)
	}
	for uri, want := range map[string]int{
		"//private/x": 403, "http:http://localhost/private/x": 403,
		"/wiki/AC%2FDC": 200, "/a/100%25": 200, "/a/what%3F": 200, "/a/100%25?next=/../private/": 200,
	} {
		if status := s.raw(gptBot, uri); status != want {
			t.Errorf("%s: status %d, want %d", uri, status, want)
		}
	}
}

func TestTheClientsURIIsJudged(t *testing.T) {
	s := newServer(t)
	s.write("www/page.html", `{{httpInclude "/private/part"}}`)
	s.load("", `http://:PORT {
		rewrite /old /private/new
		rewrite /private/old /new
		route {
			robots_enforce
			root /page.html DIR/www
			templates /page.html
			file_server /page.html
			reverse_proxy BACKEND
		}
	}`)
	s.want(200, gptBot, "/old")
	s.want(403, gptBot, "/private/old")
	if page := s.want(200, gptBot, "/page.html"); page.body != "page /private/part" {
		t.Errorf("the template gave %q", page.body)
	}
}

func TestRefusalIsNeitherCachedNorRewritten(t *testing.T) {
	s := start(t, `robots_enforce
		header Cache-Control "public, max-age=600"
		header Surrogate-Control max-age=600
		header /private/deferred >Cache-Control "public, max-age=600"
		handle_errors {
			respond "sorry" 200
		}`)
	h := s.want(403, gptBot, "/private/").header
	if h.Get("Cache-Control") != "no-store" || h.Get("X-Robots-Tag") != "noindex" || h.Get("Surrogate-Control") != "" {
		t.Errorf("headers: %v", h)
	}
	if h := s.want(403, gptBot, "/private/deferred").header; h.Get("CDN-Cache-Control") != "no-store" {
		t.Errorf("headers: %v", h)
	}
}

func TestStatusBodyAndPlaceholders(t *testing.T) {
	s := start(t, `log_append bot {http.robots_enforce.bot}
		robots_enforce {
			status 451
			body "{http.robots_enforce.bot} line {http.robots_enforce.line} [{http.robots_enforce.identity}] {http.robots_enforce.uri}"
		}`)
	r := s.want(451, gptBot, "/private/<b>{env.HOME}")
	if r.body != "GPTBot line 2 [] /private/<b>{env.HOME}" || !strings.HasPrefix(r.header.Get("Content-Type"), "text/plain") {
		t.Errorf("body %q, headers %v", r.body, r.header)
	}
	testkit.Eventually(t, "log_append has the bot", func() bool {
		access := s.logged("handled request")
		return len(access) == 1 && access[0]["bot"] == "GPTBot"
	})
}

func TestMonitorChangesNoResponse(t *testing.T) {
	s := start(t, "robots_enforce monitor {\n disallow GPTBot\n}")
	const slipped = "User-agent: *\nDisallow: private/\n"
	s.setRobots(slipped)
	if served := s.want(200, gptBot, "/robots.txt").body; served != slipped {
		t.Errorf("served %q", served)
	}
	if r := s.want(200, ahrefsBot, "/private/a"); r.body != "page /private/a" || r.header.Get("X-Robots-Tag") != "" {
		t.Errorf("the response changed: %v", r)
	}
	s.wantLast(logLine{"action": "monitor", "rule": "Disallow: /private/", "grace": ""})
	s.want(200, gptBot, "/")
	s.wantLast(logLine{"action": "monitor", "group": "GPTBot"})
}

func TestFilesAsOwnersTypeThem(t *testing.T) {
	testkit.Slow(t)
	type row struct {
		File, Note, Path string
		UserAgent        string `json:"user_agent"`
		Refused          bool
	}
	byFile := map[string][]row{}
	for _, r := range testkit.Rows[row](t, "typed/cases.jsonl") {
		byFile[r.File] = append(byFile[r.File], r)
	}
	for file, rows := range byFile {
		t.Run(file, func(t *testing.T) {
			s, text, note := newServer(t), string(testkit.Data(t, "typed/"+file)), rows[0].Note
			s.write("www/robots.txt", text)
			s.load("", "http://:PORT {\n robots_enforce\n root DIR/www\n file_server\n}")
			for _, r := range rows {
				if status := s.get(r.UserAgent, r.Path).status; (status == http.StatusForbidden) != r.Refused {
					t.Errorf("%s asks for %s: status %d", r.UserAgent, r.Path, status)
				}
			}
			if served := s.want(200, googlebot, "/robots.txt").body; (served != text) != (note == "mended") {
				t.Errorf("served %q", served)
			}
			if warnings := s.logged("robots.txt warning"); (len(warnings) > 0) != (note != "") {
				t.Errorf("note %q, but warnings %v", note, warnings)
			}
		})
	}
}

func TestRepairIsServedWithGraceAndCanBeOff(t *testing.T) {
	const slipped = "User-agent: *\nDisallow: private/\n"
	s := start(t, "robots_enforce")
	s.setRobots(slipped)
	if served := s.get(gptBot, "/robots.txt").body; served != privateRules {
		t.Errorf("served %q", served)
	}
	if w := s.logged("robots.txt warning"); len(w) != 1 || w[0]["line"] != "2" {
		t.Errorf("warnings: %v", w)
	}
	s.want(403, gptBot, "/private/")
	s.wantLast(logLine{"grace": "true"})

	s.loadSite("robots_enforce {\n repair off\n}")
	s.want(200, gptBot, "/private/")
	if served := s.get(gptBot, "/robots.txt").body; served != slipped {
		t.Errorf("served %q", served)
	}
	s.wantWarning("repair is off")
}

func TestGraceOutlivesAReloadAndThenEnds(t *testing.T) {
	const directive = "robots_enforce tarpit {\n tarpit {\n duration 1ms\n }\n ban {\n after 1\n }\n}"
	s := start(t, directive)
	s.want(200, gptBot, "/new/")
	s.setRobots(privateRules + "Disallow: /new/\n")
	clock.Advance(time.Second)
	s.get(ahrefsBot, "/robots.txt")

	for range 2 {
		s.want(403, gptBot, "/new/", from("203.0.113.1"))
		s.wantLast(logLine{"grace": "true", "action": "block", "line": "3"})
		s.want(200, gptBot, "/", from("203.0.113.1"))
		clock.Advance(11 * time.Hour)
		s.loadSite(directive)
	}
	s.want(200, gptBot, "/private/", from("203.0.113.2"))
	s.wantLast(logLine{"grace": "", "action": "tarpit"})
	clock.Advance(2 * time.Hour)
	s.want(200, gptBot, "/new/", from("203.0.113.1"))
	s.wantLast(logLine{"grace": "", "action": "tarpit", "reason": "disallowed"})
}

func TestHugeRequestsGetAnAnswerAndAShortRecord(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.setRobots(privateRules + "Disallow: /" + strings.Repeat("*a", 1000) + "*b\n")
	s.load("servers {\n max_header_size 4MiB\n}", "http://:PORT {\n robots_enforce\n reverse_proxy /robots.txt BACKEND\n}")
	mebibyte := strings.Repeat("a", 1<<20)
	s.want(200, chrome+strings.Repeat(" (x;", 1<<18), "/private/")
	s.want(200, gptBot, "/"+mebibyte)
	s.want(403, gptBot, "/"+mebibyte+"b")
	s.want(403, gptBot+mebibyte, "/"+strings.Repeat("a/../", 1<<18)+"private/")
	last := s.logged("robots violation")[1]
	if len(last["uri"]) != 2048 || len(last["user_agent"]) != 512 {
		t.Errorf("the record is not cut: %.200v", last)
	}
}
