package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/cli"
)

// An arrival is a request as it reaches a directive.
type arrival struct {
	*directive
	request *http.Request
}

// Place implements [cli.Config].
func (m *model) Place(r *http.Request) (*cli.Directive, offline.Placement, error) {
	if r.Host == "" {
		if err := oneSite(m.directives, "the request names no host"); err != nil {
			return nil, offline.Placement{}, err
		}
		r.Host = m.directives[0].host
	}

	// A log may be from before the site moved to this port or scheme, so those only break a tie.
	origin := urlpath.NewOrigin(r.TLS != nil, r.Host)
	port := cmp.Or(uint(origin.Port), caddyhttp.DefaultHTTPPort)
	if origin.Port == 0 && origin.HTTPS {
		port = caddyhttp.DefaultHTTPSPort
	}
	servers := prefer(m.servers, func(s *caddyhttp.Server) bool { return m.sites[s].Serves(origin.Host) })
	servers = prefer(servers, func(s *caddyhttp.Server) bool { return origin.Port != 0 && site.ListensOn(s, port) })
	var arrivals []arrival
	for _, server := range servers {
		a, err := m.run(server, r, port)
		if err != nil {
			return nil, offline.Placement{}, err
		}
		if a.directive != nil {
			arrivals = append(arrivals, a)
		}
	}
	if len(arrivals) == 0 {
		return nil, offline.Placement{}, nil
	}
	arrivals = prefer(arrivals, func(a arrival) bool { return site.ListensOn(a.server, port) })

	var reached []*directive
	for _, a := range arrivals {
		reached = append(reached, a.directive)
	}
	if err := oneSite(reached, "the request for "+r.Host+" names no port"); err != nil {
		return nil, offline.Placement{}, err
	}
	return &reached[0].Directive, m.placementOf(arrivals[0]), nil
}

func (m *model) placementOf(a arrival) offline.Placement {
	site, r := m.sites[a.server], a.request
	place := offline.Placement{Address: site.AddressOf(r, false), Origin: site.OriginOf(r), Exempt: site.IsExempt(r, a.Exempt)}
	if m.editsHeaders {
		place.Header = r.Header
	}
	if names, ok := caddyhttp.GetVar(r.Context(), skippedVar).(string); ok {
		place.Skipped = strings.Split(strings.TrimSuffix(names, ","), ",")
	}
	return place
}

// oneSite returns an error unless the directives are all of one site, or all alike.
func oneSite(directives []*directive, why string) error {
	first := directives[0]
	isElsewhere := func(d *directive) bool { return d.Site != first.Site }
	isUnlike := func(d *directive) bool { return d.text != first.text }
	if !slices.ContainsFunc(directives, isElsewhere) || !slices.ContainsFunc(directives, isUnlike) {
		return nil
	}
	var sites []string
	for _, d := range directives {
		sites = append(sites, d.Site)
	}
	slices.Sort(sites)
	return fmt.Errorf("%w: %s, and robots_enforce differs between %s", cli.ErrWhichSite, why, strings.Join(slices.Compact(sites), ", "))
}

// run sends a copy of the request through a server's routes. The arrival is zero if it reaches no directive.
func (m *model) run(server *caddyhttp.Server, r *http.Request, port uint) (arrival, error) {
	local := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(site.LocalPort(server, port))}
	r = r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, local))
	r.URL = new(*r.URL) // a rewrite changes it
	if m.editsHeaders {
		r.Header = r.Header.Clone()
	}
	w := discard{}
	r = caddyhttp.PrepareRequest(r, caddy.NewReplacer(), w, server)
	end := caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })
	if err := server.Routes.Compile(end).ServeHTTP(w, r); errors.Is(err, errLoop) { // with any other, the request just reaches nothing
		return arrival{}, err
	}

	number, reached := caddyhttp.GetVar(r.Context(), directiveVar).(float64) // as JSON has it
	if !reached {
		return arrival{}, nil
	}
	return arrival{m.directives[int(number)], r}, nil
}

// maxInvoked is far more named routes than a request enters unless they form a loop.
const maxInvoked = 1000

var errLoop = errors.New("invokes itself without end")

// A loopGuard takes the place of a named route's matchers, and ends a request that would never leave the routes.
type loopGuard struct {
	route    string
	matchers caddyhttp.MatcherSets
}

// MatchWithError implements caddyhttp.RequestMatcherWithError.
func (g loopGuard) MatchWithError(r *http.Request) (bool, error) {
	invoked, _ := caddyhttp.GetVar(r.Context(), invokedVar).(int)
	if invoked == maxInvoked {
		return false, fmt.Errorf("in this config, the named route %q %w", g.route, errLoop)
	}
	caddyhttp.SetVar(r.Context(), invokedVar, invoked+1)
	return g.matchers.AnyMatchWithError(r)
}

// discard is a response that nobody reads.
type discard http.Header

func (d discard) Header() http.Header       { return http.Header(d) }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

// prefer returns the items that are better, or all if none is.
func prefer[T any](items []T, isBetter func(T) bool) []T {
	if len(items) < 2 || !slices.ContainsFunc(items, isBetter) {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !isBetter(item) })
}
