package audit

import (
	"net/http"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/httpstatus"
)

// What it takes to call a minute overloaded, and a log.
const (
	slowPage          = time.Second
	minFailedInMinute = 5
	minPagesInMinute  = 10
	minTroubled       = 50 // requests in all such minutes
	failedShare       = 0.1
	minAtOnce         = 2 // on average, for slow pages to be a matter of load

	// longestWork caps the time of one request, since beyond it the client is likely the slow one.
	longestWork = 10 * time.Second
)

// overload finds the minutes in which the application failed or was slow under load. It takes requests in order of arrival.
type overload struct {
	minute  int64 // in Unix time, of current
	current minuteLoad
	found   report.Overload
}

type minuteLoad struct {
	requests, failed, pages, slow int64
	busy, onPages                 time.Duration // the time of all its requests together, and of the pages
}

func (r *request) failedUnderLoad() bool {
	switch r.Status {
	case 0: // Caddy logs this where the client left, and where a handler had nothing to write
		return r.Format == accesslog.Caddy && r.AppTime >= slowPage
	case httpstatus.ClientLeft, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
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
		m.pages++
		m.onPages += min(r.AppTime, longestWork)
		if r.AppTime >= slowPage {
			m.slow++
		}
	}
}

func (o *overload) endMinute() {
	m := o.current
	o.current = minuteLoad{}
	isFailing := m.failed >= minFailedInMinute && float64(m.failed) >= failedShare*float64(m.requests)
	isSlow := m.busy >= minAtOnce*time.Minute && m.pages >= minPagesInMinute && m.onPages >= time.Duration(m.pages)*slowPage
	if isFailing || isSlow {
		o.found.Minutes++
		o.found.Failed += m.failed
		o.found.Slow += m.slow
	}
}

func (o *overload) report() report.Overload {
	o.endMinute()
	if o.found.Failed+o.found.Slow < minTroubled {
		return report.Overload{}
	}
	return o.found
}
