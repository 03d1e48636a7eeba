package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func optionsOf(r *report.Report) string {
	var options []string
	for _, step := range r.Advice {
		if step.Option != "" {
			options = append(options, step.Option)
		}
	}
	return strings.Join(options, "; ")
}

func advises(r *report.Report, text string) bool {
	return slices.ContainsFunc(r.Advice, func(step report.Advice) bool { return strings.Contains(step.Text, text) })
}

func TestAdviceFollowsTheEvidence(t *testing.T) {
	const (
		robots  = robotsText + "Disallow: /api/\nDisallow: /w/\n"
		monitor = "OurWidget/1.0 (+https://example.com/widget)"
	)
	scrapers := append(times(minFlood, hit{agent: firefox, uri: "/search"}, ownAddress), people()...)
	for name, tt := range map[string]struct {
		hits          []hit
		options, text string
	}{
		"a crawler":       {times(20, hit{agent: gptBot, uri: "/private/"}, ownPath), "", "refuses these bots: GPTBot (20)"},
		"a search engine": {times(1, hit{agent: googlebot, uri: "/search"}), "", "refuses search engines: Googlebot (1)"},

		"scrapers as browsers":       {scrapers, "challenge", "made 200 requests for pages"},
		"a few of them":              {scrapers[1:], "", ""},
		"people":                     {slices.Concat(scrapers, times(minFlood, hit{agent: firefox, uri: "/site.css"}, ownAddress)), "", ""},
		"scanners that find nothing": {times(minFlood, hit{agent: firefox, uri: "/search", status: 404}, ownAddress), "", ""},
		"a challenge that is on":     {append(scrapers, hit{agent: firefox, uri: "/search", challenge: asked}), "", ""},

		"wget -r":                {times(20, hit{agent: "Wget/1.21", uri: "/private/"}, ownPath), "pages_only", "Wget (20)"},
		"wget of files":          {times(20, hit{agent: "Wget/1.21", uri: "/private/a.zip"}), "", ""},
		"a script's downloads":   {times(20, hit{agent: python, uri: "/private/a.zip"}), "pages_only", "python-requests (20)"},
		"a script that scans":    {times(20, hit{agent: python, uri: "/private/a.js"}), "", ""},
		"API users":              {slices.Concat(times(5, hit{agent: python, uri: "/api/v1/a"}), times(4, hit{agent: python, uri: "/w/api.php?a"})), "exempt path /api/* /w/api.php", "9 requests"},
		"probes for an API":      {times(20, hit{agent: python, uri: "/api/v1/a", status: 404}), "", ""},
		"a crawler in the API":   {times(20, hit{agent: gptBot, uri: "/api/v1/a"}), "", ""},
		"a poller":               {times(20, hit{agent: monitor, uri: "/private/a"}), "spare OurWidget", "/private/a 20 times"},
		"a stranger that crawls": {times(20, hit{agent: monitor, uri: "/private/"}, ownPath), "", ""},

		"AI on allowed pages": {times(20, hit{agent: gptBot, uri: "/"}), "disallow ai", "GPTBot (20)"},
		"a proxy":             {times(3, hit{agent: firefox, uri: "/", addr: "10.0.0.1"}), "", "trusted_proxies_strict"},
	} {
		r := run(t, auditOf(against(robots)), logOf(tt.hits, hit.access))
		if optionsOf(r) != tt.options || (tt.text != "" && !advises(r, tt.text)) {
			t.Errorf("%s: got %q, want %q and %q", name, r.Advice, tt.options, tt.text)
		}
	}
}

func TestAdviceOnSpoofers(t *testing.T) {
	config, _ := verifying(t)
	r := run(t, auditOf(config), logOf(googlebotFrom("203.0.113.1"), hit.combined))
	if optionsOf(r) != "verify" || advises(r, "search engines") {
		t.Errorf("got %q", r.Advice)
	}
}

func TestNoAdviceRepeatsWhatTheOwnerChose(t *testing.T) {
	config := predicting(t, policy.Config{Spare: []string{"Wget"}}, engine.Options{Challenge: engine.AskOnEntry}, robotsText+"\nUser-agent: GPTBot\nAllow: /\n")
	r := run(t, auditOf(config), logOf(slices.Concat(
		times(20, hit{agent: firefox, uri: "/search"}, ownAddress),
		times(20, hit{agent: "Wget/1.21", uri: "/private/"}, ownPath),
		times(20, hit{agent: gptBot, uri: "/"}),
	), hit.access))
	if len(r.Advice) != 0 {
		t.Errorf("got %q", r.Advice)
	}
}

func TestAdviceOnTheRealLogs(t *testing.T) {
	testkit.Slow(t)
	const wordPress = "User-agent: *\nDisallow: /wp-admin/\nAllow: /wp-admin/admin-ajax.php\n"
	for _, tt := range []struct{ log, robots, options, text string }{
		{"apache-2025.log.gz", wordPress, "disallow ai", "through a proxy or a CDN"},
		{"apache-2025.log.gz", "User-agent: *\nDisallow: /\n", "", "takes the whole site out of search"},
		{"apache-2015.log.gz", "User-agent: *\nDisallow: /files/\n", "", "If the pages under “Disallow: /files/” should be in search"},
		{"apache-2015.log.gz", "User-agent: *\nDisallow: /\n", "challenge", "do not behave like people"},
		{"apache-2015.log.gz", wordPress, "", ""},
	} {
		r := run(t, auditOf(against(tt.robots)), string(testkit.Data(t, "logs/"+tt.log)))
		// Nothing says how many of these logs' scrapers really followed links.
		options := strings.Replace(optionsOf(r), challengeAlways, "challenge", 1)
		if options != tt.options || (tt.text != "" && !advises(r, tt.text)) {
			t.Errorf("%s under %q: got %q", tt.log, tt.robots, r.Advice)
		}
	}
}

func TestNoLineSparesMoreThanItsClient(t *testing.T) {
	for name, want := range map[string]string{
		"(none)": "spare (none)", "Odd Thing": "spare `Odd Thing`", "crawler": "", other: "", "{$HOME}bot": "",
	} {
		if got := spareLine(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
