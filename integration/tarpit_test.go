package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

type protocol struct {
	name  string
	major int
	tls   bool
}

var protocols = []protocol{{"h1", 1, false}, {"h1 TLS", 1, true}, {"h2c", 2, false}, {"h2", 2, true}, {"h3", 3, true}}

// speak gives the server a client of this protocol, which has no connection yet.
func (s *server) speak(p protocol) {
	if p.major < 3 {
		transport := s.client.Transport.(*http.Transport).Clone()
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP1(p.major == 1)
		transport.Protocols.SetHTTP2(p.major == 2)
		transport.Protocols.SetUnencryptedHTTP2(p.major == 2)
		s.tb.Cleanup(transport.CloseIdleConnections)
		s.client.Transport = transport
		return
	}
	h3 := &http3.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		Dial: func(ctx context.Context, _ string, tlsConfig *tls.Config, config *quic.Config) (*quic.Conn, error) {
			return quic.DialAddr(ctx, s.address(), tlsConfig, config)
		},
	}
	s.tb.Cleanup(func() { h3.Close() })
	s.client.Transport = h3
}

func (s *server) loadTarpit(p protocol, options, more string) {
	s.tb.Helper()
	globals := strings.Replace(behindProxy, "{", "{\n protocols h1 h2 h2c h3", 1)
	site := fmt.Sprintf("://localhost:PORT {\n log\n robots_enforce tarpit {\n tarpit {\n%s\n}\n}\n%s\n reverse_proxy BACKEND\n}", options, more)
	// A connection from before a reload could still reach the old config, whose tarpit is closed.
	s.speak(p)
	if p.tls {
		s.loadTLS(globals, "https"+site)
	} else {
		s.load(globals, "http"+site)
	}
}

// enter makes a request that must be held, and reads several drops.
func (s *server) enter(p protocol, address string) io.ReadCloser {
	s.tb.Helper()
	resp, err := s.client.Do(s.request(gptBot, "/private/a", from(address), header("Accept-Encoding", "gzip, zstd")))
	testkit.Must(s.tb, err)
	s.tb.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != http.StatusOK || resp.ProtoMajor != p.major || resp.Header.Get("Content-Encoding") != "" ||
		!strings.Contains(resp.Header.Get("Cache-Control"), "no-store") || resp.Header.Get("X-Robots-Tag") != "noindex" {
		s.tb.Fatalf("%s %s, headers %v", resp.Proto, resp.Status, resp.Header)
	}
	_, err = io.ReadFull(resp.Body, make([]byte, 12))
	testkit.Must(s.tb, err)
	return resp.Body
}

// wantBroken reads a held response to its end, which must not look like that of a finished download.
func wantBroken(tb testing.TB, body io.Reader) {
	tb.Helper()
	if _, err := io.Copy(io.Discard, body); err == nil {
		tb.Error("the response ended properly")
	}
}

func (s *server) wantNoErrorLogged() {
	s.tb.Helper()
	for _, line := range s.logged("") {
		if line["level"] == "error" || strings.Contains(line["msg"], "panic") {
			s.tb.Errorf("logged %v", line)
		}
	}
}

func TestTarpit(t *testing.T) {
	testkit.Slow(t)
	const options = "duration 1h\n interval 10ms\n max_conns 2\n max_per_ip 1"
	for _, p := range protocols {
		for name, more := range map[string]string{"plain": "", "encode": "encode zstd gzip {\n minimum_length 1\n}"} {
			t.Run(p.name+" "+name, func(t *testing.T) {
				s := newServer(t)
				s.loadTarpit(p, options, more)
				s.want(403, gptBot, "/private/a", method("HEAD"))
				first := s.enter(p, "203.0.113.1")
				s.wantLast(logLine{"action": "tarpit"})
				s.want(403, gptBot, "/private/a", from("203.0.113.1"))
				s.wantLast(logLine{"action": "block"})
				second := s.enter(p, "203.0.113.2")
				s.want(403, gptBot, "/private/a", from("203.0.113.3"))
				s.want(200, chrome, "/private/a")

				first.Close()
				testkit.Eventually(t, "the slot is free", func() bool { return s.hasMetric("tarpit_connections 1") })
				testkit.Eventually(t, "the access log shows it", func() bool {
					return slices.ContainsFunc(s.logged("handled request"), func(l logLine) bool {
						return l["status"] == "200" && l["robots_violation"] == "disallowed"
					})
				})

				// Were they not released, these would last an hour.
				s.loadTarpit(p, options, more)
				wantBroken(t, second)
				third := s.enter(p, "203.0.113.1")
				testkit.Must(t, caddy.Stop())
				wantBroken(t, third)
				s.wantNoErrorLogged()
				if n := s.pages.Load(); n != 1 {
					t.Errorf("the backend served %d pages", n)
				}
			})
		}
	}
}

const briefTarpit = "duration 50ms\n interval 10ms"

func TestTarpitBreaksOffAfterItsDuration(t *testing.T) {
	testkit.Slow(t)
	for _, p := range protocols {
		t.Run(p.name, func(t *testing.T) {
			s := newServer(t)
			s.loadTarpit(p, briefTarpit, "")
			if r, err := s.try(gptBot, "/private/a"); err == nil || len(r.body) > 100 || s.pages.Load() != 0 {
				t.Errorf("body %q, error %v", r.body, err)
			}
			testkit.Eventually(t, "the access log shows it", func() bool {
				return slices.ContainsFunc(s.logged("handled request"), func(l logLine) bool { return l["status"] == "200" })
			})
			s.wantNoErrorLogged()
		})
	}
}

func TestNoProgramTakesTheTarpitForADownload(t *testing.T) {
	testkit.Slow(t)
	const urlretrieve = "import sys, urllib.request; urllib.request.urlretrieve(sys.argv[1], 'install.sh')"
	curl := []string{"-sS", "--insecure", "--ipv4", "--user-agent", gptBot, "--output", "install.sh"}
	h1, h1TLS, h2 := protocols[0], protocols[1], protocols[3]
	for _, client := range []struct {
		name, program string
		protocol      protocol
		args          []string
		complaint     string
	}{
		{"urlretrieve", "python3", h1, []string{"-c", urlretrieve}, "IncompleteRead"},
		{"curl HTTP 1.0", "curl", h1, append(curl, "--http1.0"), "(18)"},
		{"curl HTTP 1.1", "curl", h1, append(curl, "--http1.1"), "(18)"},
		{"curl HTTP 1.1 TLS", "curl", h1TLS, append(curl, "--http1.1"), "curl: ("}, // the code depends on the TLS library
		{"curl HTTP 2", "curl", h2, append(curl, "--http2"), "(92)"},
	} {
		t.Run(client.name, func(t *testing.T) {
			s := newServer(t)
			s.loadTarpit(client.protocol, briefTarpit, "encode gzip")
			url := s.scheme + "://localhost:" + s.port + "/private/install.sh"
			cmd := exec.CommandContext(t.Context(), testkit.Program(t, client.program), append(client.args, url)...)
			cmd.Dir, cmd.Env = s.dir, append(cmd.Environ(), "no_proxy=*")
			output, err := cmd.CombinedOutput()
			if err == nil || !strings.Contains(string(output), client.complaint) {
				t.Errorf("got %v, want a failure with %s:\n%s", err, client.complaint, output)
			}
			s.wantLast(logLine{"action": "tarpit"})
			s.wantNoErrorLogged()
		})
	}
}
