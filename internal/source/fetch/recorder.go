package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// maxBody leaves room for the last line that starts within the size limit.
const maxBody = robotstxt.MaxSize + 17<<10

// Recorder is an http.ResponseWriter that records a response, up to maxBody.
type Recorder struct {
	header http.Header
	status int
	body   bytes.Buffer

	cut      bool // the body is longer
	aborted  bool // the site's handler panicked
	overflow http.ResponseWriter
	cancel   context.CancelFunc
}

// NewRecorder returns a Recorder that sends a longer response to overflow. If that is nil, the rest is not read.
func NewRecorder(header http.Header, overflow http.ResponseWriter) *Recorder {
	return &Recorder{header: header, overflow: overflow}
}

// Record calls serve, which writes to r. It returns an error if the site failed.
func (r *Recorder) Record(ctx context.Context, serve func(context.Context) error) (err error) {
	ctx, r.cancel = context.WithCancel(ctx)
	defer r.cancel()
	defer func() {
		// A proxy aborts by panicking, which outside net/http would end the process.
		cause := recover()
		wasStopped := r.cut && r.overflow == nil
		if cause != nil && !wasStopped {
			r.aborted, err = true, fmt.Errorf("the site broke off its answer: %v", cause)
		}
	}()
	if err := serve(ctx); err != nil {
		return err
	}
	r.WriteHeader(http.StatusOK)
	if r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests {
		return fmt.Errorf("the site answered %d", r.status)
	}
	return nil
}

// redirect returns where the response to a request for u leads, or nil.
func (r *Recorder) redirect(u *url.URL) *url.URL {
	location := r.header.Get("Location")
	if r.status/100 != 3 || location == "" {
		return nil
	}
	next, _ := u.Parse(location) // nil if it is no URL
	return next
}

// Overflowed reports whether the response went to the overflow.
func (r *Recorder) Overflowed() bool { return r.cut && r.overflow != nil }

// Replay sends what was recorded, once. If the site's handler aborted, so does Replay.
func (r *Recorder) Replay(w http.ResponseWriter) {
	if r.status != 0 && !r.cut {
		clear(w.Header())
		maps.Copy(w.Header(), r.header)
		w.WriteHeader(r.status)
		_, _ = r.body.WriteTo(w) // a client that has left needs no answer
	}
	if r.aborted {
		panic(http.ErrAbortHandler)
	}
}

// Header implements http.ResponseWriter.
func (r *Recorder) Header() http.Header { return r.header }

// Flush implements http.Flusher.
func (r *Recorder) Flush() {}

// WriteHeader implements http.ResponseWriter.
func (r *Recorder) WriteHeader(status int) {
	if r.status == 0 && status >= http.StatusOK {
		r.status = status
	}
}

func (r *Recorder) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	room := maxBody - r.body.Len()
	if !r.cut && len(p) <= room {
		return r.body.Write(p)
	}
	if r.overflow != nil {
		r.Replay(r.overflow)
		r.cut = true
		return r.overflow.Write(p)
	}
	r.body.Write(p[:room])
	r.cut = true
	r.cancel()
	return room, errors.New("robots.txt is read no further")
}
