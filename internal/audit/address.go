package audit

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// A networkStats looks like a CDN's if, beside browsers, the crawlers of this many
// operators come from it, or most of at least this many requests name another client.
const (
	cdnOperators = 3
	cdnRequests  = 20
)

// addressStats tells from some thousand requests whether a log's addresses are masked or a CDN's. One line cannot show it.
type addressStats struct {
	networks map[netip.Prefix]*networkStats
	isCDN    bool // the networks that look like a CDN's are that

	// By how many requests the addresses that look masked outnumber the rest.
	maskedMargin4, maskedMargin6 int
}

type networkStats struct {
	requests, forwarded int
	crawls              int // requests under a name that can be verified
	hasBrowser          bool
	operators           []string // of those names, up to cdnOperators
}

func (n *networkStats) looksLikeCDN() bool {
	mostlyForwards := n.requests >= cdnRequests && 2*n.forwarded > n.requests
	return n.hasBrowser && (mostlyForwards || len(n.operators) >= cdnOperators)
}

func (n *networkStats) add(r *request) {
	n.requests++
	if r.forwarded.IsValid() {
		n.forwarded++
	}
	n.hasBrowser = n.hasBrowser || r.client.Kind == agent.Browser
	if !isVerifiable(r.client) {
		return
	}
	n.crawls++
	if len(n.operators) < cdnOperators && !slices.Contains(n.operators, r.client.Operator) {
		n.operators = append(n.operators, r.client.Operator)
	}
}

func isVerifiable(c *agent.Client) bool { return len(c.Proof.Ranges)+len(c.Proof.Domains) > 0 }

// networkOf returns about what one provider holds.
func networkOf(ip netip.Addr) netip.Prefix {
	bits := 32
	if ip.Is4() {
		bits = 16
	}
	return netip.PrefixFrom(ip, bits).Masked()
}

// documentation holds the addresses of examples and of anonymised logs, in which everyone seems to share a network.
var documentation = []netip.Prefix{
	netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("198.51.100.0/24"),
	netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("2001:db8::/32"),
}

func isDocumentation(ip netip.Addr) bool {
	return slices.ContainsFunc(documentation, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// looksMasked is true of one real IPv4 address in 256, and of all that Caddy's ip_mask leaves.
func looksMasked(ip netip.Addr) bool {
	bytes := ip.As16()
	if ip.Is4() {
		return bytes[15] == 0
	}
	return [8]byte(bytes[8:]) == [8]byte{}
}

func (s *addressStats) maskedMargin(ip netip.Addr) *int {
	if ip.Is4() {
		return &s.maskedMargin4
	}
	return &s.maskedMargin6
}

func newAddressStats(requests []*request) *addressStats {
	s := &addressStats{networks: map[netip.Prefix]*networkStats{}}
	for _, r := range requests {
		if !r.address.Shared() {
			s.add(r)
		}
	}
	var cdn networkStats
	crawls := 0
	for _, n := range s.networks {
		crawls += n.crawls
		if n.looksLikeCDN() {
			cdn.requests += n.requests
			cdn.crawls += n.crawls
		}
	}
	// A hosting company's network has browsers and impostors too. But a CDN
	// carries most of a site's requests, and a good part of the real crawlers'.
	s.isCDN = 2*cdn.requests > len(requests) && 5*cdn.crawls >= crawls
	return s
}

func (s *addressStats) add(r *request) {
	ip := r.address.IP
	if looksMasked(ip) {
		*s.maskedMargin(ip)++
	} else {
		*s.maskedMargin(ip)--
	}
	if !r.isFromPeer() || isDocumentation(ip) {
		return
	}
	key := networkOf(ip)
	if s.networks[key] == nil {
		s.networks[key] = new(networkStats)
	}
	s.networks[key].add(r)
}

// isFromPeer reports whether the request's address is a public one that no proxy vouched for.
// A record does not show that.
func (r *request) isFromPeer() bool {
	return r.Format != accesslog.Record && r.address.IP == r.Peer && !r.Peer.IsLoopback()
}

func (s *addressStats) isMasked(ip netip.Addr) bool {
	return looksMasked(ip) && *s.maskedMargin(ip) > 0
}

func (s *addressStats) isViaCDN(r *request) bool {
	if !s.isCDN || !r.isFromPeer() {
		return false
	}
	n := s.networks[networkOf(r.address.IP)]
	return n != nil && n.looksLikeCDN()
}

// loggedAddress returns the address that the server took for the client's.
func loggedAddress(e *accesslog.Entry, header http.Header) clientip.Address {
	// Only headers tell a program on this machine from a proxy on it.
	if e.Format != accesslog.Caddy || !e.Client.IsLoopback() {
		return clientip.Of(e.Client)
	}
	return clientip.Arrival{Client: e.Client, Peer: e.Peer, Forwarded: clientip.IsForwarded(header)}.Address()
}

// resolveAddress gives a request the address by which it is judged and counted.
func (rd *reader) resolveAddress(r *request, s *addressStats) {
	switch {
	case r.address.Shared():
	case s.isMasked(r.address.IP):
		r.address.Doubt = clientip.Masked
	default:
		r.viaCDN = s.isViaCDN(r)
	}

	isProxys := r.isViaProxy() || r.address.Doubt == clientip.Missing
	hidesClient := isProxys && r.address.IP == r.Peer && r.forwarded.IsValid()
	if hidesClient {
		rd.input.forwarded++
	}
	if hidesClient && !rd.config.predicts() { // a config says itself whom to believe
		r.address, r.viaCDN = clientip.Of(r.forwarded), false
	}
	switch {
	case r.address.Doubt == clientip.Masked:
		rd.input.masked++
	case r.isViaProxy():
		rd.input.proxied++
	}
}

func (r *request) isViaProxy() bool {
	switch r.address.Doubt {
	case clientip.Private, clientip.Cloudflare, clientip.Proxy, clientip.Choosable:
		return true
	}
	return r.viaCDN
}

// forwardedIn returns the last address that is no proxy's. A client can write those before it.
func forwardedIn(header http.Header) netip.Addr {
	for _, name := range []string{"X-Forwarded-For", "Cf-Connecting-Ip", "X-Real-Ip"} {
		if len(header[name]) == 0 {
			continue
		}
		for _, item := range slices.Backward(strings.Split(strings.Join(header[name], ","), ",")) {
			address := clientip.Of(clientip.Parse(strings.TrimSpace(item)))
			if !address.Shared() {
				return address.IP
			}
		}
	}
	return netip.Addr{}
}
