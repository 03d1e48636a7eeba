package costs

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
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
	for _, f := range r.Families[:min(len(r.Families), 15)] {
		fmt.Fprintf(&b, "%-50s %6d %3.0f%% %4d %s\n", f.Pattern, f.Requests, 100*f.AutomatedShare, f.Arrivals, f.Reason)
	}
	for _, rule := range slices.Concat(r.Presets, r.Proposed, r.Suggested) {
		fmt.Fprintf(&b, "%9s %s (%d)\n", rule.Evidence, rule.Pattern, rule.Requests)
	}
	return b.String()
}

// allowedBy returns what a crawler may fetch under some rules and presets.
func allowedBy(t *testing.T, rules ...[]*Rule) func(target string) bool {
	t.Helper()
	text := []byte("User-agent: *\n")
	for _, rule := range slices.Concat(rules...) {
		if rule.Evidence != Preset {
			text = robotstxt.DisallowPath(text, rule.Pattern)
			continue
		}
		name, prefix, _ := strings.Cut(rule.Pattern, " ")
		lines, err := preset.Use{Name: name, Prefix: prefix}.Text()
		testkit.Must(t, err)
		text = robotstxt.Merge(text, lines)
	}
	file := robotstxt.Parse(text)
	return func(target string) bool { return file.Allowed("Googlebot", target) }
}

const tries = 1000

// checkContent holds the proposed rules against new URLs of the site.
func checkContent(t *testing.T, g generator, r *Result) {
	t.Helper()
	allowed := allowedBy(t, r.Proposed)
	for range tries {
		if target := g.url(g.content); !allowed(target) {
			t.Fatalf("the content at %s is hidden\n%s", target, describe(r))
		}
	}
}

func checkEndless(t *testing.T, g generator, r *Result, rules ...[]*Rule) {
	t.Helper()
	allowed := allowedBy(t, rules...)
	var missed []string
	for range min(len(g.endless), 1) * tries {
		if target := g.url(g.endless); allowed(target) {
			missed = append(missed, target)
		}
	}
	if len(missed) > tries/20 {
		t.Errorf("%d of %d endless URLs stay allowed, such as %s\n%s", len(missed), tries, missed[:3], describe(r))
	}
}

// eachSite runs a test for each site. Only the first is quick.
func eachSite(t *testing.T, test func(t *testing.T, i int, s site)) {
	t.Helper()
	for i, s := range sites {
		t.Run(s.name, func(t *testing.T) {
			if i > 0 {
				testkit.Slow(t)
			}
			test(t, i, s)
		})
	}
}

func TestRulesCoverWhatSaysNoindexAndNoContent(t *testing.T) {
	eachSite(t, func(t *testing.T, i int, s site) {
		t.Helper()
		for j, flood := range floods {
			if *everyFlood || j == 0 || (i+j)%4 == 0 {
				t.Run(flood.name, func(t *testing.T) {
					g := newGenerator(100*i+j, s)
					r := analyze(g.log(flood), g.noIndex())
					checkContent(t, g, r)
					checkEndless(t, g, r, r.Presets, r.Proposed)
				})
			}
		}
	})
}

func TestRulesStayNarrowWhereTheLogHasNoContent(t *testing.T) {
	eachSite(t, func(t *testing.T, i int, s site) {
		t.Helper()
		g := newGenerator(i, s)
		checkContent(t, g, analyze(g.log(traffic{scrapers: 4000, onlyEndless: true}), g.noIndex()))
	})
}

func TestWithoutTheSiteThereAreOnlyPresetsAndSuggestions(t *testing.T) {
	eachSite(t, func(t *testing.T, i int, s site) {
		t.Helper()
		g := newGenerator(i, s)
		r := analyze(g.log(floods[0]), nil)
		var presets string
		for _, rule := range r.Presets {
			presets += rule.Pattern
		}
		if len(r.Proposed) > 0 || presets != s.preset {
			t.Errorf("want the preset %q and no rule\n%s", s.preset, describe(r))
		}
		checkEndless(t, g, r, r.Presets, r.Suggested)
	})
}

func TestACalmSiteGetsNoRuleAndIsNotAsked(t *testing.T) {
	eachSite(t, func(t *testing.T, i int, s site) {
		t.Helper()
		for _, visitors := range []traffic{
			{name: "calm", people: 1500, scrapers: 50},
			{name: "without referers", people: 3000, noReferers: true},
			{name: "with assets on a CDN", people: 3000, noAssets: true, noReferers: true},
		} {
			asked := 0
			r := analyze(newGenerator(i, s).log(visitors), func(string) Answer { asked++; return Answer{} })
			if r.Flooded || asked+len(r.Presets)+len(r.Suggested) > 0 {
				t.Errorf("%s: got\n%s", visitors.name, describe(r))
			}
		}
	})
}
