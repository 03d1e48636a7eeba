//go:build unix

package integration

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// cpuOf returns the processor time that the process uses while f runs. Other processes do not move it.
func cpuOf(tb testing.TB, f func()) time.Duration {
	tb.Helper()
	used := func() time.Duration {
		var usage syscall.Rusage
		testkit.Must(tb, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	f()
	return used() - before
}

// BenchmarkManySites reports what site blocks with file, trap and disallow ai cost. Run it and its kin with
//
//	go test -run '^$' -bench Many -benchtime 1x .
func BenchmarkManySites(b *testing.B) {
	for _, c := range []struct{ name, file, ownRule string }{
		{"one file", "0.txt", ""},
		{"equal files", "%d.txt", ""},
		{"different files", "%d.txt", "Disallow: /site-"},
	} {
		for _, n := range []int{200, 2000} {
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				s := newServer(b)
				for i := range n {
					text := privateRules
					if c.ownRule != "" {
						text += fmt.Sprint(c.ownRule, i)
					}
					s.write(fmt.Sprint(i, ".txt"), text)
				}
				for b.Loop() {
					measureSites(b, s, n, enforceFile(c.file))
				}
			})
		}
	}
}

func measureSites(b *testing.B, s *server, n int, directive string) {
	b.Helper()
	b.ReportMetric(float64(s.heapPerSite(n, directive))/(1<<10), "KiB/site")

	const idle = 5 * time.Second
	time.Sleep(idle) // for the first writes to storage
	b.ReportMetric(100*cpuOf(b, func() { time.Sleep(idle) }).Seconds()/idle.Seconds(), "idle-%")
	b.ReportMetric(cpuOf(b, func() { s.admin(http.MethodGet, "/metrics") }).Seconds(), "scrape-s")
	b.ReportMetric(cpuOf(b, func() { s.load("", siteBlocks(n, directive)) }).Seconds(), "reload-s")

	s.load("", siteBlocks(n, ""))
	b.ReportMetric(cpuOf(b, func() { s.load("", siteBlocks(n, "")) }).Seconds(), "bare-reload-s")
}
