// Package site is what the module learns from the Caddy server that it runs in: a request's
// origin and address, the server's routes, and the site's own robots.txt.
package site

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/warnings"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
)

// outsider is where the site's own request seems to come from. Loopback
// might be shown another file, or a private page, which we would then serve to all.
const outsider = "192.0.2.1"

// Site is a Caddy server, as our handlers in it see it. Its requests for robots.txt start
// at the top of the server's routes, because the handlers after ours are not the whole site.
type Site struct {
	ctx      caddy.Context
	server   *caddyhttp.Server
	warnings *warnings.Set
	// trustsNobody is set if the server surely has no trusted_proxies, so that no request need be searched for their headers.
	trustsNobody bool
	names        func() *hostNames
	// proxy is the address of a trusted proxy. It is set before any origin that IsForwarded is returned.
	proxy atomic.Pointer[string]

	// These are used only while the config loads.
	loading  int            // the route that Caddy has come to
	handlers map[string]int // how many of ours each site has
}

// New returns the Site of a server, whose routes need not be complete yet.
func New(ctx caddy.Context, server *caddyhttp.Server, warnings *warnings.Set) *Site {
	trusts, known := trustsProxies(server)
	return &Site{
		ctx:          ctx,
		server:       server,
		warnings:     warnings,
		handlers:     map[string]int{},
		trustsNobody: known && !trusts,
		names:        sync.OnceValue(func() *hostNames { return hostNamesOf(server) }),
	}
}

// OriginOf returns the origin that the visitor sees. It allocates nothing for an ordinary request.
func (s *Site) OriginOf(r *http.Request) urlpath.Origin {
	sawTLS := r.TLS != nil
	if s.trustsNobody {
		return urlpath.NewOrigin(sawTLS, r.Host)
	}
	scheme, host := firstOf(r.Header["X-Forwarded-Proto"]), firstOf(r.Header["X-Forwarded-Host"])
	hasReport := scheme != "" || host != ""
	if !hasReport || !isFromTrustedProxy(r) {
		return urlpath.NewOrigin(sawTLS, r.Host)
	}

	https := sawTLS
	if scheme != "" {
		https = strings.EqualFold(scheme, "https")
	}
	o := urlpath.NewOrigin(https, r.Host).Forwarded(host)
	o.ForwardedScheme = https != sawTLS
	if s.proxy.Load() == nil {
		s.proxy.Store(new(r.RemoteAddr))
	}
	return o
}

// firstOf returns the first item of a header, which is what the proxy nearest to the visitor reports.
func firstOf(values []string) string {
	if len(values) == 0 {
		return ""
	}
	first, _, _ := strings.Cut(values[0], ",")
	return strings.TrimSpace(first)
}

