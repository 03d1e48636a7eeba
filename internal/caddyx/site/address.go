package site

import (
	"errors"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

const (
	proxyWarning = "a peer looks like a proxy but is not in trusted_proxies, so the visitors behind it cannot be told apart; " +
		"if it is yours, add `trusted_proxies static <its ranges>` and `trusted_proxies_strict` to the global servers options, " +
		"or use the PROXY protocol if it sends no headers"
	laxPacingWarning = "crawl_delay is off for requests from trusted proxies, because a client can choose its address: " +
		"add `trusted_proxies_strict` beside trusted_proxies in the global servers options"
	unknownProxiesWarning = "this version of Caddy does not show whether trusted_proxies is set; if it is, " +
		"trap, ban, verify and crawl_delay are off for requests from those proxies until you add `trusted_proxies_strict` beside it"
)

var errLaxProxies = errors.New("with trusted_proxies alone a client can choose its address, and so get anyone banned: " +
	"trap, ban and verify need `trusted_proxies_strict` beside it in the global servers options")

// ClientIP returns Caddy's client_ip, which is invalid on a unix socket.
func ClientIP(r *http.Request) netip.Addr {
	text, _ := caddyhttp.GetVar(r.Context(), caddyhttp.ClientIPVarKey).(string)
	return clientip.Parse(text)
}

func isFromTrustedProxy(r *http.Request) bool {
	trusted, _ := caddyhttp.GetVar(r.Context(), caddyhttp.TrustedProxyVarKey).(bool)
	return trusted
}

// AddressOf returns the client's address, and warns of a proxy that hides it.
func (s *Site) AddressOf(r *http.Request, addressesMatter bool) clientip.Address {
	direct, trustedPeer := clientip.Of(ClientIP(r)), isFromTrustedProxy(r)
	if !direct.Shared() && !trustedPeer && !addressesMatter {
		return direct // nothing below would change it, or warn
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	arrival := clientip.Arrival{
		Client:      direct.IP,
		Peer:        peer.Addr(),
		Forwarded:   clientip.IsForwarded(r.Header),
		TrustedPeer: trustedPeer,
		LaxProxies:  hasLaxProxies(s.server),
	}
	address := arrival.Address()

	untrustedProxy := arrival.Forwarded && !arrival.TrustedPeer
	// A TCP load balancer or a container's port mapping adds no header, and a trusted proxy may stand behind another.
	hiddenProxy := address.Doubt == clientip.Private || address.Doubt == clientip.Cloudflare
	// Any visitor can send a proxy's header, so one sign alone counts only where addresses matter.
	isSure, isLikely := untrustedProxy && hiddenProxy, untrustedProxy || hiddenProxy
	if isSure || (isLikely && addressesMatter) {
		s.warnings.OfRequest(proxyWarning, "peer", address.String())
	}
	return address
}

// hasLaxProxies reports whether, behind a trusted proxy, Caddy takes
// the first entry of X-Forwarded-For, which the client itself can write.
func hasLaxProxies(server *caddyhttp.Server) bool {
	isForwardedFor := func(name string) bool { return strings.EqualFold(name, "X-Forwarded-For") }
	return server.TrustedProxiesStrict == 0 && slices.ContainsFunc(server.ClientIPHeaders, isForwardedFor)
}

// trustedProxiesField is private to Caddy. By the time that handlers load,
// it has emptied the exported field, and it offers no other way to ask.
var trustedProxiesField = "trustedProxies"

// trustsProxies reports whether the server has trusted_proxies, if this version of Caddy lets us know.
func trustsProxies(server *caddyhttp.Server) (trusts, known bool) {
	proxies := reflect.ValueOf(server).Elem().FieldByName(trustedProxiesField)
	if !proxies.IsValid() {
		return false, false
	}
	return !proxies.IsZero() || server.TrustedProxiesUnix, true
}

// CheckProxies stops a config whose options go by an address that a client can choose.
func (s *Site) CheckProxies(punishes, paces bool) error {
	if !hasLaxProxies(s.server) || (!punishes && !paces) {
		return nil
	}
	trusts, known := trustsProxies(s.server)
	switch {
	case !known:
		s.warnings.OfConfig(unknownProxiesWarning)
	case trusts && punishes:
		return errLaxProxies
	case trusts:
		s.warnings.OfConfig(laxPacingWarning)
	}
	return nil
}
