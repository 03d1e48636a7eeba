package engine

import (
	"context"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	chrome = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"
	lynx   = "Lynx/2.9.0 libwww-FM/2.14"
	word   = "Microsoft Office Word 2014"
	python = "python-requests/2.32"

	rules = "User-agent: *|Disallow: /private/"

	// The verifier of the tests knows the first address as every operator's, and the second as nobody's.
	operatorIP, spooferIP = "192.0.2.1", "198.51.100.1"
	visitorIP             = "203.0.113.1"
)

var noon = time.Date(2015, 1, 1, 12, 0, 0, 0, time.UTC)

type twoAddresses struct{}

func (twoAddresses) Check(_ context.Context, c *agent.Client, ip netip.Addr) agent.Identity {
	switch {
	case c.Known && ip.String() == operatorIP:
		return agent.Verified
	case c.Known && ip.String() == spooferIP:
		return agent.Spoofed
	}
	return agent.Unknown
}

// site is an Engine with a clock that only the test moves.
type site struct {
	*Engine
	tb  testing.TB
	now time.Time
}

// newSite takes the lines of robots.txt separated by "|".
func newSite(tb testing.TB, lines string, config policy.Config, options Options) *site {
	tb.Helper()
	p, err := policy.New(config)
	testkit.Must(tb, err)
	options.Policy, options.BanFor = p, time.Hour
	file := p.Version([]byte(strings.ReplaceAll(lines, "|", "\n")))
	memory := store.NewMemory(store.Config{})
	tb.Cleanup(func() { _ = memory.Close() })
	return &site{New(options, OneFile(file), memory, twoAddresses{}), tb, noon}
}

type edit func(*Request)

// with sets headers, each given as "Name: value".
func with(lines ...string) edit {
	return func(r *Request) {
		for _, line := range lines {
			name, value, _ := strings.Cut(line, ": ")
			r.Header.Set(name, value)
		}
	}
}

func from(ip string) edit         { return func(r *Request) { r.Address = clientip.Of(clientip.Parse(ip)) } }
func method(name string) edit     { return func(r *Request) { r.Method = name } }
func answered(answer Answer) edit { return func(r *Request) { r.Answer = answer } }
func showing(proof Proof) edit    { return func(r *Request) { r.Proof = proof } }
func overHTTPS(r *Request)        { r.Origin.HTTPS = true }
func exempt(r *Request)           { r.Exempt = true }

var opening = with("Sec-Fetch-Dest: document", "Sec-Fetch-Site: none")

func (s *site) request(userAgent, target string, edits ...edit) Request {
	r := Request{
		Time:   s.now,
		Origin: urlpath.Origin{Host: "site.test"},
		Method: http.MethodGet,
		Target: target,
		Header: http.Header{"User-Agent": {userAgent}},
	}
	from(visitorIP)(&r)
	for _, e := range edits {
		e(&r)
	}
	r.Client = s.Policy.IdentifyRequest(r.Header)
	return r
}

func (s *site) ask(userAgent, target string, edits ...edit) Verdict {
	return s.Judge(s.tb.Context(), s.request(userAgent, target, edits...))
}

// outcome is the part of a Verdict that tables compare.
type outcome struct {
	action     Action
	reason     Reason
	unlessPage bool
}

var (
	passes     = outcome{}
	unlessPage = outcome{unlessPage: true}
	isAsked    = outcome{action: Ask}
	disallowed = outcome{action: Block, reason: Disallowed}
	trapped    = outcome{action: Block, reason: Trap}
	banned     = outcome{action: Block, reason: Banned}
	tooSoon    = outcome{action: Throttle, reason: CrawlDelay}
)

func (s *site) want(want outcome, userAgent, target string, edits ...edit) Verdict {
	s.tb.Helper()
	r := s.request(userAgent, target, edits...)
	v := s.Judge(s.tb.Context(), r)
	if got := (outcome{v.Action, v.Reason, v.UnlessPage}); got != want {
		s.tb.Errorf("%s %s, %v: %+v, want %+v", r.Method, target, r.Header, got, want)
	}
	return v
}

func (s *site) isBanned() bool {
	_, banned := s.store.Banned(s.now, clientip.NetworkOf(clientip.Parse(visitorIP)))
	return banned
}
