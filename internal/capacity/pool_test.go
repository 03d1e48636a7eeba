package capacity

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// The tests run in synctest's bubble, whose clock moves only when every goroutine waits.

// The lanes of the tests.
const (
	heavy = iota
	middle
	light
)

const wait = 5 * time.Second

// site is a pool in front of an application that only sleeps.
type site struct {
	*Pool
	size     int
	visitors atomic.Uint64
	requests sync.WaitGroup

	mu            sync.Mutex
	served        []string // paths, in the order of admission
	lost          []string
	working, most int
}

// newSite must be called on synctest's clock. When the test ends, every place must have been given back.
func newSite(t *testing.T, size int) *site {
	t.Helper()
	s := &site{Pool: NewPool([]int{8, 4, 1}, NewCredits()), size: size}
	s.visitors.Store(1 << 32)
	t.Cleanup(func() {
		s.requests.Wait()
		if held, queued := s.Stats().InFlight, s.queued(); held != 0 || queued != 0 {
			t.Errorf("at the end, %d places are held and %d requests wait", held, queued)
		}
	})
	return s
}

// queued takes the pool's lock, because a sleep on the fake clock does not order one goroutine after another.
func (s *site) queued() int {
	s.Pool.mu.Lock()
	defer s.Pool.mu.Unlock()
	return len(s.waiting)
}

// complete gives a request the site's size, the usual wait and a new visitor, unless it has its own.
func (s *site) complete(r Request) Request {
	if r.Size == 0 {
		r.Size = s.size
	}
	if r.Wait == 0 {
		r.Wait = wait
	}
	if r.Visitor.ID == 0 {
		r.Visitor.ID = s.visitors.Add(1)
	}
	return r
}

func (s *site) do(r Request, work time.Duration) (served bool, waited time.Duration) {
	place, waited := s.Enter(context.Background(), s.complete(r))
	s.mu.Lock()
	if place == nil {
		s.lost = append(s.lost, r.Path)
		s.mu.Unlock()
		return false, waited
	}
	s.served = append(s.served, r.Path)
	s.working++
	s.most = max(s.most, s.working)
	s.mu.Unlock()

	time.Sleep(work)
	s.mu.Lock()
	s.working--
	s.mu.Unlock()
	place.Release()
	return true, waited
}

// send returns once the request works, waits or has been turned away.
func (s *site) send(r Request, work time.Duration) {
	s.requests.Go(func() { s.do(r, work) })
	synctest.Wait()
}

// flood sends 100 requests a second in the background.
func (s *site) flood(d, work time.Duration, request func(i int) Request) {
	s.requests.Go(func() {
		for i := range int(d / (10 * time.Millisecond)) {
			s.requests.Go(func() { s.do(request(i), work) })
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func (s *site) wantOrder(t *testing.T, want ...string) {
	t.Helper()
	s.requests.Wait()
	if !slices.Equal(s.served, want) {
		t.Errorf("served %v, want %v", s.served, want)
	}
}

func TestARequestWaitsOnlyWhileNoPlaceIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		s.send(Request{}, 300*time.Millisecond)
		if served, waited := s.do(Request{Lane: light}, 0); !served || waited != 0 {
			t.Errorf("with a free place: served %v after %v", served, waited)
		}
		s.send(Request{}, 8*time.Second)
		if served, waited := s.do(Request{}, 0); !served || waited != 300*time.Millisecond {
			t.Errorf("behind a short request: served %v after %v", served, waited)
		}
		s.send(Request{}, 8*time.Second)
		if served, waited := s.do(Request{}, 0); served || waited != wait {
			t.Errorf("behind long requests: served %v after %v", served, waited)
		}
		got := s.Stats().Lanes[heavy]
		if got.TurnedAway != 1 || got.Waits.Sum != wait+300*time.Millisecond || got.Waits.Buckets[0] != 3 {
			t.Errorf("the stats are %+v", got)
		}
	})
}

func TestAClientThatLeavesGivesUpItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(Request{}, 2*time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if place, waited := s.Enter(ctx, s.complete(Request{})); place != nil || waited != time.Second {
			t.Errorf("got %v after %v", place, waited)
		}
	})
}

