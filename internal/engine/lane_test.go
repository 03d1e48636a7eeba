package engine

import (
	"net/http"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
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
			if lane.String() != want || lane.Wait(&r, usual) != c.wait || r.Busy() != c.busy {
				t.Errorf("%s at %s: lane %s, wait %v, answer %d", c.name, target, lane, lane.Wait(&r, usual), r.Busy())
			}
			if lane.LosesPageByWaiting(&r) != (c.name == "an image") {
				t.Errorf("%s: LosesPageByWaiting is wrong", c.name)
			}
		}
	}
}

func TestOnlyKnownProgramsHaveANameInTheirLane(t *testing.T) {
	s := newSite(t, rules, policy.Config{}, Options{})
	for userAgent, want := range map[string]string{"git/2.39.5": "git", "curl/8": "curl", "MadeUpBot/1.0": "", chrome: "", lynx: ""} {
		if r := s.request(userAgent, "/"); r.NameInLane() != want {
			t.Errorf("%s is %q, want %q", userAgent, r.NameInLane(), want)
		}
	}
}
