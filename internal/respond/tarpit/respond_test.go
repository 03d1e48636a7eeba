package tarpit

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const get = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"

var (
	forever = Config{Duration: time.Hour, Interval: 5 * time.Millisecond, MaxConns: 10000, MaxPerIP: 10000}
	brief   = Config{Duration: 100 * time.Millisecond, Interval: 5 * time.Millisecond, MaxConns: 10, MaxPerIP: 10}
)

type protocol struct {
	name  string
	major int
	tls   bool
}

var (
	http1     = protocol{"HTTP1", 1, false}
	http1TLS  = protocol{"HTTP1+TLS", 1, true}
	h2c       = protocol{"HTTP2", 2, false}
	http2TLS  = protocol{"HTTP2+TLS", 2, true}
	protocols = []protocol{http1, http1TLS, h2c, http2TLS}
)

// site is a server that tarpits every request.
type site struct {
	*httptest.Server
	pit      *Pit
	handlers atomic.Int64 // running now
}

// startSite starts a site. A wrap that is not nil stands for middleware.
func startSite(t *testing.T, proto protocol, config Config, wrap func(http.ResponseWriter) http.ResponseWriter) *site {
	t.Helper()
	s := &site{pit: New(config)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.handlers.Add(1)
		defer s.handlers.Add(-1)
		if wrap != nil {
			w = wrap(w)
		}
		if hold, ok := s.pit.Hold(w, r, netip.MustParseAddrPort(r.RemoteAddr).Addr()); ok {
			hold()
			return
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.EnableHTTP2 = proto == http2TLS
	if proto == h2c {
		s.Config.Protocols = new(http.Protocols)
		s.Config.Protocols.SetUnencryptedHTTP2(true)
	}
	if proto.tls {
		s.StartTLS()
	} else {
		s.Start()
	}
	s.Client().Transport.(*http.Transport).Protocols = s.Config.Protocols
	s.Client().Timeout = 30 * time.Second
	t.Cleanup(func() {
		s.pit.Close()
		s.waitUntilEmpty(t)
		s.Close()
	})
	return s
}

func (s *site) waitUntilEmpty(t *testing.T) {
	t.Helper()
	testkit.Eventually(t, "the pit is empty", func() bool { return s.pit.Held() == 0 && s.handlers.Load() == 0 })
	s.pit.mu.Lock()
	defer s.pit.mu.Unlock()
	if len(s.pit.byNetwork) > 0 {
		t.Errorf("an empty pit remembers %v", s.pit.byNetwork)
	}
}

// open returns the body of a held response, after reading its first drops.
func (s *site) open(t *testing.T, proto protocol, drops int) io.ReadCloser {
	t.Helper()
	resp, err := s.Client().Get(s.URL)
	testkit.Must(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != http.StatusOK || resp.ProtoMajor != proto.major {
		t.Fatalf("got %s %s", resp.Proto, resp.Status)
	}
	readDrops(t, resp.Body, drops)
	return resp.Body
}

// send writes raw bytes on a new connection.
func (s *site) send(t *testing.T, request string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testkit.Must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err = io.WriteString(conn, request)
	testkit.Must(t, err)
	return conn
}

func readDrops(t *testing.T, body io.Reader, n int) {
	t.Helper()
	got := make([]byte, n*len(filler))
	_, err := io.ReadFull(body, got)
	testkit.Must(t, err)
	if string(got) != strings.Repeat(filler, n) {
		t.Fatalf("body = %q, want %d drops", got, n)
	}
}

// readToEnd checks that the rest of body is whole drops and then a broken transfer, and counts the drops.
func readToEnd(t *testing.T, body io.Reader) int {
	t.Helper()
	rest, err := io.ReadAll(body)
	var netErr net.Error
	timedOut := errors.As(err, &netErr) && netErr.Timeout()
	if err == nil || timedOut {
		t.Errorf("the body ended with %v, want a broken transfer", err)
	}
	if strings.ReplaceAll(string(rest), filler, "") != "" {
		t.Errorf("body = %q, want only drops", rest)
	}
	return len(rest) / len(filler)
}

func forEachProtocol(t *testing.T, test func(*testing.T, protocol)) {
	t.Helper()
	for _, proto := range protocols {
		t.Run(proto.name, func(t *testing.T) { test(t, proto) })
	}
}

func TestDripsUntilDurationEnds(t *testing.T) {
	testkit.Slow(t)
	forEachProtocol(t, func(t *testing.T, proto protocol) {
		t.Helper()
		s := startSite(t, proto, brief, nil)
		start := time.Now()
		if n, most := readToEnd(t, s.open(t, proto, 1)), int(brief.Duration/brief.Interval); n > most {
			t.Errorf("got %d drops, want at most %d", n, most)
		}
		if took := time.Since(start); took < brief.Duration {
			t.Errorf("ended after %v", took)
		}
		s.waitUntilEmpty(t)
	})
}

func TestDurationEndsBetweenDrops(t *testing.T) {
	testkit.Slow(t)
	config := brief
	config.Interval = time.Hour
	forEachProtocol(t, func(t *testing.T, proto protocol) {
		t.Helper()
		if n := readToEnd(t, startSite(t, proto, config, nil).open(t, proto, 1)); n != 0 {
			t.Errorf("got %d drops after the first", n)
		}
	})
}

func TestSlotIsFreedWhenClientLeaves(t *testing.T) {
	config := forever
	config.MaxPerIP = 1
	forEachProtocol(t, func(t *testing.T, proto protocol) {
		t.Helper()
		s := startSite(t, proto, config, nil)
		for range 2 {
			s.open(t, proto, 3).Close()
			s.waitUntilEmpty(t)
		}
	})
}

func TestCloseEndsEveryResponse(t *testing.T) {
	config := forever
	config.Interval = time.Hour
	forEachProtocol(t, func(t *testing.T, proto protocol) {
		t.Helper()
		s := startSite(t, proto, config, nil)
		bodies := []io.Reader{s.open(t, proto, 1), s.open(t, proto, 1)}
		if got := s.pit.Held(); got != 2 {
			t.Errorf("Held() = %d, want 2", got)
		}
		if proto.major == 1 {
			testkit.Eventually(t, "the handlers return", func() bool { return s.handlers.Load() == 0 })
		}
		s.pit.Close()
		for _, body := range bodies {
			readToEnd(t, body)
		}
	})
}

func TestHTTP10NeverGetsWhatWasPromised(t *testing.T) {
	for _, interval := range []time.Duration{time.Millisecond, brief.Duration, time.Hour} {
		config := brief
		config.Interval = interval
		s := startSite(t, http1, config, nil)
		resp, err := http.ReadResponse(bufio.NewReader(s.send(t, "GET / HTTP/1.0\r\n\r\n")), nil)
		testkit.Must(t, err)
		readToEnd(t, resp.Body)
		resp.Body.Close()
	}
}

func TestAwkwardRequests(t *testing.T) {
	for name, request := range map[string]string{
		"HTTP/1.0":            "GET / HTTP/1.0\r\n\r\n",
		"HTTP/1.0 keep-alive": "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
		"pipelined":           get + get,
		"unread body":         "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nab",
		"unfinished body":     "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nab",
		"unfinished chunks":   "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
		"100-continue":        "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, http1, forever, nil)
			resp, err := http.ReadResponse(bufio.NewReader(s.send(t, request)), nil)
			testkit.Must(t, err)
			defer resp.Body.Close()
			if resp.StatusCode != http.StatusOK || !resp.Close {
				t.Errorf("got %s, Close = %v", resp.Status, resp.Close)
			}
			readDrops(t, resp.Body, 3)
			s.pit.Close()
			readToEnd(t, resp.Body)
		})
	}
}

// middleware wraps a writer as Caddy does: it is no http.Flusher or http.Hijacker.
type middleware struct{ http.ResponseWriter }

func (m middleware) Unwrap() http.ResponseWriter { return m.ResponseWriter }

// deferring sets a header at the last moment.
type deferring struct{ middleware }

func (d deferring) WriteHeader(status int) {
	d.Header().Set("Seen", http.StatusText(status))
	d.ResponseWriter.WriteHeader(status)
}

// buffering lets nothing through while the handler runs.
type buffering struct{ middleware }

func (buffering) WriteHeader(int)             {}
func (buffering) Write(p []byte) (int, error) { return len(p), nil }
func (buffering) Flush()                      {}

// impatient leaves a write deadline behind.
type impatient struct {
	middleware
	timeout time.Duration
}

func (i impatient) Write(p []byte) (int, error) {
	err := http.NewResponseController(i.ResponseWriter).SetWriteDeadline(time.Now().Add(i.timeout))
	if err != nil {
		return 0, err
	}
	return i.ResponseWriter.Write(p)
}

func TestMiddlewareSeesTheHeader(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, proto protocol) {
		t.Helper()
		s := startSite(t, proto, forever, func(w http.ResponseWriter) http.ResponseWriter {
			w.Header().Set("Content-Length", "1")
			return middleware{deferring{middleware{w}}}
		})
		resp, err := s.Client().Get(s.URL)
		testkit.Must(t, err)
		defer resp.Body.Close()
		if got := resp.Header.Get("Seen"); got != "OK" {
			t.Errorf("middleware saw %q", got)
		}
		readDrops(t, resp.Body, 3)
	})
}

