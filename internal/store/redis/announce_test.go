//go:build unix

package redis

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// heard is what a listener has been told.
type heard struct {
	tb     testing.TB
	mu     sync.Mutex
	hashes map[string]string
}

func (f *fleet) listen(n *node) *heard {
	h := &heard{tb: f.tb, hashes: map[string]string{}}
	n.redis.Listen(func(key, hash string) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.hashes[key] = hash
	})
	return h
}

func (h *heard) has(key, hash string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	got, ok := h.hashes[key]
	return ok && got == hash
}

// await waits for an announcement, and then forgets it.
func (h *heard) await(key, hash string) {
	h.tb.Helper()
	testkit.Eventually(h.tb, fmt.Sprintf("%q is announced", key), func() bool { return h.has(key, hash) })
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.hashes, key)
}

// listenFromStart starts a node, and takes the announcement that follows its first connection.
func (f *fleet) listenFromStart() (*node, *heard) {
	f.Freeze()
	n := f.start(0)
	h := f.listen(n)
	f.Thaw()
	h.await(anyFile, "")
	return n, h
}

func TestAnnouncementsReachTheOtherNodes(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	b, atB := f.listenFromStart()
	a := f.join(0)
	atA, second := f.listen(a), f.listen(b)

	for _, hash := range []string{"1", "2"} {
		a.redis.Announce("https://example.com", hash)
		atB.await("https://example.com", hash)
	}
	b.redis.Announce("https://example.org", "3")
	atA.await("https://example.org", "3")
	if atA.has("https://example.com", "2") || second.has("https://example.com", "2") || atB.has(anyFile, "") {
		t.Error("a node heard itself, a second listener was called, or a gap was reported without cause")
	}

	a.redis.Announce(strings.Repeat("x", maxAnnouncement), "4")
	atB.await(anyFile, "")
}

func TestAStuckListenerHoldsUpNoBan(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	a, b := f.join(0), f.join(0)
	stuck, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	noteStuck := sync.OnceFunc(func() { close(stuck) })
	b.redis.Listen(func(string, string) {
		noteStuck()
		<-release
	})
	a.redis.Announce("https://example.com", "1")
	<-stuck
	a.redis.Announce("https://example.com", "2")
	address := clientip.NetworkOf(netip.MustParseAddr("203.0.113.7"))
	a.redis.Ban(a.redis.now(), store.Ban{Address: address, Reason: store.Manual}, time.Hour)
	testkit.Eventually(t, "the ban arrives", func() bool { return b.redis.MayBeBanned(address) })
}

func TestGapsAreAnnounced(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFleet(t)
	_, atB := f.listenFromStart()
	a := f.join(0)
	f.do("FLUSHALL")
	atB.await(anyFile, "")

	f.Kill()
	f.each("the node has noticed", (*node).down)
	a.redis.Announce("https://example.com", "1")
	f.Restart()
	atB.await(anyFile, "")
	// The other node may take up the stream before this message or after it.
	testkit.Eventually(t, "the announcement that waited is sent", func() bool {
		return strings.Contains(fmt.Sprint(f.dump("robots_enforce:v1:changes")), "https://example.com")
	})
}

func TestMailboxIsBounded(t *testing.T) {
	box := newMailbox()
	for i := range 3 * maxWaiting {
		box.put(strconv.Itoa(i), "hash")
	}
	hashes := box.take()
	if _, ok := hashes[anyFile]; !ok || len(hashes) != maxWaiting+1 || len(box.take()) > 0 {
		t.Errorf("held %d announcements; the one for anything: %t", len(hashes), ok)
	}
}

// BenchmarkAnnounce measures the time from one node's announcement to another's listener, one after another.
func BenchmarkAnnounce(b *testing.B) {
	f := newFleet(b)
	from := f.join(0)
	_, at := f.listenFromStart()
	for b.Loop() {
		from.redis.Announce("https://example.com", "1")
		at.await("https://example.com", "1")
	}
}
