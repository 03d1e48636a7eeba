package urlpath

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// maxHost is the longest name that DNS allows.
const maxHost = 253

// Origin is a scheme, host and port as a visitor sees them. Each has a robots.txt of its own.
type Origin struct {
	Host string // of the Host header, as [Host] returns it
	// ForwardedHost is the name and any port in a trusted proxy's X-Forwarded-Host, if they are not
	// those of the Host header. Many proxies let a client write it, so it never takes Host's place.
	ForwardedHost string
	Port          uint16 // 0 for the scheme's usual one
	HTTPS         bool
	// ForwardedScheme is set where HTTPS is what a trusted proxy reports, and not what Caddy sees.
	ForwardedScheme bool
}

// IsForwarded reports whether the origin rests on the word of a trusted proxy.
func (o Origin) IsForwarded() bool { return o.ForwardedScheme || o.ForwardedHost != "" }

// NewOrigin returns the origin that a Host header names. It does not allocate for a header in lower case.
func NewOrigin(https bool, hostHeader string) Origin {
	if isPlainName(hostHeader) {
		return Origin{HTTPS: https, Host: hostHeader}
	}
	name, port := splitHost(hostHeader)
	o := Origin{HTTPS: https, Host: printable.Cut(plainName(name), maxHost)}
	if port == "" {
		return o
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err == nil && uint16(number) != o.usualPort() {
		o.Port = uint16(number)
	}
	return o
}

// isPlainName holds for nearly every real Host header, and is much quicker than taking one apart.
func isPlainName(s string) bool {
	for _, c := range []byte(s) {
		isLower, isDigit := 'a' <= c && c <= 'z', '0' <= c && c <= '9'
		if !isLower && !isDigit && c != '.' && c != '-' {
			return false
		}
	}
	return len(s) <= maxHost && !strings.HasSuffix(s, ".")
}

// Forwarded returns the origin with the host that a trusted proxy reports. It ignores what can be no host.
func (o Origin) Forwarded(host string) Origin {
	reported := NewOrigin(o.HTTPS, host)
	isSame := reported.Host == o.Host && reported.Port == o.Port
	if isSame || !isHost(host) {
		return o
	}
	o.ForwardedHost = strings.ToLower(host)
	return o
}

func isHost(s string) bool {
	const maxLength = maxHost + len(":65535")
	for _, c := range []byte(s) {
		if !isLetterOrDigit(c) && strings.IndexByte("-._:[]", c) < 0 {
			return false
		}
	}
	return s != "" && len(s) <= maxLength
}

func (o Origin) usualPort() uint16 {
	if o.HTTPS {
		return 443
	}
	return 80
}

// VisibleHost returns the name in the visitor's address bar, as [Host] returns it.
func (o Origin) VisibleHost() string {
	if o.ForwardedHost != "" {
		return Host(o.ForwardedHost)
	}
	return o.Host
}

// HostHeader returns the Host header of a request to the origin, as Caddy gets it.
func (o Origin) HostHeader() string {
	header := o.Host
	if strings.Contains(header, ":") {
		header = "[" + header + "]"
	}
	if o.Port != 0 {
		header += ":" + strconv.Itoa(int(o.Port))
	}
	return header
}

// URL returns the address that a visitor has for a path on the origin.
func (o Origin) URL(path string) *url.URL {
	u := &url.URL{Scheme: "http", Host: cmp.Or(o.ForwardedHost, o.HostHeader()), Path: path}
	if o.HTTPS {
		u.Scheme = "https"
	}
	return u
}

// Host returns the one spelling of a Host header: lower case, without port, brackets or final dot.
func Host(header string) string {
	name, _ := splitHost(header)
	return plainName(name)
}

// HostOfURL is [Host] for a whole URL, such as a Referer. It returns "" if that names no host.
func HostOfURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return Host(u.Host)
}

func splitHost(header string) (name, port string) {
	colon := strings.LastIndexByte(header, ':')
	if colon < 0 {
		return header, ""
	}
	name, port = header[:colon], header[colon+1:]
	if strings.Contains(name, ":") && !strings.HasSuffix(name, "]") {
		return header, "" // the colon is part of an IPv6 address
	}
	return name, port
}

func plainName(name string) string {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "["), "]")
	return strings.ToLower(strings.TrimSuffix(name, "."))
}
