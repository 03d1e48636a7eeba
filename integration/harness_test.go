// Package integration tests the module in a real Caddy, with real browsers, scrapers and servers, all on loopback.
package integration

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/caddyrobotsenforce/caddy-robots-enforce"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	chrome    = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"
	gptBot    = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)"
	googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
	ahrefsBot = "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)"

	metricPrefix = "caddy_robots_enforce_"

	privateRules = "User-agent: *\nDisallow: /private/\n"

	// behindProxy lets a test choose each request's address with from.
	behindProxy = "servers {\n trusted_proxies static 127.0.0.1/32\n trusted_proxies_strict\n}"

	// beCaddy in the environment makes the test binary act as the caddy command.
	beCaddy = "ROBOTS_ENFORCE_TEST_BE_CADDY"
)

var clock testkit.Clock

func TestMain(m *testing.M) {
	if os.Getenv(beCaddy) != "" {
		caddycmd.Main()
		return
	}
	process.Now = clock.Now
	if err := os.Chdir(testkit.Root()); err != nil { // the tests name examples and docs as the README does
		panic(err)
	}
	os.Exit(m.Run())
}

// server is a real Caddy on loopback. In a Caddyfile given to it, PORT is its port,
// DIR its folder, and BACKEND a server that answers /robots.txt as the test says.
type server struct {
	tb        testing.TB
	dir       string
	port      string
	adminPort string
	scheme    string
	client    *http.Client

	backend *httptest.Server
	robots  atomic.Pointer[http.HandlerFunc]
	fetches atomic.Int64 // of /robots.txt, as the backend saw them
	pages   atomic.Int64 // of anything else
}

func newServer(tb testing.TB) *server {
	tb.Helper()
	s := &server{tb: tb, dir: tb.TempDir(), port: testkit.FreePort(tb), adminPort: testkit.FreePort(tb), scheme: "http"}
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, s.address())
		},
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 16,
	}
	s.client = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s.setRobots(privateRules)
	s.backend = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			s.fetches.Add(1)
			(*s.robots.Load())(w, r)
			return
		}
		s.pages.Add(1)
		fmt.Fprint(w, "page ", r.URL.Path)
	}))
	tb.Cleanup(func() {
		transport.CloseIdleConnections()
		s.backend.CloseClientConnections()
		s.backend.Close()
	})
	return s
}

// start runs a site that is the directive, and a proxy to the backend.
func start(tb testing.TB, directive string) *server {
	tb.Helper()
	s := newServer(tb)
	s.loadSite(directive)
	return s
}

func (s *server) loadSite(directive string) { s.load(behindProxy, proxySite(directive)) }

func proxySite(directive string) string {
	return "http://:PORT {\n log\n" + directive + "\n reverse_proxy BACKEND\n}"
}

func (s *server) address() string { return "127.0.0.1:" + s.port }

func (s *server) expand(text string) string {
	return strings.NewReplacer("PORT", s.port, "DIR", filepath.ToSlash(s.dir), "BACKEND", s.backend.Listener.Addr().String()).Replace(text)
}

func (s *server) caddyfile(globals, sites string) string {
	return s.expand(`{
		admin 127.0.0.1:` + s.adminPort + `
		persist_config off
		default_bind 127.0.0.1
		storage file_system DIR/storage
		skip_install_trust
		auto_https disable_redirects
		local_certs
		log {
			output file DIR/log {
				roll_disabled
			}
			format json
		}
		` + globals + "\n}\n" + sites)
}

func (s *server) tryLoad(globals, sites string) error {
	config, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(s.caddyfile(globals, sites)), nil)
	if err != nil {
		return err
	}
	s.tb.Cleanup(func() { _ = caddy.Stop() })
	// Caddy lets requests under the old config end, and closes its idle connections.
	defer s.client.CloseIdleConnections()
	// For a moment after a reload the old config can still take a connection, which it then drops.
	defer testkit.Eventually(s.tb, "the old listeners are closed", func() bool {
		return testkit.Listeners(s.port) < 2 && testkit.Listeners(s.adminPort) < 2
	})
	return caddy.Load(config, true)
}

func (s *server) load(globals, sites string) {
	s.tb.Helper()
	testkit.Must(s.tb, s.tryLoad(globals, sites))
}

// loadTLS serves the sites over HTTPS, and waits for localhost's certificate.
func (s *server) loadTLS(globals, sites string) {
	s.tb.Helper()
	s.scheme = "https"
	s.load(globals, sites)
	testkit.Eventually(s.tb, "there is a certificate", func() bool {
		conn, err := tls.Dial("tcp", s.address(), &tls.Config{ServerName: "localhost", InsecureSkipVerify: true})
		return err == nil && conn.Close() == nil
	})
}

