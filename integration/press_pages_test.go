package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
)

func TestAnOperatorsBanSaysWhatIsTrueAndAPressOpensTheWholePage(t *testing.T) {
	inEachBrowser(t, func(p person) {
		a := newApplication(p.t)
		a.serve("/a.svg", "image/svg+xml", `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>`)
		a.serve("/a.css", "text/css", `@import "/b.css";`)
		a.serve("/b.css", "text/css", "body { color: rgb(1, 2, 3) }")
		a.serve("/page", "text/html", `<!doctype html><meta name=referrer content=no-referrer><link rel=stylesheet href=/a.css><img src=/a.svg>an article`)
		a.load("", proxySite("robots_enforce {\n ban\n}"))
		a.admin(http.MethodPost, "/robots_enforce/bans/127.0.0.1")

		for _, name := range []string{"localhost", "site.test"} {
			p.Open("http://" + name + ":" + a.port + "/page")
			p.sees("continue in this browser")
			if text := p.Eval("document.body.innerText"); strings.Contains(text, "automated") || strings.Contains(text, "lift") {
				p.t.Errorf("the page says %q", text)
			}
			p.click("button")
			p.sees("an article")
			if parts := p.Eval("document.images[0].naturalWidth + ' ' + getComputedStyle(document.body).color"); parts != "7 rgb(1, 2, 3)" {
				p.t.Errorf("%s: the image's width and the text's colour are %s", name, parts)
			}
		}
		a.want(403, "curl/8", "/a.svg")
	})
}

func TestAfterAStopTheButtonStillWorks(t *testing.T) {
	test := func(p person) {
		a := newApplication(p.t)
		var requests atomic.Int64
		a.routes.HandleFunc("/private/slow", func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 {
				<-r.Context().Done()
			}
			fmt.Fprint(w, "<!doctype html><p>at last")
		})
		a.loadSite(challengeDirective)
		a.awaitCopy(host("localhost:" + a.port))

		p.Open("http://localhost:" + a.port + "/private/slow")
		p.Eval("setTimeout(() => document.querySelector('button').click())") // a driver's own click would wait for the page
		testkit.Eventually(p.t, "the page is being made", func() bool { return requests.Load() == 1 })
		p.Stop()
		p.sees("press the button again")
		p.click("button")
		p.sees("at last")
	}
	for _, s := range []browsertest.Settings{{}, {NoCookies: true}} {
		t.Run(fmt.Sprint("Chromium,cookies=", !s.NoCookies), func(t *testing.T) { test(person{chromiumWith(t, s), s, t}) })
		t.Run(fmt.Sprint("Firefox,cookies=", !s.NoCookies), func(t *testing.T) { test(person{browsertest.OpenFirefox(t, s), s, t}) })
	}
}

func TestWhateverTheTemplateAVisitorLearnsThatAFormWasNotSent(t *testing.T) {
	browser := chromiumWith(t, browsertest.Settings{})
	for name, text := range map[string]string{
		"reason as a class": `<body class="{{.Reason}}"><p>Thank you.{{.Form}}`,
		"words in the head": `<title>{{.Why}}</title><p>Thank you.{{.Form}}`,
		"no form":           `<html><body><p>Thank you.{{if ne .Reason "busy_form"}}{{.Form}}{{end}}</body></html>`,
	} {
		t.Run(name, func(t *testing.T) {
			p, files := person{Browser: browser, t: t}, newServer(t)
			files.write("page.html", text)
			b := startBusy(t, capacityOf(1, "100ms", "exempt path /favicon.ico\n page "+files.dir+"/page.html"))
			b.serve("/write", "text/html", `<form method=post action=/send><button name=text value=hello>Send</button></form>`)
			p.Open("http://localhost:" + b.port + "/write")
			b.hold()
			p.click("button")
			p.sees("your form was not sent")
			b.release()
		})
	}
}