func TestLanesShareTheTimeByWeight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		// What a lane used while nobody waited is not held against it.
		for range 100 {
			s.do(Request{Lane: middle}, time.Second)
		}
		before := s.Stats().Lanes
		for lane, work := range []time.Duration{20 * time.Millisecond, 70 * time.Millisecond, 150 * time.Millisecond} {
			s.flood(time.Minute, work, func(int) Request { return Request{Lane: lane, Wait: time.Second} })
		}
		time.Sleep(time.Minute)
		for lane, weight := range []float64{8, 4, 1} {
			share := (s.Stats().Lanes[lane].Work - before[lane].Work).Minutes() * 13
			if share < weight*0.95 || share > weight*1.05 {
				t.Errorf("the lane of weight %v had %.2f thirteenths", weight, share)
			}
		}
	})
}

func TestALaneSavesUpNoTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.flood(time.Minute, 50*time.Millisecond, func(int) Request { return Request{Lane: middle} })
		time.Sleep(50 * time.Second)
		s.flood(10*time.Second, 50*time.Millisecond, func(int) Request { return Request{Lane: light, Wait: time.Second} })
		time.Sleep(10 * time.Second)
		if work := s.Stats().Lanes[light].Work; work > 2100*time.Millisecond {
			t.Errorf("the light lane had %v of 10 s", work)
		}
	})
}

// browse makes a request each second, and returns the longest wait.
func (s *site) browse(t *testing.T, r Request, work time.Duration) (longest time.Duration) {
	t.Helper()
	for i := range 10 {
		served, waited := s.do(r, work)
		if !served {
			t.Errorf("request %d was turned away", i)
		}
		longest = max(longest, waited)
		time.Sleep(time.Second)
	}
	return longest
}

func TestNamesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.flood(20*time.Second, 100*time.Millisecond, func(int) Request { return Request{Name: "curl", Visitor: Visitor{Age: time.Hour}} })
		time.Sleep(6 * time.Second)
		if waited := s.browse(t, Request{Name: "git"}, 20*time.Millisecond); waited > 200*time.Millisecond {
			t.Errorf("git waited %v", waited)
		}
	})
}

func TestTheMostCreditGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		debtor := Visitor{ID: 1, Age: time.Hour}
		s.do(Request{Path: "spends", Visitor: debtor}, 9*time.Second)
		s.do(Request{Path: "spends", Visitor: debtor}, 9*time.Second)
		s.send(Request{Path: "holds"}, time.Second)
		s.send(Request{Path: "debtor", Visitor: debtor}, 0)
		s.send(Request{Path: "new"}, time.Millisecond)
		s.send(Request{Path: "newer"}, time.Millisecond)
		s.send(Request{Path: "a minute", Visitor: Visitor{Age: time.Minute}}, time.Millisecond)
		s.send(Request{Path: "ten seconds", Visitor: Visitor{Age: 10 * time.Second}}, time.Millisecond)
		s.send(Request{Path: "a week", Visitor: Visitor{Age: 7 * 24 * time.Hour}}, time.Millisecond)
		s.wantOrder(t, "spends", "spends", "holds", "a minute", "a week", "ten seconds", "new", "newer", "debtor")
	})
}

func TestAPersonGetsAheadOfAFloodInTheSameLane(t *testing.T) {
	for name, visitor := range map[string]func(i int) Visitor{
		"a new visitor each time": func(int) Visitor { return Visitor{} },
		"one old visitor":         func(int) Visitor { return Visitor{ID: 2, Age: time.Hour} },
		"thirty old visitors":     func(i int) Visitor { return Visitor{ID: uint64(2 + i%30), Age: time.Hour} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 4)
				s.flood(45*time.Second, 300*time.Millisecond, func(i int) Request { return Request{Visitor: visitor(i)} })
				time.Sleep(20 * time.Second)
				person := Request{Visitor: Visitor{ID: 1}}
				s.do(person, 300*time.Millisecond) // a newcomer may lose once
				if waited := s.browse(t, person, 300*time.Millisecond); waited > 300*time.Millisecond {
					t.Errorf("the person waited %v", waited)
				}
				if s.requests.Wait(); s.most != 4 {
					t.Errorf("the application worked on %d at once", s.most)
				}
			})
		})
	}
}

func TestHalfThePlacesAreKeptFromAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 4)
		s.flood(20*time.Second, 3*time.Second, func(int) Request { return Request{Lane: light, Visitor: Visitor{Age: time.Hour}} })
		time.Sleep(4 * time.Second)
		if waited := s.browse(t, Request{Lane: middle}, 100*time.Millisecond); waited != 0 || s.Stats().InFlight != 2 {
			t.Errorf("another lane waited %v, and the flood holds %d places", waited, s.Stats().InFlight)
		}
	})
}

func TestPeopleInDebtUseTheKeptPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		s.flood(10*time.Second, 9*time.Second, func(int) Request { return Request{Lane: light, Wait: time.Second} })
		time.Sleep(9500 * time.Millisecond)
		person := Request{Path: "image", Visitor: Visitor{ID: 1}}
		for range 40 {
			s.send(person, 100*time.Millisecond)
		}
		s.flood(5*time.Second, 9*time.Second, func(int) Request { return Request{Lane: light, Wait: time.Second} })
		if s.requests.Wait(); slices.Contains(s.lost, "image") {
			t.Error("an image was turned away")
		}
	})
}

func TestUnderOverloadNobodyIsAdmittedJustBeforeGivingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		s.flood(20*time.Second, 100*time.Millisecond, func(int) Request { return Request{} })
		time.Sleep(10 * time.Second)
		within10ms := func() uint64 {
			buckets := s.Stats().Lanes[heavy].Waits.Buckets
			return buckets[0] + buckets[1]
		}
		before := within10ms()
		time.Sleep(10 * time.Second)
		if quick := within10ms() - before; quick < 90 {
			t.Errorf("of 100 that were admitted, %d waited 10 ms at most", quick)
		}
	})
}

func TestOnePageMayUseEveryPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		// The visitor has just left another page, whose images were waiting.
		ctx, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		for range 20 {
			s.requests.Go(func() {
				place, _ := s.Enter(ctx, s.complete(Request{Visitor: Visitor{ID: 1}}))
				time.Sleep(2 * time.Second)
				place.Release()
			})
			synctest.Wait()
		}
		s.requests.Wait()

		start := time.Now()
		for range 60 {
			s.send(Request{Visitor: Visitor{ID: 1}}, 100*time.Millisecond)
		}
		if s.requests.Wait(); len(s.served) != 60 || time.Since(start) != 3*time.Second {
			t.Errorf("%d images took %v", len(s.served), time.Since(start))
		}
	})
}

func TestInAFullQueueTheLongestLaneLoses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(Request{Path: "holds"}, time.Second)
		s.send(Request{Path: "git", Name: "git"}, 0)
		s.send(Request{Path: "short lane", Lane: light}, 0)
		s.send(Request{Path: "no credit", Name: "curl"}, 0)
		for range MaxWaiting - 3 {
			s.send(Request{Name: "curl", Visitor: Visitor{Age: time.Minute}}, 0)
		}
		s.send(Request{Path: "flood", Name: "curl"}, 0)
		s.send(Request{Path: "short lane", Lane: light}, 0)
		if queued := s.queued(); queued != MaxWaiting {
			t.Errorf("%d wait", queued)
		}
		if s.requests.Wait(); !slices.Equal(s.lost, []string{"flood", "no credit"}) {
			t.Errorf("lost %v", s.lost)
		}
	})
}

func TestAPlaceEndsAfterTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(Request{Path: "/poll"}, time.Minute)
		if served, waited := s.do(Request{Path: "/page", Wait: time.Minute}, time.Second); !served || waited != maxHold {
			t.Errorf("served %v after %v", served, waited)
		}
		for i := range 20 {
			s.do(Request{Path: fmt.Sprint("/", i)}, 200*time.Millisecond)
		}
		if got := s.Stats().Longest; len(got) != maxHolds || got[0].Path != "/poll" || got[0].Held != maxHold || got[1].Path != "/page" {
			t.Errorf("the longest are %v", got)
		}
		time.Sleep(holdsLast + time.Second)
		if got := s.Stats().Longest; len(got) != 0 {
			t.Errorf("later, the longest are %v", got)
		}
	})
}

func TestAnApplicationMayCallItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		start := time.Now()
		for range 2 {
			outer, _ := s.Enter(t.Context(), s.complete(Request{}))
			s.requests.Go(func() {
				defer outer.Release()
				for range 3 {
					s.do(Request{Local: true}, 10*time.Millisecond)
				}
			})
		}
		s.requests.Wait()
		if took := time.Since(start); len(s.served) != 6 || took > stallAfter+100*time.Millisecond || s.Stats().Lent == 0 {
			t.Errorf("%d calls were served in %v", len(s.served), took)
		}
	})
}

func TestACallToItselfIsNotHeldUpByAFloodInItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 4)
		s.flood(30*time.Second, 100*time.Millisecond, func(int) Request { return Request{} })
		time.Sleep(5 * time.Second)
		if waited := s.browse(t, Request{Local: true, Visitor: Visitor{ID: 1}}, time.Second); waited != 0 {
			t.Errorf("it waited %v", waited)
		}
	})
}

func TestLocalRequestsAreLimitedToo(t *testing.T) {
	for work, most := range map[time.Duration]int{200 * time.Millisecond: 2, 5 * time.Second: 4} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, 2)
			s.flood(20*time.Second, work, func(int) Request { return Request{Local: true} })
			if s.requests.Wait(); s.most != most {
				t.Errorf("with requests of %v, the application worked on %d at once, want %d", work, s.most, most)
			}
		})
	}
}

func TestANewSizeKeepsTheCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(Request{Path: "a"}, 2*time.Second)
		s.send(Request{Path: "b"}, 3*time.Second)
		if _, waited := s.do(Request{Path: "c", Size: 2}, 0); waited != 2*time.Second {
			t.Errorf("the third waited %v", waited)
		}
		if _, waited := s.do(Request{Path: "d"}, 0); waited != time.Second {
			t.Errorf("with the old size again, the fourth waited %v", waited)
		}
		s.wantOrder(t, "a", "b", "c", "d")
	})
}

func TestDrainStrandsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(Request{}, time.Second)
		s.send(Request{}, 0)
		s.send(Request{}, 0)
		s.Drain()
		s.send(Request{}, 0)
		if len(s.lost) != 3 {
			t.Errorf("%d were turned away", len(s.lost))
		}
	})
}

func TestWithoutAWaitRequestsAreOnlyCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		for i := range 5 {
			place, _ := s.Enter(t.Context(), Request{Size: 1})
			defer place.Release()
			if stats := s.Stats(); stats.InFlight != i+1 || stats.Lent != 0 {
				t.Errorf("the stats are %+v", stats)
			}
		}
	})
}

func TestEveryRequestGetsOneAnswerWithinItsWait(t *testing.T) {
	for seed := range uint64(10) {
		random := testkit.NewRandom(seed)
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, 1+random.IntN(5))
			const requests = 1500
			milliseconds := func(most int) time.Duration { return time.Duration(1+random.IntN(most)) * time.Millisecond }
			for range requests {
				r := Request{Lane: random.IntN(3), Name: random.Pick("", "git"), Wait: milliseconds(9000), Visitor: Visitor{ID: uint64(random.IntN(20))}}
				work := milliseconds(300)
				s.requests.Go(func() {
					if _, waited := s.do(r, work); waited > r.Wait {
						t.Errorf("seed %d: waited %v of %v", seed, waited, r.Wait)
					}
				})
				time.Sleep(milliseconds(1 + int(seed)*10))
			}
			s.requests.Wait()
			if len(s.served)+len(s.lost) != requests || s.most != s.size {
				t.Errorf("seed %d: %d served, %d lost, and %d of %d at once", seed, len(s.served), len(s.lost), s.most, s.size)
			}
		})
	}
}
