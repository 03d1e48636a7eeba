package capacity

import (
	"cmp"
	"slices"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// Stats is what a pool is doing, and has done since it was made.
type Stats struct {
	// Limit is what the pool has found. It means nothing while the size is fixed.
	Limit    int
	InFlight int
	Lanes    []LaneStats
	// Longest is the paths that have lately held a place longest, the longest first.
	Longest []Hold
}

// LaneStats is one lane's part of Stats.
type LaneStats struct {
	Queued     int
	TurnedAway int64
	Work       time.Duration
	Waits      Histogram
}

// WaitBounds are the upper bounds of a Histogram's buckets.
var WaitBounds = [...]time.Duration{
	0, 10 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond,
	500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second, 15 * time.Second,
}

// Histogram counts how long requests waited. Its last bucket has no upper bound.
type Histogram struct {
	Buckets [len(WaitBounds) + 1]uint64
	Sum     time.Duration
}

func (h *Histogram) add(wait time.Duration) {
	wait = max(wait, 0)
	i, _ := slices.BinarySearch(WaitBounds[:], wait)
	h.Buckets[i]++
	h.Sum += wait
}

// Stats returns a snapshot.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.longest.expire(p.now())
	stats := Stats{Limit: p.tuner.limit, InFlight: len(p.held), Longest: slices.Clone(p.longest)}
	for _, l := range p.lanes {
		l.stats.Queued = l.waiting
		stats.Lanes = append(stats.Lanes, l.stats)
	}
	return stats
}

const (
	maxHolds  = 5
	holdsLast = 10 * time.Minute
	// shortestHold keeps quick requests from paying for the list.
	shortestHold = 100 * time.Millisecond
)

// Hold is the longest that a path held a place.
type Hold struct {
	Path  string
	Held  time.Duration
	ended time.Duration
}

// longestHolds has each path once, the longest first.
type longestHolds []Hold

func (l *longestHolds) add(target string, held, now time.Duration) {
	if held < shortestHold {
		return
	}
	l.expire(now)
	hold := Hold{Path: printable.Target(target), Held: held, ended: now}
	i := slices.IndexFunc(*l, func(h Hold) bool { return h.Path == hold.Path })
	switch {
	case i < 0:
		*l = append(*l, hold)
	case held >= (*l)[i].Held:
		(*l)[i] = hold
	}
	slices.SortStableFunc(*l, func(a, b Hold) int { return cmp.Compare(b.Held, a.Held) })
	*l = (*l)[:min(len(*l), maxHolds)]
}

func (l *longestHolds) expire(now time.Duration) {
	*l = slices.DeleteFunc(*l, func(h Hold) bool { return now-h.ended > holdsLast })
}
