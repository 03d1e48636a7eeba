package capacity

import (
	"testing"
	"testing/synctest"
	"time"
)

// fill has strangers take the whole limit for longer than a test, and makes their flow a flooded one.
func (s *site) fill(j job) {
	limit, _, _ := s.sizes()
	s.send(times(limit, j.idling(30*second))...)
	s.do(j.waiting(ms))
}

func (s *site) sizes() (limit, reserve, all int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Pool.size = s.size
	return s.places()
}

// placesFor returns how many of the jobs get a place at once.
func (s *site) placesFor(jobs ...job) int {
	before := s.Stats().InFlight
	for _, j := range jobs {
		s.send(j.idling(second).waiting(ms))
	}
	return s.Stats().InFlight - before
}

func TestWhoMayTakeAPlaceBesideTheLimit(t *testing.T) {
	flood, regular := page("/list?colour=red"), page("/list?colour=red").aged(regularCredit)
	shapes := []job{page("/a"), page("/a/b"), page("/a/b/c"), page("/a/b/c/d"), page("/a/b/c/d/e"), page("/a?b=1&c=2")}
	for name, c := range map[string]struct {
		size int
		jobs []job
		want int
	}{
		"not the flood":                             {0, times(9, flood), 0},
		"regular visitors, up to half the limit":    {0, times(9, regular), 4},
		"not visitors with less credit":             {0, times(9, flood.aged(regularCredit-10*ms)), 0},
		"a quiet flow, two":                         {0, times(9, page("/record")), 2},
		"a quiet flow on disallowed paths too":      {0, times(9, regular.in(disallowedLane)), 2},
		"all quiet flows, up to half the limit":     {0, shapes, 4},
		"both, each from their own reserve":         {0, append(times(9, regular), shapes...), 8},
		"with a fixed size, a quarter for them all": {8, append(times(9, regular), shapes...), 2},
		"with a size of two, one":                   {2, times(9, regular), 1},
		"with a size of one, nobody":                {1, times(9, regular), 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, c.size)
				s.fill(flood)
				if got := s.placesFor(c.jobs...); got != c.want {
					t.Errorf("%d got a place, want %d", got, c.want)
				}
			})
		})
	}
}

func TestAFlowIsQuietAgainAfterFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		s.fill(page("/other/flow"))
		s.send(page("/").idling(10 * ms))
		s.do(page("/").waiting(ms))
		time.Sleep(floodLasts - second)
		if got := s.do(page("/")); got.waited < second || got.waited > second+sweepEvery {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAFloodOnDisallowedPathsGetsOnlyAPartOfTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		lane int
		gap  time.Duration
		want int
	}{
		"on allowed paths": {pageLane, 10 * ms, 24},
		"a mild one":       {disallowedLane, 125 * ms, 6},
		"a hopeless one":   {disallowedLane, 10 * ms, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, j := newSite(t, 32), page("/").in(c.lane).idling(second).withButton()
			s.send(times(50, j)...)
			s.every(c.gap, 20*second, func(int) { s.do(j) })
			time.Sleep(19*second + ms)
			if held := s.Stats().InFlight; held != c.want {
				t.Errorf("%s holds %d places, want %d", name, held, c.want)
			}
		})
	}
}

func TestAfterABurstDisallowedPathsGetTheWholeLimitBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := crowd{processors: 2, perSecond: 28, burst: 400, page: page("/").in(disallowedLane).computing(50 * ms)}.visit(newSite(t, 0))
		if d.strangers.failed > 0 {
			t.Errorf("%v\nlimits: %v", &d.strangers, d.limits)
		}
	})
}

func TestAnApplicationMayCallItself(t *testing.T) {
	for _, size := range []int{0, 1, 2} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, size)
			var outer []*Place
			for {
				place, _, err := s.Enter(t.Context(), nil, s.complete(page("/").aged(time.Hour).waiting(ms).Request))
				if err != nil {
					break
				}
				outer = append(outer, place)
			}
			start := time.Now()
			for _, place := range outer {
				s.requests.Go(func() {
					defer place.Release()
					s.do(plainGet("/wp-cron.php").by(1).idling(10 * ms))
				})
			}
			if s.requests.Wait(); len(s.lost) > 0 || time.Since(start) >= second {
				t.Errorf("with a size of %d, %d calls were lost in %v", size, len(s.lost), time.Since(start))
			}
		})
	}
}

func TestThereIsOneSparePlaceAndOnlyForAProgramInAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.fill(page("/"))
		programs := []job{plainGet("/a"), plainGet("/a/b")}
		if got := s.placesFor(programs...); got != 0 {
			t.Errorf("before the stall, %d programs got a place", got)
		}
		time.Sleep(stallAfter)
		if got := s.placesFor(page("/a/b/c")); got != 0 {
			t.Error("a browser got the spare place")
		}
		s.send(programs[0].idling(3 * stallAfter))
		time.Sleep(2 * stallAfter)
		if s.placesFor(programs[1]); s.Stats().InFlight != 2 {
			t.Errorf("%d places are held", s.Stats().InFlight)
		}
	})
}

func TestDisallowedPathsHaveTheWholeLimitUntilTheyAreFlooded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		if got := s.placesFor(times(firstLimit, page("/search").in(disallowedLane))...); got != firstLimit {
			t.Errorf("%d got a place", got)
		}
	})
}

func TestANewcomersPartsMayTakeARegularVisitorsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		part := call("/images").in(disallowedLane)
		s.do(part.answering("text/html"))
		s.fill(part)
		s.do(page("/").by(1))
		script := part.by(1)
		script.IsProgram = true
		if got := s.placesFor(script); got != 0 {
			t.Error("a program at the newcomer's address got a place")
		}
		if got := s.placesFor(times(9, part.by(1))...); got != firstLimit/reserveShare {
			t.Errorf("%d got a place", got)
		}
	})
}
