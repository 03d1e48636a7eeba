package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/fcgi"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const python = "python-requests/2.32"

func TestHonestProgramsAndTheirImitators(t *testing.T) {
	testkit.Slow(t)
	type row struct {
		Note, Robots, Options, Method, Path, Answer, Want string
		UserAgent                                         string `json:"user_agent"`
		Headers                                           map[string]string
	}
	rows := testkit.Rows[row](t, "requests/clients.jsonl")
	a := newApplication(t)
	var sites strings.Builder
	for i, c := range rows {
		name := fmt.Sprintf("%d.test", i)
		a.serve(name+"/robots.txt", "text/plain", c.Robots)
		a.serve(name+"/", c.Answer, "answer")
		fmt.Fprintf(&sites, "http://%s:PORT {\n robots_enforce {\n grace 0\n %s\n }\n reverse_proxy BACKEND\n}\n", name, c.Options)
	}
	a.load("", sites.String())
	for i, c := range rows {
		r := a.get(c.UserAgent, c.Path, host(fmt.Sprintf("%d.test", i)), method(c.Method), func(r *http.Request) {
			for name, value := range c.Headers {
				r.Header.Set(name, value)
			}
		})
		if want := map[string]int{"pass": 200, "refuse": 403}[c.Want]; r.status != want || (r.body == "answer") != (want == 200) {
			t.Errorf("%s: status %d, want %d", c.Note, r.status, want)
		}
	}
}

var secretPage = "<!doctype html><title>secret</title>" + strings.Repeat("<p>secret", 100)

// secrets answers /private/typed, /private/untyped, /private/hinted and /private/huge with pages, and anything else with a file.
func secrets(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Set-Cookie", "secret=1")
	w.Header().Set("Content-Type", "text/html")
	switch r.URL.Path {
	case "/private/typed":
	case "/private/untyped":
		w.Header()["Content-Type"] = nil
		_ = http.NewResponseController(w).Flush()
	case "/private/hinted":
		w.Header().Set("Link", "</secret.css>; rel=preload")
		w.WriteHeader(http.StatusEarlyHints)
	case "/private/huge":
		fmt.Fprint(w, strings.Repeat(secretPage, 4000))
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
	}
	fmt.Fprint(w, secretPage)
}

func TestADroppedPageLeaksNothing(t *testing.T) {
	testkit.Slow(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	go func() { _ = fcgi.Serve(listener, http.HandlerFunc(secrets)) }()

	proxied := []string{"typed", "untyped", "hinted", "huge"}
	for name, c := range map[string]struct {
		handlers string
		pages    []string
	}{
		"reverse_proxy":         {"reverse_proxy BACKEND", proxied},
		"encode, reverse_proxy": {"encode gzip\n reverse_proxy BACKEND", proxied},
		"file_server":           {"file_server", []string{"a.html", "a.xhtml", "folder/"}},
		"encode, file_server":   {"encode gzip\n file_server {\n precompressed gzip\n }", []string{"a.html", "folder/"}},
		"FastCGI":               {"reverse_proxy " + listener.Addr().String() + " {\n transport fastcgi\n }", []string{"typed", "huge"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApplication(t)
			a.routes.HandleFunc("/private/", secrets)
			for _, file := range []string{"a.html", "a.html.gz", "a.xhtml", "folder/index.html", "a.zip"} {
				a.write("www/private/"+file, secretPage)
			}
			a.write("robots.txt", privateRules)
			a.load("", "http://:PORT {\n header X-Site kept\n robots_enforce {\n pages_only\n file DIR/robots.txt\n }\n root DIR/www\n"+c.handlers+"\n}")

			var hints []textproto.MIMEHeader
			listen := func(r *http.Request) {
				*r = *r.WithContext(httptrace.WithClientTrace(context.Background(), &httptrace.ClientTrace{
					Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
						hints = append(hints, h)
						return nil
					},
				}))
			}
			variants := []edit{listen, header("Accept-Encoding", "gzip"), header("Range", "bytes=5-"), header("Range", "bytes=0-20,21-"), method("HEAD")}
			for _, page := range c.pages {
				for i, variant := range variants {
					if page == "untyped" && i == len(variants)-1 {
						continue // without a body it has no type at all
					}
					r := a.get(python, "/private/"+page, variant)
					leaked := strings.Contains(fmt.Sprint(r, hints), "secret") || r.header.Get("Etag")+r.header.Get("Content-Range") != ""
					if r.status != http.StatusForbidden || leaked || r.header.Get("Content-Encoding") != "" {
						t.Errorf("%s, variant %d: %.300v %v", page, i, r, hints)
					}
					a.wantLast(logLine{"uri": "/private/" + page, "reason": "disallowed", "action": "block", "line": "2"})
				}
			}
			if r := a.want(200, python, "/private/a.zip"); r.body != secretPage {
				t.Errorf("the file is %.100q", r.body)
			}
			if r := a.get(python, "/private/"+c.pages[0]); r.header.Get("X-Site") != "kept" {
				t.Errorf("the site's own header is lost: %v", r.header)
			}
		})
	}
}

