package redis

import (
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

// Listen calls handle with the other nodes' announcements, one at a time, on a goroutine of its own, until Close. The key ""
// says that anything may have changed: it follows each gap in which announcements may have been missed.
// A store has one listener, so calls after the first do nothing.
func (s *Store) Listen(handle func(key, hash string)) {
	s.listenOnce.Do(func() {
		s.running.Go(func() { s.deliver(handle) })
	})
}

func (s *Store) deliver(handle func(key, hash string)) {
	for {
		select {
		case <-s.heard.filled:
			for key, hash := range s.heard.take() {
				handle(key, hash)
			}
		case <-s.ctx.Done():
			return
		}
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
