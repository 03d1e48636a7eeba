package integration

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const challengeDirective = "robots_enforce {\n challenge\n}"

func startChallenge(tb testing.TB, directive string) *application {
	tb.Helper()
	a := newApplication(tb)
	a.loadSite(directive)
	a.awaitCopy()
	return a
}

func TestWhatRealBrowsersAndScrapersSend(t *testing.T) {
	testkit.Slow(t)
	type row struct {
		Client, Scheme, Purpose, Answer, Want string
		Headers                               [][2]string
	}
	rows := testkit.Rows[row](t, "requests/captured.jsonl")
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			a := newApplication(t)
			a.routes.HandleFunc("/private/", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", r.FormValue("type"))
			})
			site := scheme + "://localhost:PORT, " + scheme + "://site.test:PORT {\n" + challengeDirective + "\n reverse_proxy BACKEND\n}"
			if scheme == "https" {
				a.loadTLS("", site)
			} else {
				a.load("", site)
			}
			a.awaitCopy(host("site.test"))

			checked := 0
			for _, c := range rows {
				if c.Scheme != scheme || c.Want == "either" {
					continue
				}
				checked++
				r := a.get("", "/private/a?type="+url.QueryEscape(c.Answer), host("site.test"), func(r *http.Request) {
					for _, h := range c.Headers {
						r.Header.Set(h[0], h[1])
					}
				})
				// A scraper that says what it is gets the plain refusal.
				stopped := strings.Contains(r.body, "<form") || (c.Client == "chromium-headless" && r.status == http.StatusForbidden)
				if stopped != (c.Want == "ask") || stopped == (r.status == http.StatusOK) {
					t.Errorf("%s, %s: status %d, want %s", c.Client, c.Purpose, r.status, c.Want)
				}
			}
			if checked < 50 {
				t.Errorf("only %d rows", checked)
			}
		})
	}
}

func TestOnePressLeadsToThePage(t *testing.T) {
	const target = "/private/callback?code=a%2fb+c&&state=%7e"
	a := startChallenge(t, challengeDirective)
	wantContent(t, a.get(chrome, "/open", opening), "/open")
	page := a.get(chrome, target, opening, header("Accept-Language", "de"))
	wantButton(t, page)
	wantText(t, page.body, ">localhost<", "Weiter")
	if h := page.header; h.Get("Cache-Control") != "no-store" || h.Get("X-Robots-Tag") != "noindex" || h.Get("Set-Cookie") != "" {
		t.Errorf("headers: %v", h)
	}

	pressed := a.want(303, chrome, target, press)
	ticketed := pressed.header.Get("Location")
	if !strings.HasPrefix(ticketed, target+"&robots_ticket=") || pressed.header.Get("Cache-Control") != "no-store" {
		t.Errorf("headers: %v", pressed.header)
	}
	if clean := a.want(303, chrome, ticketed, opening, passIn(pressed)).header.Get("Location"); clean != target {
		t.Errorf("with the cookie, the ticket leads to %s", clean)
	}
	wantContent(t, a.get(chrome, target, opening, passIn(pressed), from("203.0.113.9")), target)
	wantContent(t, a.get(chrome, ticketed, opening), target)
	wantContent(t, a.get(chrome, ticketed, passIn(pressed)), target)
	a.get(chrome, "/a.css", header("Referer", "http://localhost"+ticketed))
	a.get("curl/8", ticketed, form("a=b"))
	if a.saw("robots_") || !a.saw("GET /a.css http://localhost"+target+" ") || !a.saw("POST "+target+"  a=b") {
		t.Errorf("the backend saw %q", a.seen)
	}

	a.want(403, gptBot, ticketed, passIn(pressed))
	clock.Advance(5 * time.Minute)
	wantButton(t, a.get(chrome, ticketed, opening))
	wantContent(t, a.get(chrome, ticketed, opening, passIn(pressed)), target)
	clock.Advance(7 * 24 * time.Hour)
	wantButton(t, a.get(chrome, ticketed, opening, passIn(pressed)))
	if again := a.want(303, chrome, ticketed, press).header.Get("Location"); strings.Count(again, "robots_ticket") != 1 {
		t.Errorf("a second press leads to %s", again)
	}
}

func TestAPressThatLostItsQueryGetsItBack(t *testing.T) {
	a := startChallenge(t, challengeDirective)
	for referrer, want := range map[string]string{
		"http://localhost/private/a?b=%2f&robots_ticket=x": "/private/a?b=%2f&robots_ticket=",
		"http://localhost/private/other?b":                 "/private/a?robots_ticket=",
		"http://other.test/private/a?b":                    "/private/a?robots_ticket=",
	} {
		if got := a.want(303, chrome, "/private/a", press, header("Referer", referrer)).header.Get("Location"); !strings.HasPrefix(got, want) {
			t.Errorf("from %s to %s", referrer, got)
		}
	}
}

