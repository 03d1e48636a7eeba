package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestLint(t *testing.T) {
	for text, want := range map[string]string{
		"User-agent: *\nDisallow: /a\n\nUser-agent: GPTBot\nDisallow: /\n": "",
		"User-agent: *\nDisallow: a/\nNoindex: /b\nAllow: \x1b[2J": `-:2: repair: the path "a/" lacks its leading slash; the correct line is "Disallow: /a/"
-:3: note: the directive "Noindex" is not part of RFC 9309, and is not enforced
-:4: doubt: "\x1b[2J" matches nothing: a path starts with "/"
`,
		"User-agent: Googlebot\nUser-agent: Yandex\nAllow: /\nUser-agent: *\nDisallow: /": `-:5: danger: "Disallow: /" shuts bingbot, DuckDuckBot, Baiduspider out of the whole site
`,
		"License: https://a.example/l.xml\nUser-agent: *\nContent-Signal: search=yes, ai-train=no\nContent-Usage: train-ai=n\nAllow: /": "",
		"User-agent: *\nContent-Signal: ai-train=no\n\nUser-agent: GPTBot\nDisallow: /": `-:5: danger: "Disallow: /" shuts Googlebot out of the whole site, because its own group above has no rules and Google joins the two; end that group with an empty "Disallow:"
-:1: doubt: the group for "*" has no rules, so Google gives it those of "GPTBot" below; end it with an empty "Disallow:"
`,
		"User-agent: Googlebot\nDisallow:\nUser-agent: *\nCrawl-delay: 1\nUser-agent: GPTBot\nDisallow: /": `-:3: doubt: the group for "*" has no rules, so Google gives it those of "GPTBot" below; end it with an empty "Disallow:"
`,
		"User-agent: bingbot\nDisallow: /$": `-:2: danger: "Disallow: /$" shuts bingbot out of the home page
`,
		"User-agent: bingbot Disallow: /": `-:1: danger: once the file is repaired, "Disallow: /" shuts bingbot out of the whole site
-:1: repair: 2 directives stand on one line, and crawlers read only the first; the correct lines are "User-agent: bingbot", "Disallow: /"; left as it is, because repairing the file would shut bingbot out of the whole site
`,
	} {
		if status, stdout, _ := runCommand(text, "lint", "-"); stdout != want || (status == exitClean) != (want == "") {
			t.Errorf("%q: status %d\n%s", text, status, stdout)
		}
	}
	if _, stdout, _ := runCommand("", "lint", "--format=json", "-"); !strings.Contains(stdout, `"findings": []`) {
		t.Errorf("a clean file's JSON: %s", stdout)
	}
}

func TestLintFix(t *testing.T) {
	for _, c := range []struct {
		text, want string
		status     int
	}{
		{"# ours\r\nUser-agent: * Disallow: a/ # old\r\n", "# ours\r\nUser-agent: *\r\nDisallow: /a/ # old\r\n", exitClean},
		{"User-agent: * Disallow: /", "User-agent: *\nDisallow: /", exitFindings},
		{"<html>User-agent: * Disallow: a", "<html>User-agent: * Disallow: a", exitFindings},
	} {
		dir := t.TempDir()
		file, link := filepath.Join(dir, "real.txt"), filepath.Join(dir, "robots.txt")
		testkit.Must(t, os.WriteFile(file, []byte(c.text), 0o640))
		testkit.Must(t, os.Symlink(file, link))
		status, _, _ := runCommand("", "lint", "--fix", link)
		got, _ := os.ReadFile(file)
		info, _ := os.Stat(file)
		if left, _ := os.ReadDir(dir); status != c.status || string(got) != c.want || info.Mode() != 0o640 || len(left) != 2 {
			t.Errorf("%q: status %d, text %q, mode %v, files %v", c.text, status, got, info.Mode(), left)
		}
	}
	if status, _, stderr := runCommand("", "lint", "--fix", "-"); status != exitCannotRun || !strings.Contains(stderr, "needs a file") {
		t.Errorf("status %d, %s", status, stderr)
	}
}

func TestLintPointsToAMisspeltFile(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "robot.txt"), nil, 0o644))
	if status, _, stderr := runCommand("", "lint", filepath.Join(dir, "robots.txt")); status != exitCannotRun || !strings.Contains(stderr, "did you mean robot.txt") {
		t.Errorf("status %d, %s", status, stderr)
	}
}

func TestLintHidesAURLsPassword(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Disallow: /") }))
	defer site.Close()
	if _, stdout, _ := runCommand("", "lint", strings.Replace(site.URL, "//", "//me:hunter2@", 1)); !strings.HasPrefix(stdout, "http://me:xxxxx@") {
		t.Error(stdout)
	}
}

func TestLintReadsEveryRealFile(t *testing.T) {
	testkit.Slow(t)
	for site, text := range testkit.RealFiles(t) {
		if status, stdout, stderr := runCommand(string(text), "lint", "-"); status == exitCannotRun || (status == exitClean) != (stdout == "") {
			t.Errorf("%s: status %d, %s", site, status, stderr)
		}
	}
}

func TestTheCommandsFindNoFaultWithLinesThatTheModuleAdded(t *testing.T) {
	p, err := policy.New(policy.Config{Presets: []preset.Use{{Name: "gitea"}}})
	testkit.Must(t, err)
	v := p.Version([]byte("User-agent: *\nDisallow: /a\nNoindex: /b\n"))
	served := string(v.Text) + string(v.Note)

	if _, stdout, _ := runCommand(served, "lint", "-"); !strings.HasPrefix(stdout, "-:3: note") || strings.Count(stdout, "\n") != 1 {
		t.Errorf("lint says:\n%s", stdout)
	}
	status, _, stderr := runCommand(served, "check", "--robots=-", "--user-agent=GPTBot", "/ada/tool/commit/1a2b")
	if status != exitFindings || stderr != "" {
		t.Errorf("check has status %d, and says:\n%s", status, stderr)
	}
}
