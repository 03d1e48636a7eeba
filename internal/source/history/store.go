package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
)

const (
	folder = "robots_enforce/history/v1"

	// These bound the records. Only a named host is stored past them.
	maxRecords = 20_000
	maxBytes   = 256 << 20

	recordLife    = 30 * 24 * time.Hour // after the last write
	saveInterval  = 24 * time.Hour      // keeps a record in use within its life
	retryInterval = time.Minute

	closeWait = 2 * time.Second

	warning = "cannot use Caddy's storage for the history of robots.txt; a restart may start or end a grace"
)

var errFull = fmt.Errorf("it holds %d records or %d MiB, so hosts that the config does not name are left out", maxRecords, maxBytes>>20)

// Store keeps records in Caddy's storage, within bounds. It logs its own problems, and is safe for concurrent use.
type Store struct {
	storage    *storage.Storage
	now        func() time.Time
	log        *zap.Logger
	listed     context.Context // ends once sizes has every key
	markListed func()
	writers    sync.WaitGroup

	mu      sync.Mutex
	sizes   map[string]int // of each record, by key
	bytes   int            // their sum
	problem error          // the latest, until a record is written
}

// NewStore returns a Store, which must be closed.
func NewStore(storage *storage.Storage, now func() time.Time, log *zap.Logger) *Store {
	s := &Store{storage: storage, now: now, log: log, sizes: map[string]int{}}
	s.listed, s.markListed = context.WithCancel(context.Background())
	return s
}

// recordKey matches what keyOf returns, and nothing else.
var recordKey = regexp.MustCompile(`^` + folder + `/[0-9a-f]{64}\.json$`)

func keyOf(name string) string { return fmt.Sprintf("%s/%x.json", folder, sha256.Sum256([]byte(name))) }

// Has reports whether there was a record of that name when we last looked.
func (s *Store) Has(name string) bool {
	key := keyOf(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.sizes[key]
	return ok
}

// save returns what it wrote.
func (s *Store) save(name string, r Record, named bool) (data []byte, err error) {
	defer func() { s.report(err) }()
	if !named && timeout.Sleep(s.listed, storage.Timeout) { // the sleep ends early once they are counted
		return nil, errors.New("its records cannot be counted")
	}
	encoded, err := encode(name, r)
	if err != nil {
		return nil, err
	}
	if !s.reserve(keyOf(name), len(encoded), named) {
		return nil, errFull
	}
	return encoded, s.storage.Store(keyOf(name), encoded)
}

// reserve counts a record of that size, if there is room or it must be counted anyway.
func (s *Store) reserve(key string, size int, anyway bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	oldSize, exists := s.sizes[key]
	hasPlace := exists || len(s.sizes) < maxRecords
	fits := size <= oldSize || s.bytes+size-oldSize <= maxBytes
	hasRoom := hasPlace && fits
	if !hasRoom && !anyway {
		return false
	}
	s.sizes[key] = size
	s.bytes += size - oldSize
	return true
}

// Maintain counts the records, other nodes' too, and deletes those that are past their life: now, and daily until ctx ends.
func (s *Store) Maintain(ctx context.Context) {
	for ctx.Err() == nil {
		wait := saveInterval
		if err := s.scan(ctx); err != nil && ctx.Err() == nil {
			s.report(err)
			wait = retryInterval
		}
		timeout.Sleep(ctx, wait)
	}
}

func (s *Store) scan(ctx context.Context) error {
	var keys []string
	err := s.storage.Do(func(ctx context.Context, b storage.Backend) (err error) {
		keys, err = b.List(ctx, folder, false)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Some S3 plugins ignore the prefix, and list certificates and private keys too.
	keys = slices.DeleteFunc(keys, func(key string) bool { return !recordKey.MatchString(key) })
	s.recount(keys)
	for _, key := range keys {
		err := s.storage.Do(func(ctx context.Context, b storage.Backend) error { return s.countOrExpire(ctx, b, key) })
		if ctx.Err() != nil || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

// recount makes keys the records that there are. Their sizes follow.
func (s *Store) recount(keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sizes, bytes := make(map[string]int, len(keys)), 0
	for _, key := range keys {
		sizes[key] = s.sizes[key]
		bytes += sizes[key]
	}
	s.sizes, s.bytes = sizes, bytes
	s.markListed()
}

func (s *Store) countOrExpire(ctx context.Context, b storage.Backend, key string) error {
	size, modified, err := b.Describe(ctx, key)
	if err != nil {
		return err
	}
	isExpired := !modified.IsZero() && time.Since(modified) > recordLife
	if !isExpired {
		s.reserve(key, int(size), true)
		return nil
	}
	s.mu.Lock()
	s.bytes -= s.sizes[key]
	delete(s.sizes, key)
	s.mu.Unlock()
	return b.Delete(ctx, key)
}

// report notes a problem, or with nil its end. Only the first of a run is logged.
func (s *Store) report(problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if problem != nil && s.problem == nil {
		s.log.Warn(warning, zap.Error(problem))
	}
	s.problem = problem
}

// Warnings says what is wrong with the storage now.
func (s *Store) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problem == nil {
		return nil
	}
	return []string{warning + ": " + s.problem.Error()}
}

// Close gives the writes under way a moment to end. No Syncer may be given the Store after it.
func (s *Store) Close() {
	err := timeout.Run(context.Background(), "the storage", closeWait, func(context.Context) error {
		s.writers.Wait()
		return nil
	})
	if err != nil {
		s.report(err)
	}
}
