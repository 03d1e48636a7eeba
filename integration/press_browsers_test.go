package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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
func withEachSetting(t *testing.T, open func(testing.TB, browsertest.Settings) browsertest.Browser, test func(person)) {
	t.Helper()
	for _, s := range []browsertest.Settings{{}, {NoScripts: true}, {NoCookies: true}, {NoScripts: true, NoCookies: true}} {
		t.Run(fmt.Sprintf("scripts=%t,cookies=%t", !s.NoScripts, !s.NoCookies), func(t *testing.T) { test(person{open(t, s), s, t}) })
	}
}

func inEachBrowser(t *testing.T, test func(person)) {
	t.Helper()
	t.Run("Chromium", func(t *testing.T) { withEachSetting(t, chromiumWith, test) })
	t.Run("Firefox", func(t *testing.T) { withEachSetting(t, browsertest.OpenFirefox, test) })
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
func testAPress(p person) {
	t := p.t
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
		a.loadSite(strictPolicy + challengeDirective)
		visit := func(target string) {
			clock.Advance(8 * 24 * time.Hour) // ends the last visit's pass
			a.awaitCopy(host(name + ":" + a.port))
			p.Open(linkingTo(site + target))
			p.click("a")
			testkit.Eventually(t, "the button has the focus", func() bool { return p.Eval("document.activeElement.tagName") == "BUTTON" })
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
		p.Reload()
		p.sees("again")

		visit("/private/back")
		p.sees("outside")

		visit("/private/a.zip")
		testkit.Eventually(t, "the file is sent", func() bool { return downloads.Load() == 1 })
		if p.NoScripts {
			p.sees("press the button") // only a script could change it, so this shows that none has run
		} else if p.sees("look in your downloads"); strings.Contains(p.Eval("document.body.innerText"), "asks you to press") {
			t.Error("the page still says to press")
		}
		if a.saw("robots_") {
			t.Errorf("the backend saw %q", a.seen)
		}
	}
}

// startBalancer sends a visitor's requests to the nodes in turn, and returns its port.
func startBalancer(t *testing.T, visitor string, nodes ...*node) string {
	t.Helper()
	var turn atomic.Int64
	routes := http.NewServeMux()
	routes.HandleFunc("/favicon.ico", http.NotFound) // it comes at any time, and must not take a turn
	routes.Handle("/", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", nodes[int(turn.Add(1)-1)%len(nodes)].address()
		r.Out.Header.Set("X-Forwarded-For", visitor)
	}})
	balancer := httptest.NewServer(routes)
	t.Cleanup(balancer.Close)
	return strings.TrimPrefix(balancer.URL, "http://127.0.0.1:")
}

func TestOnePressGetsInThoughTheNodesHaveDifferentKeys(t *testing.T) {
	const visitor = "203.0.113.1"
	const page = "\n header /private/* Content-Type text/html\n respond /private/* `<p>page {path} <a href={path}x>next</a>`"
	for name, options := range map[string]string{
		"always":             "challenge {\n always\n }",
		"trap without Redis": "trap /trap\n store redis redis://127.0.0.1:" + testkit.FreePort(t),
	} {
		t.Run(name, func(t *testing.T) {
			directive := "robots_enforce {\n" + options + "\n}" + page
			a, b := startNode(t, directive), startNode(t, directive)
			withEachSetting(t, chromiumWith, func(p person) {
				t := p.t
				// On localhost, the node that takes the press gets the ticket too, and the other gets the clean address.
				for name, turns := range map[string][]*node{"site.test": {a, b}, "localhost": {b, a, a}} {
					site := name + ":" + startBalancer(t, visitor, turns...)
					for _, n := range []*node{a, b} {
						n.awaitCopy(host(site))
						n.get(chrome, "/trap", host(site), from(visitor))
					}
					p.Open("http://" + site + "/private/a")
					p.click("button")
					p.sees("page /private/a ")
					for path := "/private/ax"; !p.NoCookies && path != "/private/axxxx"; path += "x" {
						p.click("a")
						p.sees("page " + path + " ")
					}
				}
			})
		})
	}
}

func TestTheTrapAndABanSayWhatHappened(t *testing.T) { inEachBrowser(t, testTheTrapsPages) }

func testTheTrapsPages(p person) {
	t := p.t
	a := newApplication(t)
	a.serve("/post", "text/html", `<p>a post <a href=/trap>Look</a>`)
	a.load("", proxySite("robots_enforce {\n trap /trap\n}"))
	site := "http://localhost:" + a.port

	a.want(403, chrome, "/trap")
	p.Open(site + "/page")
	p.sees("has blocked your network")
	p.click("button")
	p.sees("content of /page")

	clock.Advance(8 * 24 * time.Hour) // ends the pass
	p.Open(site + "/post")
	p.click("a")
	p.sees("go to the home page")
	a.want(403, "curl/8", "/")
	p.click("button")
	p.sees("content of /\n")
	a.want(200, "curl/8", "/")

	p.Back()
	switch {
	case !p.NoScripts:
		p.sees("a post")
	case p.NoCookies:
		p.sees("This link is a trap")
	default:
		testkit.Eventually(t, "the trap has loaded", func() bool { return p.Eval("location.pathname + document.readyState") == "/trapcomplete" })
	}
	a.want(200, "curl/8", "/")
}

func TestAServiceWorkersNavigationGetsTheButton(t *testing.T) {
	p, a := person{Browser: chromiumWith(t, browsertest.Settings{}), t: t}, newApplication(t)
	a.serve("/worker.js", "text/javascript", `onactivate = () => clients.claim(); onfetch = event => event.respondWith(fetch(event.request))`)
	a.serve("/app", "text/html", `<body><script>
		navigator.serviceWorker.oncontrollerchange = () => document.body.append('installed')
		navigator.serviceWorker.register('/worker.js')</script>`)
	a.load("", proxySite("robots_enforce {\n trap /trap\n}"))
	p.Open("http://localhost:" + a.port + "/app")
	p.sees("installed")

	a.want(403, chrome, "/trap")
	p.Open("http://localhost:" + a.port + "/page")
	p.click("button")
	p.sees("content of /page")
	wantText(t, a.logText(), `"Sec-Fetch-Dest":["empty"]`)
}

func TestTheBusyPagesInChromium(t *testing.T) {
	outside, linkingTo := startOutside(t)
	withEachSetting(t, chromiumWith, func(p person) {
		t := p.t
		b := startBusy(t, capacityOf(1, "500ms", "exempt path /favicon.ico"))
		b.serve("/write", "text/html", `<p>Write<form method=post action=/send><button name=text value=hello>Send</button></form>`)
		wantNoButton := func() {
			if count := p.Eval("String(document.querySelectorAll('button').length)"); count != "0" {
				t.Errorf("%s buttons", count)
			}
		}

		b.hold()
		p.Open(linkingTo("http://localhost:" + b.port + "/write"))
		p.click("a")
		p.sees("go ahead of automated traffic")
		p.click("button")
		p.sees("reload this page to try again")
		wantNoButton()
		b.release()
		p.Reload()
		p.sees("Write")
		if !b.saw("GET /write " + outside + "/ ") {
			t.Errorf("the visit does not come from outside: %q", b.seen)
		}

		b.hold()
		p.click("button")
		p.sees("your form was not sent")
		wantNoButton()
		b.release()
		p.Reload()
		p.sees("content of /send")
		b.mu.Lock()
		defer b.mu.Unlock()
		if sent := strings.Count(strings.Join(b.seen, "\n"), "text=hello"); sent != 1 {
			t.Errorf("the form arrived %d times", sent)
		}
	})
}
