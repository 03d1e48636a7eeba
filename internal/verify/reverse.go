package verify

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

const (
	maxLookups   = 64 // at once
	maxNames     = 8  // resolved back for one address
	queryTimeout = 3 * time.Second

	answerLife  = time.Hour
	failureLife = time.Minute

	// The cache is bounded in bytes, since whoever owns an address chooses its names.
	cacheBytes  = 16 << 20
	answerBytes = 256 // for an entry without its names
	hostBytes   = 32  // for a name without its text
)

// host is one reverse name of an address.
type host struct {
	name     string         // in lower case, without the final dot
	identity agent.Identity // Verified if it resolves back, Spoofed if it does not
}

// answer is what DNS says of an address, whoever it claims to be. It is immutable.
type answer struct {
	hosts    []host
	complete bool // hosts holds every reverse name
	failed   bool // a query got no definite reply
	expires  time.Time
}

// check says whether the address has a confirmed name in one of domains. A nil answer knows nothing.
func (a *answer) check(domains []string) agent.Identity {
	if a == nil {
		return agent.Unknown
	}
	certain := a.complete
	for _, h := range a.hosts {
		if !slices.ContainsFunc(domains, h.isIn) {
			continue
		}
		if h.identity == agent.Verified {
			return agent.Verified
		}
		certain = certain && h.identity == agent.Spoofed
	}
	if certain {
		return agent.Spoofed
	}
	return agent.Unknown
}

// isIn compares whole labels, so that evilgooglebot.com is not in googlebot.com.
func (h host) isIn(domain string) bool {
	below, ok := strings.CutSuffix(h.name, domain)
	// In `evil\.googlebot.com` the dot is part of a label.
	endsLabel := strings.HasSuffix(below, ".") && !strings.HasSuffix(below, `\.`)
	return ok && (below == "" || endsLabel)
}

// lookup is the work for one answer, finished or not.
type lookup struct {
	job    job // nil if it is not worth waiting for
	answer atomic.Pointer[answer]
}

// await returns the answer, or nil if there is none in time or l is nil.
func (l *lookup) await(ctx context.Context) *answer {
	if l == nil {
		return nil
	}
	if l.answer.Load() == nil {
		l.job.await(ctx)
	}
	return l.answer.Load()
}

// reverseDNS does forward-confirmed reverse DNS, with bounded memory and concurrency.
type reverseDNS struct {
	*env
	resolver resolver
	finished *otter.Cache[netip.Addr, *lookup]

	mu           sync.Mutex
	running      map[netip.Addr]*lookup
	failure      error     // of the look-up that ended last
	endedAt      time.Time // of that look-up
	overloadedAt time.Time // when a look-up last found no place

	logFailure, logOverload rate.Sometimes
}

func newReverseDNS(e *env, r resolver) *reverseDNS {
	return &reverseDNS{
		env:      e,
		resolver: r,
		finished: otter.Must(&otter.Options[netip.Addr, *lookup]{
			MaximumWeight: cacheBytes,
			Weigher: func(_ netip.Addr, l *lookup) uint32 {
				size := answerBytes
				for _, h := range l.answer.Load().hosts {
					size += hostBytes + len(h.name)
				}
				return uint32(size)
			},
		}),
		running:     map[netip.Addr]*lookup{},
		logFailure:  rate.Sometimes{Interval: time.Minute},
		logOverload: rate.Sometimes{Interval: time.Minute},
	}
}

// lookUp returns the finished, running or new look-up of addr, or nil if none can start.
func (d *reverseDNS) lookUp(addr netip.Addr) *lookup {
	if l, fresh := d.cached(addr); fresh {
		return l
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.running[addr]; l != nil {
		return l
	}
	last, fresh := d.cached(addr) // one may have finished meanwhile
	switch {
	case fresh:
		return last
	case d.ctx.Err() != nil:
		return nil
	case len(d.running) >= maxLookups:
		d.overloadedAt = d.now()
		d.logOverload.Do(func() {
			d.log.Warn("too many reverse DNS look-ups at once; further addresses stay unknown", zap.Int("limit", maxLookups))
		})
		return nil
	}

	l := new(lookup)
	d.running[addr] = l
	job := d.start(func() { d.finish(addr, l) })
	followsFailure := last != nil && last.answer.Load().failed
	if !followsFailure {
		l.job = job
	}
	return l
}

func (d *reverseDNS) cached(addr netip.Addr) (l *lookup, fresh bool) {
	l, ok := d.finished.GetIfPresent(addr)
	return l, ok && d.now().Before(l.answer.Load().expires)
}

func (d *reverseDNS) finish(addr netip.Addr, l *lookup) {
	a, err := d.resolve(addr)
	a.expires = d.now().Add(answerLife)
	if err != nil {
		a.failed, a.expires = true, d.now().Add(failureLife)
	}
	if err != nil && d.ctx.Err() == nil {
		d.logFailure.Do(func() {
			d.log.Warn("reverse DNS failed; addresses that it cannot check stay unknown", zap.Stringer("address", addr), zap.Error(err))
		})
	}

	// The cache gets a look-up of its own, so that it does not keep the job alive.
	done := new(lookup)
	done.answer.Store(a)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finished.Set(addr, done)
	delete(d.running, addr)
	l.answer.Store(a)
	d.failure, d.endedAt = err, d.now()
}

// warnings forgets a failure at the next success, since anyone can break the DNS of their own address.
func (d *reverseDNS) warnings() []string {
	now := d.now()
	d.mu.Lock()
	defer d.mu.Unlock()
	var warnings []string
	if d.failure != nil && now.Sub(d.endedAt) < answerLife {
		warnings = append(warnings, fmt.Sprintf("the last reverse DNS look-up failed (%v); addresses that it cannot check stay unknown", d.failure))
	}
	if now.Sub(d.overloadedAt) < failureLife {
		warnings = append(warnings, fmt.Sprintf("more than %d reverse DNS look-ups were needed at once; further addresses stay unknown", maxLookups))
	}
	return warnings
}

// resolve returns what it could learn of addr, even with an error.
func (d *reverseDNS) resolve(addr netip.Addr) (*answer, error) {
	ctx, cancel := context.WithTimeout(d.ctx, queryTimeout)
	defer cancel()
	names, err := d.resolver.names(ctx, addr)
	a := &answer{complete: err == nil && len(names) <= maxNames}
	for _, name := range names[:min(len(names), maxNames)] {
		identity, failure := d.confirm(name, addr)
		a.hosts = append(a.hosts, host{strings.ToLower(strings.TrimSuffix(name, ".")), identity})
		err = cmp.Or(err, failure)
	}
	return a, err
}

// confirm says whether name resolves back to addr.
func (d *reverseDNS) confirm(name string, addr netip.Addr) (agent.Identity, error) {
	ctx, cancel := context.WithTimeout(d.ctx, queryTimeout)
	defer cancel()
	addrs, err := d.resolver.addresses(ctx, name, addr.Is4())
	switch {
	case err != nil:
		return agent.Unknown, fmt.Errorf("resolving %s back: %w", name, err)
	case slices.ContainsFunc(addrs, func(a netip.Addr) bool { return clientip.Canonical(a) == addr }):
		return agent.Verified, nil
	default:
		return agent.Spoofed, nil
	}
}
