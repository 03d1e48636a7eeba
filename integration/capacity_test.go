package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
)

var stranger = from("203.0.113.9")

// framed is a page that waits for as long as the config says. A page of its own would get the button after a second.
var framed = header("Sec-Fetch-Dest", "iframe")

// busy is an application whose path /hold keeps a place until the test lets it go.
type busy struct {
	*application
	holding atomic.Int64
	letGo   chan struct{}
	holders sync.WaitGroup
}

func startBusy(tb testing.TB, directive string) *busy {
	tb.Helper()
	b := newBusy(tb)
	b.loadSite(directive)
	b.get(gptBot, "/") // brings robots.txt in
	return b
}

func newBusy(tb testing.TB) *busy {
	tb.Helper()
	b := &busy{application: newApplication(tb), letGo: make(chan struct{})}
	b.routes.HandleFunc("/hold", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html") // or it would be taken for a long poll
		_ = http.NewResponseController(w).Flush()
		b.holding.Add(1)
		defer b.holding.Add(-1)
		select {
		case <-b.letGo:
		case <-r.Context().Done():
		}
	})
	tb.Cleanup(func() { close(b.letGo) })
	return b
}

func (b *busy) hold(edits ...edit) {
	b.tb.Helper()
	before := b.holding.Load()
	b.holders.Go(func() { _, _ = b.try("curl/8", "/hold", append(edits, stranger)...) })
	testkit.Eventually(b.tb, "the place is held", func() bool { return b.holding.Load() > before })
}

// holdAll also takes the spare place, which a program gets once the application has stalled.
func (b *busy) holdAll(edits ...edit) {
	b.tb.Helper()
	b.hold(edits...)
	before := b.holding.Load()
	b.holders.Go(func() {
		for r := (reply{status: 503}); r.status == 503; {
			r, _ = b.try("Wget/1.21", "/hold", append(edits, stranger)...)
		}
	})
	testkit.Eventually(b.tb, "the spare place is held", func() bool { return b.holding.Load() > before })
}

func (b *busy) release() {
	for range b.holding.Load() {
		b.letGo <- struct{}{}
	}
	b.holders.Wait()
}

// later sends a browser's request, and returns once it waits in the queue.
func (s *server) later(target string, edits ...edit) <-chan reply {
	s.tb.Helper()
	before, answered := s.pool().Queued, make(chan reply, 1)
	go func() {
		r, _ := s.try(chrome, target, append([]edit{stranger}, edits...)...)
		answered <- r
	}()
	testkit.Eventually(s.tb, "the request waits", func() bool { return s.pool().Queued > before })
	return answered
}

func (s *server) adminStatus() (status adminapi.Status) {
	s.tb.Helper()
	testkit.Must(s.tb, json.Unmarshal([]byte(s.admin(http.MethodGet, adminapi.StatusPath).body), &status))
	return status
}

func (s *server) pool() adminapi.Pool { return s.adminStatus().Pools[0] }

// accessLine waits for the access log's line for a URI.
func (s *server) accessLine(uri string) (line logLine) {
	s.tb.Helper()
	testkit.Eventually(s.tb, uri+" is logged", func() bool {
		for _, line = range s.logged("handled request") {
			if strings.Contains(line["request"], `"uri":"`+uri+`"`) {
				return true
			}
		}
		return false
	})
	return line
}

func capacityOf(n int, wait string, options ...string) string {
	return fmt.Sprintf("robots_enforce {\n capacity %d {\n wait %s\n }\n%s\n}", n, wait, strings.Join(options, "\n"))
}

