package integration

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestStatusShowsTheLastMinutes(t *testing.T) {
	b := startBusy(t, capacityOf(1, "10ms", "challenge", "pages_only")) // which has served one request
	b.want(403, "Wget/1.21", "/private/build\u202e?token=hunter2", stranger)
	b.want(403, chrome, "/private/", opening, stranger)
	b.want(303, chrome, "/private/", press, stranger)
	b.hold(header("User-Agent", "git/2.39"))
	for range 2 {
		b.want(503, "git/2.39", "/repo.git", stranger)
	}
	b.release()

	status := regexp.MustCompile(` +`).ReplaceAllString(b.robotsCommand(0, "status"), " ")
	for _, want := range []string{
		`^robots_enforce \S+\n`,
		`\nSITE ACTION LAST SERVED REFUSED ASKED PRESSED WAITED TURNED AWAY\n:\d+ block \w+ 2 1 1 1 0 2\n`,
		`time by lane: .*program_disallowed \d`,
		`\n:\d+ git \w+ 2 /repo.git\n:\d+ Wget tool 1 /private/build[^\x{202e}]*\?token=\.\.\.\n`,
		`\nPOOL CAPACITY IN FLIGHT QUEUED\n:\d+ 1 0 0\n`,
	} {
		if !regexp.MustCompile(want).MatchString(status) {
			t.Errorf("nothing matches %s in:\n%s", want, status)
		}
	}
}

func TestADisallowedRequestThatPassesIsMarkedAndCounted(t *testing.T) {
	a := newApplication(t)
	a.serve("/private/file", "application/zip", "zip")
	a.loadSite("robots_enforce {\n challenge\n pages_only\n}")
	a.awaitCopy()
	a.want(200, "curl/8", "/private/file")
	a.want(200, chrome, "/private/link", opening, header("Sec-Fetch-Site", "same-origin"))
	a.want(200, chrome, "/private/pass", opening, passIn(a.want(303, chrome, "/", press)))
	a.want(403, "curl/8", "/private/page")
	a.want(200, "curl/8", "/open")
	for uri, want := range map[string]string{
		"/private/file": "not_a_page", "/private/link": "own_link", "/private/pass": "pass", "/private/page": "", "/open": "",
	} {
		if got := a.accessLine(uri)["robots_passed"]; got != want {
			t.Errorf("%s has %q, want %q", uri, got, want)
		}
		if want != "" && !a.hasMetric(`disallowed_passed_total{why="`+want+`"} 1`) {
			t.Errorf("%s is not counted", want)
		}
	}
}

func TestASecretInARefusedURLReachesNoLogAndIsCountedOnce(t *testing.T) {
	s := start(t, trapDirective)
	s.want(403, gptBot, "/private/feed?access_token=hunter2&page=2", from("203.0.113.1"))
	s.want(403, gptBot, "/trap?password=hunter2", from("203.0.113.2"))
	testkit.Eventually(t, "both are in the access log", func() bool { return len(s.logged("handled request")) == 2 })

	for line := range strings.Lines(s.logText() + s.robotsCommand(0, "status") + s.robotsCommand(0, "bans")) {
		if strings.Contains(line, "hunter2") && !strings.Contains(line, "handled request") { // that is Caddy's own access log
			t.Error(line)
		}
	}
	wantText(t, s.logText(), `"uri":"/private/feed?access_token=...&page=2"`)
	wantText(t, s.robotsCommand(1, "audit", "--format", "json", filepath.Join(s.dir, "log")), `"requests": 2,`, `"violations": 2,`)
}
