package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/net/websocket"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
)

// strictPolicy forbids forms and styles. With -Server beside it, Caddy sets it after our handler has run.
const strictPolicy = "header {\n Content-Security-Policy \"default-src 'none'; form-action 'none'\"\n -Server\n}\n"

// tab is a tab of Chromium. It sends Sec-Fetch headers to localhost, but not to site.test over plain HTTP.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openChromium(t *testing.T) tab {
	t.Helper()
	return tab{t, browsertest.Chromium(t, chromedp.UserAgent(chrome), chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1"))}
}

func (b tab) another() tab {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.t.Cleanup(cancel)
	return tab{b.t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(script string) string {
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](script)) // it fails while a page loads
	return value
}

func (b tab) await(text string) {
	b.t.Helper()
	testkit.Eventually(b.t, "the page says "+text, func() bool { return strings.Contains(b.eval("document.body.innerText"), text) })
}

func (b tab) click(selector string) { b.eval("document.querySelector('" + selector + "').click()") }

// pressEnter uses the keyboard alone, so the button must have the focus.
func (b tab) pressEnter() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	testkit.Must(b.t, err)
	testkit.Eventually(b.t, "the button has the focus", func() bool { return b.eval("document.activeElement.tagName") == "BUTTON" })
	b.do(chromedp.KeyEvent(kb.Enter))
}

func TestChromiumGetsInWithOnePress(t *testing.T) {
	for _, c := range []struct {
		host             string
		scripts, cookies bool
	}{{"localhost", true, true}, {"localhost", false, false}, {"site.test", false, true}, {"site.test", true, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			b, a := openChromium(t), newApplication(t)
			a.loadSite(strictPolicy + challengeDirective)
			site := c.host + ":" + a.port
			a.awaitCopy(host(site))
			_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !c.scripts})
			testkit.Must(t, err)
			if !c.cookies {
				a.loadSite("request_header -Cookie\n" + strictPolicy + "route {\n" + challengeDirective + "\n}")
			}

			b.do(chromedp.Navigate("http://"+site+"/open"), chromedp.Navigate("http://"+site+"/private/a?b=c%2Fd#L7"))
			if align := b.eval("getComputedStyle(document.querySelector('main')).textAlign"); align != "center" {
				t.Errorf("the page has lost its style: %q", align)
			}
			b.pressEnter()
			b.await("content of /private/a?b=c%2Fd\n")
			address := b.eval("location.href")
			keepsTicket := !c.cookies
			if !strings.HasSuffix(address, "#L7") || strings.Contains(address, "robots_ticket") != keepsTicket {
				t.Errorf("the address is %s", address)
			}

			b.do(chromedp.Reload())
			b.await("content of /private/a")
			b.click("a")
			b.await("content of /private/next")
			b.eval("history.back()")
			b.await("content of /private/a")
			if a.saw("robots_") {
				t.Errorf("the backend saw %q", a.seen)
			}
		})
	}
}

func TestTwoTabsAndOneLeftOpenForAWeek(t *testing.T) {
	first, a := openChromium(t), startChallenge(t, challengeDirective)
	second, third := first.another(), first.another()
	for i, b := range []tab{first, second, third} {
		b.do(chromedp.Navigate(fmt.Sprintf("http://localhost:%s/private/%d", a.port, i)))
	}
	second.pressEnter()
	second.await("content of /private/1")
	first.do(chromedp.Reload())
	first.await("content of /private/0")

	clock.Advance(8 * 24 * time.Hour)
	third.pressEnter()
	third.await("content of /private/2")
}

// Nobody presses here, and the pass is never set: the page's own requests must need none.
func TestAPagesOwnRequestsWorkWhereEverythingIsDisallowed(t *testing.T) {
	b := openChromium(t)
	for _, name := range []string{"localhost", "site.test"} {
		a := newApplication(t)
		a.setRobots("User-agent: *\nDisallow: /\nAllow: /start")
		a.serve("/a.svg", "image/svg+xml", `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>`)
		a.serve("/a.css", "text/css", "body { color: rgb(1, 2, 3) }")
		a.serve("/a.js", "text/javascript", "ran = 'script'")
		a.serve("/events", "text/event-stream", "data: event\n\n")
		a.routes.HandleFunc("/a.wav", func(w http.ResponseWriter, r *http.Request) {
			const header = "RIFF\x24\x40\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00data\x00\x40\x00\x00"
			http.ServeContent(w, r, "a.wav", time.Time{}, strings.NewReader(header+strings.Repeat("\x80", 0x4000)))
		})
		a.routes.Handle("/socket", websocket.Handler(func(conn *websocket.Conn) { _ = websocket.Message.Send(conn, "socket") }))
		a.serve("/start", "text/html", `<!doctype html><link rel=stylesheet href=/a.css><script src=/a.js></script><img src=/a.svg>
			<form method=post action=/form><button name=a value=b>Send</button></form><script>
			const once = (target, type) => new Promise(done => target.addEventListener(type, done))
			onload = async () => document.body.append([
				ran, document.images[0].width, getComputedStyle(document.body).color,
				(await fetch('/part')).status,
				(await once(new Audio('/a.wav'), 'loadedmetadata')).type,
				(await once(new EventSource('/events'), 'message')).data,
				(await once(new WebSocket('/socket'), 'message')).data,
			].join(' '))</script>`)
		a.loadSite(challengeDirective)
		a.awaitCopy(host(name + ":" + a.port))

		b.do(chromedp.Navigate("http://" + name + ":" + a.port + "/start"))
		b.await("script 7 rgb(1, 2, 3) 200 loadedmetadata event socket")
		b.click("button")
		b.await("content of /form")
		if !a.hasMetric(`challenges_total{result="asked"} 0`) && !strings.Contains(a.logText(), "favicon") {
			t.Errorf("%s: something was asked:\n%s", name, a.logText())
		}
	}
}

func TestAPersonWhoFollowsALinkToTheTrapGetsOut(t *testing.T) {
	b, a := openChromium(t), newApplication(t)
	a.serve("/post", "text/html", `<link rel=preload as=fetch href=/trap/1><video src=/trap/2></video><audio src=/trap/3></audio><a href=/trap>Look</a>`)
	a.load("", proxySite("robots_enforce {\n trap /trap\n}"))
	b.do(chromedp.Navigate("http://site.test:" + a.port + "/post"))
	testkit.Eventually(t, "the embedded trap is served", func() bool { return a.saw("/trap/1") && a.saw("/trap/2") && a.saw("/trap/3") })

	b.click("a")
	b.await("This link is a trap")
	a.want(403, "curl/8", "/")
	b.pressEnter()
	b.await("content of /\n")
	a.want(200, "curl/8", "/")
}
