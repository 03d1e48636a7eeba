// Package sieve chooses what to evict from a cache whose items share memory.
//
// As in the SIEVE algorithm, a hand moves from the oldest item to the newest, and evicts those
// that were not used again since it last passed. So items that are used once push out one another.
//
// A weighted cache such as otter cannot do this job. It counts shared memory once for each item, so that a
// quarter of a platform's tenants would fit, and when it is full it drops a large new item at once.
package sieve

import (
	"container/list"
	"sync"
)

// Block is memory that counts once, however many items hold it.
type Block struct {
	Pointer any // tells it from other blocks
	Bytes   int
}

// Sieve keeps the memory of its items within a limit. It is safe for concurrent use.
type Sieve[K comparable] struct {
	limit int

	mu      sync.Mutex
	items   map[K]*list.Element
	order   list.List     // of *item[K], oldest first
	hand    *list.Element // nil stands for the oldest
	holders map[Block]int
	bytes   int // of the blocks in holders
}

type item[K comparable] struct {
	key    K
	blocks []Block
	used   bool
}

// New returns a Sieve for so many bytes.
func New[K comparable](limit int) *Sieve[K] {
	return &Sieve[K]{limit: limit, items: map[K]*list.Element{}, holders: map[Block]int{}}
}

// Set notes what an item holds now, and returns the items that the caller must evict. It may be one of them.
func (s *Sieve[K]) Set(key K, blocks []Block) (evicted []K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items[key] == nil {
		s.items[key] = s.order.PushBack(&item[K]{key: key})
	}
	s.hold(s.items[key].Value.(*item[K]), blocks)

	for s.bytes > s.limit {
		if s.hand == nil {
			s.hand = s.order.Front()
		}
		it := s.hand.Value.(*item[K])
		if it.used {
			it.used, s.hand = false, s.hand.Next()
			continue
		}
		s.remove(s.hand)
		evicted = append(evicted, it.key)
	}
	return evicted
}

// Touch notes that an item was used again.
func (s *Sieve[K]) Touch(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if place := s.items[key]; place != nil {
		place.Value.(*item[K]).used = true
	}
}

// Remove stops counting an item.
func (s *Sieve[K]) Remove(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if place := s.items[key]; place != nil {
		s.remove(place)
	}
}

func (s *Sieve[K]) remove(place *list.Element) {
	if s.hand == place {
		s.hand = place.Next()
	}
	it := s.order.Remove(place).(*item[K])
	delete(s.items, it.key)
	s.hold(it, nil)
}

func (s *Sieve[K]) hold(it *item[K], blocks []Block) {
	for _, b := range blocks {
		if s.holders[b] == 0 {
			s.bytes += b.Bytes
		}
		s.holders[b]++
	}
	for _, b := range it.blocks {
		s.holders[b]--
		if s.holders[b] == 0 {
			s.bytes -= b.Bytes
			delete(s.holders, b)
		}
	}
	it.blocks = blocks
}
