//go:build linux

// These tests put the committed recipes and the presets in front of the real applications, and visit them with real programs.
package forge_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	chrome    = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"
	gptBot    = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)"
	googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"

	feedReader = "User-Agent: Mozilla/5.0 (compatible; Miniflux/2.2.13; +https://miniflux.app)"

	refusal    = "This site's /robots.txt disallows this request."
	buttonMark = `<p id="why">`
)

var optionsBlock = regexp.MustCompile(`(?s)robots_enforce \{.*?\n\t\}`)

// A trial is one client's visit.
type trial struct {
	name string
	run  func(*testing.T, *front)
}

func TestTheRecipeBeforeGitea(t *testing.T) {
	testkit.Slow(t)
	g := startGitea(t)
	caddy := alone(t, g, g.caddyfile(t, "forge/Caddyfile"))

	t.Run("alone", func(t *testing.T) { tryEveryClient(t, caddy) })
	for name, start := range map[string]proxy{"nginx": nginx, "Traefik": traefik} {
		t.Run("behind "+name, func(t *testing.T) { tryEveryClient(t, behind(t, g, caddy.cert, start)) })
	}

	t.Run("every spelling of a costly page is refused", func(t *testing.T) { everySpellingIsRefused(t, caddy) })

	// This shows that it is the recipe which stops them.
	t.Run("monitor stops no scraper", func(t *testing.T) {
		f := alone(t, g, g.caddyfile(t, "forge/Caddyfile", "robots_enforce {", "robots_enforce monitor {"))
		for _, s := range scrapers {
			t.Run(s.name, func(t *testing.T) { wantText(t, s.scrape(t, f), notes, blameMark, commitMark) })
		}
	})
}

func tryEveryClient(t *testing.T, f *front) {
	t.Helper()
	for _, s := range scrapers {
		t.Run(s.name+" is stopped", func(t *testing.T) {
			got := s.scrape(t, f)
			wantText(t, got, notes, s.shown)
			if strings.Contains(got, blameMark) || strings.Contains(got, commitMark) {
				t.Error("it got a blame or commit page")
			}
		})
	}
	for _, trial := range []trial{
		{"robots.txt has the forge's lines and the preset's", robotsTxtHasBoth},
		{"the visitor's address is known", addressIsKnown},
		{"a client cannot deny HTTPS", httpsIsKnown},
		{"git clones and pushes", gitClonesAndPushes},
		{"git LFS stores and fetches", lfsStoresAndFetches},
		{"go downloads a module", goDownloadsAModule},
		{"Python downloads a release", pythonDownloadsARelease},
		{"Node downloads a release", nodeDownloadsARelease},
		{"a feed reader gets feeds", feedReaderGetsFeeds},
		{"the API answers", apiAnswers},
		{"a search engine gets the content", searchEngineGetsTheContent},
		{"a person gets everything", personGetsEverything},
	} {
		t.Run(trial.name, func(t *testing.T) { trial.run(t, f) })
	}
}

func TestTheForgesCaddyfilesHaveTheSameOptions(t *testing.T) {
	block := optionsBlock.FindString(committed(t, "forge/Caddyfile"))
	wantText(t, block, "challenge")
	wantText(t, committed(t, "behind-proxy/Caddyfile"), block)
	wantText(t, committed(t, "docker/Caddyfile"), block)
}

// Each of these must be a real route of Gitea's, or the rule for it would prove nothing.
func everySpellingIsRefused(t *testing.T, f *front) {
	t.Helper()
	for page := range strings.FieldsSeq(`/blame/branch/main/notes.txt?x=/issues?page= /issues?page=1&q=loom /issues/?q=loom /pulls/?labels=1
		/graph /graph/ /graph// //graph?page=1 /search/?q=loom /raw/tag/v1/notes.txt /media/tag/v1/notes.txt /tree-list/tag/v1
		/activity/ /activity?a /activity_author_data /compare /commits/branch/main/`) {
		if got := send(t, direct, http.MethodGet, "http://"+f.forge.address+repository+page, ""); got.status != http.StatusOK {
			t.Errorf("%s: Gitea itself answers %d", page, got.status)
		}
		if got := f.get(t, repository+page, "User-Agent: "+gptBot); got.status != http.StatusForbidden {
			t.Errorf("%s: GPTBot gets %d", page, got.status)
		}
	}
	// Gitea's older form of a path, which no rule can tell from a branch's, only redirects.
	old := f.get(t, repository+"/src/"+f.forge.commit+"/notes.txt", "User-Agent: "+gptBot)
	wantText(t, old.header.Get("Location"), "/src/commit/")
}

func robotsTxtHasBoth(t *testing.T, f *front) {
	t.Helper()
	f.get(t, "/robots.txt", "User-Agent: "+gptBot).want(t, http.StatusOK, ownRules, "Disallow: /*/*/blame/\n")
	f.get(t, repository+"/stars", "User-Agent: "+gptBot).want(t, http.StatusForbidden, refusal)
}

func addressIsKnown(t *testing.T, f *front) {
	t.Helper()
	headers := []string{"User-Agent: " + gptBot, "X-Forwarded-For: 192.0.2.9", "X-Real-Ip: 192.0.2.9"}
	query := "?address=" + f.caddy.address

	f.get(t, blamePage+query, headers...).want(t, http.StatusForbidden, refusal)
	wantText(t, f.caddy.lineWith(t, blamePage+query), "robots violation", `"`+visitor+`"`)

	f.get(t, filePage+query, headers...).want(t, http.StatusOK, notes)
	wantText(t, f.forge.lineWith(t, filePage+query), " for "+visitor+":")
}

// Over plain HTTP this request would pass, since Chrome sends no Sec-Fetch headers there.
func httpsIsKnown(t *testing.T, f *front) {
	t.Helper()
	got := f.get(t, blamePage, "User-Agent: "+chrome, "Accept: text/html", "Referer: "+site+filePage,
		"X-Forwarded-Proto: http", "X-Forwarded-Host: other.example")
	got.want(t, http.StatusForbidden, buttonMark, ">"+host+"<")
}
