package probe

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const noIndexTag = `<meta name="robots" content="noindex">`

// siteOf returns a site whose front page is plain, and whose other paths the handler answers.
func siteOf(t *testing.T, handler http.HandlerFunc) (*Site, *atomic.Int32) {
	t.Helper()
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path != "/" {
			handler(w, r)
		}
	}))
	t.Cleanup(server.Close)
	site, err := New(server.URL, io.Discard)
	testkit.Must(t, err)
	site.pause = 0
	return site, requests
}

func answering(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestWhatAnAnswerSays(t *testing.T) {
	page, marked := costs.Answer{Outcome: costs.Page}, costs.Answer{Outcome: costs.Page, NoIndex: true}
	for name, tt := range map[string]struct {
		handler http.HandlerFunc
		want    costs.Answer
	}{
		"a tag":               {answering(200, `<head><META CONTENT='follow,NoIndex' NAME=Robots>`), marked},
		"none":                {answering(200, `<meta name="robots" content="none"/>`), marked},
		"after a limit":       {answering(200, `<meta name="robots" content="max-image-preview:large, noindex">`), marked},
		"a header":            {answering(200, "", "X-Robots-Tag", "noarchive", "X-Robots-Tag", "noindex, nofollow"), marked},
		"no preview":          {answering(200, `<meta name="robots" content="index, max-image-preview:none">`), page},
		"images only":         {answering(200, `<meta name="robots" content="noimageindex, noindexifembedded">`), page},
		"another bot's tag":   {answering(200, `<meta name="otherbot" content="noindex">`), page},
		"another bot's value": {answering(200, "", "X-Robots-Tag", "otherbot: nofollow, noindex"), page},
		"a comment":           {answering(200, "<!--"+noIndexTag+"--><script>'"+noIndexTag+"'</script><noscript>"+noIndexTag+"</noscript>"), page},
		"a user's text":       {answering(200, "<head></head><p>"+noIndexTag), page},
		"a canonical link":    {answering(200, `<link rel=canonical href="list?a=1&amp;b=2#c">`), costs.Answer{Outcome: costs.Page, Canonical: "/shop/list?a=1&b=2"}},
		"a login":             {answering(200, noIndexTag+`<body><input type="password">`), costs.Answer{Outcome: costs.SignIn}},
		"a redirect":          {answering(302, noIndexTag, "Location", "/login"), costs.Answer{Outcome: costs.NoPage}},
		"not found":           {answering(404, noIndexTag), costs.Answer{Outcome: costs.NoPage}},
		"the button":          {answering(403, noIndexTag), costs.Answer{}},
		"an error":            {answering(500, noIndexTag), costs.Answer{}},
		"always busy":         {answering(503, noIndexTag), costs.Answer{}},
		"huge":                {answering(200, noIndexTag+strings.Repeat(" ", maxBody)), costs.Answer{}},
		"cut off":             {answering(200, noIndexTag, "Content-Length", "999"), costs.Answer{}},
	} {
		site, _ := siteOf(t, tt.handler)
		if got := site.Ask("/shop/a"); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tt.want)
		}
	}
}

func TestABusySiteIsAskedAgain(t *testing.T) {
	var tries atomic.Int32
	site, _ := siteOf(t, func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, noIndexTag+r.URL.Path)
	})
	if got := site.Ask("/a"); !got.NoIndex {
		t.Errorf("got %+v", got)
	}
}

func TestNoindexNeedsAFrontPageWithoutIt(t *testing.T) {
	for want, front := range map[string]http.HandlerFunc{
		"says noindex too": answering(200, noIndexTag),
		"answered 500":     answering(500, ""),
		"answered 302":     answering(302, "", "Location", "/front"),
	} {
		site, _ := siteOf(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/start":
				http.Redirect(w, r, "/front", http.StatusMovedPermanently)
			case "/front":
				front(w, r)
			default:
				_, _ = io.WriteString(w, noIndexTag)
			}
		})
		site.front.Path = "/start"
		if got := site.Ask("/a"); got.NoIndex || !strings.Contains(fmt.Sprint(site.Warnings()), want) {
			t.Errorf("got %+v and %q, want %q", got, site.Warnings(), want)
		}
	}
}

func TestOnlyTheOriginIsAsked(t *testing.T) {
	other, strays := siteOf(t, answering(200, noIndexTag))
	site, _ := siteOf(t, answering(301, "", "Location", other.front.String()+"/a"))
	for _, target := range []string{"/a", "//" + other.front.Host + "/a", "@" + other.front.Host + "/a", other.front.String() + "/a"} {
		if got := site.Ask(target); got.NoIndex {
			t.Errorf("%s: got %+v", target, got)
		}
	}
	if _, err := site.Robots(); err == nil || strays.Load() != 0 {
		t.Errorf("got %v, and the other origin got %d requests", err, strays.Load())
	}
}

func TestRequestsAreBounded(t *testing.T) {
	site, requests := siteOf(t, answering(200, noIndexTag))
	_, err := site.Robots()
	testkit.Must(t, err)
	for i := range 2 * maxRequests {
		site.Ask(fmt.Sprint("/", i))
	}
	if requests.Load() != 100 || len(site.Warnings()) != 1 {
		t.Errorf("got %d requests and %q", requests.Load(), site.Warnings())
	}
}

func TestASiteThatHangsIsGivenUp(t *testing.T) {
	site, requests := siteOf(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	site.checkFront()
	site.client.Timeout, site.patience = timeout/1000, patience/1000
	for range maxRequests {
		site.Ask("/a")
	}
	if requests.Load() > 3 || !strings.Contains(fmt.Sprint(site.Warnings()), "failed") || patience+timeout+busyPause > time.Minute {
		t.Errorf("got %d requests and %q", requests.Load(), site.Warnings())
	}
}
