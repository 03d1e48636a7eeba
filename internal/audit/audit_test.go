package audit

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestReplay(t *testing.T) {
	r := run(t, auditOf(against(robotsText)), logOf([]hit{
		{agent: gptBot, uri: "/robots.txt"},
		{agent: gptBot, uri: "/private/a", at: time.Minute},
		{agent: gptBot, uri: "http://example.com/private/a", at: time.Minute, addr: "192.0.2.2"},
		{agent: gptBot, uri: "/x/../search", at: 3 * time.Minute, status: 404},
		{agent: googlebot, uri: "/"},
		{agent: "curl/8.5.0", uri: "/private/a"},
		{agent: firefox, uri: "/private/a"},
	}, hit.combined))

	wantScores(t, r, "GPTBot 3/4, Googlebot 0/1, curl 0/1")
	want := report.Bot{
		Name: "GPTBot", Kind: agent.AI, Operator: "OpenAI", Requests: 4, Violations: 3,
		Traffic:   &report.Traffic{ViolationShare: 0.75, DisallowedBytes: 200, FetchedRobotsTxt: true},
		FirstSeen: noon, LastSeen: noon.Add(3 * time.Minute),
		Reasons: []report.Count{count("disallowed", 3)},
		TopLists: report.TopLists{
			TopRules:     []report.Count{count("Disallow: /private/", 2), count("Disallow: /search", 1)},
			TopPaths:     []report.Count{count("/private/a", 2), count("/x/../search", 1)},
			TopAddresses: []report.Count{count("192.0.2.1", 2), count("192.0.2.2", 1)},
		},

		DisallowedRequests: 3, FirstViolation: noon.Add(time.Minute), LastViolation: noon.Add(3 * time.Minute),
		UserAgents: []string{gptBot}, PassedPaths: []report.Count{}, Spare: "spare GPTBot", Timeline: []int64{0, 2, 0, 1},
	}
	if !reflect.DeepEqual(r.Bots[0], want) {
		t.Errorf("got  %+v\nwant %+v", r.Bots[0], want)
	}
	if want := []report.Rule{broken("*", "Disallow: /private/", 2, true, 2), broken("*", "Disallow: /search", 3, true, 1)}; !slices.Equal(r.Rules, want) {
		t.Errorf("got rules %v, want %v", r.Rules, want)
	}
	if want := (report.Timeline{Start: noon, StepSeconds: 60, Violations: []int64{0, 2, 0, 1}}); !reflect.DeepEqual(r.Timeline, want) {
		t.Errorf("got timeline %v, want %v", r.Timeline, want)
	}
	if r.Lines != 7 || r.Requests != 7 || r.Violations != 3 {
		t.Errorf("got %d lines, %d requests, %d violations", r.Lines, r.Requests, r.Violations)
	}
	wantNote(t, r, "Today's robots.txt")
	wantNote(t, r, "API calls")
}

func TestAPICallsPassWhereHeadersAreLogged(t *testing.T) {
	r := run(t, auditOf(against(robotsText)), logOf([]hit{
		{agent: python, uri: "/search", headers: `,"Accept":["*/*"]`},
		{agent: python, uri: "/search", headers: `,"Accept":["application/json"]`, contentType: "application/json"},
		{agent: python, uri: "/search", headers: `,"Accept":["application/json"]`, contentType: "text/html"},
		{agent: python, uri: "/search.json", headers: `,"Accept":["application/json"]`},
		{agent: python, uri: "/search", headers: `,"Authorization":["REDACTED"]`},
		{agent: python, uri: "/search", headers: `,"X-Api-Key":["k"]`},
	}, hit.access))
	wantScores(t, r, "python-requests 2/6")
	wantNote(t, r, "The verdict on 1 request depends on whether the answer is a page")
}

func TestRecordsNeedNoFile(t *testing.T) {
	r := run(t, auditOf(withoutFile()), logOf([]hit{
		{agent: gptBot, uri: "/old", reason: "disallowed", rule: "Disallow: /old"},
		{agent: gptBot, uri: "/new", reason: "disallowed", rule: "Disallow: /new", grace: true},
		{agent: googlebot, uri: "/", reason: "crawl_delay", identity: "verified"},
		{agent: googlebot, uri: "/", reason: "banned", identity: "spoofed"},
	}, hit.record))
	wantScores(t, r, "GPTBot 1/2, Googlebot 1/1, spoofed Googlebot 1/1")
	if want := []report.Rule{broken("*", "Disallow: /old", 40, false, 1)}; !slices.Equal(r.Rules, want) {
		t.Errorf("got rules %v, want %v", r.Rules, want)
	}
	if r.Bots[0].Traffic != nil || r.Bots[1].CrawlDelayBreaches != 1 {
		t.Errorf("got %+v", r.Bots)
	}
	wantNote(t, r, "1 request under grace")
}

