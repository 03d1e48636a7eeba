package browsertest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// firefox speaks WebDriver BiDi, one command at a time.
type firefox struct {
	tb     testing.TB
	conn   *websocket.Conn
	lastID int
	tab    string
}

type object = map[string]any

// OpenFirefox starts a headless Firefox with a fresh profile. It ends with the test.
func OpenFirefox(tb testing.TB, s Settings) Browser {
	tb.Helper()
	testkit.Slow(tb)
	program, port, profile := testkit.Program(tb, "firefox-esr", "firefox"), testkit.FreePort(tb), tb.TempDir()
	writePreferences(tb, profile, s)
	origin := "http://127.0.0.1:" + port
	cmd := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", port, "--remote-allow-origins", origin)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	testkit.Must(tb, cmd.Start())
	tb.Cleanup(func() {
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})

	f := &firefox{tb: tb}
	testkit.Eventually(tb, "Firefox listens", func() bool {
		f.conn, _ = websocket.Dial("ws://127.0.0.1:"+port+"/session", "", origin)
		return f.conn != nil
	})
	tb.Cleanup(func() {
		_, _ = f.call("browser.close", object{})
		_ = f.conn.Close()
	})
	testkit.Must(tb, f.conn.SetDeadline(time.Now().Add(3*time.Minute)))
	f.must("session.new", object{"capabilities": object{}})
	f.tab = f.must("browsingContext.create", object{"type": "tab"}).Context
	return f
}

func writePreferences(tb testing.TB, profile string, s Settings) {
	tb.Helper()
	const chosenFolder, rejectAll = 2, 2
	preferences := object{
		"javascript.enabled":          !s.NoScripts,
		"network.dns.localDomains":    "site.test",
		"network.dns.disabled":        true, // keeps Firefox's own services off the network
		"network.proxy.type":          0,
		"browser.download.folderList": chosenFolder,
		"browser.download.dir":        profile,
	}
	if s.NoCookies {
		preferences["network.cookie.cookieBehavior"] = rejectAll
	}
	var text []byte
	for name, value := range preferences {
		text = fmt.Appendf(text, "user_pref(%q, %#v);\n", name, value)
	}
	testkit.Must(tb, os.WriteFile(filepath.Join(profile, "user.js"), text, 0o600))
}

// result holds the fields that are read of any command's result.
type result struct {
	Context string
	Result  struct{ Value json.RawMessage }
}

func (f *firefox) call(method string, params object) (result, error) {
	f.lastID++
	if err := websocket.JSON.Send(f.conn, object{"id": f.lastID, "method": method, "params": params}); err != nil {
		return result{}, err
	}
	var answer struct {
		Error, Message string
		Result         result
	}
	if err := websocket.JSON.Receive(f.conn, &answer); err != nil {
		return result{}, err
	}
	if answer.Error != "" {
		return result{}, fmt.Errorf("%s: %s: %s", method, answer.Error, answer.Message)
	}
	return answer.Result, nil
}

func (f *firefox) must(method string, params object) result {
	f.tb.Helper()
	r, err := f.call(method, params)
	testkit.Must(f.tb, err)
	return r
}

func (f *firefox) Open(url string) {
	f.must("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"})
}

func (f *firefox) Click(x, y int) {
	steps := []object{{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}}
	f.must("input.performActions", object{"context": f.tab, "actions": []object{{"type": "pointer", "id": "mouse", "actions": steps}}})
}

func (f *firefox) Back() {
	f.must("browsingContext.traverseHistory", object{"context": f.tab, "delta": -1})
}

func (f *firefox) Stop() { f.Eval("window.stop()") }

func (f *firefox) Reload() {
	f.must("browsingContext.reload", object{"context": f.tab, "wait": "complete"})
}

func (f *firefox) Eval(expression string) (value string) {
	r, _ := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.tab, "sandbox": "test"}, "awaitPromise": false})
	_ = json.Unmarshal(r.Result.Value, &value)
	return value
}
