package integration

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// application is a backend that answers with pages, and remembers what it was asked.
type application struct {
	*server
	routes *http.ServeMux // a test may add to them

	forgetful bool // it remembers nothing

	mu   sync.Mutex
	seen []string // each request's method, URI, Referer and body
}

// Every page says "content of" and its URI, and links to one allowed and one disallowed page.
func newApplication(tb testing.TB) *application {
	tb.Helper()
	a := &application{server: newServer(tb), routes: http.NewServeMux()}
	a.routes.HandleFunc("/robots.txt", func(w http.ResponseWriter, r *http.Request) { (*a.robots.Load())(w, r) })
	a.backend.Close()
	a.backend = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.remember(r)
		if route, pattern := a.routes.Handler(r); pattern != "" {
			route.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<!doctype html><title>App</title><p>content of %s<p><a href="/private/next">next</a> <a href="/open">open</a>`,
			html.EscapeString(r.RequestURI))
	}))
	return a
}

func (a *application) remember(r *http.Request) {
	if a.forgetful {
		return
	}
	body, _ := io.ReadAll(r.Body)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen = append(a.seen, strings.Join([]string{r.Method, r.RequestURI, r.Referer(), string(body)}, " "))
}

func (a *application) serve(path, contentType, body string) {
	a.routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	})
}

// saw reports whether any request so far held the text.
func (a *application) saw(text string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return strings.Contains(strings.Join(a.seen, "\n"), text)
}

// awaitCopy makes sure that robots.txt is known, for which a browser never waits.
func (s *server) awaitCopy(edits ...edit) {
	s.tb.Helper()
	s.want(http.StatusForbidden, gptBot, "/private/", edits...)
}

func form(body string) edit {
	return func(r *http.Request) {
		r.Method, r.ContentLength, r.Body = http.MethodPost, int64(len(body)), io.NopCloser(strings.NewReader(body))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
}

var press = form("robots_enforce=continue")

// opening is a browser that opens a page from outside the site.
func opening(r *http.Request) {
	r.Header.Set("Sec-Fetch-Dest", "document")
	r.Header.Set("Sec-Fetch-Site", "none")
}

// passIn sends back the cookie that a reply set.
func passIn(r reply) edit {
	cookie, _, _ := strings.Cut(r.header.Get("Set-Cookie"), ";")
	return header("Cookie", cookie)
}

func wantContent(t *testing.T, r reply, uri string) {
	t.Helper()
	if r.status != http.StatusOK || !strings.Contains(r.body, "content of "+html.EscapeString(uri)+"<") {
		t.Errorf("want the content of %s, got %d: %.200s", uri, r.status, r.body)
	}
}
