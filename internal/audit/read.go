package audit

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"slices"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/challenge"
)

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

	accesslog.Entry
}

// A reader turns the lines of logs into requests.
type reader struct {
	config *Config
	input  input
	header header
	buffer reorderBuffer
	take   func([]*request)
}

// read hands each request that counts to take, in batches, which take must not keep. It returns what it has learned of the logs.
func read(ctx context.Context, config *Config, l limits, logs []Log, take func([]*request)) (*input, error) {
	rd := &reader{config: config, buffer: reorderBuffer{limit: l.bufferBytes}, take: take}
	for _, log := range logs {
		rd.input.names.add(log.Name)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Parsing takes half of the time, so it has a goroutine of its own. That owns rd.input.lineStats until it closes the channel.
	chunks := make(chan []accesslog.Entry, rd.buffer.limit/2/chunkBytes) // enough to read on while the buffer drains
	spare := make(chan []accesslog.Entry, cap(chunks)+2)                 // room for all: one more is being filled, and one is being read
	var readErr error
	go func() {
		defer close(chunks)
		readErr = newMerger(logs, rd.config.Layout, &rd.input.lineStats, l.readerBytes).send(ctx, chunks, spare)
	}()

	for chunk := range chunks {
		for i := range chunk {
			if err := rd.admit(&chunk[i]); err != nil {
				return nil, err
			}
			if rd.buffer.isFull() {
				rd.drain(ctx, (len(rd.buffer.requests)+1)/2)
			}
		}
		clear(chunk) // the entries hold their lines in memory
		spare <- chunk[:0]
	}
	if readErr != nil {
		return nil, readErr
	}
	rd.drain(ctx, len(rd.buffer.requests))
	return new(rd.input), rd.input.check(config) // a copy, so that the buffer is freed
}

// drain hands on the n earliest requests of the buffer.
func (rd *reader) drain(ctx context.Context, n int) {
	rd.buffer.sort()
	due := rd.buffer.requests[:n]
	stats := newAddressStats(rd.buffer.requests)
	for _, r := range due {
		rd.resolveAddress(r, stats)
	}
	verifyAll(ctx, due)
	rd.take(due)
	rd.buffer.drop(n)
}

// admit puts an entry into the reorder buffer, if it counts.
func (rd *reader) admit(e *accesslog.Entry) error {
	host := urlpath.Host(e.Host)
	if !rd.selects(e, host) {
		rd.input.filtered++
		rd.input.filteredHosts.add(host)
		rd.input.filteredSpan.extend(e.Time.Unix())
		return nil
	}
	if rd.config.predicts() && e.Format == accesslog.Record {
		rd.input.ignoredRecords++
		return nil
	}

	header := rd.header.fill(e)
	place, err := rd.place(e, host, header)
	if err != nil {
		return err
	}
	if place.Site == nil {
		rd.input.unhandled++
		rd.input.unhandledHosts.add(cmp.Or(host, rd.config.Host))
		return nil
	}

	rd.input.admit(e, place)
	if place.Header != nil {
		header = place.Header
	}
	target, ticket := challenge.CutTicket(urlpath.Target(e.URI))
	rd.buffer.add(request{
		Entry:     *e,
		site:      place.Site,
		origin:    place.Origin,
		address:   place.Address,
		exempt:    place.Exempt,
		header:    place.Header,
		target:    target,
		hasTicket: ticket.Found,
		client:    place.Site.Options.Policy.IdentifyRequest(header),
		forwarded: forwardedIn(header),
	})
	return nil
}

func (rd *reader) selects(e *accesslog.Entry, host string) bool {
	c := rd.config
	isOtherHost := c.Host != "" && host != "" && host != c.Host
	isTooLate := !c.Until.IsZero() && !e.Time.Before(c.Until)
	return !isOtherHost && !isTooLate && !e.Time.Before(c.Since)
}

func (rd *reader) place(e *accesslog.Entry, host string, header http.Header) (offline.Placement, error) {
	if !rd.config.predicts() {
		return offline.Placement{Site: rd.config.Site, Address: loggedAddress(e, header), Origin: urlpath.Origin{Host: host}, Exempt: e.Passed == wasExempt}, nil
	}
	place, err := rd.config.Route(rd.asSent(e, header))
	if e.Format != accesslog.Caddy {
		// The rules would miss the headers that a browser sends over HTTPS, and take any local proxy for a client.
		place.Origin.HTTPS = false
		if place.Address.IP.IsLoopback() {
			place.Address = clientip.Of(place.Address.IP)
		}
	}
	return place, err
}

func (rd *reader) asSent(e *accesslog.Entry, header http.Header) *http.Request {
	r := offline.NewRequest(e.Method, cmp.Or(e.Host, rd.config.Host), urlpath.Target(e.URI), e.TLS)
	r.Header = header
	if e.Peer.IsValid() {
		r.RemoteAddr = netip.AddrPortFrom(e.Peer, 0).String()
	}
	return r
}

// A header turns logged fields into an [http.Header], in the same memory each time.
type header struct {
	fields http.Header
	values []string
}

func (h *header) fill(e *accesslog.Entry) http.Header {
	if h.fields == nil {
		h.fields = make(http.Header, len(e.Header)+1)
	}
	clear(h.fields)
	h.values = slices.Grow(h.values[:0], len(e.Header)+1)
	if e.UserAgent != "" {
		h.values = append(h.values, e.UserAgent)
		h.fields["User-Agent"] = slices.Clip(h.values)
	}
	start := 0
	for i, field := range e.Header {
		if i == 0 || field.Name != e.Header[i-1].Name {
			start = len(h.values)
		}
		h.values = append(h.values, field.Value)
		h.fields[field.Name] = slices.Clip(h.values[start:])
	}
	return h.fields
}