func TestATicketIsCutOutOfTheOriginalURIToo(t *testing.T) {
	s := newServer(t)
	s.load("", "http://:PORT {\n route {\n rewrite /a /b?{query}&c\n"+challengeDirective+"\n respond \"{uri} {http.request.orig_uri}\"\n}\n}")
	if got := s.get(chrome, "/a?x=1&robots_ticket=t").body; got != "/b?x=1&c /a?x=1" {
		t.Errorf("got %s", got)
	}
}

func TestBeingAskedIsCountedButIsNoViolation(t *testing.T) {
	a := startChallenge(t, "robots_enforce {\n challenge\n ban {\n after 1\n }\n}")
	visitor := from("203.0.113.1")
	a.want(403, chrome, "/private/a", opening, visitor)
	a.want(303, chrome, "/private/a", press, visitor)
	if prefetch := a.want(403, chrome, "/private/a", opening, visitor, header("Sec-Purpose", "prefetch")); prefetch.body != "" {
		t.Errorf("a prefetch gets %q", prefetch.body)
	}
	testkit.Eventually(t, "the access log is whole", func() bool { return len(a.logged("handled request")) == 4 })
	var marks []string
	for _, line := range a.logged("handled request")[1:] {
		marks = append(marks, line["robots_challenge"]+line["robots_violation"])
	}
	if strings.Join(marks, ",") != "asked,pressed," || len(a.logged("robots violation")) != 1 {
		t.Errorf("marks %q, records %v", marks, a.logged("robots violation"))
	}
	for _, line := range []string{`challenges_total{result="asked"} 1`, `challenges_total{result="pressed"} 1`, "bans 0"} {
		if !a.hasMetric(line) {
			t.Errorf("no metric %s", line)
		}
	}
}

func TestMonitorOnlySaysWhoWouldBeAsked(t *testing.T) {
	a := newApplication(t)
	a.loadSite("robots_enforce monitor {\n challenge\n}")
	a.get(gptBot, "/")
	wantContent(t, a.get(chrome, "/private/a", opening), "/private/a")
	wantContent(t, a.get(chrome, "/private/a", header("Sec-Fetch-Dest", "image")), "/private/a")
	wantContent(t, a.get(chrome, "/private/a", press), "/private/a")
	testkit.Eventually(t, "both are counted", func() bool { return a.hasMetric(`challenges_total{result="asked"} 2`) })
}

func TestABrowserDoesNotWaitForTheFile(t *testing.T) {
	a, release := newApplication(t), make(chan struct{})
	a.answerRobots(func(w http.ResponseWriter, r *http.Request) {
		<-release
		answer(200, privateRules)(w, r)
	})
	a.loadSite(challengeDirective)
	wantContent(t, a.get(chrome, "/private/a", opening), "/private/a")
	close(release)
	testkit.Eventually(t, "browsers alone have brought the file in", func() bool { return a.get(chrome, "/private/a", opening).status == 403 })
}

func TestThePageIsShownWhereTheSiteServesDownloads(t *testing.T) {
	a := startChallenge(t, "header Content-Disposition attachment\n"+challengeDirective)
	if h := a.want(403, chrome, "/private/a.zip", opening).header; h.Get("Content-Disposition") != "" {
		t.Errorf("headers: %v", h)
	}
}

func TestATicketHoldsForASecondDirectiveToo(t *testing.T) {
	a := startChallenge(t, "robots_enforce {\n trap /trap\n}\n handle {\n"+challengeDirective+"\n}")
	a.get(gptBot, "/")
	wantButton(t, a.get(chrome, "/private/a", opening))
	wantContent(t, a.get(chrome, a.want(303, chrome, "/private/a", press).header.Get("Location"), opening), "/private/a")
}

func TestEveryOtherPostReachesTheBackend(t *testing.T) {
	a := startChallenge(t, challengeDirective)
	for _, body := range []string{"robots_enforce=continuE", "robots_enforce=continue&a", "a=b"} {
		wantContent(t, a.get(chrome, "/private/form", opening, form(body)), "/private/form")
		if !a.saw("POST /private/form  " + body) {
			t.Errorf("the backend saw %q", a.seen)
		}
	}
}

