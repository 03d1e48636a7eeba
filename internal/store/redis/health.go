package redis

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// warnEvery keeps a server that comes and goes from filling the log.
const warnEvery = time.Minute

// operation is something that the server can fail at. A full one, for instance, can still be read.
type operation int

const (
	reading operation = iota
	writing
)

// health knows whether the server is up, and logs when that changes.
type health struct {
	log *zap.Logger
	now func() time.Time
	up  atomic.Bool

	mu       sync.Mutex
	read     bool // the node has read the fleet's bans at least once
	problems [writing + 1]string
	warned   bool // of this outage
	nextWarn time.Time
}

// set records what is wrong with an operation, or with "" that nothing is.
func (h *health) set(op operation, problem string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.problems[op] = problem
	if op == reading && problem == "" {
		h.read = true
	}
	problem = h.problem()
	up := h.read && problem == ""

	now := h.now()
	mayWarn := !h.warned && !now.Before(h.nextWarn)
	switch {
	case problem != "" && mayWarn:
		h.warned, h.nextWarn = true, now.Add(warnEvery)
		h.log.Error("store is down; this node goes on with its own memory", zap.String("error", problem))
	case up && h.warned:
		h.warned = false
		h.log.Info("store is up again")
	}
	h.up.Store(up)
}

func (h *health) problem() string { return cmp.Or(h.problems[:]...) }

func (h *health) failing(op operation) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.problems[op] != ""
}

func (h *health) state() (up bool, problem string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.up.Load(), h.problem()
}
