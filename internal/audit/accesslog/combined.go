package accesslog

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// parseCombined reads
//
//	[host] address ident user [time] "request" status size "referrer" "user agent" ["forwarded for"] [more]
func (p *parser) parseCombined(e *Entry, line string) error {
	// The client chooses the user name, but cannot put a bare quote in it.
	head, rest, ok := strings.Cut(line, `] "`)
	bracket := strings.LastIndexByte(head, '[')
	if !ok || bracket < 0 {
		return errFormat
	}
	columns, inBrackets := cutBrackets(head[:bracket])
	host, addr, ok := parseHostAndAddress(columns)
	if !ok {
		return errFormat
	}
	request, rest, ok := cutQuoted(rest)
	if !ok {
		return errCutOff
	}
	status, rest, ok := cutNumber(rest)
	if !ok {
		return errFormat
	}
	size, rest, ok := cutNumber(rest)
	isPrefixedEnvoy := !addr.IsValid() && rest != "" && !strings.HasPrefix(rest, ` "`) // three words can pass for a name, ident and user
	if !ok || isPrefixedEnvoy {
		return errFormat
	}
	referer, rest, err := cutHeader(rest)
	if err != nil {
		return err
	}
	userAgent, rest, err := cutHeader(rest)
	if err != nil {
		return err
	}
	t, err := p.times.parse(head[bracket+1:])
	if err != nil {
		return err
	}
	method, uri, ok := parseRequest(unescape(request))
	if !ok {
		*e = Entry{Format: NotHTTP}
		return nil
	}
	*e = Entry{
		Format:    Brief,
		Time:      t,
		Client:    addr,
		Peer:      addr,
		Host:      host,
		Method:    method,
		URI:       uri,
		UserAgent: userAgent,
		Status:    int(status),
		Size:      size,
	}
	if referer != "" {
		e.Header = append(e.Header, HeaderField{"Referer", referer})
	}
	next, _, _ := cutHeader(rest)
	switch {
	case endsInAddress(next): // as in nginx's main format
		e.Header = append(e.Header, HeaderField{"X-Forwarded-For", next})
	case endsInAddress(inBrackets) && clientip.Of(addr).Shared(): // after a public address, they are its proxies
		e.Header = append(e.Header, HeaderField{"X-Forwarded-For", inBrackets})
	}
	if status == 0 && strings.HasSuffix(rest, "ms") {
		e.Status = statusTraefikHeldOpen
	}
	e.AppTime, e.HasAppTime = trailingAppTime(rest)
	return nil
}

// cutHeader reads a space and a quoted header, for which "-" means none.
func cutHeader(s string) (value, rest string, err error) {
	s, ok := strings.CutPrefix(s, ` "`)
	if !ok {
		return "", "", errNoUserAgent
	}
	value, rest, ok = cutQuoted(s)
	if !ok {
		return "", "", errCutOff
	}
	if value == "-" {
		return "", rest, nil
	}
	return unescape(value), rest, nil
}

func endsInAddress(list string) bool {
	if list == "" {
		return false
	}
	_, err := netip.ParseAddr(list[strings.LastIndexAny(list, ", ")+1:])
	return err == nil
}

// parseRequest reads a request line. Servers log whatever arrived in its place, such as a TLS handshake.
func parseRequest(s string) (method, uri string, ok bool) {
	method, uri, _ = strings.Cut(s, " ")
	if i := strings.LastIndexByte(uri, ' '); i >= 0 && strings.HasPrefix(uri[i:], " HTTP/") {
		return method, uri[:i], method != "" && i > 0
	}
	return method, uri, method == "GET" && strings.HasPrefix(uri, "/") // HTTP/0.9
}

// cutNumber reads a space and a number, for which "-" means zero.
func cutNumber(s string) (n int64, rest string, ok bool) {
	s, ok = strings.CutPrefix(s, " ")
	field, _, _ := strings.Cut(s, " ")
	if field == "-" {
		return 0, s[1:], ok
	}
	u, err := strconv.ParseUint(field, 10, 48)
	return int64(u), s[len(field):], ok && err == nil
}

// cutQuoted cuts s around its first quote that is not escaped.
func cutQuoted(s string) (field, rest string, ok bool) {
	for end := 0; ; end++ {
		i := strings.IndexByte(s[end:], '"')
		if i < 0 {
			return "", "", false
		}
		end += i
		backslashes := 0
		for backslashes < end && s[end-backslashes-1] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return s[:end], s[end+1:], true
		}
	}
}

// unescape undoes Apache's and nginx's escapes, which are a subset of Go's.
func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var text []byte
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return string(append(text, s...))
		}
		text = append(text, s[:i]...)
		char, multibyte, tail, err := strconv.UnquoteChar(s[i:], '"')
		if err != nil || multibyte {
			char, tail = '\\', s[i+1:]
		}
		text, s = append(text, byte(char)), tail
	}
}
