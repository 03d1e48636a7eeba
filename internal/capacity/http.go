package capacity

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// Watch wraps a request's body and its response, so that the place is held for the application and never
// for the client. It ends at a WebSocket or an event stream, and when the client is slow to send or to read.
func (place *Place) Watch(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	// An application answers a GET without reading its body, so a stalled one must not end the place.
	if r.ContentLength != 0 && r.Method != http.MethodGet && r.Method != http.MethodHead {
		r.Body = &body{r.Body, place}
	}
	return &response{ResponseWriter: w, place: place}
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

// maxReadAhead is the longest body that is read while its request waits.
const maxReadAhead = 64 << 10

// readAhead reads a short body in the background. Over HTTP/1, net/http notices that a client has left only
// once the body is read, and a form whose sender has given up, or has sent it again, must not reach the application.
func readAhead(r *http.Request) {
	if r == nil || r.ProtoMajor != 1 || r.ContentLength <= 0 || r.ContentLength > maxReadAhead {
		return
	}
	b := &bufferedBody{ReadCloser: r.Body, filled: make(chan struct{})}
	r.Body = b
	go func() {
		defer close(b.filled)
		_, b.err = b.buffer.ReadFrom(b.ReadCloser)
	}()
}

// AwaitReadAhead returns once the pool no longer reads the body that Enter left in a request. A handler
// must not return sooner, because the server then uses the body itself.
func AwaitReadAhead(body io.ReadCloser) {
	if b, ok := body.(*bufferedBody); ok {
		<-b.filled
	}
}

type bufferedBody struct {
	io.ReadCloser
	filled chan struct{}
	buffer bytes.Buffer
	err    error
}

func (b *bufferedBody) Read(p []byte) (int, error) {
	<-b.filled
	if b.err != nil {
		return 0, b.err
	}
	return b.buffer.Read(p)
}

type response struct {
	http.ResponseWriter
	place   *Place
	started bool // the final header has been written
}

// start does not end the place of an ordinary answer, because a CGI program sends its header before it works.
func (w *response) start(status int) {
	isHint := status < http.StatusOK && status != http.StatusSwitchingProtocols
	if w.started || isHint {
		return
	}
	w.started = true
	if status == http.StatusSwitchingProtocols || isEventStream(w.Header()) {
		w.place.Release()
	}
}

func isEventStream(h http.Header) bool {
	const eventStream = "text/event-stream"
	types := h["Content-Type"]
	return len(types) > 0 && len(types[0]) >= len(eventStream) && strings.EqualFold(types[0][:len(eventStream)], eventStream)
}

// WriteHeader implements [http.ResponseWriter].
func (w *response) WriteHeader(status int) {
	w.start(status)
	w.ResponseWriter.WriteHeader(status)
}

// Write implements [http.ResponseWriter].
func (w *response) Write(p []byte) (int, error) {
	w.start(http.StatusOK)
	w.place.clientCalls.Add(1)
	defer w.place.clientCalls.Add(-1)
	return w.ResponseWriter.Write(p)
}

// FlushError is what [http.ResponseController] calls.
func (w *response) FlushError() error {
	w.start(http.StatusOK)
	w.place.clientCalls.Add(1)
	defer w.place.clientCalls.Add(-1)
	return http.NewResponseController(w.ResponseWriter).Flush()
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
