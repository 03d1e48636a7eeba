package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
)

var (
	byPool, byLane = []string{"pool"}, []string{"pool", "lane"}

	capacityDesc   = prometheus.NewDesc(prefix+"capacity", "How many pages the application may work on at once.", byPool, nil)
	inFlightDesc   = prometheus.NewDesc(prefix+"in_flight", "Requests that hold a place.", byPool, nil)
	queuedDesc     = prometheus.NewDesc(prefix+"queued", "Requests that wait for a place.", byLane, nil)
	turnedAwayDesc = prometheus.NewDesc(prefix+"turned_away_total", "Requests that got no place.", byLane, nil)
	workDesc       = prometheus.NewDesc(prefix+"work_seconds_total", "Time for which places were held.", byLane, nil)
	waitDesc       = prometheus.NewDesc(prefix+"wait_seconds", "How long requests waited for a place.", byLane, nil)
)

// Pool is a pool of the running config.
type Pool struct {
	Name string
	Size int
	capacity.Stats
}

func (p Pool) collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(capacityDesc, prometheus.GaugeValue, float64(p.Size), p.Name)
	out <- prometheus.MustNewConstMetric(inFlightDesc, prometheus.GaugeValue, float64(p.InFlight), p.Name)
	for i, stats := range p.Lanes {
		labels := []string{p.Name, engine.Lane(i).String()}
		out <- prometheus.MustNewConstMetric(queuedDesc, prometheus.GaugeValue, float64(stats.Queued), labels...)
		out <- prometheus.MustNewConstMetric(turnedAwayDesc, prometheus.CounterValue, float64(stats.TurnedAway), labels...)
		out <- prometheus.MustNewConstMetric(workDesc, prometheus.CounterValue, stats.Work.Seconds(), labels...)

		count, buckets := uint64(0), map[float64]uint64{}
		for i, n := range stats.Waits.Buckets {
			count += n
			if i < len(capacity.WaitBounds) {
				buckets[capacity.WaitBounds[i].Seconds()] = count
			}
		}
		out <- prometheus.MustNewConstHistogram(waitDesc, count, stats.Waits.Sum.Seconds(), buckets, labels...)
	}
}
