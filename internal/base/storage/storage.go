// Package storage is the only way to Caddy's storage. Some storage plugins
// ignore their context, so it gives up on a call that hangs, and bounds how many do.
package storage

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
)

const (
	// Timeout is how long a call is waited for.
	Timeout = 5 * time.Second
	// maxAwaited calls are waited for at once. Those that were given up may go on, up to maxRunning in all.
	maxAwaited = 8
	maxRunning = 12
)

// Backend is the part of certmagic.Storage that is used. For a key that was never stored, its errors match fs.ErrNotExist.
type Backend interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Store(ctx context.Context, key string, value []byte) error
	Delete(ctx context.Context, key string) error
	List(ctx context.Context, prefix string, recursive bool) ([]string, error)
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
	// Describe is Stat, in words that spare this package the import. The time is zero if it is unknown.
	Describe(ctx context.Context, key string) (size int64, modified time.Time, err error)
}

// Storage is safe for concurrent use. Each user has its own, and so never waits behind another's calls.
type Storage struct {
	backend Backend
	awaited chan struct{} // a semaphore
	running atomic.Int64  // calls, with those that were given up
}

// New returns a Storage that uses the backend.
func New(backend Backend) *Storage {
	return &Storage{backend: backend, awaited: make(chan struct{}, maxAwaited)}
}

// Do runs f in its turn, within the time-out. After an error, f may still be running.
func (s *Storage) Do(f func(context.Context, Backend) error) error {
	s.awaited <- struct{}{}
	defer func() { <-s.awaited }()
	if s.running.Add(1) > maxRunning {
		s.running.Add(-1)
		return errors.New("earlier calls to the storage still hang")
	}
	return timeout.Run(context.Background(), "the storage", Timeout, func(ctx context.Context) error {
		defer s.running.Add(-1)
		return f(ctx, s.backend)
	})
}

// Load returns a key's value, or nil if there is none.
func (s *Storage) Load(key string) ([]byte, error) {
	var value []byte
	err := s.Do(func(ctx context.Context, b Backend) (err error) {
		value, err = b.Load(ctx, key)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return value, nil
}

// Store sets a key's value.
func (s *Storage) Store(key string, value []byte) error {
	return s.Do(func(ctx context.Context, b Backend) error { return b.Store(ctx, key, value) })
}
