package tarpit

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"
)

// filler is what a client gets each interval.
const filler = "...\n"

// respond sends a slow body that never ends properly, so that no client takes it for the real file.
func (s *slot) respond(w http.ResponseWriter, r *http.Request) {
	handedOver := false
	defer func() {
		if !handedOver {
			s.release()
		}
	}()
	handedOver = s.hold(w, r)
	if !handedOver {
		// To return would complete the response. This resets the stream, and servers do not log it.
		panic(http.ErrAbortHandler)
	}
}

// hold sends the header and the first filler through w, so that middleware sees the
// response. The rest goes beneath w, where no wrapper can buffer it, time it out, or
// keep the request in memory. It reports whether a heldConn has taken over the slot.
func (s *slot) hold(w http.ResponseWriter, r *http.Request) (handedOver bool) {
	base := unwrap(w)
	control := http.NewResponseController(base)
	ctx, cancel := context.WithDeadline(s.pit.ctx, s.end)
	defer cancel()
	stop := whenOverdue(ctx, func() {
		// Even a deadline cannot free a handler whose whole HTTP/2 connection is jammed.
		s.release()
		_ = control.SetWriteDeadline(time.Unix(1, 0))
	})
	defer stop()

	if r.ProtoAtLeast(1, 1) {
		w.Header().Del("Content-Length")
	} else {
		// In HTTP/1.0 a closed connection is a proper end, unless more was promised.
		w.Header().Set("Content-Length", strconv.FormatInt(s.pit.config.unreachableLength(), 10))
	}
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
		// Otherwise net/http may wait for the request's body before it sends the header.
		_ = control.EnableFullDuplex()
	}
	w.WriteHeader(http.StatusOK)
	// The second flush sends the header if a wrapper is holding it back.
	if sendFiller(w) != nil || control.Flush() != nil {
		return false
	}

	conn, _, err := control.Hijack()
	if err == nil {
		s.holdConn(conn, r.ProtoAtLeast(1, 1))
		return true
	}
	_ = control.SetWriteDeadline(time.Time{}) // the server's may fall between two writes
	s.holdStream(ctx, base, r)
	return false
}

// unreachableLength returns a little more than the most bytes that a response can get.
func (c Config) unreachableLength() int64 {
	const endless = 1 << 40 // keeps the product within an int64
	pauses := min(int64(c.Duration/c.Interval), endless)
	// One filler comes before the first pause, and one more must never come.
	return (pauses + 2) * int64(len(filler))
}

// holdStream writes from within the handler, as HTTP/2 and HTTP/3 require.
func (s *slot) holdStream(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	ticker := time.NewTicker(s.pit.config.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.Context().Done():
			return
		case <-ticker.C:
			if ctx.Err() != nil || sendFiller(w) != nil {
				return
			}
		}
	}
}

func sendFiller(w http.ResponseWriter) error {
	if _, err := io.WriteString(w, filler); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// unwrap returns the server's own writer.
func unwrap(w http.ResponseWriter) http.ResponseWriter {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return w
		}
		w = wrapper.Unwrap()
	}
}

// whenOverdue calls f if stop has not been called within stuckTimeout of the end
// of ctx. Once stop returns, f is not running, so f may use a handler's writer.
func whenOverdue(ctx context.Context, f func()) (stop func()) {
	stopped, finished := make(chan struct{}), make(chan struct{})
	stopWatching := context.AfterFunc(ctx, func() {
		defer close(finished)
		select {
		case <-stopped:
		case <-time.After(stuckTimeout):
			f()
		}
	})
	return func() {
		if !stopWatching() {
			close(stopped)
			<-finished
		}
	}
}
