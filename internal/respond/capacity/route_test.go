package capacity

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// counts reports whether a known visitor's call needs a place now.
func (s *site) counts(j job) bool {
	got := s.do(j.by(99))
	return got.hadPlace || !got.served
}

// openPages has so many pages take this long, one after the other.
func (s *site) openPages(n int, took time.Duration) {
	for range n {
		s.do(page("/").idling(took))
	}
}

func TestCallsGoThroughAFullPoolAndSpendNoCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.do(page("known").by(1))
		s.do(page("known").by(2))
		s.send(page("holds").idling(3 * second))
		if got := s.do(call("/poll").by(1).idling(2 * second)); got.hadPlace || got.took != 2*second {
			t.Errorf("got %+v", got)
		}
		s.send(page("polled").by(1), page("did not").by(2))
		s.wantOrder(t, "known", "known", "holds", "/poll", "polled", "did not")
	})
}

func TestARouteThatAnswersWithHTMLIsCountedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.do(call("/blame/a?b=c").answering("text/html; charset=utf-8"))
		write := call("/blame/a")
		write.IsRead = false
		for name, j := range map[string]job{"another segment": call("/blamed"), "another lane": call("/blame/a").in(passLane), "a write": write} {
			if s.counts(j) {
				t.Errorf("%s is counted", name)
			}
		}
		time.Sleep(countedFor - second)
		if !s.counts(call("/blame/other")) || !s.counts(call("/blame?other")) {
			t.Error("the route is not counted")
		}
		time.Sleep(2 * second)
		if s.counts(call("/blame/a")) {
			t.Error("the route is still counted")
		}
	})
}

func TestARouteIsCountedIfItPilesUpWhilePagesAreLate(t *testing.T) {
	type day struct {
		usualPage, page time.Duration
		latePages       int
		usualCalls      int
		moreCalls       int
		heldPages       int
	}
	flood := day{usualPage: 50 * ms, page: 400 * ms, latePages: latePages, moreCalls: minPile}
	for name, c := range map[string]struct {
		change func(*day)
		want   bool
	}{
		"a flood":                           {func(*day) {}, true},
		"too few late pages":                {func(d *day) { d.latePages-- }, false},
		"pages that are slower but quick":   {func(d *day) { d.page = minLate }, false},
		"pages that are always slow":        {func(d *day) { d.usualPage = 110 * ms }, false},
		"too few calls":                     {func(d *day) { d.moreCalls-- }, false},
		"polls, and less than as many more": {func(d *day) { d.usualCalls, d.moreCalls = 50, 45 }, false},
		"polls, and more than as many more": {func(d *day) { d.usualCalls, d.moreCalls = 50, 65 }, true},
		"no more calls than pages":          {func(d *day) { d.heldPages = minPile }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 100)
				d := flood
				c.change(&d)
				poll := call("/api").by(1).idling(time.Minute)
				s.do(page("/").by(1).idling(d.usualPage))
				s.openPages(usualPages, d.usualPage)
				s.send(times(d.usualCalls, poll)...)
				time.Sleep(6 * usualAfter)
				s.send(times(d.heldPages, plainGet("/").idling(10*second))...)
				s.send(times(d.latePages, page("/").idling(d.page))...)
				s.send(times(d.moreCalls, poll)...)
				time.Sleep(d.page + 2*reviewEvery)
				if got := s.counts(call("/api")); got != c.want {
					t.Errorf("counted is %v", got)
				}
			})
		})
	}
}

func TestLatePagesOfLongAgoSayNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.openPages(usualPages, 10*ms)
		s.openPages(recentCount, second)
		time.Sleep(recentFor)
		s.send(times(minPile, call("/poll").idling(10*second))...)
		time.Sleep(second)
		if s.counts(call("/poll")) {
			t.Error("the polls are counted")
		}
	})
}

func TestDownloadsAreNoLatePages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.openPages(usualPages, 10*ms)
		for range recentCount {
			s.do(page("/export").idling(second).answering("application/zip"))
		}
		s.send(times(minPile, call("/poll").idling(10*second))...)
		time.Sleep(second)
		if s.counts(call("/poll")) {
			t.Error("the polls are counted")
		}
	})
}

