package site

import (
	"fmt"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// Name returns a site's address much as a Caddyfile has it. The host is empty if the site takes any.
func Name(host string, server *caddyhttp.Server) string {
	onUsualPort := ListensOn(server, caddyhttp.DefaultHTTPSPort) || ListensOn(server, caddyhttp.DefaultHTTPPort)
	if len(server.Listen) == 0 || (host != "" && onUsualPort) {
		return host
	}
	listen := server.Listen[0]
	return host + listen[max(strings.LastIndexByte(listen, ':'), 0):]
}

// NameNextHandler returns the name of the site whose handler Caddy is provisioning, which a reload
// does not change. Further handlers in one site are told apart by "#2" and so on.
func (s *Site) NameNextHandler() string {
	// Caddy provisions all matchers first, and then the handlers of one route after the other.
	routes := s.server.Routes
	for s.loading < len(routes) && len(routes[s.loading].HandlersRaw) == 0 {
		s.loading++
	}
	var host string
	if s.loading < len(routes) {
		if hosts := hostsOf(routes[s.loading]); len(hosts) > 0 {
			host = hosts[0]
		}
	}
	name := Name(host, s.server)
	s.handlers[name]++
	if n := s.handlers[name]; n > 1 {
		return fmt.Sprintf("%s#%d", name, n)
	}
	return name
}
