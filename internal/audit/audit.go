// Package audit finds in web servers' logs who ignores a robots.txt, and says what to do about it.
//
// It reads each log once, in bounded memory, and holds no rules. The logs are merged (merge.go) and sorted by
// arrival (reorder.go). The engine judges each request (replay.go), which is counted once (dedupe.go, tally.go).
// The counts become a [Report] with advice and notes, which terminal.go, html.go and csv.go write.
package audit

import (
	"context"
	"net/http"
	"net/netip"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// Config says what to hold the logs against, and which of their requests count.
type Config struct {
	// Site judges every request, unless Route is set. What the handler logged of a request outranks the replay.
	Site *offline.Site
	// Route places each request in a Caddy config. The audit then predicts that config, and passes over what the handler logged.
	Route func(*http.Request) (offline.Placement, error)

	Layout *accesslog.Layout // may be nil
	Host   string
	Since  time.Time // inclusive
	Until  time.Time // exclusive

	// Flags is how the audit was asked for, for the report to show.
	Flags string
}

// limits bound everything that could grow with a log.
type limits struct {
	unknownBots, rules, topValues, pendingBuckets, suspects, visitors int
	bufferBytes, readerBytes                                          int
}

var defaultLimits = limits{
	unknownBots:    2_000,
	rules:          5_000,
	topValues:      100_000,
	pendingBuckets: 200_000,
	suspects:       10_000,
	visitors:       250_000,
	bufferBytes:    8 << 20,
	readerBytes:    48 << 20,
}

type audit struct {
	config   Config
	input    input
	header   header
	buffer   reorderBuffer
	replay   *replay
	tally    *tally
	deduper  *deduper
	suspects *suspects
	load     load
	caveats  caveats
}

// request is a log's entry with what the audit has learned of it.
type request struct {
	arrival   int64 // in Unix microseconds; the buffer sorts by it
	site      *offline.Site
	client    *agent.Client
	identity  agent.Identity
	address   clientip.Address
	forwarded netip.Addr // whom a proxy says that it speaks for; invalid if the line does not say
	viaCDN    bool       // as addressStats guesses
	exempt    bool
	header    http.Header // as a config changed it; nil stands for the logged one
	hasTicket bool        // it had a ticket
	target    string      // without the ticket
	origin    urlpath.Origin

	judgedByAnswer bool // the application made the page before the verdict, so a refusal saves it no time
	accesslog.Entry
}

// Run audits logs, which may be given in any order. Bad lines and a damaged archive are no errors; the report tells of them.
func Run(ctx context.Context, config Config, logs ...Log) (*Report, error) {
	a := newAudit(config, defaultLimits)
	if err := a.read(ctx, logs); err != nil {
		return nil, err
	}
	return a.report(logs)
}

func newAudit(config Config, l limits) *audit {
	config.Host = urlpath.Host(config.Host)
	return &audit{
		config:   config,
		buffer:   reorderBuffer{limit: l.bufferBytes},
		load:     load{costs: costs.NewTally()},
		replay:   newReplay(),
		tally:    newTally(l),
		deduper:  newDeduper(l.pendingBuckets),
		suspects: newSuspects(l.suspects),
	}
}

func (a *audit) predicts() bool { return a.config.Route != nil }

func (a *audit) read(ctx context.Context, logs []Log) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer a.load.adder.Wait()

	// Parsing takes half of the time, so it has a goroutine of its own. That owns a.input.lineStats until it closes the channel.
	chunks := make(chan []accesslog.Entry, a.buffer.limit/2/chunkBytes) // enough to read on while the buffer drains
	spare := make(chan []accesslog.Entry, cap(chunks)+2)                // room for all: one more is being filled, and one is being read
	var readErr error
	go func() {
		defer close(chunks)
		readErr = newMerger(logs, a.config.Layout, &a.input.lineStats, a.tally.limits.readerBytes).send(ctx, chunks, spare)
	}()

	for chunk := range chunks {
		for i := range chunk {
			if err := a.admit(&chunk[i]); err != nil {
				return err
			}
			if a.buffer.isFull() {
				a.drain(ctx, (len(a.buffer.requests)+1)/2)
			}
		}
		clear(chunk) // the entries hold their lines in memory
		spare <- chunk[:0]
	}
	if readErr == nil {
		a.drain(ctx, len(a.buffer.requests))
	}
	return readErr
}

// drain counts the n earliest requests of the buffer.
func (a *audit) drain(ctx context.Context, n int) {
	a.buffer.sort()
	due := a.buffer.requests[:n]
	stats := newAddressStats(a.buffer.requests)
	for _, r := range due {
		a.resolveAddress(r, stats)
	}
	verifyAll(ctx, due)
	for _, r := range due {
		if r.Format == accesslog.Record {
			a.countRecord(r)
		} else {
			a.countLine(ctx, r)
		}
	}
	a.buffer.drop(n)
	a.load.flush()
}
