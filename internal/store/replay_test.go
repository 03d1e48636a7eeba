package store_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// model is the rules of a store, written the obvious way. It forgets nothing.
type model struct {
	bannedUntil map[clientip.Network]time.Time
	strikes     map[clientip.Network][]time.Time
	full        map[clientip.Network]time.Time
}

func (m model) strike(now time.Time, n clientip.Network, limit store.Limit, d time.Duration) bool {
	if now.Before(m.bannedUntil[n]) {
		return false
	}
	m.strikes[n] = append(m.strikes[n], now)
	start := slices.MaxFunc(m.strikes[n], time.Time.Compare).Add(-limit.Within)
	m.strikes[n] = slices.DeleteFunc(m.strikes[n], start.After)
	if len(m.strikes[n]) < limit.After {
		return false
	}
	m.strikes[n], m.bannedUntil[n] = nil, now.Add(d)
	return true
}

// pace allows a burst of one.
func (m model) pace(now time.Time, n clientip.Network, delay time.Duration) time.Duration {
	if now.Before(m.full[n]) {
		return m.full[n].Sub(now)
	}
	m.full[n] = now.Add(delay)
	return 0
}

// A log may be from any year, is read faster than it was written, and is slightly out of order.
// Half-way the wall clock jumps by a century, which must change nothing either.
func TestReplayFollowsTheLogsClock(t *testing.T) {
	for _, year := range []int{1969, 2015, 2500} {
		synctest.Test(t, func(t *testing.T) {
			s := store.NewMemory(store.Config{}) // never closed: the test fails if a goroutine is left
			m := model{map[clientip.Network]time.Time{}, map[clientip.Network][]time.Time{}, map[clientip.Network]time.Time{}}
			rng := rand.New(rand.NewPCG(5, 6))
			limit := store.Limit{After: 3, Within: time.Minute}
			bans, waits := 0, 0
			for i := range 20_000 {
				if i == 10_000 {
					time.Sleep(100 * 365 * 24 * hour)
				}
				now := time.Date(year, 1, 1, 0, 0, i-rng.IntN(50), 0, time.UTC)
				n := nth(rng.IntN(40))
				ban, banned := s.Banned(now, n)
				if banned != now.Before(m.bannedUntil[n]) || (banned && !ban.Until.Equal(m.bannedUntil[n])) {
					t.Fatalf("%v: banned %t until %v; want until %v", now, banned, ban.Until, m.bannedUntil[n])
				}
				made, wait := s.Strike(now, struck(n), limit, time.Minute), s.Pace(t.Context(), now, n.String(), 20*time.Second, 1)
				if made != m.strike(now, n, limit, time.Minute) || wait != m.pace(now, n, 20*time.Second) {
					t.Fatalf("%v: the model disagrees with a ban %t and a wait of %v", now, made, wait)
				}
				if made {
					bans++
				}
				if wait > 0 {
					waits++
				}
			}
			if bans < 1000 || waits < 1000 {
				t.Errorf("only %d bans and %d waits", bans, waits)
			}
		})
	}
}

func TestReplayForgetsWhatHasEnded(t *testing.T) {
	s := store.NewMemory(store.Config{})
	start := time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)
	before := heapInUse()
	for i := range 20_000 {
		now := start.Add(time.Duration(i) * time.Minute)
		s.Ban(now, trapped(nth(i)), hour)
		s.Strike(now, struck(nth(i)), store.Limit{After: 3, Within: hour}, hour)
		s.Pace(t.Context(), now, strconv.Itoa(i), hour, 1)
	}
	if grown := heapInUse() - before; grown > 1<<20 || s.Empty() {
		t.Errorf("the heap grew by %d bytes for an hour's addresses; empty: %t", grown, s.Empty())
	}
}
