package accesslog

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// hostName is a name with a letter in it, and perhaps a port. nginx calls its default server "_".
var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z_][\w.-]*(?::\d+)?$`)

// parseHostAndAddress reads what precedes the time in a combined line:
//
//	[host] address ident user
//	address proxy ident user
//	address host user          (lighttpd)
func parseHostAndAddress(s string) (host string, addr netip.Addr, ok bool) {
	columns, hasIdent := cutIdentAndUser(s)
	columns, _, _ = strings.Cut(columns, ",") // X-Forwarded-For in the address's place
	first, second, isPair := strings.Cut(columns, " ")
	if !isPair {
		addr = parseAddress(first)
		return "", addr, addr.IsValid() || isAddressPlaceholder(first)
	}

	if _, err := netip.ParseAddr(first); err != nil {
		addr = parseAddress(second)
		if name := strings.Trim(first, `["]`); hostName.MatchString(name) { // as OpenLiteSpeed writes it
			first = name
		}
		return hostOf(first), addr, isHost(first) && (addr.IsValid() || isAddressPlaceholder(second))
	}
	secondAddr := parseAddress(second)
	switch {
	case !hasIdent || !secondAddr.IsValid():
		return hostOf(second), parseAddress(first), isHost(second)
	case clientip.Of(secondAddr).Shared():
		return "", parseAddress(first), true
	}
	return first, secondAddr, true
}

// cutBrackets takes the addresses out of "address (address, address) ident user".
func cutBrackets(s string) (rest, inBrackets string) {
	before, after, found := strings.Cut(s, " (")
	if !found || strings.Contains(before, " - ") { // the client chooses the user
		return s, ""
	}
	inBrackets, after, _ = strings.Cut(after, ")")
	return before + after, inBrackets
}

// cutIdentAndUser returns what is left, or "" if there are too few fields.
func cutIdentAndUser(s string) (rest string, hasIdent bool) {
	if rest, user, ok := strings.Cut(s, " - "); ok {
		return rest, user != ""
	}
	// An ident is logged, which is rare, or lighttpd has a user.
	fields := strings.Fields(s)
	switch {
	case len(fields) < 3:
		return "", false
	case len(fields) == 3 && strings.Contains(fields[1], "."):
		return fields[0] + " " + fields[1], false
	}
	return strings.Join(fields[:len(fields)-2], " "), true
}

// isAddressPlaceholder reports whether a server writes this in place of an address. Apache can log names.
func isAddressPlaceholder(field string) bool {
	isName := hostName.MatchString(field) && !strings.Contains(field, ":")
	return isName || field == "-" || field == "unix:"
}

func isHost(field string) bool {
	return field == "-" || parseAddress(field).IsValid() || hostName.MatchString(field)
}

func hostOf(field string) string {
	if field == "-" {
		return ""
	}
	return field
}

// parseAddress reads an IP address with or without a port. The result is invalid for anything else.
func parseAddress(text string) netip.Addr {
	if addr := clientip.Parse(strings.Trim(text, "[]")); addr.IsValid() {
		return addr
	}
	withPort, _ := netip.ParseAddrPort(text)
	return clientip.Canonical(withPort.Addr())
}
