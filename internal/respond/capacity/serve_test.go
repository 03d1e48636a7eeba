package capacity

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// slowClient takes a while for each read, write and flush.
type slowClient struct {
	*httptest.ResponseRecorder
	delay time.Duration
	err   error
}

func (c slowClient) Read(p []byte) (int, error)  { time.Sleep(c.delay); return len(p), nil }
func (c slowClient) Write(p []byte) (int, error) { time.Sleep(c.delay); return len(p), c.err }
func (c slowClient) FlushError() error           { time.Sleep(c.delay); return c.err }

// serve returns how long a request held its place.
func (s *site) serve(t *testing.T, j job, w http.ResponseWriter, r *http.Request, app application) time.Duration {
	t.Helper()
	j.IsRead = r.Method == http.MethodGet
	place, _, err := s.Enter(t.Context(), w, s.complete(j.Request))
	testkit.Must(t, err)
	testkit.Must(t, place.Serve(w, r, app))
	return place.Release()
}

func answer(status int, contentType string) application {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
	}
}

func TestAPlaceIsHeldForTheApplicationsWorkOnAPage(t *testing.T) {
	const slow, work = 2 * second, second
	const soon = slowSweeps * sweepEvery
	write := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "text") }
	read := func(_ http.ResponseWriter, r *http.Request) { _, _ = r.Body.Read(make([]byte, 1)) }
	for name, c := range map[string]struct {
		method      string
		delay       time.Duration
		application application // it then works for a second
		held        time.Duration
	}{
		"a page's header, and then the work": {"GET", 0, answer(200, "text/html"), work},
		"an error":                           {"GET", 0, answer(404, "text/plain"), work},
		"a download":                         {"GET", 0, answer(200, "application/zip"), 0},
		"early hints, and then a download": {"GET", 0, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusEarlyHints)
			answer(200, "application/zip")(w, r)
		}, 0},
		"a WebSocket":          {"GET", 0, answer(101, ""), 0},
		"a slow reader":        {"GET", slow, write, soon},
		"a slow flush":         {"GET", slow, func(w http.ResponseWriter, _ *http.Request) { _ = http.NewResponseController(w).Flush() }, soon},
		"a slow sender":        {"POST", slow, read, soon},
		"a GET's stalled body": {"GET", slow, read, slow + work},
		"a slow file":          {"GET", slow, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.CopyN(w, strings.NewReader("file"), 4) }, soon},
		"many slow bits": {"GET", 3 * ms, func(w http.ResponseWriter, r *http.Request) {
			for range 100 {
				write(w, r)
			}
		}, soon},
		"a copy from a slow program": {"GET", 0, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.Copy(w, struct{ io.Reader }{io.LimitReader(slowClient{delay: slow}, 1)})
		}, slow + work},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 1)
				client := slowClient{ResponseRecorder: httptest.NewRecorder(), delay: c.delay}
				held := s.serve(t, page("/"), client, httptest.NewRequest(c.method, "/", client), func(w http.ResponseWriter, r *http.Request) {
					c.application(w, r)
					time.Sleep(work)
				})
				if held < c.held || held > c.held+sweepEvery {
					t.Errorf("held for %v, want %v", held, c.held)
				}
			})
		})
	}
}

func TestOnARouteThatPiledUpOnlyAStreamGivesItsPlaceBack(t *testing.T) {
	for contentType, want := range map[string]time.Duration{"image/png": second, "Text/Event-Stream; charset=utf-8": 0} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, 1)
			s.pileUp(call("/img"))
			held := s.serve(t, call("/img"), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), func(w http.ResponseWriter, r *http.Request) {
				answer(200, contentType)(w, r)
				time.Sleep(second)
			})
			if held != want {
				t.Errorf("%s held its place for %v", contentType, held)
			}
		})
	}
}

