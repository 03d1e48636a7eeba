package ledger

import (
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

const (
	// MaxBans bounds the bans of a node, and of a fleet. Past it new ones are dropped, so that a flood
	// of addresses frees nobody. An operator's ban always finds room, and a lift needs none.
	MaxBans = 250_000

	// liftRetention is the least time for which a lift is kept, to void bans that this node has not heard of.
	liftRetention = 24 * time.Hour
)

// Table holds the bans and lifts that a node knows of. Readers take no lock.
type Table struct {
	log     *zap.Logger
	clock   *Clock
	changed func(Slot)
	records *otter.Cache[clientip.Network, record] // evicts nothing: used as a concurrent map
	bans    atomic.Int64                           // entries that ban, ended or not

	mu     sync.Mutex // held by writers
	ends   queue[Entry]
	used   int // of MaxBans: all entries but lifts
	shares shares
	warned bool // from when the table is full until half of it is free: one incident in the log
}

func newTable(log *zap.Logger, c *Clock, changed func(Slot)) *Table {
	return &Table{
		log:     log,
		clock:   c,
		changed: changed,
		records: otter.Must(&otter.Options[clientip.Network, record]{}),
		shares:  newShares(log, "bans"),
	}
}

func (t *Table) record(n clientip.Network) record {
	r, _ := t.records.GetIfPresent(n)
	return r
}

// Empty reports that the table holds no ban, not even one that has ended.
func (t *Table) Empty() bool { return t.bans.Load() == 0 }

// MayBeBanned reports whether the table holds a ban on n, ended or not.
func (t *Table) MayBeBanned(n clientip.Network) bool {
	if t.Empty() {
		return false
	}
	r := t.record(n)
	return slices.ContainsFunc(r[:], func(held *timed[Entry]) bool { return held != nil && held.value.isBan() })
}

// Banned returns the ban that decides for n.
func (t *Table) Banned(now time.Time, n clientip.Network) (Entry, bool) {
	return t.record(n).decidingBan(t.clock.At(now))
}

// TakesStrikes reports whether n is a known address and has no ban for strikes yet.
func (t *Table) TakesStrikes(now time.Time, n clientip.Network) bool {
	_, banned := t.record(n).ban(StrikesBan, t.clock.At(now))
	return !banned && n != clientip.Network{}
}

// Bans yields the ban that decides for each banned address.
func (t *Table) Bans(at time.Time) iter.Seq[Entry] {
	now := t.clock.At(at)
	return func(yield func(Entry) bool) {
		for r := range t.records.Values() {
			e, banned := r.decidingBan(now)
			if banned && !yield(e) {
				return
			}
		}
	}
}

// Get returns what is in a slot, ended or not.
func (t *Table) Get(s Slot) (Entry, bool) {
	if held := t.record(s.Address)[s.Event]; held != nil {
		return held.value, true
	}
	return Entry{}, false
}

// Entries yields every entry, ended or not.
func (t *Table) Entries(yield func(Entry) bool) {
	for r := range t.records.Values() {
		for _, held := range r {
			if held != nil && !yield(held.value) {
				return
			}
		}
	}
}

// Warnings says who cannot be banned for lack of room.
func (t *Table) Warnings() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	warnings := t.shares.warnings()
	if t.used >= MaxBans {
		warnings = append(warnings, fmt.Sprintf("the ban table is full with %d bans; new ones are dropped until some end", MaxBans))
	}
	return warnings
}

// Ban puts e in force for d, if there is room, and returns it with its times. It is new unless it renews a ban in force.
func (t *Table) Ban(at time.Time, e Entry, d time.Duration) (_ Entry, inForce, isNew bool) {
	var covered, renews bool
	changed := t.change(at, e.Slot, func(r record, now Instant) bool {
		e.Since, e.Until = r.next(now), now.Add(d)
		covered = r.covers(e, now)
		_, renews = r.ban(e.Event, now)
		return !covered && t.put(e, now)
	})
	return e, changed || covered, changed && !renews
}

// Lift voids the bans on n. It reports whether one was in force.
func (t *Table) Lift(at time.Time, n clientip.Network) (banned bool) {
	slot := Slot{n, Lift}
	t.change(at, slot, func(r record, now Instant) bool {
		_, banned = r.decidingBan(now)
		lift := Entry{Slot: slot, Since: r.next(now), Until: now.Add(liftRetention)}
		for _, held := range r {
			if held != nil {
				lift.Until = max(lift.Until, held.end)
			}
		}
		return t.put(lift, now)
	})
	return banned
}

