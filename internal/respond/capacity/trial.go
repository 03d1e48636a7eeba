package capacity

import (
	"maps"
	"math"
	"time"
)

// Two trials answer one question, which needs no calm past to compare with: when more pages were at work, did each take longer?

const (
	// maxSamples bounds a trial. With so many, the answer is clear even if costs differ tenfold.
	maxSamples = 200
	// minSamples is the fewest pages, in both trials together, that say anything.
	minSamples = 8
	// Quick pages end first, so pages are compared only as far as at most one in this many is still at work.
	oneUnfinishedIn = 8
	// If that leaves fewer than one in this many, they are the quick ones by chance.
	minUsablePart = 3
	// minLoadChange is how much the logs of two loads must differ. It is a fifth more or less.
	minLoadChange = 0.2
	// minNoise is a standard deviation of log time. Times are never taken to be more exact than that.
	minNoise = 0.1
)

// trial is the pages that got a place since the limit was last decided, in that order.
type trial []*sample

type sample struct {
	group   group
	took    time.Duration // so far
	load    float64       // places held, summed over that time in seconds
	isEnded bool
}

// group is pages that may be compared. A lower limit changes the mix of pages, since regular visitors go first.
type group struct {
	flow      *flow
	isRegular bool
}

// pageTime is a mean in which each page counts by its time, so that many cheap ones do not hide those that hold the places.
func (t trial) pageTime() time.Duration {
	var sum, squares float64
	for _, page := range t {
		sum += float64(page.took)
		squares += float64(page.took) * float64(page.took)
	}
	return time.Duration(squares / max(sum, 1))
}

// summary has sums over a group's pages.
type summary struct {
	n, unfinished                   float64
	logLoad, logTime, logTimeSquare float64
	seconds                         float64
}

func (s summary) plus(page *sample) summary {
	seconds := max(page.took, time.Microsecond).Seconds()
	logTime := math.Log(seconds)
	s.n++
	if !page.isEnded {
		s.unfinished++
	}
	s.logLoad += math.Log(max(page.load/seconds, 1))
	s.logTime += logTime
	s.logTimeSquare += logTime * logTime
	s.seconds += seconds
	return s
}

// scatter is the sum of the squared deviations of log time.
func (s summary) scatter() float64 { return s.logTimeSquare - s.logTime*s.logTime/s.n }

// summarize leaves out the groups of which too few pages have ended.
func (t trial) summarize() map[group]summary {
	all, usable := map[group]summary{}, map[group]summary{}
	for _, page := range t {
		s := all[page.group].plus(page)
		all[page.group] = s
		if s.unfinished*oneUnfinishedIn <= s.n {
			usable[page.group] = s
		}
	}
	maps.DeleteFunc(usable, func(g group, s summary) bool { return s.n*minUsablePart < all[g].n })
	return usable
}

// comparison is what two trials show.
type comparison struct {
	// slope is that of log time against log load: 0 if pages only wait for other servers, and 1 if they share a processor.
	slope, stdError float64
	// imbalance is how many pages the later trial has for each of the earlier.
	imbalance float64
}

// compare weighs each group by the time that it took, so that cheap pages cannot hide the costly ones.
// It fails if the trials have too few pages in common, or had much the same load.
func compare(earlier, later map[group]summary) (c comparison, ok bool) {
	var nEarlier, nLater, freedom, scatter, weights, loadChange, timeChange, uncertainty float64
	for group, b := range later {
		a, isInBoth := earlier[group]
		if !isInBoth {
			continue
		}
		nEarlier += a.n
		nLater += b.n
		freedom += a.n + b.n - 2
		scatter += a.scatter() + b.scatter()

		inverseSize := 1/a.n + 1/b.n
		weight := (a.seconds + b.seconds) / (a.n + b.n) / inverseSize
		weights += weight
		loadChange += weight * (b.logLoad/b.n - a.logLoad/a.n)
		timeChange += weight * (b.logTime/b.n - a.logTime/a.n)
		uncertainty += weight * weight * inverseSize
	}
	if nEarlier+nLater < minSamples || freedom == 0 || math.Abs(loadChange) < minLoadChange*weights {
		return c, false
	}
	variance := max(scatter/freedom, minNoise*minNoise)
	return comparison{
		slope:     timeChange / loadChange,
		stdError:  math.Sqrt(variance*uncertainty) / math.Abs(loadChange),
		imbalance: nLater / nEarlier,
	}, true
}
