package integration

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// The crawler reads the file once a day, and the file changes every few hours.
func TestAnObedientCrawlerIsOnlyEverRefusedInGrace(t *testing.T) {
	testkit.Slow(t)
	o := startOperators(t)
	s := start(t, "robots_enforce tarpit {\n disallow ai\n trap /trap\n crawl_delay 1\n ban {\n after 1\n }\n"+o.option()+"}")
	random := testkit.NewRandom(6)
	paths := []string{"/", "/a/", "/a/b.pdf", "/b/?sort=1", "/caf%C3%A9/", "/wiki/AC%2FDC", "/trap"}
	edit := func() {
		s.setRobots(random.Pick("User-agent: *\n", "User-agent: AhrefsBot\n") + fmt.Sprintf("Crawl-delay: %d\n", 1+random.IntN(9)) +
			random.Text(4, "Disallow: a/\n", "Disallow: /*.pdf$\n", "Allow: /a/b\n", "Disallow: /*?sort=\n", "Disallow: /café/\n",
				"Disallow: /wiki/ Allow: /wiki/AC%2FDC\n", "Allow: /trap*\n"))
		clock.Advance(time.Second)
		s.get(chrome, "/robots.txt")
	}

	pages, graced := 0, 0
	for range 10 {
		clock.Advance(time.Second)
		held := robotstxt.Parse([]byte(s.want(200, ahrefsBot, "/robots.txt").body))
		group := held.Group("AhrefsBot")
		if group == nil {
			group = held.Group("*")
		}
		delay, _ := group.CrawlDelay()
		for range 4 {
			edit()
			for _, path := range paths {
				if !held.Allowed("AhrefsBot", path) {
					continue
				}
				clock.Advance(delay)
				if r := s.get(ahrefsBot, path, from("192.0.2.1")); r.status == http.StatusForbidden {
					graced++
					s.wantLast(logLine{"grace": "true", "uri": path})
				} else if pages++; r.status != http.StatusOK || r.body[:4] != "page" {
					t.Fatalf("%s: %v", path, r)
				}
			}
			clock.Advance(5 * time.Hour)
		}
	}
	if pages < 100 || graced < 10 {
		t.Errorf("%d pages and %d refusals in grace: the test shows too little", pages, graced)
	}
}
