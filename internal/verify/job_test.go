package verify

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const wait = 200 * time.Millisecond

var (
	rangesOnly = &agent.Client{Proof: agent.Proof{Ranges: []string{"http://ranges.invalid/"}}}
	bothProofs = &agent.Client{Proof: agent.Proof{Ranges: rangesOnly.Proof.Ranges, Domains: dnsOnly.Proof.Domains}}
)

// blackHole is a network that never answers.
type blackHole struct {
	resolver
	calls atomic.Int64
}

func (b *blackHole) swallow(ctx context.Context) error {
	b.calls.Add(1)
	<-ctx.Done()
	return ctx.Err()
}

func (b *blackHole) names(ctx context.Context, _ netip.Addr) ([]string, error) {
	return nil, b.swallow(ctx)
}

func (b *blackHole) RoundTrip(r *http.Request) (*http.Response, error) {
	return nil, b.swallow(r.Context())
}

// cutOff is a Verifier in a black hole, on a fake clock.
type cutOff struct {
	*world
	hole blackHole
}

func whileCutOff(t *testing.T, wait time.Duration, test func(*cutOff)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.WarnLevel)
		c := &cutOff{world: &world{t: t, logs: logs, config: Config{Wait: wait, Log: zap.New(core)}}}
		c.restart()
		c.dns.resolver, c.env.client.Transport = &c.hole, &c.hole
		test(c)
	})
}

// expectWait checks that the answer is Unknown, and takes exactly want.
func (c *cutOff) expectWait(client *agent.Client, addr string, want time.Duration) {
	c.t.Helper()
	start := time.Now()
	got := c.Check(c.t.Context(), client, netip.MustParseAddr(addr))
	if took := time.Since(start); got != agent.Unknown || took != want {
		c.t.Errorf("%v after %v, want unknown after %v", got, took, want)
	}
}

func (c *cutOff) expectCalls(want int64) {
	c.t.Helper()
	synctest.Wait()
	if got := c.hole.calls.Load(); got != want {
		c.t.Errorf("got %d calls, want %d", got, want)
	}
}

func TestHangingWorkIsWaitedForOnce(t *testing.T) {
	for client, jobs := range map[*agent.Client]int64{dnsOnly: 1, rangesOnly: 1, bothProofs: 2} {
		whileCutOff(t, wait, func(c *cutOff) {
			var callers sync.WaitGroup
			for range 10 {
				callers.Go(func() { c.expectWait(client, listed, wait) })
			}
			callers.Wait()
			c.expectWait(client, listed, 0) // still hanging
			time.Sleep(downloadTimeout)
			c.expectWait(client, listed, 0) // just failed
			c.expectCalls(jobs)
			time.Sleep(time.Minute)
			c.expectWait(client, listed, 0) // retrying
			c.expectCalls(2 * jobs)
			expectCount(t, "warnings", c.logs.Len(), int(jobs))
		})
	}
}

func TestTimeouts(t *testing.T) {
	whileCutOff(t, 0, func(c *cutOff) {
		c.expectWait(dnsOnly, listed, 3*time.Second)
		c.expectWait(rangesOnly, listed, 30*time.Second)
	})
}

func TestAStorageThatHangsOnlyDelaysVerification(t *testing.T) {
	whileCutOff(t, wait, func(c *cutOff) {
		release := make(chan struct{})
		c.env.storage = storage.New(&testkit.Storage{Trouble: func(bool) error { <-release; return nil }})
		c.env.client.Transport = publisher{}
		c.expectWait(rangesOnly, listed, wait)
		time.Sleep(storage.Timeout)
		c.expect(rangesOnly, listed, agent.Verified)
		time.Sleep(storage.Timeout)
		expectCount(t, "warnings", c.logs.Len(), 2)
		c.expectStatus("the storage did not answer")

		close(release)
		time.Sleep(renewAfter)
		c.expect(rangesOnly, listed, agent.Verified)
		synctest.Wait()
		if warnings := c.Warnings(); warnings != nil {
			c.t.Errorf("the storage is back: %q", warnings)
		}
	})
}

func TestWorkOutlivesItsCaller(t *testing.T) {
	whileCutOff(t, 0, func(c *cutOff) {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		c.Check(ctx, bothProofs, netip.MustParseAddr(listed))
		c.expectWait(bothProofs, listed, downloadTimeout-time.Second)
		c.expectCalls(2)
	})
}

func TestMissDuringRenewalIsUnknown(t *testing.T) {
	whileCutOff(t, wait, func(c *cutOff) {
		r, err := parseRanges([]byte(published))
		testkit.Must(c.t, err)
		c.list(rangesOnly.Proof.Ranges[0]).setCurrent(snapshot{r, time.Now().Add(-renewAfter)})
		c.expectWait(rangesOnly, unlisted, wait)
	})
}

// A resolver that denies every name must not get a real crawler refused while its ranges load.
func TestDNSAloneDecidesOnlyAfterDownloadFails(t *testing.T) {
	whileCutOff(t, wait, func(c *cutOff) {
		c.dns.resolver = nameless{}
		c.expectWait(bothProofs, listed, wait)
		time.Sleep(downloadTimeout)
		c.expect(bothProofs, listed, agent.Spoofed)
	})
}

func TestLookupsAreBounded(t *testing.T) {
	whileCutOff(t, time.Millisecond, func(c *cutOff) {
		ip := netip.MustParseAddr("2001:db8::")
		for i := range 100 {
			ip = ip.Next()
			if i < 64 {
				c.expectWait(dnsOnly, ip.String(), time.Millisecond)
			} else {
				c.expectWait(dnsOnly, ip.String(), 0)
			}
		}
		c.expectCalls(64)
		c.expectWarning("too many")
		c.expectStatus("more than 64")
		time.Sleep(queryTimeout)
		c.expectWait(dnsOnly, ip.String(), time.Millisecond)
		time.Sleep(failureLife)
		c.expectStatus("deadline exceeded")
	})
}

func TestCloseStopsEverything(t *testing.T) {
	whileCutOff(t, 0, func(c *cutOff) {
		time.AfterFunc(time.Second, c.Close)
		c.expectWait(bothProofs, listed, time.Second)
		c.expectWait(bothProofs, unlisted, 0)
		c.expectCalls(2)
		if !c.idle() || c.logs.Len() > 0 {
			t.Errorf("idle = %v, warnings = %v", c.idle(), c.logs.All())
		}
	})
}

// publisher is a network that answers at once.
type publisher struct{}

func (publisher) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(published))}, nil
}

func TestCloseGivesAWriteAMomentToEnd(t *testing.T) {
	for _, row := range []struct {
		write, close time.Duration
		stored       bool
	}{
		{write: time.Second, close: time.Second - wait, stored: true},
		{write: time.Hour, close: 2 * time.Second, stored: false},
	} {
		whileCutOff(t, wait, func(c *cutOff) {
			disk := &testkit.Storage{Trouble: func(writes bool) error {
				if writes {
					time.Sleep(row.write)
				}
				return nil
			}}
			c.env.storage, c.env.client.Transport = storage.New(disk), publisher{}
			c.Check(c.t.Context(), rangesOnly, netip.MustParseAddr(listed))

			start := time.Now()
			c.Close()
			took := time.Since(start)
			_, err := disk.Load(c.t.Context(), storageKey(rangesOnly.Proof.Ranges[0]))
			if stored := err == nil; took != row.close || stored != row.stored {
				c.t.Errorf("a write of %v: closed after %v, stored = %v; want %v, %v", row.write, took, stored, row.close, row.stored)
			}
			time.Sleep(row.write) // no goroutine may outlive the test
		})
	}
}
