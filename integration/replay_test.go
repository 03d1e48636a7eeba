package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddymodel"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/cli"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/dnstest"
)

// The Crawl-delay is far longer than the test, so that no verdict rests on a millisecond.
const replayedRobots = "User-agent: Googlebot\nDisallow: /private/\n\nUser-agent: *\nDisallow: /private/\nDisallow: /open/\nCrawl-delay: 30\n"

// replayedDirective asks no DNS server and fetches no list: the traffic claims only these two names, and Googlebot only truly.
func replayedDirective(t *testing.T, action string) string {
	t.Helper()
	return "robots_enforce " + action + ` {
		file DIR/robots.txt
		grace 0
		trap /trap/
		ban {
			after 3
		}
		crawl_delay
		challenge
		pages_only
		exempt path /open/*
		verify {
			ranges Googlebot DIR/ranges.txt
			ranges GPTBot DIR/ranges.txt
			resolver ` + dnstest.Start(t).Addr() + `
		}
	}`
}

func loggedSite(directive string) string {
	return `http://:PORT {
		log {
			output file DIR/access
		}
		` + directive + `
		@data path *.json
		handle @data {
			header Content-Type application/json
			respond "{}"
		}
		handle {
			header Content-Type text/html
			respond "<p>page"
		}
	}`
}

// mixedLog sends seeded traffic through a real Caddy, and returns the lines of its access log in the order sent.
// A log does not show that a refusal replaced a page, so only with callsPages do calls ask for pages.
func mixedLog(t *testing.T, directive string, callsPages bool) (s *server, lines []string) {
	t.Helper()
	s = newServer(t)
	s.write("robots.txt", replayedRobots)
	s.write("ranges.txt", "192.0.2.0/24\n")
	s.load(behindProxy, loggedSite(directive))

	const requests = 400
	random := testkit.NewRandom(9)
	for n := range requests {
		userAgent := random.Pick(chrome, chrome, gptBot, gptBot, googlebot, "FooBot/1.0 (+https://foo.example/)", "python-requests/2", "Wget/1.21")
		address := random.Pick(
			fmt.Sprint("203.0.113.", 1+random.IntN(12)), fmt.Sprint("198.51.100.", 1+random.IntN(12)),
			fmt.Sprintf("2001:db8:%d::%x", random.IntN(3), 1+random.IntN(999)), fmt.Sprint("192.0.2.", 1+random.IntN(3)),
			random.Pick("104.16.0.1", "10.1.2.3", "203.0.113.1, 10.0.0.5", "64:ff9b::192.0.2.1"))
		if userAgent == googlebot {
			address = random.Pick("192.0.2.1", "64:ff9b::192.0.2.9", "10.1.2.3", "104.16.0.1")
		}
		path := random.Pick("/", "/", "/a", "/robots.txt", "/private/a", "/private/a", "/private/a.json", "/open/a", "/open/../private/a")
		if random.IntN(30) == 0 {
			path = "/trap/"
		}
		edit := header(random.Pick("Accept-Language", "Accept-Language", "Authorization"), "en")
		switch {
		case userAgent == chrome:
			edit = header("Accept", "text/html")
		case !callsPages && (strings.HasPrefix(userAgent, "python") || strings.HasPrefix(userAgent, "Wget")):
			path = strings.TrimSuffix(path, ".json") + ".json"
		case callsPages && random.IntN(4) == 0:
			edit = header("Accept", "application/json")
		}
		s.get(userAgent, fmt.Sprint(path, "?n=", n), from(address), edit)
	}

	number := regexp.MustCompile(`\?n=(\d+)"`)
	lines = make([]string, requests)
	testkit.Eventually(t, "the access log is whole", func() bool {
		text, _ := os.ReadFile(filepath.Join(s.dir, "access"))
		for line := range strings.Lines(string(text)) {
			if match := number.FindStringSubmatch(line); match != nil && strings.HasSuffix(line, "\n") {
				n, _ := strconv.Atoi(match[1])
				lines[n] = line
			}
		}
		return !slices.Contains(lines, "")
	})
	return s, lines
}

var marks = regexp.MustCompile(`,"robots_(?:violation|challenge)":"(\w+)"`)

