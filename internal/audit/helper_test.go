package audit

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/probe"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	gptBot    = "Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)"
	googlebot = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
	python    = "python-requests/2.32.3"
	firefox   = "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0"

	robotsText = "User-agent: *\nDisallow: /private/\nDisallow: /search\n"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// A hit is a request, which can be written as a line of each log.
type hit struct {
	agent, uri  string
	addr, host  string        // have defaults
	at          time.Duration // after noon
	status      int           // 200
	headers     string        // more JSON members
	took        time.Duration
	contentType string
	challenge   string
	fields      string // more JSON members of the line

	// What the handler made of it.
	reason, rule, identity string
	grace                  bool
}

func (h hit) filled() hit {
	h.addr, h.host, h.status = cmp.Or(h.addr, "192.0.2.1"), cmp.Or(h.host, "example.com"), cmp.Or(h.status, 200)
	return h
}

func (h hit) combined() string {
	h = h.filled()
	return fmt.Sprintf("%s - - [%s] %q %d 100 \"-\" %q\n",
		h.addr, noon.Add(h.at).Format("02/Jan/2006:15:04:05 -0700"), "GET "+h.uri+" HTTP/1.1", h.status, h.agent)
}

// access is a line of Caddy's log with the handler's mark.
func (h hit) access() string {
	h = h.filled()
	mark := h.fields
	if h.grace {
		h.reason = "grace"
	}
	if h.reason != "" {
		mark += fmt.Sprintf(`,"robots_violation":%q`, h.reason)
	}
	mark += fmt.Sprintf(`,"duration":%f,"resp_headers":{"Content-Type":[%q]},"robots_challenge":%q`, h.took.Seconds(), h.contentType, h.challenge)
	return fmt.Sprintf(`{"ts":%d,"logger":"http.log.access","request":{"client_ip":%q,"method":"GET","host":%q,"uri":%q,`+
		`"headers":{"User-Agent":[%q]%s}},"size":100,"status":%d%s}`+"\n",
		noon.Add(h.at+h.took).UnixMilli(), h.addr, h.host, h.uri, h.agent, h.headers, h.status, mark)
}

func (h hit) unmarked() string {
	h.reason, h.grace = "", false
	return h.access()
}

// record is empty for a request that passed.
func (h hit) record() string {
	if h = h.filled(); h.reason == "" {
		return ""
	}
	h.uri = strings.TrimPrefix(h.uri, "http://example.com")
	c := testPolicy.Identify(h.agent)
	return fmt.Sprintf(`{"ts":%d,"msg":"robots violation","client_ip":%q,"host":%q,"method":"GET","uri":%q,"user_agent":%q,`+
		`"bot":%q,"kind":%q,"operator":%q,"identity":%q,"reason":%q,"group":"*","rule":%q,"line":40,"grace":%t}`+"\n",
		noon.Add(h.at).UnixMilli(), h.addr, h.host, h.uri[:min(len(h.uri), 2048)], h.agent[:min(len(h.agent), 512)],
		c.Name, c.Kind, c.Operator, h.identity, h.reason, h.rule, h.grace)
}

func logOf(hits []hit, formats ...func(hit) string) string {
	var b strings.Builder
	for _, h := range hits {
		for _, format := range formats {
			b.WriteString(format(h))
		}
	}
	return b.String()
}

var testPolicy, _ = policy.New(policy.Config{})

func against(robots string) Config { return under(engine.Options{Policy: testPolicy}, robots) }

func under(options engine.Options, robots string) Config {
	return Config{Site: &offline.Site{Options: options, Robots: options.Policy.Version([]byte(robots)), OwnText: []byte(robots)}}
}

func withoutFile() Config {
	return Config{Site: &offline.Site{Options: engine.Options{Policy: testPolicy}}}
}

// predicting returns a Config that stands for a Caddy config with one site and no trusted proxy.
func predicting(t *testing.T, c policy.Config, options engine.Options, robots string) Config {
	t.Helper()
	var err error
	options.Policy, err = policy.New(c)
	testkit.Must(t, err)
	options.BanFor = time.Hour
	site := under(options, robots).Site
	return Config{Route: func(r *http.Request) (offline.Placement, error) {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr)
		return offline.Placement{Site: site, Address: clientip.Of(peer.Addr()), Origin: urlpath.Origin{Host: r.Host}}, nil
	}}
}

// An audit is a config with its limits.
type audit struct {
	config Config
	limits limits
}

func auditOf(config Config) *audit { return &audit{config, defaultLimits} }

func logsOf(texts ...string) (logs []Log) {
	for i, text := range texts {
		logs = append(logs, Log{fmt.Sprintf("log%d", i+1), strings.NewReader(text), strings.NewReader(text)})
	}
	return logs
}

func tryAudit(t *testing.T, a *audit, texts ...string) (*report.Report, error) {
	t.Helper()
	return runWithin(t.Context(), a.limits, a.config, logsOf(texts...))
}

func run(t *testing.T, a *audit, logs ...string) *report.Report {
	t.Helper()
	r, err := tryAudit(t, a, logs...)
	testkit.Must(t, err)
	return r
}

func limited(config Config, lower func(*limits)) *audit {
	l := defaultLimits
	lower(&l)
	return &audit{config, l}
}

// scores sums a report's bots up as "name violations/requests".
func scores(r *report.Report) string {
	var parts []string
	for _, b := range r.Bots {
		parts = append(parts, fmt.Sprintf("%s %d/%d", b.Label(), b.Violations, b.Requests))
	}
	return strings.Join(parts, ", ")
}

func wantScores(t *testing.T, r *report.Report, want string) {
	t.Helper()
	if got := scores(r); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func hasNote(r *report.Report, text string) bool {
	return slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, text) })
}

func wantNote(t *testing.T, r *report.Report, text string) {
	t.Helper()
	if !hasNote(r, text) {
		t.Errorf("no note says %q: %q", text, r.Notes)
	}
}

// times returns n requests like h, each changed by its number.
func times(n int, h hit, changes ...func(i int, h *hit)) []hit {
	hits := slices.Repeat([]hit{h}, n)
	for i := range hits {
		for _, change := range changes {
			change(i, &hits[i])
		}
	}
	return hits
}

func ownAddress(i int, h *hit) { h.addr = fmt.Sprintf("2001:db8:%x:%x::1", i>>16, i&0xffff) }
func ownPath(i int, h *hit)    { h.uri += fmt.Sprint(i) }

func count(value string, violations int64) report.Count {
	return report.Count{Value: value, Violations: violations}
}

func broken(group, text string, line int, current bool, violations int64) report.Rule {
	return report.Rule{Group: group, Rule: text, Line: line, Current: current, Violations: violations}
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	testkit.Must(t, write(&b))
	return b.String()
}

// marking returns the config with a site whose pages all say noindex, but for the front page and /repo/issues/.
func marking(t *testing.T, config Config) Config {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && !strings.HasPrefix(r.URL.Path, "/repo/issues/") {
			w.Header().Set("X-Robots-Tag", "noindex")
		}
	}))
	t.Cleanup(server.Close)
	var err error
	config.Probe, err = probe.New(server.URL, io.Discard)
	testkit.Must(t, err)
	return config
}
