//go:build linux

package forge_test

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// Each scraper reads a file's page, which is allowed, and then that file's blame and commit.
var scrapers = []struct {
	name   string
	scrape func(*testing.T, *front) (everythingItGot string)
	shown  string // in place of those pages
}{
	{"GPTBot", scrapeAsGPTBot, refusal},
	{"python-requests", scrapeWithRequests, refusal},
	{"wget -r", scrapeWithWget, refusal},
	{"Scrapy dressed as Chrome", scrapeWithScrapy, buttonMark},
	{"headless Chromium", scrapeWithChromium, refusal},
	{"headless Chromium dressed as Chrome", scrapeWithDressedChromium, buttonMark},
}

func (f *front) urlsToScrape() []string {
	return []string{site + filePage, site + blamePage, site + f.forge.commitPage()}
}

func scrapeAsGPTBot(t *testing.T, f *front) string {
	t.Helper()
	var got strings.Builder
	for _, url := range f.urlsToScrape() {
		got.WriteString(f.get(t, strings.TrimPrefix(url, site), "User-Agent: "+gptBot).body)
	}
	return got.String()
}

func scrapeWithRequests(t *testing.T, f *front) string {
	t.Helper()
	const script = "import requests, sys\nfor url in sys.argv[1:]: sys.stdout.buffer.write(requests.get(url).content)"
	return f.newHome(t).run(t, python(t), append([]string{"-c", script}, f.urlsToScrape()...)...)
}

func scrapeWithWget(t *testing.T, f *front) string {
	t.Helper()
	h := f.newHome(t)
	said, _ := h.try(t, "wget", "--no-config", "--recursive", "--level", "1", "--execute", "robots=off", "--accept-regex", "/(blame|commit)/",
		"--content-on-error", "--no-verbose", "--ca-certificate", f.cert.root, site+filePage) // a 403 makes it fail
	got := []string{said}
	testkit.Must(t, filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, readFile(t, path))
		}
		return err
	}))
	return strings.Join(got, "\n")
}

// Scrapy sends the site's own Referer, so only a Caddy that knows of HTTPS can tell it from Chrome.
func scrapeWithScrapy(t *testing.T, f *front) string {
	t.Helper()
	return f.newHome(t, "PYTHONDONTWRITEBYTECODE=1").run(t, "scrapy", "runspider", filepath.Join(testkit.Root(), "integration/forge/testdata/spider.py"),
		"-a", "first="+site+filePage, "--set", "USER_AGENT="+chrome)
}

func scrapeWithChromium(t *testing.T, f *front) string {
	t.Helper()
	return scrapeInTab(f.chromium(t), t, f)
}

func scrapeWithDressedChromium(t *testing.T, f *front) string {
	t.Helper()
	return scrapeInTab(f.chromium(t, chromedp.UserAgent(chrome)), t, f)
}

func scrapeInTab(tab context.Context, t *testing.T, f *front) string {
	t.Helper()
	var got strings.Builder
	for _, url := range f.urlsToScrape() {
		got.WriteString(load(tab, t, chromedp.Navigate(url)))
	}
	return got.String()
}
