package robotsenforce

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/admin"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// These tests call the handler in a Caddy that is never started. Those with sockets are in integration/.

const (
	chrome = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"

	pages = "\nrespond /robots.txt `User-agent: *\nDisallow: /private/`\nrespond page\n"
)

func provision(t *testing.T, sites string) (*caddyhttp.Server, *app) {
	t.Helper()
	globals := "{\n log {\n output discard\n }\n storage file_system " + t.TempDir() + "\n}\n"
	text, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(globals+sites), nil)
	testkit.Must(t, err)
	var config caddy.Config
	testkit.Must(t, json.Unmarshal(text, &config))
	ctx, err := caddy.ProvisionContext(&config)
	testkit.Must(t, err)
	servers, _ := ctx.App("http")
	ours, _ := ctx.App(admin.AppID)
	t.Cleanup(func() { _ = ours.(*app).Cleanup() })
	return servers.(*caddyhttp.App).Servers["srv0"], ours.(*app)
}

func TestEachVerdictHasItsAnswer(t *testing.T) {
	for _, c := range []struct {
		directive, userAgent, target string
		status                       int
	}{
		{"robots_enforce", "GPTBot", "/", 200},
		{"robots_enforce", "GPTBot", "/private/a", 403},
		{"robots_enforce", chrome, "/private/a", 200},
		{"robots_enforce monitor", "GPTBot", "/private/a", 200},
		{"robots_enforce {\n status 451\n}", "GPTBot", "/private/a", 451},
		{"robots_enforce {\n exempt path /private/a\n}", "GPTBot", "/private/a", 200},
		{"robots_enforce {\n challenge\n}", chrome, "/private/a", 403},
	} {
		t.Run(c.directive, func(t *testing.T) {
			server, _ := provision(t, "http://example.com {\n"+c.directive+pages+"}")
			get := func(userAgent, target string) int {
				w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
				r.Header.Set("User-Agent", userAgent)
				server.ServeHTTP(w, r)
				return w.Code
			}
			get("GPTBot", "/") // a bot waits for the file, and a browser does not
			if got := get(c.userAgent, c.target); got != c.status {
				t.Errorf("%s asks for %s: status %d, want %d", c.userAgent, c.target, got, c.status)
			}
		})
	}
}

func TestSitesWithEqualOptionsShareAPolicy(t *testing.T) {
	site := func(name, option string) string {
		return "http://" + name + " {\n robots_enforce {\n" + option + "\n}" + pages + "}\n"
	}
	_, a := provision(t, site("a", "grace 1h")+site("b", "grace 1h")+site("c", "grace 2h"))
	if len(a.policies) != 2 {
		t.Errorf("there are %d policies, want 2", len(a.policies))
	}
}

func TestOptionsBehindAPointerAreSharedByValue(t *testing.T) {
	type options struct{ Limit *int }
	values := shared[int]{}
	open := func() (*int, error) { return new(int), nil }
	first, _ := values.get(options{new(1)}, open)
	equal, _ := values.get(options{new(1)}, open)
	other, _ := values.get(options{new(2)}, open)
	if first != equal || first == other {
		t.Errorf("equal options share: %v; others do: %v", first == equal, first == other)
	}
}
