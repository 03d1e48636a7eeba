package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/dnstest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/verify"
)

// verifying returns a Config under which only the real Googlebot may crawl. Its range is 192.0.2.0/24.
func verifying(t *testing.T) (Config, *dnstest.Server) {
	t.Helper()
	ranges := filepath.Join(t.TempDir(), "ranges.txt")
	testkit.Must(t, os.WriteFile(ranges, []byte("192.0.2.0/24\n"), 0o600))
	dns := dnstest.Start(t)
	verifier, err := verify.New(verify.Config{Resolver: dns.Addr(), Ranges: map[string]string{"Googlebot": ranges}})
	testkit.Must(t, err)
	t.Cleanup(verifier.Close)

	config := against("User-agent: Googlebot\nAllow: /\n\nUser-agent: *\nDisallow: /\n")
	config.Site.Verifier = verifier
	return config, dns
}

func googlebotFrom(addrs ...string) (hits []hit) {
	for _, addr := range addrs {
		hits = append(hits, hit{agent: googlebot, uri: "/", addr: addr})
	}
	return hits
}

func TestSpoofersAreShownApart(t *testing.T) {
	config, dns := verifying(t)
	dns.AddHost("crawl-1.googlebot.com", "198.51.100.1")
	dns.AddHost("evilgooglebot.com", "203.0.113.1")
	log := logOf(googlebotFrom("192.0.2.1", "::ffff:192.0.2.2", "198.51.100.1", "203.0.113.1", "2001:db8::1"), hit.combined)
	wantScores(t, run(t, auditOf(config), log), "spoofed Googlebot 2/2, Googlebot 0/3")
}

func TestSharedAddressesAreNeverSpoofed(t *testing.T) {
	config, dns := verifying(t)
	r := run(t, auditOf(config), logOf(googlebotFrom(
		"127.0.0.1", "::1", "10.0.0.1", "::ffff:192.168.0.1", "fd00::1", "fe80::1", "100.64.0.1", "104.16.0.1", "proxy.example",
	), hit.combined))
	wantScores(t, r, "Googlebot 0/9")
	wantNote(t, r, "9 lines from a proxy")
	if n := dns.Queries(); n != 0 {
		t.Errorf("DNS got %d queries", n)
	}
}

func TestFailingDNSAccusesNobody(t *testing.T) {
	config, dns := verifying(t)
	dns.FailAll(dnstest.ServFail)
	r := run(t, auditOf(config), logOf(googlebotFrom("203.0.113.1"), hit.combined))
	wantScores(t, r, "Googlebot 0/1")
	wantNote(t, r, "no clear answer")
}

func TestRecordsKeepTheIdentityOfTheirTime(t *testing.T) {
	config, _ := verifying(t)
	r := run(t, auditOf(config), logOf([]hit{
		{agent: googlebot, uri: "/", reason: "disallowed", addr: "203.0.113.1", identity: "verified"},
		{agent: googlebot, uri: "/", reason: "disallowed", addr: "192.0.2.1", identity: "spoofed"},
		{agent: googlebot, uri: "/", reason: "disallowed", addr: "203.0.113.2"},
	}, hit.record))
	wantScores(t, r, "spoofed Googlebot 2/2, Googlebot 1/1")
}

func TestManyAddressesInSeveralBatches(t *testing.T) {
	config, dns := verifying(t)
	var hits []hit
	for i := range 600 {
		hits = append(hits, googlebotFrom(fmt.Sprint("203.0.113.", 1+i%200))...)
	}
	r := run(t, limited(config, func(l *limits) { l.bufferBytes = 150 * requestBytes }), logOf(hits, hit.combined))
	wantScores(t, r, "spoofed Googlebot 600/600")
	if n := dns.Queries(); n != 200 {
		t.Errorf("DNS got %d queries, want one for each of 200 addresses", n)
	}
}
