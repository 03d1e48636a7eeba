package integration

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// startChat returns the port of a real socket.io server.
func startChat(t *testing.T) string {
	t.Helper()
	python, port := testkit.Program(t, "/usr/bin/python3", "python3"), testkit.FreePort(t)
	if err := exec.Command(python, "-c", "import aiohttp, socketio").Run(); err != nil && os.Getenv("CI") == "" {
		t.Skip("skipped without Python's aiohttp and socketio")
	}
	chat := exec.CommandContext(t.Context(), python, "-B", "integration/testdata/chat.py", port)
	chat.Stderr = os.Stderr
	testkit.Must(t, chat.Start())
	t.Cleanup(func() { _ = chat.Wait() }) // it has been killed
	return port
}

func TestFiftyIdleUsersOfSocketIOSlowNobodyDown(t *testing.T) {
	testkit.Slow(t)
	const users = 50
	fetch := []edit{header("Sec-Fetch-Dest", "empty"), header("Sec-Fetch-Mode", "cors"), header("Sec-Fetch-Site", "same-origin")}
	for name, c := range map[string]struct {
		capacity, userAgent string
		edits               []edit
	}{
		"browsers":                 {"capacity", chrome, fetch},
		"browsers, with one place": {"capacity 1", chrome, fetch},
		"programs":                 {"capacity", "node-XMLHttpRequest", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s, port := newServer(t), startChat(t)
			s.load(behindProxy, "http://:PORT {\n robots_enforce {\n challenge\n pages_only\n"+c.capacity+"\n}\n reverse_proxy 127.0.0.1:"+port+"\n}")
			testkit.Eventually(t, "the chat answers", func() bool { return s.get(chrome, "/", opening).status == http.StatusOK })

			var polls sync.WaitGroup
			var greeted atomic.Int64
			for i := range users {
				user := append([]edit{from(fmt.Sprint("203.0.113.", i+1))}, c.edits...)
				s.want(200, c.userAgent, "/", user[0], opening)
				target := "/socket.io/?EIO=4&transport=polling"
				target += "&sid=" + regexp.MustCompile(`"sid":"(.*?)"`).FindStringSubmatch(s.want(200, c.userAgent, target, user...).body)[1]
				s.want(200, c.userAgent, target, append([]edit{form("40")}, user...)...) // joins
				s.want(200, c.userAgent, target, user...)                                // gets the answer to that
				polls.Go(func() {
					if r, _ := s.try(c.userAgent, target, user...); strings.Contains(r.body, "greeting") {
						greeted.Add(1)
					}
				})
			}

			for i := range 20 {
				s.want(200, chrome, "/", opening, from(fmt.Sprint("198.51.100.", i+1)))
			}
			testkit.Eventually(t, "no place is held", func() bool { return s.pool().InFlight == 0 })
			s.want(200, chrome, "/greet", opening)
			polls.Wait()
			if site := s.adminStatus().Sites[0]; greeted.Load() != users || site.Waited+site.TurnedAway > 0 {
				t.Errorf("%d users were greeted, and the site's activity is %+v", greeted.Load(), site)
			}
		})
	}
}