// dialSocket sends further requests to DIR/socket.
func (s *server) dialSocket() {
	s.client.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", filepath.Join(s.dir, "socket"))
	}}
}

func (s *server) answerRobots(handler http.HandlerFunc) { s.robots.Store(&handler) }

func (s *server) setRobots(text string) {
	s.answerRobots(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
}

func (s *server) write(name, text string) {
	s.tb.Helper()
	path := filepath.Join(s.dir, name)
	testkit.Must(s.tb, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(s.tb, os.WriteFile(path+".new", []byte(text), 0o644))
	testkit.Must(s.tb, os.Rename(path+".new", path))
}

type edit func(*http.Request)

func header(name, value string) edit { return func(r *http.Request) { r.Header.Set(name, value) } }
func from(address string) edit       { return header("X-Forwarded-For", address) }
func host(name string) edit          { return func(r *http.Request) { r.Host = name } }
func method(name string) edit        { return func(r *http.Request) { r.Method = name } }

// request returns a request whose target is sent exactly as given.
func (s *server) request(userAgent, target string, edits ...edit) *http.Request {
	u := &url.URL{Scheme: s.scheme, Host: "localhost:" + s.port, Opaque: target}
	if strings.HasPrefix(target, "//") {
		u.Opaque = "//" + u.Host + target
	}
	r := &http.Request{Method: http.MethodGet, URL: u, Header: http.Header{"User-Agent": {userAgent}}}
	for _, e := range edits {
		e(r)
	}
	return r
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (s *server) try(userAgent, target string, edits ...edit) (reply, error) {
	resp, err := s.client.Do(s.request(userAgent, target, edits...))
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(body)}, err
}

func (s *server) get(userAgent, target string, edits ...edit) reply {
	s.tb.Helper()
	r, err := s.try(userAgent, target, edits...)
	if wasHeld := strings.HasPrefix(r.body, "...\n"); !wasHeld { // the tarpit always breaks off
		testkit.Must(s.tb, err)
	}
	return r
}

func (s *server) want(status int, userAgent, target string, edits ...edit) reply {
	s.tb.Helper()
	r := s.get(userAgent, target, edits...)
	if r.status != status {
		s.tb.Errorf("%.80s asks for %.80s: status %d, want %d", userAgent, target, r.status, status)
	}
	return r
}

// admin asks the admin API.
func (s *server) admin(method, path string) reply {
	s.tb.Helper()
	r, err := http.NewRequest(method, "http://127.0.0.1:"+s.adminPort+path, nil)
	testkit.Must(s.tb, err)
	r.Close = true
	resp, err := http.DefaultClient.Do(r)
	testkit.Must(s.tb, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Must(s.tb, err)
	return reply{resp.StatusCode, resp.Header, string(body)}
}

// hasMetric reports whether the module has this metric line.
func (s *server) hasMetric(line string) bool {
	return strings.Contains(s.admin(http.MethodGet, "/metrics").body, "\n"+metricPrefix+line+"\n")
}

// logLine holds the fields of any log line, as text.
type logLine map[string]string

func (s *server) logText() string {
	s.tb.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, "log"))
	testkit.Must(s.tb, err)
	return string(text)
}

// logged returns the lines whose message holds msg.
func (s *server) logged(msg string) []logLine {
	s.tb.Helper()
	var lines []logLine
	for text := range strings.Lines(s.logText()) {
		var raw map[string]json.RawMessage
		if !strings.Contains(text, msg) || json.Unmarshal([]byte(text), &raw) != nil {
			continue
		}
		line := logLine{}
		for name, value := range raw {
			var field string
			if json.Unmarshal(value, &field) != nil {
				field = string(bytes.TrimSpace(value))
			}
			line[name] = field
		}
		if strings.Contains(line["msg"], msg) {
			lines = append(lines, line)
		}
	}
	return lines
}

// wantLast checks fields of the latest violation record. An empty value stands for no such field.
func (s *server) wantLast(want logLine) {
	s.tb.Helper()
	records := s.logged("robots violation")
	if len(records) == 0 {
		s.tb.Fatalf("no violation record; want %v", want)
	}
	last := records[len(records)-1]
	for name, value := range want {
		if last[name] != value {
			s.tb.Errorf("the record's %s is %q, want %q: %v", name, last[name], value, last)
		}
	}
}

func (s *server) wantWarning(text string) {
	s.tb.Helper()
	if !slices.ContainsFunc(s.logged(""), func(l logLine) bool {
		return l["level"] == "warn" && strings.Contains(l["msg"]+l["problem"]+l["error"], text)
	}) {
		s.tb.Errorf("no warning says %q in:\n%s", text, s.logText())
	}
}
