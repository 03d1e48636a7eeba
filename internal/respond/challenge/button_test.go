package challenge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const formType = "application/x-www-form-urlencoded"

func newButton(secret string) *Button { return &Button{Keys: FixedKeys(secret), PassFor: time.Hour} }

// request returns a request with headers, which come as names and values. An empty value stands for none.
func request(method, uri, body string, headers ...string) Request {
	r := httptest.NewRequest(method, uri, strings.NewReader(body))
	r.Header.Set("Content-Type", formType)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Del(headers[i])
		if headers[i+1] != "" {
			r.Header.Set(headers[i], headers[i+1])
		}
	}
	target, ticket := CutTicket(uri)
	return Request{HTTP: r, Time: noon, Origin: site, Target: target, Ticket: ticket}
}

// fromOwnPage is what a browser sends after a press on /a.
func fromOwnPage(uri string, headers ...string) Request {
	own := []string{"Sec-Fetch-Dest", "document", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Site", "same-origin", "Referer", "https://site.test/a"}
	return request(http.MethodGet, uri, "", append(own, headers...)...)
}

// jar is what a browser sends from the site's own page.
const jar = `lax=1; strict=2; twice=3; twice=4; {odd}="a b"; nameless`

// press opens /a with the headers, and sends the page's form with the jar.
func press(t *testing.T, b *Button, headers ...string) (ticketed, pass string) {
	t.Helper()
	page := httptest.NewRecorder()
	testkit.Must(t, DefaultPage().Serve(page, request(http.MethodGet, "/a", "", headers...).HTTP, Challenge, site.Host))
	var fields []string
	for _, input := range regexp.MustCompile(`name="(\w+)" value="(.*?)"`).FindAllStringSubmatch(page.Body.String(), -1) {
		fields = append(fields, input[1]+"="+input[2])
	}
	r := request(http.MethodPost, "/a", strings.Join(fields, "&"), "Cookie", jar)
	p, ok := ReadPress(r)
	if !ok || !MayConcern(r.HTTP, r.Target) {
		t.Fatalf("%q is no press", fields)
	}
	answer := http.Header{}
	b.Answer(answer, r, p)
	return answer.Get("Location"), cookieIn(answer)
}

func cookieIn(answer http.Header) string {
	cookie, _, _ := strings.Cut(answer.Get("Set-Cookie"), ";")
	return cookie
}

func check(b *Button, r Request) Proof {
	_, p := b.Check(httptest.NewRecorder(), r)
	return p
}

func source(r Request) string { return r.HTTP.Header.Get("Sec-Fetch-Site") + " " + r.HTTP.Referer() }

func TestOnlyTheFormsOwnPostIsAPress(t *testing.T) {
	for _, c := range []struct {
		method, contentType, body string
		want                      bool
	}{
		{http.MethodPost, formType, pressBody, true},
		{http.MethodPost, formType + "; charset=UTF-8", pressBody, true},
		{http.MethodPost, formType, pressBody + arrivalParam + strings.Repeat("A", maxArrival), true},
		{http.MethodPut, formType, pressBody, false},
		{http.MethodPost, "text/plain", pressBody, false},
		{http.MethodPost, formType, "", false},
		{http.MethodPost, formType, pressBody + "&a=b", false},
		{http.MethodPost, formType, pressBody + arrivalParam + "AAAA&a=b", false},
		{http.MethodPost, formType, pressBody + arrivalParam + strings.Repeat("A", 2*maxPress), false},
		{http.MethodPost, formType, strings.Repeat("a", len(pressBody)), false},
	} {
		for _, chunked := range []bool{false, true} {
			r := request(c.method, "/", c.body, "Content-Type", c.contentType)
			if chunked {
				r.HTTP.ContentLength = -1
			}
			_, got := ReadPress(r)
			if rest, err := io.ReadAll(r.HTTP.Body); got != c.want || string(rest) != c.body || err != nil {
				t.Errorf("%+v, chunked %v: %v, and the body is then %q, %v", c, chunked, got, rest, err)
			}
		}
	}
}

func TestTheFirstRequestAfterAPressSaysWhereTheVisitorCameFrom(t *testing.T) {
	b := newButton("secret")
	for _, c := range []struct{ site, referrer, want string }{
		{"cross-site", "https://outside.test:8443/post?id=1", "cross-site https://outside.test:8443/"},
		{"cross-site", "android-app://com.example.mail/", "cross-site android-app://com.example.mail/"},
		{"cross-site", "", "cross-site "},
		{"same-site", "https://blog.site.test/", "same-site https://blog.site.test/"},
		{"same-origin", "https://site.test/list", "same-origin https://site.test/"},
		{"none", "", "none "},
		{"", "", "cross-site "},
		{`"><script>`, "https://a\x00b/", "cross-site "},
		{"none", "https://" + strings.Repeat("a", maxArrival), "cross-site "},
	} {
		ticketed, pass := press(t, b, "Sec-Fetch-Site", c.site, "Referer", c.referrer, "Cookie", jar)

		withoutCookies := fromOwnPage(ticketed)
		if p := check(b, withoutCookies); !p.Pressed || p.DropsTicket || source(withoutCookies) != c.want {
			t.Errorf("%+v, without cookies: %+v, %q", c, p, source(withoutCookies))
		}

		hop, redirect := fromOwnPage(ticketed, "Cookie", pass), http.Header{}
		if p := check(b, hop); !p.DropsTicket {
			t.Fatalf("%+v: %+v", c, p)
		}
		DropTicket(redirect, hop)
		clean, response := fromOwnPage(redirect.Get("Location"), "Cookie", pass+"; "+cookieIn(redirect)), httptest.NewRecorder()
		concerns := MayConcern(clean.HTTP, clean.Target)
		if _, p := b.Check(response, clean); !concerns || !p.Pressed || source(clean) != c.want {
			t.Errorf("%+v, with cookies: %q", c, source(clean))
		}
		if cookie := response.Header().Get("Set-Cookie"); !strings.HasPrefix(cookie, "robots_from=; Path=/; Max-Age=0") {
			t.Errorf("the arrival is not deleted: %q", cookie)
		}
	}
}

func TestAnArrivalChangesNoOtherRequest(t *testing.T) {
	b := newButton("secret")
	ticketed, pass := press(t, b, "Sec-Fetch-Site", "none", "Referer", "https://partner.test/")
	form := fromOwnPage(ticketed)
	form.HTTP.Method = http.MethodPost
	for name, r := range map[string]Request{
		"another site's link to the ticket": fromOwnPage(ticketed, "Sec-Fetch-Site", "cross-site", "Referer", "https://evil.test/"),
		"the page's own fetch":              fromOwnPage(ticketed, "Sec-Fetch-Mode", "cors"),
		"the page's own form":               form,
		"an icon over plain HTTP":           request(http.MethodGet, "/favicon.ico", "", "Referer", "http://site.test/a", "Cookie", pass+"; robots_from="+digest("/a")),
		"another page, after a Stop":        fromOwnPage("/b", "Cookie", pass+"; robots_from="+digest("/a")),
		"a later link":                      fromOwnPage("/a", "Cookie", pass),
	} {
		before := source(r)
		if check(b, r); source(r) != before {
			t.Errorf("%s: %q became %q", name, before, source(r))
		}
	}
}

func TestWhatATokenOfAnotherKeyOpens(t *testing.T) {
	b, other := newButton("secret"), newButton("other")
	ticketed, pass := press(t, other)
	outside := []string{"Sec-Fetch-Site", "none", "Referer", ""}
	tomorrow := noon.Add(24 * time.Hour)
	for name, c := range map[string]struct {
		r    Request
		want bool
	}{
		"a ticket":                        {fromOwnPage(ticketed, outside...), true},
		"a pass on the site":              {fromOwnPage("/b", "Cookie", pass, "Referer", ""), true},
		"the same over plain HTTP":        {fromOwnPage("/b", "Cookie", pass, "Sec-Fetch-Site", ""), true},
		"a pass that replaced its ticket": {fromOwnPage("/a", append(outside, "Cookie", pass+"; robots_from="+digest("/a"))...), true},
		"a pass from outside":             {fromOwnPage("/b", append(outside, "Cookie", pass)...), false},
		"a ticket that lasts too long":    {fromOwnPage(other.Keys.withTicket(tomorrow, site, "/a", "")), false},
		"a pass that lasts too long":      {fromOwnPage("/b", "Cookie", passCookie+"="+newPass(other.Keys, tomorrow)), false},
	} {
		if p := check(b, c.r); p.Pressed != c.want || p.Pass != (Pass{}) || p.DropsTicket {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestOnlyATextBrowserKeepsTheTicketBesideItsPass(t *testing.T) {
	b := newButton("secret")
	ticketed, pass := press(t, b, "Cookie", jar)
	for header, want := range map[string]bool{"Sec-Fetch-Dest": true, "Upgrade-Insecure-Requests": true, "Accept": false} {
		if p := check(b, request(http.MethodGet, ticketed, "", "Cookie", pass, header, "1")); p.DropsTicket != want {
			t.Errorf("with %s: %+v", header, p)
		}
	}
}

func TestATicketsArrivalIsSigned(t *testing.T) {
	b := newButton("secret")
	ticketed, _ := press(t, b)
	for _, added := range []string{"AAAA", "A", "%0A"} {
		if p := check(b, fromOwnPage(ticketed+added)); p.TicketState != Invalid {
			t.Errorf("with %s: %+v", added, p)
		}
	}
}

func TestAPressAddsNoCookieToAnArrivalFromAnotherSite(t *testing.T) {
	b := newButton("secret")
	const lax = `lax=1; {odd}="a b"`
	for _, c := range []struct{ site, carried, want string }{
		{"cross-site", lax, lax},
		{"cross-site", "lax=old", "lax=1"},
		{"cross-site", "lax=1; twice=3", "lax=1"},
		{"cross-site", jar, jar},
		{"cross-site", "", ""},
		{"", lax, lax},
		{"", "", ""},
		// These arrivals had every cookie. One that has come since is no SameSite=Strict cookie.
		{"same-origin", lax, jar},
		{"same-site", lax, jar},
		{"none", lax, jar},
	} {
		ticketed, _ := press(t, b, "Sec-Fetch-Site", c.site, "Cookie", c.carried)
		r := fromOwnPage(ticketed, "Cookie", jar)
		if check(b, r); r.HTTP.Header.Get("Cookie") != c.want {
			t.Errorf("%+v: %q", c, r.HTTP.Header["Cookie"])
		}
	}
}

func TestAnotherSiteCannotTakeCookiesAwayWithATicket(t *testing.T) {
	b := newButton("secret")
	ticketed, _ := press(t, b, "Sec-Fetch-Site", "cross-site")
	r := fromOwnPage(ticketed, "Cookie", "lax=1", "Sec-Fetch-Site", "cross-site")
	if check(b, r); r.HTTP.Header.Get("Cookie") != "lax=1" {
		t.Errorf("%q", r.HTTP.Header["Cookie"])
	}
}

func TestTheLongestArrivalStillFitsATicket(t *testing.T) {
	b := newButton("secret")
	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprint("c", i, "=1"))
	}
	header := http.Header{"Cookie": many, "Referer": {"https://" + strings.Repeat("a", maxSource-len(" https://"))}}
	from := arrivalOf(header).withholding(cookieNamesOf(header))
	if p := check(b, fromOwnPage(b.Keys.withTicket(noon, site, "/a", from))); p.TicketState != Valid || len(from) < maxArrival-4 {
		t.Errorf("%d bytes: %+v", len(from), p)
	}
}

func TestTheArrivalFollowsOnlyRedirectsWithinTheSite(t *testing.T) {
	b := newButton("secret")
	ticketed, _ := press(t, b, "Sec-Fetch-Site", "cross-site")
	for next, want := range map[string]bool{"b": true, "/b?c": true, "https://" + site.Host + ":8443/b": true, "https://other.test/b": false} {
		response := httptest.NewRecorder()
		w, _ := b.Check(response, fromOwnPage(ticketed))
		w.Header().Set("Location", next)
		w.WriteHeader(http.StatusFound)
		r := fromOwnPage("/b", "Cookie", "strict=2; "+cookieIn(response.Header()))
		if check(b, r); strings.Contains(r.HTTP.Header.Get("Cookie"), "strict") == want {
			t.Errorf("after a redirect to %s: %q", next, r.HTTP.Header["Cookie"])
		}
	}
}

func TestAnArrivalMakesATypedAddressNoMoreTrusted(t *testing.T) {
	b := newButton("secret")
	for arrived, want := range map[string]string{"cross-site": "cross-site", "same-origin": "none", "same-site": "none"} {
		ticketed, _ := press(t, b, "Sec-Fetch-Site", arrived)
		r := fromOwnPage(ticketed, "Sec-Fetch-Site", "none")
		if check(b, r); r.HTTP.Header.Get("Sec-Fetch-Site") != want {
			t.Errorf("%s became %s", arrived, source(r))
		}
	}
}

func TestWithoutTheScriptATicketThatWithholdsCookiesStays(t *testing.T) {
	b := newButton("secret")
	ticketed, pass := press(t, b, "Sec-Fetch-Site", "cross-site")
	for _, byScript := range []bool{false, true} {
		r := fromOwnPage(ticketed, "Cookie", pass)
		r.ReferrerTicket.Found = byScript
		if p := check(b, r); p.DropsTicket != byScript {
			t.Errorf("by script %t: %+v", byScript, p)
		}
	}
}
