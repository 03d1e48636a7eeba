//go:build linux

package forge_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// crawl is what a crawler did that obeys robots.txt, and follows every other link within the site.
type crawl struct {
	requests int
	ended    bool
	served   []string          // the targets that answered 200, in order
	skipped  []string          // the targets that robots.txt disallows
	foundOn  map[string]string // the target that first linked to each
}

var (
	pageLink    = regexp.MustCompile(`\s(?:href|src)=(?:"([^"]*)"|'([^']*)')|<loc>([^<]*)`)
	baseLink    = regexp.MustCompile(`<base href="([^"]*)"`)
	sitemapLine = regexp.MustCompile(`(?m)^Sitemap: ` + site + `(\S+)`)
)

// crawlSite starts at a page and at the sitemaps, and gives up after a number of requests.
func crawlSite(t *testing.T, f *front, start string, most int) crawl {
	t.Helper()
	const crawler = "User-Agent: " + googlebot
	var robots string
	if got := f.get(t, "/robots.txt", crawler); got.status == http.StatusOK {
		robots = got.body
	}
	rules := robotstxt.Parse([]byte(robots))

	c := crawl{foundOn: map[string]string{}}
	var queue []string
	find := func(target, page string) {
		if _, isKnown := c.foundOn[target]; isKnown {
			return
		}
		c.foundOn[target] = page
		if rules.Allowed("Googlebot", target) {
			queue = append(queue, target)
		} else {
			c.skipped = append(c.skipped, target)
		}
	}
	find(start, "")
	for _, sitemap := range sitemapLine.FindAllStringSubmatch(robots, -1) {
		find(sitemap[1], "")
	}
	for ; len(queue) > 0 && c.requests < most; c.requests++ {
		page := queue[0]
		queue = queue[1:]
		got := f.get(t, page, crawler)
		if strings.Contains(got.body, refusal) {
			t.Errorf("%s is allowed, but was refused", page)
		}
		if got.status == http.StatusOK {
			c.served = append(c.served, page)
		}
		for _, target := range got.links(page) {
			find(target, page)
		}
	}
	c.ended = len(queue) == 0
	return c
}

// links returns the targets within the site to which a page or a redirect leads.
func (a answer) links(page string) (targets []string) {
	var texts []string
	if location := a.header.Get("Location"); location != "" {
		texts = append(texts, location)
	} else if kind := a.header.Get("Content-Type"); strings.Contains(kind, "html") || strings.Contains(kind, "xml") {
		for _, link := range pageLink.FindAllStringSubmatch(a.body, -1) {
			texts = append(texts, html.UnescapeString(link[1]+link[2]+link[3]))
		}
	}
	address := site + page
	if base := baseLink.FindStringSubmatch(a.body); base != nil {
		address = base[1]
	}
	base, err := url.Parse(address)
	if err != nil {
		return nil
	}
	for _, text := range texts {
		if u, err := base.Parse(strings.ReplaceAll(text, " ", "%20")); err == nil && u.Host == host {
			targets = append(targets, u.RequestURI())
		}
	}
	return targets
}
