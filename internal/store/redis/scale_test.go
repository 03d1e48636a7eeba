//go:build unix && !race

// This test is about size, and takes ten times as long under the race detector.

package redis

import (
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestManyBans(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFleet(t)
	a := f.join(0)
	for i := range many {
		a.Ban(trapped(nth(i)), hour)
		if i%10_000 == 0 {
			f.acknowledge()
		}
	}
	f.acknowledge()
	if got := f.join(0).Status().Bans; got != many {
		t.Errorf("a new node knows %d bans", got)
	}
	if n := f.admin.XLen(t.Context(), "robots_enforce:v1:changes").Val(); n > maxChanges+batchSize {
		t.Errorf("the server holds %d changes", n)
	}
}
