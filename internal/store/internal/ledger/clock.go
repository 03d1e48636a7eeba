package ledger

import (
	"sync/atomic"
	"time"
)

// Instant is a time in milliseconds.
type Instant int64

// Add returns the time d after i.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Milliseconds()) }

// Sub returns the time from j to i.
func (i Instant) Sub(j Instant) time.Duration { return time.Duration(i-j) * time.Millisecond }

// Clock turns a caller's time into the store's, in Unix milliseconds. The zero Clock takes each time
// as it is, as a log needs. One from [NewClock] runs at the rate of the node's monotonic
// clock and can be set by a server's, so that a fleet has one time whatever its nodes believe.
type Clock struct {
	start  time.Time
	origin atomic.Int64 // the store's time at start
}

// NewClock returns a clock that shows start at start.
func NewClock(start time.Time) *Clock {
	c := &Clock{start: start}
	c.origin.Store(start.UnixMilli())
	return c
}

// uptime is for what never leaves the node: setting the clock does not move it.
func (c *Clock) uptime(now time.Time) Instant {
	if c.start.IsZero() {
		return Instant(now.UnixMilli())
	}
	return Instant(now.Sub(c.start).Milliseconds())
}

// At returns the store's time at the node's time now.
func (c *Clock) At(now time.Time) Instant { return Instant(c.origin.Load()) + c.uptime(now) }

// Local is the inverse of [Clock.At].
func (c *Clock) Local(i Instant) time.Time {
	if c.start.IsZero() {
		return time.UnixMilli(int64(i)).UTC()
	}
	return c.start.Add(i.Sub(Instant(c.origin.Load())))
}

// Sample is the server's time at some moment between two times of this node.
type Sample struct {
	Server          Instant
	Asked, Answered time.Time
}

// Set moves the clock by the least that makes it agree with s, so a slow answer
// does no harm. It returns how far it moved. Only one goroutine may call it.
func (c *Clock) Set(s Sample) time.Duration {
	old := Instant(c.origin.Load())
	earliest, latest := s.Server-c.uptime(s.Answered), s.Server-c.uptime(s.Asked)
	origin := min(max(old, earliest), latest)
	c.origin.Store(int64(origin))
	return origin.Sub(old)
}