// pileUp has a route counted for its pile, which is gone when it returns.
func (s *site) pileUp(j job) {
	s.openPages(usualPages, 10*ms)
	s.openPages(latePages, 400*ms)
	s.send(times(minPile, j.idling(2*reviewEvery))...)
	s.requests.Wait()
	s.openPages(recentCount, 10*ms)
}

func TestARouteStaysCountedWhileItTurnsStrangersAway(t *testing.T) {
	for visitor, want := range map[int]bool{0: true, 1: false} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, 1)
			s.do(page("/").by(1))
			s.pileUp(call("/img"))
			time.Sleep(countedFor - 2*second)
			s.lose(call("/img").by(visitor))
			time.Sleep(countedFor - 2*second)
			if got := s.counts(call("/img")); got != want {
				t.Errorf("after visitor %d was turned away, counted is %v", visitor, got)
			}
		})
	}
}

func TestARouteGrowsOnlySoFastWithStrangers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.do(page("/").by(1))
		s.openPages(usualPages, 10*ms)
		slow := call("/api").idling(time.Minute)
		s.send(times(maxGrowth-1, slow)...)
		if got := s.do(call("/api")); got.waited != 0 {
			t.Errorf("below the bound: %+v", got)
		}
		s.send(slow)
		if got := s.do(call("/api").by(1)); got.waited != 0 {
			t.Errorf("a known visitor: %+v", got)
		}
		s.send(times(100, slow.by(1))...)
		s.openPages(1, 400*ms) // while a page is late, nothing becomes usual
		if got := s.do(call("/api")); !got.served || got.hadPlace || got.waited != maxHoldBack {
			t.Errorf("a stranger: %+v", got)
		}
		s.openPages(recentCount, 10*ms)
		time.Sleep(2 * usualAfter)
		if got := s.do(call("/api")); got.waited != 0 {
			t.Errorf("once that number is usual: %+v", got)
		}
	})
}

func TestAKnownProgramPollsWithoutAPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		poll := plainGet("/sync").answering("application/json")
		for i, c := range []struct {
			job        job
			needsPlace bool
		}{
			{poll.by(1), true},
			{poll.by(1), false},
			{poll.by(2), true},
			{poll.by(2).answering("text/html"), false},
			{poll.by(1), true},
		} {
			if got := s.do(c.job); got.hadPlace != c.needsPlace {
				t.Errorf("request %d: %+v", i, got)
			}
		}
	})
}

func TestAMillionURLsAreBoundedAndPushNoRegularVisitorOut(t *testing.T) {
	testkit.Slow(t)
	before := liveHeap()
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		regular := page("/list").by(1)
		s.do(regular)
		time.Sleep(regularCredit)
		s.do(regular)
		for i := range 1_000_000 {
			r := call(fmt.Sprint("/", i, "/a/a/a/a/a/a/a/a/a"[:i%17], "?a=1&a=1&a=1&a=1&a=1"[:i%19])).in(i % len(testLanes)).Request
			r.Kind = Kind(i % 3)
			place, _, err := s.Enter(t.Context(), nil, s.complete(r))
			testkit.Must(t, err)
			place.Release()
		}
		grown := liveHeap() - before
		t.Logf("the heap grew by %.1f MiB", float64(grown)/(1<<20))
		if grown > 16<<20 {
			t.Error("that is too much")
		}
		s.fill(page("/list"))
		if s.placesFor(regular) != 1 {
			t.Error("the regular visitor has no place")
		}
		runtime.KeepAlive(s)
	})
}

func TestTryPassLetsThroughOnlyWhatAnybodyMaySend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.do(call("/blame").answering("text/html"))
		if s.TryPass(partLane, "/blame/a") != nil {
			t.Error("a call on a counted route went through")
		}
		for i := range maxGrowth + 1 {
			place := s.TryPass(partLane, "/images/a")
			if place != nil {
				defer place.Release()
			}
			if (place != nil) != (i < maxGrowth) {
				t.Errorf("call %d: got %v", i, place)
			}
		}
	})
}