func TestWhatEachClientGetsFromABusySite(t *testing.T) {
	b := startBusy(t, capacityOf(1, "20ms", "exempt path /poll", "spare curl", "ban {\n after 1\n}"))
	pass := passIn(b.want(303, chrome, "/", press))
	image := header("Sec-Fetch-Dest", "image")
	b.want(200, chrome, "/image", image) // it is answered with a page, so its route is counted
	b.holdAll()
	for target, c := range map[string]struct {
		userAgent string
		edits     []edit
		says      string
		hasButton bool
	}{
		"/newcomer":     {chrome, []edit{opening}, "busy", true},
		"/pass":         {chrome, []edit{opening, pass}, "again", false},
		"/form":         {chrome, []edit{opening, form("text=hello")}, "not sent", false},
		"/image":        {chrome, []edit{image}, "Try again in a few seconds", false},
		"/spared":       {"curl/8", nil, "Try again in a few seconds", false},
		"/search":       {googlebot, nil, "Try again in a few seconds", false},
		"/.well-known/": {"curl/8", nil, "Try again in a few seconds", false},
	} {
		r := b.want(503, c.userAgent, target+"?late", append(c.edits, stranger)...)
		wantText(t, r.body, c.says)
		if strings.Contains(r.body, "<form") != c.hasButton {
			t.Errorf("%s: %s", target, r.body)
		}
		if h := r.header; h.Get("Retry-After") != "5" || h.Get("CDN-Cache-Control") != "no-store" || h.Get("X-Robots-Tag") != "" {
			t.Errorf("%s: the header is %v", target, h)
		}
		if line := b.accessLine(target + "?late"); line["robots_queue"] != "turned_away" || !strings.Contains(line["robots_waited"], ".") || b.saw(target+"?late") {
			t.Errorf("%s: the application saw it, or the access log has %v", target, line)
		}
	}
	if records := b.logged("robots violation"); len(records) > 0 {
		t.Errorf("being turned away is no violation: %v", records)
	}

	b.want(200, "curl/8", "/robots.txt", stranger)
	b.want(200, "curl/8", "/poll", stranger)
	b.want(200, "curl/8", "/healthz", stranger)
	b.want(200, chrome, "/style.css", header("Sec-Fetch-Dest", "style"), stranger)
	b.want(303, chrome, "/", press, stranger)
	b.want(403, gptBot, "/private/", stranger)
	if site := b.adminStatus().Sites[0]; site.Asked != 1 {
		t.Errorf("the button was shown once, and the activity is %+v", site)
	}
	wantText(t, b.robotsCommand(0, "status"), "/search?late")
	labels := `{lane="pass",pool=":` + b.port + `"} `
	for _, line := range []string{`capacity{pool=":` + b.port + `"} 1`, "turned_away_total" + labels + "1", "wait_seconds_count" + labels + "1"} {
		if !b.hasMetric(line) {
			t.Errorf("there is no metric %s", line)
		}
	}
}

func TestAFormThatWaitsArrivesOnce(t *testing.T) {
	for _, size := range []int{10, 200_000} {
		t.Run(fmt.Sprint(size, " bytes"), func(t *testing.T) {
			b, comment := startBusy(t, capacityOf(1, "1m")), "text="+strings.Repeat("x", size)+"&end"
			b.hold()
			ctx, giveUp := context.WithCancel(t.Context())
			first := b.later("/comment", opening, form(comment), func(r *http.Request) { *r = *r.WithContext(ctx) })
			giveUp() // as a person who reloads does
			<-first
			testkit.Eventually(t, "the first try has left the queue", func() bool { return b.pool().Queued == 0 })
			answered := b.later("/comment", opening, form(comment))
			if b.saw("/comment") {
				t.Error("the application saw the form before its turn")
			}
			b.release()
			wantContent(t, <-answered, "/comment")
			if n := strings.Count(strings.Join(b.seen, "\n"), comment); n != 1 {
				t.Errorf("the application saw it %d times", n)
			}
		})
	}
}

func TestTheWaitDoesNotUseUpTheServersTimeouts(t *testing.T) {
	testkit.Slow(t)
	const timeout = 3 * time.Second
	b := newBusy(t)
	timeouts := fmt.Sprintf("servers {\n timeouts {\n read_body %v\n write %[1]v\n}", timeout)
	b.load(strings.Replace(behindProxy, "servers {", timeouts, 1), proxySite(capacityOf(1, "1m")))
	b.hold()
	answers := map[string]<-chan reply{"/page": b.later("/page", framed)}
	for target, size := range map[string]int{"/short": 10, "/long": 200_000, "/longer-than-is-read-ahead": 9 << 20} {
		answers[target] = b.later(target, opening, form("text="+strings.Repeat("x", size)+target))
	}
	time.Sleep(timeout)
	b.release()
	for target, answered := range answers {
		wantContent(t, <-answered, target)
		if target != "/page" && !b.saw("x"+target) {
			t.Errorf("%s did not arrive whole", target)
		}
	}
}

