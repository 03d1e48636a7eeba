package robotstxt_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

func parse(text string) *robotstxt.File { return robotstxt.Parse([]byte(text)) }

// star parses rules, separated by "|", as the group for *.
func star(rules string) *robotstxt.Group {
	return parse("User-agent: *\n" + strings.ReplaceAll(rules, "|", "\n")).Group("*")
}

func Example() {
	f := robotstxt.Parse([]byte("User-agent: *\nDisallow: /private/\nAllow: /private/*.css$\n"))
	fmt.Println(f.Allowed("GPTBot", "/private/site.css"))
	rule := f.Group("*").Match("/private/report")
	fmt.Println(rule.Line, rule)
	// Output:
	// true
	// 2 Disallow: /private/
}

func TestReading(t *testing.T) {
	for _, c := range []struct {
		why, text, agent string
		allowed          bool
	}{
		{"an empty file", "", "a", true},
		{"an empty rule", "User-agent: *\nDisallow:", "a", true},
		{"any case", "USER-AGENT: FOO\nDISALLOW: /x", "foo", false},
		{"CR line ends", "User-agent: *\rDisallow: /x", "a", false},
		{"a byte order mark", "\uFEFFUser-agent: *\nDisallow: /x", "a", false},
		{"what a careless tool leaves of one", "\xEF\xBBUser-agent: *\nDisallow: /x", "a", false},
		{"comments", "User-agent: * # all\nDisallow: /x# not /y", "a", false},
		{"a missing colon, as Google forgives it", "user-agent foo\ndisallow /x", "foo", false},
		{"a typo, as Google forgives it", "useragent: foo\ndissalow: /x", "foo", false},
		{"rules before any group", "Disallow: /x\nUser-agent: *\nDisallow: /y", "a", true},
		{"a blank line ends no group", "User-agent: a\n\nUser-agent: b\n\nDisallow: /x", "a", false},
		{"a named group replaces *", "User-agent: *\nDisallow: /x\nUser-agent: a\nDisallow: /y", "a", true},
		{"groups for one name merge", "User-agent: a\nDisallow: /y\nUser-agent: b\nAllow: /\nUser-agent: a\nDisallow: /x", "a", false},
		{"a name is no substring", "User-agent: bot\nDisallow: /x", "foobot", true},
		{"a version is no part of a name", "User-agent: Foo/1.2\nDisallow: /x", "foo", false},
		{"a name with digits", "User-agent: MJ12bot\nDisallow: /x", "mj12bot", false},
		{"a name with spaces", "User-agent: Sogou web spider\nDisallow: /x", "Sogou web spider", false},
		{"a name as Google cuts it", "User-agent: MJ12bot\nDisallow: /x", "MJ", false},
		{"a group without rules borrows no Disallow", "User-agent: *\nCrawl-delay: 1\nUser-agent: b\nDisallow: /x", "a", true},
		{"but it borrows an Allow", "User-agent: a\nDisallow: /\nUser-agent: a\nCrawl-delay: 1\nUser-agent: b\nAllow: /x", "a", true},
		{"the last line within the size limit", "User-agent: *\n" + strings.Repeat("\n", robotstxt.MaxSize-15) + "Disallow: /x", "a", false},
		{"the first line past it", "User-agent: *\n" + strings.Repeat("\n", robotstxt.MaxSize-14) + "Disallow: /x", "a", true},
	} {
		if got := parse(c.text).Allowed(c.agent, "/x"); got != c.allowed {
			t.Errorf("%s: allowed = %v", c.why, got)
		}
	}
}

