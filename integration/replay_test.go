package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestEveryAdvisedLineLoadsAndHelps(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.write("robots.txt", privateRules+"Disallow: /api/\n")
	s.write("ranges.txt", "192.0.2.0/24\n")
	var log strings.Builder
	for _, client := range []struct{ userAgent, address, path string }{
		{"Wget/1.21", "203.0.113.1", "/private/a"},
		{"python-requests/2", "203.0.113.1", "/api/a"},
		{"Our Widget/1.0 (+https://example.com/widget)", "203.0.113.1", "/private/a"},
		{gptBot, "192.0.2.1", "/"},
		{gptBot, "203.0.113.1", "/"},
	} {
		log.WriteString(strings.Repeat(fmt.Sprintf("%s - - [02/Mar/2026:12:00:00 +0000] \"GET %s HTTP/1.1\" 200 1 \"-\" %q\n",
			client.address, client.path, client.userAgent), 20))
	}
	log.WriteString(strings.Repeat(fmt.Sprintf("203.0.113.1 - - [02/Mar/2026:12:00:00 +0000] \"GET /private/a HTTP/1.1\" 200 1 \"-\" %q\n", chrome), 200))
	s.write("access", log.String())
	advised := func(flags ...string) (options []string) {
		var report report.Report
		args := append([]string{"audit", "--format=json", s.expand("--robots=DIR/robots.txt"), s.expand("DIR/access")}, flags...)
		cmd := s.command(append([]string{"robots"}, args...)...)
		out, _ := cmd.Output() // its status says only whether there are violations
		testkit.Must(t, json.Unmarshal(out, &report))
		for _, step := range report.Advice {
			if step.Option != "" {
				options = append(options, step.Option)
			}
		}
		return options
	}

	options := advised("--verify", s.expand("--ranges=GPTBot=DIR/ranges.txt"))
	if want := []string{"exempt path /api/*", "spare `Our Widget`", "challenge", "pages_only", "verify", "disallow ai"}; !slices.Equal(options, want) {
		t.Fatalf("got %q, want %q", options, want)
	}
	block := "robots_enforce {\n" + strings.Join(options, "\n") + "\n}"
	s.load(behindProxy, proxySite(block))

	// The audit would fetch the operator's own list.
	s.write("Caddyfile", s.caddyfile(behindProxy, proxySite(strings.Replace(block, "verify\n", "", 1))))
	if left := advised(s.expand("--config=DIR/Caddyfile")); len(left) > 0 {
		t.Errorf("with the advice taken, it is still %q", left)
	}
}

func TestAuditsOfTheAccessLogAndOfTheRecordsAgree(t *testing.T) {
	testkit.Slow(t)
	const robots = privateRules + "Disallow: /*.pdf$\nDisallow: old/\n\nUser-agent: Wget\nDisallow: /\n"
	s := newServer(t)
	s.write("robots.txt", robots)
	s.setRobots(robots)
	s.load(behindProxy, "http://:PORT {\n log {\n output file DIR/access\n}\n robots_enforce monitor\n reverse_proxy BACKEND\n}")

	const requests = 500
	random := testkit.NewRandom(7)
	for range requests {
		s.get(
			random.Pick(chrome, gptBot, googlebot, ahrefsBot, "Wget/1.21", "curl/8.5", "python-requests/2", "", "Odd\xffBot/1 \"x\""),
			random.Pick("/", "/robots.txt", "/private/a", "//private/b", "/a/../private/?q=\"", "/a.pdf", "/a.pdf?x", "/old/é"),
			method(random.Pick("GET", "GET", "HEAD", "POST")),
			header(random.Pick("Accept", "Authorization", "X-API-Key", "X-Other", "X-Other"), "application/json"),
			from(random.Pick("203.0.113.1", "2001:db8::1")))
	}
	access, records := filepath.Join(s.dir, "access"), filepath.Join(s.dir, "log")
	testkit.Eventually(t, "the access log is whole", func() bool {
		text, _ := os.ReadFile(access)
		return bytes.Count(text, []byte("\n")) == requests
	})

	want := map[string]int{}
	for _, record := range s.logged("robots violation") {
		want[record["bot"]]++
	}
	if len(want) != 7 {
		t.Fatalf("violations by bot: %v", want)
	}
	replay := "--robots=" + filepath.Join(s.dir, "robots.txt")
	for _, args := range [][]string{{records}, {replay, access}, {replay, access, records}, {replay, records, access}} {
		var report struct {
			Bots []struct {
				Name       string
				Violations int
			}
		}
		testkit.Must(t, json.Unmarshal([]byte(s.robotsCommand(1, append([]string{"audit", "--format=json"}, args...)...)), &report))
		got := map[string]int{}
		for _, bot := range report.Bots {
			if bot.Violations > 0 {
				got[bot.Name] = bot.Violations
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("audit %v: %v, want %v", args, got, want)
		}
	}
}