func TestAPlaceLastsAsLongAsTheWork(t *testing.T) {
	b := startBusy(t, capacityOf(1, "1m"))
	ctx, leave := context.WithCancel(t.Context())
	b.hold(func(r *http.Request) { *r = *r.WithContext(ctx) })
	leave()
	b.holders.Wait()
	next := b.later("/next", framed)
	if b.want(503, chrome, "/newcomer", opening); b.holding.Load() != 1 {
		t.Error("the application's request was cancelled")
	}
	b.release()
	wantContent(t, <-next, "/next")
}

func TestWorkInHandleErrorsHoldsAPlace(t *testing.T) {
	b := newBusy(t)
	b.loadSite(capacityOf(1, "1m") + "\n error /hold 404\n handle_errors {\n reverse_proxy BACKEND\n}")
	b.hold(header("User-Agent", chrome), opening)
	next := b.later("/next", framed)
	b.release()
	wantContent(t, <-next, "/next")
}

func TestRobotsTxtOfABusySiteIsTheModulesCopy(t *testing.T) {
	b := startBusy(t, capacityOf(1, "10ms"))
	b.holdAll()
	b.answerRobots(func(http.ResponseWriter, *http.Request) { t.Error("the application was asked") })
	for _, userAgent := range []string{googlebot, chrome} {
		if got := b.want(200, userAgent, "/robots.txt", stranger); got.body != privateRules {
			t.Errorf("got %q", got.body)
		}
	}
	b.want(503, chrome, "/robots.txt", opening, form("a=1"), stranger)
}

func TestTheOperatorHearsOfAnOverloadOnce(t *testing.T) {
	b := newBusy(t)
	b.load(behindProxy+"\n events {\n on overloaded test_log\n}", proxySite(capacityOf(1, "10ms")))
	b.hold()
	for range 3 {
		b.want(503, chrome, "/index.php?title=Loom&token=secret", opening, stranger)
	}
	for _, message := range []string{"the site is overloaded", "heard overloaded"} {
		testkit.Eventually(t, "the log has "+message, func() bool { return len(b.logged(message)) > 0 })
		lines := b.logged(message)
		if line := lines[0]; len(lines) != 1 || line["pool"] != ":"+b.port || line["lane"] != "page" || line["path"] != "/index.php?title=Loom&token=..." {
			t.Errorf("the log has %v", lines)
		}
	}
}

func TestAPersonWithAPassGoesAheadOfThoseWhoCameFirst(t *testing.T) {
	b := startBusy(t, capacityOf(1, "1m"))
	old := passIn(b.want(303, chrome, "/", press))
	clock.Advance(time.Minute)
	b.hold()
	scraper := b.later("/scraper", opening, passIn(b.want(303, chrome, "/", press)), from("203.0.113.10"))
	person := b.later("/person", opening, old)
	b.release()
	wantContent(t, <-scraper, "/scraper")
	if line := b.accessLine("/scraper"); line["robots_queue"] != "waited" {
		t.Errorf("the access log has %v", line)
	}
	wantContent(t, <-person, "/person")
	if last := b.seen[len(b.seen)-1]; !strings.Contains(last, "/scraper") {
		t.Errorf("the last was %s", last)
	}
}

func TestAReloadKeepsTheCountAndStrandsNobody(t *testing.T) {
	b := startBusy(t, capacityOf(1, "1m"))
	b.hold()
	before := b.later("/before", framed)
	if err := b.tryLoad(behindProxy, proxySite(capacityOf(9, "1m"))+"\nhttp://other.test:PORT {\n robots_enforce {\n file DIR/none\n}\n}"); err == nil {
		t.Fatal("the broken config was loaded")
	}
	b.loadSite(capacityOf(1, "2m"))
	after := b.later("/after", framed)
	if pool := b.pool(); pool.InFlight != 1 || pool.Queued != 2 {
		t.Errorf("the pool is %+v", pool)
	}
	b.release()
	wantContent(t, <-before, "/before")
	wantContent(t, <-after, "/after")
}

