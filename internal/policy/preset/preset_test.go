package preset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// pathList is a file in testdata: a preset's line, and then a verdict and a path on each line.
// Those whose names end in -written were written from the applications' routes.
// The others hold what the crawls in integration/forge found on the real applications.
type pathList struct {
	use     preset.Use
	allowed map[string]bool
}

func readPathLists(t *testing.T) map[string]pathList {
	t.Helper()
	lists := map[string]pathList{}
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		testkit.Must(t, err)
		list := pathList{allowed: map[string]bool{}}
		for line := range strings.Lines(string(text)) {
			words := append(strings.Fields(line), "")
			if words[0] == "preset" {
				list.use = preset.Use{Name: words[1], Prefix: words[2]}
			} else {
				list.allowed[words[1]] = words[0] == "allowed"
			}
		}
		lists[file] = list
	}
	return lists
}

// served returns a site's own file with a preset's lines.
func served(t *testing.T, own string, use preset.Use) *robotstxt.File {
	t.Helper()
	rules, err := use.Text()
	testkit.Must(t, err)
	return robotstxt.Parse(robotstxt.Merge([]byte(own), rules))
}

func TestEachPathHasItsVerdict(t *testing.T) {
	for file, list := range readPathLists(t) {
		for _, own := range []string{"", "User-agent: Googlebot\nDisallow: /x9\n", "User-agent: *\nAllow: /\nDisallow: /*.bak$\n"} {
			rules := served(t, own, list.use)
			for path, want := range list.allowed {
				if got := rules.MatchLikeGoogle("Googlebot", path); got.Disallow == want {
					t.Errorf("%s, added to %q: %s is decided by %q", file, own, path, got)
				}
			}
		}
	}
}

func TestAPrefixMovesEveryRule(t *testing.T) {
	for file, list := range readPathLists(t) {
		if list.use.Prefix != "" {
			continue
		}
		for _, prefix := range []string{"/sub/app/", "/sub/app", "sub/app", "/sub/app/*"} {
			rules := served(t, "", preset.Use{Name: list.use.Name, Prefix: prefix})
			for path, want := range list.allowed {
				if got := rules.MatchLikeGoogle("Googlebot", "/sub/app"+path); got.Disallow == want {
					t.Errorf("%s under %s: %s is decided by %q", file, prefix, path, got)
				}
				if !rules.Allowed("Googlebot", path) || !rules.Allowed("Googlebot", "/sub/apple"+path) {
					t.Errorf("%s under %s: %s is disallowed outside it", file, prefix, path)
				}
			}
		}
	}
}

func TestEachPresetHasPathsAndNoMistake(t *testing.T) {
	var tested []string
	for _, list := range readPathLists(t) {
		tested = append(tested, list.use.Name)
	}
	for _, name := range preset.Names() {
		if !slices.Contains(tested, name) {
			t.Errorf("testdata has no paths for %s", name)
		}
		text, err := preset.Use{Name: name}.Text()
		testkit.Must(t, err)
		for _, found := range robotstxt.Repair(text).Findings {
			// The Allow rules have stars on purpose, since hiding content is worse than a hole.
			if !strings.Contains(found.Message, "also matches the query") {
				t.Errorf("%s:%d: %s", name, found.Line, found.Message)
			}
		}
	}
}

func TestAWrongUseNamesTheCause(t *testing.T) {
	for use, want := range map[preset.Use]string{
		{Name: "drupal"}:                                  "cgit, dokuwiki, gitea, gitweb, mediawiki, wordpress",
		{Name: "../rules/cgit"}:                           "unknown name",
		{Name: "gitea", Prefix: "cgit"}:                   "one line for each",
		{Name: "gitea", Prefix: "https://example.com/a/"}: "plain path",
		{Name: "gitea", Prefix: "/a\nAllow:/"}:            "plain path",
	} {
		if _, err := use.Text(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", use, err)
		}
	}
}
