package engine

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
)

func TestLanes(t *testing.T) {
	const (
		google = "Googlebot/2.1"
		usual  = 5 * time.Second
	)
	var (
		image    = with("Sec-Fetch-Dest: image")
		fetch    = with("Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: cors")
		worker   = with("Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: navigate")
		post     = method(http.MethodPost)
		withPass = showing(Pressed)
	)
	s := newSite(t, rules, policy.Config{PagesOnly: []string{"script"}}, Options{})
	for _, c := range []struct {
		name, userAgent     string
		edits               []edit
		allowed, disallowed string
		wait                time.Duration
		busy                Busy
	}{
		{"a pass", chrome, []edit{opening, withPass}, "pass", "pass", usual, BusyRetry},
		{"a pass's image", chrome, []edit{image, withPass}, "pass", "pass", usual, BusyText},
		{"a pass's form", chrome, []edit{opening, post, withPass}, "pass", "pass", 3 * usual, BusyForm},
		{"a page", chrome, []edit{opening}, "page", "page_disallowed", time.Second, BusyButton},
		{"a page through a service worker", chrome, []edit{worker}, "page", "page_disallowed", time.Second, BusyButton},
		{"a text browser's page", lynx, []edit{with("Accept: text/html")}, "page", "page_disallowed", time.Second, BusyButton},
		{"a frame", chrome, []edit{with("Sec-Fetch-Dest: iframe")}, "part", "part_disallowed", usual, BusyButton},
		{"a prefetch", chrome, []edit{opening, with("Sec-Purpose: prefetch")}, "part", "part_disallowed", usual, BusyText},
		{"an image", chrome, []edit{image}, "part", "part_disallowed", usual, BusyText},
		{"a fetch", chrome, []edit{fetch}, "part", "part_disallowed", usual, BusyText},
		{"a form", chrome, []edit{opening, post}, "form", "form", 3 * usual, BusyForm},
		{"a script's form", chrome, []edit{fetch, post}, "form", "form", 3 * usual, BusyText},
		{"a search engine", google, nil, "search", "program_disallowed", usual, BusyText},
		{"a false search engine", google, []edit{from(spooferIP)}, "program", "program_disallowed", usual, BusyText},
		{"a script", python, nil, "program", "program_disallowed", usual, BusyText},
		{"a script with a pass", python, []edit{withPass, post}, "program", "program_disallowed", usual, BusyText},
		{"git", "git/2.39.5", nil, "program", "program_disallowed", usual, BusyText},
	} {
		for target, want := range map[string]string{"/open": c.allowed, "/private/a": c.disallowed} {
			r := s.request(c.userAgent, target, c.edits...)
			verdict := s.Judge(t.Context(), r)
			lane := LaneOf(&r, &verdict)
			queued := r.ForQueue(lane, usual)
			if lane.String() != want || cmp.Or(queued.WaitForButton, queued.Wait) != c.wait || r.Busy() != c.busy {
				t.Errorf("%s at %s: lane %s, answer %d, %+v", c.name, target, lane, r.Busy(), queued)
			}
		}
	}
}

func TestTheLanesWeights(t *testing.T) {
	for i, got := range CapacityLanes() {
		want := capacity.Lane{Weight: 4}
		switch name := Lane(i).String(); {
		case name == "pass":
			want.Weight = 8
		case strings.HasSuffix(name, "_disallowed"):
			want = capacity.Lane{Weight: 1, Disallowed: true}
		}
		if got != want {
			t.Errorf("%s is %+v", Lane(i), got)
		}
	}
}

func TestWhichRequestsNeedAPlace(t *testing.T) {
	post := method(http.MethodPost)
	s := newSite(t, rules, policy.Config{}, Options{})
	for name, c := range map[string]struct {
		userAgent string
		edits     []edit
		want      capacity.Kind
	}{
		"a page":                     {chrome, []edit{opening}, capacity.Navigation},
		"a form":                     {chrome, []edit{opening, post}, capacity.Navigation},
		"a frame":                    {chrome, []edit{with("Sec-Fetch-Dest: iframe")}, capacity.Navigation},
		"a page by a service worker": {chrome, []edit{with("Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: navigate")}, capacity.Navigation},
		"a page over plain HTTP":     {chrome, []edit{with("Accept: text/html,*/*")}, capacity.Navigation},
		"a text browser's page":      {lynx, []edit{with("Accept: text/html")}, capacity.Navigation},
		"an image":                   {chrome, []edit{with("Sec-Fetch-Dest: image")}, capacity.Call},
		"an image over plain HTTP":   {chrome, []edit{with("Accept: image/avif,image/webp,*/*")}, capacity.Call},
		"a fetch":                    {chrome, []edit{with("Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: cors")}, capacity.Call},
		"a fetch over plain HTTP":    {chrome, []edit{with("Accept: */*", "Accept-Language: en")}, capacity.Call},
		"a script's GET":             {python, nil, capacity.PlainGet},
		"a script's HEAD":            {python, []edit{method(http.MethodHead)}, capacity.PlainGet},
		"a script's POST":            {python, []edit{post}, capacity.Call},
		"a script that wants JSON":   {python, []edit{with("Accept: application/json")}, capacity.Call},
		"a script with a token":      {python, []edit{with("Authorization: Bearer x")}, capacity.Call},
		"a crawler that wants JSON":  {"GPTBot/1.2", []edit{with("Accept: application/json")}, capacity.PlainGet},
	} {
		if r := s.request(c.userAgent, "/open", c.edits...); r.ForQueue(LanePage, time.Second).Kind != c.want {
			t.Errorf("%s is of kind %d, want %d", name, r.ForQueue(LanePage, time.Second).Kind, c.want)
		}
	}
}

func TestAHealthCheckSkipsTheQueue(t *testing.T) {
	s := newSite(t, rules, policy.Config{}, Options{})
	for _, c := range []struct {
		userAgent, target string
		want              bool
	}{
		{"", "/healthz", true},
		{"Go-http-client/1.1", "/api/v1/health/", true},
		{"kube-probe/1.31", "/", true},
		{"ELB-HealthChecker/2.0", "/", true},
		{python, "/", false},
		{python, "/healthz?page=2", false},
		{python, "/ada/loom/blame/main/health", false},
		{chrome, "/wiki/health", false},
		{"GPTBot/1.2", "/healthz", false},
	} {
		if r := s.request(c.userAgent, c.target); r.SkipsQueue() != c.want {
			t.Errorf("%q at %s: got %v", c.userAgent, c.target, !c.want)
		}
	}
}

func TestOnlyKnownProgramsHaveANameInTheirLane(t *testing.T) {
	s := newSite(t, rules, policy.Config{}, Options{})
	for userAgent, want := range map[string]string{"git/2.39.5": "git", "curl/8": "curl", "MadeUpBot/1.0": "", chrome: "", lynx: ""} {
		r := s.request(userAgent, "/")
		if got := r.ForQueue(LaneProgram, time.Second).Name; got != want {
			t.Errorf("%s is %q, want %q", userAgent, got, want)
		}
	}
}
