package store_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/storetest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const hour = time.Hour

var (
	scraper, neighbour   = storetest.Scraper, storetest.Neighbour
	nth, trapped, struck = storetest.Nth, storetest.Trapped, storetest.Struck
)

func openMemory(tb testing.TB) *storetest.Subject {
	tb.Helper()
	s, config := storetest.NewSubject()
	s.Store, s.Pass, s.Settle = store.NewMemory(config), s.Clock.Advance, func() {}
	tb.Cleanup(func() { testkit.Must(tb, s.Close()) })
	return s
}

func TestMemoryConformance(t *testing.T) { storetest.Run(t, openMemory) }

func heapInUse() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestConcurrentUse(t *testing.T) {
	s := openMemory(t)
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			for i := range 500 {
				a := nth((i + worker) % 5)
				s.Ban(trapped(a), hour)
				s.Strike(struck(a), store.Limit{After: 2, Within: hour}, hour)
				s.Bans()
				s.Lift(a)
				s.Clock.Advance(time.Minute)
			}
		})
	}
	wg.Wait()
	if !s.Empty() || len(s.Bans()) > 0 {
		t.Errorf("after the last lift: empty %t, bans %v", s.Empty(), s.Bans())
	}
}

// BenchmarkMayBeBanned looks up addresses that are not banned, as a browser's request does.
func BenchmarkMayBeBanned(b *testing.B) {
	for _, bans := range []int{0, 100_000} {
		b.Run(fmt.Sprint(bans, " bans"), func(b *testing.B) {
			m := store.NewMemory(store.Config{Now: time.Now})
			defer m.Close()
			before := heapInUse()
			for i := range bans {
				m.Ban(time.Now(), trapped(nth(i)), hour)
			}
			size := heapInUse() - before
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for i := uint32(0); pb.Next(); i++ {
					if m.MayBeBanned(clientip.NetworkOf(netip.AddrFrom4([4]byte{byte(i >> 24), byte(i >> 16), byte(i >> 8), byte(i)}))) {
						b.Error("banned")
					}
				}
			})
			if bans > 0 {
				b.ReportMetric(float64(size)/float64(bans), "heap-B/ban")
			}
		})
	}
}

// BenchmarkLiftAll lists a full table and lifts each ban, as lifting a wide prefix does.
func BenchmarkLiftAll(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		m, now := store.NewMemory(store.Config{}), time.Now()
		for i := range ledger.MaxBans {
			m.Ban(now, trapped(nth(i)), hour)
		}
		b.StartTimer()
		for _, ban := range m.Bans(now) {
			m.Lift(now, ban.Address)
		}
	}
}
