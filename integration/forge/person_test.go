//go:build linux

package forge_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
)

func (f *front) chromium(t *testing.T, flags ...chromedp.ExecAllocatorOption) context.Context {
	t.Helper()
	return browsertest.Chromium(t, append(flags, chromedp.ProxyServer(f.tunnel), chromedp.IgnoreCertErrors)...)
}

// load takes steps that lead to a new page, and returns that page.
func load(tab context.Context, t *testing.T, steps ...chromedp.Action[chromedp.Void]) string {
	t.Helper()
	_, err := chromedp.RunResponse(tab, steps...)
	testkit.Must(t, err)
	return evaluate[string](tab, t, "document.documentElement.outerHTML")
}

// press presses the button, and returns the page once it has loaded with a text. A page that only reloads may come between.
func press(tab context.Context, t *testing.T, text string) (page string) {
	t.Helper()
	_, err := chromedp.Run(tab, click("button"))
	testkit.Must(t, err)
	testkit.Eventually(t, "the press leads to "+text, func() bool {
		page, err = chromedp.Run(tab, chromedp.Evaluate[string](`document.readyState == "complete" ? document.documentElement.outerHTML : ""`))
		return err == nil && strings.Contains(page, text)
	})
	return page
}

func evaluate[T any](tab context.Context, t *testing.T, expression string) T {
	t.Helper()
	value, err := chromedp.Run(tab, chromedp.Evaluate[T](expression))
	testkit.Must(t, err)
	return value
}

func click(selector chromedp.CSS) chromedp.Action[chromedp.Void] { return chromedp.Click(selector) }

func personGetsEverything(t *testing.T, f *front) {
	t.Helper()
	tab := f.chromium(t, chromedp.UserAgent(chrome), chromedp.WindowSize(1280, 900))

	// The forge's own links and forms need no button.
	wantText(t, load(tab, t, chromedp.Navigate(site+filePage)), notes)
	wantText(t, load(tab, t, click(`a[href*="/blame/"]`)), blameMark)
	wantWholePage(tab, t)
	load(tab, t, click(`a[href^="/user/login"]`))
	wantText(t, load(tab, t,
		chromedp.SendKeys(chromedp.CSS("#user_name"), user),
		chromedp.SendKeys(chromedp.CSS("#password"), password+"\r"),
	), "/user/logout")

	// A link from elsewhere needs one press, and arrives whole.
	link := site + f.forge.commitPage() + "?style=unified&whitespace=show-all#notes"
	wantText(t, load(tab, t, chromedp.Navigate(link)), buttonMark)
	press(tab, t, commitMark)
	if got := evaluate[string](tab, t, "location.href"); got != link {
		t.Errorf("the press led to %s", got)
	}
	wantWholePage(tab, t)

	// The next one needs none.
	wantText(t, load(tab, t, chromedp.Navigate(site+blamePage)), blameMark)
	wantSecurePass(tab, t)
}

func wantWholePage(tab context.Context, t *testing.T) {
	t.Helper()
	parts := evaluate[map[string]int](tab, t, `Object.fromEntries(performance.getEntriesByType("resource").map(e => [e.name, e.responseStatus]))`)
	if len(parts) == 0 {
		t.Error("the page loaded no styles or scripts")
	}
	for url, status := range parts {
		if status >= 400 {
			t.Errorf("%s: %d", url, status)
		}
	}
}

func wantSecurePass(tab context.Context, t *testing.T) {
	t.Helper()
	jar, err := chromedp.Call(tab, network.GetCookies, network.GetCookiesParams{})
	testkit.Must(t, err)
	isSecurePass := func(c *network.Cookie) bool { return strings.Contains(c.Name, "robots") && c.Secure }
	if !slices.ContainsFunc(jar.Cookies, isSecurePass) {
		t.Error("the browser has no pass that is marked Secure")
	}
}
