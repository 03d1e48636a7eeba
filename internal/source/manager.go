package source

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/history"
)

// Manager is what the Sources of one config share.
type Manager struct {
	hosts *Hosts
	store *history.Store
	// coarseNow is the time at the last tick. Reading the clock would double the cost of Peek.
	coarseNow atomic.Pointer[time.Time]
	queued    atomic.Int64 // jobs in all queues
	// parsing is a semaphore. After a restart there may be thousands of stored
	// answers to parse, which must leave the processors to visitors.
	parsing chan struct{}

	log       *zap.Logger
	floodedAt atomic.Pointer[time.Time] // when a new host last had to go without a copy
	warnFlood rate.Sometimes

	ctx  context.Context
	stop context.CancelFunc

	// These change only in Open, and so not once started is set.
	started atomic.Bool
	sources []*Source
	files   map[fileKey]*watchedFile
}

// NewManager returns a Manager that keeps history in storage. It must be closed.
func NewManager(hosts *Hosts, storage *storage.Storage, log *zap.Logger) *Manager {
	m := &Manager{
		hosts:     hosts,
		log:       log,
		warnFlood: rate.Sometimes{Interval: time.Hour},
		store:     history.NewStore(storage, hosts.now, log),
		parsing:   make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)),
		files:     map[fileKey]*watchedFile{},
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.coarseNow.Store(new(m.now()))
	return m
}

func (m *Manager) now() time.Time { return m.hosts.now() }
func (m *Manager) isClosed() bool { return m.ctx.Err() != nil }

const floodWarning = "too many new hosts at once; some pass unchecked until their robots.txt is fetched"

func (m *Manager) noteFlood() {
	m.floodedAt.Store(m.coarseNow.Load())
	m.warnFlood.Do(func() { m.log.Warn(floodWarning) })
}

// Open returns a Source, or an error if its File cannot be read.
// All calls come from one goroutine, before Start and before any request.
func (m *Manager) Open(c Config) (*Source, error) {
	s := &Source{Config: c, manager: m}
	s.firstFetches, s.renewals = newQueue(m.ctx, &m.queued), newQueue(m.ctx, &m.queued)
	if c.File != "" {
		key := fileKey{c.File, c.parseOptions()}
		if m.files[key] == nil {
			f, err := watchFile(s)
			if err != nil {
				return nil, err
			}
			m.files[key] = f
		}
		s.file = m.files[key]
		s.file.sources = append(s.file.sources, s)
	}
	if c.Peers != nil {
		c.Peers.Listen(m.hosts.handleAnnouncement)
	}
	m.sources = append(m.sources, s)
	return s, nil
}

// Start begins the work in the background. Before it and any request, nothing is stored.
func (m *Manager) Start() {
	m.started.Store(true)
	var files []*watchedFile
	for _, f := range m.files {
		f.entry() // puts it in force
		files = append(files, f)
	}
	go m.store.Maintain(m.ctx)
	go m.eachTick(func() { m.coarseNow.Store(new(m.now())) })

	next := 0
	go m.eachTick(func() {
		for range min(len(files), pollsPerTick) {
			files[next].check()
			next = (next + 1) % len(files)
		}
	})
}

// eachTick calls f now and after each pollInterval, until the Manager is closed.
func (m *Manager) eachTick(f func()) {
	for !m.isClosed() {
		f()
		timeout.Sleep(m.ctx, pollInterval)
	}
}

// Close ends the work of all Sources. A request that outlasts it still gets the copy that was in force.
func (m *Manager) Close() {
	m.stop()
	for _, h := range m.hosts.withTopic("") {
		h.detach(m)
	}
	m.store.Close()
}
