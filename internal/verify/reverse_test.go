package verify

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/dnstest"
)

const crawler = "crawl-1.googlebot.com"

// addNames gives addr n reverse names, too long together for one UDP reply.
func addNames(d *dnstest.Server, addr string, n int) {
	for i := range n {
		label := strings.Repeat(fmt.Sprint(i), 60)
		d.AddHost(label+"."+label+".example.net", addr)
	}
}

var reverseTests = []struct {
	name  string
	setUp func(d *dnstest.Server, addr string)
	want  agent.Identity
}{
	{"confirmed", func(d *dnstest.Server, addr string) { d.AddHost(crawler, addr) }, agent.Verified},
	{"the domain itself", func(d *dnstest.Server, addr string) { d.AddHost("googlebot.com", addr) }, agent.Verified},
	{"upper case", func(d *dnstest.Server, addr string) { d.AddHost("A.GoogleBot.COM", addr) }, agent.Verified},
	{"one of several addresses", func(d *dnstest.Server, addr string) {
		d.AddAddress(crawler, "203.0.113.9")
		d.AddAddress(crawler, "2001:db8::9")
		d.AddHost(crawler, addr)
	}, agent.Verified},
	{"the last of many names", func(d *dnstest.Server, addr string) {
		addNames(d, addr, maxNames-1)
		d.AddHost(crawler, addr)
	}, agent.Verified},
	{"beside a name that fails", func(d *dnstest.Server, addr string) {
		d.AddPTR(addr, "old.googlebot.com")
		d.Fail("old.googlebot.com", dnstest.ServFail)
		d.AddHost(crawler, addr)
	}, agent.Verified},

	{"no name", func(*dnstest.Server, string) {}, agent.Spoofed},
	{"no PTR among its records", func(d *dnstest.Server, addr string) {
		d.AddAddress(dnstest.ReverseName(addr), addr)
	}, agent.Spoofed},
	{"part of a label", func(d *dnstest.Server, addr string) { d.AddHost("a.evilgooglebot.com", addr) }, agent.Spoofed},
	{"not at the end", func(d *dnstest.Server, addr string) { d.AddHost("googlebot.com.example.net", addr) }, agent.Spoofed},
	{"does not resolve", func(d *dnstest.Server, addr string) { d.AddPTR(addr, crawler) }, agent.Spoofed},
	{"resolves elsewhere", func(d *dnstest.Server, addr string) {
		d.AddPTR(addr, crawler)
		d.AddAddress(crawler, "203.0.113.9")
	}, agent.Spoofed},
	{"only a foreign name resolves back", func(d *dnstest.Server, addr string) {
		d.AddPTR(addr, crawler)
		d.AddHost("example.net", addr)
	}, agent.Spoofed},
	{"a foreign name fails", func(d *dnstest.Server, addr string) {
		d.AddPTR(addr, "example.net")
		d.Fail("example.net", dnstest.ServFail)
	}, agent.Spoofed},

	{"SERVFAIL", func(d *dnstest.Server, _ string) { d.FailAll(dnstest.ServFail) }, agent.Unknown},
	{"REFUSED", func(d *dnstest.Server, _ string) { d.FailAll(dnstest.Refused) }, agent.Unknown},
	{"SERVFAIL on the way back", func(d *dnstest.Server, addr string) {
		d.AddHost(crawler, addr)
		d.Fail(crawler, dnstest.ServFail)
	}, agent.Unknown},
	{"too many names", func(d *dnstest.Server, addr string) { addNames(d, addr, maxNames+1) }, agent.Unknown},
}

func TestReverseDNS(t *testing.T) {
	for _, addr := range []string{"192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1"} {
		for _, test := range reverseTests {
			t.Run(addr+"/"+test.name, func(t *testing.T) {
				w := newWorld(t)
				test.setUp(w.nameServer, addr)
				w.expect(dnsOnly, addr, test.want)
			})
		}
	}
}

func servers(addresses ...string) dnsClient {
	return func() []string { return addresses }
}