func TestDripsBeneathBufferingMiddleware(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, proto protocol) {
		t.Helper()
		wrap := func(w http.ResponseWriter) http.ResponseWriter { return buffering{middleware{w}} }
		startSite(t, proto, forever, wrap).open(t, proto, 3)
	})
}

func TestIntervalMayExceedWriteTimeout(t *testing.T) {
	testkit.Slow(t)
	config := forever
	config.Interval = 600 * time.Millisecond
	wrap := func(w http.ResponseWriter) http.ResponseWriter {
		return impatient{middleware{w}, 500 * time.Millisecond}
	}
	for _, proto := range []protocol{http1, h2c} {
		t.Run(proto.name, func(t *testing.T) {
			t.Parallel()
			startSite(t, proto, config, wrap).open(t, proto, 2)
		})
	}
}

// endings are the two ways in which the pit ends a response.
var endings = []struct {
	name   string
	config Config
	end    func(*Pit)
}{
	{"Duration", brief, func(*Pit) {}},
	{"Close", forever, (*Pit).Close},
}

func TestZeroWindowIsCutOff(t *testing.T) {
	testkit.Slow(t)
	for _, ending := range endings {
		t.Run(ending.name, func(t *testing.T) {
			s := startSite(t, h2c, ending.config, nil)
			conn := s.send(t, http2.ClientPreface)
			var request strings.Builder
			encoder := hpack.NewEncoder(&request)
			for name, value := range map[string]string{":method": "GET", ":scheme": "http", ":authority": "a", ":path": "/"} {
				testkit.Must(t, encoder.WriteField(hpack.HeaderField{Name: name, Value: value}))
			}
			framer := http2.NewFramer(conn, conn)
			testkit.Must(t, framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize}))
			testkit.Must(t, framer.WriteHeaders(http2.HeadersFrameParam{
				StreamID: 1, BlockFragment: []byte(request.String()), EndStream: true, EndHeaders: true,
			}))
			for _, want := range []http2.FrameType{http2.FrameHeaders, http2.FrameRSTStream} {
				for {
					frame, err := framer.ReadFrame()
					testkit.Must(t, err)
					if frame.Header().Type == want {
						break
					}
				}
				ending.end(s.pit)
			}
			s.waitUntilEmpty(t)
		})
	}
}

