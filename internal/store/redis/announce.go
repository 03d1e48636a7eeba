package redis

import (
	"context"
	"sync"
)

const (
	// maxAnnouncement bounds the bytes of a key and its hash, and maxWaiting the announcements in a mailbox.
	// What exceeds either becomes the announcement of [anyFile].
	maxAnnouncement = 400
	maxWaiting      = 1_000

	// anyFile is the key that says that any file may have changed.
	anyFile = ""
)

// Announce tells the other nodes that this one has loaded the version hash of the robots.txt named key.
// It never blocks. Of several announcements for one key that wait to be sent, only the last goes out.
func (s *Store) Announce(key, hash string) {
	s.announced.put(key, hash)
	s.wake.send()
}

// Listen calls handle with the other nodes' announcements, one at a time, on a goroutine of its own. The key ""
// says that anything may have changed: it follows each gap in which announcements may have been missed.
// Once stop has returned, handle is not running and is not called again. So handle must not call stop.
func (s *Store) Listen(handle func(key, hash string)) (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	box := newMailbox()
	s.listeners.Store(box, nil)
	var running sync.WaitGroup
	running.Go(func() {
		defer s.listeners.Delete(box)
		for {
			select {
			case <-box.filled:
				for key, hash := range box.take() {
					handle(key, hash)
				}
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// mailbox holds the latest hash for each key until it is taken, so that a slow taker holds up nobody.
type mailbox struct {
	filled signal

	mu     sync.Mutex
	hashes map[string]string
}

func newMailbox() *mailbox { return &mailbox{filled: newSignal(), hashes: map[string]string{}} }

func (m *mailbox) put(key, hash string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(key)+len(hash) > maxAnnouncement || len(m.hashes) >= maxWaiting {
		key, hash = anyFile, ""
	}
	m.hashes[key] = hash
	m.filled.send()
}

func (m *mailbox) take() map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	hashes := m.hashes
	m.hashes = map[string]string{}
	return hashes
}

// notify passes an announcement to all who listen.
func (s *Store) notify(key, hash string) {
	for box := range s.listeners.Range {
		box.(*mailbox).put(key, hash)
	}
}