func TestTheApplicationWorksOnUntilThePlaceEnds(t *testing.T) {
	for name, c := range map[string]struct {
		job   job
		first application
		lasts time.Duration
	}{
		"a page":     {page("/"), answer(200, "text/html"), maxHold},
		"a download": {page("/"), answer(200, "application/zip"), second},
		"a call":     {call("/"), answer(200, "application/json"), second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 1)
				ctx, leave := context.WithTimeout(t.Context(), second)
				defer leave()
				start, gone := time.Now(), slowClient{ResponseRecorder: httptest.NewRecorder(), err: errors.New("broken pipe")}
				s.serve(t, c.job, gone, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), func(w http.ResponseWriter, r *http.Request) {
					c.first(w, r)
					_, writeErr := io.WriteString(w, "text")
					flushErr := http.NewResponseController(w).Flush()
					if isPage := c.lasts == maxHold; (writeErr == nil) != isPage || (flushErr == nil) != isPage {
						t.Errorf("the errors are %v and %v", writeErr, flushErr)
					}
					<-r.Context().Done()
				})
				if lasted := time.Since(start); lasted != c.lasts {
					t.Errorf("the request lasted %v", lasted)
				}
			})
		})
	}
}

// sendForm starts a form whose body the test writes.
func (s *site) sendForm(t *testing.T, length int) (body *io.PipeWriter, received <-chan string) {
	t.Helper()
	reader, body := io.Pipe()
	form := page("/comment")
	form.IsRead, form.HTTP = false, httptest.NewRequest(http.MethodPost, "/", reader)
	form.HTTP.ContentLength = int64(length)
	outcome := make(chan string, 1)
	s.requests.Go(func() {
		defer reader.Close()
		place, _, err := s.Enter(t.Context(), nil, s.complete(form.Request))
		if err != nil {
			outcome <- err.Error()
			return
		}
		defer place.Release()
		text, _ := io.ReadAll(form.HTTP.Body)
		outcome <- string(text)
	})
	return body, outcome
}

func TestAFormHasNoPlaceUntilItsStartHasArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		text := strings.Repeat("0123456789", formStart/5)
		body, received := s.sendForm(t, len(text))
		for held, part := range []string{text[:formStart], text[formStart:][:1]} {
			_, _ = io.WriteString(body, part)
			if synctest.Wait(); s.Stats().InFlight != held {
				t.Errorf("%d places are held, want %d", s.Stats().InFlight, held)
			}
		}
		_, _ = io.WriteString(body, text[formStart+1:])
		if body.Close(); <-received != text {
			t.Error("the form has changed")
		}

		body, received = s.sendForm(t, 10)
		if body.CloseWithError(io.ErrUnexpectedEOF); <-received != io.ErrUnexpectedEOF.Error() {
			t.Error("half a form got a place")
		}
	})
}

func TestAFormThatWaitsIsReadFirstWithinABound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(page("/holds").idling(second))
		text := strings.Repeat("x", maxForm)
		var outcomes []<-chan string
		for range maxFormMemory/maxForm + 1 {
			body, received := s.sendForm(t, len(text))
			_, _ = io.WriteString(body, text) // it returns once all has been read, or the form is turned away
			body.Close()
			synctest.Wait()
			outcomes = append(outcomes, received)
		}
		for i, received := range outcomes {
			if got, fits := <-received, i < len(outcomes)-1; (got == text) != fits || (got == ErrBusy.Error()) == fits {
				t.Errorf("form %d: %.30q", i, got)
			}
		}
		if s.requests.Wait(); !formMemory.TryAcquire(maxFormMemory) {
			t.Fatal("some memory was not given back")
		}
		formMemory.Release(maxFormMemory)
	})
}

func TestNothingIsReadAheadOfAStreamOrOfARequestThatIsOnlyCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		stream := call("/rpc")
		stream.IsRead = false
		s.do(stream.answering("text/html"))
		for name, r := range map[string]Request{"a stream": s.complete(stream.Request), "only counted": {Kind: Navigation}} {
			body, _ := io.Pipe()
			r.HTTP = httptest.NewRequest(http.MethodPost, "/", body)
			place, _, err := s.Enter(t.Context(), nil, r)
			testkit.Must(t, err)
			testkit.Must(t, place.Serve(httptest.NewRecorder(), r.HTTP, application(func(_ http.ResponseWriter, served *http.Request) {
				if isDetached := served.Context() != context.Background(); isDetached != (r.Wait > 0) {
					t.Errorf("%s: detached is %v", name, isDetached)
				}
			})))
			place.Release()
		}
	})
}

func TestDrainStopsWaitingForAnAnswerThatNobodyWants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		gone, leave := context.WithCancel(t.Context())
		leave()
		time.AfterFunc(second, s.Drain)
		r := httptest.NewRequestWithContext(gone, http.MethodGet, "/", nil)
		if held := s.serve(t, page("/"), httptest.NewRecorder(), r, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }); held != second {
			t.Errorf("held for %v", held)
		}
	})
}
