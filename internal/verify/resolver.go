package verify

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// resolver asks DNS. An empty result without an error is a definite "there are none".
type resolver interface {
	names(ctx context.Context, addr netip.Addr) ([]string, error)
	addresses(ctx context.Context, name string, is4 bool) ([]netip.Addr, error)
}

// dnsClient is a resolver that asks the servers which it returns.
//
// A net.Resolver cannot do this job: it answers from the hosts file first,
// and a crawler whose address has a line there would then count as spoofed.
type dnsClient func() (servers []string)

// hostName needs a letter in the last label, so that a mistyped IPv4 address is no name.
var hostName = regexp.MustCompile(`^([\w-]+\.)*[\w-]*[A-Za-z][\w-]*\.?$`)

func newDNSClient(address string) (dnsClient, error) {
	if address == "" {
		return systemServers, nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(address, "["), "]"), "53"
	}
	if !isHost(host) || !isPort(port) {
		return nil, fmt.Errorf("resolver %q: want a host or host:port, such as 192.0.2.53 or [2001:db8::53]:5353", address)
	}
	return func() []string { return []string{net.JoinHostPort(host, port)} }, nil
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostName.MatchString(text)
}

func isPort(text string) bool {
	n, err := strconv.ParseUint(text, 10, 16)
	return err == nil && n > 0
}

// systemServers returns the system's DNS servers. Go knows them on every system, but shows
// them only by dialling them. So this starts a look-up in which every dial fails, and nothing is sent.
func systemServers() (servers []string) {
	note := func(_ context.Context, _, server string) (net.Conn, error) {
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
		return nil, errors.ErrUnsupported
	}
	_, _ = (&net.Resolver{PreferGo: true, Dial: note}).LookupTXT(context.Background(), "invalid.")
	return servers
}

func (c dnsClient) names(ctx context.Context, addr netip.Addr) ([]string, error) {
	reverse, err := dns.ReverseAddr(addr.String())
	if err != nil {
		return nil, err
	}
	records, err := c.query(ctx, reverse, dns.TypePTR)
	var names []string
	for _, record := range records {
		if ptr, ok := record.(*dns.PTR); ok {
			names = append(names, ptr.Ptr)
		}
	}
	return names, err
}

func (c dnsClient) addresses(ctx context.Context, name string, is4 bool) ([]netip.Addr, error) {
	recordType := dns.TypeAAAA
	if is4 {
		recordType = dns.TypeA
	}
	records, err := c.query(ctx, name, recordType)
	var addrs []netip.Addr
	for _, record := range records {
		var ip net.IP
		switch record := record.(type) {
		case *dns.A:
			ip = record.A
		case *dns.AAAA:
			ip = record.AAAA
		}
		if addr, ok := netip.AddrFromSlice(ip); ok {
			addrs = append(addrs, addr)
		}
	}
	return addrs, err
}

// query asks one server after the other, each for its share of queryTimeout, until one gives a definite reply.
func (c dnsClient) query(ctx context.Context, name string, recordType uint16) (records []dns.RR, err error) {
	servers := c()
	err = errors.New("found no DNS server; name one with the resolver option")
	for _, server := range servers {
		ctx, cancel := context.WithTimeout(ctx, queryTimeout/time.Duration(len(servers)))
		records, err = ask(ctx, server, new(dns.Msg).SetQuestion(name, recordType))
		cancel()
		if err == nil {
			break
		}
	}
	return records, err
}

func ask(ctx context.Context, server string, query *dns.Msg) ([]dns.RR, error) {
	reply, err := exchange(ctx, "udp", server, query)
	if err == nil && reply.Truncated {
		reply, err = exchange(ctx, "tcp", server, query)
	}
	switch {
	case err != nil:
		return nil, err
	case reply.Rcode == dns.RcodeNameError:
		return nil, nil
	case reply.Rcode != dns.RcodeSuccess:
		return nil, fmt.Errorf("%s answered %s", server, dns.RcodeToString[reply.Rcode])
	case !reply.RecursionAvailable && !reply.Authoritative:
		// A referral is empty too, but says nothing about the name.
		return nil, fmt.Errorf("%s is not a recursive resolver", server)
	}
	return reply.Answer, nil
}

func exchange(ctx context.Context, network, server string, query *dns.Msg) (*dns.Msg, error) {
	client := dns.Client{Net: network, Timeout: queryTimeout}
	conn, err := client.DialContext(ctx, server)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The client heeds only the deadline of ctx, not its cancellation.
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			conn.Close()
		}
	})
	defer stop()
	reply, _, err := client.ExchangeWithConnContext(ctx, query, conn)
	return reply, err
}
