// Package offline has what check and audit need to judge a request without a running Caddy.
package offline

import (
	"crypto/tls"
	"net/http"
	"net/url"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// Site is what one use of the directive enforces.
type Site struct {
	Options  engine.Options
	Robots   *policy.Version // nil if no file is given
	OwnText  []byte          // what Robots was made from
	Verifier engine.Verifier // may be nil

	HasCapacity bool
}

// Placement is what a Caddy config makes of a request before any rule is asked.
type Placement struct {
	Site    *Site // nil if the request does not reach the handler
	Address clientip.Address
	Origin  urlpath.Origin
	Exempt  bool

	Header  http.Header // as the directive sees it; nil if the config changes no request's headers
	Skipped []string    // the handlers before the directive that could not be run
}

// NewRequest returns a request for a config's routes, without headers, and from a unix socket.
func NewRequest(method, host, target string, https bool) *http.Request {
	u, err := url.ParseRequestURI(target)
	if err != nil {
		u = &url.URL{Path: urlpath.Path(target)}
	}
	r := &http.Request{Method: method, URL: u, RequestURI: target, Host: host, RemoteAddr: "@", Body: http.NoBody}
	r.Proto, r.ProtoMajor, r.ProtoMinor = "HTTP/1.1", 1, 1
	if https {
		r.TLS = &tls.ConnectionState{HandshakeComplete: true, ServerName: urlpath.Host(host)}
	}
	return r
}
