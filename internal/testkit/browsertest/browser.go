package browsertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// Settings are what a person has switched off.
type Settings struct{ NoScripts, NoCookies bool }

// Browser is one tab that is used as a person would use it. It finds site.test on loopback.
// Browsers send Sec-Fetch headers to localhost, but not to site.test over plain HTTP.
type Browser interface {
	// Open types an address, and waits for the page.
	Open(url string)
	// Click clicks the mouse at a point of the page.
	Click(x, y int)
	Back()
	// Stop gives up on the page that is loading.
	Stop()
	// Reload waits for the page.
	Reload()
	// Eval returns the value of an expression that gives a string, or "" while a page loads. It works without scripts too.
	Eval(expression string) string
}

// ClickOn clicks the first element that a selector matches.
func ClickOn(tb testing.TB, b Browser, selector string) {
	tb.Helper()
	var x, y int
	testkit.Eventually(tb, "the page has "+selector, func() bool {
		box := "document.querySelector('" + selector + "').getBoundingClientRect()"
		_, err := fmt.Sscan(b.Eval("document.readyState == 'complete' ? [("+box+".x + 5) | 0, ("+box+".y + 5) | 0].join(' ') : ''"), &x, &y)
		return err == nil
	})
	b.Click(x, y)
}

// Await waits until the page shows a text.
func Await(tb testing.TB, b Browser, text string) {
	tb.Helper()
	var shown string
	defer func() {
		if !strings.Contains(shown, text) {
			tb.Logf("%s shows %q", b.Eval("location.href"), shown)
		}
	}()
	testkit.Eventually(tb, "the page says "+text, func() bool {
		shown = b.Eval("document.readyState == 'complete' ? document.body.innerText : ''")
		return strings.Contains(shown, text)
	})
}
