package engine

import (
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

func TestAHealthCheckAtTheRootPassesWhateverItAnswers(t *testing.T) {
	config := pagesOnly
	config.Bind = []string{"script", "service"}
	s := newSite(t, nothing+"|User-agent: Go-http-client|Disallow: /", config, Options{Challenge: AskAlways})
	for _, userAgent := range []string{"Go-http-client/1.1", "", "curl/8", "kube-probe/1.30", chrome} {
		for _, target := range []string{"/up", "/ht/", "/HealthCheck", "/actuator/health"} {
			s.want(passes, userAgent, target, answered(Page))
		}
		for _, target := range []string{"/up?page=2", "/a/up", "/up/a", "/upload", "/a/../up"} {
			if v := s.ask(userAgent, target, answered(Page)); v.Action == Pass {
				t.Errorf("%s gets %s", userAgent, target)
			}
		}
	}
	s.want(disallowed, "GPTBot", "/up")
	s.want(disallowed, "Claude-User", "/up", from(spooferIP))
}

func TestAnOfficeProgramMayFetchALink(t *testing.T) {
	s := newSite(t, nothing, pagesOnly, Options{Challenge: AskAlways})
	for _, userAgent := range []string{
		word,
		"Microsoft Office/16.0 (Windows NT 10.0; Microsoft PowerPoint 16.0.10325; Pro)",
		"Microsoft Office Excel/16.80 (Mac OS/14.2; Desktop; en-US)",
		"Mozilla/4.0 (compatible; ms-office; MSOffice 16)",
		"Mozilla/4.0 (compatible; MSIE 7.0; Windows NT 10.0; Trident/7.0; .NET4.0C; Microsoft Outlook 16.0.6001; ms-office; MSOffice 16)",
		"Mozilla/5.0 (Macintosh; Intel Mac OS X) Word/14.50.0",
		"Microsoft%20Word/16.80 CFNetwork/1490 Darwin/23.2.0",
		"LibreOffice 7.6.4.1 denylistedbackend/8.5.0 OpenSSL/3.0.2",
		"Apache OpenOffice/4.1.2",
	} {
		s.want(passes, userAgent, "/a?b", answered(Page))
	}
	s.want(disallowed, "Word Count", "/a", answered(Page))
	s.want(isAsked, chrome+" Word/1.0", "/a", opening)
}

func TestAPackageToolMayReadAnIndexAndNoOtherPage(t *testing.T) {
	s := newSite(t, nothing, pagesOnly, Options{})
	for _, userAgent := range []string{`pip/24.2 {"ci":null}`, "uv/0.4.0", "poetry/1.8.3 CPython/3.12.1 Linux/6.1", "pdm/2.18", "Gradle/8.5", "Apache Ivy/2.5.1"} {
		for _, target := range []string{"/simple/lib/", "/root/pypi/+simple/lib", "/maven/org/lib/", "/whl/stable.html"} {
			s.want(passes, userAgent, target, answered(Page))
		}
		for _, target := range []string{"/a/blame/main.go", "/a/issues/?q=b", "/simple/../a", "/simple/a/blame/b"} {
			s.want(disallowed, userAgent, target, answered(Page))
		}
	}
	pypi := with("Accept: application/vnd.pypi.simple.v1+json, text/html; q=0.01")
	s.want(passes, python, "/simple/lib/", pypi, answered(Page))
	s.want(disallowed, python, "/a/commits/", pypi, answered(Page))
	s.want(disallowed, "curl/8", "/simple/lib/", answered(Page))
}

func TestAContactAddressCostsAScriptNothing(t *testing.T) {
	s := newSite(t, nothing, pagesOnly, Options{})
	for _, userAgent := range []string{contact, "CoolBot/0.1 (https://a.example/; bot@a.example)", "script (wikipedia:en; User:Ann) Pywikibot/9.0 (g1) requests/2.32"} {
		s.want(unlessPage, userAgent, "/a.zip")
		s.want(disallowed, userAgent, "/a", answered(Page))
	}
	s.want(disallowed, "SomeBot/1.0 (+https://some.example/)", "/a.zip")
	newSite(t, nothing, policy.Config{PagesOnly: []string{"tool"}}, Options{}).want(disallowed, contact, "/a.zip")
}
