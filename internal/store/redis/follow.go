package redis

import (
	"context"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
)

// initClock waits until it has learnt the server's time, and reports false if ctx ends first.
func (s *Store) initClock(ctx context.Context) bool {
	for {
		now, _, err := s.server.check(ctx, "0-0", s.now)
		if err == nil {
			s.ledger.Table.InitClock(now)
			return true
		}
		s.report(ctx, reading, err)
		if !timeout.Sleep(ctx, heartbeat) {
			return false
		}
	}
}

// follow keeps the node's table up to date until ctx ends. There is one remedy for every
// kind of gap, be it a lost connection, a slow node, a flush or an old snapshot: compare everything.
func (s *Store) follow(ctx context.Context) {
	for ctx.Err() == nil {
		id, err := s.reconcile(ctx)
		if err == nil {
			s.report(ctx, reading, nil)
			s.heard.put(anyFile, "")
			err = s.readChanges(ctx, id)
		}
		if err != nil {
			s.report(ctx, reading, err)
			timeout.Sleep(ctx, heartbeat)
		}
	}
}

// reconcile applies all of the server's entries and queues those that it lacks.
// It returns the ID of a change that came before it began.
func (s *Store) reconcile(ctx context.Context) (string, error) {
	id, err := s.server.lastChange(ctx)
	if err != nil {
		return "", err
	}
	// The server may be another one by now, and entries are judged by its time.
	now, _, err := s.server.check(ctx, id, s.now)
	if err != nil {
		return "", err
	}
	s.ledger.Clock.Set(now)
	s.restoreSecret()

	missing := slots{}
	for e := range s.ledger.Table.Entries {
		missing[e.Slot] = struct{}{}
	}
	err = s.server.scan(ctx, func(entries []ledger.Entry) {
		s.merge(entries)
		missing.acknowledge(s.ledger.Table, entries)
	})
	if err != nil {
		return "", err
	}
	s.outbox.restore(missing)
	s.wake.send()
	return id, nil
}

// readChanges applies the changes after id. It returns nil when the server no longer holds
// the last one that this node saw: then either of them may have missed something.
func (s *Store) readChanges(ctx context.Context, id string) error {
	for {
		changes, err := s.server.changesAfter(ctx, id, s.node)
		if err != nil {
			return err
		}
		now, held, err := s.server.check(ctx, id, s.now)
		if err != nil || !held {
			return err
		}
		s.ledger.Clock.Set(now)
		s.merge(changes.entries)
		for key, hash := range changes.announcements {
			s.heard.put(key, hash)
		}
		id = changes.last
		if changes.count < batchSize {
			timeout.Sleep(ctx, batchDelay)
		}
	}
}

func (s *Store) merge(entries []ledger.Entry) {
	for _, e := range entries {
		clearsStrikes := e.Event == ledger.StrikesBan || e.Event == ledger.Lift
		if s.ledger.Table.Merge(s.now(), e) && clearsStrikes {
			s.ledger.Strikes.Clear(e.Address)
		}
	}
	// When all nodes restore an empty server at once, each skips what the others have sent.
	s.outbox.acknowledge(entries)
}
