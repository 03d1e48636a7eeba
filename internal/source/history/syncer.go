package history

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"
)

// Syncer keeps one origin's stored Record in step with the one in memory. Other nodes may write it too.
type Syncer struct {
	Name string
	// Merge is given what another node has stored, before that is overwritten. It must pass the result to Save.
	Merge func(*Record)

	mu      sync.Mutex        // is never held during a call to Merge or to the storage
	sum     [sha256.Size]byte // of the stored record as last read or written
	latest  Record
	named   bool
	due     time.Time // of the next write; zero once latest has changed
	writing bool
}

// Load returns the stored Record. It is nil if there is none, if it is damaged, or if this Syncer has seen it before.
// The Store has reported any error.
func (s *Syncer) Load(store *Store) (*Record, error) {
	data, err := store.storage.Load(keyOf(s.Name))
	if err != nil {
		store.report(err)
	}
	if data == nil {
		return nil, err
	}

	sum := sha256.Sum256(data)
	s.mu.Lock()
	isNew := sum != s.sum
	s.sum = sum
	s.mu.Unlock()
	if !isNew {
		return nil, nil
	}
	r, damage := decode(s.Name, data, store.now())
	if damage != nil {
		store.report(fmt.Errorf("the record %s is damaged, and will be replaced: %w", keyOf(s.Name), damage))
	}
	return r, nil
}

// Save writes a Record in the background, if it is complete and has changed or is due.
// One for a named host is written even if the Store is full.
func (s *Syncer) Save(store *Store, r Record, named bool) {
	if r.LastGood == nil || r.ownText {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.latest.isLike(r.History) {
		s.due = time.Time{}
	}
	s.latest, s.named = r, named
	if !s.writing && !store.now().Before(s.due) {
		s.writing = true
		store.writers.Go(func() {
			for again := true; again; {
				again = s.write(store)
			}
		})
	}
}

// Discard lets go of a Record that still waits to be written.
func (s *Syncer) Discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = Record{}
}

// write stores the latest Record, and reports whether that changed meanwhile.
func (s *Syncer) write(store *Store) (again bool) {
	stored, err := s.Load(store)
	if stored != nil {
		s.Merge(stored)
	}
	s.mu.Lock()
	r, named := s.latest, s.named
	s.due = store.now().Add(saveInterval)
	s.mu.Unlock()

	var data []byte
	if err == nil && r.LastGood != nil {
		data, err = store.save(s.Name, r, named)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.sum = sha256.Sum256(data)
	} else {
		s.due = store.now().Add(retryInterval)
	}
	s.writing = s.due.IsZero()
	return s.writing
}