func TestAStopAnswersThoseWhoWait(t *testing.T) {
	testkit.Slow(t)
	b := newBusy(t)
	n := &node{server: b.server}
	n.write("Caddyfile", n.caddyfile(behindProxy, proxySite(capacityOf(1, "1h"))))
	n.run()
	b.hold()
	answered := b.later("/waits", framed)
	testkit.Must(t, n.process.Process.Signal(syscall.SIGTERM))
	if r := <-answered; r.status != 503 || b.holding.Load() != 1 {
		t.Errorf("got %v", r)
	}
}

func TestEachSiteHasItsOwnPoolUnlessTheyNameOne(t *testing.T) {
	b := newBusy(t)
	site := func(name, pool string) string {
		return "http://" + name + ":PORT {\n robots_enforce {\n capacity 1 {\n wait 10ms\n" + pool + "\n}\n}\n reverse_proxy BACKEND\n}\n"
	}
	b.load(behindProxy, site("a.test", "pool shared")+site("b.test", "pool shared")+site("c.test", "")+site("d.test", ""))
	b.hold(host("a.test"))
	b.hold(host("c.test"))
	// The order of the sites is no part of a pool's name.
	b.load(behindProxy, site("d.test", "")+site("c.test", "")+site("b.test", "pool shared")+site("new.test", ""))
	for name, status := range map[string]int{"b.test": 503, "c.test": 503, "d.test": 200, "new.test": 200} {
		b.want(status, chrome, "/", opening, host(name), stranger)
	}
	if !b.hasMetric(`in_flight{pool="c.test:`+b.port+`"} 1`) || !b.hasMetric(`in_flight{pool="shared"} 1`) {
		t.Error(b.admin(http.MethodGet, "/metrics").body)
	}
	b.release()
}

func TestTwoDirectivesWithOnePoolTakeOnePlace(t *testing.T) {
	s := start(t, strings.Repeat("robots_enforce {\n capacity 1 {\n wait 10ms\n pool p\n}\n}\n", 2))
	s.want(200, "curl/8", "/", stranger)
}

func TestAnAbortGivesItsPlaceBack(t *testing.T) {
	b := startBusy(t, capacityOf(1, "1m"))
	b.routes.HandleFunc("/abort", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "half")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler) // and so does the proxy
	})
	if _, err := b.try("curl/8", "/abort", stranger); err == nil {
		t.Error("the answer was whole")
	}
	if pool := b.pool(); pool.InFlight != 0 {
		t.Errorf("the pool is %+v", pool)
	}
}

func TestUnderMonitorNobodyWaits(t *testing.T) {
	b := startBusy(t, "robots_enforce monitor {\n capacity 1\n}")
	for range 3 {
		b.hold()
	}
	if pool := b.pool(); pool.InFlight != 3 || pool.Queued != 0 {
		t.Errorf("the pool is %+v", pool)
	}
	b.release()
}

func TestAnApplicationCallsItself(t *testing.T) {
	testkit.Slow(t)
	b := newBusy(t)
	b.routes.HandleFunc("/outer", func(w http.ResponseWriter, _ *http.Request) {
		inner, _ := b.try("WordPress/6.8; https://site.test", "/inner")
		rendered, _ := b.try(chrome, "/data", header("Accept", "application/json"))
		fmt.Fprint(w, inner.body, rendered.body)
	})
	b.write("include.html", `{{httpInclude "/inner"}}`)
	b.load(behindProxy, proxySite(capacityOf(1, "8s")+"\n handle /include.html {\n root DIR\n templates\n file_server\n}"))
	wantText(t, b.get(chrome, "/outer", stranger).body, "content of /inner", "content of /data")
	wantContent(t, b.get(chrome, "/include.html", stranger), "/inner")
	wantText(t, b.robotsCommand(0, "status"), "held a place for", "/outer")
}

