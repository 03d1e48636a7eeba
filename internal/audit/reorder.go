package audit

import (
	"cmp"
	"slices"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
)

// What a request and each of its header fields take beside the line's text, in bytes.
const (
	requestBytes = 512
	fieldBytes   = 32
)

// A reorderBuffer sorts requests by arrival. A server logs a request when it ends, but the rules see it when it
// arrives. The buffer also shows what sort of addresses a log has, and lets them be looked up together.
type reorderBuffer struct {
	limit, size int // in bytes
	requests    []*request
	free        []*request // for reuse
}

func sizeOf(e *accesslog.Entry) int { return requestBytes + e.Length + fieldBytes*len(e.Header) }

func (b *reorderBuffer) add(r request) {
	if len(b.free) == 0 {
		b.free = append(b.free, new(request))
	}
	last := len(b.free) - 1
	kept := b.free[last]
	b.free = b.free[:last]

	*kept = r
	kept.arrival = arrivalOf(&r.Entry).UnixMicro()
	b.requests = append(b.requests, kept)
	b.size += sizeOf(&r.Entry)
}

func (b *reorderBuffer) isFull() bool { return b.size >= b.limit }

// sort keeps the order of requests with the same time, which many logs give only to the second.
func (b *reorderBuffer) sort() {
	slices.SortStableFunc(b.requests, func(a, b *request) int { return cmp.Compare(a.arrival, b.arrival) })
}

// drop removes the first n requests.
func (b *reorderBuffer) drop(n int) {
	for _, r := range b.requests[:n] {
		b.size -= sizeOf(&r.Entry)
		*r = request{}
		b.free = append(b.free, r)
	}
	b.requests = slices.Delete(b.requests, 0, n)
}
