package ledger

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"
)

// MaxRates bounds the rate limits in use. Past it, the one that is nearest to allowing a whole burst again is forgotten.
const MaxRates = 100_000

// Rate is one client's rate limit under a Crawl-delay.
type Rate struct {
	ID    RateID
	Delay time.Duration
	Slack time.Duration // how far ahead of the delay the client may be
}

// RateID has a fixed size, however long a Host header was.
type RateID [16]byte

// NewRate makes delay and burst part of the ID, so that requests made under
// an old robots.txt are not held against a crawler that obeys the new one.
func NewRate(key string, delay time.Duration, burst int) Rate {
	delay, burst = delay.Truncate(time.Millisecond), max(burst, 1)
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", delay.Milliseconds(), burst, key))
	return Rate{RateID(sum[:]), delay, time.Duration(burst-1) * delay}
}

// Pacer is the generic cell rate algorithm, as the Redis store's pace.lua is for a fleet.
type Pacer struct {
	clock *Clock

	mu    sync.Mutex
	rates map[RateID]*timed[RateID] // each ends at the uptime when a whole burst is allowed again
	ends  queue[RateID]
}

func newPacer(c *Clock) *Pacer { return &Pacer{clock: c, rates: map[RateID]*timed[RateID]{}} }

// Pace counts a request and returns 0, or counts nothing and returns how long to wait.
func (p *Pacer) Pace(at time.Time, r Rate) time.Duration {
	now := p.clock.uptime(at)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expire(now.Add(-maxLateness))

	full := now
	if old := p.rates[r.ID]; old != nil {
		full = max(old.end, now)
	}
	if wait := full.Sub(now) - r.Slack; wait > 0 {
		return wait
	}
	p.forget(r.ID)
	if len(p.rates) >= MaxRates {
		p.forget(p.ends.front())
	}
	p.rates[r.ID] = p.ends.add(r.ID, full.Add(r.Delay))
	return 0
}

func (p *Pacer) sweep(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expire(p.clock.uptime(now).Add(-maxLateness))
}

// The methods below need mu.

func (p *Pacer) expire(now Instant) {
	for p.ends.hasEnded(now) {
		p.forget(p.ends.front())
	}
}

func (p *Pacer) forget(id RateID) {
	if old := p.rates[id]; old != nil {
		p.ends.remove(old)
		delete(p.rates, id)
	}
}
