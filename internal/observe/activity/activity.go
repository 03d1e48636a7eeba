// Package activity counts what became of a site's requests in the last minutes, for status. Its memory is bounded.
package activity

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
)

const (
	// Period is how often [Site.Rotate] is to be called.
	Period = time.Minute
	// A Site keeps this many whole periods, and the one that is running.
	wholePeriods = 5

	maxPrograms   = 32 // in one period
	shownPrograms = 10
	maxName       = 64
)

// Event is something that happens to a request.
type Event uint8

// The events.
const (
	Refused Event = iota
	Asked
	Pressed
	Waited
	TurnedAway

	events
)

// Site is the activity of one use of the directive. It is safe for concurrent use.
type Site struct {
	served []atomic.Int64 // by kind, since the start; every browser's request pays for one add, and no more

	mu      sync.Mutex
	periods []period // oldest first, and never empty
}

type period struct {
	start        time.Time
	servedBefore int64
	*tally       // nil until something has happened, since most of many sites are idle
}

type tally struct {
	counts   [events]int64
	work     [engine.Lanes]time.Duration
	programs map[string]*Program
}

// New returns a Site whose first period starts now.
func New(now time.Time) *Site {
	return &Site{served: make([]atomic.Int64, len(agent.Kinds())), periods: []period{{start: now}}}
}

// Serve counts a request that was let through.
func (s *Site) Serve(kind agent.Kind) { s.served[kind].Add(1) }

// Served returns how many requests of a kind of client were let through since the start.
func (s *Site) Served(kind agent.Kind) int64 { return s.served[kind].Load() }

func (s *Site) allServed() (n int64) {
	for i := range s.served {
		n += s.served[i].Load()
	}
	return n
}

// current returns the running period's tally. The caller holds mu.
func (s *Site) current() *tally {
	p := &s.periods[len(s.periods)-1]
	if p.tally == nil {
		p.tally = &tally{programs: map[string]*Program{}}
	}
	return p.tally
}

// Count counts an event.
func (s *Site) Count(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current().counts[e]++
}

// Worked adds to the application's time for a lane.
func (s *Site) Worked(lane engine.Lane, d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current().work[lane] += d
}

// RefusedProgram notes a program that did not get a path. If there are too many,
// the rarest is forgotten, and one whose name a client can make up goes before any that is known.
func (s *Site) RefusedProgram(client *agent.Client, target string) {
	name := printable.Cut(client.Name, maxName)
	s.mu.Lock()
	defer s.mu.Unlock()
	programs := s.current().programs
	if known := programs[name]; known != nil {
		known.Requests++
		return
	}
	if len(programs) == maxPrograms {
		delete(programs, slices.MaxFunc(slices.Collect(maps.Values(programs)), knownFirst).Bot)
	}
	name = strings.Clone(name)
	programs[name] = &Program{Bot: name, Kind: client.Kind, Requests: 1, Path: printable.Target(target), known: client.Known}
}

func mostFirst(a, b *Program) int {
	return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Bot, b.Bot))
}

func knownFirst(a, b *Program) int {
	switch {
	case a.known == b.known:
		return mostFirst(a, b)
	case a.known:
		return -1
	}
	return 1
}

// Rotate starts a new period, and forgets the oldest.
func (s *Site) Rotate(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.periods) > wholePeriods {
		s.periods = slices.Delete(s.periods, 0, 1)
	}
	s.periods = append(s.periods, period{start: now, servedBefore: s.allServed()})
}

// Summary is the last minutes of a Site. It is a public format.
type Summary struct {
	Seconds    int   `json:"seconds"` // that it covers
	Served     int64 `json:"served"`
	Refused    int64 `json:"refused"`
	Asked      int64 `json:"asked"`
	Pressed    int64 `json:"pressed"`
	Waited     int64 `json:"waited"`
	TurnedAway int64 `json:"turned_away"`

	WorkSeconds     map[string]float64 `json:"work_seconds,omitempty"` // by lane
	RefusedPrograms []*Program         `json:"refused_programs,omitempty"`
}

// Program is a client that was refused or turned away, and one path that it asked for.
type Program struct {
	Bot      string     `json:"bot"`
	Kind     agent.Kind `json:"kind"`
	Requests int64      `json:"requests"`
	Path     string     `json:"path"`

	known bool
}

// Summary adds up the periods.
func (s *Site) Summary(now time.Time) Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := tally{programs: map[string]*Program{}}
	for _, p := range s.periods {
		if p.tally != nil {
			total.add(p.tally)
		}
	}
	programs := slices.SortedFunc(maps.Values(total.programs), mostFirst)
	summary := Summary{
		Seconds:         int(now.Sub(s.periods[0].start).Seconds()),
		Served:          s.allServed() - s.periods[0].servedBefore,
		Refused:         total.counts[Refused],
		Asked:           total.counts[Asked],
		Pressed:         total.counts[Pressed],
		Waited:          total.counts[Waited],
		TurnedAway:      total.counts[TurnedAway],
		WorkSeconds:     map[string]float64{},
		RefusedPrograms: programs[:min(len(programs), shownPrograms)],
	}
	for lane, work := range total.work {
		if work > 0 {
			summary.WorkSeconds[engine.Lane(lane).String()] = work.Seconds()
		}
	}
	return summary
}

// add takes a later tally, whose example paths win.
func (t *tally) add(later *tally) {
	for e, n := range later.counts {
		t.counts[e] += n
	}
	for lane, work := range later.work {
		t.work[lane] += work
	}
	for name, program := range later.programs {
		sum := *program
		if earlier := t.programs[name]; earlier != nil {
			sum.Requests += earlier.Requests
		}
		t.programs[name] = &sum
	}
}
