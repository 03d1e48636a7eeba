package redis

import (
	"maps"
	"sync"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
)

// slots is a set of slots whose entries the server may lack.
type slots map[ledger.Slot]struct{}

// acknowledge removes the slots for which t holds nothing newer than these entries, which the server has seen.
func (set slots) acknowledge(t *ledger.Table, entries []ledger.Entry) {
	for _, e := range entries {
		own, held := t.Get(e.Slot)
		if !held || !own.Supersedes(e) {
			delete(set, e.Slot)
		}
	}
}

// outbox is what waits to be sent. It holds slots, not entries, so a ban that is renewed a thousand times is sent once.
type outbox struct {
	table *ledger.Table

	mu      sync.Mutex
	urgent  slots // new bans, and all that ends a ban
	backlog slots // bans that the server has lost
}

func newOutbox(t *ledger.Table) *outbox { return &outbox{table: t, urgent: slots{}, backlog: slots{}} }

func (o *outbox) add(s ledger.Slot) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.urgent[s] = struct{}{}
	delete(o.backlog, s)
}

// restore takes over the set of what the server lacks.
func (o *outbox) restore(missing slots) {
	var lifts []ledger.Slot
	for s := range missing {
		e, _ := o.table.Get(s)
		if e.Event == ledger.Lift || e.Pressed {
			lifts = append(lifts, s)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range lifts {
		o.urgent[s] = struct{}{}
	}
	for s := range o.urgent {
		delete(missing, s)
	}
	o.backlog = missing
}

// peek returns up to n entries, the urgent first. They stay until they are acknowledged.
func (o *outbox) peek(n int) []ledger.Entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	var entries []ledger.Entry
	for _, set := range []*slots{&o.urgent, &o.backlog} {
		if len(*set) == 0 {
			*set = slots{} // a map never shrinks
		}
		for s := range *set {
			if len(entries) == n {
				return entries
			}
			if e, held := o.table.Get(s); held {
				entries = append(entries, e)
			} else {
				delete(*set, s)
			}
		}
	}
	return entries
}

func (o *outbox) acknowledge(entries []ledger.Entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.urgent.acknowledge(o.table, entries)
	o.backlog.acknowledge(o.table, entries)
}

// prune bounds the outbox in a long outage, by dropping the slots that have been emptied since.
func (o *outbox) prune() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.urgent) > 2*ledger.MaxBans {
		maps.DeleteFunc(o.urgent, func(s ledger.Slot, _ struct{}) bool {
			_, held := o.table.Get(s)
			return !held
		})
	}
}

func (o *outbox) len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.urgent) + len(o.backlog)
}
