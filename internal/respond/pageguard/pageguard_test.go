package pageguard

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const page = "<!DOCTYPE html><title>secret</title>"

type site func(http.ResponseWriter, *http.Request)

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) error {
	s(w, r)
	return nil
}

func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

// sending sends each piece and flushes it. An empty contentType names no type.
func sending(status int, contentType string, pieces ...string) site {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Secret", "1")
		w.Header().Set("X-Before", "changed")
		if contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		w.WriteHeader(status)
		for _, piece := range pieces {
			flush(w)
			fmt.Fprint(w, piece)
		}
	}
}

func content(name, text string) site {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Range", "bytes=0-9,20-29")
		http.ServeContent(w, r, name, time.Time{}, strings.NewReader(text))
	}
}

// untyped serves a range of a text without a Content-Type, as Caddy does for a file with an unknown extension.
func untyped(ranges, text string) site {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Range", ranges)
		w.Header()["Content-Type"] = nil
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	}
}

func withHeader(name, value string, next site) site {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(name, value)
		next(w, r)
	}
}

// zipped sends a compressed text, and flushes after its first few bytes.
func zipped(contentType, text string) site {
	var body strings.Builder
	z := gzip.NewWriter(&body)
	_, _ = io.WriteString(z, text)
	_ = z.Close()
	return withHeader("Content-Encoding", "gzip", sending(200, contentType, body.String()[:12], body.String()[12:]))
}

var answers = map[string]struct {
	site   site
	isPage bool
}{
	"HTML":                     {sending(200, "Text/HTML ; charset=utf-8", "a"), true},
	"XHTML":                    {sending(200, "application/xhtml+xml", "a"), true},
	"a range":                  {sending(206, "text/html", "a"), true},
	"several ranges":           {content("a.html", page), true},
	"no type":                  {sending(200, "", page), true},
	"no type, after space":     {sending(200, "", "\n", " ", page), true},
	"no type, and long":        {sending(200, "", page+strings.Repeat("a", 5000)), true},
	"no call at all":           {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "text/html") }, true},
	"copied":                   {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.CopyN(w, strings.NewReader(page), 30) }, true},
	"the type twice":           {sending(200, "text/html,text/html", "a"), true},
	"HTML as the last type":    {sending(200, "text/plain; charset=utf-8, TEXT/HTML", "a"), true},
	"no semicolon":             {sending(200, "text/html charset=utf-8", "a"), true},
	"a type in quotes":         {sending(200, `"text/html"`, "a"), true},
	"a type that is none":      {sending(200, "*/*", page), true},
	"no type, from byte 1":     {untyped("bytes=1-", page), true},
	"no type, the end":         {untyped("bytes=-9", page), true},
	"no type, tags come late":  {untyped("bytes=40-", page+strings.Repeat("a", 2000)+"</p>"), true},
	"no type, several ranges":  {untyped("bytes=0-3,4-", page), true},
	"no type, gzip":            {zipped("", page), true},
	"gzip with a guessed type": {zipped("application/x-gzip", page), true},
	"no type, Brotli":          {withHeader("Content-Encoding", "br", sending(200, "", "\x1b\x00")), true},
	"a handover with a body":   {withHeader("X-Accel-Redirect", "/a.zip", sending(200, "text/html", "a")), true},
	"a handover of a page":     {withHeader("X-Accel-Redirect", "/cache/a.html", sending(200, "text/html")), true},

	"X-Accel-Redirect":              {withHeader("X-Accel-Redirect", "/a.zip", sending(200, "text/html", "")), false},
	"X-Sendfile":                    {withHeader("X-Sendfile", "/srv/a", sending(200, "text/html", "\n")), false},
	"a range of an untyped text":    {untyped("bytes=1-", strings.Repeat("Ann <ann@a.test>\n", 500)), false},
	"a range of an untyped archive": {untyped("bytes=1-", "a\x00\x01"+page), false},
	"several ranges of it":          {untyped("bytes=0-1,2-", "a\x00\x01"+page), false},
	"an untyped text, gzip":         {zipped("", "a text"), false},
	"a comma in a parameter":        {sending(200, `text/plain; name="a,b.html"`, page), false},
	"JSON":                          {sending(200, "application/json", page), false},
	"an error":                      {sending(404, "text/html", page), false},
	"a redirect":                    {sending(302, "text/html", page), false},
	"several ranges of a file":      {content("a.txt", page), false},
	"text without a type":           {sending(201, "", "a", "b"), false},
	"long, without a type":          {sending(200, "", "\n", strings.Repeat("ab", 5000)), false},
	"empty":                         {sending(200, ""), false},
	"no content":                    {sending(204, "text/html"), false},
}

func TestServeDropsAPageWholeAndLeavesTheRestAlone(t *testing.T) {
	for name, c := range answers {
		bare, guarded := httptest.NewRecorder(), httptest.NewRecorder()
		c.site(bare, httptest.NewRequest(http.MethodGet, "/", nil))
		guarded.Header().Set("X-Before", "1")
		dropped, err := Serve(guarded, httptest.NewRequest(http.MethodGet, "/", nil), c.site, func() bool { return true })
		testkit.Must(t, err)

		untouched := guarded.Body.Len() == 0 && !guarded.Flushed && fmt.Sprint(guarded.Header()) == "map[X-Before:[1]]"
		same := guarded.Code == bare.Code && guarded.Body.Len() == bare.Body.Len()
		if dropped != c.isPage || (dropped && !untouched) || (!dropped && !same) {
			t.Errorf("%s: dropped %v; %d %v %.80q", name, dropped, guarded.Code, guarded.Header(), guarded.Body)
		}
	}
}

func TestAPageThatIsNotRefusedOrOnlyWatchedArrivesWhole(t *testing.T) {
	for name, c := range answers {
		bare, allowed, watched := httptest.NewRecorder(), httptest.NewRecorder(), httptest.NewRecorder()
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		c.site(bare, r)
		dropped, err := Serve(allowed, r, c.site, func() bool { return false })
		found := 0
		testkit.Must(t, errors.Join(err, Watch(watched, r, c.site, func() { found++ })))
		for _, w := range []*httptest.ResponseRecorder{allowed, watched} {
			if dropped || w.Code != bare.Code || w.Body.Len() != bare.Body.Len() || (found == 1) != c.isPage {
				t.Errorf("%s: found %d; %d %.80q", name, found, w.Code, w.Body)
			}
		}
	}
}

func TestAStreamIsNotHeldBack(t *testing.T) {
	for _, contentType := range []string{"text/event-stream", ""} {
		read := make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = Serve(w, r, site(func(w http.ResponseWriter, r *http.Request) {
				sending(200, contentType, "data: 1\n", "")(w, r)
				<-read
			}), func() bool { return true })
		}))
		resp, err := server.Client().Get(server.URL)
		testkit.Must(t, err)
		if line, _ := bufio.NewReader(resp.Body).ReadString('\n'); line != "data: 1\n" {
			t.Errorf("%q: read %q", contentType, line)
		}
		close(read)
		resp.Body.Close()
		server.Close()
	}
}

func TestAPageThatGoesOnIsBrokenOff(t *testing.T) {
	for name, rest := range map[string]func(http.ResponseWriter, *http.Request){
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, page)
			}
		},
		"stalled": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		dropped, err := Serve(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), site(func(w http.ResponseWriter, r *http.Request) {
			sending(200, "text/html")(w, r)
			rest(w, r)
			panic(http.ErrAbortHandler)
		}), func() bool { return true })
		if !dropped || err != nil {
			t.Errorf("%s: %v, %v", name, dropped, err)
		}
	}
}