func TestDecidingRule(t *testing.T) {
	for _, c := range []struct{ rules, path, want string }{
		{"Disallow: /a", "/abc", "Disallow: /a"},
		{"Disallow: /a", "/A", ""},
		{"Disallow: /", "", "Disallow: /"},
		{"Disallow: /", "/robots.txt", ""},
		{"Disallow: /a|Allow: /a/b|Disallow: /a/b/c", "/a/b/x", "Allow: /a/b"},
		{"Disallow: /a|Allow: /a", "/a", "Allow: /a"},
		{"Allow: /a|Disallow: /a*", "/a", "Disallow: /a*"},
		{"Disallow: /*.php$", "/a.php.php", "Disallow: /*.php$"},
		{"Disallow: /*.php$", "/a.php?x", ""},
		{"Disallow: /a*a$", "/a", ""},
		{"Disallow: /a$b", "/a$b", "Disallow: /a$b"},
		{"Disallow: *?sort=", "/list?sort=up", "Disallow: *?sort="},
		{"Disallow: /café", "/caf%c3%a9", "Disallow: /café"},
		{"Disallow: /%7Ea", "/~a", "Disallow: /%7Ea"},
		{"Disallow: /a%2Ab", "/a*b", "Disallow: /a%2Ab"},
		{"Disallow: /a%2Ab", "/axb", ""},
		{"Disallow: /a/b", "/a%2Fb", ""},
		{"Disallow: /|Allow: /a/index.html", "/a/", "Allow: /a/index.html"},
		{"Disallow: /|Allow: /a/index.html", "/a/b", "Disallow: /"},
	} {
		if got := star(c.rules).Match(c.path).String(); got != c.want {
			t.Errorf("%s: %s is decided by %q, want %q", c.rules, c.path, got, c.want)
		}
	}
}

func TestMatchServed(t *testing.T) {
	for _, c := range []struct {
		rules            string
		refused, allowed []string
	}{
		{
			"Disallow: /private/",
			[]string{
				"//private/x", "/a/../private/x", "/./private/", "/%70rivate/x", "/private%2Fx", "/a/%2e%2E/private/",
				"/a%2f..%2fprivate/x", "/../../private/x", "/private/../public", "//private/.", "//private/x/..",
			},
			[]string{"/private", "/%2570rivate/x", "/a?b=/../private/", "/a/..b/private/", "/private%252Fx"},
		},
		{"Disallow: /a.pdf$", []string{"/a.pdf/.", "/a.pdf/x/..", "//a.pdf"}, []string{"/a.pdf%3F", "/a.pdf/"}},
		{"Disallow: /*?", []string{"//a?b"}, []string{"/what%3F", "//what%3F"}},
		{"Disallow: /wiki/|Allow: /wiki/AC%2FDC", []string{"/wiki/AC/DC", "/wiki/AC%2FDC/../../x"}, []string{"/wiki/AC%2FDC"}},
		{"Disallow: /|Allow: /web/http://a/", nil, []string{"/web/http://a/b"}},
		{"Disallow: /a/|Allow: /a/.", []string{"//a/x"}, []string{"/a/.x"}},
		{"Disallow: /a//b", []string{"/a//b"}, []string{"/a/b"}},
		{"Disallow: /Special:", []string{"/Special%3ASearch"}, nil},
		{"Disallow: /Special%3A", []string{"//Special%3ASearch", "/x/..%2FSpecial%3ASearch"}, []string{"/Special:Search"}},
		{"Disallow: /tags/*+*|Disallow: /*,", []string{"/x%2F..%2Ftags/a+b"}, []string{"/tags/c%2B%2B", "/wiki/Paris%2C_Texas"}},
		{"Disallow: /*/edit|Disallow: /*;sid", []string{"/a%2Fedit", "/a%3Bsid"}, nil},
		{"Disallow: /a%20b", []string{"//a%20b"}, nil},
	} {
		for want, paths := range map[bool][]string{true: c.refused, false: c.allowed} {
			for _, path := range paths {
				if got := star(c.rules).MatchServed(path).Disallow; got != want {
					t.Errorf("%s: %s refused = %v", c.rules, path, got)
				}
			}
		}
	}
}

func TestCrawlDelay(t *testing.T) {
	f := parse("User-agent: a\nCrawl-delay: 5\nUser-agent: b\nDisallow: /x\nCrawl-delay: 0.5\n" +
		"User-agent: c\nCrawl-delay: soon\nCrawl-delay: NaN\nCrawl-delay: -1\nDisallow:\nUser-agent: a\nCrawl-delay: 9e99")
	for agent, want := range map[string]struct {
		delay time.Duration
		line  int
	}{"a": {5 * time.Second, 2}, "b": {500 * time.Millisecond, 5}, "c": {}} {
		if delay, line := f.Group(agent).CrawlDelay(); delay != want.delay || line != want.line {
			t.Errorf("%s: %v on line %d, want %v", agent, delay, line, want)
		}
	}
}