func TestStreamsAndSlowClientsHoldNoPlace(t *testing.T) {
	testkit.Slow(t)
	const each = 100
	s := newServer(t)
	var open atomic.Int64
	stay := func(r *http.Request) { <-r.Context().Done() }
	s.backend.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		open.Add(1)
		defer open.Add(-1)
		switch r.URL.Path {
		case "/events":
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			stay(r)
		case "/socket":
			conn, buffered, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(io.Discard, buffered)
		case "/download":
			for chunk := make([]byte, 64<<10); r.Context().Err() == nil; {
				_, _ = w.Write(chunk)
			}
		case "/upload":
			_, _ = io.Copy(io.Discard, r.Body)
		}
	})
	s.loadSite(capacityOf(4, "1m"))
	s.get(gptBot, "/")
	// Caddy has a data race of its own if it stops while a WebSocket is closing.
	defer testkit.Eventually(t, "all have ended", func() bool { return len(s.logged("handled request")) >= 4*each+2 })

	for _, start := range []string{
		"GET /events HTTP/1.1\r\n\r\n",
		"GET /socket HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
		"GET /download HTTP/1.1\r\n\r\n",
		"POST /upload HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n" + strings.Repeat("x", 5000),
	} {
		for range each {
			conn, err := net.Dial("tcp", s.address())
			testkit.Must(t, err)
			defer conn.Close()
			testkit.Must(t, conn.(*net.TCPConn).SetReadBuffer(4096))
			fmt.Fprint(conn, strings.Replace(start, "\r\n", "\r\nHost: localhost\r\nUser-Agent: curl/8\r\nX-Forwarded-For: 203.0.113.1\r\n", 1))
		}
	}
	// Places that ended only by their time limit would take 1,000 s.
	testkit.Eventually(t, "all are open, and none holds a place", func() bool { return open.Load() == 4*each && s.pool().InFlight == 0 })
	s.want(200, chrome, "/person", opening, stranger)
	if line := s.accessLine("/person"); line["robots_queue"] != "" {
		t.Errorf("a person had to wait: %v", line)
	}
}

func TestChromiumLoadsAPageWithSixtyImages(t *testing.T) {
	b := newBusy(t)
	var page strings.Builder
	for i := range 60 {
		fmt.Fprintf(&page, `<img src="/image?%d">`, i)
	}
	b.serve("/gallery", "text/html", page.String())
	b.routes.HandleFunc("/image", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(20 * time.Millisecond)
		w.Header().Set("Content-Type", "image/svg+xml")
		fmt.Fprint(w, `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>`)
	})
	tab := tab{t, browsertest.Chromium(t, chromedp.UserAgent(chrome), chromedp.IgnoreCertErrors)}
	b.loadTLS("", "https://localhost:PORT {\n robots_enforce {\n capacity 1\n}\n reverse_proxy BACKEND\n}") // HTTP/2 asks for all at once
	tab.do(chromedp.Navigate("https://localhost:" + b.port + "/gallery"))
	if loaded := tab.eval(`String([...document.images].filter(image => image.naturalWidth == 9).length)`); loaded != "60" {
		t.Errorf("%s images were loaded", loaded)
	}
	if site := b.adminStatus().Sites[0]; site.TurnedAway > 0 {
		t.Errorf("the site's activity is %+v", site)
	}
}

func TestAFormThatWaitedLeavesItsConnectionWhole(t *testing.T) {
	testkit.Slow(t)
	b := newBusy(t)
	b.routes.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) { time.Sleep(6 * time.Second) })
	b.load(strings.Replace(behindProxy, "servers {", "servers {\n timeouts {\n read_body 2s\n idle 1m\n}", 1), proxySite(capacityOf(1, "1s")))
	b.hold()
	answered := b.later("/slow", opening, form("text=hello"))
	b.release()
	<-answered
	b.want(200, chrome, "/style.css", header("Sec-Fetch-Dest", "style")) // on the connection that was used last
}
