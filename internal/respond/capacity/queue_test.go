package capacity

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestAPageWaitsOnlyWhileNoPlaceIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		if got := s.do(page("/")); !got.served || got.waited != 0 {
			t.Errorf("with a free place: %+v", got)
		}
		s.send(page("/").idling(300 * ms))
		if got := s.do(page("/")); !got.served || got.waited != 300*ms {
			t.Errorf("behind a short page: %+v", got)
		}
		s.send(page("/").idling(8 * second))
		if got := s.do(page("/")); got.served || got.waited != wait {
			t.Errorf("behind a long page: %+v", got)
		}
		if got := s.do(page("/").withButton()); got.served || got.waited != second {
			t.Errorf("with the button to offer: %+v", got)
		}
		got := s.Stats().Lanes[pageLane]
		if got.TurnedAway != 2 || got.Waits.Sum != wait+1300*ms || got.Waits.Buckets[0] != 3 {
			t.Errorf("the stats are %+v", got)
		}
	})
}

func TestOnlyAStrangerWhoLeavesIsASignOfAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.do(page("/").by(1))
		s.send(page("/").idling(3 * second))
		for want, visitor := range []int{1, 2} {
			ctx, cancel := context.WithTimeout(t.Context(), second)
			got := s.doUntil(ctx, page("/").by(visitor))
			cancel()
			if turnedAway := s.Stats().Lanes[pageLane].TurnedAway; got.served || got.waited != second || turnedAway != int64(want) {
				t.Errorf("visitor %d: %+v, and %d were turned away", visitor, got, turnedAway)
			}
		}
	})
}

func TestLanesShareTheTimeByWeight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		// What a lane used while nobody waited is not held against it.
		for range 100 {
			s.do(page("/").idling(second))
		}
		before := s.Stats().Lanes
		for lane, work := range []time.Duration{70 * ms, 20 * ms, 150 * ms} {
			s.every(15*ms, time.Minute, func(int) { s.do(page("/").in(lane).idling(work).waiting(second)) })
		}
		time.Sleep(time.Minute)
		for lane, weight := range []float64{4, 8, 1} {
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
		s.flood(30*second, page("/").idling(50*ms).waiting(second))
		time.Sleep(20 * second)
		s.flood(10*second, page("/").in(disallowedLane).idling(50*ms).waiting(second))
		time.Sleep(10 * second)
		if work := s.Stats().Lanes[disallowedLane].Work; work > 2100*ms {
			t.Errorf("the light lane had %v of 10 s", work)
		}
	})
}

func TestFlowsTakeTurns(t *testing.T) {
	flood := page("/list?colour=red").named("curl").aged(time.Hour).idling(100 * ms)
	for name, other := range map[string]job{
		"another name":     page("/list?colour=red").named("git"),
		"another depth":    page("/list/1?colour=red").named("curl"),
		"other parameters": page("/list").named("curl"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 1)
				s.flood(14*second, flood)
				time.Sleep(2 * second)
				if waited := s.browse(t, other.idling(20*ms)); waited > 200*ms {
					t.Errorf("it waited %v", waited)
				}
			})
		})
	}
}

func TestTheMostCreditGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.do(page("spends").by(1).aged(time.Hour).idling(9 * second))
		s.do(page("spends").by(1).idling(9 * second))
		s.send(page("holds").idling(second), page("debtor").by(1), page("new"), page("newer"),
			page("a minute").aged(time.Minute), page("ten seconds").aged(10*second), page("a week").aged(7*24*time.Hour))
		s.wantOrder(t, "spends", "spends", "holds", "a minute", "a week", "ten seconds", "new", "newer", "debtor")
	})
}

func TestAPersonGetsAheadOfAFloodInTheSameFlow(t *testing.T) {
	for name, scraper := range map[string]func(i int) job{
		"a new visitor each time": func(int) job { return page("/") },
		"one old visitor":         func(int) job { return page("/").by(2).aged(time.Hour) },
		"thirty old visitors":     func(i int) job { return page("/").by(2 + i%30).aged(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 1)
				s.every(10*ms, 50*second, func(i int) { s.do(scraper(i).idling(300 * ms)) })
				time.Sleep(30 * second)
				person := page("/").by(1).idling(100 * ms)
				s.do(person) // a newcomer may lose once
				if waited := s.browse(t, person); waited > second {
					t.Errorf("the person waited %v", waited)
				}
			})
		})
	}
}

