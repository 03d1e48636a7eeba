//go:build linux

package integration

import (
	"context"
	"errors"
	"io"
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