func TestRecordsFindTheirRuleInTodaysFile(t *testing.T) {
	r := run(t, auditOf(against(robotsText+"Crawl-delay: 5\n")), logOf([]hit{
		{agent: gptBot, uri: "/search", reason: "disallowed", rule: "Disallow: /search"},
		{agent: gptBot, uri: "/", reason: "crawl_delay", rule: "Crawl-delay: 5"},
	}, hit.record))
	if want := []report.Rule{broken("*", "Disallow: /search", 3, true, 1), broken("*", "Crawl-delay: 5", 4, true, 1)}; !slices.Equal(r.Rules, want) {
		t.Errorf("got rules %v, want %v", r.Rules, want)
	}
}

func TestFilters(t *testing.T) {
	hits := []hit{
		{agent: gptBot, uri: "/search"},
		{agent: gptBot, uri: "/search", at: time.Hour},
		{agent: gptBot, uri: "/search", at: 2 * time.Hour, host: "Shop.example.com:443"},
	}
	for _, tt := range []struct {
		narrow     func(*Config)
		format     func(hit) string
		want, note string
	}{
		{func(*Config) {}, hit.access, "GPTBot 3/3", "(example.com, shop.example.com)"},
		{func(c *Config) { c.Host = "SHOP.example.com" }, hit.access, "GPTBot 1/1", ""},
		{func(c *Config) { c.Host = "example.com" }, hit.combined, "GPTBot 3/3", "could not narrow 3 lines"},
		{func(c *Config) { c.Since = noon.Add(time.Hour) }, hit.access, "GPTBot 2/2", ""},
		{func(c *Config) { c.Until = noon.Add(time.Hour) }, hit.access, "GPTBot 1/1", ""},
	} {
		config := against(robotsText)
		tt.narrow(&config)
		r := run(t, auditOf(config), logOf(hits, tt.format))
		wantScores(t, r, tt.want)
		wantNote(t, r, tt.note)
	}
}

func TestCrawlDelay(t *testing.T) {
	walk := func(start, gap time.Duration, addr string) (hits []hit) {
		for i := range time.Duration(10) {
			hits = append(hits, hit{agent: gptBot, uri: "/", at: start + i*gap, addr: addr})
		}
		return hits
	}
	const delay = 1500 * time.Millisecond // the log has only whole seconds
	for name, tt := range map[string]struct {
		hits []hit
		want int64
	}{
		"obeyed":            {walk(0, delay, ""), 0},
		"ignored":           {walk(0, 0, ""), 10 - engine.DefaultBurst},
		"by each address":   {append(walk(0, 0, ""), walk(0, 0, "192.0.2.2")...), 2 * (10 - engine.DefaultBurst)},
		"newer log first":   {append(walk(time.Hour, delay, ""), walk(0, delay, "")...), 0},
		"twice the allowed": {walk(0, delay/2, ""), 3},
	} {
		r := run(t, auditOf(against("User-agent: *\nCrawl-delay: 1.5\n")), logOf(tt.hits, hit.combined))
		if got := r.Bots[0].CrawlDelayBreaches; got != tt.want || r.Violations != 0 {
			t.Errorf("%s: got %d breaches and %d violations, want %d and 0", name, got, r.Violations, tt.want)
		}
	}
}

// scrape is a browser's fetch of robots.txt and of some disallowed paths.
func scrape(addr string, paths int) []hit {
	hits := []hit{{agent: firefox, addr: addr, uri: "/robots.txt"}}
	for i := range paths {
		hits = append(hits, hit{agent: firefox, addr: addr, uri: fmt.Sprint("/private/", i), at: time.Second})
	}
	return hits
}

func TestSuspects(t *testing.T) {
	r := run(t, auditOf(against(robotsText)), logOf(slices.Concat(
		scrape("192.0.2.1", suspectPaths),
		scrape("192.0.2.2", suspectPaths-1), scrape("192.0.2.2", suspectPaths-1), // the same few paths again
		scrape("192.0.2.3", 50)[1:], []hit{{agent: firefox, addr: "192.0.2.3", uri: "/robots.txt", at: time.Minute}}, // robots.txt only afterwards
		scrape("104.16.0.1", 50), // Cloudflare
	), hit.combined))
	if want := []report.Suspect{{Address: "192.0.2.1", UserAgent: firefox, DisallowedRequests: suspectPaths}}; !slices.Equal(r.Suspects, want) || r.Violations != 0 {
		t.Errorf("got %v and %d violations, want %v and none", r.Suspects, r.Violations, want)
	}
}

func TestBadLinesAreCountedAndTheFirstNamed(t *testing.T) {
	good := hit{agent: gptBot, uri: "/search"}.combined()
	r := run(t, auditOf(against(robotsText)), good+"\noops\n"+good, strings.Repeat("oops\n", 20), "")
	wantScores(t, r, "GPTBot 2/2")
	if first := r.SkippedLines[0]; r.Lines != 23 || r.Skipped != 21 || len(r.SkippedLines) != maxSkippedLines || first.File != "log1" || first.Line != 3 {
		t.Errorf("got %d lines, %d skipped, at %v", r.Lines, r.Skipped, r.SkippedLines)
	}
	wantNote(t, r, "log2 has no readable line")
}

