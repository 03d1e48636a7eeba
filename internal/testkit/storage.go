package testkit

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"
)

// Storage is Caddy's storage in a map. Like some S3 plugins, it lists every key, whatever the prefix.
type Storage struct {
	// Trouble, if set, is called first in each call. It may block, or return the call's error.
	Trouble func(writes bool) error
	// NoTimes makes it a storage that cannot say when a key was written.
	NoTimes bool

	lock   sync.Mutex // the one behind every name
	mu     sync.Mutex
	values map[string]storedValue
}

type storedValue struct {
	data     []byte
	modified time.Time
}

// do runs f under the lock, with the key's value. It returns fs.ErrNotExist if a read finds none.
func (s *Storage) do(key string, writes bool, f func(storedValue)) error {
	if s.Trouble != nil {
		if err := s.Trouble(writes); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string]storedValue{}
	}
	value, found := s.values[key]
	if !found && !writes {
		return fs.ErrNotExist
	}
	f(value)
	return nil
}

// Load returns a key's value.
func (s *Storage) Load(_ context.Context, key string) (data []byte, err error) {
	err = s.do(key, false, func(v storedValue) { data = v.data })
	return data, err
}

// Store sets a key's value.
func (s *Storage) Store(_ context.Context, key string, data []byte) error {
	return s.do(key, true, func(storedValue) { s.values[key] = storedValue{data, time.Now()} })
}

// Delete removes a key.
func (s *Storage) Delete(_ context.Context, key string) error {
	return s.do(key, true, func(storedValue) { delete(s.values, key) })
}

// List returns all keys.
func (s *Storage) List(context.Context, string, bool) ([]string, error) {
	keys, first := s.Keys(), ""
	if len(keys) > 0 {
		first = keys[0]
	}
	return keys, s.do(first, false, func(storedValue) {})
}

// Describe returns a value's size, and when it was written.
func (s *Storage) Describe(_ context.Context, key string) (size int64, modified time.Time, err error) {
	err = s.do(key, false, func(v storedValue) { size, modified = int64(len(v.data)), v.modified })
	if s.NoTimes {
		modified = time.Time{}
	}
	return size, modified, err
}

// Lock takes the lock.
func (s *Storage) Lock(context.Context, string) error {
	s.lock.Lock()
	return nil
}

// Unlock gives the lock back.
func (s *Storage) Unlock(context.Context, string) error {
	s.lock.Unlock()
	return nil
}

// Keys returns all keys in order, without Trouble.
func (s *Storage) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.values))
}