func TestWhatFinishesAVisitGoesFirst(t *testing.T) {
	form := page("/comment").by(1)
	form.IsRead, form.status, form.contentType = false, 303, ""
	redirect := form
	redirect.IsRead = true
	withPass := page("/wanted").by(1)
	withPass.Visitor.HasPass = true
	countedPart := call("/counted").in(pageLane)

	for name, c := range map[string]struct {
		begins  func(*site)
		follows job
		isOwed  bool
	}{
		"a page's parts":            {func(s *site) { s.do(page("/").by(1)) }, countedPart, true},
		"a part, much later":        {func(s *site) { s.do(page("/").by(1)); time.Sleep(owedFor) }, countedPart, false},
		"a part, in deep debt":      {func(s *site) { s.do(page("/").by(1).idling(maxCredit / workPrice)) }, countedPart, false},
		"the next page":             {func(s *site) { s.do(page("/").by(1)) }, page("/next"), false},
		"a form's redirect":         {func(s *site) { s.do(form) }, page("/next"), true},
		"a redirect after that":     {func(s *site) { s.do(form); s.do(redirect) }, page("/next"), true},
		"any other redirect":        {func(s *site) { s.do(redirect) }, page("/next"), false},
		"the page after that":       {func(s *site) { s.do(form); s.do(page("/").by(1)) }, page("/next"), false},
		"a pass's second try":       {func(s *site) { s.lose(withPass) }, page("/wanted"), true},
		"its try at another page":   {func(s *site) { s.lose(withPass) }, page("/next"), false},
		"a second try without pass": {func(s *site) { s.lose(page("/wanted").by(1)) }, page("/wanted"), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 1)
				c.begins(s)
				s.do(countedPart.answering("text/html"))
				rival := c.follows.aged(time.Hour).idling(second)
				s.send(page("/holds").idling(2*second), rival)
				got := s.do(c.follows.by(1).withButton())
				if got.served != c.isOwed || (c.isOwed && got.waited != 2*second) {
					t.Errorf("got %+v", got)
				}
			})
		})
	}
}

// lose has a job wait in vain, on a site with one place.
func (s *site) lose(j job) {
	s.send(page("/holds").idling(20 * ms))
	s.do(j.waiting(10 * ms))
	s.requests.Wait()
}

func TestBeingTurnedAwayCostsCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.do(page("known").by(1))
		s.do(page("known").by(2))
		s.lose(page("loses").by(1))
		s.send(page("holds").idling(second), page("lost before").by(1), page("never lost").by(2))
		s.wantOrder(t, "known", "known", "/holds", "holds", "never lost", "lost before")
	})
}

func TestInAFullQueueTheLongestFlowOfTheLongestLaneLoses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		flood := func(target string) job { return page(target).named("curl") }
		s.send(page("holds").idling(second), page("git").named("git"), page("short lane").in(passLane), flood("no credit"), flood("little").aged(ms))
		s.send(times(MaxWaiting-4, flood("old").aged(time.Minute))...)

		// It has more credit than one that waits, but too little to be worth the search.
		s.send(flood("hardly known").aged(second))
		s.send(flood("regular").aged(regularCredit), page("short lane").in(passLane))
		if queued := s.queued(); queued != MaxWaiting {
			t.Errorf("%d wait", queued)
		}
		if s.requests.Wait(); !slices.Equal(s.lost, []string{"hardly known", "no credit", "little"}) {
			t.Errorf("lost %v", s.lost)
		}
	})
}

func TestAPlaceEndsAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(page("/index.php?title=Hangs&token=secret").idling(2 * maxHold))
		if got := s.do(page("/page").idling(second).waiting(time.Hour)); !got.served || got.waited != maxHold {
			t.Errorf("got %+v", got)
		}
		for i := range 20 {
			s.do(page(fmt.Sprint("/", i)).idling(200 * ms))
		}
		got := s.Stats().Longest
		if len(got) != maxHolds || got[0].Path != "/index.php?title=Hangs&token=..." || got[0].Held != maxHold || got[1].Path != "/page" {
			t.Errorf("the longest are %v", got)
		}
		time.Sleep(holdsLast + second)
		if got := s.Stats().Longest; len(got) != 0 {
			t.Errorf("later, the longest are %v", got)
		}
	})
}

func TestANewSizeKeepsTheCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(page("a").idling(2 * second))
		larger := page("b")
		larger.Size = 8
		if got := s.do(larger); got.waited != 0 {
			t.Errorf("with a larger size: %+v", got)
		}
		if got := s.do(page("c")); got.waited != 2*second {
			t.Errorf("with the old size again: %+v", got)
		}
	})
}

func TestDrainStrandsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(page("/").idling(second), page("/"), page("/"))
		s.Drain()
		s.send(page("/"))
		if len(s.lost) != 3 {
			t.Errorf("%d were turned away", len(s.lost))
		}
	})
}

func TestWithoutAWaitRequestsAreOnlyCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		for i := range 5 {
			place, _, err := s.Enter(t.Context(), nil, Request{Size: 1, Kind: Navigation})
			testkit.Must(t, err)
			defer place.Release()
			if stats := s.Stats(); stats.InFlight != i+1 {
				t.Errorf("the stats are %+v", stats)
			}
		}
	})
}

func TestAnOverloadIsReportedOnceAndSoIsItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		for range 2 {
			s.lose(page("/first?page=2").in(disallowedLane))
			time.Sleep(recoveredAfter - second)
			s.lose(page("/second"))
			time.Sleep(recoveredAfter + second)
		}
		s.log.Lock()
		defer s.log.Unlock()
		began := Overload{Lane: disallowedLane, Path: "/first?page=2", TurnedAway: 1}
		ended := Overload{Lane: disallowedLane, Path: "/first?page=2", TurnedAway: 2, Lasted: recoveredAfter - second + 20*ms}
		if !slices.Equal(s.overloads, []Overload{began, began}) || !slices.Equal(s.recoveries, []Overload{ended, ended}) {
			t.Errorf("reported %v and %v", s.overloads, s.recoveries)
		}
	})
}

func TestEveryRequestGetsOneAnswerWithinItsWait(t *testing.T) {
	for seed := range uint64(6) {
		random := testkit.NewRandom(seed)
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, int(seed))
			const requests = 1500
			upTo := func(most int) time.Duration { return time.Duration(1+random.IntN(most)) * ms }
			for range requests {
				j := []job{page("/"), page("/a/b"), call("/a"), call("/b"), plainGet("/c")}[random.IntN(5)]
				j = j.in(random.IntN(len(testLanes))).by(random.IntN(20)).waiting(upTo(9000)).computing(upTo(300))
				j = j.answering(random.Pick("text/html", "image/png", "application/json", "text/event-stream"))
				s.requests.Go(func() {
					if got := s.do(j); got.waited > j.Wait+maxHoldBack {
						t.Errorf("seed %d: waited %v of %v", seed, got.waited, j.Wait)
					}
				})
				time.Sleep(upTo(1 + int(seed)*20))
			}
			s.requests.Wait()
			time.Sleep(2 * flowLasts)
			s.mu.Lock()
			defer s.mu.Unlock()
			if len(s.served)+len(s.lost) != requests || s.sweepIn != 0 || slices.ContainsFunc(s.lanes, (*lane).isInUse) {
				t.Errorf("seed %d: %d served and %d lost, or the pool has not come to rest", seed, len(s.served), len(s.lost))
			}
		})
	}
}

func TestAStrangerEarnsNothingByWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(page("holds").idling(3*second), page("stranger"))
		time.Sleep(2 * second)
		s.send(page("hardly known").by(2).aged(second))
		s.wantOrder(t, "holds", "hardly known", "stranger")
	})
}

func TestInAFullQueueAShortLaneKeepsItsLongFlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 1)
		s.send(page("holds").idling(second))
		for _, name := range []string{"curl", "git", "Wget"} {
			s.send(times(MaxWaiting/5, page("long lane").named(name))...)
		}
		s.send(times(MaxWaiting*2/5+1, page("long flow").in(passLane))...)
		if s.requests.Wait(); !slices.Equal(s.lost, []string{"long lane"}) {
			t.Errorf("lost %v", s.lost)
		}
	})
}

func TestTheShapesOfURLsAreFew(t *testing.T) {
	l := NewPool(Config{Lanes: testLanes}).lanes[0]
	for i := range 100 * 100 * 2 {
		target := strings.Repeat("/a", 1+i%100) + "?" + strings.Repeat("a=1&", i/100%100)
		l.flowOf(&Place{Request: Request{Target: target, Kind: []Kind{Call, Navigation}[i/100/100]}}, 0)
	}
	if want := maxDepth * (maxParameters + 1) * 2; len(l.flows) != want {
		t.Errorf("there are %d flows, want %d", len(l.flows), want)
	}
}
