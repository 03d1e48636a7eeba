//go:build linux

package forge_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

var compare = flag.Bool("compare", false, "flood Gitea and cgit under each protection, for about twelve minutes, and print a table")

// rules are the options of the recipes, but for the preset and capacity.
const rules = "challenge\npages_only\n"

// historyLength makes a blame cost so much that 50 a second are more than two cores can do.
const historyLength = 500

// application is a running forge with a long history.
type application struct {
	caddyfile string // its recipe
	remote    string // for git, through Caddy
	allowed   []string
	costly    []string // disallowed, and each different
}

func floodableGitea(t *testing.T, moreConfig string) application {
	t.Helper()
	g, repo := startGitea(t, moreConfig), newHistory(t, historyLength)
	repo.run(t, "git", "push", "--force", g.remote(), "main")
	app := application{
		caddyfile: g.caddyfile(t, "forge/Caddyfile"),
		remote:    "https://" + user + ":" + g.token + "@" + host + repository + ".git",
		allowed:   []string{repository, filePage, repository + "/issues"},
	}
	for _, commit := range repo.commits[:historyLength/2] {
		app.costly = append(app.costly, repository+"/blame/commit/"+commit+"/engine.c", repository+"/commit/"+commit)
	}
	return app
}

// pushRoute hands pushes to git's own CGI program, because cgit takes none.
const pushRoute = `
	@push expression {query} == "service=git-receive-pack" || {path}.endsWith("/git-receive-pack")
	handle @push {
		reverse_proxy %s {
			transport fastcgi {
				env SCRIPT_FILENAME %s/git-http-backend
				env PATH_INFO {path}
				env GIT_PROJECT_ROOT %s
				env GIT_HTTP_EXPORT_ALL 1
				env REMOTE_USER ada
			}
		}
	}
	handle {`

func floodableCgit(t *testing.T, _ string) application {
	t.Helper()
	repo := newHistory(t, historyLength)
	caddyfile, fcgiwrap := startCgit(t, repo)
	programs := strings.TrimSpace(repo.run(t, "git", "--exec-path"))
	route := fmt.Sprintf(pushRoute, fcgiwrap.address, programs, filepath.Join(repo.dir, "../.."))
	app := application{
		caddyfile: strings.Replace(caddyfile, "\thandle {", route, 1),
		remote:    site + cgitRepository,
		allowed:   []string{cgitRepository + "/", cgitRepository + "/tree/notes.txt", cgitRepository + "/refs/"},
	}
	for _, commit := range repo.commits[:historyLength/2] {
		app.costly = append(app.costly, cgitRepository+"/blame/engine.c?id="+commit, cgitRepository+"/commit/?id="+commit)
	}
	return app
}

// protection is what stands before a flooded application.
type protection struct {
	name        string
	options     string // in place of the recipe's. Without any, there is no directive.
	hasNoRobots bool
	maxconn     int // of an HAProxy
	giteaConfig string
	traffic     traffic
}

const haproxyConfig = `
defaults
	mode http
	timeout connect 5s
	timeout client 1m
	timeout server 1m
	timeout queue 5s
	option abortonclose
listen site
	bind 127.0.0.1:%s
	server application 127.0.0.1:%s maxconn %d
`

func (app application) protect(t *testing.T, p protection) *front {
	t.Helper()
	block := ""
	switch {
	case p.hasNoRobots:
		block = "robots_enforce {\n" + p.options + "\n}\nhandle /robots.txt {\nrespond 404\n}"
	case p.options != "":
		block = "robots_enforce {\n" + regexp.MustCompile(`preset \w+`).FindString(app.caddyfile) + "\n" + p.options + "\n}"
	}
	caddyfile := optionsBlock.ReplaceAllLiteralString(app.caddyfile, block)

	if p.maxconn > 0 { // one site ends TLS before HAProxy, and another behind it is the recipe
		h, port, inner := newHome(t), testkit.FreePort(t), testkit.FreePort(t)
		h.serve(t, port, testkit.Program(t, "haproxy", "/usr/sbin/haproxy"), "-f", h.write(t, "haproxy.cfg", fmt.Sprintf(haproxyConfig, port, inner, p.maxconn)))
		caddyfile = strings.Replace(caddyfile, host+" {", host+" {\nreverse_proxy 127.0.0.1:"+port+"\n}\nhttp://:"+inner+" {", 1)
	}
	return alone(t, nil, caddyfile, trustTheTunnel)
}