func TestCutOffArchive(t *testing.T) {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, strings.Repeat(hit{agent: gptBot, uri: "/search"}.combined(), 3))
	testkit.Must(t, err)
	testkit.Must(t, w.Flush())

	r := run(t, auditOf(against(robotsText)), b.String())
	wantScores(t, r, "GPTBot 3/3")
	wantNote(t, r, "log1 cannot be unpacked to its end")
}

func TestUselessLogsSayWhy(t *testing.T) {
	line := hit{agent: gptBot, uri: "/"}
	for log, want := range map[string]string{
		"\n":                               "it is empty",
		"hello\n":                          "log1:1: not a line of",
		"\x1f\x8b\x08":                     "cannot be unpacked",
		`{"level":"info","msg":"serving"}`: "only other messages",
		strings.Split(line.combined(), ` "-"`)[0]:            "no User-Agent field",
		strings.Replace(line.access(), "User-Agent", "X", 1): "no User-Agent field",
	} {
		if _, err := tryAudit(t, auditOf(withoutFile()), log); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", log, err, want)
		}
	}
}

// TestRealLogsAgreeWithGrep counts the same lines by regular expressions, which share no code with the audit.
func TestRealLogsAgreeWithGrep(t *testing.T) {
	for name, tt := range map[string]struct {
		lines, skipped int64
		disallowed     string
		bots           map[string]string
	}{
		"apache-2015.log.gz": {9791, 1, "/blog/", map[string]string{
			"Exabot": "Exabot/", "bingbot": "bingbot/", "YandexBot": "YandexBot/", "archive.org_bot": "; archive.org_bot",
		}},
		"apache-2025.log.gz": {4764, 0, "/wp-", map[string]string{
			"ImagesiftBot": "ImagesiftBot", "bingbot": "bingbot/", "ClaudeBot": "ClaudeBot/",
		}},
	} {
		log := testkit.Data(t, "logs/"+name)
		r := run(t, auditOf(against("User-agent: *\nDisallow: "+tt.disallowed)), string(log))
		if r.Lines != tt.lines || r.Skipped != tt.skipped {
			t.Errorf("%s: got %d lines, %d skipped", name, r.Lines, r.Skipped)
		}
		for bot, token := range tt.bots {
			lines := slices.DeleteFunc(strings.Split(string(log), "\n"), func(line string) bool { return !strings.Contains(line, token) })
			grep := func(path string) int {
				return len(regexp.MustCompile(`(?m)\] "\w+ `+path+`.*" "[^"]*`+token+`[^"]*"$`).FindAllString(strings.Join(lines, "\n"), -1))
			}
			want := fmt.Sprintf(", %s %d/%d,", bot, grep(tt.disallowed), grep("/"))
			if got := ", " + scores(r) + ","; !strings.Contains(got, want) {
				t.Errorf("%s: %q is not in %s", name, want, got)
			}
		}
	}
}

func TestEveryLineIsAccountedFor(t *testing.T) {
	h := hit{agent: gptBot, uri: "/search", reason: "disallowed"}
	config := against(robotsText)
	config.Host = "example.com"
	r := run(t, auditOf(config), h.access()+h.record()+hit{agent: gptBot, uri: "/", host: "example.org"}.access()+
		`{"level":"info","msg":"serving"}`+"\n"+`::1 - - [02/Mar/2026:12:00:00 +0000] "-" 408 0 "-" "-"`+"\noops")
	const want = "6 lines read: 1 request, 1 repeating a request of the other log, 1 left out by --host, --since or --until, " +
		"1 with the server's other messages, 1 for connections that sent no HTTP request, 1 skipped."
	if r.LineSummary != want {
		t.Errorf("got  %s\nwant %s", r.LineSummary, want)
	}
}

func TestAReportThatWouldMisleadIsAnError(t *testing.T) {
	log := logOf([]hit{{agent: gptBot, uri: "/"}, {agent: gptBot, uri: "/", at: time.Hour, host: "example.org"}}, hit.access)
	const has = "the log has 2 requests for example.com, example.org, from 2026-03-02T12:00:00Z to 2026-03-02T13:00:00Z"
	for want, changes := range map[string][]func(*Config){
		has:                      {func(c *Config) { c.Host = "example.net" }, func(c *Config) { c.Since = noon.Add(2 * time.Hour) }, func(c *Config) { c.Until = noon }},
		"choose one with --host": {func(c *Config) { c.WritesFile = true }},
	} {
		for _, change := range changes {
			config := against(robotsText)
			change(&config)
			if _, err := tryAudit(t, auditOf(config), log); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
