//go:build linux

package forge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// troubledSites have every fault that an alert is for: the first has too little capacity
// and no Redis, and the second has no robots.txt. Nothing listens on the port of Redis and DNS.
const troubledSites = `
git.example.com {
	robots_enforce {
		file %[1]s
		challenge
		verify {
			ranges Googlebot %[2]s
			resolver 127.0.0.1:%[3]s
		}
		store redis redis://127.0.0.1:%[3]s
		capacity 1 {
			wait 10ms
		}
	}
	reverse_proxy %[4]s
}

http://bare.example.com:%[5]s {
	robots_enforce
	respond 404
}
`

const googlesAddress = "192.0.2.66"

// startTroubledSites returns Caddy's admin address, and a function that sends one round of every sort of request.
func startTroubledSites(t *testing.T) (admin string, visit func()) {
	t.Helper()
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has left
			select {
			case <-r.Context().Done():
			case <-t.Context().Done(): // a place outlasts its client
			}
		}
	}))
	t.Cleanup(slow.Close)
	ranges := newHome(t).write(t, "ranges.json", `{"prefixes": [{"ipv4Prefix": "`+googlesAddress+`/32"}]}`)
	admin, barePort := "127.0.0.1:"+testkit.FreePort(t), testkit.FreePort(t)
	robots := newHome(t).write(t, "robots.txt", "User-agent: *\nDisallow: /*/*/blame/\n")
	sites := fmt.Sprintf(troubledSites, robots, ranges, testkit.FreePort(t), slow.Listener.Addr(), barePort)
	f := alone(t, nil, sites, "admin "+admin, trustTheTunnel)
	person := browser{f.client, "192.0.2.1"}

	return admin, func() {
		f.get(t, blamePage, "User-Agent: "+googlebot, "X-Forwarded-For: "+googlesAddress)
		f.get(t, blamePage, "User-Agent: "+chrome)
		person.open(t.Context(), blamePage, "")
		send(t, direct, http.MethodGet, "http://127.0.0.1:"+barePort, "", "User-Agent: "+gptBot, "Host: bare.example.com:"+barePort)

		// One of the two takes the place, and the other is turned away.
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		answered := make(chan struct{}, 2)
		for range 2 {
			go func() {
				person.open(ctx, "/slow", "comment=hello")
				answered <- struct{}{}
			}()
		}
		<-answered
		person.open(t.Context(), filePage, "") // so is a page, in another lane
	}
}

// dashboardQueries returns each query of the dashboard, with Grafana's variables filled in.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	testkit.Must(t, json.Unmarshal([]byte(committed(t, "monitoring/dashboard.json", "$instance", ".*", "$__rate_interval", "1m")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

// hasNumber reports whether a query gives any value but NaN.
func hasNumber(t *testing.T, prometheus daemon, query string) bool {
	t.Helper()
	got := send(t, direct, http.MethodGet, "http://"+prometheus.address+"/api/v1/query?query="+url.QueryEscape("("+query+") >= 0"), "")
	if got.status == http.StatusBadRequest {
		t.Fatalf("%s: %s", query, got.body)
	}
	return strings.Contains(got.body, `"value"`)
}

func TestTheDashboardAndTheAlertsWorkOnRealMetrics(t *testing.T) {
	testkit.Slow(t)
	testkit.Program(t, "prometheus")
	admin, visit := startTroubledSites(t)

	h, port := newHome(t), testkit.FreePort(t)
	h.write(t, "alerts.yml", committed(t, "monitoring/alerts.yml"))
	config := committed(t, "monitoring/prometheus.yml", "localhost:2019", admin, "scrape_interval: 15s", "scrape_interval: 1s\n  evaluation_interval: 1s")
	prometheus := h.serve(t, port, "prometheus", "--config.file", h.write(t, "prometheus.yml", config),
		"--storage.tsdb.path", h.path("data"), "--web.listen-address", "127.0.0.1:"+port)

	queries := dashboardQueries(t)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(committed(t, "monitoring/alerts.yml"), -1) {
		queries = append(queries, fmt.Sprintf("ALERTS{alertname=%q}", alert[1]))
	}
	for _, query := range queries {
		testkit.Eventually(t, "Prometheus has a number for "+query, func() bool {
			if hasNumber(t, prometheus, query) {
				return true
			}
			visit()
			return false
		})
	}
}