func TestPagesThatHangAreLateAndAFloodDoesNotBecomeUsual(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 100)
		s.openPages(usualPages, 10*ms)
		s.send(times(latePages, page("/").idling(time.Minute))...)
		time.Sleep(minLate + reviewEvery)

		// The pile grows slowly, and is at first too small to count.
		for range minPile {
			s.send(call("/api").idling(time.Minute))
			time.Sleep(usualAfter)
		}
		if !s.counts(call("/api")) {
			t.Error("the route is not counted")
		}
	})
}

func TestSlowPagesRaiseTheUsualTimeOnlySlowly(t *testing.T) {
	var recent recentPages
	for _, took := range append(slices.Repeat([]time.Duration{10 * ms}, usualPages), slices.Repeat([]time.Duration{time.Minute}, 30)...) {
		recent.end(&Place{Request: Request{Kind: Navigation}}, took)
	}
	if got := recent.lateAfter(); got != minLate {
		t.Errorf("a page is late after %v", got)
	}
}

func TestDownloadsThatGaveTheirPlacesBackCanPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.openPages(usualPages, 10*ms)
		s.openPages(latePages, second)
		for range minPile {
			s.requests.Go(func() {
				s.serve(t, plainGet("/archive"), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), func(w http.ResponseWriter, r *http.Request) {
					answer(200, "application/zip")(w, r)
					time.Sleep(second)
				})
			})
		}
		time.Sleep(2 * reviewEvery)
		if !s.counts(call("/archive").in(programLane)) {
			t.Error("the route is not counted")
		}
	})
}

func TestAProgramsPageThatIsTurnedAwayCountsNoRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.lose(plainGet("/api"))
		if s.counts(call("/api").in(programLane)) {
			t.Error("the route is counted")
		}
	})
}

func TestALongPollGivesItsPlaceBackIfItSeemsToDoNoWork(t *testing.T) {
	poll := plainGet("/sync").idling(25 * second).answering("application/json")
	nothing := func(*site) {}
	quickPage := func(s *site) { s.openPages(1, 50*ms) }
	for name, c := range map[string]struct {
		before, beside func(*site)
		held           int
	}{
		"beside a quick page":   {nothing, quickPage, 0},
		"beside no page":        {quickPage, nothing, 1},
		"on a route with polls": {func(s *site) { s.do(poll) }, nothing, 0},
		"beside a slowed page":  {func(s *site) { s.openPages(usualPages, 50*ms) }, func(s *site) { quickPage(s); s.openPages(1, 150*ms) }, 1},
		"on a route with pages": {func(s *site) { s.do(plainGet("/sync")) }, quickPage, 1},
		"on a route that piled": {func(s *site) { s.pileUp(call("/sync").in(programLane)) }, func(s *site) { s.openPages(1, ms) }, 1},
		"after a slow call's page": {func(s *site) {
			fetch := call("/sync").in(programLane).answering("text/html")
			s.do(fetch)
			s.do(fetch.idling(pollAfter))
		}, quickPage, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, 0)
			c.before(s)
			s.send(poll)
			time.Sleep(ms)
			c.beside(s)
			time.Sleep(pollAfter + sweepEvery)
			if held := s.Stats().InFlight; held != c.held {
				t.Errorf("%s: it holds %d places", name, held)
			}
		})
	}
}

func TestAFragmentOfHTMLDoesNotShutOutThePollsOnItsRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.every(second, 2*time.Minute, func(int) { s.do(page("/").idling(50 * ms)) })
		s.every(4*second, time.Minute, func(int) { s.do(call("/chat/fragment").by(99).answering("text/html")) })
		s.every(500*ms, time.Minute, func(i int) { s.do(call("/chat/poll").by(1 + i%50).idling(25 * second)) })
		if s.requests.Wait(); len(s.lost) > 0 {
			t.Errorf("%d requests were lost", len(s.lost))
		}
	})
}

func TestACallThatGetsAPageIsNoLongPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.do(call("/blame").answering("text/html"))
		held := s.serve(t, call("/blame"), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), func(w http.ResponseWriter, r *http.Request) {
			answer(200, "text/html")(w, r)
			time.Sleep(pollAfter)
			s.openPages(1, 0)
			time.Sleep(pollAfter)
		})
		if held != 2*pollAfter {
			t.Errorf("held for %v", held)
		}
	})
}
