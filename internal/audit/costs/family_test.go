package costs

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// arrival is a person who comes from search, and reads one more page.
func arrival(n int, target string) []Request {
	r := Request{Time: start, Address: netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}), Status: http.StatusOK}
	first, second := r, r
	first.Target, first.Referer = target, "https://www.google.de/"
	second.Target, second.Referer = "/", origin+target
	return []Request{first, second}
}

func TestALandingPageDoesNotShieldItsCombinations(t *testing.T) {
	testkit.Slow(t)
	g := newGenerator(1, site{
		content: []string{"/product/{slug}", "/category/{word}?filter_brand={word}"},
		endless: []string{"/category/{word}?filter_brand={word}&filter_size={1-50}[&sort=price]", "/category/{word}?filter_brand={word}&sort={word}"},
	})
	r := analyze(g.log(floods[0]), g.noIndex())
	checkContent(t, g, r)
	checkEndless(t, g, r, r.Proposed)
}

func TestGuessesOfAScannerGetNoRule(t *testing.T) {
	_, log := forgeLog(traffic{scrapers: 2000})
	for i := range log {
		log[i].Status = http.StatusNotFound
	}
	if r := analyze(log, nil); r.Flooded {
		t.Errorf("rules are proposed\n%s", describe(r))
	}
}

func TestASearchEngineAloneMustDoMoreToFlood(t *testing.T) {
	for _, isEngine := range []bool{false, true} {
		_, log := forgeLog(traffic{people: 100, scrapers: 2000, bot: "Bot"})
		for i := range log {
			log[i].SearchEngine = isEngine && log[i].Bot != ""
		}
		if r := analyze(log, nil); r.Flooded == isEngine {
			t.Errorf("search engine: %v\n%s", isEngine, describe(r))
		}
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
		if r := analyze(log, always(marked)); r.Total.Requests != int64(len(log)) || !allowedBy(t, r.Proposed)("/") {
			t.Fatalf("requests are lost, or the site is closed\n%s", describe(r))
		}
	}
}

var marked = Answer{Outcome: Page, NoIndex: true}

func always(a Answer) func(string) Answer { return func(string) Answer { return a } }

// floodOn returns a flood on some forms of URL, with nobody else in the log.
func floodOn(forms ...string) []Request {
	return newGenerator(1, site{content: forms, endless: forms}).log(traffic{scrapers: 3000})
}

func patternsOf(rules []*Rule) (patterns string) {
	for _, rule := range rules {
		patterns += rule.Pattern
	}
	return patterns
}

func TestWhatCountsAsEvidence(t *testing.T) {
	withoutQuery := func(target string) Answer { return Answer{Outcome: Page, Canonical: urlpath.Path(target)} }
	sometimes := func(other Answer) func(string) Answer {
		asked := 0
		return func(string) Answer {
			if asked++; asked%3 == 0 {
				return other
			}
			return marked
		}
	}
	const sorted = "/list/{1-9000}?sort={word}"
	for name, tt := range map[string]struct {
		forms string
		ask   func(string) Answer
		want  string
	}{
		"noindex":                {sorted, always(marked), "/list/*?*sort="},
		"some pages in search":   {sorted, sometimes(Answer{Outcome: Page}), ""},
		"some errors":            {sorted, sometimes(Answer{}), ""},
		"some pages gone":        {sorted, sometimes(Answer{Outcome: NoPage}), ""},
		"logins":                 {sorted, always(Answer{Outcome: SignIn}), ""},
		"next pages":             {"/list/{1-9000}?page={2-9} /tag/{1-9000}/page/{2-9}/", always(marked), ""},
		"canonical":              {sorted, withoutQuery, "/list/*?*sort="},
		"canonical to itself":    {sorted, func(target string) Answer { return Answer{Outcome: Page, Canonical: target} }, ""},
		"canonical to the front": {"/?sort={slug}", always(Answer{Outcome: Page, Canonical: "/"}), ""},
		"canonical elsewhere":    {sorted, always(Answer{Outcome: Page, Canonical: "/list"}), ""},
		"canonical of a page":    {"/list/{1-9000}?{page|start|strona}={2-9}", withoutQuery, ""},
		"canonical of an advert": {"/p/{slug}?gclid={md5} /p/{slug}?utm_source={word},{word} /p/{slug}?mail={word}", withoutQuery, ""},
		"canonical of a record":  {"/view.php?id={1-9000} /topic.php?f={1-9}&nr={1-9000}", withoutQuery, ""},
		"canonical of filters":   {"/c/{1-90} /c/{1-90}?farbe={word}&stoff={word}", withoutQuery, "/c/*?*stoff="},
	} {
		if r := analyze(floodOn(strings.Fields(tt.forms)...), tt.ask); patternsOf(r.Proposed) != tt.want {
			t.Errorf("%s: want %q\n%s", name, tt.want, describe(r))
		}
	}
}

