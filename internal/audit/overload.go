package audit

import (
	"math"
	"math/bits"
	"net/http"
	"time"
)

// What it takes to call a minute overloaded, and a log.
const (
	slowPage          = time.Second
	minFailedInMinute = 5
	minPagesInMinute  = 10
	minTroubled       = 50 // requests in all such minutes
)

const (
	// minCapacity is advised where the log does not show that the application copes with more.
	minCapacity = 4
	// longestWork caps the time of one request, since beyond it the client is likely the slow one.
	longestWork = 10 * time.Second
	// quickPage is a time that counts as no slowing down, however quick the application is when it is idle.
	quickPage = 100 * time.Millisecond

	// statusClientClosed is what nginx and Caddy log when the client gives up.
	statusClientClosed = 499
)

// overload finds the minutes in which the application failed or was slow under load, and how much it copes with.
// It takes requests in order of arrival.
type overload struct {
	minute  int64 // in Unix time, of current
	current minuteLoad
	found   overloadReport
	// pages holds at index i the pages of the minutes in which the application worked on up to 1<<i requests at once.
	pages [16]Work
}

type minuteLoad struct {
	requests, failed, slow int64
	busy                   time.Duration // the time of all its requests together
	pages                  Work
}

type overloadReport struct {
	minutes, failed, slow int64
	capacity              int // 0 unless the log shows overload
}

func (r *request) failedUnderLoad() bool {
	switch r.Status {
	case statusClientClosed, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

func (o *overload) add(r *request, isAsset, isCall bool) {
	// A request that is a little late joins the current minute. One that is an hour late starts an older log.
	if minute := r.Time.Unix() / secondsPerMinute; minute > o.minute || minute < o.minute-60 {
		o.endMinute()
		o.minute = minute
	}
	if isAsset || r.Refused {
		return
	}
	m := &o.current
	m.requests++
	m.busy += min(r.AppTime, longestWork)
	switch {
	case r.failedUnderLoad():
		m.failed++
	case r.HasAppTime && !isCall && r.gotPage(): // a download or a long poll is slow by nature
		m.pages.add(min(r.AppTime, longestWork).Seconds())
		if r.AppTime >= slowPage {
			m.slow++
		}
	}
}

func (o *overload) endMinute() {
	m := o.current
	o.current = minuteLoad{}
	atOnce := m.busy.Minutes() // on average
	isFailing := m.failed >= minFailedInMinute && 10*m.failed >= m.requests
	isSlow := atOnce >= 2 && m.pages.Requests >= minPagesInMinute && m.pages.mean() >= slowPage.Seconds()
	if isFailing || isSlow {
		o.found.minutes++
		o.found.failed += m.failed
		o.found.slow += m.slow
		return
	}
	level := &o.pages[min(bits.Len(uint(max(math.Ceil(atOnce), 1))-1), len(o.pages)-1)]
	level.Requests += m.pages.Requests
	level.Seconds += m.pages.Seconds
}

func (w *Work) mean() float64 { return w.Seconds / float64(w.Requests) }

func (o *overload) report() overloadReport {
	o.endMinute()
	if o.found.failed+o.found.slow < minTroubled {
		return overloadReport{}
	}
	o.found.capacity = o.capacity()
	return o.found
}

// capacity returns the most requests at once, as a power of two, under which pages took at most twice their usual time.
func (o *overload) capacity() int {
	capacity, limit := minCapacity, 0.0
	for i, level := range o.pages {
		if level.Requests < minPagesInMinute {
			continue
		}
		if limit == 0 {
			limit = max(2*level.mean(), quickPage.Seconds())
		}
		if level.mean() > limit {
			break
		}
		capacity = max(capacity, 1<<i)
	}
	return capacity
}
