package redis

import (
	"context"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
)

// strike is on its way to the fleet's count.
type strike struct {
	ban      store.Ban // that it may earn
	limit    store.Limit
	duration time.Duration
	lastLift ledger.Instant // on the address, when the strike was made
}

// send passes on this node's bans, lifts, strikes and announcements until ctx ends.
func (s *Store) send(ctx context.Context) {
	for ctx.Err() == nil {
		err := s.flush(ctx)
		if err == nil && s.health.failing(writing) {
			// Paced requests go back to the server only once it is quick enough for them.
			_, err = s.paceOnServer(ctx, ledger.Rate{})
		}
		s.report(ctx, writing, err)
		if err != nil {
			s.outbox.prune()
			for len(s.strikes) > 0 {
				<-s.strikes // counted later, they would seem newer than they are
			}
			timeout.Sleep(ctx, heartbeat)
			continue
		}
		timeout.Sleep(ctx, batchDelay)
		select {
		case <-s.wake:
		case <-time.After(heartbeat):
		case <-ctx.Done():
		}
	}
}

// flush sends batches until only short ones are left. It always calls the server, which makes it the heartbeat too.
func (s *Store) flush(ctx context.Context) error {
	for {
		entries := s.outbox.peek(batchSize)
		if err := s.server.merge(ctx, entries); err != nil {
			return err
		}
		s.outbox.acknowledge(entries)
		if err := s.sendAnnouncements(ctx); err != nil {
			return err
		}
		queued := len(s.strikes)
		if err := s.sendStrikes(ctx, min(queued, batchSize)); err != nil {
			return err
		}
		if len(entries) < batchSize && queued <= batchSize {
			return nil
		}
	}
}

func (s *Store) sendAnnouncements(ctx context.Context) error {
	err := s.server.announce(ctx, s.node, s.announced.take())
	if err != nil {
		s.announced.put(anyFile, "")
	}
	return err
}

func (s *Store) sendStrikes(ctx context.Context, n int) error {
	var batch []strike
	for range n {
		st := <-s.strikes
		if s.stillCounts(st) {
			batch = append(batch, st)
		}
	}
	if len(batch) == 0 {
		return nil
	}
	reached, err := s.server.count(ctx, batch)
	for _, i := range reached {
		st := batch[i]
		if s.stillCounts(st) {
			s.ledger.Strikes.Clear(st.ban.Address)
			s.Ban(s.now(), st.ban, st.duration)
		}
	}
	return err
}

// stillCounts reports that neither a ban nor a lift has overtaken st.
func (s *Store) stillCounts(st strike) bool {
	return s.ledger.Table.TakesStrikes(s.now(), st.ban.Address) && s.lastLift(st.ban.Address) == st.lastLift
}

// lastLift returns the time of the latest lift on an address, or 0.
func (s *Store) lastLift(n clientip.Network) ledger.Instant {
	lift, _ := s.ledger.Table.Get(ledger.Slot{Address: n, Event: ledger.Lift})
	return lift.Since
}
