package capacity

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/pageguard"
)

// Serve has next answer the request, so that a place is held for as long as the application works, and not for a slow client.
func (place *Place) Serve(w http.ResponseWriter, r *http.Request, next pageguard.Handler) error {
	place.response = response{ResponseWriter: w, place: place}
	if place.grant == none {
		return next.ServeHTTP(&place.response, r)
	}
	// An application answers a GET without reading its body, so a stalled one must not end the place.
	if r.ContentLength != 0 && !place.IsRead {
		r.Body = &body{r.Body, place}
	}
	if place.Wait > 0 {
		place.detach(r)
		defer place.restore(r)
	}
	return next.ServeHTTP(&place.response, r)
}

// detachment keeps the request to the application open after its client has left, until the place ends.
// PHP, Python and Ruby work on in any case, and that work would not be counted.
type detachment struct {
	isDetached atomic.Bool
	client     context.Context
	cancel     context.CancelFunc
}

// detach changes the request in place, because Caddy's placeholders read this very one.
func (d *detachment) detach(r *http.Request) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	d.client, d.cancel = r.Context(), cancel
	*r = *r.WithContext(ctx)
	d.isDetached.Store(true)
}

// reattach lets the client's leaving end the request again.
func (d *detachment) reattach() {
	if d.isDetached.Swap(false) {
		context.AfterFunc(d.client, d.cancel)
	}
}

// restore undoes detach, once the application has answered.
func (d *detachment) restore(r *http.Request) {
	d.isDetached.Store(false)
	*r = *r.WithContext(d.client)
	d.cancel()
}

// answered learns from the header of the answer. A page keeps its place, because a CGI program sends its header before it works.
func (place *Place) answered(status int, contentType string) {
	isPage := pageguard.IsPage(status, contentType)
	isStream := status == http.StatusSwitchingProtocols || hasPrefixFold(contentType, "text/event-stream")
	if place.grant == none && !isPage && !isStream {
		return // most requests end here, without the lock
	}
	isFile := status/100 == 2 && contentType != "" && !isPage

	p := place.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	place.isPage = isPage
	mightPoll := place.Kind == PlainGet || (place.Kind == Call && place.grant != none && now-place.admitted >= pollAfter)
	if mightPoll && (isPage || isFile) {
		place.route.answers = pagesOrFiles
		if strings.Contains(contentType, "json") || hasPrefixFold(contentType, "text/plain") {
			place.route.answers = data
		}
	}
	switch {
	case isPage && (place.Kind == Call || place.grant == none): // a scraper may say that it is a script's fetch
		place.route.pagesUntil = now + countedFor
	case isPage:
		place.account.owe(parts, now)
	case isStream, isFile && place.state == holding:
		p.goWithoutPlace(place, isStream, now)
	case isRedirect(status) && (!place.IsRead || place.endsVisit):
		place.account.owe(anyPage, now)
	}
}

// goWithoutPlace ends the place of an answer that is no page, unless its route has shown that such answers are work.
func (p *Pool) goWithoutPlace(place *Place, isStream bool, now time.Duration) {
	if place.route == nil {
		place.route = p.routeOf(place)
	}
	switch {
	case isStream:
		p.end(place)
	case now >= place.route.pileUntil:
		p.end(place)
		place.keepOpen()
	}
}

func isRedirect(status int) bool { return status/100 == 3 && status != http.StatusNotModified }

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

type body struct {
	io.ReadCloser
	place *Place
}

func (b *body) Read(p []byte) (int, error) {
	b.place.clientCalls.Add(1)
	defer b.place.clientCalls.Add(-1)
	return b.ReadCloser.Read(p)
}

type response struct {
	http.ResponseWriter
	place   *Place
	started bool // the final header has been written
}

func (w *response) start(status int) {
	isHint := status < http.StatusOK && status != http.StatusSwitchingProtocols
	if w.started || isHint {
		return
	}
	w.started = true
	contentType := ""
	if types := w.Header()["Content-Type"]; len(types) > 0 {
		contentType = types[0]
	}
	w.place.answered(status, contentType)
}

// WriteHeader implements [http.ResponseWriter].
func (w *response) WriteHeader(status int) {
	w.start(status)
	w.ResponseWriter.WriteHeader(status)
}

// Write implements [http.ResponseWriter]. An answer that nobody wants is thrown away, since a proxy would abort at an error.
func (w *response) Write(p []byte) (int, error) {
	w.start(http.StatusOK)
	w.place.clientCalls.Add(1)
	defer w.place.clientCalls.Add(-1)
	n, err := w.ResponseWriter.Write(p)
	if err != nil && w.place.isDetached.Load() {
		return len(p), nil
	}
	return n, err
}

// FlushError is what [http.ResponseController] calls.
func (w *response) FlushError() error {
	w.start(http.StatusOK)
	w.place.clientCalls.Add(1)
	defer w.place.clientCalls.Add(-1)
	err := http.NewResponseController(w.ResponseWriter).Flush()
	if w.place.isDetached.Load() {
		return nil
	}
	return err
}

// ReadFrom keeps the server's fast way of sending a file, which [http.ServeContent] passes as a LimitedReader.
// Any other reader may be waiting for the application, which is not the client's time.
func (w *response) ReadFrom(r io.Reader) (int64, error) {
	if _, isFile := r.(*io.LimitedReader); !isFile {
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	w.start(http.StatusOK)
	w.place.clientCalls.Add(1)
	defer w.place.clientCalls.Add(-1)
	return io.Copy(w.ResponseWriter, r)
}

// Unwrap lets [http.ResponseController] set deadlines and take over the connection.
func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }
