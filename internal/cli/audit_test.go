package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/dnstest"
)

var (
	auditExampleRobots = filepath.Join(testkit.Root(), "examples", "audit", "robots.txt")
	auditExampleLog    = filepath.Join(testkit.Root(), "examples", "audit", "access.log")
)

const auditLine = `203.0.113.9 - - [02/Mar/2026:12:00:00 +0000] "GET /search HTTP/1.1" 200 512 "-" "Googlebot/2.1"` + "\n"

func runAudit(stdin string, args ...string) (status int, stdout, stderr string) {
	return runCommand(stdin, slices.Concat([]string{"audit"}, args)...)
}

func TestAuditExample(t *testing.T) {
	for _, tt := range []struct {
		flags  string
		status int
		want   string
	}{
		{"", exitFindings, "49 violations in 106 requests"},
		{"--spare crawler", exitFindings, "6 violations in 106 requests"},
		{"--spare crawler --bot python-requests=tool", exitClean, "0 violations in 106 requests"},
		{"--since 2026-03-03", exitFindings, "2026-03-03 00:0"},
		{"--until 2026-03-02T07:30:00+01:00", exitClean, "0 violations in 4 requests"},
		{"--format html", exitFindings, "<!doctype html>"},
	} {
		status, stdout, stderr := runAudit("", append(strings.Fields(tt.flags), "--robots", auditExampleRobots, auditExampleLog)...)
		if status != tt.status || !strings.Contains(stdout, tt.want) || stderr != "" {
			t.Errorf("%s: got status %d, want %d and %q\n%s%s", tt.flags, status, tt.status, tt.want, stdout, stderr)
		}
	}
}

func TestAuditAdvisesThePresetForTheExampleFlood(t *testing.T) {
	testkit.Slow(t)
	log := filepath.Join(testkit.Root(), "examples", "audit", "forge.log.gz")
	_, stdout, _ := runAudit("", log)
	if headline, _, _ := strings.Cut(stdout, "\n"); !strings.HasSuffix(headline, "preset, challenge and capacity.") || !strings.Contains(stdout, " preset gitea\n") {
		t.Errorf("got\n%s", stdout)
	}
	const own = "Sitemap: https://example.com/map.xml\n"
	if _, file, _ := runAudit(own, "--robots=-", "--preset=gitea", "--format=robots", log); file != own {
		t.Errorf("the preset covers the flood, but the file is\n%s", file)
	}
}

func TestAuditNeedsNoRobotsFile(t *testing.T) {
	for flags, want := range map[string]string{"": "0 violations", "--disallow=search": "1 violation"} {
		if _, stdout, stderr := runAudit(auditLine, strings.Fields(flags)...); !strings.Contains(stdout, "\n"+want) {
			t.Errorf("%q: got\n%s%s", flags, stdout, stderr)
		}
	}
	_, stdout, _ := runAudit(auditLine, "--format", "json")
	const want = `"costs":[{"pattern":"/search","requests":1,"urls":1,"seconds":0,"bytes":512,"automated_share":1,"arrivals":0,"disallowed":false,`
	if got := strings.Join(strings.Fields(stdout), ""); !strings.Contains(got, want) || !strings.Contains(got, `"proposed_rules":[],"suggested_rules":[]`) {
		t.Errorf("got\n%s", stdout)
	}
}

// TestAuditPublicFormats pins what other programs rely on.
func TestAuditPublicFormats(t *testing.T) {
	const times = `"first_seen":"2026-03-02T12:00:00Z","last_seen":"2026-03-02T12:00:00Z"`
	for format, want := range map[string]string{
		"json": `{"lines":2,"skipped":1,"requests":1,"violations":1,` + times + `,
			"bots":[{"name":"Googlebot","kind":"search","operator":"Google","spoofed":false,
				"requests":1,"violations":1,"crawl_delay_breaches":0,
				"violation_share":1,"disallowed_bytes":512,"fetched_robots_txt":false,` + times + `,
				"reasons":[{"value":"disallowed","violations":1}],
				"top_rules":[{"value":"Disallow: /search","violations":1}],
				"top_paths":[{"value":"/search","violations":1}],
				"top_addresses":[{"value":"203.0.113.9","violations":1}],"approximate":false,
				"disallowed_requests":1,"first_violation":"2026-03-02T12:00:00Z","last_violation":"2026-03-02T12:00:00Z",
				"user_agents":["Googlebot/2.1"]}],
			"rules":[{"group":"*","rule":"Disallow: /search","line":11,"current":true,"violations":1}],
			"suspects":[],
			"timeline":{"start":"2026-03-02T12:00:00Z","step_seconds":60,"violations":[1]},
			"skipped_lines":[{"file":"standard input","line":2,"cause":"the line is cut off"}],
			"notes":["`,
		"csv": `name,kind,operator,spoofed,requests,violations,crawl_delay_breaches,violation_share,disallowed_bytes,
			fetched_robots_txt,first_seen,last_seen,top_rule,top_path,top_address,approximate
			Googlebot,search,Google,false,1,1,0,1.0000,512,
			false,2026-03-02T12:00:00Z,2026-03-02T12:00:00Z,Disallow: /search,/search,203.0.113.9,false`,
	} {
		_, stdout, _ := runAudit(auditLine+auditLine[:90], "--robots", auditExampleRobots, "--format", format)
		squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
		if !strings.HasPrefix(squeeze(stdout), squeeze(want)) {
			t.Errorf("%s: got\n%s", format, stdout)
		}
	}
}

func TestAuditEndsItsJSONWithBrowsersAndAdvice(t *testing.T) {
	const firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0"
	_, stdout, _ := runAudit(strings.Repeat(strings.Replace(auditLine, "Googlebot/2.1", firefox, 1), 200), "--robots", auditExampleRobots, "--format", "json")
	want := regexp.MustCompile(`"browsers":\{"requests":200,"disallowed_requests":200,"addresses":1,"asked":0,"pressed":0\},"advice":\[\{"text":"[^"]+","option":"challenge"\}\]\}$`)
	if !want.MatchString(strings.Join(strings.Fields(stdout), "")) {
		t.Errorf("got\n%s", stdout)
	}
}

func TestAuditReadsTheLogsThatPeopleHave(t *testing.T) {
	type sample struct {
		Layout, Line, Address, Path string
		Flags                       []string
	}
	for _, row := range append(testkit.Rows[sample](t, "logs/layouts.jsonl"), testkit.Rows[sample](t, "logs/more-layouts.jsonl")...) {
		robots := filepath.Join(t.TempDir(), "robots.txt")
		testkit.Must(t, os.WriteFile(robots, []byte("User-agent: *\nDisallow: "+row.Path), 0o600))
		status, stdout, stderr := runAudit(row.Line, append(row.Flags, "--robots", robots, "--format", "csv")...)
		if status != exitFindings || !strings.Contains(stdout, "\nGPTBot,ai,OpenAI,false,1,1,") || !strings.Contains(stdout, ","+row.Path+","+row.Address+",") {
			t.Errorf("%s: got status %d\n%s%s", row.Layout, status, stdout, stderr)
		}
	}
}

// The logs in testdata were written by the first release, and so was the CSV, of both together.
func TestAuditCountsReleasedLogsAsTheReleaseDid(t *testing.T) {
	want, err := os.ReadFile("testdata/released/audit.csv")
	testkit.Must(t, err)
	const access, records, robots = "testdata/released/access.log", "testdata/released/records.log", "--robots=testdata/released/robots.txt"
	_, got, _ := runAudit("", "--format=csv", robots, access, records)
	longQuery := regexp.MustCompile(`\?[x…]+`) // the release cut it shorter
	if longQuery.ReplaceAllString(got, "") != longQuery.ReplaceAllString(string(want), "") {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	text, err := os.ReadFile(records)
	testkit.Must(t, err)
	violations := bytes.Count(text, []byte(`"robots violation"`)) - bytes.Count(text, []byte(`"grace":true`))
	for _, args := range [][]string{{records}, {robots, access}, {records, access}} {
		if _, got, _ := runAudit("", args...); !strings.Contains(got, fmt.Sprint("\n", violations, " violations")) {
			t.Errorf("%v: got\n%s\nwant %d violations", args, got, violations)
		}
	}
}

func TestAuditPageNamesItsFlagsButNoPassword(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, checked) }))
	defer site.Close()
	_, stdout, _ := runAudit(auditLine, "--robots", strings.Replace(site.URL, "//", "//me:secret@", 1), "--spare=ai,seo", "--no-repair", "--format=html")
	if want := "--no-repair --robots " + site.URL + " --spare ai --spare seo<"; !strings.Contains(stdout, want) || strings.Contains(stdout, "secret") {
		t.Errorf("the page does not say %q", want)
	}
}

func TestAuditWarnsOfACutOffArchiveInEveryFormat(t *testing.T) {
	var archive bytes.Buffer
	w := gzip.NewWriter(&archive)
	_, err := io.WriteString(w, auditLine)
	testkit.Must(t, err)
	testkit.Must(t, w.Flush())
	for _, format := range []string{"table", "json", "csv", "html"} {
		status, seen, stderr := runAudit(archive.String(), "--robots", auditExampleRobots, "--format", format, "-")
		if format != "table" {
			seen = stderr
		}
		if status != exitFindings || !strings.Contains(seen, "standard input cannot be unpacked") {
			t.Errorf("%s: got status %d and %q", format, status, seen)
		}
	}
}

