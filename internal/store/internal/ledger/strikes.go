package ledger

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// MaxStrikeCounts bounds the addresses whose strikes are counted. Past it, the count that would end first is forgotten.
const MaxStrikeCounts = 100_000

// strikeCount is the recent strikes of one address.
type strikeCount struct {
	address clientip.Network
	uptimes []Instant // in order
}

// StrikeCounter counts strikes in a sliding window, as the Redis store's strike.lua does for a fleet.
type StrikeCounter struct {
	clock *Clock

	mu     sync.Mutex
	counts map[clientip.Network]*timed[strikeCount]
	ends   queue[strikeCount]
	shares shares
}

func newStrikeCounter(log *zap.Logger, c *Clock) *StrikeCounter {
	return &StrikeCounter{clock: c, counts: map[clientip.Network]*timed[strikeCount]{}, shares: newShares(log, "addresses with strikes")}
}

// Count adds a strike, and reports whether that makes enough of them within the window. If so, it clears the count.
func (s *StrikeCounter) Count(at time.Time, n clientip.Network, enough int, window time.Duration) (reached bool) {
	now := s.clock.uptime(at)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire(now.Add(-maxLateness))

	uptimes := s.forget(n)
	place, _ := slices.BinarySearch(uptimes, now)
	uptimes = slices.Insert(uptimes, place, now)
	latest := uptimes[len(uptimes)-1]
	first, _ := slices.BinarySearch(uptimes, latest.Add(-window))
	uptimes = uptimes[first:]
	if len(uptimes) >= enough {
		return true
	}
	if s.makeRoom(n, now) {
		// A strike at the very end of the window still counts.
		s.counts[n] = s.ends.add(strikeCount{n, uptimes}, latest.Add(window)+1)
		s.shares.take(n)
	}
	return false
}

// Clear forgets an address's strikes.
func (s *StrikeCounter) Clear(n clientip.Network) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(n)
}

// Warnings says whose strikes are not counted in full.
func (s *StrikeCounter) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	warnings := s.shares.warnings()
	if len(s.counts) >= MaxStrikeCounts {
		warnings = append(warnings, fmt.Sprintf("%d addresses have strikes, which is the limit; the oldest strikes are forgotten early", MaxStrikeCounts))
	}
	return warnings
}

func (s *StrikeCounter) sweep(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire(s.clock.uptime(now))
}

// The methods below need mu.

func (s *StrikeCounter) makeRoom(n clientip.Network, now Instant) bool {
	if !s.shares.hasRoom(n) {
		s.expire(now)
	}
	if !s.shares.hasRoom(n) {
		return false
	}
	if len(s.counts) >= MaxStrikeCounts {
		s.forget(s.ends.front().address)
	}
	return true
}

func (s *StrikeCounter) expire(now Instant) {
	for s.ends.hasEnded(now) {
		s.forget(s.ends.front().address)
	}
}

// forget removes an address's strikes and returns them.
func (s *StrikeCounter) forget(n clientip.Network) []Instant {
	old := s.counts[n]
	if old == nil {
		return nil
	}
	s.ends.remove(old)
	s.shares.release(n)
	delete(s.counts, n)
	return old.value.uptimes
}