// Ports returns the ports that the server's own origins have.
func (s *Site) Ports() []uint16 {
	ports := []uint16{0}
	for _, addr := range listenAddresses(s.server) {
		isUsual := addr.StartPort == caddyhttp.DefaultHTTPPort || addr.StartPort == caddyhttp.DefaultHTTPSPort
		if port := uint16(addr.StartPort); !isUsual && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// Names implements fetch.Site.
func (s *Site) Names(host string) bool { return s.names().exact[host] }

// Serves reports whether the routes name the host, or a wildcard that covers it.
func (s *Site) Serves(host string) bool { return s.names().match(host) }

// Locate implements fetch.Site. It keeps a catch-all site from answering for a host that lives elsewhere.
func (s *Site) Locate(from urlpath.Origin, u *url.URL) fetch.Place {
	host, server := urlpath.Host(u.Host), s.serverFor(from, u)
	isOurs, hasSameName := server == s.server, host == from.VisibleHost()
	isCatchAll := isOurs && !s.Serves(from.Host)
	switch {
	case isOurs && hasSameName:
		return fetch.SameSite
	case hasSameName, isCatchAll, hostNamesOf(server).match(host):
		return fetch.OtherSite
	}
	return fetch.Elsewhere
}

// Get implements fetch.Site.
func (s *Site) Get(ctx context.Context, w http.ResponseWriter, from urlpath.Origin, u *url.URL) {
	r := &http.Request{
		Method:     http.MethodGet,
		URL:        &url.URL{Path: cmp.Or(u.Path, "/"), RawPath: u.RawPath, RawQuery: u.RawQuery},
		RequestURI: u.RequestURI(),
		Proto:      "HTTP/1.1",
		ProtoMajor: 1,
		ProtoMinor: 1,
		Host:       u.Host,
		Header:     http.Header{"User-Agent": {"Caddy-robots_enforce/1"}, "Accept": {"text/plain, */*"}},
		Body:       http.NoBody,
		RemoteAddr: outsider + ":0",
	}
	server, hasTLS := s.serverFor(from, u), u.Scheme == "https"
	if from.IsForwarded() && server == s.server {
		s.forward(r, from, u)
		hasTLS = from.HTTPS != from.ForwardedScheme
	}
	if hasTLS {
		r.TLS = &tls.ConnectionState{Version: tls.VersionTLS13, HandshakeComplete: true, ServerName: urlpath.Host(r.Host)}
	}
	local := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(LocalPort(server, s.portOf(u)))}
	server.ServeHTTP(w, r.WithContext(context.WithValue(ctx, http.LocalAddrContextKey, local)))
}

// forward makes the request what the trusted proxy would make of an outsider's.
func (s *Site) forward(r *http.Request, from urlpath.Origin, u *url.URL) {
	r.RemoteAddr = *s.proxy.Load()
	for _, name := range slices.Concat(s.server.ClientIPHeaders, []string{"X-Forwarded-For"}) {
		r.Header.Set(name, outsider)
	}
	r.Header.Set("X-Forwarded-Proto", u.Scheme)
	r.Header.Set("X-Forwarded-Host", u.Host)
	if from.ForwardedHost != "" && urlpath.Host(u.Host) == from.VisibleHost() {
		r.Host = from.HostHeader()
	}
}

// serverFor returns the server that listens on the URL's port. Failing that it is
// our own, since a proxy in front may be what turns that port into ours.
func (s *Site) serverFor(from urlpath.Origin, u *url.URL) *caddyhttp.Server {
	home := from.URL("")
	// The port of the origin itself is the client's word, and must not lead to another server.
	isHome := u.Scheme == home.Scheme && u.Host == home.Host
	staysBehindProxy := from.IsForwarded() && urlpath.Host(u.Host) == from.VisibleHost()
	// A unix socket has no port, and the URL's means nothing.
	isOnSocket := LocalPort(s.server, s.portOf(u)) == 0
	port := s.portOf(u)
	if isHome || staysBehindProxy || isOnSocket || ListensOn(s.server, port) {
		return s.server
	}
	for _, server := range s.httpApp().Servers {
		if ListensOn(server, port) {
			return server
		}
	}
	return s.server
}

// LocalPort returns the port on which a request for a port would reach the server, or 0 if that has none.
func LocalPort(server *caddyhttp.Server, asked uint) (port uint) {
	if ListensOn(server, asked) {
		return asked
	}
	for _, addr := range listenAddresses(server) {
		port = cmp.Or(port, addr.StartPort)
	}
	return port
}

func (s *Site) portOf(u *url.URL) uint {
	port, _ := strconv.Atoi(u.Port()) // 0 if there is none
	if u.Scheme == "https" {
		return uint(cmp.Or(port, s.httpApp().HTTPSPort, caddyhttp.DefaultHTTPSPort))
	}
	return uint(cmp.Or(port, s.httpApp().HTTPPort, caddyhttp.DefaultHTTPPort))
}

// httpApp returns the HTTP app, which is there because it is what loaded the handler.
func (s *Site) httpApp() *caddyhttp.App {
	app, _ := s.ctx.App("http")
	return app.(*caddyhttp.App)
}

// ListensOn reports whether the server listens on the port.
func ListensOn(server *caddyhttp.Server, port uint) bool {
	return slices.ContainsFunc(listenAddresses(server), func(addr caddy.NetworkAddress) bool {
		return addr.StartPort <= port && port <= addr.EndPort
	})
}

func listenAddresses(server *caddyhttp.Server) []caddy.NetworkAddress {
	var addrs []caddy.NetworkAddress
	for _, listen := range server.Listen {
		if addr, err := caddy.ParseNetworkAddress(listen); err == nil {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// SkipOwnRequest reports whether a site made the request, and if so keeps it out of the access log.
func SkipOwnRequest(r *http.Request) bool {
	own := fetch.ProbeOf(r.Context()) != nil
	if own {
		caddyhttp.SetVar(r.Context(), caddyhttp.LogSkipVar, true)
	}
	return own
}

var _ fetch.Site = (*Site)(nil)
