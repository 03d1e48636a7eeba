package clientip

import (
	"fmt"
	"net/netip"
)

// networkBits is how much of an IPv6 address names a client, which can pick the rest at will.
const networkBits = 64

// Network is what counts as one client: an IPv4 address or an IPv6 /64.
// It is comparable. The zero Network stands for an unknown client.
type Network struct{ first netip.Addr }

// NetworkOf returns the Network that ip belongs to.
func NetworkOf(ip netip.Addr) Network {
	ip = Canonical(ip)
	if ip.Is6() {
		return Network{netip.PrefixFrom(ip, networkBits).Masked().Addr()}
	}
	return Network{ip}
}

// ParseNetwork reads an IP address, or what [Network.String] prints.
func ParseNetwork(text string) (Network, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return NetworkOf(ip), nil
	}
	p, err := netip.ParsePrefix(text)
	if err != nil || p.Bits() != networkBits || !Canonical(p.Addr()).Is6() {
		return Network{}, fmt.Errorf("%q is neither an IP address nor an IPv6 /64", text)
	}
	return NetworkOf(p.Addr()), nil
}

// Prefix returns the Network's addresses. It is invalid for the zero Network.
func (n Network) Prefix() netip.Prefix {
	return netip.PrefixFrom(n.first, min(n.first.BitLen(), networkBits))
}

// String returns "192.0.2.1" or "2001:db8::/64", and "" for the zero Network.
func (n Network) String() string {
	switch {
	case n.first.Is4():
		return n.first.String()
	case n.first.Is6():
		return n.Prefix().String()
	}
	return ""
}

// MarshalText implements [encoding.TextMarshaler].
func (n Network) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Network) UnmarshalText(text []byte) (err error) {
	*n, err = ParseNetwork(string(text))
	return err
}