// Backtracking would not end within the life of the universe.
func TestThousandWildcards(t *testing.T) {
	g, path := star("Disallow: /"+strings.Repeat("*a", 1000)+"*b"), "/"+strings.Repeat("a", 1<<20)
	if g.Match(path).Disallow || !g.Match(path+"b").Disallow {
		t.Error("wrong verdict")
	}
}

func TestSearchBudgetEndsInTheCrawlersFavour(t *testing.T) {
	g := star(strings.Repeat("Disallow: /*end*aa|", 20) + "Disallow: /*end|Disallow: /private")
	pad := strings.Repeat("a", 1<<20)
	if !g.Match("/" + pad[:1000] + "end").Disallow {
		t.Error("a path within the budget passes")
	}
	if g.Match("/" + pad + "end").Disallow {
		t.Error("the search goes on past the budget")
	}
	if !g.Match("/private" + pad).Disallow {
		t.Error("padding defeats a rule without wildcards")
	}
}

// slowAllowed is the obvious reading of one group: a regular expression for each rule.
func slowAllowed(rules []robotstxt.Rule, path string) bool {
	longest, allowed := -1, true
	for _, rule := range rules {
		body, anchored := strings.CutSuffix(rule.Pattern, "$")
		parts := strings.Split(body, "*")
		length := len(parts) - 1
		for i := range parts {
			length += len(urlpath.Normal(parts[i]))
			parts[i] = regexp.QuoteMeta(urlpath.Normal(parts[i]))
		}
		expr := "(?s)^" + strings.Join(parts, ".*")
		if anchored {
			expr += "$"
			length++
		}
		if rule.Pattern != "" && regexp.MustCompile(expr).MatchString(urlpath.Normal(path)) &&
			(length > longest || length == longest && !rule.Disallow) {
			longest, allowed = length, !rule.Disallow
		}
	}
	return allowed
}

// compareWithSlow takes rules as words that start with "+" for Allow and any other byte for Disallow.
func compareWithSlow(t *testing.T, words, path string) {
	t.Helper()
	var rules []robotstxt.Rule
	text := "User-agent: *\n"
	for word := range strings.FieldsSeq(words) {
		rule := robotstxt.Rule{Disallow: word[0] != '+', Pattern: word[1:], Line: 1}
		rules, text = append(rules, rule), text+rule.String()+"\n"
	}
	if got, want := parse(text).Allowed("a", path), slowAllowed(rules, path); got != want {
		t.Fatalf("%q: Allowed(%q) = %v", text, path, got)
	}
}

func TestMatchesAsTheSlowMatcherDoes(t *testing.T) {
	random := testkit.NewRandom(1)
	for range 3000 {
		var words string
		for range random.IntN(8) {
			words += random.Pick(" +/", " -/", " -*") + random.Text(4, "a", "b", "/", "*", "$", "%61", "%2F", "é")
		}
		compareWithSlow(t, words, "/"+random.Text(6, "a", "b", "/", "$", "*", "%62", "%2f", "%C3%A9"))
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("-/a +/a*b$ -*%2f", "/a/b")
	f.Add("-/ +/é -/%C3*", "/%c3%a9")
	f.Fuzz(func(t *testing.T, words, path string) {
		if strings.Contains(words, "#") || strings.Contains(words, "/index.htm") || len(words) > 1000 || len(path) > 1000 ||
			path == "" || path == "/robots.txt" {
			t.Skip("the slow matcher knows nothing of comments, special paths and limits")
		}
		compareWithSlow(t, words, path)
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("\xEF\xBBuser-agent a\rCrawl-delay: 1\nUser-agent: *\r\nAllow: /a/index.html\nDisallow: /*b$ # c"), "a", "//a/b")
	f.Fuzz(func(t *testing.T, data []byte, agent, path string) {
		g := robotstxt.Parse(data).Group(agent)
		if g == nil {
			return
		}
		rule := g.MatchServed(path)
		if g.Match(path).Disallow && !rule.Disallow {
			t.Fatal("cleaning frees a disallowed path")
		}
		if lines := regexp.MustCompile("\r\n|\r|\n").Split(string(data), -1); rule.Line > 0 && !strings.Contains(lines[rule.Line-1], rule.Pattern) {
			t.Fatalf("%v is not on line %d", rule, rule.Line)
		}
	})
}
