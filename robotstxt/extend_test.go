package robotstxt_test

import (
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

func TestDisallowPath(t *testing.T) {
	for text, want := range map[string]string{
		"": all + "Disallow: /t\n",
		"User-agent: a\r\nAllow: /\r\nUser-agent: *\r\nDisallow:": "User-agent: a\r\nDisallow: /t\r\nAllow: /\r\nUser-agent: *\r\nDisallow: /t\r\nDisallow:",
		"User-agent: a\nCrawl-delay: 1":                           "User-agent: a\nCrawl-delay: 1\nDisallow: /t\n\n" + all + "Disallow: /t\n",
		all + "Crawl-delay: 1\nUser-agent: b\nDisallow: /b\n":     all + "Crawl-delay: 1\nUser-agent: b\nDisallow: /t\nDisallow: /b\n\n" + all + "Disallow: /t\n",
	} {
		if got := robotstxt.DisallowPath([]byte(text), "/t"); string(got) != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestDisallowAgents(t *testing.T) {
	const added = "User-agent: GPTBot\nUser-agent: Foo Bot\nDisallow: /\n"
	for text, want := range map[string]string{
		"":                             added,
		all + "Disallow: /a":           all + "Disallow: /a\n\n" + added,
		all + "Crawl-delay: 1\n":       all + "Crawl-delay: 1\nDisallow:\n\n" + added,
		"User-agent: gptbot\nAllow: /": "User-agent: gptbot\nAllow: /\n\nUser-agent: Foo Bot\nDisallow: /\n",
		"User-agent: Foo\nUser-agent: GPTBot\nAllow: /": "User-agent: Foo\nUser-agent: GPTBot\nAllow: /",
	} {
		if got := robotstxt.DisallowAgents([]byte(text), "GPTBot", "Foo Bot"); string(got) != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAddedLinesKeepTheMeaningOfTheRest(t *testing.T) {
	random := testkit.NewRandom(3)
	for range 5000 {
		text := random.Text(8, all, "User-agent: a\n", "User-agent: b\r", "Crawl-delay: 1\n", "Sitemap: s\n", "\n",
			"Disallow: /\n", "Disallow: /x\n", "Allow: /x\n", "Disallow:\n") + random.Pick("", "# end", "User-agent: a")
		before := parse(text)
		after := robotstxt.Parse(robotstxt.DisallowPath(robotstxt.DisallowAgents([]byte(text), "new"), "/trap"))
		for _, agent := range []string{"a", "b", "c"} {
			for _, path := range []string{"/", "/x"} {
				if before.Allowed(agent, path) != after.Allowed(agent, path) {
					t.Fatalf("%q: the verdict for %s at %s changes", text, agent, path)
				}
			}
			if after.Allowed(agent, "/trap") || after.Allowed("new", "/x") {
				t.Fatalf("%q: the added lines do not apply to %s or new", text, agent)
			}
		}
	}
}

func TestDisallowPatterns(t *testing.T) {
	const a, b = "# why\nDisallow: /*/a/\n", "# why not\nDisallow: /b\n"
	for text, want := range map[string]string{
		"":                             all + a + b,
		all + "Disallow: /b\n":         all + a + "Disallow: /b\n",
		all + "Allow: /*/%61/\n":       all + b + "Allow: /*/%61/\n",
		"User-agent: x\nDisallow: /\n": "User-agent: x\nDisallow: /\n\n" + all + a + b,
		all + "Disallow: /\nAllow: /$": all + a + b + "Disallow: /\nAllow: /$",
	} {
		got := robotstxt.DisallowPatterns([]byte(text),
			robotstxt.Addition{Pattern: "/*/a/", Comment: "why"}, robotstxt.Addition{Pattern: "/b", Comment: "why not"})
		if string(got) != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
