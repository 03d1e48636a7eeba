package costs

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// arrival is a person who comes from search, and reads one more page.
func arrival(n int, target string) []Request {
	r := Request{Time: start, Address: netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}), Status: http.StatusOK}
	first, second := r, r
	first.Target, first.Referer = target, "https://www.google.de/"
	second.Target, second.Referer = "/", origin+target
	return []Request{first, second}
}

func TestReasonsAgainstARule(t *testing.T) {
	testkit.Slow(t)
	for want, change := range map[string]func(*Request){
		"disallows it already": func(r *Request) { r.Disallowed = true },
		"calls to an API":      func(r *Request) { r.Call = true },
		"parts of pages":       func(r *Request) { r.Asset = true },
		"look like content":    func(r *Request) { r.Target = strings.Replace(r.Target, "/blame/commit/", "/record/0/", 1)[:45] },
	} {
		_, log := forgeLog(traffic{people: 100, scrapers: 2000})
		var target string
		for i := range log {
			if strings.Contains(log[i].Target, "/blame/") {
				isCommit := isCommit(log[i].Target)
				if !isCommit {
					log[i].Target = "/"
					continue
				}
				change(&log[i])
				target = log[i].Target
			}
		}
		r := analyze(log)
		f := familyNamed(t, r, r.FamilyOf(target))
		if f.Proposed || !strings.Contains(f.Reason, want) {
			t.Errorf("want %q for %s\n%s", want, f.Pattern, describe(r))
		}
	}
}

func TestArrivalsKeepAFamilyInSearch(t *testing.T) {
	g, log := forgeLog(traffic{people: 100, scrapers: 2000})
	for i := range 3 {
		log = append(log, arrival(i, g.expand("/{repo}/commit/{sha}"))...)
	}
	r := analyze(log)
	file := robotstxt.Parse(r.RobotsTxt(nil))
	if f := familyNamed(t, r, "/*/*/commit/"); f.Arrivals != 3 || !strings.Contains(f.Reason, "from search") {
		t.Errorf("the arrivals are overlooked\n%s", describe(r))
	}
	if !file.Allowed("a", g.expand("/{repo}/commit/{sha}")) || file.Allowed("a", g.expand("/{repo}/src/commit/{sha}/{file}")) {
		t.Errorf("the rules do not go around the family\n%s", describe(r))
	}
}

func TestALandingPageDoesNotShieldItsCombinations(t *testing.T) {
	testkit.Slow(t)
	g := generator{testkit.NewRandom(1), site{
		content: []string{"/product/{slug}", "/category/{word}?filter_brand={word}"},
		endless: []string{"/category/{word}?filter_brand={word}&filter_size={1-50}[&sort=price]", "/category/{word}?filter_brand={word}&sort={word}"},
	}}
	checkRules(t, g, analyze(g.log(floods[0])))
}

func TestOnePageOfContentNarrowsARule(t *testing.T) {
	testkit.Slow(t)
	g, log := forgeLog(floods[0])
	const page = "/apple0/apple-0/src/branch/main/archive/read.go"
	r := analyze(append(log, Request{Time: start, Target: page, Bot: "Googlebot", Status: http.StatusOK}))
	if !robotstxt.Parse(r.RobotsTxt(nil)).Allowed("a", page) {
		t.Errorf("%s is hidden\n%s", page, describe(r))
	}
	checkRules(t, g, r)
}

func TestGuessesOfAScannerGetNoRule(t *testing.T) {
	_, log := forgeLog(traffic{scrapers: 2000})
	for i := range log {
		log[i].Status = http.StatusNotFound
	}
	if r := analyze(log); len(r.Rules) > 0 {
		t.Errorf("rules are proposed\n%s", describe(r))
	}
}

func TestASearchEngineAloneMustDoMoreToFlood(t *testing.T) {
	for _, isEngine := range []bool{false, true} {
		_, log := forgeLog(traffic{people: 100, scrapers: 300, bot: "Bot"})
		for i := range log {
			log[i].SearchEngine = isEngine && log[i].Bot != ""
		}
		if r := analyze(log); (len(r.Rules) == 0) != isEngine {
			t.Errorf("search engine: %v\n%s", isEngine, describe(r))
		}
	}
}

