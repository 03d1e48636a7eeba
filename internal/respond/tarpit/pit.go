// Package tarpit answers requests very slowly, at little cost to the server.
package tarpit

import (
	"context"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// stuckTimeout is how long after its end a handler may be stuck in a write before its slot is taken from it.
const stuckTimeout = 250 * time.Millisecond

// heldInProcess counts the slots of every Pit, since they share one open-file limit.
var heldInProcess atomic.Int64

// Config shapes a Pit. Every field must be positive.
type Config struct {
	Duration time.Duration // how long a response lasts
	Interval time.Duration // the pause between its writes
	MaxConns int           // responses held at once
	MaxPerIP int           // the same for one IPv4 address or IPv6 /64
}

// Pit holds responses open. An empty Pit runs no goroutine and no timer.
type Pit struct {
	config     Config
	processCap int64
	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	drained    chan struct{} // closed when the last slot is released after Close

	mu        sync.Mutex // guards the rest
	held      int
	byNetwork map[clientip.Network]int
}

// New returns an empty Pit. Whatever their MaxConns, all the Pits of
// a process together hold at most half of its open-file limit.
func New(config Config) *Pit {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pit{
		config:     config,
		processCap: openFileLimit() / 2,
		ctx:        ctx,
		cancel:     cancel,
		drained:    make(chan struct{}),
		byNetwork:  map[clientip.Network]int{},
	}
}

// Hold reserves a slot for the client at addr, and writes nothing. It fails
// for a HEAD request, over a cap and after Close.
//
// If ok, the handler must set its response headers, call hold, and return
// without using w again. hold sends status 200 and a slow body, which ends as a
// broken transfer. On HTTP/1 it takes the connection over and returns at once.
// Otherwise it waits, and then panics with [http.ErrAbortHandler], which must
// reach the server.
func (p *Pit) Hold(w http.ResponseWriter, r *http.Request, addr netip.Addr) (hold func(), ok bool) {
	network := clientip.NetworkOf(addr)
	if r.Method == http.MethodHead || !p.reserve(network) {
		return nil, false
	}
	s := &slot{pit: p, network: network, end: time.Now().Add(p.config.Duration)}
	return func() { s.respond(w, r) }, true
}

// Held returns the number of slots in use.
func (p *Pit) Held() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held
}

// Close aborts every held response, and waits for that for at most half
// a second, so that the process can exit. It may be called again.
func (p *Pit) Close() {
	p.mu.Lock()
	p.cancel()
	empty := p.held == 0
	p.mu.Unlock()
	if empty {
		return
	}
	select {
	case <-p.drained:
	case <-time.After(2 * stuckTimeout):
	}
}

func (p *Pit) reserve(network clientip.Network) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil || p.held >= p.config.MaxConns {
		return false
	}
	isKnown := network != clientip.Network{}
	if isKnown && p.byNetwork[network] >= p.config.MaxPerIP {
		return false
	}
	if heldInProcess.Add(1) > p.processCap {
		heldInProcess.Add(-1)
		return false
	}
	p.held++
	p.byNetwork[network]++
	return true
}

// slot is one response's place in a Pit.
type slot struct {
	pit      *Pit
	network  clientip.Network
	end      time.Time
	released bool // guarded by pit.mu
}

// release gives the slot back. It may be called again.
func (s *slot) release() {
	p := s.pit
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.released {
		return
	}
	s.released = true
	heldInProcess.Add(-1)
	p.held--
	p.byNetwork[s.network]--
	if p.byNetwork[s.network] == 0 {
		delete(p.byNetwork, s.network)
	}
	if p.held == 0 && p.ctx.Err() != nil {
		close(p.drained)
	}
}
