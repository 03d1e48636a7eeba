package integration

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/model"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/cli"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/dnstest"
)

var agreementSeeds = flag.Uint64("agreement-seeds", 12, "how many random configs the audit and the handler must agree on")

// The Crawl-delay is far longer than a test, so that no verdict rests on a millisecond.
const agreementRobots = "User-agent: Googlebot\nDisallow: /private/\n\nUser-agent: *\nDisallow: /private/\nDisallow: /open/\nDisallow: /up\nCrawl-delay: 30\n"

// randomDirective returns robots_enforce with random options, and perhaps other handlers before it.
func randomDirective(random testkit.Random, resolver string) string {
	action := random.Pick("block", "block", "monitor", "tarpit")
	options := []string{
		"file DIR/robots.txt\n grace 0",
		random.Pick("", "trap /trap/", "trap /trap/"),
		random.Pick("", "ban {\n after 2\n}", "ban {\n after 3\n}"),
		random.Pick("", "crawl_delay", "crawl_delay 1"),
		random.Pick("", "challenge", "challenge {\n always\n}"),
		random.Pick("", "", "capacity"),
		random.Pick("", "pages_only", "pages_only"),
		random.Pick("", "exempt path /open/*", "exempt header X-Inside yes"),
		random.Pick("", "", "spare FooBot", "spare script", "bot FooBot feed"),
		random.Pick("", "", "disallow ai", "disallow Wget", "status 410"),
		random.Pick("", "verify {\n ranges Googlebot DIR/ranges.txt\n ranges GPTBot DIR/ranges.txt\n resolver "+resolver+"\n}"),
	}
	if action == "tarpit" {
		options = append(options, "tarpit {\n duration 2ms\n interval 1ms\n}")
	}
	before := random.Pick("", "request_header /open/* X-Inside yes", "request_header -Authorization", "request_header /a User-Agent GPTBot", "rewrite /a /open/a")
	return before + "\nrobots_enforce " + action + " {\n" + strings.Join(options, "\n") + "\n}"
}

// agreementSite has answers that their paths would not suggest.
func agreementSite(directive string) string {
	return `http://:PORT {
		log {
			output file DIR/access
		}
		route {
			` + directive + `
			header Content-Type text/html
			header /private/a.zip Content-Type application/zip
			header /private/data Content-Type application/json
			respond /private/gone "<p>gone" 404
			respond "<p>page"
		}
	}`
}

// A traffic is a seeded series of requests to one Caddy. Each waits until the one before is in the access log.
type traffic struct {
	*server
	random  testkit.Random
	presses bool
	passes  map[string]string // by User-Agent
	lines   []string
}

func sendTraffic(t *testing.T, seed uint64, directive string, presses bool) *traffic {
	t.Helper()
	tr := &traffic{server: newServer(t), random: testkit.NewRandom(seed), presses: presses, passes: map[string]string{}}
	tr.write("robots.txt", agreementRobots)
	tr.write("ranges.txt", "192.0.2.0/24\n")
	tr.load(behindProxy, agreementSite(directive))
	for range 70 {
		tr.visit()
	}
	testkit.Must(t, caddy.Stop()) // its bans would outlive a reload
	return tr
}

func (tr *traffic) send(userAgent, target string, edits ...edit) reply {
	r, _ := tr.try(userAgent, target, edits...) // the tarpit breaks off
	sent := len(tr.lines) + 1
	testkit.Eventually(tr.tb, "the request is in the access log", func() bool {
		text, _ := os.ReadFile(filepath.Join(tr.dir, "access"))
		tr.lines = slices.Collect(strings.Lines(string(text)))
		return bytes.Count(text, []byte("\n")) == sent
	})
	return r
}

func (tr *traffic) visit() {
	const (
		safari  = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.4 Safari/605.1.15"
		webView = "okhttp/4.12.0"
	)
	random := tr.random
	userAgent := random.Pick(chrome, chrome, safari, webView, gptBot, googlebot, "FooBot/1.0 (+https://foo.example/)", "python-requests/2", "python-requests/2",
		random.Pick("Wget/1.21", "Wget/1.21", "pip/24.0", "Microsoft Office Word 2014"))
	edits := []edit{from(tr.addressOf(userAgent)), header("X-Forwarded-Proto", random.Pick("http", "https"))}
	if !slices.Contains([]string{chrome, safari, webView}, userAgent) {
		headers := random.Pick("", "", "", "Accept: application/json", "Accept: text/html", "Authorization: a", "Accept-Language: en|Referer: http://localhost/")
		for range []int{1, 1, 2, 7}[random.IntN(4)] { // enough to earn a ban, and to meet it
			tr.send(userAgent, tr.randomTarget(), append(edits, headersOf(headers), method(random.Pick("GET", "GET", "GET", "GET", "HEAD", "POST")))...)
		}
		return
	}

	edits = append(edits, headersOf(random.Pick(
		"Accept: text/html|Sec-Fetch-Dest: document|Sec-Fetch-Mode: navigate|Sec-Fetch-Site: "+random.Pick("none", "same-origin", "cross-site"),
		"Accept: text/html|Sec-Fetch-Dest: document|Sec-Fetch-Mode: navigate|Sec-Fetch-Site: none",
		"Sec-Fetch-Site: same-origin|Sec-Fetch-Dest: "+random.Pick("image", "empty", "iframe", "empty|Sec-Fetch-Mode: navigate", "document|Sec-Purpose: prefetch"),
		random.Pick("", "Accept-Language: en", "Accept: text/html", "Accept: text/html|Referer: http://localhost/", "Accept: image/png", "Accept: application/rss+xml"))))
	if cookie := random.Pick("", "", "session=a", tr.passes[userAgent]); cookie != "" {
		edits = append(edits, header("Cookie", cookie))
	}
	target := tr.randomTarget()
	wasAsked := strings.Contains(tr.send(userAgent, target, edits...).body, "<form")
	if !tr.presses || !wasAsked || random.IntN(2) == 0 {
		return
	}
	answer := tr.send(userAgent, target, append(edits, press)...)
	tr.passes[userAgent], _, _ = strings.Cut(answer.header.Get("Set-Cookie"), ";")
	tr.send(userAgent, answer.header.Get("Location"), edits...)
}