// A pipe has no buffer, so it acts as a socket whose client stopped reading long ago.
func TestDeafClientIsCutOff(t *testing.T) {
	for _, ending := range endings {
		for _, proto := range []protocol{http1, http1TLS} {
			t.Run(ending.name+"/"+proto.name, func(t *testing.T) {
				s := startSite(t, proto, ending.config, nil)
				server, client := net.Pipe()
				defer client.Close()
				if proto.tls {
					server = handshake(t, s, server, client)
				}
				s.pit.reserve(clientip.Network{})
				(&slot{pit: s.pit, end: time.Now().Add(ending.config.Duration)}).holdConn(server, true)

				if ending.config == forever {
					s.open(t, proto, 5) // others still get their drops
				}
				ending.end(s.pit)
				s.waitUntilEmpty(t)
				if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
					t.Errorf("read: %v, want a closed connection", err)
				}
			})
		}
	}
}

// handshake returns the server's end of a TLS connection over a pipe.
func handshake(t *testing.T, s *site, server, client net.Conn) net.Conn {
	t.Helper()
	secure := tls.Server(server, &tls.Config{Certificates: s.TLS.Certificates, SessionTicketsDisabled: true})
	done := make(chan error)
	go func() { done <- tls.Client(client, &tls.Config{InsecureSkipVerify: true}).Handshake() }()
	testkit.Must(t, errors.Join(secure.Handshake(), <-done))
	return secure
}
