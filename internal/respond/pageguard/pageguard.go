// Package pageguard lets a handler answer a request with anything but a page.
//
// A page is a 2xx answer of type HTML or XHTML. An answer that names its type is
// decided by its header alone, and from then on nothing stands in its way.
package pageguard

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"
)

// A dropped page may run out within these bounds. Most pages do, which saves
// the proxy its connection and the log a warning. The rest are aborted, unless they hold a place under capacity.
const (
	drainBytes = 256 << 10
	drainTime  = 100 * time.Millisecond
)

var errDropped = errors.New("robots_enforce dropped this page")

// Handler is an HTTP handler that may fail, as Caddy's do.
type Handler interface {
	ServeHTTP(http.ResponseWriter, *http.Request) error
}

// Serve lets next answer. If it starts to send a page, Serve asks refuse, and on a yes drops the page.
// Then nothing has been written to w, whose header is as it was before.
func Serve(w http.ResponseWriter, r *http.Request, next Handler, refuse func() bool) (dropped bool, err error) {
	outer := r.Context()
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	// The request changes in place, because Caddy's placeholders read this very one.
	*r = *r.WithContext(ctx)
	defer func() { *r = *r.WithContext(outer) }()

	g := &guard{ResponseWriter: w, answer: answer{header: w.Header()}, refuse: refuse, abort: cancel}
	before := w.Header().Clone()
	defer func() {
		if g.state != dropping {
			return
		}
		// A proxy that is cancelled panics.
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // it is never wrapped
			panic(cause)
		}
		clear(w.Header())
		maps.Copy(w.Header(), before)
		dropped, err = true, nil
	}()
	return false, g.serve(r, next)
}

// Watch lets next answer, and calls found if it sends a page. It changes and delays nothing.
func Watch(w http.ResponseWriter, r *http.Request, next Handler, found func()) error {
	g := &guard{ResponseWriter: w, answer: answer{header: w.Header()}, watchOnly: true, refuse: func() bool {
		found()
		return false
	}}
	return g.serve(r, next)
}

type state uint8

const (
	undecided state = iota
	passing
	dropping
)

// guard holds an answer back until it knows whether that is a page.
type guard struct {
	http.ResponseWriter
	refuse    func() bool
	abort     context.CancelFunc
	watchOnly bool // everything has been passed on already, also while undecided

	answer  // its body is held only while undecided
	state   state
	needed  int // how much of the body it takes to decide
	drained int
}

func (g *guard) serve(r *http.Request, next Handler) error {
	err := next.ServeHTTP(g, r)
	if err != nil && g.status == 0 {
		return err // the server answers, with an error's status
	}
	if g.state == undecided {
		g.decide()
	}
	return err
}

func (g *guard) forwards() bool { return g.state == passing || g.watchOnly }

// WriteHeader implements [http.ResponseWriter].
func (g *guard) WriteHeader(status int) {
	if g.forwards() {
		g.ResponseWriter.WriteHeader(status)
	}
	// Early hints are left out, since they may be a page's.
	isFinal := status >= http.StatusOK || status == http.StatusSwitchingProtocols
	if g.state != undecided || g.status != 0 || !isFinal {
		return
	}
	g.status = status
	g.needed = g.bytesNeeded()
	if g.needed == 0 {
		g.decide()
	}
}

// begin does what the first Write or Flush implies.
func (g *guard) begin() {
	if g.state == undecided && g.status == 0 {
		g.WriteHeader(http.StatusOK)
	}
}

// Write implements [http.ResponseWriter].
func (g *guard) Write(p []byte) (int, error) {
	g.begin()
	held := 0
	if g.state == undecided {
		held = g.sniff(p)
	}
	switch {
	case g.watchOnly:
		return g.ResponseWriter.Write(p)
	case g.state == dropping:
		return g.drain(p)
	case g.state == passing:
		n, err := g.ResponseWriter.Write(p[held:])
		return held + n, err
	}
	return held, nil
}

// sniff holds as much of p as it takes to decide, and returns how much that was.
func (g *guard) sniff(p []byte) int {
	n := min(len(p), g.needed-len(g.start))
	g.start = append(g.start, p[:n]...)
	if len(g.start) == g.needed {
		g.decide()
	}
	return n
}

func (g *guard) drain(p []byte) (int, error) {
	g.drained += len(p)
	if g.drained > drainBytes {
		return 0, errDropped
	}
	return len(p), nil
}

// ReadFrom keeps the server's fast way of sending a file.
func (g *guard) ReadFrom(r io.Reader) (int64, error) {
	g.begin()
	if g.state == passing {
		return io.Copy(g.ResponseWriter, r)
	}
	return io.Copy(struct{ io.Writer }{g}, r)
}

// FlushError is what [http.ResponseController] calls. A stream waits for no more than its first words.
func (g *guard) FlushError() error {
	g.begin()
	if g.state == undecided && g.showsType() {
		g.decide()
	}
	if !g.forwards() {
		return nil
	}
	return http.NewResponseController(g.ResponseWriter).Flush()
}

// Unwrap lets [http.ResponseController] set deadlines and take over the connection.
func (g *guard) Unwrap() http.ResponseWriter { return g.ResponseWriter }

// decide ends the undecided state.
func (g *guard) decide() {
	if g.isPage() && g.refuse() {
		g.state = dropping
		time.AfterFunc(drainTime, g.abort)
		return
	}
	g.state = passing
	if g.watchOnly || g.status == 0 {
		return
	}
	g.ResponseWriter.WriteHeader(g.status)
	if len(g.start) > 0 {
		_, _ = g.ResponseWriter.Write(g.start) // the handler's next write meets the same error
	}
}