// markedVerdicts returns what the handler said of each line, such as "asked trap".
func markedVerdicts(lines []string) (verdicts []string) {
	for _, line := range lines {
		var words []string
		for _, match := range marks.FindAllStringSubmatch(line, -1) {
			words = append(words, match[1])
		}
		slices.Sort(words)
		verdicts = append(verdicts, strings.Join(words, " "))
	}
	return verdicts
}

// predictedVerdicts returns the same from audit --config, as what each line adds to the report on those before it.
func predictedVerdicts(t *testing.T, s *server, directive string, lines []string) (verdicts []string) {
	t.Helper()
	s.write("Caddyfile", s.caddyfile(behindProxy, loggedSite(directive)))
	config, err := caddymodel.Load(filepath.Join(s.dir, "Caddyfile"))
	testkit.Must(t, err)
	load := func(string) (cli.Config, error) { return config, nil }

	var log string
	before := map[string]int64{}
	for _, line := range lines {
		log += marks.ReplaceAllString(line, "")
		var stdout, stderr bytes.Buffer
		cli.Run([]string{"audit", "--config=Caddyfile", "--format=json"}, strings.NewReader(log), &stdout, &stderr, load)
		var report audit.Report
		if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
			t.Fatalf("%v\n%s", err, &stderr)
		}
		counts := map[string]int64{"asked": report.Browsers.Asked}
		for _, bot := range report.Bots {
			for _, reason := range bot.Reasons {
				counts[reason.Value] += reason.Violations
			}
		}
		grown := slices.DeleteFunc(slices.Sorted(maps.Keys(counts)), func(word string) bool { return counts[word] == before[word] })
		verdicts, before = append(verdicts, strings.Join(grown, " ")), counts
	}
	return verdicts
}

func wantSameVerdicts(t *testing.T, got []string, handled []string) {
	t.Helper()
	want := markedVerdicts(handled)
	for _, verdict := range []string{"", "disallowed", "crawl_delay", "trap", "banned", "asked", "asked banned"} {
		if !slices.Contains(want, verdict) {
			t.Errorf("no request got the verdict %q, so it is not tested", verdict)
		}
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("the audit says %q, and the handler %q of\n%s", got[i], want[i], handled[i])
		}
	}
}

func TestReplayGivesEveryVerdictOfTheHandler(t *testing.T) {
	testkit.Slow(t)
	for _, action := range []string{"block", "monitor"} {
		t.Run(action, func(t *testing.T) {
			directive := replayedDirective(t, action)
			s, lines := mixedLog(t, directive, action == "monitor")
			wantSameVerdicts(t, predictedVerdicts(t, s, directive, lines), lines)
		})
	}
}

func TestAuditPredictsAConfigFromALogWithoutIt(t *testing.T) {
	testkit.Slow(t)
	directive := replayedDirective(t, "block")
	s, bare := mixedLog(t, "", true)
	_, handled := mixedLog(t, directive, true)
	wantSameVerdicts(t, predictedVerdicts(t, s, directive, bare), handled)
}

func TestEveryAdvisedLineLoadsAndHelps(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.write("robots.txt", privateRules+"Disallow: /api/\n")
	s.write("ranges.txt", "192.0.2.0/24\n")
	var log strings.Builder
	for _, client := range []struct{ userAgent, address, path string }{
		{chrome, "203.0.113.1", "/private/a"},
		{"Wget/1.21", "203.0.113.1", "/private/a"},
		{"python-requests/2", "203.0.113.1", "/api/a"},
		{"Our Widget/1.0 (+https://example.com/widget)", "203.0.113.1", "/private/a"},
		{gptBot, "192.0.2.1", "/"},
		{gptBot, "203.0.113.1", "/"},
	} {
		log.WriteString(strings.Repeat(fmt.Sprintf("%s - - [02/Mar/2026:12:00:00 +0000] \"GET %s HTTP/1.1\" 200 1 \"-\" %q\n",
			client.address, client.path, client.userAgent), 20))
	}
	s.write("access", log.String())
	advised := func(flags ...string) (options []string) {
		var report audit.Report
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
