package audit

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// admit puts an entry into the reorder buffer, if it counts.
func (a *audit) admit(e *accesslog.Entry) error {
	host := urlpath.Host(e.Host)
	if !a.selects(e, host) {
		a.input.filtered++
		return nil
	}
	if a.predicts() && e.Format == accesslog.Record {
		a.input.ignoredRecords++
		return nil
	}

	header := a.header.fill(e)
	place, err := a.place(e, host, header)
	if err != nil {
		return err
	}
	if place.Site == nil {
		a.input.unhandled++
		a.input.unhandledHosts.add(cmp.Or(host, a.config.Host))
		return nil
	}

	a.input.admit(e, place)
	if place.Header != nil {
		header = place.Header
	}
	target, ticket := challenge.CutTicket(urlpath.Target(e.URI))
	a.buffer.add(request{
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

func (a *audit) selects(e *accesslog.Entry, host string) bool {
	c := &a.config
	isOtherHost := c.Host != "" && host != "" && host != c.Host
	isTooLate := !c.Until.IsZero() && !e.Time.Before(c.Until)
	return !isOtherHost && !isTooLate && !e.Time.Before(c.Since)
}

func (a *audit) place(e *accesslog.Entry, host string, header http.Header) (offline.Placement, error) {
	if !a.predicts() {
		return offline.Placement{Site: a.config.Site, Address: loggedAddress(e, header), Origin: urlpath.Origin{Host: host}, Exempt: e.Passed == wasExempt}, nil
	}
	place, err := a.config.Route(a.asSent(e, header))
	if e.Format != accesslog.Caddy {
		// The rules would miss the headers that a browser sends over HTTPS, and take any local proxy for a client.
		place.Origin.HTTPS = false
		if place.Address.IP.IsLoopback() {
			place.Address = clientip.Of(place.Address.IP)
		}
	}
	return place, err
}

func (a *audit) asSent(e *accesslog.Entry, header http.Header) *http.Request {
	r := offline.NewRequest(e.Method, cmp.Or(e.Host, a.config.Host), urlpath.Target(e.URI), e.TLS)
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
