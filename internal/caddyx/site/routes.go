package site

import (
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/encode"
	"github.com/caddyserver/certmagic"
)

// This file reads a server's routes. They are complete only once every handler has been provisioned.

// hostNames are the hosts that a server's routes name, in lower case.
type hostNames struct {
	exact     map[string]bool
	wildcards []string
}

func hostNamesOf(server *caddyhttp.Server) *hostNames {
	names := &hostNames{exact: map[string]bool{}}
	names.add(server.Routes, caddy.NewReplacer())
	return names
}

func (n *hostNames) add(routes caddyhttp.RouteList, placeholders *caddy.Replacer) {
	for _, route := range routes {
		for _, name := range hostsOf(route) {
			name = strings.ToLower(placeholders.ReplaceKnown(name, ""))
			if strings.Contains(name, "*") {
				n.wildcards = append(n.wildcards, name)
			} else {
				n.exact[name] = true
			}
		}
		for _, handler := range route.Handlers {
			if inner, ok := handler.(*caddyhttp.Subroute); ok {
				n.add(inner.Routes, placeholders)
			}
		}
	}
}

func (n *hostNames) match(host string) bool {
	return n.exact[host] || slices.ContainsFunc(n.wildcards, func(name string) bool { return certmagic.MatchWildcard(host, name) })
}

// hostsOf returns what a route's own host matchers name.
func hostsOf(route caddyhttp.Route) (hosts []string) {
	for _, matcher := range slices.Concat(route.MatcherSets...) {
		if names, ok := matcher.(*caddyhttp.MatchHost); ok {
			hosts = append(hosts, *names...)
		}
	}
	return hosts
}

// DoubledSites returns the sites in which one handler of type H follows another.
// Those in different handle blocks, or for different hosts, never see the same request.
func DoubledSites[H caddyhttp.MiddlewareHandler](server *caddyhttp.Server) []string {
	return doubledSites[H](server.Routes, strings.Join(server.Listen, " "), false)
}

func doubledSites[H caddyhttp.MiddlewareHandler](routes caddyhttp.RouteList, site string, hasOne bool) (sites []string) {
	for _, route := range routes {
		site, follows := site, hasOne
		hosts := hostsOf(route)
		if len(hosts) > 0 {
			site = hosts[0]
		}
		for _, handler := range route.Handlers {
			switch handler := handler.(type) {
			case *caddyhttp.Subroute:
				sites = append(sites, doubledSites[H](handler.Routes, site, follows)...)
			case H:
				if follows {
					sites = append(sites, site)
				}
				follows = true
			}
		}
		if len(hosts) == 0 && route.Group == "" {
			hasOne = follows
		}
	}
	return sites
}

// EncoderFor returns the encode handler that the routes have for a request, or nil.
func (s *Site) EncoderFor(r *http.Request) *encode.Encode { return encoderFor(s.server.Routes, r) }

func encoderFor(routes caddyhttp.RouteList, r *http.Request) *encode.Encode {
	var taken []string // groups
	for _, route := range routes {
		if route.Group != "" && slices.Contains(taken, route.Group) {
			continue
		}
		if matches, _ := route.MatcherSets.AnyMatchWithError(r); !matches {
			continue
		}
		taken = append(taken, route.Group)
		for _, handler := range route.Handlers {
			switch handler := handler.(type) {
			case *encode.Encode:
				return handler
			case *caddyhttp.Subroute:
				if found := encoderFor(handler.Routes, r); found != nil {
					return found
				}
			}
		}
		if route.Terminal {
			break
		}
	}
	return nil
}
