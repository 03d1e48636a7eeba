package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// madeUpSites runs the optional test data's program for made-up sites, each with its logs, its paths and a server.
func madeUpSites(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	script := testkit.DataPath(t, "../sites/sites.py")
	return exec.CommandContext(t.Context(), testkit.Program(t, "python3"), append([]string{"-B", script}, args...)...)
}

func outputOfSites(t *testing.T, args ...string) string {
	t.Helper()
	out, err := madeUpSites(t, args...).Output()
	testkit.Must(t, err)
	return string(out)
}

func serveSite(t *testing.T, name string) (address string) {
	t.Helper()
	port := testkit.FreePort(t)
	server := madeUpSites(t, "serve", name, port)
	testkit.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context ends it
	testkit.Eventually(t, "the site listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "http://127.0.0.1:" + port
}

func reportOn(t *testing.T, log string, args ...string) (r report.Report) {
	t.Helper()
	_, stdout, stderr := runAudit(log, append(args, "--format=json")...)
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		t.Fatalf("%v: %s", err, stderr)
	}
	return r
}

func optionsIn(r report.Report) (options []string) {
	for _, step := range r.Advice {
		if step.Option != "" {
			options = append(options, step.Option)
		}
	}
	return options
}

// refusedUnder counts the paths that a file refuses to a search engine, together with the advised presets.
func refusedUnder(file string, options, paths []string) int {
	args := []string{"check", "--robots=-", "--user-agent=bingbot"}
	for _, option := range options {
		if name, ok := strings.CutPrefix(option, "preset "); ok {
			args = append(args, "--preset="+name)
		}
	}
	_, stdout, _ := runCommand(file, append(args, paths...)...)
	return strings.Count(stdout, "\nrefused ")
}

func TestAuditHidesNoContentOfTheMadeUpSites(t *testing.T) {
	testkit.Slow(t)
	for line := range strings.Lines(outputOfSites(t, "list")) {
		fields := append(strings.Fields(line), "")
		name, says, preset := fields[0], fields[1], fields[2]
		t.Run(name, func(t *testing.T) {
			site := "--site=" + serveSite(t, name)
			if r := reportOn(t, outputOfSites(t, "log", name, "calm"), site); len(r.Advice)+len(r.ProposedRules)+len(r.SuggestedRules) > 0 {
				t.Errorf("a calm log gets %q", r.Advice)
			}
			content, endless := strings.Fields(outputOfSites(t, "paths", name, "content")), strings.Fields(outputOfSites(t, "paths", name, "endless"))
			isMarked := slices.Contains([]string{"meta", "header", "canonical"}, says)
			for _, mix := range []string{"flood", "short"} {
				log := outputOfSites(t, "log", name, mix)
				for _, flag := range []string{site, "--host=site.test"} {
					options := optionsIn(reportOn(t, log, flag))
					_, file, _ := runAudit(log, flag, "--format=robots")
					hidden, covered := refusedUnder(file, options, content), refusedUnder(file, options, endless)
					named := refusedUnder(strings.ReplaceAll(file, "# Disallow", "Disallow"), options, endless)
					t.Logf("%s %s: %d of the content hidden; of %d endless paths, %d covered and %d named", mix, flag, hidden, len(endless), covered, named)
					enough := len(endless) * 95 / 100
					mustCover := preset != "" || (isMarked && flag == site)
					if hidden > 0 || named < enough || (mustCover && covered < enough) || !slices.Contains(options, "capacity") {
						t.Errorf("the advice is %q, with\n%s", options, file)
					}
				}
			}
		})
	}
}

func TestAuditOfTheLogsThatItOnceMisjudged(t *testing.T) {
	testkit.Slow(t)
	for log, want := range map[string]string{
		"misjudged/websockets":    "",
		"misjudged/event-streams": "",
		"misjudged/calm-blog":     "",
		"misjudged/clients-leave": "capacity",
		"misjudged/special-pages": "preset mediawiki; challenge; capacity",
		"apache-2015":             "",
		"apache-2025":             "",
	} {
		r := reportOn(t, "", testkit.DataPath(t, "logs/"+log+".log.gz"))
		isCalm := strings.HasPrefix(log, "misjudged") && want == ""
		if got := strings.Join(optionsIn(r), "; "); got != want || len(r.SuggestedRules) > 0 || (isCalm && len(r.Advice) > 0) {
			t.Errorf("%s: got %q and %v, want %q", log, r.Advice, r.SuggestedRules, want)
		}
	}
	status, stdout, stderr := runAudit("", "--format=robots", testkit.DataPath(t, "logs/misjudged/three-hosts.log.gz"))
	if status != exitCannotRun || stdout != "" || !strings.Contains(stderr, "git.example.com") {
		t.Errorf("three hosts: got status %d\n%s%s", status, stdout, stderr)
	}
}

// floodOnSorting is a log in which a bot reads a list in ever new orders.
func floodOnSorting() string {
	var log strings.Builder
	for i := range 400 {
		log.WriteString(strings.NewReplacer("/search", fmt.Sprint("/list?sort=", i), "Googlebot", "FooBot").Replace(auditLine))
	}
	return log.String()
}

func TestAuditWritesOnlyTheSitesOwnLinesAndTheNewRules(t *testing.T) {
	const own = "User-agent: *\nDisallow: /private/\n"
	p, err := policy.New(policy.Config{Trap: "/trap/", Disallow: []string{"ai"}, Presets: []preset.Use{{Name: "dokuwiki"}}})
	testkit.Must(t, err)
	served := p.Version([]byte(own))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/robots.txt":
			_, _ = w.Write(slices.Concat(served.Text, served.Note))
		case "/list":
			w.Header().Set("X-Robots-Tag", "noindex")
		}
	}))
	defer site.Close()
	for flag, want := range map[string]string{"--site": "Disallow: /list?*sort=\n", "--robots": ""} {
		_, file, stderr := runAudit(floodOnSorting(), flag, site.URL, "--format=robots")
		rules := regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(file, "")
		if rules != strings.Replace(own, "\n", "\n"+want, 1) || strings.Contains(stderr, "Asking the site") != (flag == "--site") {
			t.Errorf("%s: got\n%s%s", flag, file, stderr)
		}
	}
	r := reportOn(t, floodOnSorting(), "--site", site.URL)
	if len(r.ProposedRules) != 1 || r.ProposedRules[0].Evidence != "noindex" || len(r.SuggestedRules) != 0 {
		t.Errorf("got %+v and %+v", r.ProposedRules, r.SuggestedRules)
	}
}

func TestAuditOfASiteThatIsDown(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer site.Close()
	_, file, stderr := runAudit(floodOnSorting(), "--site", site.URL, "--format=robots")
	if !strings.Contains(file, "#   /list?sort=0\n") || strings.Contains(file, "\nDisallow: /") || !strings.Contains(stderr, "Warning: The site did not give") {
		t.Errorf("got\n%s%s", file, stderr)
	}
	log := floodOnSorting() + strings.Replace(auditLine, "/search", "/robots.txt", 1)
	if status, file, _ := runAudit(log, "--site", site.URL, "--format=robots"); status != exitCannotRun || file != "" {
		t.Errorf("the site's own rules are lost in\n%s", file)
	}
}
