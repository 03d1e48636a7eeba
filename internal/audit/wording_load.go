package audit

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/costs"
)

// The wording about the application's load, which the terminal and the HTML page share.

var senderNames = [len(bySender{})]string{costs.Person: "People", costs.Scraper: "Scrapers", costs.NamedBot: "Named bots"}

// LoadFacts says why the site is slow, if it is.
func (r *Report) LoadFacts() []string {
	if r.costs == nil {
		return nil
	}
	total := &r.costs.Total
	var sent, shares bySender
	for p := range r.costs.Timeline() {
		sent[p.Who] += r.measure(p.Requests, p.Seconds)
	}
	for who := range sent {
		shares[who] = sent[who] / sent.sum()
	}
	var proposed float64
	for _, rule := range r.costs.Rules {
		proposed += r.shareOf(&rule.Load)
	}

	var s sentences
	s.add(r.Timed, "The application worked for %s.", duration(total.Seconds))
	s.add(!r.Timed, "The log has no durations, so the load is counted in requests.")
	s.add(true, "Scrapers with a browser's name caused %s of the load, named bots %s and people %s.",
		percent(shares[costs.Scraper]), percent(shares[costs.NamedBot]), percent(shares[costs.Person]))
	s.add(proposed > 0, "Endless pages that robots.txt allows are %s of it.", percent(proposed))
	s.add(r.overload.capacity > 0, "The site was overloaded for %s: %s.", duration(float64(r.overload.minutes*secondsPerMinute)), r.overload.symptoms())
	return s
}

func (b *bySender) sum() (sum float64) {
	for _, n := range b {
		sum += n
	}
	return sum
}

func (o overloadReport) symptoms() string {
	var s sentences
	s.add(o.slow > 0, "%s took over a second", plural(o.slow, "page"))
	s.add(o.failed > 0, "%s ended with 499, 502, 503 or 504", plural(o.failed, "request"))
	return english.WordSeries(s, "and")
}

// PredictionFacts says what a config would change. It is empty without one.
func (r *Report) PredictionFacts() []string {
	p := r.Prediction
	if p == nil {
		return nil
	}
	var stopped, passed, before sentences
	stopped.add(true, "Stopped: %s.", r.work(p.Stopped))
	stopped.add(r.Browsers.Asked > 0, "The button stops %s of these requests, and a person can press it.", comma(r.Browsers.Asked))
	passed.add(true, "Still getting through: %s.", r.work(p.Passed))
	passed.add(p.PassedDisallowed.Requests > 0, "Disallowed paths take %s.", r.work(p.PassedDisallowed))
	before.add(true, "In the log as it was, %s of %s were stopped.", comma(p.StoppedInLog), plural(p.Stopped.Requests+p.Passed.Requests, "request"))
	before.add(p.NoLongerStopped > 0, "This config lets %s of them through, and the log cannot show what they would cost.", comma(p.NoLongerStopped))
	return []string{stopped.String(), passed.String(), before.String()}
}

func (r *Report) work(w Work) string {
	if !r.Timed {
		return plural(w.Requests, "request")
	}
	return fmt.Sprintf("%s and %s of work", plural(w.Requests, "request"), duration(w.Seconds))
}

// Time writes the application's time, if the log has it.
func (r *Report) Time(seconds float64) string {
	if !r.Timed {
		return unknown
	}
	return duration(seconds)
}

// Block returns the directive with the options that the advice calls for, or "" if it calls for none.
// It leaves out disallow ai, which is a matter of taste.
func (r *Report) Block() string {
	var lines []string
	for _, step := range r.Advice {
		if step.Option != "" && step.Option != disallowAI {
			lines = append(lines, strings.Split(step.Option, "\n")...)
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "robots_enforce {\n\t" + strings.Join(lines, "\n\t") + "\n}"
}

// Verdict says whether a rule is proposed for the family, and why.
func (c Cost) Verdict() string {
	switch {
	case c.Proposed:
		return "A rule is proposed. " + c.Reason
	case c.Disallowed:
		return c.Reason
	}
	return "No rule. " + c.Reason
}

// TopBots names the bots that asked most, or is empty.
func (c Cost) TopBots() string {
	var names []string
	for _, b := range c.Bots {
		names = append(names, fmt.Sprintf("%s (%s)", b.Name, comma(b.Requests)))
	}
	return strings.Join(names, ", ")
}

// Amount writes a value of the load's measure.
func (r *Report) Amount(n float64) string {
	if r.Timed {
		return duration(n)
	}
	return plural(int64(n+0.5), "request")
}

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
	return comma(int64(seconds/secondsPerHour)) + " h"
}
