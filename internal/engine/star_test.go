package engine

import (
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

const (
	nothing = "User-agent: *|Disallow: /"
	contact = "Somecast/2.1 (+https://somecast.example/about)"
)

var (
	json        = with("Accept: application/json, */*")
	credentials = with("Authorization: Bearer x")
	webSocket   = with("Upgrade: WebSocket")
	pagesOnly   = policy.Config{PagesOnly: []string{"script", "app", "tool"}}
)

func TestACallIsNotACrawl(t *testing.T) {
	s := newSite(t, nothing, policy.Config{}, Options{})
	for _, c := range []struct {
		target string
		edit   edit
		want   outcome
	}{
		{"/a", with(), disallowed},
		{"/a", method("HEAD"), disallowed},
		{"/a", method("POST"), passes},
		{"/a", credentials, passes},
		{"/a", with("X-API-Key: k"), passes},
		{"/a", webSocket, passes},
		{"/a", with("Upgrade: h2c"), disallowed},
		{"/a", json, unlessPage},
		{"/a", with("Accept: Application/Activity+JSON; q=1"), unlessPage},
		{"/a", with("Accept: application/rss+xml"), unlessPage},
		{"/a", with("Accept: text/event-stream"), unlessPage},
		{"/a", with("Accept: text/html,application/json"), disallowed},
		{"/realms/a/protocol/openid-connect/certs", with(), unlessPage},
		{"/o/app/.well-known/openid-configuration", with(), unlessPage},
		{"/wp-json/oembed/1.0/embed?url=a", with(), unlessPage},
		{"/api/Healthz/", with(), unlessPage},
		{"/go/example.test/a/@v/list", with(), unlessPage},
		{"/a", with("Accept: text/calendar"), unlessPage},
		{"/cgi/oai2?metadataPrefix=oai_dc&verb=ListRecords", with(), unlessPage},
		{"/cgi/oai2?verb=Other", with(), disallowed},
		{"/health/report.pdf", with(), disallowed},
		{"/mental-health", with(), disallowed},
		{"/report.pdf?a=/healthz", with(), disallowed},
		{"/@v/%2E%2E/report.pdf", with(), disallowed},
		{"/a?go-get=1", with(), disallowed},
	} {
		for _, userAgent := range []string{python, "NewBot/1.0", "Claude-User"} {
			s.want(c.want, userAgent, c.target, c.edit)
			if c.want == unlessPage {
				s.want(disallowed, userAgent, c.target, c.edit, answered(Page))
				s.want(passes, userAgent, c.target, c.edit, answered(NotPage))
			}
		}
		for _, crawler := range []string{"GPTBot", "Googlebot", "AhrefsBot"} {
			s.want(disallowed, crawler, c.target, c.edit)
		}
		s.want(disallowed, "Claude-User", c.target, c.edit, from(spooferIP))
	}
	s.want(passes, "Go-http-client/2.0", "/a?go-get=1", answered(Page))
	s.want(disallowed, "Go-http-client/2.0", "/a?page=2&go-get=1")
}

func TestOnlyAnUnknownAppWithAContactGetsEpisodes(t *testing.T) {
	s := newSite(t, nothing, policy.Config{}, Options{})
	s.want(unlessPage, contact, "/1.MP3?source=feed")
	s.want(unlessPage, contact, "/download/1", with("Accept: audio/*"))
	s.want(disallowed, contact, "/1.pdf")
	s.want(disallowed, "SomeBot/1.0 (+https://some.example/)", "/1.mp3")
	s.want(disallowed, python, "/1.mp3")
}

func TestANamedGroupAndBindApplyToCallsToo(t *testing.T) {
	config := pagesOnly
	config.Bind = []string{"tool"}
	s := newSite(t, nothing+"|User-agent: python-requests|Disallow: /a", config, Options{})
	for _, call := range []edit{json, credentials, webSocket, method("POST")} {
		s.want(disallowed, python, "/a", call)
		s.want(passes, python, "/b", call)
		s.want(disallowed, "curl/8", "/a", call)
	}
}

func TestPagesOnly(t *testing.T) {
	s := newSite(t, rules, pagesOnly, Options{})
	for _, userAgent := range []string{python, "Wget/1.21", "x"} {
		s.want(passes, userAgent, "/")
		if v := s.want(unlessPage, userAgent, "/private/a"); v.Rule.Line != 2 {
			t.Errorf("%s: the rule is %v", userAgent, v.Rule)
		}
		s.want(passes, userAgent, "/private/a", answered(NotPage))
		s.want(disallowed, userAgent, "/private/a", answered(Page))
		s.want(passes, userAgent, "/private/a", answered(Page), credentials)
		s.want(passes, userAgent, "/private/a", answered(Page), method("POST"))
	}
	s.want(disallowed, "GPTBot", "/private/a")
	s.want(passes, "Feedly/1.0", "/private/a", answered(Page))

	s = newSite(t, rules, policy.Config{PagesOnly: []string{"ai"}}, Options{})
	s.want(unlessPage, "GPTBot", "/private/a")
	s.want(disallowed, "GPTBot", "/private/a", answered(Page), credentials)
}

func TestAForgedCallIsPacedAndARealOneIsNot(t *testing.T) {
	s := newSite(t, rules+"|Crawl-delay: 5", pagesOnly, Options{Burst: 1})
	for range 3 {
		s.want(unlessPage, python, "/", json)
		s.want(passes, "curl/8", "/", answered(Page))
	}
	s.want(passes, python, "/", json, answered(Page))
	s.want(tooSoon, python, "/", json, answered(Page))
}

func TestEveryPassHasItsExcuse(t *testing.T) {
	s := newSite(t, rules+"|Allow: /private/open", policy.Config{Spare: []string{"ccbot"}}, Options{})
	for want, v := range map[string]Verdict{
		AlwaysAllowed.String():           s.ask("GPTBot", "/.well-known/a"),
		Exempt.String():                  s.ask("GPTBot", "/private/", exempt),
		Spared.String():                  s.ask("CCBot", "/private/"),
		Person.String():                  s.ask(chrome, "/private/"),
		OtherKind.String():               s.ask("curl/8", "/private/"),
		IgnoresStar.String():             s.ask("YandexMobileBot", "/private/"),
		OtherMethod.String():             s.ask(python, "/private/", method("PUT")),
		Call.String():                    s.ask(python, "/private/", credentials),
		NoPage.String():                  s.ask(python, "/private/", json),
		NoGroup.String():                 newSite(t, "", policy.Config{}, Options{}).ask("GPTBot", "/"),
		NoFile.String():                  New(s.Options, OneFile(nil), nil, nil).Judge(t.Context(), s.request("GPTBot", "/private/")),
		"no rule of the group * matches": s.ask("GPTBot", "/"),
		"line 3, Allow: /private/open":   s.ask("GPTBot", "/private/open"),
	} {
		if v.Action != Pass || v.WhyItPasses() != want || want == "" {
			t.Errorf("want %q: %+v", want, v)
		}
	}
}

func TestABannedScraperCostsTheSiteNoMorePages(t *testing.T) {
	s := newSite(t, rules, pagesOnly, oneStrike)
	s.want(disallowed, python, "/private/a", answered(Page))
	s.want(banned, python, "/private/b")
	s.want(unlessPage, python, "/private/b", json)
	s.want(unlessPage, "Go-http-client/2.0", "/private/b")
	s.want(passes, python, "/private/b", credentials)
}
