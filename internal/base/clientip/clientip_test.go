package clientip

import (
	"net/netip"
	"slices"
	"testing"
)

func TestOf(t *testing.T) {
	for text, want := range map[string]Doubt{
		"203.0.113.1": NoDoubt, "2001:db8::1": NoDoubt, "104.15.255.255": NoDoubt, "104.28.0.0": NoDoubt,
		"": Missing, "unix": Missing,
		"10.0.0.5": Private, "127.0.0.1": Private, "100.64.0.1": Private, "fe80::1%eth0": Private, "0.0.0.0": Private,
		"::ffff:10.0.0.5": Private, "64:ff9b::10.0.0.5": Private,
		"104.16.0.0": Cloudflare, "::ffff:172.71.255.255": Cloudflare, "2606:4700::1%eth0": Cloudflare, "64:ff9b::104.16.0.1": Cloudflare,
	} {
		if got := Of(Parse(text)); got.Doubt != want || got.Shared() != (want != NoDoubt) {
			t.Errorf("%q: doubt %d, want %d", text, got.Doubt, want)
		}
	}
}

func TestArrival(t *testing.T) {
	visitor, balancer, loopback := Parse("203.0.113.1"), Parse("198.51.100.1"), Parse("127.0.0.1")
	for name, c := range map[string]struct {
		Arrival
		want Doubt
	}{
		"direct":                        {Arrival{Client: visitor, Peer: visitor}, NoDoubt},
		"direct, with a forged header":  {Arrival{Client: visitor, Peer: visitor, Forwarded: true, LaxProxies: true}, NoDoubt},
		"through a trusted proxy":       {Arrival{Client: visitor, Peer: balancer, Forwarded: true, TrustedPeer: true}, NoDoubt},
		"through a lax one":             {Arrival{Client: visitor, Peer: balancer, Forwarded: true, TrustedPeer: true, LaxProxies: true}, Choosable},
		"a proxy that names nobody":     {Arrival{Client: balancer, Peer: balancer, TrustedPeer: true}, Proxy},
		"forwarded as private":          {Arrival{Client: Parse("10.0.0.5"), Peer: balancer, Forwarded: true, TrustedPeer: true}, Private},
		"forwarded as loopback":         {Arrival{Client: loopback, Peer: balancer, Forwarded: true, TrustedPeer: true}, Private},
		"made here":                     {Arrival{Client: loopback, Peer: loopback}, NoDoubt},
		"made here, beside a proxy":     {Arrival{Client: loopback, Peer: loopback, TrustedPeer: true}, OwnMachine},
		"an untrusted proxy, from here": {Arrival{Client: loopback, Peer: loopback, Forwarded: true}, Private},
		"a unix socket":                 {Arrival{}, Missing},
	} {
		if got := c.Address().Doubt; got != c.want {
			t.Errorf("%s: doubt %d, want %d", name, got, c.want)
		}
	}
}

func TestParseNetwork(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.1":            "192.0.2.1",
		"0.0.0.0":              "0.0.0.0",
		"::ffff:192.0.2.1":     "192.0.2.1",
		"64:ff9b::192.0.2.1":   "192.0.2.1",
		"2001:db8::1":          "2001:db8::/64",
		"2001:db8:1:2:3:4:5:6": "2001:db8:1:2::/64",
		"2001:DB8::/64":        "2001:db8::/64",
		"2001:db8::7/64":       "2001:db8::/64",
		"fe80::1%eth0":         "fe80::/64",
		"::1":                  "::/64",
	} {
		got, err := ParseNetwork(text)
		if err != nil || got.String() != want {
			t.Errorf("ParseNetwork(%q) = %v, %v; want %s", text, got, err, want)
		}
		if again, err := ParseNetwork(want); err != nil || again != got {
			t.Errorf("ParseNetwork(%q) = %v, %v; want the same as for %q", want, again, err, text)
		}
	}
	for _, text := range []string{"", "example.com", "192.0.2.1:80", "192.0.2.0/24", "2001:db8::/48", "::ffff:192.0.2.1/64"} {
		if got, err := ParseNetwork(text); err == nil {
			t.Errorf("ParseNetwork(%q) = %v; want an error", text, got)
		}
	}
	if got := NetworkOf(netip.Addr{}); got != (Network{}) {
		t.Errorf("NetworkOf(no address) = %v; want the zero Network", got)
	}
}

func TestParseSpan(t *testing.T) {
	for text, c := range map[string]struct{ shown, inside, outside string }{
		"192.0.2.1":            {"192.0.2.1", "192.0.2.1", "192.0.2.2"},
		"192.0.2.1/32":         {"192.0.2.1", "192.0.2.1", "192.0.2.2"},
		"192.0.2.9/24":         {"192.0.2.0/24", "192.0.2.255", "192.0.3.0"},
		"::ffff:192.0.2.0/120": {"192.0.2.0/24", "192.0.2.255", "192.0.3.0"},
		"0.0.0.0/0":            {"0.0.0.0/0", "203.0.113.1", "2001:db8::1"},
		"2001:db8:1::/48":      {"2001:db8:1::/48", "2001:db8:1:ffff::1", "2001:db8:2::1"},
		"2001:db8::7/128":      {"2001:db8::/64", "2001:db8::8", "2001:db8:0:1::7"},
	} {
		span, err := ParseSpan(text)
		if err != nil || span.String() != c.shown || !span.Contains(NetworkOf(Parse(c.inside))) || span.Contains(NetworkOf(Parse(c.outside))) {
			t.Errorf("%s: %v, %v", text, span, err)
		}
	}
	for _, text := range []string{"", "everyone", "192.0.2.0/33"} {
		if span, err := ParseSpan(text); err == nil {
			t.Errorf("%q: %v", text, span)
		}
	}
}

func TestEachOfCloudflaresRangesIsFound(t *testing.T) {
	for _, prefix := range cloudflare {
		first := prefix.Addr()
		if !isCloudflare(first) || !isCloudflare(first.Next()) {
			t.Errorf("%s is not found; is the list in order?", prefix)
		}
		want := slices.ContainsFunc(cloudflare, func(p netip.Prefix) bool { return p.Contains(first.Prev()) })
		if isCloudflare(first.Prev()) != want {
			t.Errorf("the address before %s: want %t", prefix, want)
		}
	}
}
