// The race detector distorts what is measured here.
//go:build !race

package tarpit

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

var usual = Config{Duration: time.Hour, Interval: 2 * time.Second, MaxConns: 10000, MaxPerIP: 10000}

func TestMemoryPerHeldConnection(t *testing.T) {
	testkit.Slow(t)
	got := pitBytesPerConn(t)
	t.Logf("%.0f bytes for each of %d connections", got, crowd())
	if got > 8<<10 {
		t.Errorf("a held connection costs %.0f bytes, want at most 8 KiB", got)
	}
}

func BenchmarkHeld(b *testing.B) {
	for _, contestant := range []struct {
		name    string
		measure func(testing.TB) float64
	}{{"pit", pitBytesPerConn}, {"sleeping-handler", sleeperBytesPerConn}} {
		b.Run(contestant.name, func(b *testing.B) {
			var sum float64
			for b.Loop() {
				sum += contestant.measure(b)
			}
			b.ReportMetric(sum/float64(b.N), "B/conn")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// crowd is how many connections to hold. Both ends of each take a file.
func crowd() int { return int(min(5000, openFileLimit()/3)) }

func pitBytesPerConn(tb testing.TB) float64 {
	tb.Helper()
	p := New(usual)
	defer testkit.Eventually(tb, "the pit is empty", func() bool { return p.Held() == 0 })
	defer p.Close()
	return bytesPerConn(tb, func(w http.ResponseWriter, r *http.Request) {
		hold, ok := p.Hold(w, r, netip.Addr{})
		if !ok {
			tb.Error("no slot")
			return
		}
		hold()
	})
}

func sleeperBytesPerConn(tb testing.TB) float64 {
	tb.Helper()
	return bytesPerConn(tb, func(w http.ResponseWriter, r *http.Request) {
		for sendFiller(w) == nil {
			select {
			case <-r.Context().Done():
				return
			case <-time.After(usual.Interval):
			}
		}
	})
}

// bytesPerConn returns the heap and stack that a server spends on each connection that handler holds.
func bytesPerConn(tb testing.TB, handler http.HandlerFunc) float64 {
	tb.Helper()
	server := httptest.NewUnstartedServer(handler)
	defer server.Close()

	// The clients connect before the server accepts, a batch at a time, so that their own memory can be left out.
	const batch = 100
	var conns []net.Conn
	defer func() {
		for _, conn := range conns {
			conn.Close()
		}
	}()
	gate := gatedListener{server.Listener, make(chan struct{}, batch)}
	defer close(gate.admit)
	server.Listener = gate
	server.Start()

	var spent int64
	for len(conns) < crowd() {
		for range batch {
			conn, err := net.Dial("tcp", gate.Addr().String())
			testkit.Must(tb, err)
			conns = append(conns, conn)
			_, err = io.WriteString(conn, get)
			testkit.Must(tb, err)
		}
		before := memoryInUse()
		for range batch {
			gate.admit <- struct{}{}
		}
		for _, conn := range conns[len(conns)-batch:] {
			_, err := conn.Read(make([]byte, 1))
			testkit.Must(tb, err)
		}
		spent += memoryInUse() - before
	}
	return float64(spent) / float64(len(conns))
}

// gatedListener accepts one connection for each value sent on admit.
type gatedListener struct {
	net.Listener
	admit chan struct{}
}

func (g gatedListener) Accept() (net.Conn, error) {
	<-g.admit
	return g.Listener.Accept()
}

func memoryInUse() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}
