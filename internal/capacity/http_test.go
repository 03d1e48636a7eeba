package capacity

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowClient takes a while for each read, write and flush.
type slowClient struct {
	*httptest.ResponseRecorder
	delay time.Duration
}

func (c slowClient) Read(p []byte) (int, error)  { time.Sleep(c.delay); return len(p), nil }
func (c slowClient) Write(p []byte) (int, error) { time.Sleep(c.delay); return len(p), nil }
func (c slowClient) Flush()                      { time.Sleep(c.delay) }

func TestAPlaceIsHeldForTheApplicationAndNotForTheClient(t *testing.T) {
	const slow, work = 2 * time.Second, time.Second
	const soon = slowSweeps * sweepEvery
	write := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "text") }
	for name, c := range map[string]struct {
		delay       time.Duration
		application http.HandlerFunc // it then works for a second
		held        time.Duration
	}{
		"a header, and then the work": {0, func(w http.ResponseWriter, r *http.Request) {
			write(w, r)
			_ = http.NewResponseController(w).Flush()
		}, work},
		"early hints": {0, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusEarlyHints) }, work},
		"a WebSocket": {0, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusSwitchingProtocols) }, 0},
		"an event stream": {0, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "Text/Event-Stream; charset=utf-8")
			_ = http.NewResponseController(w).Flush()
		}, 0},
		"a slow reader": {slow, write, soon},
		"a slow flush":  {slow, func(w http.ResponseWriter, _ *http.Request) { _ = http.NewResponseController(w).Flush() }, soon},
		"a slow sender": {slow, func(_ http.ResponseWriter, r *http.Request) { _, _ = r.Body.Read(make([]byte, 1)) }, soon},
		"a slow file":   {slow, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.CopyN(w, strings.NewReader("file"), 4) }, soon},
		"many slow bits": {3 * time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			for range 100 {
				write(w, r)
			}
		}, soon},
		"a copy from a slow program": {0, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.Copy(w, struct{ io.Reader }{io.LimitReader(slowClient{delay: slow}, 1)})
		}, slow + work},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 1)
				client := slowClient{httptest.NewRecorder(), c.delay}
				r := httptest.NewRequest(http.MethodPost, "/", client)
				place, _ := s.Enter(t.Context(), s.complete(Request{}))
				c.application(place.Watch(client, r), r)
				time.Sleep(work)
				if held := place.Release(); held < c.held || held > c.held+sweepEvery {
					t.Errorf("held for %v, want %v", held, c.held)
				}
			})
		})
	}
}

func TestAStalledBodyDoesNotEndThePlaceOfAGet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		client := slowClient{httptest.NewRecorder(), time.Second}
		r := httptest.NewRequest(http.MethodGet, "/", client)
		place, _ := s.Enter(t.Context(), s.complete(Request{}))
		place.Watch(client, r)
		_, _ = r.Body.Read(make([]byte, 1))
		if held := place.Release(); held != time.Second {
			t.Errorf("held for %v", held)
		}
	})
}

func TestReadingAheadIsAwaitedAfterAFormIsTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		busy, _ := s.Enter(t.Context(), s.complete(Request{}))
		defer busy.Release()
		body, sender := io.Pipe()
		time.AfterFunc(3*time.Second, func() { _ = sender.Close() })
		r := httptest.NewRequest(http.MethodPost, "/", body)
		r.ContentLength = 10

		start := time.Now()
		if place, _ := s.Enter(t.Context(), s.complete(Request{HTTP: r, Wait: time.Second})); place != nil {
			t.Fatal("the form got a place")
		}
		AwaitReadAhead(r.Body)
		if took := time.Since(start); took != 3*time.Second {
			t.Errorf("returned after %v, and the body ended after 3s", took)
		}
	})
}