func (tr *traffic) randomTarget() string {
	return tr.random.Pick("/", "/a", "/robots.txt", "/up", "/trap/", "/open/a", "/open/../private/a",
		"/private/a", "/private/a", "/private/a?b=c", "/private/a.zip", "/private/data", "/private/blame/a.json", "/private/gone")
}

func (tr *traffic) addressOf(userAgent string) string {
	random := tr.random
	if userAgent == googlebot { // from elsewhere, its verdict would wait for DNS
		return random.Pick("192.0.2.1", "64:ff9b::192.0.2.9", "10.1.2.3", "104.16.0.1")
	}
	return random.Pick(
		fmt.Sprint("203.0.113.", 1+random.IntN(4)), fmt.Sprint("198.51.100.", 1+random.IntN(40)),
		fmt.Sprintf("2001:db8:%d::%x", random.IntN(2), 1+random.IntN(999)), "192.0.2.1",
		random.Pick("104.16.0.1", "10.1.2.3", "203.0.113.1, 10.0.0.5", "64:ff9b::192.0.2.1"))
}

// headersOf reads "Name: value|Name: value".
func headersOf(list string) edit {
	return func(r *http.Request) {
		for field := range strings.SplitSeq(list, "|") {
			if name, value, ok := strings.Cut(field, ": "); ok {
				r.Header.Set(name, value)
			}
		}
	}
}

// A judgement is what became of one request.
type judgement struct {
	Reason string `json:"robots_violation"`
	Rule   string `json:"robots_rule"`
	Button string `json:"robots_challenge"`
}

// judgements returns what the handler did with each request.
func (tr *traffic) judgements() []judgement {
	all := make([]judgement, len(tr.lines))
	for i, line := range tr.lines {
		testkit.Must(tr.tb, json.Unmarshal([]byte(line), &all[i]))
		if all[i].Button == "pressed" {
			all[i].Button = ""
		}
	}
	return all
}

// predictions returns what audit --config says of each line, as what that adds to the report on the lines before it.
func (tr *traffic) predictions(directive string) []judgement {
	tr.write("Caddyfile", tr.caddyfile(behindProxy, agreementSite(directive)))
	config, err := model.Load(filepath.Join(tr.dir, "Caddyfile"))
	testkit.Must(tr.tb, err)
	load := func(string) (cli.Config, error) { return config, nil }

	all := make([]judgement, len(tr.lines))
	var before map[judgement]int64
	for i := range tr.lines {
		var stdout, stderr bytes.Buffer
		cli.Run([]string{"audit", "--config=Caddyfile", "--format=json"}, strings.NewReader(strings.Join(tr.lines[:i+1], "")), &stdout, &stderr, load)
		var report report.Report
		if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
			tr.tb.Fatalf("%v\n%s", err, &stderr)
		}
		counts := countsOf(&report)
		for part := range counts {
			if counts[part] != before[part] {
				all[i] = judgement{all[i].Reason + part.Reason, all[i].Rule + part.Rule, all[i].Button + part.Button}
			}
		}
		before = counts
	}
	return all
}

func countsOf(report *report.Report) map[judgement]int64 {
	counts := map[judgement]int64{{Button: "asked"}: report.Browsers.Asked}
	for _, bot := range report.Bots {
		for _, reason := range bot.Reasons {
			counts[judgement{Reason: reason.Value}] += reason.Violations
		}
	}
	for _, rule := range report.Rules {
		counts[judgement{Rule: rule.Rule}] += rule.Violations
	}
	return counts
}

// TestAuditAgreesWithTheHandler predicts a random config from two logs: the one that it wrote itself,
// and one of the same requests under another config, whose marks must not show in the prediction.
func TestAuditAgreesWithTheHandler(t *testing.T) {
	testkit.Slow(t)
	resolver := dnstest.Start(t).Addr()
	seen, finished := map[string]bool{}, uint64(0)
	agree := func(t *testing.T, directive string, handled, audited *traffic) {
		t.Helper()
		got := audited.predictions(directive)
		for i, want := range handled.judgements() {
			seen[strings.TrimSpace(want.Reason+" "+want.Button)] = true
			if got[i] != want {
				t.Fatalf("the audit says %+v, and the handler %+v, of\n%s\nunder %s", got[i], want, audited.lines[i], directive)
			}
		}
	}

	for seed := range *agreementSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			directive := randomDirective(testkit.NewRandom(seed), resolver)
			own := sendTraffic(t, seed, directive, true)
			agree(t, directive, own, own)

			// Only a config that refuses nothing logs every answer.
			other := []string{"", "robots_enforce monitor {\n file DIR/robots.txt\n trap /private/a\n challenge {\n always\n}\n}"}[seed%2]
			agree(t, directive, sendTraffic(t, seed, directive, false), sendTraffic(t, seed, other, false))
			finished++
		})
	}
	for _, outcome := range []string{"", "asked", "disallowed", "crawl_delay", "trap", "trap asked", "banned", "banned asked"} {
		if !seen[outcome] && finished == *agreementSeeds {
			t.Errorf("no request got the outcome %q, so it is not tested", outcome)
		}
	}
}
