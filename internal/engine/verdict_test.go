package engine

import (
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

func TestPassedNamesOnlyADisallowedRequestThatPasses(t *testing.T) {
	const own = "|User-agent: GPTBot|Allow: /"
	config, options := policy.Config{Spare: []string{"ccbot"}}, Options{Challenge: AskOnEntry}
	closed, open := newSite(t, nothing+own, config, options), newSite(t, rules+own, config, options)
	for _, c := range []struct {
		want, userAgent, target string
		edits                   []edit
	}{
		{"always_allowed", python, "/.well-known/a", nil},
		{"exempt", python, "/a", []edit{exempt}},
		{"spared", "CCBot", "/a", nil},
		{"health_check", python, "/up", nil},
		{"browser", chrome, "/a", []edit{method("POST")}},
		{"pass", chrome, "/a", []edit{opening, showing(Pressed)}},
		{"own_link", chrome, "/a", []edit{opening, with("Sec-Fetch-Site: same-origin")}},
		{"part_of_page", chrome, "/a", []edit{with("Sec-Fetch-Dest: empty")}},
		{"not_a_page", chrome, "/a", []edit{with("Sec-Fetch-Dest: image")}},
		{"not_a_page", python, "/a", []edit{json}},
		{"call", python, "/a", []edit{credentials}},
		{"call", python, "/a", []edit{method("PUT")}},
		{"other_kind", "curl/8", "/a", nil},
		{"other_kind", "YandexMobileBot", "/a", nil},
		{"", python, "/a", nil},
		{"", chrome, "/a", []edit{opening}},
		{"", "GPTBot", "/a", nil},
		{"", "GPTBot", "/a", []edit{exempt}},
	} {
		if got := closed.ask(c.userAgent, c.target, c.edits...).Passed(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
		if got := open.ask(c.userAgent, c.target, c.edits...).Passed(); got != "" {
			t.Errorf("%+v: got %q on an allowed path", c, got)
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	s := newSite(b, rules, pagesOnly, Options{Challenge: AskOnEntry})
	for name, r := range map[string]Request{
		"crawler, allowed": s.request("GPTBot", "/blog/2026/a-post"),
		"crawler, refused": s.request("GPTBot", "/private/a-post"),
		"script, allowed":  s.request(python, "/blog/2026/a-post"),
		"feed, allowed":    s.request("Feedly/1.0", "/blog/2026/a-post"),
		"exempt, allowed":  s.request(python, "/blog/2026/a-post", exempt),
		"browser, asked":   s.request(chrome, "/private/a-post", opening),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.Judge(b.Context(), r)
			}
		})
	}
}