func TestTheSystemsServersAreThoseOfResolvConf(t *testing.T) {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil || len(config.Servers) == 0 {
		t.Skipf("skipped without a server in resolv.conf: %v", err)
	}
	if got := systemServers(); !slices.Contains(got, net.JoinHostPort(config.Servers[0], "53")) {
		t.Errorf("got %q, but the file names %q", got, config.Servers)
	}
}

func TestTheNextServerIsAskedIfOneFails(t *testing.T) {
	w, broken := newWorld(t), dnstest.Start(t)
	broken.FailAll(dnstest.ServFail)
	w.nameServer.AddHost(crawler, listed)
	w.dns.resolver = servers(broken.Addr(), w.nameServer.Addr(), broken.Addr())
	w.expect(dnsOnly, listed, agent.Verified)
}

func TestDotInsideLabel(t *testing.T) {
	w := newWorld(t)
	w.nameServer.AddHost(`evil\.googlebot.com`, listed)
	w.expect(dnsOnly, listed, agent.Spoofed)
}

func TestTheResolverSkipsHostsFile(t *testing.T) {
	w := newWorld(t)
	w.nameServer.AddHost(crawler, "127.0.0.1")
	w.expect(dnsOnly, "127.0.0.1", agent.Verified)
}

func TestSilentResolverIsAnError(t *testing.T) {
	d := dnstest.Start(t)
	d.FailAll(dnstest.Silent)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if names, err := servers(d.Addr()).names(ctx, netip.MustParseAddr(listed)); err == nil {
		t.Errorf("got %q and no error", names)
	}
}

func TestResolverAddress(t *testing.T) {
	for address, want := range map[string]string{
		"192.0.2.53":         "192.0.2.53:53",
		"192.0.2.53:5353":    "192.0.2.53:5353",
		"2001:db8::53":       "[2001:db8::53]:53",
		"[2001:db8::53]":     "[2001:db8::53]:53",
		"[2001:db8::53]:553": "[2001:db8::53]:553",
		"dns.example":        "dns.example:53",
	} {
		r, err := newDNSClient(address)
		testkit.Must(t, err)
		if got := r(); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %v, want %s", address, got, want)
		}
	}
	for _, address := range []string{
		":53", "192.0.2.53:", "192.0.2.53:0", "192.0.2.53:65536", "192.0.2.53:dns", "192.0.2", "192.0.2.256",
		"udp://192.0.2.53", "https://dns.example/dns-query", "192.0.2.53,192.0.2.54", "a b",
	} {
		if _, err := New(Config{Resolver: address}); err == nil || !strings.Contains(err.Error(), "host:port") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestAnswerLastsAnHour(t *testing.T) {
	w := newWorld(t)
	w.nameServer.AddHost(crawler, listed)
	w.expect(dnsOnly, listed, agent.Verified)
	w.clock.Advance(59 * time.Minute)
	w.expect(dnsOnly, "::ffff:"+listed, agent.Verified)
	w.expect(&agent.Client{Proof: agent.Proof{Domains: []string{"search.msn.com"}}}, listed, agent.Spoofed)
	expectCount(t, "queries", w.nameServer.Queries(), 2)
	w.clock.Advance(time.Minute)
	w.expect(dnsOnly, listed, agent.Verified)
	expectCount(t, "queries", w.nameServer.Queries(), 4)
}

func TestFailureLastsAMinute(t *testing.T) {
	w := newWorld(t)
	w.nameServer.AddHost(crawler, listed)
	w.nameServer.FailAll(dnstest.ServFail)
	for range 3 {
		w.expect(dnsOnly, listed, agent.Unknown)
		w.expect(dnsOnly, unlisted, agent.Unknown)
	}
	expectCount(t, "queries", w.nameServer.Queries(), 2)
	w.expectWarning("SERVFAIL")

	w.nameServer.FailAll(dnstest.Healthy)
	w.clock.Advance(time.Minute)
	testkit.Eventually(t, "the retry succeeds", func() bool {
		return w.Check(t.Context(), dnsOnly, netip.MustParseAddr(listed)) == agent.Verified
	})
}

// nameless says at once that no address has a name.
type nameless struct{ resolver }

func (nameless) names(context.Context, netip.Addr) ([]string, error) { return nil, nil }
