// Package ledger is one node's bans, strikes and rate limits, as both kinds of store keep them.
//
// It never reads a clock and starts no goroutine: every call brings its own time. So the same
// calls always give the same answers. All of it is safe for concurrent use.
package ledger

import (
	"time"

	"go.uber.org/zap"
)

// maxLateness is how far a call's time may lie behind an earlier call's, as in a log, and still find all that was in force then.
const maxLateness = time.Minute

// Ledger is all that a node remembers.
type Ledger struct {
	Clock   *Clock
	Table   *Table
	Strikes *StrikeCounter
	Pacer   *Pacer
}

// New returns an empty ledger. It calls changed, with no lock held, for each ban and lift that this node makes.
func New(log *zap.Logger, clock *Clock, changed func(Slot)) *Ledger {
	return &Ledger{clock, newTable(log, clock, changed), newStrikeCounter(log, clock), newPacer(clock)}
}

// Sweep frees what has ended. Calls that add something do so too, so it is needed only to empty an idle ledger.
func (l *Ledger) Sweep(now time.Time) {
	l.Table.sweep(now)
	l.Strikes.sweep(now)
	l.Pacer.sweep(now)
}
