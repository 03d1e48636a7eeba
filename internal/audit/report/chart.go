package report

import (
	"slices"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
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
	Load  BySender
}

// loadChart joins the timeline's periods until there are at most maxBars.
func (r *Report) loadChart(maxBars int) *loadChart {
	t := r.Timeline
	joined := max(1, (len(r.Periods)+maxBars-1)/maxBars)
	c := &loadChart{Period: period(int64(joined) * t.StepSeconds), First: t.Start, Last: t.startOf(len(t.Violations))}
	for i, load := range r.Periods {
		if i%joined == 0 {
			c.Bars = append(c.Bars, loadBar{Start: t.startOf(i)})
		}
		bar := &c.Bars[i/joined]
		for who := range load {
			bar.Load[who] += load[who]
		}
		c.Peak = max(c.Peak, bar.Load.Sum())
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
	for _, b := range wording.Head(r.Bots, chartRows) {
		if b.Violations > 0 {
			c.Rows = append(c.Rows, t.row(&b, b.Timeline))
		}
	}
	for i, n := range t.Violations {
		if n > 0 {
			worst := slices.MaxFunc(r.Bots, func(a, b Bot) int { return int(a.Timeline[i] - b.Timeline[i]) })
			c.Periods = append(c.Periods, chartPeriod{t.startOf(i), n, &worst, worst.Timeline[i]})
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
		return wording.Plural(seconds/secondsPerMinute, "minute")
	case seconds < secondsPerDay:
		return wording.Plural(seconds/secondsPerHour, "hour")
	default:
		return wording.Plural(seconds/secondsPerDay, "day")
	}
}
