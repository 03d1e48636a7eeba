//go:build linux

package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const everyOption = `robots_enforce tarpit {
	bind feed
	spare seo
	bot FooApp app
	exempt path /api/*
	disallow ai
	crawl_delay
	verify {
		resolver 127.0.0.1:1
	}
	trap /trap
	ban
	store redis %s
}`

const (
	recommended  = "robots_enforce {\n challenge\n pages_only\n}"
	withCapacity = "robots_enforce {\n challenge\n pages_only\n capacity\n}"

	hello       = "\nrespond /robots.txt `User-agent: *\nDisallow: /private/`\nrespond Hello"
	behindProxy = "servers {\n trusted_proxies static 127.0.0.1/32\n trusted_proxies_strict\n}"
)

// bareButton has Caddy alone send the same page, with the same headers.
func bareButton(b *testing.B) string {
	b.Helper()
	w := httptest.NewRecorder()
	testkit.Must(b, challenge.DefaultPage().Serve(w, httptest.NewRequest(http.MethodGet, "/", nil), challenge.Challenge, "127.0.0.1"))
	return fmt.Sprintf(`header /private/* {
		Cache-Control no-store
		CDN-Cache-Control no-store
		Content-Security-Policy %q
		Content-Type "text/html; charset=utf-8"
		Referrer-Policy same-origin
		X-Content-Type-Options nosniff
		X-Robots-Tag noindex
	}
	respond /private/* %s 403`, w.Header().Get("Content-Security-Policy"), "`"+w.Body.String()+"`")
}

// share is how much of the load must be refused.
type share struct{ least, most float64 }

var none, all = share{0, 0}, share{1, 1}

func caddyBinary(b *testing.B) string {
	b.Helper()
	caddy := os.Getenv("CADDY")
	if caddy == "" {
		b.Skip("set CADDY to a binary built from cmd/caddy")
	}
	return caddy
}

// BenchmarkServer loads a new Caddy process with wrk. Run it with -benchtime 1x.
func BenchmarkServer(b *testing.B) {
	caddy := caddyBinary(b)
	browsers, bot := browsers(b), []string{"Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)"}
	scraper, script := []string{"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}, []string{"python-requests/2.32"}
	for _, c := range []struct {
		name, directives string
		userAgents       []string
		refused          share
	}{
		{"bare", "", browsers, none},
		{"one-line", "robots_enforce", browsers, none},
		{"control", "", browsers, none},
		{"every-option", fmt.Sprintf(everyOption, testkit.StartRedis(b).URL()), browsers, none},
		{"challenge", recommended, browsers, none},
		{"capacity", withCapacity, browsers, none},
		{"regexp", regexpRecipe(b), browsers, share{0, 0.2}}, // "LCC" is also in Internet Explorer's "SLCC2"
		{"bare-403", "log {\n output file access.log\n}\n respond /private/* 403", bot, all},
		{"refusals", "robots_enforce", bot, all},
		{"bare-button", bareButton(b), scraper, all},
		{"button", recommended, scraper, all},
		{"bare-download", "", script, none},
		{"download", recommended, script, none},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			url := startCaddy(b, caddy, dir, "", c.directives+hello)
			if c.name == "every-option" {
				earnBan(b, url)
			}
			target := "/private/2026/a-post?page=2"
			if c.name == "challenge" || c.name == "capacity" {
				target = "/blog/2026/a-post?page=2"
			}
			load := "local agents, requests, i = {"
			for _, userAgent := range c.userAgents {
				load += "[==[" + userAgent + "]==],"
			}
			testkit.Must(b, os.WriteFile(filepath.Join(dir, "load.lua"), []byte(load+`}, {}, 0
				function init() for n, agent in ipairs(agents) do
					requests[n] = wrk.format("GET", "`+target+`", {["User-Agent"] = agent})
				end end
				function request() i = i % #requests + 1 return requests[i] end`), 0o644))

			wrk(b, dir, url, "1s", share{0, 1}) // warms up, and brings robots.txt in
			for b.Loop() {
				b.ReportMetric(1e9/wrk(b, dir, url, "3s", c.refused), "ns/op")
			}
		})
	}
}

func browsers(b *testing.B) (userAgents []string) {
	b.Helper()
	identifier := agent.NewIdentifier(nil)
	rows := testkit.Rows[struct {
		UserAgent string `json:"user_agent"`
	}](b, "agents/humans.jsonl.gz")
	for i := 0; len(userAgents) < 1000; i += 17 {
		if identifier.Identify(rows[i].UserAgent).Kind == agent.Browser {
			userAgents = append(userAgents, rows[i].UserAgent)
		}
	}
	return userAgents
}

// regexpRecipe is the usual way to refuse AI crawlers in Caddy.
func regexpRecipe(b *testing.B) string {
	b.Helper()
	var names []string
	for line := range strings.Lines(string(testkit.Data(b, "agents/tokens.tsv"))) {
		name, _, _ := strings.Cut(line, "\t")
		names = append(names, regexp.QuoteMeta(name))
	}
	return "@bots header_regexp User-Agent `(" + strings.Join(names[1:], "|") + ")`\n respond @bots 403"
}

func startCaddy(b *testing.B, caddy, dir, globals, directives string) (url string) {
	b.Helper()
	port := testkit.FreePort(b)
	testkit.Must(b, os.WriteFile(filepath.Join(dir, "Caddyfile"), fmt.Appendf(nil, `{
		admin off
		persist_config off
		storage file_system storage
		log {
			output file caddy.log
		}
		%s
	}
	http://:%s {
		bind 127.0.0.1
		%s
	}`, globals, port, directives), 0o644))
	cmd := exec.Command(caddy, "run")
	cmd.Dir = dir
	testkit.Must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	testkit.Eventually(b, "Caddy listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "http://127.0.0.1:" + port
}

// earnBan gets another loopback address banned, so that each browser's has to be looked up.
func earnBan(b *testing.B, url string) {
	b.Helper()
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	r, err := http.NewRequest(http.MethodHead, url+"/trap", nil)
	testkit.Must(b, err)
	r.Header.Set("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0")
	resp, err := (&http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(r)
	testkit.Must(b, err)
	resp.Body.Close()
	if resp.Header.Get("Retry-After") == "" {
		b.Fatal("the trap gave no ban")
	}
}

// wrk returns the requests a second, once it has checked that they got the expected answer.
func wrk(b *testing.B, dir, url, duration string, refused share) float64 {
	b.Helper()
	out, err := exec.Command(testkit.Program(b, "wrk"), "-t1", "-c32", "-d"+duration, "-s", filepath.Join(dir, "load.lua"), url).Output()
	testkit.Must(b, err)
	figure := func(pattern string) (n float64) {
		if m := regexp.MustCompile(pattern).FindSubmatch(out); m != nil {
			n, _ = strconv.ParseFloat(string(m[1]), 64)
		}
		return n
	}
	if got := figure(`Non-2xx or 3xx responses: (\d+)`) / figure(`(\d+) requests in`); got < refused.least || got > refused.most {
		b.Fatalf("wrong answers:\n%s", out)
	}
	return figure(`Requests/sec:\s+([\d.]+)`)
}
