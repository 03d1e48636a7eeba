package source

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// The tests run on synctest's clock, so waits are exact and take no time.

const (
	rules     = "User-agent: *\nDisallow: /private/\n"
	moreRules = rules + "Disallow: /new/\n"
	day       = 24 * time.Hour
	// storageWait is how long a call to the storage may hang.
	storageWait = 5 * time.Second
)

// shop is the one host that the config names.
var shop = origin("shop.test")

func origin(host string) urlpath.Origin { return urlpath.NewOrigin(false, host) }

// node is a process with one site, whose handler is the Source's.
type node struct {
	*Source
	t       testing.TB
	storage *testkit.Storage
	options policy.Config
	config  Config
	logs    *observer.ObservedLogs

	backend atomic.Pointer[http.HandlerFunc]
	fetches atomic.Int64 // that the backend got from the Source
}

func newNode(tb testing.TB) *node {
	tb.Helper()
	core, logs := observer.New(zap.WarnLevel)
	n := &node{t: tb, storage: new(testkit.Storage), options: policy.Config{Grace: day}, logs: logs}
	n.config = Config{Ports: []uint16{0, 8080}, Site: n, Refresh: time.Minute, CountsStrikes: true, Log: zap.New(core)}
	n.say(rules)
	tb.Cleanup(func() {
		if n.Source != nil {
			n.manager.Close()
		}
	})
	return n
}

// inBubble runs a test with a node that setUp has prepared, and that is then started.
func inBubble(t *testing.T, setUp, test func(*node)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		if setUp != nil {
			setUp(n)
		}
		n.restart()
		test(n)
	})
}

func (n *node) restart() {
	if n.Source != nil {
		synctest.Wait()
		n.manager.Close()
	}
	n.load(NewHosts(time.Now))
	synctest.Wait()
}

func (n *node) reload() {
	old := n.manager
	n.load(old.hosts)
	old.Close()
	synctest.Wait()
}

func (n *node) load(hosts *Hosts) {
	var err error
	n.config.Policy, err = policy.New(n.options)
	testkit.Must(n.t, err)
	manager := NewManager(hosts, storage.New(n.storage), n.config.Log)
	n.Source, err = manager.Open(n.config)
	testkit.Must(n.t, err)
	manager.Start()
}

func (n *node) answer(h http.HandlerFunc) { n.backend.Store(&h) }

func (n *node) say(text string) {
	n.answer(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
}

func (n *node) fail(status int) {
	n.answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

func (n *node) saySlowly(text string) {
	n.answer(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(1200 * time.Millisecond)
		fmt.Fprint(w, text)
	})
}

func (n *node) Names(host string) bool { return host == shop.Host }

func (n *node) Locate(from urlpath.Origin, u *url.URL) fetch.Place {
	if u.Hostname() != from.Host {
		return fetch.OtherSite
	}
	return fetch.SameSite
}

func isProbe(r *http.Request) bool { return fetch.ProbeOf(r.Context()) != nil }

func (n *node) Get(ctx context.Context, w http.ResponseWriter, o urlpath.Origin, u *url.URL) {
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if u.Path != "/robots.txt" || u.Hostname() != o.Host {
		(*n.backend.Load())(w, r)
		return
	}
	n.handle(fetch.ProbeOf(ctx).Owner.(*Source), w, r, o)
}

func (n *node) handle(s *Source, w http.ResponseWriter, r *http.Request, o urlpath.Origin) {
	c, _ := s.Answer(w, r, o, func(w http.ResponseWriter, r *http.Request) error {
		if isProbe(r) {
			n.fetches.Add(1)
		}
		(*n.backend.Load())(w, r)
		return nil
	})
	if c != nil {
		c.ServeHTTP(w, r)
	}
}

// read is a crawler's request for robots.txt.
func (n *node) read(o urlpath.Origin) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	n.handle(n.Source, w, httptest.NewRequest(http.MethodGet, o.URL("/robots.txt").String(), nil), o)
	return w
}

// outcome is what a request meets with.
type outcome string

const (
	passes   outcome = "passes"
	inGrace  outcome = "is in grace"
	refused  outcome = "is only refused"
	punished outcome = "is punished"
)

// crawl is GPTBot's request for a page, as the engine judges it.
func (n *node) crawl(o urlpath.Origin, target string) outcome {
	decide := func(c *Copy) (d policy.Ruling) {
		if c == nil {
			return d
		}
		q := policy.Query{Client: n.Policy.Identify("GPTBot"), Target: target, Time: time.Now(), Star: true}
		return n.Policy.Rule(c.Version, q)
	}
	if !decide(n.Source.Get(n.t.Context(), o)).Disallows() {
		return passes
	}
	c, confirmed := n.Confirm(n.t.Context(), o)
	d := decide(c)
	switch {
	case !d.Disallows():
		return passes
	case d.Grace:
		return inGrace
	case confirmed:
		return punished
	}
	return refused
}

// want first lets the background work of earlier steps end, such as loading a history, because the outcome depends on it.
func (n *node) want(o urlpath.Origin, target string, want outcome) {
	n.t.Helper()
	synctest.Wait()
	if got := n.crawl(o, target); got != want {
		n.t.Errorf("%s %s, but should be one that %s", o.URL(target), got, want)
	}
}

// renew lets the copy grow old, and a visit renew it.
func (n *node) renew(o urlpath.Origin) {
	time.Sleep(time.Minute + pollInterval)
	n.Peek(o)
	synctest.Wait()
}

func (n *node) wantWarning(text string) {
	n.t.Helper()
	if got := n.logs.FilterMessageSnippet(text).Len(); got != 1 {
		n.t.Errorf("%d warnings say %q: %v", got, text, n.logs.All())
	}
}
