// Package warnings collects what weakens enforcement, for the log and for status.
package warnings

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// Life is how long status shows what a request revealed, unless another request reveals it again.
const Life = 24 * time.Hour

// Set is what weakens enforcement under one config. Each is logged once, and shown by status while it holds.
//
// A message never holds anything that a client chose, so there is a fixed number of them. A detail may.
type Set struct {
	log *zap.Logger
	now func() time.Time

	mu        sync.Mutex
	byMessage map[string]warning
}

type warning struct {
	detail string
	until  time.Time // zero for as long as the config runs
}

// New returns an empty Set.
func New(log *zap.Logger, now func() time.Time) *Set {
	return &Set{log: log, now: now, byMessage: map[string]warning{}}
}

// OfConfig warns of something in the config.
func (w *Set) OfConfig(message string) { w.add(message, warning{}) }

// OfRequest warns of something that a request revealed. The latest detail is shown, and logged as the named field.
func (w *Set) OfRequest(message, field, detail string) {
	w.add(message, warning{detail, w.now().Add(Life)}, zap.String(field, detail))
}

func (w *Set) add(message string, latest warning, fields ...zap.Field) {
	w.mu.Lock()
	_, logged := w.byMessage[message]
	w.byMessage[message] = latest
	w.mu.Unlock()
	if !logged {
		w.log.Warn(message, fields...)
	}
}

// End withdraws a warning. If it comes back, it is logged again.
func (w *Set) End(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byMessage, message)
}

// Current returns the warnings that hold now, in a stable order.
func (w *Set) Current() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var texts []string
	for message, latest := range w.byMessage {
		switch {
		case !latest.until.IsZero() && w.now().After(latest.until):
		case latest.detail == "":
			texts = append(texts, message)
		default:
			texts = append(texts, message+" ("+latest.detail+")")
		}
	}
	slices.Sort(texts)
	return texts
}
