// Package intern lets equal values share their memory.
package intern

import (
	"runtime"
	"sync"
	"weak"
)

// Table holds one value for each key, for as long as something else refers to that value.
// The zero Table is ready for use, and safe for concurrent use.
type Table[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
}

// Get returns the value for key. If there is none it calls build, without holding a lock.
func (t *Table[K, V]) Get(key K, build func() *V) *V {
	t.mu.Lock()
	value := t.values[key].Value()
	t.mu.Unlock()
	if value != nil {
		return value
	}
	return t.add(key, build())
}

func (t *Table[K, V]) add(key K, value *V) *V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first := t.values[key].Value(); first != nil {
		return first
	}
	if t.values == nil {
		t.values = map[K]weak.Pointer[V]{}
	}
	t.values[key] = weak.Make(value)
	runtime.AddCleanup(value, t.forget, key)
	return value
}

func (t *Table[K, V]) forget(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values[key].Value() == nil {
		delete(t.values, key)
	}
}
