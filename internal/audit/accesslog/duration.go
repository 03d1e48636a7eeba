package accesslog

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/httpstatus"
)

// maxSeconds is about a day. A larger number is something else, such as a Unix time.
const maxSeconds = 100_000

// minNanoseconds is less than any request takes.
const minNanoseconds = 5_000

// A durationParser reads the field "duration", whose unit depends on the server and on Caddy's duration_format.
type durationParser struct {
	unit time.Duration // of whole numbers, as earlier lines have shown it; 0 stands for nanoseconds
}

// parse returns zero for text that it cannot read.
func (p *durationParser) parse(text string) time.Duration {
	switch {
	case strings.HasSuffix(text, "s"):
		d, _ := time.ParseDuration(text)
		return max(d, 0)
	case strings.Contains(text, "."), strings.Contains(text, "e"):
		p.unit = time.Second
		return parseSeconds(text)
	}
	n := time.Duration(wholeNumber(text))
	if p.unit == 0 && 0 < n && n < minNanoseconds {
		p.unit = time.Millisecond
	}
	if p.unit == 0 || n > maxSeconds*time.Second/p.unit {
		return n
	}
	return n * p.unit
}

// parseSeconds returns zero for text that it cannot read.
func parseSeconds(text string) time.Duration {
	if text == "" {
		return 0
	}
	seconds, _ := strconv.ParseFloat(text, 64)
	if 0 < seconds && seconds < maxSeconds {
		return time.Duration(math.Round(seconds * 1e9))
	}
	return 0
}

// sumSeconds reads nginx's $upstream_response_time, which has a number for each server that it tried.
func sumSeconds(list string) (sum time.Duration) {
	for text := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' || c == ':' || c == ' ' }) {
		sum += parseSeconds(text)
	}
	return sum
}

// statusTraefikHeldOpen stands for the status 0, which Traefik logs for a WebSocket and for a stream that its client ends.
const statusTraefikHeldOpen = http.StatusSwitchingProtocols

// longestPage is how long nginx and most load balancers wait for an answer by default. A success that took longer was a stream.
const longestPage = time.Minute

// otherAppTime prefers the upstream's time to the whole request's, which includes a slow client's.
func (p *parser) otherAppTime(f *fields, status int) (d time.Duration, logged bool) {
	switch {
	case f.has(fieldUpstreamSeconds) && (f.text[fieldUpstreamSeconds] != "" || status != httpstatus.ClientLeft):
		return sumSeconds(f.text[fieldUpstreamSeconds]), true
	case f.has(fieldSeconds):
		return parseSeconds(f.text[fieldSeconds]), true
	case f.has(fieldMilliseconds): // where Envoy has no upstream's time, its duration is in the same unit
		return parseSeconds(cmp.Or(f.text[fieldMilliseconds], f.text[fieldDuration]) + "e-3"), true
	case f.has(fieldNanoseconds):
		return time.Duration(wholeNumber(f.text[fieldNanoseconds])), true
	}
	return p.durations.parse(f.text[fieldDuration]), f.has(fieldDuration)
}

// trailingAppTime finds a duration among the fields that follow the User-Agent in a combined line: nginx's,
// with three decimals and perhaps a name, or Traefik's "12ms". It passes over quoted fields without a name, which
// a client may have written, and over whole numbers, which may be anything.
func trailingAppTime(rest string) (d time.Duration, logged bool) {
	for rest != "" {
		var name, value string
		name, value, rest = cutTrailingField(rest)
		switch name {
		case "urt", "upstream_response_time", "upstream_time":
			return cmp.Or(sumSeconds(value), d), true
		case "rt", "request_time":
			d, logged = parseSeconds(value), true
		case "":
			if !logged {
				d, logged = parseUnnamedDuration(value)
			}
		}
	}
	return d, logged
}

// cutTrailingField cuts off value, name=value or name="value". A quoted field without a name gives no value.
func cutTrailingField(s string) (name, value, rest string) {
	field, rest, _ := strings.Cut(s, " ")
	if start, _, isQuoted := strings.Cut(field, `"`); isQuoted {
		value, rest, _ = cutQuoted(s[len(start)+1:])
		if start == "" {
			return "", "", rest
		}
		return strings.TrimSuffix(start, "="), value, rest
	}
	if name, value, hasName := strings.Cut(field, "="); hasName {
		return name, value, rest
	}
	return "", field, rest
}

func parseUnnamedDuration(text string) (d time.Duration, ok bool) {
	if milliseconds, ok := strings.CutSuffix(text, "ms"); ok && isNumber(milliseconds) {
		return parseSeconds(milliseconds + "e-3"), true
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) == 3 && isNumber(fraction) && isNumber(whole) && wholeNumber(whole) < maxSeconds {
		return parseSeconds(text), true
	}
	return 0, false
}

func isNumber(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// isHeldOpen reports whether the response lasts as long as the client stays, with no work for
// the application: a WebSocket, an event stream, or the tarpit, whose refusal alone has the status 200.
func (e *Entry) isHeldOpen() bool {
	isTarpit := e.Refused && e.Status == http.StatusOK
	isUntypedStream := e.Format == Brief && e.ContentType == "" && e.Status == http.StatusOK && e.AppTime > longestPage
	isStream := isUntypedStream || strings.HasPrefix(e.ContentType, "text/event-stream")
	return isTarpit || isStream || e.Status == http.StatusSwitchingProtocols
}