func TestNoTargetLeadsOffTheSiteOrIntoALoop(t *testing.T) {
	a := startChallenge(t, challengeDirective)
	a.setRobots("User-agent: *\nDisallow: /")
	clock.Advance(time.Second)
	a.get(gptBot, "/robots.txt")
	base := &url.URL{Scheme: "http", Host: "localhost"}
	random := testkit.NewRandom(11)
	for range 150 {
		target := "/" + random.Text(5, "/", "/", `\`, "%5C", "%2F", "%09", "evil.test", "@", "./", "../", "?", "&", "robots_ticket=x", "é")
		reply := a.want(303, chrome, target, press)
		pass := passIn(reply)
		for hops := 0; reply.status == http.StatusSeeOther; hops++ {
			location := reply.header.Get("Location")
			next, err := base.Parse(strings.ReplaceAll(location, `\`, "/")) // as browsers read it
			if err != nil || next.Host != base.Host || hops == 2 {
				t.Fatalf("%s: redirect %d leads to %s (%v)", target, hops+1, location, err)
			}
			reply = a.get(chrome, next.RequestURI(), opening, pass)
		}
		if reply.status == http.StatusForbidden {
			t.Errorf("%s: asked again", target)
		}
	}
}

func TestAPassIsForOneHostAndOutlivesARestart(t *testing.T) {
	a := startChallenge(t, challengeDirective)
	pressed := a.want(303, chrome, "/private/a", press)
	a.awaitCopy(host("other.test"))
	wantButton(t, a.get(chrome, pressed.header.Get("Location"), opening, passIn(pressed), host("other.test")))

	testkit.Must(t, caddy.Stop())
	a.loadSite(challengeDirective)
	a.awaitCopy()
	wantContent(t, a.get(chrome, "/private/a", opening, passIn(pressed)), "/private/a")
}

func TestAnotherKeyAsksAgainAndWarnsOnce(t *testing.T) {
	withKey := func(key string) string { return "robots_enforce {\n challenge {\n key " + key + "\n }\n}" }
	t.Setenv("CHALLENGE_KEY", "hunter2")
	a := startChallenge(t, withKey("hunter2"))
	pressed := a.want(303, chrome, "/private/a", press)
	a.loadSite(withKey("{env.CHALLENGE_KEY}"))
	wantContent(t, a.get(chrome, "/private/a", opening, passIn(pressed)), "/private/a")

	a.loadSite(withKey("hunter3"))
	a.awaitCopy()
	wantButton(t, a.get(chrome, "/private/a", opening, passIn(pressed)))
	wantContent(t, a.get(chrome, pressed.header.Get("Location"), opening), "/private/a")

	status := a.admin(http.MethodGet, "/robots_enforce/status").body
	wantText(t, status, "`key`")
	if len(a.logged("`key`")) != 1 || strings.Contains(status+a.logText(), "hunter") {
		t.Errorf("want one warning, and no key:\n%s\n%s", status, a.logText())
	}
}

func TestAStorageThatFailsLocksNobodyOut(t *testing.T) {
	a := newApplication(t)
	a.write("storage/robots_enforce/challenge", "a file, where a folder must be")
	a.loadSite(challengeDirective)
	a.awaitCopy()
	wantContent(t, a.get(chrome, "/private/a", opening, passIn(a.want(303, chrome, "/private/a", press))), "/private/a")
	a.wantWarning("challenge's key")
}

func TestTheOperatorsOwnPageAndDuration(t *testing.T) {
	a := newApplication(t)
	a.write("page.html", "<p>One moment, says {{.Host}}.{{.Form}}")
	a.loadSite("robots_enforce {\n challenge {\n always\n duration 1h\n page DIR/page.html\n }\n}")
	a.awaitCopy()
	page := a.get(chrome, "/private/a", opening, header("Sec-Fetch-Site", "same-origin"))
	wantButton(t, page)
	wantText(t, page.body, "says localhost.")
	wantText(t, a.get(chrome, "/private/a", press).header.Get("Set-Cookie"), "Max-Age=3600;")

	a.write("broken.html", "<p>No button")
	for option, want := range map[string]string{"page DIR/broken.html": "{{.Form}}", "page DIR/none": "none", "key {env.NOT_SET}": "variable is set", "key {envv.X}": "spelling"} {
		err := a.tryLoad("", proxySite("robots_enforce {\n challenge {\n"+option+"\n}\n}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", option, err)
		}
	}
}

func TestThePressLiftsTheTrapsBan(t *testing.T) {
	a := startChallenge(t, "robots_enforce {\n trap /trap\n}")
	office := from("203.0.113.1")
	for target, back := range map[string]string{"/trap/a?b": "/", "/page?b": "/page?b"} {
		wantButton(t, a.get(chrome, "/trap", opening, office))
		wantButton(t, a.get(chrome, target, opening, office))
		a.want(403, "curl/8", "/", office)

		pressed := a.want(303, chrome, target, press, office)
		wantContent(t, a.get(chrome, pressed.header.Get("Location"), opening, office), back)
		a.want(200, "curl/8", "/", office)

		// A scraper at the same address cannot shut out someone who has pressed.
		a.want(403, chrome, "/trap", office)
		wantContent(t, a.get(chrome, "/private/a", opening, office, passIn(pressed)), "/private/a")
	}
}