func TestStreamsAndWebSocketsPassAtOnce(t *testing.T) {
	a, read := newApplication(t), make(chan struct{})
	defer close(read)
	a.routes.HandleFunc("/private/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: 1\n")
		_ = http.NewResponseController(w).Flush()
		<-read
	})
	a.routes.Handle("/private/socket", websocket.Handler(func(conn *websocket.Conn) { _, _ = io.Copy(conn, conn) }))
	a.loadSite("robots_enforce {\n pages_only\n challenge\n}\n encode gzip")
	a.awaitCopy()

	resp, err := a.client.Do(a.request(python, "/private/events"))
	testkit.Must(t, err)
	defer resp.Body.Close()
	if line, _ := bufio.NewReader(resp.Body).ReadString('\n'); line != "data: 1\n" {
		t.Errorf("the stream starts with %q", line)
	}

	for _, userAgent := range []string{python, chrome} {
		config, err := websocket.NewConfig("ws://localhost:"+a.port+"/private/socket", "http://localhost")
		testkit.Must(t, err)
		config.Header.Set("User-Agent", userAgent)
		conn, err := config.DialContext(t.Context())
		testkit.Must(t, err)
		var echo string
		testkit.Must(t, websocket.Message.Send(conn, "hello"))
		if err := websocket.Message.Receive(conn, &echo); echo != "hello" {
			t.Errorf("%s: %q, %v", userAgent, echo, err)
		}
		conn.Close()
	}
	// Caddy has a data race of its own if it stops while a WebSocket is closing.
	testkit.Eventually(t, "both WebSockets have ended", func() bool { return strings.Count(a.logText(), `"status":101`) == 2 })
}

func TestADroppedPageIsAViolationLikeAnyOther(t *testing.T) {
	a := newApplication(t)
	a.loadSite("robots_enforce tarpit {\n tarpit {\n duration 1ms\n }\n ban {\n after 1\n }\n}")
	forged := []edit{header("Accept", "application/json"), from("203.0.113.1")}
	if r := a.get(python, "/private/a", forged...); strings.Contains(r.body, "content") {
		t.Errorf("got %v", r)
	}
	a.wantLast(logLine{"reason": "disallowed", "action": "tarpit"})
	a.get(python, "/open", forged...)
	a.wantLast(logLine{"reason": "banned"})
}

func TestPlaceholdersFollowACallThatPasses(t *testing.T) {
	s := newServer(t)
	s.load("", "http://:PORT {\n robots_enforce\n request_header Host app.internal\n respond /robots.txt `"+privateRules+"`\n respond {host}\n}")
	s.awaitCopy()
	if got := s.want(200, python, "/private/a", header("Accept", "application/json")).body; got != "app.internal" {
		t.Errorf("{host} is %s", got)
	}
}

func TestMonitorDropsNoPageAndStillRecordsIt(t *testing.T) {
	a := newApplication(t)
	a.serve("/private/a.zip", "application/zip", "file")
	a.loadSite("robots_enforce monitor {\n pages_only\n}")
	a.want(200, python, "/private/a.zip")
	wantContent(t, a.get("Wget/1.21", "/private/a"), "/private/a")
	testkit.Eventually(t, "there is a record", func() bool { return len(a.logged("robots violation")) == 1 })
	a.wantLast(logLine{"uri": "/private/a", "action": "monitor", "kind": "tool"})
}

func TestARecordStaysUnder4KiB(t *testing.T) {
	s := start(t, "robots_enforce")
	rule := "/" + strings.Repeat(`"`, 3000)
	s.setRobots("User-agent: *\nDisallow: " + rule)
	s.want(403, "GPTBot/1 "+strings.Repeat("\xff", 2000), rule+strings.Repeat("\xff", 3000),
		method(strings.Repeat("M", 32)), host(strings.Repeat("h", 300)), from("2001:db8:1111:2222:3333:4444:5555:6666"))
	for line := range strings.Lines(s.logText()) {
		if strings.Contains(line, "robots violation") && len(line) > 4096 {
			t.Errorf("%d bytes: %s", len(line), line)
		}
	}
	s.wantLast(logLine{"reason": "disallowed"})
}

func TestTheDebugLogSaysWhyAProgramPassed(t *testing.T) {
	s := newServer(t)
	s.load("log debug {\n level debug\n output file DIR/debug\n format json\n include "+"http.handlers.robots_enforce"+"\n}", proxySite("robots_enforce"))
	s.want(200, chrome, "/private/person")
	s.want(200, python, "/private/a", header("Authorization", "x"))
	if text := readFile(t, s.dir+"/debug"); !strings.Contains(text, `"why":"no group names it, and the * rules do not apply to a call"`) || strings.Contains(text, "person") {
		t.Errorf("the log is:\n%s", text)
	}
}
