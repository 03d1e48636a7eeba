package integration

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// command returns the caddy command as a process of its own.
func (s *server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), beCaddy+"=1", "CADDY_ADMIN=127.0.0.1:"+s.adminPort,
		"XDG_DATA_HOME="+s.dir, "XDG_CONFIG_HOME="+s.dir)
	return cmd
}

// robotsCommand runs `caddy robots`, and checks its exit status.
func (s *server) robotsCommand(status int, args ...string) (stdout string) {
	s.tb.Helper()
	var stderr bytes.Buffer
	cmd := s.command(append([]string{"robots"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		s.tb.Errorf("caddy robots %v: %v, want status %d\n%s%s", args, err, status, out, &stderr)
	}
	return string(out)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestExitStatusesReachTheShell(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	check := []string{"check", "--robots", s.backend.URL, "--user-agent", "GPTBot"}
	s.robotsCommand(0, append(check, "/")...)
	s.robotsCommand(1, append(check, "/private/")...)
	s.robotsCommand(2, "lint", "--no-such-flag")
	s.robotsCommand(2, "status")
}

func TestStatusAndBans(t *testing.T) {
	testkit.Slow(t)
	s := start(t, "robots_enforce {\n trap /trap\n}")
	s.setRobots(privateRules + "Allow: .js\n")
	s.want(403, chrome, "/trap?\u009b2J", from("203.0.113.1"))
	s.answerRobots(answer(503, ""))
	clock.Advance(90 * time.Second)
	s.get(gptBot, "/robots.txt")

	hash := s.logged("robots.txt loaded")[0]["robots_hash"]
	wantText(t, s.robotsCommand(0, "status"), "localhost", hash, "1m3", "error: the site answered 503", "warning: line 3:", "store memory: up, 1 banned")
	var status adminapi.Status
	testkit.Must(t, json.Unmarshal([]byte(s.robotsCommand(0, "status", "--format", "json")), &status))
	if len(status.Files) != 1 || status.Files[0].Hash != hash || status.Files[0].Source != "site" {
		t.Errorf("status: %+v", status)
	}

	wantText(t, s.robotsCommand(0, "bans"), "203.0.113.1  trap", `localhost/trap?\u009b2J`)
	s.robotsCommand(2, "bans", "--lift", "203.0.113.2")
	wantText(t, s.robotsCommand(0, "bans", "--lift", "::ffff:203.0.113.1"), "Lifted the ban on 203.0.113.1")
	for _, c := range []struct {
		method, path string
		status       int
		says         string
	}{
		{http.MethodGet, "/robots_enforce/bans", 200, `{"bans":[]}`},
		{http.MethodGet, "/robots_enforce/status", 200, `"robots_hash":"` + hash},
		{http.MethodGet, "/robots_enforce/bans/203.0.113.1", 405, "DELETE"},
		{http.MethodDelete, "/robots_enforce/bans/everyone", 400, "everyone"},
		{http.MethodDelete, "/robots_enforce/bans/203.0.113.1", 404, "not banned"},
	} {
		if r := s.admin(c.method, c.path); r.status != c.status || !strings.Contains(r.body, c.says) {
			t.Errorf("%s %s: %v", c.method, c.path, r)
		}
	}
}

func TestMetricsTakeNoLabelFromAClient(t *testing.T) {
	s := newServer(t)
	s.write("robots.txt", privateRules)
	s.load(behindProxy, `http://a.test:PORT, http://*.wild.test:PORT {
		robots_enforce {
			trap /trap
		}
		reverse_proxy BACKEND
	}
	http://file.test:PORT {
		robots_enforce {
			file DIR/robots.txt
		}
	}`)
	s.get(chrome, "/", host("a.test"))
	s.get(gptBot, "/private/", host("a.test"))
	s.get(gptBot, "/private/", host("file.test"))
	s.get("ChosenBot/1.0", "/private/", host("a.test"))
	s.get(chrome, "/trap", host("a.test"), from("203.0.113.1"))
	s.answerRobots(answer(500, ""))
	s.get(gptBot, "/", host("chosen.wild.test"))

	metrics := s.admin(http.MethodGet, "/metrics").body
	wantText(t, metrics,
		`caddy_robots_enforce_requests_total{kind="browser",outcome="pass"} 1`,
		`caddy_robots_enforce_requests_total{kind="ai",outcome="block"} 2`,
		`caddy_robots_enforce_violations_total{bot="GPTBot",reason="disallowed"} 2`,
		`caddy_robots_enforce_violations_total{bot="other",reason="disallowed"} 1`,
		`caddy_robots_enforce_bans 1`,
		`caddy_robots_enforce_tarpit_connections 0`,
		`caddy_robots_enforce_store_up{store="memory"} 1`,
		`caddy_robots_enforce_file_age_seconds{file="a.test"}`,
		s.expand(`caddy_robots_enforce_file_age_seconds{file="DIR/robots.txt"}`),
		`caddy_robots_enforce_file_failures_total{file="other"} 1`)
	if strings.Contains(strings.ToLower(metrics), "chosen") {
		t.Errorf("a client chose a label:\n%s", metrics)
	}
}
