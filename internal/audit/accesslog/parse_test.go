package accesslog

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

const (
	stamp        = "[02/Mar/2026:13:00:00 +0100]"
	combinedTail = stamp + ` "GET /a?b HTTP/1.1" 200 512 "-" "GPTBot/1.2"`
	combinedLine = "192.0.2.1 - - " + combinedTail

	accessJSON = `"request":{"remote_ip":"10.0.0.1","remote_port":"5","client_ip":"192.0.2.1","proto":"HTTP/1.1",` +
		`"method":"GET","host":"Example.com.:8443","uri":"/a?b","headers":{"User-Agent":["GPTBot/1.2"]}},` +
		`"size":512,"status":200,"resp_headers":{"Server":["Caddy"]}`
	accessHead = `{"level":"info","ts":1772452800,"logger":"http.log.access.log0","msg":"handled request",`
	accessLine = accessHead + accessJSON + "}"

	recordJSON = `"client_ip":"192.0.2.1","host":"example.com","method":"GET","uri":"/a?b","user_agent":"GPTBot/1.2",` +
		`"bot":"GPTBot","kind":"ai","operator":"OpenAI","identity":"spoofed","reason":"disallowed","action":"block",` +
		`"group":"*","rule":"Disallow: /a","line":7,"robots_hash":"0123abcd"`
	recordLine = `{"level":"warn","ts":1772452800,"logger":"http.handlers.robots_enforce","msg":"robots violation",` + recordJSON + "}"
)

var (
	client   = netip.MustParseAddr("192.0.2.1")
	loopback = netip.IPv6Loopback()

	combinedEntry = Entry{Format: Brief, Time: noon, Client: client, Peer: client, Method: "GET", URI: "/a?b", UserAgent: "GPTBot/1.2", Status: 200, Size: 512}
	accessEntry   = with(combinedEntry, func(e *Entry) {
		e.Format, e.Host, e.Peer = Caddy, "Example.com.:8443", netip.MustParseAddr("10.0.0.1")
	})
	forwardedEntry = with(combinedEntry, func(e *Entry) {
		e.Client, e.Peer, e.Header = accessEntry.Peer, accessEntry.Peer, []HeaderField{{"X-Forwarded-For", "192.0.2.1, 104.16.0.1"}}
	})
	recordEntry = with(combinedEntry, func(e *Entry) {
		e.Format, e.Host, e.Status, e.Size = Record, "example.com", 0, 0
		e.Violation = Violation{Bot: "GPTBot", Kind: agent.AI, Operator: "OpenAI", Identity: agent.Spoofed, Reason: "disallowed", Group: "*", Rule: "Disallow: /a", Line: 7}
	})
)

func with(e Entry, change func(*Entry)) Entry {
	change(&e)
	return e
}

func combinedAt(host string) Entry {
	return with(combinedEntry, func(e *Entry) { e.Host = host })
}

type sampleLine struct {
	name, line string
	want       Entry
}

var goodLines = slices.Concat(serverLines, proxyLines)

