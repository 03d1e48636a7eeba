package accesslog

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	envoyLine = `[2026-03-02T12:00:00.000Z] "GET /a?b HTTP/1.1" 200 - 0 512 900 250 "192.0.2.1,10.0.0.2" "GPTBot/1.2" "0a1b" "example.com" "10.0.0.7:80"`
	elbFields = `2026-03-02T12:00:00.000000Z app/web/50dc 192.0.2.1:2817 10.0.0.7:80 0.001 0.250 0.000 200 200 34 512 ` +
		`"GET https://example.com:443/a?b HTTP/1.1" "GPTBot/1.2" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2`
	albLine = "h2 " + elbFields + ` arn:aws:elasticloadbalancing:eu-west-1:1:targetgroup/a/73e2 "Root=1-5" "example.com" "-" 0`
)

var (
	proxyEntry = with(combinedAt("example.com"), func(e *Entry) { e.AppTime, e.HasAppTime = 250*ms, true })
	urlEntry   = with(proxyEntry, func(e *Entry) { e.Host, e.URI, e.TLS = "example.com:443", "https://example.com:443/a?b", true })
	envoyEntry = with(proxyEntry, func(e *Entry) {
		e.Client, e.Peer, e.Header = netip.Addr{}, netip.Addr{}, []HeaderField{{"X-Forwarded-For", "192.0.2.1,10.0.0.2"}}
	})
)

// proxyLines follow each product's documentation.
var proxyLines = []sampleLine{
	{"Envoy", envoyLine, envoyEntry},
	{"Envoy without an answer", strings.Replace(envoyLine, "200 - 0 512 900 250", "0 DC 0 512 250 -", 1), with(envoyEntry, func(e *Entry) { e.Status = 0 })},
	{"Emissary", "ACCESS " + envoyLine, envoyEntry},
	{
		"Istio", `[2026-03-02T12:00:00.000Z] "GET /a?b HTTP/2" 200 - via_upstream - "-" 0 512 900 250 "-" "GPTBot/1.2" "0a1b" "example.com" ` +
			`"10.0.0.7:80" outbound|80||web.default.svc.cluster.local 10.0.0.3:41 10.0.0.3:8443 192.0.2.1:5123 example.com -`,
		proxyEntry,
	},
	{
		"Envoy Gateway", `{":authority":"example.com","bytes_sent":512,"downstream_remote_address":"192.0.2.1:5123","duration":900,"method":"GET","response_code":200,` +
			`"start_time":"2026-03-02T12:00:00.000Z","user-agent":"GPTBot/1.2","x-envoy-origin-path":"/a?b","x-envoy-upstream-service-time":"250","x-forwarded-for":null}`,
		proxyEntry,
	},
	{"Application Load Balancer", albLine, urlEntry},
	{
		"Application Load Balancer over IPv6", strings.Replace(albLine, "192.0.2.1", "::1", 1),
		with(urlEntry, func(e *Entry) { e.Client, e.Peer = loopback, loopback }),
	},
	{
		"Application Load Balancer over IPv6 in brackets", strings.Replace(albLine, "192.0.2.1", "[::1]", 1),
		with(urlEntry, func(e *Entry) { e.Client, e.Peer = loopback, loopback }),
	},
	{
		"Application Load Balancer without a target", strings.Replace(albLine, "10.0.0.7:80 0.001 0.250 0.000 200 200", "- -1 -1 -1 503 -", 1),
		with(urlEntry, func(e *Entry) { e.Status, e.AppTime = 503, 0 }),
	},
	{"Classic Load Balancer", strings.Replace(elbFields, "app/web/50dc", "web", 1), urlEntry},
	{
		"CloudFront", "2026-03-02\t12:00:00\tFRA56-P1\t512\t192.0.2.1\tGET\td1.cloudfront.net\t/a\t200\t-\tGPTBot/1.2%20(x)\tb\t-\tMiss\tSOX4==\t" +
			"example.com\thttps\t23\t0.250\t-\tTLSv1.3\tTLS_AES_128_GCM_SHA256\tMiss\tHTTP/2.0",
		with(proxyEntry, func(e *Entry) { e.UserAgent, e.TLS = "GPTBot/1.2 (x)", true }),
	},
	{"CloudFront's heading", "#Fields: date time x-edge-location sc-bytes", Entry{}},
	{
		"Google Cloud", `{"httpRequest":{"latency":"0.250s","remoteIp":"192.0.2.1","requestMethod":"GET","requestUrl":"https://example.com:443/a?b","responseSize":"512",` +
			`"serverIp":"10.0.0.7","status":200,"userAgent":"GPTBot/1.2"},"jsonPayload":{"statusDetails":"response_sent_by_backend"},"severity":"INFO","timestamp":"2026-03-02T12:00:00Z"}`,
		urlEntry,
	},
	{
		"Azure Application Gateway", `{"timeStamp":"2026-03-02T12:00:00+00:00","category":"ApplicationGatewayAccessLog","properties":{"clientIP":"192.0.2.1",` +
			`"httpMethod":"GET","originalRequestUriWithArgs":"\/a?b","requestUri":"\/c","requestQuery":"d","userAgent":"GPTBot\/1.2","httpStatus":200,"sentBytes":512,` +
			`"timeTaken":0.9,"serverResponseLatency":"0.250","originalHost":"example.com","host":"10.0.0.7:80"}}`,
		proxyEntry,
	},
	{
		"Azure Front Door", `{"time":"2026-03-02T12:00:00.0000000Z","category":"FrontDoorAccessLog","properties":{"httpMethod":"GET","requestUri":"https://example.com:443/a?b",` +
			`"responseBytes":"512","userAgent":"GPTBot/1.2","clientIp":"192.0.2.1","socketIp":"192.0.2.1","timeTaken":"0.250","rulesEngineMatchNames":[],"httpStatusCode":"200"}}`,
		urlEntry,
	},
}

