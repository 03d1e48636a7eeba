package robotstxt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

func TestMerge(t *testing.T) {
	const added = "Allow: /*/src/\nDisallow: /*/log\n"
	for own, want := range map[string]string{
		"":                             all + added,
		"User-agent: x\nDisallow: /\n": "User-agent: x\nDisallow: /\n\n" + all + added,
		"User-agent: x\nDisallow:\nSitemap: /s\n":    "User-agent: x\n" + added + "Disallow:\nSitemap: /s\n\n" + all + added,
		all + "Allow: /*/log\n":                      all + "Allow: /*/src/\nAllow: /*/log\n",
		all + "Disallow: /long/enough/\n":            all + added + "Disallow: /long/enough/\n",
		all + "Disallow: /a/\n":                      all + added + "Disallow: /a/*****\nDisallow: /a/\n",
		all + "Disallow: /*.c$\n":                    all + added + "Disallow: /****.c$\nDisallow: /*.c$\n",
		all + "Disallow: /a/\nAllow: /a/b\n":         all + added + "Disallow: /a/*****\nAllow: /a/b*****\nDisallow: /a/\nAllow: /a/b\n",
		all + "Disallow: /*/s\n":                     all + "Disallow: /*/log\nDisallow: /*/s\n",
		all + "Disallow: /\nAllow: /a/\nAllow: /$\n": all + "Allow: /a/*src/\nDisallow: /*/log\nDisallow: /\nAllow: /a/\nAllow: /$\n",
	} {
		if got := robotstxt.Merge([]byte(own), []byte(all+added)); string(got) != want {
			t.Errorf("%q became %q", own, got)
		}
	}
}

func TestMergeOpensNothingAndClosesOnlyWhatTheAddedRulesMatch(t *testing.T) {
	random := testkit.NewRandom(4)
	rules := func(most int) string {
		var b strings.Builder
		for range len(random.Text(most, "x")) {
			b.WriteString(random.Pick("Allow: /", "Disallow: /") + random.Text(4, "a", "b", "/", "*") + random.Pick("", "", "", "$") + "\n")
		}
		return b.String()
	}
	group := func() string {
		return random.Pick(all, "User-agent: x\n", "User-agent: y\n", all+"User-agent: x\n") + random.Pick("", "", "Crawl-delay: 1\n") + rules(4)
	}
	for range 5000 {
		own, added := group()+random.Pick("", group(), group()+group()), rules(4)+"Disallow: /c\n"
		merged := robotstxt.Merge([]byte(own), []byte(all+added))
		before, after := parse(own), robotstxt.Parse(merged)
		disallows := parse(all + strings.ReplaceAll(added, "Allow: ", "# "))
		for range 30 {
			agent, path := random.Pick("x", "y", "z"), "/"+random.Text(5, "a", "b", "/")
			was, is := before.Allowed(agent, path), after.Allowed(agent, path)
			if (is && !was) || (was && !is && disallows.Allowed(agent, path)) {
				t.Fatalf("for %s, %s: allowed was %v and is %v\n%s\nbecame\n%s", agent, path, was, is, own, merged)
			}
		}
	}
}

func TestMergeGivesUpOnAHostileFile(t *testing.T) {
	var rules strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&rules, "Disallow: /%d/\nAllow: /%[1]d/x\n", i)
	}
	for name, own := range map[string]string{
		"overlapping rules": all + rules.String(),
		"one name's groups": strings.Repeat(all+"Disallow: /a\n", 18_000),
	} {
		if got := robotstxt.Merge([]byte(own), []byte(all+"Allow: /*/src/branch/\nDisallow: /*/log\n")); got != nil {
			t.Errorf("%s: the result has %d bytes", name, len(got))
		}
	}
}
