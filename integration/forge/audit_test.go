//go:build linux

package forge_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

var adviceBlock = regexp.MustCompile(`(?s)robots_enforce \{.*?\n {6}\}`)

// An owner without a robots.txt audits the log of a flood, pastes what the report says, and is flooded again.
func TestTheAuditsAdviceEndsAFlood(t *testing.T) {
	testkit.Slow(t)
	for name, start := range map[string]func(*testing.T, string) application{"Gitea": floodableGitea, "cgit": floodableCgit} {
		t.Run(name, func(t *testing.T) {
			app, h := start(t, ""), newHome(t)
			const pages = 320
			served, before := floodOnce(t, app, "", h.path("before.log"), app.costly[:pages])
			if served != pages {
				t.Fatalf("without protection, scrapers got %d of %d pages", served, pages)
			}

			caddy, err := buildCaddy()
			testkit.Must(t, err)
			block := adviceBlock.FindString(h.run(t, caddy, "robots", "audit", "before.log"))

			// The log has not seen the last of these.
			served, after := floodOnce(t, app, block, h.path("after.log"), app.costly[len(app.costly)-pages:])
			t.Logf("the requests took %.1f s before, and %.1f s after, with\n%s", before, after, block)
			if served > 0 {
				t.Errorf("scrapers still got %d pages", served)
			}
		})
	}
}

// floodOnce asks for each page from a new address, two at a time, and then lets a search engine read the content.
// It returns how many pages the scrapers got, and the sum of the log's durations.
func floodOnce(t *testing.T, app application, block, logFile string, pages []string) (served int, seconds float64) {
	t.Helper()
	block += "\nlog {\noutput file " + logFile + "\n}"
	f := alone(t, nil, optionsBlock.ReplaceAllLiteralString(app.caddyfile, block), trustTheTunnel)
	statuses := make([]int, len(pages))
	var scrapers sync.WaitGroup
	for first := range 2 {
		scrapers.Go(func() {
			for i := first; i < len(pages); i += 2 {
				statuses[i], _ = browser{f.client, fmt.Sprintf("2001:db8:%x::1", i)}.open(t.Context(), pages[i], "")
			}
		})
	}
	scrapers.Wait()
	for _, page := range app.allowed {
		f.get(t, page, "User-Agent: "+googlebot).want(t, http.StatusOK)
	}

	for _, status := range statuses {
		if status == http.StatusOK {
			served++
		}
	}
	testkit.Eventually(t, "every request is logged", func() bool {
		return strings.Count(readFile(t, logFile), "\n") >= len(pages)+len(app.allowed)
	})
	for line := range strings.Lines(readFile(t, logFile)) {
		var entry struct{ Duration float64 }
		testkit.Must(t, json.Unmarshal([]byte(line), &entry))
		seconds += entry.Duration
	}
	return served, seconds
}
