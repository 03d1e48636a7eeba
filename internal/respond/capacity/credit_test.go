package capacity

import (
	"runtime"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAMillionVisitorsAreBoundedAndLeaveARegularItsCredit(t *testing.T) {
	testkit.Slow(t)
	const million = 1_000_000
	before := liveHeap()
	c, regular := NewCredits(), Visitor{ID: 10 * million}
	c.open(regular, 0)
	c.open(regular, 5*time.Second)
	for id := range uint64(million) {
		c.open(Visitor{ID: 1 + id}, time.Minute)
		c.open(Visitor{ID: 1 + id}, time.Minute) // a page's style
	}
	if a, isNew := c.open(regular, time.Minute); isNew || a.credit(time.Minute) != maxCredit {
		t.Errorf("the regular has %v", a.credit(time.Minute))
	}

	// Visitors that all come back fill the other generations too.
	for id := range uint64(4*generationSize - 2) {
		c.open(Visitor{ID: 2*million + id}, time.Minute)
		c.open(Visitor{ID: 2*million + id}, time.Hour)
	}
	grown := liveHeap() - before
	t.Logf("the heap grew by %.1f MiB", float64(grown)/(1<<20))
	if grown > 16<<20 {
		t.Error("that is too much")
	}
	runtime.KeepAlive(c)
}

func TestAnAddressesCreditMovesToOnePass(t *testing.T) {
	c, now := NewCredits(), 20*time.Second
	address, _ := c.open(Visitor{ID: 1}, 0)
	first, _ := c.open(Visitor{ID: 2, Before: 1}, now)
	second, _ := c.open(Visitor{ID: 3, Before: 1}, now)
	if first.credit(now) != now || second.credit(now) != 0 || address.credit(now) != 0 {
		t.Errorf("the passes have %v and %v, and the address %v", first.credit(now), second.credit(now), address.credit(now))
	}
}

func TestCreditAndDebtAreLimited(t *testing.T) {
	c, v := NewCredits(), Visitor{ID: 1}
	c.open(v, 0)
	a, _ := c.open(v, time.Hour)
	a.spend(10 * time.Second)
	if got := a.credit(time.Hour); got != maxCredit-10*time.Second {
		t.Errorf("after an hour and some work, the credit is %v", got)
	}
	a.spend(time.Hour)
	c.open(v, time.Hour)
	if got := a.credit(time.Hour); got != -maxCredit {
		t.Errorf("after much work, the credit is %v", got)
	}
}
