//go:build linux

package integration

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// program returns a command that has the server's folder as its home, and that ends with the test, children and all.
func (s *server) program(name string, args ...string) *exec.Cmd {
	s.tb.Helper()
	testkit.Slow(s.tb)
	ctx, cancel := context.WithTimeout(s.tb.Context(), 2*time.Minute)
	s.tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testkit.Program(s.tb, name), args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH"), "TERM=xterm", "LANG=C.UTF-8"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (s *server) startProgram(cmd *exec.Cmd) {
	s.tb.Helper()
	testkit.Must(s.tb, cmd.Start())
	s.tb.Cleanup(func() { _ = cmd.Wait() }) // it is killed
}

func TestTextBrowsersGetInWithOnePress(t *testing.T) {
	for name, c := range map[string]struct{ command, press string }{
		"lynx":                 {"lynx -nopause -accept_all_cookies", "\r"},
		"lynx without cookies": {"lynx -nopause -cookies", "\r"},
		"w3m":                  {"w3m", "\t\r"},
		"links2":               {"links2", "\r"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Program(t, strings.Fields(c.command)[0])
			a := newApplication(t)
			a.load("", proxySite("robots_enforce {\n challenge\n trap /trap\n}"))
			a.awaitCopy()
			if name == "links2" { // its headers are those of a script's fetch, so only a ban leads it to the button
				a.want(403, chrome, "/trap")
			}
			a.write(".links2/links.his", "") // or it shows a welcome first
			cmd := a.program("script", "--quiet", "--flush", "--command",
				"stty rows 24 cols 160; exec "+c.command+" 'http://localhost:"+a.port+"/private/a?b=c'", "screen")
			keys, err := cmd.StdinPipe()
			testkit.Must(t, err)
			a.startProgram(cmd)
			await := func(word string) {
				t.Helper()
				testkit.Eventually(t, "the screen shows "+word, func() bool {
					screen, _ := os.ReadFile(filepath.Join(a.dir, "screen"))
					return strings.Contains(string(screen), word)
				})
			}
			await("automated")
			_, err = io.WriteString(keys, c.press)
			testkit.Must(t, err)
			await("next")
			_, err = io.WriteString(keys, "Q")
			testkit.Must(t, errors.Join(err, cmd.Wait()))
			if !a.saw("GET /private/a?b=c ") || !a.hasMetric(`challenges_total{result="pressed"} 1`) {
				t.Errorf("the backend saw %q", a.seen)
			}
		})
	}
}

// marionette speaks Firefox's protocol for remote control: JSON arrays, each after its length and a colon.
type marionette struct {
	t *testing.T
	*bufio.ReadWriter
}

func (m marionette) read() (message []byte) {
	m.t.Helper()
	var length int
	_, err := fmt.Fscanf(m, "%d:", &length)
	testkit.Must(m.t, err)
	message = make([]byte, length)
	_, err = io.ReadFull(m, message)
	testkit.Must(m.t, err)
	return message
}

func (m marionette) call(command, parameters string) string {
	m.t.Helper()
	message := fmt.Sprintf(`[0,1,"WebDriver:%s",%s]`, command, parameters)
	fmt.Fprintf(m, "%d:%s", len(message), message)
	testkit.Must(m.t, m.Flush())
	var reply [4]json.RawMessage
	testkit.Must(m.t, json.Unmarshal(m.read(), &reply))
	return string(reply[3])
}

func TestFirefoxGetsInWithOnePress(t *testing.T) {
	a, port := startChallenge(t, strictPolicy+challengeDirective), testkit.FreePort(t)
	// Everything but loopback goes to a port where nothing listens.
	a.write("profile/user.js", fmt.Sprintf(`user_pref("marionette.port", %s); user_pref("network.proxy.type", 1);
		user_pref("network.proxy.socks", "127.0.0.1"); user_pref("network.proxy.socks_port", %s);
		user_pref("network.proxy.socks_remote_dns", true);`, port, testkit.FreePort(t)))
	a.startProgram(a.program("firefox-esr", "--headless", "--marionette", "--profile", filepath.Join(a.dir, "profile")))
	var conn net.Conn
	testkit.Eventually(t, "Firefox listens", func() bool {
		conn, _ = net.Dial("tcp", "127.0.0.1:"+port)
		return conn != nil
	})
	defer conn.Close()
	m := marionette{t, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))}
	m.read() // its greeting
	m.call("NewSession", "{}")

	address := "http://localhost:" + a.port + "/private/a?b=c#L7"
	m.call("Navigate", `{"url":"`+address+`"}`)
	wantText(t, m.call("GetPageSource", "{}"), "press the button")
	testkit.Eventually(t, "the button has the focus", func() bool {
		return strings.Contains(m.call("ExecuteScript", `{"script":"return document.activeElement.tagName"}`), "BUTTON")
	})
	m.call("PerformActions", `{"actions":[{"type":"key","id":"k","actions":[{"type":"keyDown","value":"\uE007"}]}]}`)
	testkit.Eventually(t, "the page is there", func() bool { return strings.Contains(m.call("GetPageSource", "{}"), "content of /private/a?b=c<") })
	wantText(t, m.call("GetCurrentURL", "{}"), address)
}

const spider = `import scrapy
class Spider(scrapy.Spider):
    name = "all"
    def start_requests(self):
        yield scrapy.Request(self.site)
    def parse(self, response):
        yield from response.follow_all(css="a")
`

func TestScrapersThatDressAsChromeGetEveryAllowedPageAndNoOther(t *testing.T) {
	for name, scrape := range map[string]func(a *application, site string) *exec.Cmd{
		"curl": func(a *application, site string) *exec.Cmd {
			return a.program("curl", "--insecure", "--location", "--user-agent", chrome, site+"/open", site+"/private/next")
		},
		"wget -r": func(a *application, site string) *exec.Cmd {
			return a.program("wget", "--recursive", "--execute=robots=off", "--no-check-certificate", "--user-agent="+chrome, site)
		},
		"Scrapy": func(a *application, site string) *exec.Cmd {
			a.write("spider.py", spider)
			return a.program("scrapy", "runspider", "spider.py", "-a", "site="+site, "-s", "USER_AGENT="+chrome, "-s", "TELNETCONSOLE_ENABLED=0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApplication(t)
			a.loadTLS("", "https://localhost:PORT {\n"+challengeDirective+"\n reverse_proxy BACKEND\n}")
			a.awaitCopy()
			out, _ := scrape(a, "https://localhost:"+a.port).CombinedOutput() // a 403 is an error to some
			if !a.saw("GET /open") || a.saw("/private/") || !a.hasMetric(`challenges_total{result="asked"} 1`) {
				t.Errorf("the backend saw %q\n%s", a.seen, out)
			}
		})
	}

	t.Run("headless Chromium", func(t *testing.T) {
		b, a := openChromium(t), startChallenge(t, challengeDirective)
		b.do(chromedp.Navigate("http://localhost:" + a.port + "/open"))
		b.await("content of /open")
		b.do(chromedp.Navigate(b.eval("document.links[0].href")))
		b.await("press the button")
		if a.saw("/private/") {
			t.Errorf("the backend saw %q", a.seen)
		}
	})
}
