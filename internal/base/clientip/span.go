package clientip

import (
	"fmt"
	"net/netip"
)

// Span is one [Network], or a prefix that holds many.
type Span struct{ prefix netip.Prefix }

// ParseSpan reads an IP address, or a prefix such as 192.0.2.0/24.
func ParseSpan(text string) (Span, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return Span{NetworkOf(ip).Prefix()}, nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return Span{}, fmt.Errorf("%q is neither an IP address nor a prefix such as 192.0.2.0/24", text)
	}
	// An IPv6 prefix may only wrap an IPv4 one.
	ip := Canonical(prefix.Masked().Addr())
	bits := prefix.Bits() - (prefix.Addr().BitLen() - ip.BitLen())
	if bits >= 0 {
		prefix = netip.PrefixFrom(ip, bits)
	}
	return Span{netip.PrefixFrom(prefix.Addr(), min(prefix.Bits(), networkBits)).Masked()}, nil
}

// Single returns the Span's Network, if it has only one.
func (s Span) Single() (Network, bool) {
	n := NetworkOf(s.prefix.Addr())
	return n, n.Prefix() == s.prefix
}

// Contains reports whether n lies in the Span.
func (s Span) Contains(n Network) bool { return s.prefix.Overlaps(n.Prefix()) }

// String returns a single Network as [Network.String] does, and otherwise the prefix.
func (s Span) String() string {
	if n, ok := s.Single(); ok {
		return n.String()
	}
	return s.prefix.String()
}
