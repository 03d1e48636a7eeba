//go:build linux

package forge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// The preset cannot know the special pages of a German wiki, so all three steps of the guide are needed.
func TestSiteDownWordForWordOnAGermanMediaWiki(t *testing.T) {
	if !*compare {
		t.Skip("skipped without -compare")
	}
	guide := readFile(t, filepath.Join(testkit.Root(), "docs/site-down.md"))
	blocks := optionsBlock.FindAllString(guide, -1)
	wiki := startMediaWiki(t, "de")
	logFile := wiki.path("access.log")
	load := func(block string) *front {
		return alone(t, nil, optionsBlock.ReplaceAllLiteralString(wiki.caddyfile, "log {\noutput file "+logFile+"\n}\n"+block), trustTheTunnel)
	}

	// The scrapers have followed every link that is no file.
	links := crawlSite(t, alone(t, nil, optionsBlock.ReplaceAllLiteralString(wiki.caddyfile, "")), "/wiki/Main_Page", 300).foundOn
	pages := slices.DeleteFunc(slices.Sorted(maps.Keys(links)), func(link string) bool {
		return !strings.HasPrefix(link, "/wiki/") && !strings.HasPrefix(link, "/w/index.php")
	})
	flood := func(name string, f *front) {
		before := len(readFile(t, logFile))
		served := floodFor(time.Minute, f, pages)
		t.Logf("%s: scrapers got %d pages, and the application's time was %.0f s", name, served, workIn(t, readFile(t, logFile)[before:]))
	}

	flood("step 1", load(blocks[0]))
	f := load(blocks[1])
	flood("step 2", f)

	caddy, err := buildCaddy()
	testkit.Must(t, err)
	h := f.newHome(t)
	here := strings.NewReplacer("sudo caddy", caddy, "sudo ", "", "https://example.com", site, "/var/log/caddy/access.log", logFile, "/etc/caddy", h.dir)
	var report string
	for _, command := range regexp.MustCompile(`(?m)^sudo (caddy robots audit|install) .*`).FindAllString(guide, -1) {
		printed, _ := h.try(t, "sh", "-c", here.Replace(command)) // violations make the status 1
		report += printed
	}
	t.Log(report, readFile(t, h.path("robots.txt")))
	wantText(t, adviceBlock.FindString(report), "file /etc/caddy/robots.txt", "always")
	f = load(here.Replace(blocks[2]))
	flood("step 3", f)

	for _, title := range articles {
		f.get(t, "/wiki/"+strings.ReplaceAll(title, "?", "%3F"), "User-Agent: "+googlebot).want(t, http.StatusOK, notes)
	}
	f.get(t, "/wiki/Spezial:Linkliste/Loom", "User-Agent: "+gptBot).want(t, http.StatusForbidden, refusal)
}

// floodFor asks for the pages in a mixed order, each time from a new network, and returns how many were served.
func floodFor(length time.Duration, f *front, pages []string) (served int) {
	var mu sync.Mutex
	var requests sync.WaitGroup
	random, start := testkit.NewRandom(1), time.Now()
	for i := 0; time.Since(start) < length; i++ {
		scraper, page := browser{f.client, fmt.Sprintf("2001:db8:%x:%x::1", start.Unix()&0xffff, i)}, random.Pick(pages...)
		requests.Go(func() {
			status, _ := scraper.open(context.Background(), page, "")
			mu.Lock()
			defer mu.Unlock()
			if status == http.StatusOK {
				served++
			}
		})
		time.Sleep(time.Until(start.Add(time.Duration(i+1) * time.Second / floodRate)))
	}
	requests.Wait()
	return served
}

// workIn returns the durations in an access log, less the time spent in the queue.
func workIn(t *testing.T, log string) (seconds float64) {
	t.Helper()
	for line := range strings.Lines(log) {
		var entry struct {
			Duration float64
			Waited   float64 `json:"robots_waited"`
		}
		testkit.Must(t, json.Unmarshal([]byte(line), &entry))
		seconds += entry.Duration - entry.Waited
	}
	return seconds
}