// The waits are long, so that a busy machine changes only how soon each is served.
func TestPeopleAndGitAreServedDuringAFlood(t *testing.T) {
	testkit.Slow(t)
	app := floodableGitea(t, "")
	f := app.protect(t, protection{options: rules + "capacity {\nwait 4m\n}"})
	got := traffic{flood: true, views: 2, pause: time.Second, patience: 4 * time.Minute}.run(t, f, app)

	if len(got.missed) > 0 {
		t.Errorf("people were not served:\n%s", strings.Join(got.missed, "\n"))
	}
	if got.clone.err != nil || got.push.err != nil {
		t.Errorf("clone: %v\npush: %v", got.clone.err, got.push.err)
	}
	if got.scrapers[http.StatusServiceUnavailable] == 0 {
		t.Errorf("no scraper was turned away, so this was no flood: %v", got.scrapers)
	}
}

func TestCompareProtections(t *testing.T) {
	if !*compare {
		t.Skip("skipped without -compare")
	}
	calm := traffic{views: 5, pause: 2500 * time.Millisecond, patience: 10 * time.Second}
	flood, floodFirst := calm, calm
	flood.flood, floodFirst.floodFirst = true, true
	laterOn := flood
	laterOn.lead = 30 * time.Second
	protections := []protection{
		{name: "none, and no flood", traffic: calm},
		{name: "none", traffic: flood},
		{name: "Gitea's `[qos]`", giteaConfig: "[qos]\nENABLED = true", traffic: flood},
		{name: "HAProxy, `maxconn 4`", maxconn: 4, traffic: flood},
		{name: "the recipe without `capacity`", options: rules, traffic: flood},
		{name: "the recipe", options: rules + "capacity", traffic: flood},
		{name: "the recipe, started in the flood", options: rules + "capacity", traffic: floodFirst},
		{name: "the recipe with `capacity 2`", options: rules + "capacity 2", traffic: flood},
		{name: "the recipe with `capacity 4`", options: rules + "capacity 4", traffic: flood},
		{name: "no robots.txt, `capacity`", options: "capacity", hasNoRobots: true, traffic: flood},
		{name: "the same, started in the flood", options: "capacity", hasNoRobots: true, traffic: floodFirst},
		{name: "the same, after 30 s of flood", options: "capacity", hasNoRobots: true, traffic: laterOn},
		{name: "no robots.txt, `capacity 2`", options: "capacity 2", hasNoRobots: true, traffic: flood},
		{name: "no robots.txt, `capacity 4`", options: "capacity 4", hasNoRobots: true, traffic: flood},
	}
	table := []string{
		"| application | protection | people's pages served | median | slowest | presses | `git clone` | `git push` | scrapers' pages served |",
		"|---|---|---|---|---|---|---|---|---|",
	}
	for _, forge := range []struct {
		name  string
		start func(t *testing.T, giteaConfig string) application
	}{{"Gitea", floodableGitea}, {"cgit", floodableCgit}} {
		for _, p := range protections {
			if p.giteaConfig != "" && forge.name != "Gitea" {
				continue
			}
			// Each run has a new application, so that none inherits a backlog.
			t.Run(forge.name+" "+p.name, func(t *testing.T) {
				app := forge.start(t, p.giteaConfig)
				got := p.traffic.run(t, app.protect(t, p), app)
				t.Log(strings.Join(got.missed, "\n"), got.clone.err, got.push.err)
				table = append(table, "| "+strings.Join(append([]string{forge.name, p.name}, got.cells()...), " | ")+" |")
			})
		}
	}
	fmt.Println(strings.Join(table, "\n"))
}

func (o *outcome) cells() []string {
	median, slowest := "", ""
	if n := len(o.served); n > 0 {
		slices.Sort(o.served)
		median, slowest = seconds(o.served[n/2]), seconds(o.served[n-1])
	}
	sent := 0
	for _, n := range o.scrapers {
		sent += n
	}
	return []string{
		fmt.Sprintf("%d of %d", len(o.served), len(o.served)+len(o.missed)), median, slowest, fmt.Sprint(o.presses),
		o.clone.String(), o.push.String(), fmt.Sprintf("%d of %d", o.scrapers[http.StatusOK], sent),
	}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// gitRun is how one git command went.
type gitRun struct {
	took time.Duration
	err  error
}

func timeGit(t *testing.T, h home, patience time.Duration, args ...string) gitRun {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	start := time.Now()
	out, err := h.command(ctx, testkit.Program(t, "git"), args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, out)
	}
	return gitRun{time.Since(start), err}
}

func (r gitRun) String() string {
	if r.err != nil {
		return "failed"
	}
	return seconds(r.took)
}