func TestProxiesByAnOwnLayout(t *testing.T) {
	const haproxy = `$remote_addr:$port [$time_local] $front $back $tr/$tw/$tc/$duration_ms/$ta $status $bytes_sent $rest {$host|$http_user_agent} "$request"`
	for _, tt := range []struct {
		format, line string
		want         Entry
	}{
		{
			haproxy, `Mar  2 12:00:00 lb haproxy[81]: 192.0.2.1:5123 [02/Mar/2026:12:00:00.000] web~ app/a 0/0/1/250/900 200 512 - - ---- 3/3/1/1/0 0/0 ` +
				`{example.com|GPTBot/1.2} "GET /a?b HTTP/1.1"`,
			proxyEntry,
		},
		{`[$time_iso8601] "$request" $status $flags $received $bytes_sent $took $duration_ms "$remote_addr" "$http_user_agent" "$id" "$host"`, envoyLine, envoyEntry},
	} {
		layout, err := ParseLayout(tt.format)
		testkit.Must(t, err)
		if got, err := (&parser{layout: layout}).parse(tt.line); err != nil || !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v", tt.line, got, err, tt.want)
		}
	}
}

func TestSharedProxyLayouts(t *testing.T) {
	type sample struct {
		Layout, Line, Address, Path string
		Flags                       []string
	}
	for _, row := range testkit.Rows[sample](t, "logs/proxy-layouts.jsonl") {
		var p parser
		if len(row.Flags) > 0 {
			var err error
			p.layout, err = ParseLayout(row.Flags[1])
			testkit.Must(t, err)
		}
		e, err := p.parse(row.Line)
		if err != nil || e.Client.String() != row.Address || e.URI != row.Path || !strings.Contains(e.UserAgent, "GPTBot") {
			t.Errorf("%s: got %+v, %v", row.Layout, e, err)
		}
	}
}
