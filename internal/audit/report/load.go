package report

import (
	"fmt"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
)

// Load is what the requests cost the application: its time or, where the log has no durations, their number.
type Load struct {
	Timed    bool
	Senders  BySender   // of the whole log
	Periods  []BySender // of the timeline
	Endless  float64    // the share that the proposed rules and the advised presets cover
	Overload Overload
}

// BySender has a value for people, for scrapers with a browser's name, and for named bots.
type BySender [len(senderNames)]float64

var senderNames = [...]string{"People", "Scrapers", "Named bots"}

// Sum adds the values up.
func (b BySender) Sum() float64 { return b[0] + b[1] + b[2] }

// percents returns each sender's share.
func (b BySender) percents() (people, scrapers, bots string) {
	return wording.Percent(b[0] / b.Sum()), wording.Percent(b[1] / b.Sum()), wording.Percent(b[2] / b.Sum())
}

// Overload counts the minutes in which the application failed or was slow, and the requests that show it.
type Overload struct{ Minutes, Failed, Slow int64 }

// Cost is what one family of paths cost the application.
type Cost struct {
	Pattern        string  `json:"pattern"`
	Requests       int64   `json:"requests"`
	URLs           int64   `json:"urls"`
	Seconds        float64 `json:"seconds"`
	Bytes          int64   `json:"bytes"`
	AutomatedShare float64 `json:"automated_share"`
	Arrivals       int64   `json:"arrivals"`   // of people, from a search engine
	Disallowed     bool    `json:"disallowed"` // for most of its requests
	Proposed       bool    `json:"proposed"`   // a proposed rule or the advised preset covers it
	Reason         string  `json:"reason"`     // why it is proposed, or why not

	Share   float64  `json:"-"` // of the whole load
	Senders BySender `json:"-"` // shares of its requests
	Bots    string   `json:"-"` // the named ones that asked most
}

// NewRule is a line that robots.txt lacks, with the requests in the log that it covers.
type NewRule struct {
	Rule           string   `json:"rule"`
	Requests       int64    `json:"requests"`
	Seconds        float64  `json:"seconds"`
	PeopleRequests int64    `json:"people_requests"`
	Evidence       string   `json:"evidence,omitempty"` // of a proposed rule
	Examples       []string `json:"examples"`
}

// Prediction is what a config would make of the requests in a log.
type Prediction struct {
	Stopped          Work  `json:"stopped"` // refused, or shown the button
	Passed           Work  `json:"passed"`
	PassedDisallowed Work  `json:"passed_disallowed"` // a part of Passed
	StoppedInLog     int64 `json:"stopped_in_log"`
	NoLongerStopped  int64 `json:"no_longer_stopped"` // a part of StoppedInLog
}

// Work is a number of requests, and the application's time for them in the log.
type Work struct {
	Requests int64   `json:"requests"`
	Seconds  float64 `json:"seconds"`
}

// LoadFacts says why the site is slow, if it is.
func (r *Report) LoadFacts() []string {
	var s, symptoms wording.Sentences
	people, scrapers, bots := r.Senders.percents()
	symptoms.Add(r.Overload.Slow > 0, "%s took over a second", wording.Plural(r.Overload.Slow, "page"))
	symptoms.Add(r.Overload.Failed > 0, "%s failed or lost their client", wording.Plural(r.Overload.Failed, "request"))

	s.Add(r.Timed, "The application worked for %s.", duration(r.Senders.Sum()))
	s.Add(!r.Timed, "The log has no durations, so the load is counted in requests.")
	s.Add(true, "Scrapers with a browser's name caused %s of the load, named bots %s and people %s.", scrapers, bots, people)
	s.Add(r.Endless > 0, "Endless pages that robots.txt allows are %s of it.", wording.Percent(r.Endless))
	s.Add(r.Overload.Minutes > 0, "The site was overloaded for %s: %s.", wording.Plural(r.Overload.Minutes, "minute"), strings.Join(symptoms, ", and "))
	return s
}

// PredictionFacts says what a config would change. It is empty without one.
func (r *Report) PredictionFacts() []string {
	p := r.Prediction
	if p == nil {
		return nil
	}
	var stopped, passed, before wording.Sentences
	stopped.Add(true, "Stopped: %s.", r.work(p.Stopped))
	stopped.Add(r.Browsers.Asked > 0, "The button stops %s of these requests, and a person can press it.", wording.Comma(r.Browsers.Asked))
	passed.Add(true, "Still getting through: %s.", r.work(p.Passed))
	passed.Add(p.PassedDisallowed.Requests > 0, "Disallowed paths take %s.", r.work(p.PassedDisallowed))
	before.Add(true, "In the log as it was, %s of %s were stopped.", wording.Comma(p.StoppedInLog), wording.Plural(p.Stopped.Requests+p.Passed.Requests, "request"))
	before.Add(p.NoLongerStopped > 0, "This config lets %s of them through, and the log cannot show what they would cost.", wording.Comma(p.NoLongerStopped))
	return []string{stopped.String(), passed.String(), before.String()}
}

func (r *Report) work(w Work) string {
	if !r.Timed {
		return wording.Plural(w.Requests, "request")
	}
	return fmt.Sprintf("%s and %s of work", wording.Plural(w.Requests, "request"), duration(w.Seconds))
}

// Time writes the application's time, if the log has it.
func (r *Report) Time(seconds float64) string {
	if !r.Timed {
		return unknown
	}
	return duration(seconds)
}

// Amount writes a value of the load's measure.
func (r *Report) Amount(n float64) string {
	if r.Timed {
		return duration(n)
	}
	return wording.Plural(int64(n+0.5), "request")
}

const (
	secondsPerMinute = 60
	secondsPerHour   = 60 * secondsPerMinute
	secondsPerDay    = 24 * secondsPerHour
)

func duration(seconds float64) string {
	switch {
	case seconds == 0:
		return "0 s"
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", max(1, 1000*seconds))
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < secondsPerMinute:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*secondsPerHour:
		return fmt.Sprintf("%.0f min", seconds/secondsPerMinute)
	case seconds < 100*secondsPerHour:
		return fmt.Sprintf("%.1f h", seconds/secondsPerHour)
	}
	return wording.Comma(int64(seconds/secondsPerHour)) + " h"
}
