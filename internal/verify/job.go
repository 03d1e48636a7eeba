package verify

import (
	"context"
	"math"
	"time"
)

// allJobs is the size of env.jobs. Each job holds one, and Close waits for all.
const allJobs = math.MaxInt64

// job is background work. It closes when callers should stop waiting: the work is done, Wait is over, or the Verifier is closed.
type job <-chan struct{}

// start runs work in the background. It returns nil once the Verifier is closed.
func (e *env) start(work func()) job {
	if e.ctx.Err() != nil || !e.jobs.TryAcquire(1) {
		return nil
	}
	ctx, release := context.WithCancel(e.ctx)
	go func() {
		defer e.jobs.Release(1)
		defer release()
		if e.wait > 0 {
			defer time.AfterFunc(e.wait, release).Stop()
		}
		work()
	}()
	return ctx.Done()
}

// await waits for j, if there is one, or for the end of ctx.
func (j job) await(ctx context.Context) {
	if j == nil {
		return
	}
	select {
	case <-j:
	case <-ctx.Done():
	}
}
