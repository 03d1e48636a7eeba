package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestNoCacheKeepsAChangedFileForLongerThanGrace(t *testing.T) {
	testkit.Slow(t)
	const year, trap = "public, max-age=31536000", "robots_enforce {\n trap /trap\n}\n"
	for directives, want := range map[string]string{
		"robots_enforce": year,
		"robots_enforce monitor {\n trap /trap\n}": year,
		trap: "public, max-age=86400",
		"robots_enforce {\n disallow ai\n grace 1h\n}\n encode gzip":                      "public, max-age=3600",
		trap + "header >Cache-Control max-age=999999":                                     "max-age=86400",
		"robots_enforce {\n file DIR/robots.txt\n}\n header Cache-Control max-age=999999": "max-age=86400",
	} {
		s := newServer(t)
		s.write("robots.txt", privateRules)
		s.answerRobots(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Cache-Control", year)
			fmt.Fprint(w, privateRules)
		})
		s.loadSite(directives)
		first := s.want(200, gptBot, "/robots.txt")
		for name, got := range map[string]reply{
			"plain":       first,
			"compressed":  s.get(gptBot, "/robots.txt", header("Accept-Encoding", "gzip")),
			"conditional": s.get(gptBot, "/robots.txt", header("If-None-Match", first.header.Get("Etag"))),
			"HEAD":        s.get(gptBot, "/robots.txt", method("HEAD")),
		} {
			if value := got.header.Get("Cache-Control"); value != want {
				t.Errorf("%q, %s: got %q", directives, name, value)
			}
		}
		if !strings.Contains(first.body, "/private/") {
			t.Errorf("%q: got %q", directives, first.body)
		}
		testkit.Must(t, caddy.Stop())
	}
}

func TestTheFirstBrowserAfterAReloadIsAsked(t *testing.T) {
	const directive = "robots_enforce {\n challenge\n refresh %dm\n}"
	s := start(t, fmt.Sprintf(directive, 1))
	s.want(403, gptBot, "/private/")
	for minutes := range 3 {
		s.loadSite(fmt.Sprintf(directive, 2+minutes))
		s.want(403, chrome, "/private/")
	}
}

func TestTheCleanUpLeavesOtherFilesAlone(t *testing.T) {
	s := newServer(t)
	folder, old := filepath.Join(s.dir, "storage/robots_enforce/history/v1"), time.Now().AddDate(-1, 0, 0)
	foreign, ours := filepath.Join(folder, "0-foreign.key"), filepath.Join(folder, strings.Repeat("f", 64)+".json")
	testkit.Must(t, os.MkdirAll(folder, 0o700))
	for _, path := range []string{foreign, ours} {
		testkit.Must(t, os.WriteFile(path, nil, 0o600))
		testkit.Must(t, os.Chtimes(path, old, old))
	}
	s.loadSite("robots_enforce")
	testkit.Eventually(t, "our old record is deleted", func() bool { return len(s.records()) == 0 })
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}
