package accesslog

import (
	"net/http"
	"strings"
)

// A field is something that a line can say.
type field uint8

const (
	_ field = iota // what an unknown name stands for

	fieldTime
	fieldPeer
	fieldClient
	fieldHost
	fieldMethod
	fieldURI
	fieldPath // without the query
	fieldQuery
	fieldRequestLine
	fieldScheme
	fieldUserAgent
	fieldEncodedUserAgent // with percent signs, as in a URL
	fieldReferer
	fieldForwardedFor
	fieldStatus
	fieldSize
	fieldContentType
	fieldCDNCacheControl // of the answer

	// How long the request took, by unit.
	fieldUpstreamSeconds
	fieldSeconds
	fieldMilliseconds
	fieldNanoseconds
	fieldDuration // in any unit

	// Caddy's own.
	fieldLevel
	fieldLogger
	fieldMessage

	// The handler's.
	fieldMark
	fieldChallenge
	fieldPassed
	fieldAnswer
	fieldQueue
	fieldWaited
	fieldBot
	fieldKind
	fieldOperator
	fieldIdentity
	fieldReason
	fieldGroup
	fieldRule
	fieldLine
	fieldGrace

	// fieldWrapped is the whole line of another log, inside a collector's envelope.
	fieldWrapped

	fieldCount
)

// fieldNames are the JSON keys and nginx variables of each field. Where a line has
// several, the earlier name wins. They are those of Caddy, nginx, Traefik, Cloudflare,
// Envoy and its gateways, and the load balancers of Google Cloud and Azure.
var fieldNames = [fieldCount][]string{
	fieldTime: {
		"ts", "StartUTC", "EdgeStartTimestamp", "start_time", "msec",
		"time_iso8601", "time_local", "time", "timeStamp", "timestamp", "@timestamp",
	},
	fieldPeer:         {"remote_ip", "remote_addr", "ClientAddr", "downstream_remote_address", "socketIp"},
	fieldClient:       {"client_ip", "ClientHost", "ClientIP", "clientIP", "clientIp", "remoteIp"},
	fieldHost:         {"originalHost", "host", "http_host", "RequestHost", "ClientRequestHost", "authority", ":authority", "vhost", "server_name"},
	fieldMethod:       {"method", "request_method", "RequestMethod", "ClientRequestMethod", "requestMethod", "httpMethod"},
	fieldURI:          {"request_uri", "RequestPath", "ClientRequestURI", "x-envoy-origin-path", "requestUrl", "originalRequestUriWithArgs"},
	fieldPath:         {"uri", "path", "url", "ClientRequestPath", "requestUri"},
	fieldQuery:        {"args", "query_string", "request_query", "requestQuery"},
	fieldRequestLine:  {"request"},
	fieldScheme:       {"scheme", "RequestScheme", "ClientRequestScheme"},
	fieldUserAgent:    {"http_user_agent", "request_User-Agent", "ClientRequestUserAgent", "user_agent", "user-agent", "userAgent", "agent"},
	fieldReferer:      {"http_referer", "http_referrer", "ClientRequestReferer", "referer", "referrer"},
	fieldForwardedFor: {"http_x_forwarded_for", "x_forwarded_for", "x-forwarded-for", "proxy_add_x_forwarded_for"},
	fieldStatus:       {"status", "DownstreamStatus", "EdgeResponseStatus", "response_code", "httpStatus", "httpStatusCode"},
	fieldSize:         {"size", "body_bytes_sent", "DownstreamContentSize", "EdgeResponseBytes", "bytes_sent", "bytes", "responseSize", "sentBytes", "responseBytes"},
	fieldContentType:  {"sent_http_content_type", "downstream_Content-Type", "EdgeResponseContentType"},

	fieldUpstreamSeconds: {"upstream_response_time", "upstream_time", "serverResponseLatency"},
	fieldSeconds:         {"request_time", "timeTaken"},
	fieldMilliseconds:    {"OriginResponseDurationMs", "upstream_service_time", "x-envoy-upstream-service-time", "duration_ms"},
	fieldNanoseconds:     {"OriginDuration", "OriginResponseTime", "Duration"},
	fieldDuration:        {"duration", "latency"},

	fieldEncodedUserAgent: {"encoded_user_agent"},

	fieldLevel:   {"level"},
	fieldLogger:  {"logger"},
	fieldMessage: {"msg"},

	fieldMark:      {"robots_violation"},
	fieldChallenge: {"robots_challenge"},
	fieldPassed:    {"robots_passed"},
	fieldAnswer:    {"robots_answer"},
	fieldQueue:     {"robots_queue"},
	fieldWaited:    {"robots_waited"},
	fieldBot:       {"bot"},
	fieldKind:      {"kind"},
	fieldOperator:  {"operator"},
	fieldIdentity:  {"identity"},
	fieldReason:    {"reason"},
	fieldGroup:     {"robots_group", "group"},
	fieldRule:      {"robots_rule", "rule"},
	fieldLine:      {"robots_line", "line"},
	fieldGrace:     {"grace"},

	fieldWrapped: {"log", "MESSAGE", "textPayload", "message"}, // Docker, journalctl -o json, Google Cloud, other collectors
}

// A rankedField is the field that a name stands for. Of two names for one field, the higher rank wins.
type rankedField struct {
	field field
	rank  uint8
}

// topRank is for a value whose place leaves no doubt of what it is.
const topRank = 255

var fieldsByName = func() map[string]rankedField {
	m := map[string]rankedField{}
	for f, names := range fieldNames {
		for i, name := range names {
			m[name] = rankedField{field(f), uint8(len(names) - i)}
		}
	}
	return m
}()

// headerNamed returns the request header that nginx's http_accept or Traefik's request_Accept stands for.
func headerNamed(name string) (header string, ok bool) {
	if header, ok = strings.CutPrefix(name, "http_"); ok {
		return http.CanonicalHeaderKey(strings.ReplaceAll(header, "_", "-")), true
	}
	// nginx's request_length and request_id are no headers.
	header, ok = strings.CutPrefix(name, "request_")
	return header, ok && header == http.CanonicalHeaderKey(header)
}
