package audit

import (
	"slices"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
)

const (
	secondsPerMinute = 60
	secondsPerHour   = 60 * secondsPerMinute
	secondsPerDay    = 24 * secondsPerHour

	maxPeriods = 120
)

// steps are the round lengths of a period, in seconds. Each divides the next, and after the last they double.
var steps = []int64{
	secondsPerMinute, 5 * secondsPerMinute, 15 * secondsPerMinute,
	secondsPerHour, 3 * secondsPerHour, 6 * secondsPerHour, secondsPerDay,
}

// span is the time from the first to the last of some moments, in Unix seconds.
type span struct {
	first, last int64
	started     bool
}

func (s *span) extend(unix int64) {
	if !s.started {
		*s = span{unix, unix, true}
	}
	s.first, s.last = min(s.first, unix), max(s.last, unix)
}

// times returns zero times for a span without moments.
func (s span) times() (first, last time.Time) {
	if !s.started {
		return first, last
	}
	return time.Unix(s.first, 0).UTC(), time.Unix(s.last, 0).UTC()
}

// A timeline cuts the time of a log into periods. They merge as its span grows, so there are never many.
type timeline struct {
	span span
	step int64
}

// cover extends the timeline to a request's time.
func (t *timeline) cover(unix int64) {
	t.span.extend(unix)
	for t.periods() > maxPeriods {
		if i, _ := slices.BinarySearch(steps, t.step+1); i < len(steps) {
			t.step = steps[i]
		} else {
			t.step *= 2
		}
	}
}

func (t *timeline) periods() int64 { return t.span.last/t.step - t.span.first/t.step + 1 }

// report returns the periods, with the violations in each.
func (t *timeline) report(violations *series) report.Timeline {
	if !t.span.started {
		return report.Timeline{StepSeconds: t.step, Violations: []int64{}}
	}
	return report.Timeline{Start: time.Unix(t.span.first/t.step*t.step, 0).UTC(), StepSeconds: t.step, Violations: t.countsOf(violations)}
}

// countsOf returns the count of a series in each period.
func (t *timeline) countsOf(s *series) []int64 {
	s.widen(t.step)
	counts := make([]int64, t.periods())
	for period, n := range s.counts {
		counts[period-t.span.first/t.step] = n
	}
	return counts
}

// A series counts by the periods of a timeline. The zero value is ready for use.
type series struct {
	step   int64
	counts map[int64]int64 // by Unix time divided by step
}

func (s *series) add(unix, step int64) {
	s.widen(step)
	s.counts[unix/step]++
}

func (s *series) widen(step int64) {
	if step == s.step {
		return
	}
	counts := map[int64]int64{}
	for period, n := range s.counts {
		counts[period*s.step/step] += n
	}
	s.step, s.counts = step, counts
}
