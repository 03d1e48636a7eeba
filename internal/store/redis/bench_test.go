//go:build unix

package redis

import (
	"context"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const many = 100_000

// BenchmarkRedis measures what a node's work costs the server. The server's own
// count of its CPU time holds on a busy machine, where ns/op does not.
func BenchmarkRedis(b *testing.B) {
	banMany := func(f *fleet, n *node) {
		for i := range many {
			n.Ban(trapped(nth(i)), hour)
		}
		f.acknowledge()
	}

	b.Run("strike", func(b *testing.B) {
		f := newFleet(b)
		n := f.join(0)
		f.measure(b, "strike", many, func() {
			for i := range many {
				if n.Strike(struck(nth(i)), store.Limit{After: 10, Within: hour}, hour); i%(maxQueued/2) == 0 {
					f.acknowledge() // a full queue would drop strikes
				}
			}
			f.acknowledge()
		})
	})

	b.Run("pace", func(b *testing.B) {
		f := newFleet(b)
		n := f.join(0)
		f.measure(b, "pace", many/5, func() {
			for i := range many / 5 {
				n.Pace(b.Context(), strconv.Itoa(i), hour, 3)
			}
		})
	})

	b.Run("ban", func(b *testing.B) {
		f := newFleet(b)
		n := f.join(0)
		f.measure(b, "ban", many, func() { banMany(f, n) })
	})

	b.Run("start", func(b *testing.B) {
		f := newFleet(b)
		banMany(f, f.join(0))
		f.measure(b, "start", 1, func() { f.join(0) })
	})

	b.Run("restore by 10 nodes", func(b *testing.B) {
		f := newFleet(b)
		banMany(f, f.join(0))
		for range 9 {
			f.join(0)
		}
		f.Restart()
		f.measure(b, "restore", 1, func() {
			testkit.Eventually(b, "the server has the bans", func() bool {
				time.Sleep(100 * time.Millisecond) // asking costs the server time too
				return f.admin.HLen(b.Context(), "robots_enforce:v1:bans").Val() > many
			})
			f.acknowledge()
		})
	})

	// A steady trickle from all nodes is the dearest case, as it leaves least to batch.
	for _, perSecond := range []int{0, 10, 100} {
		b.Run("100 nodes/"+strconv.Itoa(perSecond)+" bans a second", func(b *testing.B) {
			const seconds = 5
			f := newFleet(b)
			for range 100 {
				f.join(0)
			}
			f.measure(b, "s", seconds, func() {
				start := time.Now()
				for i := range seconds * perSecond {
					time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
					f.nodes[i%len(f.nodes)].Ban(trapped(nth(i)), hour)
				}
				time.Sleep(time.Until(start.Add(seconds * time.Second)))
			})
		})
	}
}

// measure reports the server's CPU time and memory for each of the n units that work does.
// The work changes the server for good, so it is done once whatever b.N is.
func (f *fleet) measure(b *testing.B, unit string, n float64, work func()) {
	b.Helper()
	cpu := func() float64 { return f.info("used_cpu_sys") + f.info("used_cpu_user") }
	cpuBefore, memoryBefore, start := cpu(), f.info("used_memory"), time.Now()
	work()
	b.ReportMetric(float64(time.Since(start).Microseconds())/n, "wall-µs/"+unit)
	b.ReportMetric((cpu()-cpuBefore)*1e6/n, "redis-µs/"+unit)
	if n >= many/5 { // with fewer, the clients' buffers drown the figure
		b.ReportMetric((f.info("used_memory")-memoryBefore)/n, "redis-B/"+unit)
	}
	b.ReportMetric(0, "ns/op")
}

// info returns a number from INFO.
func (f *fleet) info(name string) float64 {
	f.tb.Helper()
	match := regexp.MustCompile(`(?m)^` + name + `:([\d.]+)`).FindStringSubmatch(f.admin.Info(context.Background()).Val())
	if match == nil {
		f.tb.Fatalf("INFO lacks %s", name)
	}
	n, err := strconv.ParseFloat(match[1], 64)
	testkit.Must(f.tb, err)
	return n
}
