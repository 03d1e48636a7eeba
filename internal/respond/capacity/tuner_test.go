package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// crowd is strangers who each open one page, at random moments, while six regular visitors browse.
type crowd struct {
	processors int
	perSecond  float64
	burst      int // of pages at the start, a hundred times as fast
	page       job
	// spread is the standard deviation of the log of a page's cost. With 1.2, one page in twenty costs a hundred times another.
	spread float64
	// change, if set, alters a page by the time since the start.
	change func(j job, since time.Duration) job
}

// day is what happened after a crowd's first half minute.
type day struct {
	strangers, regulars tally
	limits              []int // each second, from the very start
}

const (
	settling  = 30 * second
	dayLength = 90 * second
)

func (c crowd) visit(s *site) *day {
	s.setProcessors(c.processors)
	d, start, random := new(day), time.Now(), rand.New(rand.NewPCG(1, 2))
	do := func(j job, t *tally) {
		isSettled := time.Since(start) >= settling
		if got := s.do(j.withButton()); isSettled {
			t.add(got)
		}
	}
	// No two things happen at the same moment, so that the order of goroutines decides nothing.
	s.every(second/3, dayLength, func(i int) { do(page(c.page.Target).by(1+i%6).computing(20*ms+time.Duration(i+1)), &d.regulars) })
	s.requests.Go(func() {
		time.Sleep(time.Nanosecond)
		for range dayLength / second {
			time.Sleep(second)
			d.limits = append(d.limits, s.Stats().Limit)
		}
	})
	spread := max(c.spread, 0.01)
	for i := 0; time.Since(start) < dayLength; i++ {
		gap := time.Duration(random.ExpFloat64() / c.perSecond * float64(second))
		if i < c.burst {
			gap /= 100
		}
		time.Sleep(gap)
		j, factor := c.page, math.Exp(spread*random.NormFloat64()-spread*spread/2)
		if c.change != nil {
			j = c.change(j, time.Since(start))
		}
		j = j.computing(time.Duration(float64(j.cpu) * factor)).idling(time.Duration(float64(j.idle) * factor))
		s.requests.Go(func() { do(j, &d.strangers) })
	}
	s.requests.Wait()
	return d
}

// idlesFrom is a change by which pages wait for no other server at first.
func idlesFrom(from time.Duration) func(job, time.Duration) job {
	return func(j job, since time.Duration) job {
		if since < from {
			return j.idling(0)
		}
		return j
	}
}

func (d *day) usualLimit() int {
	settled := slices.Sorted(slices.Values(d.limits[settling/second:]))
	return settled[len(settled)/2]
}

func TestOnACalmSiteTheLimitGrowsAndNobodyIsLost(t *testing.T) {
	record := page("/record")
	for name, c := range map[string]crowd{
		"a database":                       {processors: 16, perSecond: 60, page: record.computing(5 * ms).idling(500 * ms)},
		"a slow database":                  {processors: 16, perSecond: 20, page: record.idling(2 * second)},
		"a database with very mixed pages": {processors: 16, perSecond: 100, page: record.idling(300 * ms), spread: 1.2},
		"a database, and all disallowed":   {processors: 16, perSecond: 60, page: record.idling(500 * ms).in(disallowedLane)},
		"a database that becomes slow":     {processors: 2, perSecond: 30, page: record.computing(20 * ms).idling(500 * ms), change: idlesFrom(12 * second)},
		"many processors at 75%":           {processors: 64, perSecond: 160, page: record.computing(300 * ms)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 0)
				d := c.visit(s)
				mayProbe := c.spread > 0 || c.page.idle == 0 // a cut that is soon undone
				if d.strangers.failed+d.regulars.failed > 0 || (!mayProbe && !slices.IsSorted(d.limits)) {
					t.Errorf("strangers: %v\nregular visitors: %v\nlimits: %v", &d.strangers, &d.regulars, d.limits)
				}
			})
		})
	}
}

func TestInAFloodTheLimitStaysNearTheProcessors(t *testing.T) {
	list := page("/list")
	for name, c := range map[string]struct {
		crowd
		least, most int // the usual limit
		peak        int // pages at once
	}{
		"two processors":     {crowd{processors: 2, perSecond: 100, page: list.computing(150 * ms)}, 2, 2, 24},
		"sixteen":            {crowd{processors: 16, perSecond: 200, page: list.computing(150 * ms)}, 16, 16, 48},
		"very mixed pages":   {crowd{processors: 2, perSecond: 100, page: list.computing(150 * ms), spread: 1.2}, 2, 4, 40},
		"pages of a second":  {crowd{processors: 2, perSecond: 10, page: list.computing(second)}, 2, 2, 24},
		"pages of 5 s":       {crowd{processors: 2, perSecond: 5, page: list.computing(5 * second)}, 2, 8, 24},
		"half as much again": {crowd{processors: 2, perSecond: 10, page: list.computing(300 * ms)}, 2, 2, 40},
		// A lower limit would gain a few milliseconds.
		"quick pages": {crowd{processors: 2, perSecond: 200, page: list.computing(20 * ms)}, 8, 8, 24},
		// With 16, it would serve a fifth fewer.
		"pages that mostly wait": {crowd{processors: 4, perSecond: 160, page: list.computing(50 * ms).idling(200 * ms)}, 32, 64, 140},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 0)
				d := c.visit(s)
				if usual := d.usualLimit(); usual < c.least || usual > c.most || s.mostAtOnce() > c.peak || d.regulars.failed > 0 {
					t.Errorf("at most %d at once\nregular visitors: %v\nlimits: %v", s.mostAtOnce(), &d.regulars, d.limits)
				}
			})
		})
	}
}

func TestTheLimitTriesMoreEverLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		d := crowd{processors: 2, perSecond: 100, page: page("/").computing(150 * ms)}.visit(s)
		if changes := slices.Compact(d.limits[settling/second:]); !slices.Equal(changes, []int{2, 4, 2, 4, 2}) {
			t.Errorf("in a minute, the limit was %v", changes)
		}
	})
}

func TestAfterABurstASiteNearItsBoundLosesNobody(t *testing.T) {
	for _, processors := range []int{2, 6, 16} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, 0)
			record := page("/record").computing(50 * ms)
			d := crowd{processors: processors, perSecond: 15 * float64(processors), burst: 100 * processors, page: record}.visit(s)
			if d.strangers.failed > 0 || d.limits[len(d.limits)-1] < firstLimit {
				t.Errorf("with %d processors: %v\nlimits: %v", processors, &d.strangers, d.limits)
			}
		})
	}
}

func TestPagesThatHangRaiseTheLimitOnlySoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		d := crowd{processors: 2, perSecond: 5, page: page("/").idling(time.Hour), change: idlesFrom(10 * second)}.visit(s)
		if most := slices.Max(d.limits[:maxHold/second]); most != maxStuckLimit || d.regulars.failed > 0 {
			t.Errorf("regular visitors: %v\nlimits: %v", &d.regulars, d.limits)
		}
	})
}

func TestTheLimitGrowsBeforeAnybodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		for users := 1; users <= 40; users++ {
			s.every(300*ms, time.Duration(41-users)*2*second, func(int) {
				if got := s.do(page("/").idling(299 * ms)); got.waited > 0 {
					t.Errorf("user %d waited %v", users, got.waited)
				}
			})
			time.Sleep(2 * second)
		}
		if limit := s.Stats().Limit; limit != 64 {
			t.Errorf("the limit is %d", limit)
		}
	})
}

