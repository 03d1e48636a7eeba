// Package metrics is the module's Prometheus metrics. They are a public format, and no label takes its value from a client.
package metrics

import (
	"cmp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/record"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

const prefix = "caddy_robots_enforce_"

var (
	heldDesc = prometheus.NewDesc(prefix+"tarpit_connections", "Responses held in the tarpit.", nil, nil)
	bansDesc = prometheus.NewDesc(prefix+"bans", "Addresses that are banned.", nil, nil)
	upDesc   = prometheus.NewDesc(prefix+"store_up",
		"1 while this node is in step with its store.", []string{"store"}, nil)
)

// App is what the gauges read at each scrape.
type App interface {
	// Held returns how many responses are in a tarpit.
	Held() int
	Stores() []store.Store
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
	passes     []prometheus.Counter // by kind, so that a browser pays for no look-up
}

// New returns metrics that are not registered yet.
func New(a App) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	m := &Metrics{
		app:        a,
		requests:   counter("requests_total", "Requests, by the client's kind and what was done.", "kind", "outcome"),
		violations: counter("violations_total", "Violations outside grace, by known bot and reason.", "bot", "reason"),
		challenges: counter("challenges_total", "Browsers that were asked to press the button, and that pressed it.", "result"),
		passes:     make([]prometheus.Counter, len(agent.Kinds())),
	}
	for _, kind := range agent.Kinds() {
		m.passes[kind] = m.requests.WithLabelValues(kind.String(), "pass")
	}
	// Both start at 0, so that their ratio exists from the first ask.
	m.challenges.WithLabelValues(string(Asked))
	m.challenges.WithLabelValues(string(Pressed))
	return m
}

// Passed counts a request that was let through.
func (m *Metrics) Passed(kind agent.Kind) { m.passes[kind].Inc() }

// Challenged counts a showing or a press of the button.
func (m *Metrics) Challenged(result ChallengeResult) {
	m.challenges.WithLabelValues(string(result)).Inc()
}

// Refused counts a violation.
func (m *Metrics) Refused(v *record.Violation) {
	m.requests.WithLabelValues(v.Client.Kind.String(), v.Action).Inc()
	if v.Verdict.Grace {
		return
	}
	bot := "other"
	if v.Client.Known {
		bot = v.Client.Name
	}
	m.violations.WithLabelValues(bot, v.Verdict.Reason.String()).Inc()
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descs chan<- *prometheus.Desc) {
	m.requests.Describe(descs)
	m.violations.Describe(descs)
	m.challenges.Describe(descs)
	for _, desc := range []*prometheus.Desc{heldDesc, bansDesc, upDesc, ageDesc, failuresDesc} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.requests.Collect(out)
	m.violations.Collect(out)
	m.challenges.Collect(out)
	out <- prometheus.MustNewConstMetric(heldDesc, prometheus.GaugeValue, float64(m.app.Held()))
	m.collectStores(out)
	m.collectFiles(out)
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
		up := 1.0
		if isDown {
			up = 0
		}
		out <- prometheus.MustNewConstMetric(upDesc, prometheus.GaugeValue, up, string(kind))
	}
}

var (
	ageDesc = prometheus.NewDesc(prefix+"file_age_seconds",
		"Time since the robots.txt in force was last confirmed.", []string{"file"}, nil)
	failuresDesc = prometheus.NewDesc(prefix+"file_failures_total",
		"Failed attempts to get robots.txt.", []string{"file"}, nil)
)

func (m *Metrics) collectFiles(out chan<- prometheus.Metric) {
	ages, failures := map[string]time.Duration{}, map[string]int{}
	m.app.Files(func(g source.Gauge) {
		file := strings.ToValidUTF8(cmp.Or(g.File, "other"), "?")
		failures[file] += g.Failures
		if g.HasCopy {
			ages[file] = max(ages[file], g.Age)
		}
	})
	for file, age := range ages {
		out <- prometheus.MustNewConstMetric(ageDesc, prometheus.GaugeValue, age.Seconds(), file)
	}
	for file, n := range failures {
		out <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(n), file)
	}
}
