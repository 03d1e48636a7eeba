package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// banAtOnce makes a refusal outside grace show in the next request.
const banAtOnce = "ban {\n after 1\n}\n"

func (s *server) files() []adminapi.File {
	s.tb.Helper()
	var status adminapi.Status
	testkit.Must(s.tb, json.Unmarshal([]byte(s.admin(http.MethodGet, adminapi.StatusPath).body), &status))
	return status.Files
}

// fileStatus returns the status of the only origin that has been visited.
func (s *server) fileStatus() adminapi.File {
	s.tb.Helper()
	files := s.files()
	return files[len(files)-1]
}

func (s *server) records() []string {
	paths, _ := filepath.Glob(filepath.Join(s.dir, "storage/robots_enforce/history/v1/*.json"))
	return paths
}

// restart keeps nothing but Caddy's storage.
func (s *server) restart(directive string) {
	s.tb.Helper()
	testkit.Must(s.tb, caddy.Stop())
	s.loadSite(directive)
}

// wantGrace checks that a request is refused, and whether that is in grace or brings a ban.
func (s *server) wantGrace(inGrace bool, target, address string) {
	s.tb.Helper()
	s.want(403, ahrefsBot, target, from(address))
	grace, next := "", 403
	if inGrace {
		grace, next = "true", 200
	}
	s.wantLast(logLine{"grace": grace})
	s.want(next, ahrefsBot, "/", from(address))
}

func TestARestartNeitherStartsNorEndsAGrace(t *testing.T) {
	testkit.Slow(t)
	for name, option := range map[string]string{"site": "", "file": "file DIR/robots.txt\n"} {
		t.Run(name, func(t *testing.T) {
			directive := "robots_enforce {\n disallow ai\n trap /trap\n" + banAtOnce + option + "}"
			s := newServer(t)
			s.write("robots.txt", privateRules)
			s.loadSite(directive)
			s.wantGrace(true, "/trap", "203.0.113.1")
			first := s.fileStatus()

			clock.Advance(23 * time.Hour)
			s.restart(directive)
			s.wantGrace(true, "/trap", "203.0.113.1")
			if got := s.fileStatus(); !got.GraceUntil.Equal(first.GraceUntil) || got.GraceReason != policy.OwnText {
				t.Errorf("grace was %+v, and is %+v", first, got)
			}

			clock.Advance(time.Hour)
			s.restart(directive)
			s.wantGrace(false, "/trap", "203.0.113.1")
			s.want(403, gptBot, "/", from("203.0.113.2"))
			s.wantLast(logLine{"grace": ""})

			// A new rule comes with a restart, just after a crawler has read the file.
			s.get(ahrefsBot, "/robots.txt")
			s.setRobots(privateRules + "Disallow: /new")
			testkit.Must(t, caddy.Stop())
			s.write("robots.txt", privateRules+"Disallow: /new")
			s.loadSite(directive)
			s.wantGrace(true, "/new", "203.0.113.3")
			s.wantGrace(false, "/private/", "203.0.113.3")
		})
	}
}

func TestStatusExplainsGrace(t *testing.T) {
	testkit.Slow(t)
	s := start(t, "robots_enforce")
	s.get(gptBot, "/robots.txt")
	if status := s.robotsCommand(0, "status"); !strings.Contains(status, "  no\n") || strings.Contains(status, "grace:") {
		t.Error(status)
	}
	s.setRobots("")
	clock.Advance(time.Second)
	s.get(gptBot, "/robots.txt")
	until := s.fileStatus().GraceUntil
	if left := until.Sub(clock.Now()); left > 24*time.Hour || left < 23*time.Hour {
		t.Errorf("grace lasts another %v", left)
	}
	status := s.robotsCommand(0, "status")
	if !strings.Contains(status, "until "+until.Format(time.RFC3339)) || !strings.Contains(status, "grace: crawlers may still have an earlier version") {
		t.Error(status)
	}
}

// renew lets the copy grow old, and waits until a request for a page has renewed it.
func (s *server) renew() {
	s.tb.Helper()
	clock.Advance(time.Hour)
	s.get(gptBot, "/")
	testkit.Eventually(s.tb, "the copy is renewed", func() bool { return s.fileStatus().AgeSeconds < time.Hour.Seconds() })
}

func TestWhatOnlyWeSawStartsNoGrace(t *testing.T) {
	s := start(t, "robots_enforce {\n"+banAtOnce+"}")
	s.get(gptBot, "/robots.txt")
	for i, glitch := range []http.HandlerFunc{http.NotFound, answer(200, "<!doctype html>\n<p>Back soon.")} {
		s.answerRobots(glitch)
		s.renew()
		s.setRobots(privateRules)
		s.renew()
		s.wantGrace(false, "/private/", fmt.Sprint("203.0.113.", i+1))
	}
}

func TestShuffledRulesAreOneVersion(t *testing.T) {
	s := start(t, "robots_enforce {\n"+banAtOnce+"}")
	var lines []string
	for i := range 40 {
		lines = append(lines, fmt.Sprintf("Disallow: /%d/\n", i))
	}
	s.answerRobots(func(w http.ResponseWriter, _ *http.Request) {
		turn := int(s.fetches.Load()) % len(lines)
		fmt.Fprint(w, privateRules, strings.Join(slices.Concat(lines[turn:], lines[:turn]), ""))
	})
	for range lines {
		clock.Advance(time.Second)
		s.get(gptBot, "/robots.txt")
	}
	s.wantGrace(false, "/private/", "203.0.113.1")
}

func TestASitemapLineThatPartedTwoGroupsCounts(t *testing.T) {
	s := start(t, "robots_enforce {\n"+banAtOnce+"}")
	for _, between := range []string{"Sitemap: https://shop.test/map.xml\n", ""} {
		s.setRobots("User-agent: AhrefsBot\n" + between + privateRules)
		clock.Advance(time.Second)
		s.get(gptBot, "/robots.txt")
	}
	s.wantGrace(true, "/private/", "203.0.113.1")
}

func TestBadStorageCostsAWarningAndNoRequest(t *testing.T) {
	testkit.Slow(t)
	const directive = "robots_enforce {\n" + banAtOnce + "}"
	for name, damage := range map[string]func(record string) error{
		"a damaged record": func(record string) error { return os.WriteFile(record, []byte(`{"name":`), 0o600) },
		"a file in place of the folder": func(record string) error {
			testkit.Must(t, os.RemoveAll(filepath.Dir(record)))
			return os.WriteFile(filepath.Dir(record), nil, 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, directive)
			s.want(403, gptBot, "/private/")
			testkit.Must(t, caddy.Stop())
			testkit.Must(t, damage(s.records()[0]))
			s.loadSite(directive)
			s.wantGrace(false, "/private/", "203.0.113.1")
			s.want(200, gptBot, "/robots.txt")
			s.wantWarning("cannot use Caddy's storage")
		})
	}
}
