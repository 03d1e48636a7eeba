package source

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"
)

const (
	// A queue starts this many fetches a second, after a burst, and runs this many at once.
	queueRate    = 100
	queueBurst   = 200
	queueWorkers = 16

	// maxQueued is what one queue gets through in under a minute.
	maxQueued = 5000
	// maxAllQueued bounds all queues of a Manager together.
	maxAllQueued = 20_000
)

// queue runs fetches in order, at a pace that a site can bear. It has no goroutine while it is empty.
type queue struct {
	ctx    context.Context // once it ends, jobs are dropped
	pace   *rate.Limiter
	length atomic.Int64
	total  *atomic.Int64 // the length of all queues

	mu      sync.Mutex
	jobs    []func()
	workers int
}

func newQueue(ctx context.Context, total *atomic.Int64) *queue {
	return &queue{ctx: ctx, pace: rate.NewLimiter(queueRate, queueBurst), total: total}
}

func (q *queue) isFull() bool { return q.length.Load() >= maxQueued || q.total.Load() >= maxAllQueued }

// isLong reports whether a new job would have its turn later than any request waits.
func (q *queue) isLong() bool { return q.isFull() || q.length.Load() >= queueBurst }

// add queues a job. Its caller has seen that the queue is not full.
func (q *queue) add(job func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = append(q.jobs, job)
	q.length.Add(1)
	q.total.Add(1)
	if q.workers < queueWorkers {
		q.workers++
		go q.work()
	}
}

func (q *queue) work() {
	for job := q.next(); job != nil; job = q.next() {
		if q.pace.Wait(q.ctx) == nil {
			job()
		}
	}
}

// next returns the oldest job, or nil if the worker must end.
func (q *queue) next() func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.jobs) == 0 {
		q.jobs = nil
		q.workers--
		return nil
	}
	job := q.jobs[0]
	q.jobs[0], q.jobs = nil, q.jobs[1:]
	q.length.Add(-1)
	q.total.Add(-1)
	return job
}
