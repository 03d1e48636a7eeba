package capacity

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestComparingTwoTrials(t *testing.T) {
	cheap, costly := group{flow: new(flow)}, group{flow: new(flow)}
	regular := group{flow: costly.flow, isRegular: true}
	ended := func(n int, g group, load float64, took time.Duration) trial {
		return slices.Repeat(trial{{group: g, took: took, load: load * took.Seconds(), isEnded: true}}, n)
	}
	atWork := func(n int) trial { return slices.Repeat(trial{{group: costly, took: ms}}, n) }
	const nothing = -1
	for name, c := range map[string]struct {
		earlier, later trial
		slope          float64
	}{
		"a shared processor":  {ended(9, costly, 4, second), ended(9, costly, 8, 2*second), 1},
		"the same, reversed":  {ended(9, costly, 8, 2*second), ended(9, costly, 4, second), 1},
		"a database":          {ended(9, costly, 4, second), ended(9, costly, 8, second), 0},
		"much the same load":  {ended(9, costly, 8, second), ended(9, costly, 9, 2*second), nothing},
		"too few pages":       {ended(3, costly, 4, second), ended(4, costly, 8, 2*second), nothing},
		"no pages in common":  {ended(9, cheap, 4, ms), ended(9, costly, 8, second), nothing},
		"most still at work":  {ended(9, costly, 4, second), slices.Concat(ended(9, costly, 8, second), atWork(30)), nothing},
		"the last at work":    {ended(9, costly, 4, second), slices.Concat(ended(6, costly, 8, second), atWork(6)), 0},
		"the slow ones first": {ended(9, costly, 4, second), slices.Concat(atWork(6), ended(6, costly, 8, ms)), nothing},
		"another mix": {
			slices.Concat(ended(20, regular, 4, 50*ms), ended(4, costly, 4, second)),
			slices.Concat(ended(4, regular, 8, 50*ms), ended(20, costly, 8, second)), 0,
		},
		"many pages from a cache": {
			slices.Concat(ended(90, cheap, 4, ms), ended(9, costly, 4, second)),
			slices.Concat(ended(90, cheap, 8, ms), ended(9, costly, 8, 2*second)), 1,
		},
	} {
		got, ok := compare(c.earlier.summarize(), c.later.summarize())
		if ok != (c.slope != nothing) || (ok && math.Abs(got.slope-c.slope) > 0.01) {
			t.Errorf("%s: got %+v, %v", name, got, ok)
		}
	}
}
