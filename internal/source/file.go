package source

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
)

const (
	pollInterval = 500 * time.Millisecond
	// pollsPerTick bounds the cost of idle sites. A file in use is also read when a copy is renewed.
	pollsPerTick = 100
	// settleTime is how long a text must stay the same, to show that it is not being written.
	settleTime = pollInterval * 4 / 5
)

type fileKey struct {
	path string
	parseOptions
}

// watchedFile is a File, for all the Sources that have the same parseOptions.
// It compares content and not times, which a deployment may keep or set back.
type watchedFile struct {
	// entry puts the file in force at its first call, which a config that is only validated never makes.
	entry   func() *entry
	sources []*Source

	mu    sync.Mutex
	text  []byte    // as last read
	since time.Time // when that was first read, on the real clock
}

func watchFile(s *Source) (*watchedFile, error) {
	text, err := ReadFile(s.File)
	if err != nil {
		return nil, err
	}
	first := s.prepareFile(text)
	f := &watchedFile{text: first.Text}
	f.entry = sync.OnceValue(func() *entry {
		e := &entry{source: s, isFile: true, named: true, known: true}
		e.attach(s.keyOfFile())
		e.recordRead(first, nil)
		return e
	})
	return f, nil
}

func (s *Source) prepareFile(text []byte) *preparedFile {
	return s.prepare(fetch.Answer{Text: text, Reached: true, FromFile: true})
}

// usesFile reports whether the File takes the place of the site's answer.
func (s *Source) usesFile(a fetch.Answer) bool { return a.Reached && s.file != nil }

// keyOfFile tells apart the options for a file by what they add to it, which a restart leaves alone.
func (s *Source) keyOfFile() hostKey {
	added := policy.AsGiven(s.prepareFile(nil).served.Text) // without its note, as stored names have it
	name := fmt.Sprintf("file %q with %s", s.File, added.Hash)
	return hostKey{name: name, topic: name, isOwn: true}
}

// check reads the file, and puts an edit in force for every origin that uses it.
func (f *watchedFile) check() {
	if !f.mu.TryLock() {
		return // another check is under way, and a disk that hangs must not hold up more
	}
	defer f.mu.Unlock()
	e := f.entry()
	if e.source.manager.isClosed() {
		return
	}
	old := e.snapshot.Load().file
	text, err := ReadFile(e.source.File)
	switch {
	case err != nil:
		e.recordRead(nil, err)
	case !bytes.Equal(text, f.text):
		f.text, f.since = slices.Clone(text), time.Now()
	case bytes.Equal(text, old.Text):
		e.recordRead(old, nil)
	case time.Since(f.since) >= settleTime:
		e.recordRead(e.source.prepareFile(f.text), nil)
		for _, s := range f.sources {
			s.each((*entry).followEdit)
		}
	}
}

// recordRead notes the outcome of reading the file in the file's own entry.
func (e *entry) recordRead(f *preparedFile, err error) {
	e.host.commit(func(now time.Time) {
		if f != nil {
			e.install(f, now)
		}
		try := attempt{err: err}
		e.logAttempt(try)
		e.state.record(try, now)
		e.state.pause = 0 // a disk needs no backoff
	})
}

// follow puts the File in force for an origin. The caller is in host.commit.
func (e *entry) follow(now time.Time) {
	st := e.source.file.entry().snapshot.Load()
	if st.file != nil { // it is nil if the Manager was closed before the File's first use
		e.state.usesFile, e.state.confirmed = true, st.confirmed
		e.install(st.file, now)
	}
}

func (e *entry) followEdit() {
	if e.snapshot.Load().usesFile {
		e.host.commit(e.follow)
	}
}

// renewFromFile ends the renewal of an origin that uses the file.
func (e *entry) renewFromFile() {
	e.source.file.check()
	e.host.commit(func(now time.Time) {
		e.state.backoff = backoff{ended: now, hinted: e.state.hinted}
		e.state.renewal = nil
		e.follow(now)
	})
}
