// Package metrics is the module's Prometheus metrics. They are a public format, and no label takes its value from a client.
package metrics

import (
	"cmp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/record"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

const prefix = "caddy_robots_enforce_"

const requestsHelp = "Requests, by the client's kind and what was done."

var (
	requestsDesc = prometheus.NewDesc(prefix+"requests_total", requestsHelp, []string{"kind", "outcome"}, nil)
	heldDesc     = prometheus.NewDesc(prefix+"tarpit_connections", "Responses held in the tarpit.", nil, nil)
	bansDesc     = prometheus.NewDesc(prefix+"bans", "Addresses that are banned.", nil, nil)
	upDesc       = prometheus.NewDesc(prefix+"store_up",
		"1 while this node is in step with its store.", []string{"store"}, nil)
)

// App is what the gauges read at each scrape.
type App interface {
	// Held returns how many responses are in a tarpit.
	Held() int
	Stores() []store.Store
	Pools() []Pool
	// Served returns how many requests of a kind of client were let through.
	Served(agent.Kind) int64
	Files(each func(source.Gauge))
}

// ChallengeResult is a label of challenges_total, and a value of the access log's field robots_challenge.
type ChallengeResult string

// The results.
const (
	Asked   ChallengeResult = "asked"
	Pressed ChallengeResult = "pressed"
)

// Metrics is the collector for all handlers of one config.
type Metrics struct {
	app        App
	requests   *prometheus.CounterVec
	violations *prometheus.CounterVec
	challenges *prometheus.CounterVec
	passed     *prometheus.CounterVec
	search     *prometheus.CounterVec
}

// New returns metrics that are not registered yet.
func New(a App) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	m := &Metrics{
		app:        a,
		requests:   counter("requests_total", requestsHelp, "kind", "outcome"),
		violations: counter("violations_total", "Violations outside grace, by known bot and reason.", "bot", "reason"),
		challenges: counter("challenges_total", "Browsers that were asked to press the button, and that pressed it.", "result"),
		passed:     counter("disallowed_passed_total", "Requests for a disallowed path that were let through, by reason.", "why"),
		search:     counter("search_refused_total", "Search engines' requests that were refused, by identity.", "identity"),
	}
	// These start at 0, so that an alert or a ratio sees the first event.
	for _, identity := range []agent.Identity{agent.Unknown, agent.Verified, agent.Spoofed} {
		m.search.WithLabelValues(identity.String())
	}
	m.challenges.WithLabelValues(string(Asked))
	m.challenges.WithLabelValues(string(Pressed))
	return m
}

// PassedDisallowed counts a request that was let through although its path is disallowed.
func (m *Metrics) PassedDisallowed(why string) { m.passed.WithLabelValues(why).Inc() }

// Challenged counts a showing or a press of the button.
func (m *Metrics) Challenged(result ChallengeResult) {
	m.challenges.WithLabelValues(string(result)).Inc()
}

// Refused counts a violation.
func (m *Metrics) Refused(v *record.Violation) {
	m.requests.WithLabelValues(v.Client.Kind.String(), v.Action).Inc()
	if v.Client.Kind == agent.Search && v.Action != "monitor" {
		m.search.WithLabelValues(cmp.Or(v.Verdict.Identity, agent.Unknown).String()).Inc()
	}
	if v.Verdict.Grace {
		return
	}
	bot := "other"
	if v.Client.Known {
		bot = v.Client.Name
	}
	m.violations.WithLabelValues(bot, v.Verdict.Reason.String()).Inc()
}

func (m *Metrics) counters() []*prometheus.CounterVec {
	return []*prometheus.CounterVec{m.requests, m.violations, m.challenges, m.passed, m.search}
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, counter := range m.counters() {
		counter.Describe(descs)
	}
	for _, desc := range []*prometheus.Desc{
		heldDesc, bansDesc, upDesc, ageDesc, missingDesc, failuresDesc,
		capacityDesc, inFlightDesc, queuedDesc, turnedAwayDesc, workDesc, waitDesc,
	} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	for _, counter := range m.counters() {
		counter.Collect(out)
	}
	// The sites count these themselves, so that a browser's request pays for one counter and not for two.
	for _, kind := range agent.Kinds() {
		out <- prometheus.MustNewConstMetric(requestsDesc, prometheus.CounterValue, float64(m.app.Served(kind)), kind.String(), "pass")
	}
	for _, pool := range m.app.Pools() {
		pool.collect(out)
	}
	out <- prometheus.MustNewConstMetric(heldDesc, prometheus.GaugeValue, float64(m.app.Held()))
	m.collectStores(out)
	m.collectFiles(out)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (m *Metrics) collectStores(out chan<- prometheus.Metric) {
	bans, down := 0, map[store.Kind]bool{}
	for _, s := range m.app.Stores() {
		status := s.Status(process.Now())
		bans += status.Bans
		down[status.Kind] = down[status.Kind] || !status.Up
	}
	out <- prometheus.MustNewConstMetric(bansDesc, prometheus.GaugeValue, float64(bans))
	for kind, isDown := range down {
		out <- prometheus.MustNewConstMetric(upDesc, prometheus.GaugeValue, oneIf(!isDown), string(kind))
	}
}

var (
	ageDesc = prometheus.NewDesc(prefix+"file_age_seconds",
		"Time since the robots.txt in force was last confirmed.", []string{"file"}, nil)
	missingDesc = prometheus.NewDesc(prefix+"file_missing",
		"1 while the site gives no robots.txt.", []string{"file"}, nil)
	failuresDesc = prometheus.NewDesc(prefix+"file_failures_total",
		"Failed attempts to get robots.txt.", []string{"file"}, nil)
)

func (m *Metrics) collectFiles(out chan<- prometheus.Metric) {
	ages, failures, missing := map[string]time.Duration{}, map[string]int{}, map[string]bool{}
	m.app.Files(func(g source.Gauge) {
		file := strings.ToValidUTF8(cmp.Or(g.File, "other"), "?")
		failures[file] += g.Failures
		missing[file] = missing[file] || g.Missing
		if g.HasCopy {
			ages[file] = max(ages[file], g.Age)
		}
	})
	for file, age := range ages {
		out <- prometheus.MustNewConstMetric(ageDesc, prometheus.GaugeValue, age.Seconds(), file)
	}
	for file, n := range failures {
		out <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(n), file)
		out <- prometheus.MustNewConstMetric(missingDesc, prometheus.GaugeValue, oneIf(missing[file]), file)
	}
}
