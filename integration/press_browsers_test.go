package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
)

// person uses a real browser.
type person struct {
	browsertest.Browser
	browsertest.Settings
	t *testing.T
}

func (p person) click(selector string) { browsertest.ClickOn(p.t, p, selector) }

func (p person) sees(text string) {
	p.t.Helper()
	browsertest.Await(p.t, p, text)
}

func chromiumWith(tb testing.TB, s browsertest.Settings) browsertest.Browser {
	tb.Helper()
	return browsertest.OpenChromium(tb, chrome, s)
}

// withEachSetting runs a test with and without scripts and cookies.
func withEachSetting(t *testing.T, open func(testing.TB, browsertest.Settings) browsertest.Browser, test func(*testing.T, person)) {
	t.Helper()
	for _, s := range []browsertest.Settings{{}, {NoScripts: true}, {NoCookies: true}, {NoScripts: true, NoCookies: true}} {
		t.Run(fmt.Sprintf("scripts=%t,cookies=%t", !s.NoScripts, !s.NoCookies), func(t *testing.T) { test(t, person{open(t, s), s, t}) })
	}
}

// startOutside starts another site, and returns a function that gives the address of its page with a link.
func startOutside(t *testing.T) (origin string, linkingTo func(string) string) {
	t.Helper()
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><p>outside <a href="%s">link</a>`, r.FormValue("to"))
	}))
	t.Cleanup(outside.Close)
	return outside.URL, func(address string) string { return outside.URL + "/post?to=" + url.QueryEscape(address) }
}

func TestAPressInChromium(t *testing.T) { withEachSetting(t, chromiumWith, testAPress) }
func TestAPressInFirefox(t *testing.T)  { withEachSetting(t, browsertest.OpenFirefox, testAPress) }

// testAPress follows links from outside to a page, to a route that leads back to its Referer, and to a download.
func testAPress(t *testing.T, p person) {
	outside, linkingTo := startOutside(t)
	for _, name := range []string{"localhost", "site.test"} {
		a := newApplication(t)
		var downloads atomic.Int64
		a.routes.HandleFunc("/private/source", func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `<!doctype html><p>from [%s] [%s] <a href="%s">again</a>`, r.Header.Get("Sec-Fetch-Site"), r.Referer(), r.RequestURI)
		})
		a.routes.HandleFunc("/private/back", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.Referer(), http.StatusFound) })
		a.routes.HandleFunc("/private/a.zip", func(w http.ResponseWriter, _ *http.Request) {
			downloads.Add(1)
			w.Header().Set("Content-Disposition", "attachment")
			fmt.Fprint(w, "PK\x03\x04")
		})
		site := "http://" + name + ":" + a.port
		// Each visit starts without a pass.
		visit := func(target string) {
			a.loadSite(strictPolicy + "robots_enforce {\n challenge {\n key " + target + "\n }\n}")
			a.awaitCopy(host(name + ":" + a.port))
			p.Open(linkingTo(site + target))
			p.click("a")
			p.click("button")
		}
		says := func(fetchSite, referrer string) string {
			if name != "localhost" {
				fetchSite = ""
			}
			return fmt.Sprintf("from [%s] [%s]", fetchSite, referrer)
		}

		visit("/private/source?a=b%2Fc#L7")
		p.sees(says("cross-site", outside+"/"))
		if address := p.Eval("location.href"); !strings.HasSuffix(address, "#L7") || strings.Contains(address, "robots_ticket") != p.NoCookies {
			t.Errorf("the address is %s", address)
		}
		if !p.NoScripts {
			p.Back()
			p.sees("outside")
		}

		visit("/private/source?second")
		p.sees(says("cross-site", outside+"/"))
		p.click("a")
		p.sees(says("same-origin", site+"/private/source?second"))

		visit("/private/back")
		p.sees("outside")

		visit("/private/a.zip")
		testkit.Eventually(t, "the file is sent", func() bool { return downloads.Load() == 1 })
		if p.NoScripts {
			p.sees("press the button") // only a script could change it, so this shows that none has run
		} else if p.sees("look in your downloads"); strings.Contains(p.Eval("document.body.innerText"), "press the button") {
			t.Error("the page still says to press")
		}
		if a.saw("robots_") {
			t.Errorf("the backend saw %q", a.seen)
		}
	}
}
