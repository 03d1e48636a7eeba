// Package verify checks whether a client's address belongs to the operator
// whose name it claims, by published address ranges and by reverse DNS.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
)

// Config shapes a Verifier. The zero value is ready for use.
type Config struct {
	// Ranges maps a Client.Name to the http(s) URL or the path of
	// a range file, which replaces that client's Proof.Ranges.
	Ranges map[string]string
	// Resolver is the host or host:port of the only DNS server to ask. Default: the system's.
	Resolver string
	// Wait is how long Check waits for a download or a look-up. It counts from the start
	// of that work, so work that hangs delays only the first callers. Default: until it ends.
	Wait time.Duration
	// Storage keeps the last good copy of each download. Default: none.
	Storage *storage.Storage

	Log *zap.Logger
	Now func() time.Time
}

// Verifier checks clients' claims. It is safe for concurrent use, and works only when asked.
type Verifier struct {
	env       *env
	stop      context.CancelFunc
	overrides map[string]string // Config.Ranges
	dns       *reverseDNS

	mu    sync.Mutex            // is taken before any list's
	lists map[string]*rangeList // by source; clients have only a fixed set of those
}

// env is what all background work shares.
type env struct {
	ctx     context.Context // ends at Close
	jobs    *semaphore.Weighted
	wait    time.Duration
	client  *http.Client
	storage *storage.Storage
	log     *zap.Logger
	now     func() time.Time
}

// New returns a Verifier. It reads the range files that config names, and makes no connection.
func New(config Config) (*Verifier, error) {
	resolver, err := newDNSClient(config.Resolver)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &env{
		ctx:     ctx,
		jobs:    semaphore.NewWeighted(allJobs),
		wait:    config.Wait,
		client:  newHTTPClient(),
		storage: config.Storage,
		log:     cmp.Or(config.Log, zap.NewNop()),
		now:     config.Now,
	}
	if e.now == nil {
		e.now = time.Now
	}
	v := &Verifier{
		env:       e,
		stop:      stop,
		overrides: maps.Clone(config.Ranges),
		dns:       newReverseDNS(e, resolver),
		lists:     map[string]*rangeList{},
	}
	for _, name := range slices.Sorted(maps.Keys(config.Ranges)) {
		if err := v.list(config.Ranges[name]).open(); err != nil {
			v.Close()
			return nil, fmt.Errorf("ranges of %s: %w", name, err)
		}
	}
	return v, nil
}

// Close cancels all background work. Later checks use only what is already known.
// A write to a file cannot be cancelled, so one that is under way gets a moment to end.
func (v *Verifier) Close() {
	v.stop()
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	if v.env.jobs.Acquire(ctx, allJobs) == nil {
		v.env.jobs.Release(allJobs)
	}
}

// Check says whether addr belongs to the operator of c. Where that is not yet
// known, it starts the work and waits for it, until ctx ends or Wait is over.
// The work goes on after that, for the sake of the next caller.
//
// Spoofed takes a definite no. Whatever failed or is unfinished gives Unknown.
func (v *Verifier) Check(ctx context.Context, c *agent.Client, addr netip.Addr) agent.Identity {
	addr = clientip.Canonical(addr)
	sources, domains := c.Proof.Ranges, c.Proof.Domains
	if source, ok := v.overrides[c.Name]; ok {
		sources = []string{source}
	}
	if !addr.IsValid() || len(sources)+len(domains) == 0 {
		return agent.Unknown
	}

	// All the work starts before any is waited for, so that the waits overlap.
	inRanges := v.checkRanges(sources, addr)
	if inRanges == present {
		return agent.Verified
	}
	var reverse *lookup
	if len(domains) > 0 {
		reverse = v.dns.lookUp(addr)
	}
	for _, source := range sources {
		v.list(source).await(ctx)
		inRanges = v.checkRanges(sources, addr)
		if inRanges == present {
			return agent.Verified
		}
	}
	if len(domains) > 0 {
		if identity := reverse.await(ctx).check(domains); identity != agent.Spoofed {
			return identity
		}
	}

	if isDefiniteNo(inRanges, c.Proof) {
		return agent.Spoofed
	}
	return agent.Unknown
}

// isDefiniteNo judges an address that is in no range at hand, and has no name in the proof's domains.
func isDefiniteNo(inRanges listing, proof agent.Proof) bool {
	switch {
	case proof.Partial:
		return false
	case inRanges == unavailable:
		return dnsSuffices(proof.Domains)
	default:
		return inRanges == absent
	}
}

// Warnings says, in sentences, what keeps claims from being checked at present. It starts no work.
func (v *Verifier) Warnings() []string {
	var warnings []string
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, source := range slices.Sorted(maps.Keys(v.lists)) {
		if warning := v.lists[source].warning(); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return append(warnings, v.dns.warnings()...)
}

// checkRanges looks for addr in the copies at hand, and starts renewing those that are due.
func (v *Verifier) checkRanges(sources []string, addr netip.Addr) listing {
	all := absent
	for _, source := range sources {
		all = max(all, v.list(source).check(addr))
	}
	return all
}

func (v *Verifier) list(source string) *rangeList {
	v.mu.Lock()
	defer v.mu.Unlock()
	list := v.lists[source]
	if list == nil {
		list = &rangeList{env: v.env, source: source}
		v.lists[source] = list
	}
	return list
}

// dnsSuffices reports whether the operator documents reverse DNS as a complete test, so
// that a no stands while its ranges are unavailable. Others name only some of their
// addresses: Common Crawl has no names for IPv6, and Amazon no longer documents its own.
func dnsSuffices(domains []string) bool {
	complete := []string{"googlebot.com", "search.msn.com", "yandex.com", "ahrefs.com", "seznam.cz"}
	return slices.ContainsFunc(domains, func(domain string) bool { return slices.Contains(complete, domain) })
}