func TestTheFileBindsEveryGroup(t *testing.T) {
	g, log := forgeLog(floods[0])
	r := analyze(log)
	for _, own := range []string{
		"", "<!DOCTYPE html><html>Not found</html>", "Sitemap: https://site.example/map.xml",
		"\uFEFFUser-agent: a\r\nCrawl-delay: 5\r\nDisallow:\r\n\r\nUser-agent: b\r\nAllow: /\r\n",
		"User-agent: *\nDisallow: " + r.Rules[0].Pattern + "\n\nUser-agent: a\nDisallow: admin\n\nUser-agent: b\nCrawl-delay: 1",
	} {
		text := r.RobotsTxt([]byte(own))
		if findings := robotstxt.Repair(text).Findings; len(findings) > 0 {
			t.Errorf("lint finds %v in\n%s", findings, text)
		}
		file := robotstxt.Parse(text)
		for _, agent := range []string{"a", "b", "c"} {
			if file.Allowed(agent, g.expand("/{repo}/blame/commit/{sha}/x")) || !file.Allowed(agent, "/ann/lib") {
				t.Errorf("%s gets the wrong rules in\n%s", agent, text)
			}
		}
		if again := r.RobotsTxt(text); !slices.Equal(again, text) {
			t.Errorf("a second run changes\n%s\nto\n%s", text, again)
		}
	}
}

func TestAPathCannotAddALineOrAWildcard(t *testing.T) {
	testkit.Slow(t)
	random := testkit.NewRandom(5)
	proposals := 0
	for range 40 {
		word := "x" + random.Text(4, "*", "%2A", "$", "%24", "#", "\n", "\r", "\nDisallow:%20", " ", "\t", "\x00", "\xff", "é", "\u2028", ",", "%0A", "%", "a")
		var log []Request
		for i := range 600 {
			target := "/" + word + "/list?sort" + word + "=" + strings.Repeat("z", i%100) + "&order=" + nouns[i/100]
			log = append(log, Request{Time: start, Target: target, Bot: word, Status: http.StatusOK})
		}
		r := analyze(log)
		text := string(r.RobotsTxt(nil))
		if len(r.Rules) == 0 {
			continue
		}
		proposals++
		isPlain := !strings.ContainsFunc(text, func(c rune) bool { return c != '\n' && (c < ' ' || c > '~') })
		path, _, _ := strings.Cut(r.Rules[0].Pattern, "?")
		file := robotstxt.Parse([]byte(text))
		switch {
		case !isPlain, strings.Count(text, "\n") != 1+2*len(r.Rules), strings.ContainsAny(path, "*$# "):
			t.Errorf("%q gives\n%s", word, text)
		case !file.Allowed("a", "/xyz/list?sortx=1&order=1"):
			t.Errorf("%q hides another path:\n%s", word, text)
		case !strings.ContainsAny(word, "\n\r \t\x00#") && file.Allowed("a", log[0].Target): // no request has those
			t.Errorf("%q stays allowed:\n%s", word, text)
		}
	}
	if proposals < 20 {
		t.Errorf("only %d of the logs gave a rule", proposals)
	}
}

func TestOddTargetsAreCounted(t *testing.T) {
	testkit.Slow(t)
	random := testkit.NewRandom(9)
	for range 30 {
		var log []Request
		pieces := []string{"/", "/", "/", "?", "&", "=", "2077", "2077-01", "blame", "commit", "sort", "..", "0a1b2c3d", "%", "*", ".zip", "a-b"}
		for range 700 {
			log = append(log, Request{Time: start, Target: random.Text(14, pieces...), Status: http.StatusOK, Bot: "a"})
		}
		if r := analyze(log); r.Total.Requests != int64(len(log)) || !robotstxt.Parse(r.RobotsTxt(nil)).Allowed("a", "/") {
			t.Fatalf("requests are lost, or the site is closed\n%s", describe(r))
		}
	}
}
