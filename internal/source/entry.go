package source

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/history"
)

// entry is what one Source knows of one origin. A watched file has one too, which stands for any origin.
type entry struct {
	source *Source
	host   *host
	origin urlpath.Origin
	isFile bool
	named  bool // the config names the origin
	known  bool // it is named, or an earlier config or run knew it

	restoring   *task // of restore
	restoreOnce sync.Once

	state    state // guarded by host.mu
	snapshot atomic.Pointer[state]
}

// state is all that changes in an entry. A snapshot of it never changes.
type state struct {
	backoff
	renewal *task // nil unless one is under way

	file      *preparedFile // nil while nothing is in force
	installed time.Time
	// usesFile is set once /robots.txt is known to reach a handler that has a File.
	usesFile bool

	// These are set by host.publish.
	copy     *Copy
	previous *Copy // what the last config served, until this one has a copy
	history  history.History
	loaded   bool
}

// noState is the state of an origin that nothing is known of.
var noState = new(state)

// attach adds a new entry to its host, unless the origin has got another meanwhile.
func (e *entry) attach(key hostKey) {
	s := e.source
	e.snapshot.Store(noState)
	e.restoring = newTask(e.known || !s.firstFetches.isLong())
	add := func(time.Time) {
		if s.manager.isClosed() || (!e.isFile && !s.add(e)) {
			return
		}
		e.host.entries = append(e.host.entries, e)
		e.host.named = e.host.named || e.named
		if e.known { // any other waits for its first fetch, so that a flood does not reach the storage either
			e.startRestore()
		}
	}
	for done := false; !done; { // the host may be evicted between the two steps
		e.host = s.manager.hosts.open(key)
		done = e.host.commit(add)
	}
}

// set changes a part of the state on which the copy does not depend. It does nothing once the host is evicted.
func (e *entry) set(change func(*state)) {
	e.host.mu.Lock()
	defer e.host.mu.Unlock()
	if !e.host.evicted {
		change(&e.state)
		e.snapshot.Store(new(e.state))
	}
}

// startRestore does nothing after its first call.
func (e *entry) startRestore() { e.restoreOnce.Do(func() { go e.restoring.run(e.restore) }) }

// restore loads the host's history, and enforces its last good answer until the site gives a new one.
func (e *entry) restore() {
	s := e.source
	if s.file != nil && !e.isFile {
		<-s.file.entry().restoring.done // for historyOfFile
	}
	last := e.host.load(s.manager.store)
	if last == nil || last.FromFile || s.usesFile(*last) {
		return
	}
	s.manager.parsing <- struct{}{}
	f := s.prepare(*last)
	<-s.manager.parsing
	e.host.commit(func(now time.Time) {
		if !e.state.file.isReal() {
			e.install(f, now)
		}
	})
}

// install puts a file in force, and reports whether it replaces other rules. The caller is in host.commit.
func (e *entry) install(f *preparedFile, now time.Time) (changed bool) {
	old := e.state.file
	if f == old {
		return false
	}
	e.state.file, e.state.installed = f, now
	if f.Failed {
		return false
	}
	e.host.setCurrent(f, now)
	if !e.state.usesFile {
		e.logLoaded(old, f)
	}
	return old.isReal() && old.served.Digest != f.served.Digest
}

// give notes that a visitor is about to get the file of a snapshot, and tells the peers.
// Without a real file, the visitor gets the site's own text, whatever it is. e may be nil.
func (e *entry) give(st *state) {
	switch f := st.file; {
	case e == nil:
	case !f.isReal():
		e.host.commit(func(time.Time) { e.host.history.GiveOwnText() })
	case !st.history.HasGiven(f.served, e.source.manager.now()):
		if e.announce(f, wasGiven) {
			time.Sleep(announceDelay)
		}
		e.host.commit(func(now time.Time) { e.host.history.Give(f.served, now) })
		if st.usesFile && !e.host.key.isOwn { // only the File's history is stored
			file := e.source.file.entry()
			file.give(file.snapshot.Load())
		}
	}
}

// historyOfFile returns the history of the File that the origin uses, or nil. It needs host.mu.
func (e *entry) historyOfFile() *history.History {
	if !e.state.usesFile {
		return nil
	}
	return &e.source.file.entry().snapshot.Load().history
}