func TestOneWordOfContentInAFormStopsItsRule(t *testing.T) {
	log := floodOn("/show?nr={1-9000}&x={log|log|log|log|log|log|log|log|log|text}")
	r := analyze(log, func(target string) Answer { return Answer{Outcome: Page, NoIndex: strings.HasSuffix(target, "log")} })
	if len(r.Proposed) > 0 {
		t.Errorf("got\n%s", describe(r))
	}
}

func TestOneOddPageDoesNotStandForItsFolder(t *testing.T) {
	log := append(floodOn("/wiki/Spezial:{slug}", "/wiki/Datei:{slug}"), Request{Time: start, Target: "/wiki/Sandbox", Bot: "a", Status: http.StatusOK})
	if r := analyze(log, always(marked)); len(r.Proposed) != 2 || !allowedBy(t, r.Proposed)("/wiki/Loom") {
		t.Errorf("got\n%s", describe(r))
	}
}

func TestArrivalsKeepPagesInSearch(t *testing.T) {
	log := append(floodOn("/day/{1-9000}"), arrival(1, "/day/in-search")...)
	log = append(log, arrival(2, "/day/77")...)
	var asked []string
	analyze(log, func(target string) Answer { asked = append(asked, target); return marked })
	if len(asked) < 2 || !slices.Contains(asked[:2], "/day/77") || !slices.Contains(asked[:2], "/day/in-search") {
		t.Errorf("the first requests are %q", asked)
	}
	r := analyze(append(log, arrival(3, "/day/78")...), always(marked))
	if f := familyNamed(t, r, "/day/*"); len(r.Proposed)+len(r.Suggested) > 0 || !strings.Contains(f.Reason, "from search") {
		t.Errorf("the arrivals are overlooked\n%s", describe(r))
	}
}

func TestReasonsAgainstARule(t *testing.T) {
	for want, change := range map[string]func(*Request){
		"disallows it already": func(r *Request) { r.Disallowed = true },
		"calls":                func(r *Request) { r.Call = true },
		"parts of pages":       func(r *Request) { r.Asset = true },
		"not exist":            func(r *Request) { r.Status = http.StatusNotFound },
	} {
		log := floodOn("/list/{1-9000}?sort={word}")
		for i := range log {
			change(&log[i])
		}
		if r := analyze(log, always(marked)); len(r.Proposed)+len(r.Suggested) > 0 || !strings.Contains(r.Families[0].Reason, want) {
			t.Errorf("want %q\n%s", want, describe(r))
		}
	}
}

func TestAPathCannotAddALineOrAWildcard(t *testing.T) {
	testkit.Slow(t)
	random := testkit.NewRandom(5)
	proposals := 0
	for range 40 {
		word := "x" + random.Text(4, "*", "%2A", "$", "%24", "#", "\n", "\r", "\nDisallow:%20", " ", "\t", "\x00", "\xff", "é", "\u2028", "%0A", "%", "a")
		var log []Request
		for i := range 600 {
			target := "/" + word + "/list?sort_" + word + "=" + strings.Repeat("z", i%100) + nouns[i/100]
			log = append(log, Request{Time: start, Target: target, Bot: word, Status: http.StatusOK})
		}
		r := analyze(log, always(marked))
		if len(r.Proposed) == 0 {
			continue
		}
		proposals++
		rule, allowed := r.Proposed[0], allowedBy(t, r.Proposed)
		switch {
		case strings.ContainsFunc(rule.Pattern+strings.Join(rule.Examples, ""), func(c rune) bool { return c <= ' ' || c > '~' || c == '#' }):
			t.Errorf("%q gives %+v", word, rule)
		case !allowed("/xyz/list?sort_x=1"):
			t.Errorf("%q hides another path with %s", word, rule.Pattern)
		case !strings.ContainsAny(word, "\n\r \t\x00#") && allowed(log[0].Target): // no request has those
			t.Errorf("%q stays allowed under %s", word, rule.Pattern)
		}
	}
	if proposals < 20 {
		t.Errorf("only %d of the logs gave a rule", proposals)
	}
}

func TestAPresetNeedsItsApplicationAndGetsItsFolder(t *testing.T) {
	for forms, want := range map[string]string{
		"/git/{word}/{word}/blame/commit/{sha}/{file}":                                "gitea /git/",
		"/cgi-bin/gitweb.cgi?p={word}.git;a=commit;h={sha}":                           "gitweb /cgi-bin/",
		"/w/index.php?title={word}&oldid={1-9000}":                                    "mediawiki",
		"/mw/index.php/Special:WhatLinksHere/{slug}":                                  "mediawiki /mw/",
		"/docs/doku.php?id={slug}&do=edit":                                            "dokuwiki /docs/",
		"/blog/?s={slug} /blog/wp-includes/js/a.js":                                   "wordpress /blog/",
		"/forum/?s={slug} /blog/wp-includes/js/a.js":                                  "",
		"/?s={slug} /wp-includes/x.php /{word}/{word}/-/blame/{sha}/a /a?action=edit": "",
	} {
		if r := analyze(floodOn(strings.Fields(forms)...), nil); patternsOf(r.Presets) != want {
			t.Errorf("%s: want %q\n%s", forms, want, describe(r))
		}
	}
}
