package source

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// bus is Peers on which everybody hears everything.
type bus struct {
	mu        sync.Mutex
	listeners []func(key, hash string)
}

func (l *bus) Announce(key, hash string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, hear := range l.listeners {
		hear(key, hash)
	}
}

func (l *bus) Listen(hear func(key, hash string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners = append(l.listeners, hear)
}

func inFleet(t *testing.T, test func(a, b *node)) {
	t.Helper()
	inBubble(t, func(a *node) { a.config.Peers = new(bus); withTrap(a) }, func(a *node) {
		b := newNode(a.t)
		b.config.Peers, b.options = a.config.Peers, a.options
		b.restart()
		a.crawl(shop, "/")
		b.crawl(shop, "/")
		time.Sleep(minAge)
		test(a, b)
	})
}

func TestANodeRenewsBeforeItRefusesWhatAPeerAllows(t *testing.T) {
	inFleet(t, func(a, b *node) {
		a.say("")
		b.say("")
		a.read(shop)
		b.want(shop, "/private/", passes)
		synctest.Wait()
		if got := a.fetches.Load() + b.fetches.Load(); got != 4 {
			a.t.Errorf("%d fetches", got)
		}
	})
}

func TestANodeThatCannotGetAPeersVersionWaitsForIt(t *testing.T) {
	inFleet(t, func(a, b *node) {
		a.say("")
		a.read(shop)
		b.want(shop, "/private/", passes)
		time.Sleep(time.Minute)
		b.want(shop, "/private/", punished)
	})
}

func TestWhatAPeerGaveOutIsInGraceHereToo(t *testing.T) {
	inFleet(t, func(a, b *node) {
		a.manager.Close()
		b.outlive()
		b.crawl(shop, "/")
		a.reload()
		a.read(shop)
		b.say(moreRules)
		b.renew(shop)
		b.want(shop, "/new/", inGrace)
	})
}

func TestMissedNewsRenewsCopiesButKeepsAPause(t *testing.T) {
	inFleet(t, func(a, b *node) {
		b.fail(500)
		for range 5 {
			a.Peers.Announce("", "")
			b.crawl(shop, "/private/")
		}
		if got := b.fetches.Load(); got != 2 {
			a.t.Errorf("%d fetches", got)
		}
	})
}
