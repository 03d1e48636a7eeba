package costs

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

var everyFlood = flag.Bool("every-flood", false, "try each site with every kind of flood, and not with a few")

var floods = []traffic{
	{name: "plain", people: 300, scrapers: 4000},
	{name: "stylesheet and own links", people: 300, scrapers: 4000, assets: 1, sameOrigin: true},
	{name: "real browsers", people: 300, scrapers: 4000, assets: 3, noReferers: true},
	{name: "502 and 499", people: 300, scrapers: 4000, failing: true},
	{name: "few addresses", people: 300, scrapers: 4000, assets: 1, addresses: 20, sameOrigin: true},
	{name: "named bot", people: 300, scrapers: 4000, bot: "GPTBot", noDurations: true},
	{name: "assets on a CDN", people: 300, scrapers: 4000, noAssets: true},
	{name: "no people", scrapers: 4000},
	{name: "short", people: 50, scrapers: 1500},
	{name: "long", people: 1000, scrapers: 15_000},
}

// describe is for the message of a failure.
func describe(r *Result) string {
	var b strings.Builder
	for _, f := range r.Families[:min(len(r.Families), 25)] {
		fmt.Fprintf(&b, "%-50s %6d %3.0f%% %4d %s\n", f.Pattern, f.Requests, 100*f.AutomatedShare, f.Arrivals, f.Reason)
	}
	for _, rule := range r.Rules {
		fmt.Fprintf(&b, "Disallow: %s (%d)\n", rule.Pattern, rule.Requests)
	}
	return b.String()
}

// checkRules holds the written file against new URLs of the site.
func checkRules(t *testing.T, g generator, r *Result) {
	t.Helper()
	const tries = 1000
	text := r.RobotsTxt(nil)
	if findings := robotstxt.Repair(text).Findings; len(findings) > 0 || len(r.Rules) > 12 {
		t.Errorf("lint finds %v in\n%s", findings, text)
	}
	file := robotstxt.Parse(text)
	var missed []string
	for range tries {
		if target := g.url(g.content); !file.Allowed("Googlebot", target) {
			t.Fatalf("the content at %s is hidden\n%s", target, describe(r))
		}
		if g.endless == nil {
			continue
		}
		if target := g.url(g.endless); file.Allowed("Googlebot", target) {
			missed = append(missed, target)
		}
	}
	if len(missed) > tries/20 {
		t.Errorf("%d of %d endless URLs stay allowed, such as %s\n%s", len(missed), tries, missed[:3], describe(r))
	}
}

func TestRulesCoverWhatIsEndlessAndNoContent(t *testing.T) {
	for i, s := range sites {
		for j, flood := range floods {
			isPicked := *everyFlood || j == 0 || (i+j)%4 == 0
			if !isPicked || (s.needsRepeats && flood.name == "short") {
				continue
			}
			t.Run(s.name+"/"+flood.name, func(t *testing.T) {
				if i+j > 0 {
					testkit.Slow(t)
				}
				g := generator{testkit.NewRandom(uint64(100*i + j)), s}
				checkRules(t, g, analyze(g.log(flood)))
			})
		}
	}
}

func TestNoRuleWithoutAFloodOnEndlessURLs(t *testing.T) {
	for i, s := range sites {
		for j, visitors := range []traffic{
			{name: "calm", people: 1500, scrapers: 50},
			{name: "calm without referers", people: 3000, noReferers: true},
			{name: "calm with assets on a CDN", people: 3000, noAssets: true, noReferers: true},
			{name: "content is scraped", people: 300, scrapers: 5000, onlyContent: true},
		} {
			t.Run(s.name+"/"+visitors.name, func(t *testing.T) {
				if i+j > 0 {
					testkit.Slow(t)
				}
				g := generator{testkit.NewRandom(uint64(i)), s}
				if r := analyze(g.log(visitors)); len(r.Rules) > 0 {
					t.Errorf("rules are proposed\n%s", describe(r))
				}
			})
		}
	}
}