func TestAuditVerify(t *testing.T) {
	ranges := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"prefixes":[{"ipv4Prefix":"192.0.2.0/24"}]}`)
	}))
	defer ranges.Close()
	_, stdout, stderr := runAudit(auditLine+auditLine+strings.Replace(auditLine, "203.0.113.9", "192.0.2.9", 1),
		"--robots", auditExampleRobots, "--format", "csv",
		"--verify", "--resolver", dnstest.Start(t).Addr(), "--ranges", "googlebot="+ranges.URL+"/?a=b")
	if !strings.Contains(stdout, "Googlebot,search,Google,true,2,2,") || !strings.Contains(stdout, "Googlebot,search,Google,false,1,1,") {
		t.Errorf("got\n%s%s", stdout, stderr)
	}
}

func TestAuditCannotRun(t *testing.T) {
	for _, tt := range []struct {
		args []string
		want string
	}{
		{[]string{auditExampleRobots}, "robots.txt:1: not a line of"},
		{[]string{auditExampleLog, "missing.log"}, "missing.log"},
		{[]string{t.TempDir()}, "reading "},
		{[]string{"--robots", "-"}, "cannot be both"},
		{[]string{"--since", "03/02/2026"}, "write a date"},
		{[]string{"--since", "2026-03-02 12:00", "--until", "2026-03-02"}, "must be before"},
		{[]string{"--since", "9999999d"}, "write a date"},
		{[]string{"--since", "1m", auditExampleLog}, "the log has 106 requests"},
		{[]string{"--site", "example.com"}, "such as https://example.com"},
		{[]string{"--format", "xml"}, "the formats are"},
		{[]string{"--bind", "elves"}, "--bind"},
		{[]string{"--log-format", "%h %t"}, "--log-format: write it with nginx's variables"},
		{[]string{"--config", "Caddyfile", "--spare", "ai"}, "--spare cannot be used with --config"},
		{[]string{"--resolver", "127.0.0.1"}, "need --verify"},
		{[]string{"--verify", "--ranges", "Googlebot"}, "NAME=URL_OR_FILE"},
		{[]string{"--verify", "--ranges", "NoSuchBot=ranges.txt"}, "a known bot"},
		{[]string{"--verify", "--ranges", "Googlebot=missing.txt"}, "missing.txt"},
	} {
		status, stdout, stderr := runAudit("", tt.args...)
		if status != exitCannotRun || stdout != "" || !strings.Contains(stderr, tt.want) {
			t.Errorf("%v: got status %d, want %q\n%s%s", tt.args, status, tt.want, stdout, stderr)
		}
	}
}

func TestAuditShowsNoProgressOffATerminal(t *testing.T) {
	if _, _, stderr := runAudit(strings.Repeat(auditLine, 2000), "--robots", auditExampleRobots); stderr != "" {
		t.Errorf("got %q", stderr)
	}
}

func TestAuditTimesAgo(t *testing.T) {
	for text, hours := range map[string]time.Duration{"24h": 24, "7d": 168, "-7d": 168, "1.5d": 36, "1d12h": 36} {
		var f timeFlag
		err := f.Set(text)
		if got := time.Since(time.Time(f)).Round(time.Hour); err != nil || got != hours*time.Hour {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestAuditOfAHandlerThatRefusedNothing(t *testing.T) {
	const (
		head   = `{"level":"info","logger":"http.handlers.robots_enforce",`
		loaded = head + `"msg":"robots.txt loaded"}` + "\n"
	)
	for _, tt := range []struct {
		log    string
		status int
		want   string
	}{
		{loaded, exitClean, "0 violations"},
		{"Mar 02 12:00:00 web systemd[1]: Started Caddy.\n" + loaded, exitClean, "no violation record"},
		{loaded + head + `"msg":"robots violation","kind":"ai","reason":"trap"}`, exitCannotRun, "time_key"},
	} {
		if status, stdout, stderr := runAudit(tt.log); status != tt.status || !strings.Contains(stdout+stderr, tt.want) {
			t.Errorf("%s\ngot status %d, want %d and %q\n%s%s", tt.log, status, tt.status, tt.want, stdout, stderr)
		}
	}
}

func TestAuditWarnsOfALogWithoutUserAgents(t *testing.T) {
	bare := strings.Replace(auditLine, "Googlebot/2.1", "-", 1)
	for log, want := range map[string]bool{bare + bare: true, bare + auditLine: false} {
		_, stdout, _ := runAudit(log, "--robots", auditExampleRobots)
		top, _, _ := strings.Cut(stdout, "BOT")
		if !strings.Contains(top, "2 violations") || strings.Contains(top, "Traefik") != want {
			t.Errorf("%sgot\n%s", log, stdout)
		}
	}
}
