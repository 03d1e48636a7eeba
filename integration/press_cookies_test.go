package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
)

// serveCookies adds a page that shows which of the application's cookies came, and a route that redirects to it.
func (a *application) serveCookies(folder string) {
	a.routes.HandleFunc(folder+"/show", func(w http.ResponseWriter, r *http.Request) {
		var names []string
		for _, cookie := range r.Cookies() {
			if !strings.HasPrefix(cookie.Name, "robots_") {
				names = append(names, cookie.Name)
			}
		}
		slices.Sort(names)
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprintf(w, `<!doctype html><p>%s has %v <a href="%s">link</a>`, r.FormValue("n"), names, r.FormValue("next"))
	})
	// As the end of a sign-in does, it sets a cookie that the next page needs.
	a.routes.HandleFunc(folder+"/hop", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "new", Value: "1", Path: "/", SameSite: http.SameSiteLaxMode})
		http.Redirect(w, r, "/open/show?"+r.URL.RawQuery, http.StatusFound)
	})
}

func logIn(w http.ResponseWriter, _ *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: "lax", Value: "1", SameSite: http.SameSiteLaxMode})
	http.SetCookie(w, &http.Cookie{Name: "strict", Value: "1", SameSite: http.SameSiteStrictMode})
	fmt.Fprint(w, `<!doctype html><p><a href="/private/show?n=inside">link</a>`)
}

func TestAPressSendsNoCookieThatTheArrivalLacked(t *testing.T) {
	for name, open := range map[string]func(testing.TB, browsertest.Settings) browsertest.Browser{
		"Chromium": chromiumWith, "Firefox": browsertest.OpenFirefox,
	} {
		for _, s := range []browsertest.Settings{{}, {NoScripts: true}} {
			t.Run(fmt.Sprintf("%s,scripts=%t", name, !s.NoScripts), func(t *testing.T) { testCookiesAfterAPress(person{open(t, s), s, t}) })
		}
	}
}

func testCookiesAfterAPress(p person) {
	_, linkingTo := startOutside(p.t)
	for _, name := range []string{"localhost", "site.test"} {
		a := newApplication(p.t)
		a.serveCookies("/open")
		a.serveCookies("/private")
		a.routes.HandleFunc("/login", logIn)
		a.loadSite("header Referrer-Policy no-referrer\nrobots_enforce {\n challenge {\n always\n }\n}")
		site := "http://" + name + ":" + a.port
		follow := func(page string) {
			clock.Advance(8 * 24 * time.Hour) // ends the last visit's pass
			a.awaitCopy(host(name + ":" + a.port))
			p.Open(page)
			p.click("a")
			p.click("button")
		}

		follow(site + "/login")
		p.sees("inside has [lax strict]")

		follow(linkingTo(site + "/private/show?n=outside&next=?n=own"))
		p.sees("outside has [lax]")
		p.Reload()
		p.sees("outside has [lax]")
		p.click("a")
		p.sees("own has [lax strict]")
		p.Back()
		p.sees("outside has [lax]")

		follow(linkingTo(site + "/private/hop?n=redirect&next=?n=own"))
		p.sees("redirect has [lax new]")
		p.click("a")
		p.sees("own has [lax new strict]")
		if a.saw("robots_") {
			p.t.Errorf("the backend saw %q", a.seen)
		}
	}
}

func TestAnOperatorsOwnButtonSendsNoStrictCookieEither(t *testing.T) {
	const ownForm = `<form method="post"><button name="robots_enforce" value="continue">Come in</button></form>`
	_, linkingTo := startOutside(t)
	p, a := person{Browser: chromiumWith(t, browsertest.Settings{}), t: t}, newApplication(t)
	a.serveCookies("/private")
	a.routes.HandleFunc("/login", logIn)
	for _, page := range []string{ownForm, ownForm + "<div hidden>{{.Form}}</div>"} {
		clock.Advance(8 * 24 * time.Hour) // ends the last visit's pass
		a.write("page.html", page)
		a.loadSite("robots_enforce {\n challenge {\n page DIR/page.html\n }\n}")
		a.awaitCopy()
		p.Open("http://localhost:" + a.port + "/login")
		p.Open(linkingTo("http://localhost:" + a.port + "/private/show?n=outside"))
		p.click("a")
		p.click("button")
		p.sees("outside has [lax]")
	}
}