func TestWhatATrialDecides(t *testing.T) {
	// state is a crowded trial at a limit of 16. Unless a case changes it, the limit has just been doubled, and pages take twice as long.
	type state struct {
		limit, limitBefore                  int
		slope, noise                        float64
		pagesBefore, pages                  int
		pageTime, age, disallowedFor        time.Duration
		isPaused, isOverloaded, stuck, late bool
	}
	wasCut := func(s *state) { s.limitBefore, s.isPaused, s.isOverloaded = 32, true, true }
	const goesOn = 0
	for name, c := range map[string]struct {
		change func(*state)
		want   int // the next trial's limit
	}{
		"slower":                             {func(*state) {}, 8},
		"disallowed paths wait":              {func(s *state) { s.limitBefore, s.disallowedFor = 16, second }, goesOn},
		"the same, and no slower":            {func(s *state) { s.limitBefore, s.disallowedFor, s.slope = 16, second, 0 }, 32},
		"the same, after a raise":            {func(s *state) { s.disallowedFor, s.pagesBefore, s.age = second, 0, maxTrial }, 32},
		"the same, for long":                 {func(s *state) { s.limitBefore, s.disallowedFor = 16, maxPause }, 32},
		"slower, but quick":                  {func(s *state) { s.pageTime = quickPage - ms }, 16},
		"slower, after a cut was undone":     {func(s *state) { s.isPaused = true }, 16},
		"no slower":                          {func(s *state) { s.slope = 0 }, 32},
		"no slower, in a pause":              {func(s *state) { s.slope, s.isPaused = 0, true }, goesOn},
		"no slower, at the highest limit":    {func(s *state) { s.slope, s.limit, s.limitBefore = 0, maxLimit, maxLimit/2 }, maxLimit},
		"a cut has helped":                   {wasCut, 8},
		"a cut has ended the overload":       {func(s *state) { wasCut(s); s.isOverloaded = false }, 16},
		"a cut has helped too little":        {func(s *state) { wasCut(s); s.slope = 0.6 }, 32},
		"or perhaps not":                     {func(s *state) { wasCut(s); s.slope, s.noise, s.age = 0.6, 3, maxTrial }, 16},
		"slower without a change":            {func(s *state) { s.limitBefore, s.isOverloaded = 16, true }, 32},
		"the same, and pages do not end":     {func(s *state) { s.limitBefore, s.isOverloaded, s.stuck = 16, true, true }, 8},
		"pages do not end, and do no harm":   {func(s *state) { s.slope, s.stuck = 0, true }, 32},
		"they came too late for the trial":   {func(s *state) { s.slope, s.stuck, s.late, s.limit = 0, true, true, maxStuckLimit }, 2 * maxStuckLimit},
		"pages do not end, at a high limit":  {func(s *state) { s.slope, s.stuck, s.limit = 0, true, maxStuckLimit }, goesOn},
		"exact times of very few pages":      {func(s *state) { s.slope, s.pagesBefore, s.pages = 0.6, 4, 4 }, goesOn},
		"perhaps slower":                     {func(s *state) { s.noise = 3 }, goesOn},
		"perhaps slower, in the end":         {func(s *state) { s.noise, s.age = 3, maxTrial }, 8},
		"perhaps slower, in a full trial":    {func(s *state) { s.noise, s.pages = 3, maxSamples }, 8},
		"a little slower":                    {func(s *state) { s.slope = 0.6 }, 16},
		"perhaps slower than very few pages": {func(s *state) { s.noise, s.age, s.pagesBefore = 3, maxTrial, 4 }, 32},
	} {
		s := state{limit: 16, limitBefore: 8, slope: 1, pagesBefore: 60, pages: 60, pageTime: second, age: minTrial}
		c.change(&s)
		pages := func(n int, load float64) (pages trial) {
			for i := range n {
				took := float64(s.pageTime) * math.Pow(load/16, s.slope) * math.Exp(s.noise*float64(i%2*2-1))
				pages = append(pages, &sample{took: time.Duration(took), load: load * took / float64(second), isEnded: true})
			}
			return pages
		}
		loadBefore := 8.0
		if s.limitBefore > s.limit {
			loadBefore = 32
		}
		const now = time.Hour
		tuned := tuner{
			limit: s.limit, limitBefore: s.limitBefore, began: now - s.age,
			before: pages(s.pagesBefore, loadBefore).summarize(), trial: pages(s.pages, 16),
		}
		if s.isPaused {
			tuned.pausedUntil = now + second
		}
		if s.isOverloaded {
			tuned.overloadedUntil = now + second
		}
		var held []*Place
		if s.stuck {
			held = []*Place{{claim: claim{group: group{flow: new(flow)}}}}
		}
		if s.late {
			held[0].admitted = now
		}

		waiting := []*Place{{lane: &lane{Lane: Lane{Disallowed: s.disallowedFor > 0}}}}
		tuned.lastNoQueue = now - s.disallowedFor

		got := goesOn
		if tuned.decide(held, waiting, now); tuned.began == now {
			got = tuned.limit
		}
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAfterAFloodTheCutsAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		s.flood(20*second, page("/").computing(150*ms).withButton())
		s.requests.Wait()
		during := s.Stats().Limit
		time.Sleep(overloadLasts + second)
		if after := s.Stats().Limit; during != minPlaces || after != firstLimit {
			t.Errorf("the limit was %d, and is %d", during, after)
		}
	})
}

func TestALimitThatIsNotInForceLearnsNothing(t *testing.T) {
	for name, r := range map[string]Request{"a fixed size": {Size: 4, Wait: second}, "only counting": {}} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, 0)
			r.Kind = Navigation
			s.every(20*ms, 30*second, func(int) {
				if place, _, err := s.Enter(t.Context(), nil, r); err == nil {
					time.Sleep(second)
					place.Release()
				}
			})
			if s.requests.Wait(); s.Stats().Limit != firstLimit {
				t.Errorf("%s: the limit is %d", name, s.Stats().Limit)
			}
		})
	}
}

func TestAFloodThatNeverReachesAHighLimitBringsItDown(t *testing.T) {
	for name, c := range map[string]struct {
		page        job
		least, most int
	}{
		"pages that compute": {page("/list").computing(100 * ms), minPlaces, 4},
		"pages that wait":    {page("/list").idling(4 * second), 256, 256},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newSite(t, 0), time.Now()
			s.tuner.limit, s.tuner.limitBefore = 256, 256
			s.every(second/3, dayLength, func(i int) { s.do(page("/").by(1 + i%6).computing(20*ms + time.Duration(i))) })
			time.Sleep(2 * maxTrial)
			for i := range 80 {
				s.requests.Go(func() {
					for time.Sleep(time.Duration(i) * 1001 * time.Microsecond); time.Since(start) < dayLength; {
						s.do(c.page)
					}
				})
			}
			time.Sleep(time.Minute)
			if limit := s.Stats().Limit; limit < c.least || limit > c.most {
				t.Errorf("%s: the limit is %d", name, limit)
			}
		})
	}
}
