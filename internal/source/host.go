package source

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/history"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/sieve"
)

const (
	// minRetention is how long old versions are kept even if grace is shorter, as the next config's may not be.
	minRetention = 24 * time.Hour
	// hostBytes is the memory of a host and its entry, without their texts and parsed files.
	hostBytes = 4 << 10
)

// host is what the process knows of one origin, whichever config and handler learnt it.
type host struct {
	hosts    *Hosts
	key      hostKey
	syncer   history.Syncer
	loadOnce sync.Once

	// mu guards the fields below, and the state of the entries.
	mu      sync.Mutex
	entries []*entry // of the running configs, oldest first
	named   bool     // a config names the origin, so the host is never evicted
	evicted bool

	history  history.History
	lastGood *fetch.Answer
	loaded   bool      // the stored history has been read, or could not be
	modified time.Time // when the text that is served last changed
}

func newHost(hosts *Hosts, key hostKey) *host {
	h := &host{hosts: hosts, key: key}
	h.syncer.Name = key.name
	h.syncer.Merge = func(r *history.Record) { h.commit(func(now time.Time) { h.merge(r, now) }) }
	return h
}

// commit makes a change under the lock, and then all that follows from it: requests see it, the history is
// saved, and hosts are evicted if memory is short. It reports false, and does nothing, once the host is evicted.
func (h *host) commit(change func(now time.Time)) bool {
	var victims []*host
	defer func() { // after the unlock, as this very host may be one
		for _, victim := range victims {
			victim.evict()
		}
	}()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.evicted {
		return false
	}
	now := h.hosts.now()
	change(now)
	if len(h.entries) > 0 {
		h.reconcile(now)
		h.publish(now)
		h.save()
	}
	victims = h.weigh()
	return true
}

// reconcile completes the history from the files in force, and trims it. It needs h.mu.
func (h *host) reconcile(now time.Time) {
	retention := minRetention
	for _, e := range h.entries {
		retention = max(retention, e.source.Policy.GracePeriod())
		if e.state.file.isReal() {
			h.history.Resolve(e.state.file.own, e.historyOfFile(), now)
		}
	}
	h.history.Trim(now.Add(-retention))
}

// publish gives each entry a new copy and snapshot. It needs h.mu.
func (h *host) publish(now time.Time) {
	for _, e := range h.entries {
		st := &e.state
		st.history, st.loaded = h.history, h.loaded
		st.previous = nil
		switch {
		case st.file != nil:
			old := st.copy
			st.copy = newCopy(st, h.modified)
			e.logGrace(old, now)
		case h.lastGood != nil && !st.wasAsked():
			st.previous = &Copy{Version: h.history.Current, Location: h.lastGood.Location}
		}
		e.snapshot.Store(new(*st))
	}
}

// save starts a write to the newest config's storage, if one is needed. It needs h.mu.
func (h *host) save() {
	if h.loaded && h.key.isOwn {
		store := h.entries[len(h.entries)-1].source.manager.store
		h.syncer.Save(store, history.Record{History: h.history, LastGood: h.lastGood}, h.named)
	}
}

// weigh counts what the host keeps in memory, and returns the hosts that must make room. It needs h.mu.
func (h *host) weigh() []*host {
	if h.named {
		h.hosts.unnamed.Remove(h)
		return nil
	}
	blocks := []sieve.Block{{Pointer: h, Bytes: hostBytes}}
	addText := func(text []byte) {
		if len(text) > 0 {
			blocks = append(blocks, sieve.Block{Pointer: &text[0], Bytes: cap(text)})
		}
	}
	add := func(v *policy.Version) {
		addText(v.Text)
		for _, part := range v.Parts() {
			blocks = append(blocks, sieve.Block{Pointer: part.File, Bytes: part.Size})
		}
	}
	if h.lastGood != nil {
		addText(h.lastGood.Text)
		add(h.history.Current)
	}
	for _, old := range h.history.Old {
		add(old.Version)
	}
	for _, e := range h.entries {
		if f := e.state.file; f != nil {
			add(f.own)
			add(f.enforced)
			blocks = append(blocks, sieve.Block{Pointer: f, Bytes: f.bytes})
		}
	}
	return h.hosts.unnamed.Set(h, blocks)
}

// setCurrent makes a file the current version. The caller is in commit.
func (h *host) setCurrent(f *preparedFile, now time.Time) {
	if h.modified.IsZero() || h.history.Current.Hash != f.served.Hash {
		// Last-Modified counts in whole seconds, and two texts must not share one.
		h.modified = slices.MaxFunc([]time.Time{now, h.modified.Add(time.Second)}, time.Time.Compare)
	}
	h.history.SetCurrent(f.served, now)
	h.lastGood = new(f.Answer)
}

// load reads the stored history, once. It returns the latest good answer, if one is known.
func (h *host) load(store *history.Store) *fetch.Answer {
	h.loadOnce.Do(func() {
		stored, _ := h.syncer.Load(store) // one that cannot be read counts as none
		h.commit(func(now time.Time) {
			h.loaded = true
			if stored == nil {
				h.history.GiveOwnText() // the module may not have run before
				return
			}
			h.merge(stored, now)
		})
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastGood
}

// merge adds what another run or node has stored. The caller is in commit.
func (h *host) merge(stored *history.Record, now time.Time) {
	h.history.Merge(stored.History, now)
	h.lastGood = cmp.Or(h.lastGood, stored.LastGood)
}

// detach removes the entries of a closed Manager.
func (h *host) detach(m *Manager) {
	h.commit(func(time.Time) {
		// A host that had no visit during a whole config may no longer be named.
		h.named = h.named && len(h.entries) > 0
		h.entries = slices.DeleteFunc(h.entries, func(e *entry) bool { return e.source.manager == m })
	})
}

// evict lets go of all that the host holds, as a queue may still point to it. The next request for its origin starts anew.
func (h *host) evict() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.named {
		return // a config has named it since it was chosen
	}
	h.hosts.remove(h)
	h.syncer.Discard()
	for _, e := range h.entries {
		e.source.entries.CompareAndDelete(e.origin, e)
		e.source.primary.CompareAndSwap(e, nil)
		e.state = state{}
		e.snapshot.Store(noState)
	}
	h.evicted, h.entries, h.history, h.lastGood = true, nil, history.History{}, nil
}
