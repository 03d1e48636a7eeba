// Package browsertest drives a real browser for tests.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// Chromium starts a headless browser with a fresh profile, and returns the context of its tab.
// The browser ends with the test.
func Chromium(tb testing.TB, flags ...chromedp.ExecAllocatorOption) context.Context {
	tb.Helper()
	testkit.Slow(tb)
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testkit.Program(tb, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Headless,
		chromedp.DisableGPU,
		chromedp.NoFirstRun,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root, it does not start with one
	}
	// tb.Context ends before the cleanups run, which would kill the browser instead of closing it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tb.Context()), 3*time.Minute)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(options, flags...)...) // makes and removes the profile
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	tb.Cleanup(cancel)
	testkit.Must(tb, chromedp.Do(ctx))
	tb.Cleanup(func() { _ = chromedp.Cancel(ctx) })
	return ctx
}

type chromium struct {
	tb  testing.TB
	tab context.Context
}

// OpenChromium starts Chromium under a User-Agent, since its own says that it is headless.
func OpenChromium(tb testing.TB, userAgent string, s Settings) Browser {
	tb.Helper()
	const allow, block = 1, 2
	setting := map[bool]int{false: allow, true: block}
	profile := tb.TempDir()
	preferences := fmt.Sprintf(`{"profile": {"default_content_setting_values": {"javascript": %d, "cookies": %d}}, "download": {"default_directory": %q}}`,
		setting[s.NoScripts], setting[s.NoCookies], profile)
	testkit.Must(tb, os.Mkdir(filepath.Join(profile, "Default"), 0o700))
	testkit.Must(tb, os.WriteFile(filepath.Join(profile, "Default", "Preferences"), []byte(preferences), 0o600))
	hosts := chromedp.Flag("host-resolver-rules", "MAP site.test 127.0.0.1")
	return chromium{tb, Chromium(tb, chromedp.UserDataDir(profile), chromedp.UserAgent(userAgent), hosts)}
}

func (c chromium) Open(url string) { testkit.Must(c.tb, chromedp.Do(c.tab, chromedp.Navigate(url))) }

func (c chromium) Click(x, y int) {
	testkit.Must(c.tb, chromedp.Do(c.tab, chromedp.MouseClickXY(float64(x), float64(y))))
}

func (c chromium) Back() { c.Eval("history.back()") }

func (c chromium) Stop() { testkit.Must(c.tb, chromedp.Do(c.tab, chromedp.Stop())) }

func (c chromium) Reload() { testkit.Must(c.tb, chromedp.Do(c.tab, chromedp.Reload())) }

func (c chromium) Eval(expression string) string {
	value, _ := chromedp.Run(c.tab, chromedp.Evaluate[string](expression))
	return value
}