// Press ends the trap's ban on n, if that is the ban that decides. It adds nothing to the table.
func (t *Table) Press(at time.Time, n clientip.Network) (ended bool) {
	slot := Slot{n, TrapBan}
	return t.change(at, slot, func(r record, now Instant) bool {
		ban, banned := r.decidingBan(now)
		if !banned || ban.Event != TrapBan {
			return false
		}
		return t.put(Entry{Slot: slot, Pressed: true, Since: r.next(now), Until: ban.Until}, now)
	})
}

// change runs one of this node's own writes under mu, and passes on whether it changed the slot.
func (t *Table) change(at time.Time, s Slot, write func(record, Instant) bool) bool {
	if s.Address == (clientip.Network{}) {
		return false
	}
	t.mu.Lock()
	now := t.clock.At(at)
	t.expire(now.Add(-maxLateness))
	changed := write(t.record(s.Address), now)
	t.mu.Unlock()
	if changed {
		t.changed(s)
	}
	return changed
}

// Merge applies an entry from another node, and reports whether it changed anything.
func (t *Table) Merge(now time.Time, e Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.put(e, t.clock.At(now))
}

// InitClock sets the clock for the first time. The entries made until then were timed by this node alone, and move with it.
func (t *Table) InitClock(s Sample) {
	t.mu.Lock()
	defer t.mu.Unlock()
	shift := t.clock.Set(s)
	for _, e := range slices.Collect(t.Entries) {
		e.Since, e.Until = e.Since.Add(shift), e.Until.Add(shift)
		t.set(e)
	}
}

func (t *Table) sweep(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expire(t.clock.At(now))
}

// The methods below need mu.

// put reports whether e took its slot.
func (t *Table) put(e Entry, now Instant) bool {
	r := t.record(e.Address)
	if e.Until <= now || !r.accepts(e) {
		return false
	}
	byOperator := e.Event == Lift || e.Event == ManualBan
	needsRoom := r[e.Event] == nil && !byOperator
	if needsRoom && !t.makeRoom(e.Address, now) {
		return false
	}
	t.set(e)
	if e.Event == Lift {
		for _, ban := range r[:Lift] {
			if ban != nil && ban.value.Since <= e.Since {
				t.clear(ban.value.Slot)
			}
		}
	}
	return true
}

func (t *Table) makeRoom(n clientip.Network, now Instant) bool {
	hasRoom := func() bool { return t.used < MaxBans && t.shares.hasRoom(n) }
	if hasRoom() {
		return true
	}
	t.expire(now)
	if t.used >= MaxBans && !t.warned {
		t.warned = true
		t.log.Warn("too many bans; new ones are dropped until some end", zap.Int("limit", MaxBans))
	}
	return hasRoom()
}

func (t *Table) expire(now Instant) {
	for t.ends.hasEnded(now) {
		t.clear(t.ends.front().Slot)
	}
	if t.used <= MaxBans/2 {
		t.warned = false
	}
}

// set counts the new entry before it discounts the old, so that no reader finds a renewed ban missing.
func (t *Table) set(e Entry) {
	r := t.record(e.Address)
	old := r[e.Event]
	r[e.Event] = t.ends.add(e, e.Until)
	if e.isBan() {
		t.bans.Add(1)
	}
	t.records.Set(e.Address, r)
	switch {
	case old != nil:
		t.retire(old)
	case e.Event != Lift:
		t.used++
		t.shares.take(e.Address)
	}
}

// clear empties a slot that holds an entry.
func (t *Table) clear(s Slot) {
	r := t.record(s.Address)
	old := r[s.Event]
	r[s.Event] = nil
	if r == (record{}) {
		t.records.Invalidate(s.Address)
	} else {
		t.records.Set(s.Address, r)
	}
	t.retire(old)
	if s.Event != Lift {
		t.used--
		t.shares.release(s.Address)
	}
}

func (t *Table) retire(old *timed[Entry]) {
	t.ends.remove(old)
	if old.value.isBan() {
		t.bans.Add(-1)
	}
}
