// Package clientip knows what a client's address is, and whether it may stand for many people.
package clientip

import (
	"net/http"
	"net/netip"
	"slices"
)

var (
	// nat64 holds the whole IPv4 internet within one /64.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// carrierNAT is private in all but name, and overlay networks use it.
	carrierNAT = netip.MustParsePrefix("100.64.0.0/10")
)

// Parse returns the canonical form of an address. The result is invalid if text is no address.
func Parse(text string) netip.Addr {
	ip, _ := netip.ParseAddr(text)
	return Canonical(ip)
}

// Canonical returns the one spelling of ip: without a zone, and as IPv4 if it only wraps an IPv4 address.
func Canonical(ip netip.Addr) netip.Addr {
	ip = ip.WithZone("").Unmap()
	if nat64.Contains(ip) {
		bytes := ip.As16()
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return ip
}

// isPrivate reports whether ip cannot come from the internet.
func isPrivate(ip netip.Addr) bool {
	return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified() || carrierNAT.Contains(ip)
}

// Address is a client's canonical address, and how far it can be believed.
type Address struct {
	IP    netip.Addr
	Doubt Doubt
}

// Doubt is why an address may not be one client's own.
type Doubt uint8

// The doubts.
const (
	NoDoubt    Doubt = iota
	Missing          // there is no address, as on a unix socket
	Private          // a visitor from the internet has it only through a proxy
	Cloudflare       // it is one of Cloudflare's proxies
	Proxy            // it is the trusted proxy's own
	Choosable        // the client may have written it itself
	Masked           // a log kept only the start of it
	OwnMachine       // a program on this machine sent the request, and a trusted proxy has the same address
)

// Shared reports whether the address may stand for many people. Nothing is ever held against such an address.
func (a Address) Shared() bool { return a.Doubt != NoDoubt }

// Of returns the Address for an IP when nothing is known of how the request arrived, as in most logs.
func Of(ip netip.Addr) Address {
	ip = Canonical(ip)
	switch {
	case !ip.IsValid():
		return Address{ip, Missing}
	case isPrivate(ip):
		return Address{ip, Private}
	case isCloudflare(ip):
		return Address{ip, Cloudflare}
	}
	return Address{ip, NoDoubt}
}

// Arrival is how a request reached the server.
type Arrival struct {
	Client netip.Addr // what the server takes for the client's address
	Peer   netip.Addr // the other end of the connection

	Forwarded   bool // see [IsForwarded]
	TrustedPeer bool // the peer is one of the server's trusted proxies
	// LaxProxies is set where the server takes the first entry of X-Forwarded-For, which a client can write.
	LaxProxies bool
}

// Address returns the client's address.
func (a Arrival) Address() Address {
	address := Of(a.Client)
	isPeer := address.IP == Canonical(a.Peer)
	madeHere := isPeer && address.IP.IsLoopback() && !a.Forwarded
	switch {
	case madeHere && a.TrustedPeer:
		address.Doubt = OwnMachine
	case madeHere:
		address.Doubt = NoDoubt
	case a.TrustedPeer && isPeer:
		address.Doubt = Proxy
	case a.TrustedPeer && a.LaxProxies:
		address.Doubt = Choosable
	}
	return address
}

var forwardingHeaders = []string{
	"X-Forwarded-For", "Forwarded", "X-Real-Ip", "Cf-Connecting-Ip",
	"True-Client-Ip", "X-Forwarded-Proto", "X-Forwarded-Host", "Via",
}

// IsForwarded reports whether a request has a header that proxies add.
func IsForwarded(h http.Header) bool {
	return slices.ContainsFunc(forwardingHeaders, func(name string) bool { return len(h[name]) > 0 })
}

// String returns the IP address, or "" if there is none.
func (a Address) String() string {
	if !a.IP.IsValid() {
		return ""
	}
	return a.IP.String()
}
