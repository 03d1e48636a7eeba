package accesslog

import (
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	ms        = time.Millisecond
	notLogged = -1
)

func caddyLine(fields string) string { return accessHead + accessJSON + "," + fields + "}" }

func wantAppTime(t *testing.T, p *parser, line string, want time.Duration) {
	t.Helper()
	e, err := p.parse(line)
	if err != nil || e.HasAppTime != (want != notLogged) || e.AppTime != max(want, 0) {
		t.Errorf("%s\ngot %v, %t, %v; want %v", line, e.AppTime, e.HasAppTime, err, want)
	}
}

func TestAppTime(t *testing.T) {
	jsonLine := func(fields string) string {
		return `{"msec":1772452800,"remote_addr":"192.0.2.1","request_uri":"/",` + fields + "}"
	}
	held := caddyLine(`"duration":60.5`)
	for line, want := range map[string]time.Duration{
		accessLine:                    notLogged,
		caddyLine(`"duration":0.25`):  250 * ms,
		caddyLine(`"duration":5e-05`): 50 * time.Microsecond,
		caddyLine(`"duration":2.25,"robots_queue":"waited","robots_waited":2`):                                         250 * ms,
		caddyLine(`"duration":5.001,"robots_queue":"turned_away","robots_waited":5`):                                   0,
		caddyLine(`"duration":0.25,"robots_violation":"disallowed"`):                                                   250 * ms, // under monitor
		strings.Replace(held, `"status":200`, `"status":101`, 1):                                                       0,
		strings.Replace(held, `"Server":["Caddy"]`, `"Content-Type":["text/event-stream"]`, 1):                         0,
		strings.Replace(held, `"Server":["Caddy"]}`, `"Cdn-Cache-Control":["no-store"]},"robots_violation":"trap"`, 1): 0,

		combinedLine:                       notLogged,
		combinedLine + ` 250000`:           notLogged,
		combinedLine + ` "a 9.000 rt=9.0"`: notLogged,
		combinedLine + ` "-" 0.250 0.249`:  250 * ms,
		combinedLine + ` 431 0.250 [web-80] [] 10.0.0.7:80 512 0.249 200 4f2a`: 250 * ms, // ingress-nginx
		combinedLine + ` rt=0.900 uct="0.001" urt="0.100, 0.150"`:              250 * ms,
		combinedLine + ` request_time=0.250 upstream_response_time=-`:          250 * ms,
		combinedLine + ` 7 "web@docker" "http://10.0.0.7:80" 250ms`:            250 * ms, // Traefik

		combinedLine + ` 600.500`: 0, // a stream
		strings.Replace(combinedLine, " 200 ", " 504 ", 1) + ` 600.500`:                 600500 * ms,
		strings.Replace(combinedLine, " 200 ", " 0 ", 1) + ` 7 "web@docker" "-" 9000ms`: 0, // a WebSocket
		strings.Replace(held, `"Server":["Caddy"]`, `"Content-Type":["text/html"]`, 1):  60500 * ms,
		strings.Replace(held, `"status":200`, `"status":0`, 1):                          60500 * ms, // the client left
		jsonLine(`"DownstreamStatus":0,"Duration":9000000000`):                          0,
		jsonLine(`"duration":9000,"x-envoy-upstream-service-time":null`):                9000 * ms,

		jsonLine(`"status":200`):        notLogged,
		jsonLine(`"request_time":0.25`): 250 * ms,
		jsonLine(`"request_time":"9.000","upstream_response_time":"0.100 : 0.150"`):  250 * ms,
		jsonLine(`"request_time":"9.000","upstream_response_time":""`):               0,
		jsonLine(`"request_time":"9.000","upstream_response_time":"-","status":499`): 9000 * ms,
		jsonLine(`"Duration":900000000,"OriginDuration":250000000`):                  250 * ms,
		jsonLine(`"OriginResponseDurationMs":250`):                                   250 * ms,
		jsonLine(`"duration":250,"upstream_service_time":null`):                      250 * ms, // Envoy
		jsonLine(`"request_time":"NaN"`):                                             0,
	} {
		wantAppTime(t, new(parser), line, want)
	}
}

func TestAppTimeInAnOwnLayout(t *testing.T) {
	layout, err := ParseLayout(`$msec $request_time $upstream_response_time $other "$request" "$http_user_agent"`)
	testkit.Must(t, err)
	for times, want := range map[string]time.Duration{"0.900 0.250": 250 * ms, "0.900 0.100, - : 0.150": 250 * ms, "0.900 -": 0} {
		wantAppTime(t, &parser{layout: layout}, "1772452800 "+times+` a b "GET / HTTP/1.1" "x"`, want)
	}
}

func TestEarlierLinesShowTheUnitOfAWholeNumber(t *testing.T) {
	for first, want := range map[string]time.Duration{"0.25": 30_000 * time.Second, "250": 30 * time.Second, "250000": 30_000, "0": 30_000} {
		var p parser
		p.durations.parse(first)
		wantAppTime(t, &p, caddyLine(`"duration":30000`), want)
	}
}

func TestRefusedIsNotSetUnderMonitor(t *testing.T) {
	for answer, want := range map[string]bool{
		`403,"robots_violation":"disallowed"`:                                              true,
		`429,"robots_violation":"crawl_delay"`:                                             true,
		`403,"robots_challenge":"asked"`:                                                   true,
		`410,"robots_violation":"grace","resp_headers":{"Cdn-Cache-Control":["no-store"]}`: true,
		`200,"robots_challenge":"asked"`:                                                   false,
		`502,"robots_violation":"disallowed"`:                                              false,
		`403`:                                                                              false,
	} {
		e, err := new(parser).parse(strings.Replace(accessLine, `"status":200`, `"status":`+answer, 1))
		if err != nil || e.Refused != want {
			t.Errorf("%s: got %t, %v", answer, e.Refused, err)
		}
	}
}
