package verify

import (
	"context"
	"time"
)

// job is background work.
type job struct {
	// released closes when callers should stop waiting: the work is done, Wait is over, or the Verifier is closed.
	released <-chan struct{}
	// ended closes only when the work is done.
	ended chan struct{}
}

// start runs work in the background.
func (e *env) start(work func()) *job {
	ctx, release := context.WithCancel(e.ctx)
	j := &job{released: ctx.Done(), ended: make(chan struct{})}
	go func() {
		defer close(j.ended)
		defer release()
		if e.wait > 0 {
			defer time.AfterFunc(e.wait, release).Stop()
		}
		work()
	}()
	return j
}

// await waits for j, if there is one, or for the end of ctx.
func (j *job) await(ctx context.Context) {
	if j != nil {
		awaitClosed(ctx, j.released)
	}
}

// awaitEnd is await, but goes on waiting after callers were released.
func (j *job) awaitEnd(ctx context.Context) {
	if j != nil {
		awaitClosed(ctx, j.ended)
	}
}

func awaitClosed(ctx context.Context, c <-chan struct{}) {
	select {
	case <-c:
	case <-ctx.Done():
	}
}
