//go:build linux

package forge_test

import (
	"crypto/rand"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	releaseFile    = site + repository + "/releases/download/v1/notes.txt"
	releaseArchive = site + repository + "/archive/v1.tar.gz" // which robots.txt disallows
)

// clone returns a home inside a new clone of the repository.
func clone(t *testing.T, f *front, args ...string) home {
	t.Helper()
	h := f.newHome(t, "GIT_TERMINAL_PROMPT=0")
	h.run(t, "git", append([]string{"clone", "--single-branch", site + repository + ".git", "clone"}, args...)...)
	h.dir = h.path("clone")
	return h
}

// push commits all files to a new branch, and returns its name.
func push(t *testing.T, f *front, h home) string {
	t.Helper()
	branch := rand.Text()
	commitAll(t, h)
	h.run(t, "git", "push", "https://"+user+":"+f.forge.token+"@"+host+repository+".git", "HEAD:refs/heads/"+branch)
	return branch
}

// largeText is more than nginx takes by default, even when it is packed.
func largeText() string {
	var text strings.Builder
	for text.Len() < 2<<20 {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func gitClonesAndPushes(t *testing.T, f *front) {
	t.Helper()
	h := clone(t, f)
	wantText(t, readFile(t, h.path("notes.txt")), notes)
	h.write(t, "large.txt", largeText())
	branch := push(t, f, h)
	wantText(t, h.run(t, "git", "ls-remote", "origin", branch), strings.TrimSpace(h.run(t, "git", "rev-parse", "HEAD")))
}

func lfsStoresAndFetches(t *testing.T, f *front) {
	t.Helper()
	testkit.Program(t, "git-lfs")
	text := largeText()
	h := clone(t, f)
	h.run(t, "git", "lfs", "install")
	h.run(t, "git", "lfs", "track", "large.txt")
	h.write(t, "large.txt", text)

	other := clone(t, f, "--branch", push(t, f, h))
	wantText(t, readFile(t, other.path("large.txt")), "oid sha256:")
	other.run(t, "git", "lfs", "install")
	other.run(t, "git", "lfs", "pull")
	if readFile(t, other.path("large.txt")) != text {
		t.Error("the file came back changed")
	}
}

func goDownloadsAModule(t *testing.T, f *front) {
	t.Helper()
	h := f.newHome(t, "GOPROXY=direct", "GOSUMDB=off", "GOTOOLCHAIN=local", "GOFLAGS=-modcacherw")
	h.run(t, "go", "telemetry", "off")
	wantText(t, h.run(t, "go", "mod", "download", "-json", goModule+"@v2.0.0"), f.forge.commit)
}

// python returns the system's Python, which has requests wherever it has Scrapy.
func python(t *testing.T) string {
	t.Helper()
	testkit.Program(t, "scrapy")
	return testkit.Program(t, "/usr/bin/python3", "python3")
}

func pythonDownloadsARelease(t *testing.T, f *front) {
	t.Helper()
	got := f.newHome(t).run(t, python(t), filepath.Join(testkit.Root(), "integration/forge/testdata/download.py"), releaseFile, releaseArchive)
	if strings.Count(got, notes) != 4 {
		t.Errorf("want the notes from both URLs, by urllib and by requests:\n%q", got)
	}
}

func nodeDownloadsARelease(t *testing.T, f *front) {
	t.Helper()
	got := f.newHome(t).run(t, "node", filepath.Join(testkit.Root(), "integration/forge/testdata/download.mjs"), releaseFile, releaseArchive)
	if strings.Count(got, notes) != 2 {
		t.Errorf("want the notes from both URLs:\n%q", got)
	}
}

func feedReaderGetsFeeds(t *testing.T, f *front) {
	t.Helper()
	f.get(t, repository+"/releases.atom", feedReader).want(t, http.StatusOK, "<feed", "First")
	f.get(t, repository+"/rss/branch/main", feedReader).want(t, http.StatusOK, "<rss", f.forge.commit)
}

func apiAnswers(t *testing.T, f *front) {
	t.Helper()
	const commits = "/api/v1/repos" + repository + "/commits"
	const renovate = "User-Agent: RenovateBot/41.0.0 (https://github.com/renovatebot/renovate)"
	token := "Authorization: token " + f.forge.token

	f.get(t, commits).want(t, http.StatusOK, f.forge.commit)
	f.get(t, commits, renovate, "Accept: application/json").want(t, http.StatusOK, f.forge.commit)
	f.get(t, "/api/v1/user", token).want(t, http.StatusOK, `"login":"ada"`)
	f.get(t, "/api/v1/user", renovate, token).want(t, http.StatusOK, `"login":"ada"`)
	f.get(t, "/login/oauth/keys").want(t, http.StatusOK, `"keys"`)
	f.get(t, commits, "User-Agent: "+gptBot, token).want(t, http.StatusForbidden, refusal)
}

func searchEngineGetsTheContent(t *testing.T, f *front) {
	t.Helper()
	const crawler = "User-Agent: " + googlebot
	for _, page := range []string{"", "/issues", "/issues?type=all&state=closed&page=2", "/releases"} {
		f.get(t, repository+page, crawler).want(t, http.StatusOK)
	}
	page := f.get(t, filePage, crawler)
	page.want(t, http.StatusOK, notes)

	assets := regexp.MustCompile(`(?:src|href)="(/assets/[^"]+)"`).FindAllStringSubmatch(page.body, -1)
	if len(assets) == 0 {
		t.Error("the page has no styles or scripts")
	}
	for _, asset := range assets {
		f.get(t, asset[1], crawler).want(t, http.StatusOK)
	}
}