var serverLines = []sampleLine{
	{"combined", combinedLine, combinedEntry},
	{"trailing fields", combinedLine + ` "10.0.2.1:80" 3 1772452800.123 2.75 "1.000"`, combinedEntry},
	{"nginx's main format", combinedLine + ` "x, 198.51.100.1"`, with(combinedEntry, func(e *Entry) { e.Header = []HeaderField{{"X-Forwarded-For", "x, 198.51.100.1"}} })},
	{"address with a port", "192.0.2.1:5000 - - " + combinedTail, combinedEntry},
	{"address through NAT64", "64:ff9b::192.0.2.1 - - " + combinedTail, combinedEntry},
	{"name in the address's place", "crawl.example - - " + combinedTail, with(combinedEntry, func(e *Entry) { e.Client, e.Peer = netip.Addr{}, netip.Addr{} })},
	{"virtual host", "WWW.example.com:443 " + combinedLine, with(combinedEntry, func(e *Entry) { e.Host = "WWW.example.com:443" })},
	{"virtual host that is an address", "10.0.0.5:80 " + combinedLine, combinedAt("10.0.0.5:80")},
	{"virtual host that is an address without a port", "198.51.100.5 " + combinedLine, combinedAt("198.51.100.5")},
	{"lighttpd", "192.0.2.1 example.com - " + combinedTail, combinedAt("example.com")},
	{"lighttpd with a user", "192.0.2.1 example.com:81 me " + combinedTail, combinedAt("example.com:81")},
	{"lighttpd asked by address", "192.0.2.1 198.51.100.5 - " + combinedTail, combinedAt("198.51.100.5")},
	{"proxy after the address", "192.0.2.1 10.0.0.1 - - " + combinedTail, combinedEntry},
	{"Cloudflare after the address", "192.0.2.1 104.16.0.1 - - " + combinedTail, combinedEntry},
	{"proxy in brackets", "192.0.2.1 (10.0.0.1) - - " + combinedTail, combinedEntry},
	{"clients in brackets", "10.0.0.1 (192.0.2.1, 104.16.0.1) - - " + combinedTail, forwardedEntry},
	{"nobody in brackets", "192.0.2.1 (-) - - " + combinedTail, combinedEntry},
	{"user in brackets", "192.0.2.1 - a (192.0.2.2) " + combinedTail, combinedEntry},
	{"virtual host in brackets", `["example.com"] ` + combinedLine, combinedAt("example.com")},
	{"virtual host in quotes", `"example.com" ` + combinedLine, combinedAt("example.com")},
	{"line in quotes", `"example.com ` + combinedLine + `"`, combinedAt("example.com")},
	{
		"Traefik behind two proxies", `{"ClientAddr":"10.0.0.1:4000","ClientHost":"192.0.2.1, 104.16.0.1","DownstreamContentSize":512,"DownstreamStatus":200,` +
			`"RequestPath":"/a?b","StartUTC":"2026-03-02T12:00:00Z","request_User-Agent":"GPTBot/1.2"}`,
		forwardedEntry,
	},
	{"nothing forwarded", "- " + combinedLine, combinedEntry},
	{"leading time", "2026-03-02T12:00:00.123456789Z " + combinedLine, combinedEntry},
	{"leading Unix time", "1772452800.123 " + combinedLine, combinedEntry},
	{"leading time and virtual host", "2026-03-02 12:00:00 example.com " + combinedLine, combinedAt("example.com")},
	{"user that imitates a prefix", "192.0.2.1 - a | 192.0.2.2 - - " + combinedTail, combinedEntry},
	{"ident", "192.0.2.1 me me " + combinedTail, combinedEntry},
	{"forwarded list", "192.0.2.1, 10.0.0.1 - - " + combinedTail, combinedEntry},
	{"empty user", `192.0.2.1 - "" ` + combinedTail, combinedEntry},
	{"user that imitates fields", `192.0.2.1 - a b [01/Jan/2000:00:00:00 +0000] \"GET ` + combinedTail, combinedEntry},
	{"user that imitates JSON", `192.0.2.1 - {\"msg\":1} ` + combinedTail, combinedEntry},
	{"nginx ISO time", strings.Replace(combinedLine, stamp, "[2026-03-02T13:00:00+01:00]", 1), combinedEntry},
	{
		"escapes", `::1 - - ` + stamp + ` "GET /caf\xC3\xa9 x HTTP/2.0" 304 - "\"\\" "\"a\x22\t\q\\"`,
		Entry{Format: Brief, Time: noon, Client: loopback, Peer: loopback, Method: "GET", URI: "/café x", Header: []HeaderField{{"Referer", `"\`}}, UserAgent: "\"a\"\t\\q\\", Status: 304},
	},
	{
		"HTTP/0.9 without a User-Agent", `::1 - - ` + stamp + ` "GET /" 200 1 "-" "-"`,
		Entry{Format: Brief, Time: noon, Client: loopback, Peer: loopback, Method: "GET", URI: "/", Status: 200, Size: 1},
	},
	{"TLS on a plain port", `::1 - - ` + stamp + ` "\x16\x03\x01" 400 484 "-" "-"`, Entry{Format: NotHTTP}},
	{"idle connection", `::1 - - ` + stamp + ` "-" 408 0 "-" "-"`, Entry{Format: NotHTTP}},

	{"access", accessLine, accessEntry},
	{"access from journalctl", "Mar 02 12:00:00 web caddy[71]: " + accessLine, accessEntry},
	{"access on the console", "2026/03/02 12:00:00.000\tINFO\thttp.log.access\thandled request\t{" + accessJSON + "}", accessEntry},
	{"access in colour", "1.7724528e+09\t\x1b[34mINFO\x1b[0m\thttp.log.access.log0\tNOP\t{" + accessJSON + "}", accessEntry},
	{"appended field of another type", accessHead + accessJSON + `,"line":"x"}`, accessEntry},
	{"marked", accessHead + accessJSON + `,"robots_violation":"trap"}`, with(accessEntry, func(e *Entry) { e.Violation.Reason = "trap" })},
	{
		"marked with the rule", accessHead + accessJSON + `,"robots_violation":"trap","robots_group":"*","robots_rule":"Disallow: /a","robots_line":7,"line":9}`,
		with(accessEntry, func(e *Entry) { e.Violation = Violation{Reason: "trap", Group: "*", Rule: "Disallow: /a", Line: 7} }),
	},
	{"marked as grace", accessHead + accessJSON + `,"robots_violation":"grace"}`, with(accessEntry, func(e *Entry) { e.Violation.Grace = true })},
	{
		"API call", strings.Replace(accessLine, `"headers":{`, `"headers":{"Authorization":["REDACTED"],"X-Api-Key":["k"],"Accept":["a","b"],`, 1),
		with(accessEntry, func(e *Entry) {
			e.Header = []HeaderField{{"Authorization", "REDACTED"}, {"X-Api-Key", "k"}, {"Accept", "a"}, {"Accept", "b"}}
		}),
	},
	{
		"TLS, type and challenge", strings.NewReplacer(`"proto"`, `"tls":{"version":772},"proto"`, `"Server":["Caddy"]}`, `"Content-Type":["text/html"]},"robots_challenge":"asked"`).Replace(accessLine),
		with(accessEntry, func(e *Entry) { e.TLS, e.ContentType, e.Challenge = true, "text/html", "asked" }),
	},
	{"appended fields with our names", accessHead + `"host":"a",` + accessJSON + `,"uri":"/b","user_agent":"c"}`, accessEntry},

	{
		"nginx's JSON with a request line", `{"time":"x","time_iso8601":"2026-03-02T12:00:00+00:00","remote_addr":"192.0.2.1","request":"GET /a?b HTTP/1.1",` +
			`"uri":"/index.php","request_id":"01","status":200,"bytes_sent":700,"body_bytes_sent":"512","http_referer":"","http_user_agent":"GPTBot/1.2"}`,
		combinedEntry,
	},
	{
		"JSON with path, query and headers", `{"msec":"1772452800.000","remote_addr":"192.0.2.1","uri":"/a","args":"b","status":200,"size":512,` +
			`"http_user_agent":"GPTBot/1.2","http_sec_fetch_dest":"document","request_Accept":"*/*","http_range":"-"}`,
		with(combinedEntry, func(e *Entry) { e.Header = []HeaderField{{"Sec-Fetch-Dest", "document"}, {"Accept", "*/*"}} }),
	},
	{
		"Nginx Proxy Manager", stamp + ` HIT - 200 - GET https example.com "/a?b" [Client 192.0.2.1] [Length 512] [Gzip 2.1] [Sent-to app] "GPTBot/1.2" "-"`,
		with(combinedAt("example.com"), func(e *Entry) { e.TLS = true }),
	},
	{"request to the admin API", `{"ts":1,"logger":"admin.api","msg":"received request","method":"GET","uri":"/config/","remote_ip":"::1"}`, Entry{}},

	{"record", recordLine, recordEntry},
	{"record on the console", "2026/03/02 12:00:00.000\t\x1b[33mWARN\x1b[0m\thttp.handlers.robots_enforce\trobots violation\t{" + recordJSON + "}", recordEntry},
	{"record under another message_key", strings.Replace(recordLine, `"msg"`, `"message"`, 1), recordEntry},
	{"record of grace", strings.TrimSuffix(recordLine, "}") + `,"grace":true}`, with(recordEntry, func(e *Entry) { e.Violation.Grace = true })},

	{"runtime message", `{"level":"info","ts":1772452800.5,"msg":"serving","status":"ok"}`, Entry{}},
	{"runtime message on the console", "2026/03/02 12:00:00.000\tINFO\tserving initial configuration", Entry{}},
	{"another message of the handler", `{"ts":1,"logger":"http.handlers.robots_enforce","msg":"banned","bot":"x","uri":"/"}`, Entry{FromHandler: true}},
	{"error line", `{"level":"error","ts":1772452800,"logger":"http.log.error.log0","msg":"dial tcp: refused",` + accessJSON + "}", Entry{}},
}

func TestParse(t *testing.T) {
	for _, tt := range goodLines {
		t.Run(tt.name, func(t *testing.T) {
			got, err := new(parser).parse(tt.line)
			if err != nil || !reflect.DeepEqual(got, tt.want) {
				t.Errorf("got  %+v, %v\nwant %+v", got, err, tt.want)
			}
		})
	}
}

func TestLinesBehindAPrefix(t *testing.T) {
	for prefix, tab := range map[string]string{
		"2026-03-02T12:00:00.123456789Z stdout F ":                       "\t",
		"<190>1 2026-03-02T12:00:00Z web nginx 77 - - ":                  "\t",
		`<190>1 2026-03-02T12:00:00Z web nginx 77 - [meta x] `:           "\t",
		"<190>Mar  2 12:00:00 web nginx: ":                               "\t",
		"[pod/web-1/nginx] ":                                             "\t",
		"/var/log/nginx/a.log:":                                          "\t",
		"access.log.1:":                                                  "\t",
		"web-1  | ":                                                      "\t",
		"web-1  | 2026-03-02T12:00:00.123456789Z ":                       "\t",
		"2026-03-02T12:00:00.123456789Z ":                                "\t",
		"Mar 02 12:00:00 web caddy[71]: ":                                "        ",
		"2026-03-02T13:00:00+01:00 web caddy[71]: ":                      "\t",
		"Mon 2026-03-02 12:00:00 UTC web nginx[81]: ":                    "\t",
		"Mon 2026-03-02 15:00:00 +03 web a@1.service[81]: ":              "\t",
		"1772452800.000000 web nginx[81]: ":                              "\t",
		"[   12.345678] web nginx[81]: ":                                 "\t",
		"[   12.345678 <    0.000123 >] web nginx[81]: ":                 "\t",
		"Mar 02 12:00:00 nginx[81]: ":                                    "\t",
		"web.1.k3v9x0c2m1ab@node-1    | ":                                "\t",
		"2026-03-02T12:00:00.123456789Z web.1.k3v9x0c2m1ab@node-1    | ": "\t",
		"\x1b[36mweb-1  | \x1b[0m":                                       "\t",
		"\x1b[33;1mweb_1  |\x1b[0m ":                                     "\t",
		"web-687cf57f46-dx6v7 nginx ":                                    "\t",
		"default web-0 nginx ":                                           "\t",
		"default/web-0[nginx]: ":                                         "\t",
		"2026-03-02T12:00:00.000000+00:00 ecs/web/0a1b2c ":               "\t",
		"2026-03-02T12:00:00.000000+00:00 app[web.1]: ":                  "\t",
		"2026-03-02T12:00:00Z app[148e21] ams [info]":                    "\t",
		"MESSAGE=":                    "\t",
		"Mar  2 12:00:00 web nginx: ": "#011",
	} {
		for _, tt := range goodLines {
			if strings.HasPrefix(tt.name, "leading") || strings.HasSuffix(tt.name, "journalctl") {
				continue // it has a prefix already
			}
			if tt.name == "nothing forwarded" && strings.HasSuffix(prefix, " nginx ") {
				continue // stern's words and its dash are a host, a client's name and an ident
			}
			line := prefix + strings.ReplaceAll(tt.line, "\t", tab)
			got, err := new(parser).parse(line)
			got.Time = got.Time.Truncate(time.Second) // a line that starts with its time may take the prefix's
			if err != nil || !reflect.DeepEqual(got, tt.want) {
				t.Errorf("%s\ngot  %+v, %v\nwant %+v", line, got, err, tt.want)
			}
		}
	}
}

func TestLinesInAnEnvelope(t *testing.T) {
	for _, envelope := range []string{`{"log":%s,"stream":"stdout","time":"2026-03-02T10:00:00.1Z"}`, `{"_PID":"7","MESSAGE":%s}`, `{"textPayload":%s,"severity":"INFO"}`, `%s`} {
		for _, tt := range goodLines {
			quoted, err := json.Marshal(tt.line + "\n")
			testkit.Must(t, err)
			line := fmt.Sprintf(envelope, quoted)
			if got, err := new(parser).parse(line); err != nil || !reflect.DeepEqual(got, tt.want) {
				t.Errorf("%s\ngot  %+v, %v\nwant %+v", line, got, err, tt.want)
			}
		}
	}
}

func TestJournalsMessageAsBytes(t *testing.T) {
	line := `{"MESSAGE":` + strings.ReplaceAll(fmt.Sprintf("%d", []byte(combinedLine)), " ", ", ") + "}"
	if got, err := new(parser).parse(line); err != nil || !reflect.DeepEqual(got, combinedEntry) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOwnLayouts(t *testing.T) {
	const tail = `"GET /a?b HTTP/1.1" 200 512 "GPTBot/1.2"`
	for _, tt := range []struct{ format, line string }{
		{`$remote_addr $time_local "$request" $status $body_bytes_sent "$http_user_agent"`, `192.0.2.1 02/Mar/2026:12:00:00 +0000 ` + tail + " more"},
		{`$msec|$upstream_addr|${remote_addr}|$request_uri|$status|$bytes_sent|$http_user_agent`, `a.log:1772452800.000|a:1, b:2|192.0.2.1|/a?b|200|512|GPTBot/1.2`},
		{
			"log_format main '$remote_addr\\t[$time_iso8601] $unknown '\n '\"$request\" $status $body_bytes_sent \"$http_user_agent\"';",
			"192.0.2.1\t[2026-03-02T12:00:00Z] a b " + tail,
		},
		{`$msec "$request" "$http_user_agent"`, combinedLine}, // the known formats are still read
	} {
		layout, err := ParseLayout(tt.format)
		testkit.Must(t, err)
		if got, err := (&parser{layout: layout}).parse(tt.line); err != nil || !reflect.DeepEqual(got, combinedEntry) {
			t.Errorf("%s\ngot %+v, %v", tt.format, got, err)
		}
	}
}

func TestUselessLayoutsSayWhy(t *testing.T) {
	for format, want := range map[string]string{
		`%h %l %u %t "%r"`:               "nginx's variables",
		`"$request" "$http_user_agent"`:  "$time_local",
		`$msec "$http_user_agent"`:       "$request_uri",
		`$msec "$request" $http_referer`: "$http_user_agent",
	} {
		if _, err := ParseLayout(format); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", format, err, want)
		}
	}
}

var badLines = []struct{ line, cause string }{
	{"hello", "not a line of"},
	{"a\tb\tc", "not a line of"},
	{`{"time":"x","request":"GET /"}`, "not a line of"},
	{"a=b - - " + combinedTail, "not a line of"},
	{"192.0.2.300 - - " + combinedTail, "not a line of"},
	{"a b " + combinedLine, "not a line of"},
	{strings.Replace(combinedLine, "512", "lots", 1), "not a line of"},
	{strings.TrimSuffix(combinedLine, `"`), "cut off"},
	{strings.TrimSuffix(combinedLine, ` "-" "GPTBot/1.2"`), "no User-Agent field"},
	{strings.Replace(combinedLine, "Mar", "Mrz", 1), "cannot read the time"},
	{accessLine[:100], "broken JSON"},
	{strings.Replace(accessLine, `"headers"`, `"gone"`, 1), "no User-Agent field"},
	{strings.Replace(accessLine, `"uri"`, `"gone"`, 1), "no request>uri"},
	{strings.Replace(accessLine, `"ts"`, `"gone"`, 1), "time_key"},
	{strings.Replace(accessLine, "1772452800", "1e300", 1), "cannot read the time"},
	{strings.Replace(recordLine, `"ai"`, `"elf"`, 1), "without its kind"},
}

func TestParseNamesTheCause(t *testing.T) {
	for _, tt := range badLines {
		if _, err := new(parser).parse(tt.line); err == nil || !strings.Contains(err.Error(), tt.cause) {
			t.Errorf("%s\ngot %v, want %q", tt.line, err, tt.cause)
		}
	}
}

func TestTimeFormats(t *testing.T) {
	const quarter = 250 * time.Millisecond
	for ts, fraction := range map[string]time.Duration{
		`1772452800.25`:                   quarter, // unix_seconds_float
		`1772452800250.0`:                 quarter, // unix_milli_float
		`1772452800250000000`:             quarter, // unix_nano
		`"2026-03-02T13:00:00.250+0100"`:  quarter, // iso8601
		`"2026-03-02T12:00:00.250Z"`:      quarter,
		`"2026-03-02T12:00:00Z"`:          0,       // rfc3339
		`"2026-03-02T07:00:00.25-05:00"`:  quarter, // rfc3339_nano
		`"2026/03/02 12:00:00"`:           0,       // wall
		`"2026/03/02 12:00:00.250"`:       quarter, // wall_milli
		`"2026/03/02 12:00:00.250000000"`: quarter, // wall_nano
		`"02/Mar/2026:12:00:00 +0000"`:    0,       // common_log
	} {
		for _, line := range []string{
			strings.Replace(accessLine, "1772452800", ts, 1),
			strings.Trim(ts, `"`) + "\tinfo\thttp.log.access\thandled request\t{" + accessJSON + "}",
		} {
			if e, err := new(parser).parse(line); err != nil || !e.Time.Equal(noon.Add(fraction)) {
				t.Errorf("%.60s: got %v, %v", line, e.Time, err)
			}
		}
	}
}

func TestTimeIsTheRequestsArrival(t *testing.T) {
	for duration, want := range map[string]time.Duration{
		`120.5`:       120500 * time.Millisecond,
		`"2m0.5s"`:    120500 * time.Millisecond,
		`"15µs"`:      15 * time.Microsecond,
		`90000000000`: 90 * time.Second,
		`"soon"`:      0,
	} {
		e, err := new(parser).parse(accessHead + accessJSON + `,"duration":` + duration + "}")
		if got := noon.Sub(e.Time); err != nil || got != want {
			t.Errorf("duration %s: got %v, %v; want %v", duration, got, err, want)
		}
	}
}

// FuzzLine feeds its input to the parser as a line, and as the text that a client puts into one.
func FuzzLine(f *testing.F) {
	for _, tt := range goodLines {
		f.Add(tt.line)
	}
	for _, tt := range badLines {
		f.Add(tt.line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p parser
		if e, err := p.parse(text); err == nil && e.IsRequest() {
			if _, err := e.Time.MarshalJSON(); err != nil || e.Size < 0 {
				t.Errorf("unusable entry %+v", e)
			}
		}

		text = "x" + text // a lone "-" means no User-Agent
		quoted, err := json.Marshal(text)
		testkit.Must(t, err)
		escaped := escapeAsApache(text)
		for line, want := range map[string]Entry{
			`192.0.2.1 - ` + escaped + ` ` + stamp + ` "GET /a?b HTTP/1.1" 200 512 "` + escaped + `" "` + escaped + `"`: with(combinedEntry, func(e *Entry) { e.UserAgent, e.Header = text, []HeaderField{{"Referer", text}} }),
			strings.Replace(accessLine, `"GPTBot/1.2"`, string(quoted), 1):                                              with(accessEntry, func(e *Entry) { e.UserAgent = string([]rune(text)) }),
		} {
			if got, err := p.parse(line); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s\ngot  %+v, %v\nwant %+v", line, got, err, want)
			}
		}
	})
}

func escapeAsApache(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			b.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}

func BenchmarkParse(b *testing.B) {
	for name, line := range map[string]string{"combined": combinedLine, "caddy": accessLine, "prefixed": "web-1  | " + combinedLine, "envoy": envoyLine, "alb": albLine} {
		b.Run(name, func(b *testing.B) {
			var p parser
			for b.Loop() {
				if _, err := p.parse(line); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
