package audit

import (
	"slices"
	"time"
)

// chartRows is how many bots get a row of the chart beside the total.
const chartRows = 6

// A loadChart has a bar for each period, which shows the load and who caused it.
type loadChart struct {
	Period      string
	First, Last time.Time
	Peak        float64
	Bars        []loadBar
}

type loadBar struct {
	Start time.Time
	Load  bySender
}

// loadChart joins the timeline's periods until there are at most maxBars. It returns nil without access lines.
func (r *Report) loadChart(maxBars int) *loadChart {
	if r.costs == nil {
		return nil
	}
	t := r.Timeline
	joined := (len(t.Violations) + maxBars - 1) / maxBars
	c := &loadChart{Period: period(int64(joined) * t.StepSeconds), First: t.Start, Last: t.startOf(len(t.Violations))}
	for i := 0; i < len(t.Violations); i += joined {
		c.Bars = append(c.Bars, loadBar{Start: t.startOf(i)})
	}
	for p := range r.costs.Timeline() {
		// A line that repeats a record is on the timeline at the record's time, so it may lie outside.
		i := int((p.Time.Unix()-t.Start.Unix())/t.StepSeconds) / joined
		bar := &c.Bars[max(0, min(i, len(c.Bars)-1))]
		bar.Load[p.Who] += r.measure(p.Requests, p.Seconds)
		c.Peak = max(c.Peak, bar.Load.sum())
	}
	return c
}

// A chart has a row of bars for all violations, and one for each of the worst bots.
type chart struct {
	Period      string
	First, Last time.Time
	Rows        []chartRow
	Periods     []chartPeriod // those with violations
}

type chartRow struct {
	Bot     *Bot    // nil for the total
	Heights []int64 // in percent of the row's highest bar, rounded up so that one violation shows
	Peak    int64
	PeakAt  time.Time
}

type chartPeriod struct {
	Start      time.Time
	Violations int64
	Worst      *Bot
	ByWorst    int64
}

func (t Timeline) startOf(period int) time.Time {
	return time.Unix(t.Start.Unix()+int64(period)*t.StepSeconds, 0).UTC()
}

// chart returns nil without violations.
func (r *Report) chart() *chart {
	t := r.Timeline
	if r.Violations == 0 {
		return nil
	}
	c := &chart{Period: period(t.StepSeconds), First: t.Start, Last: t.startOf(len(t.Violations))}
	c.Rows = []chartRow{t.row(nil, t.Violations)}
	for _, b := range head(r.Bots, chartRows) {
		if b.Violations > 0 {
			c.Rows = append(c.Rows, t.row(&b, b.timeline))
		}
	}
	for i, n := range t.Violations {
		if n > 0 {
			worst := slices.MaxFunc(r.Bots, func(a, b Bot) int { return int(a.timeline[i] - b.timeline[i]) })
			c.Periods = append(c.Periods, chartPeriod{t.startOf(i), n, &worst, worst.timeline[i]})
		}
	}
	return c
}

func (t Timeline) row(b *Bot, counts []int64) chartRow {
	peak := slices.Max(counts)
	row := chartRow{Bot: b, Peak: peak, PeakAt: t.startOf(slices.Index(counts, peak))}
	for _, n := range counts {
		row.Heights = append(row.Heights, (100*n+peak-1)/peak)
	}
	return row
}

func period(seconds int64) string {
	switch {
	case seconds < secondsPerHour:
		return plural(seconds/secondsPerMinute, "minute")
	case seconds < secondsPerDay:
		return plural(seconds/secondsPerHour, "hour")
	default:
		return plural(seconds/secondsPerDay, "day")
	}
}
