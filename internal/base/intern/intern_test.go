package intern

import (
	"runtime"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestAValueIsSharedUntilNothingRefersToIt(t *testing.T) {
	var table Table[string, [100]byte]
	build := func() *[100]byte { return new([100]byte) }
	first := table.Get("a", build)
	runtime.GC()
	if table.Get("a", build) != first || table.Get("b", build) == first {
		t.Error("values do not follow their keys")
	}
	testkit.Eventually(t, "the table is empty", func() bool {
		runtime.GC()
		table.mu.Lock()
		defer table.mu.Unlock()
		return len(table.values) == 0
	})
}
