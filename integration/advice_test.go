package integration

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func optionsOf(r report.Report) (lines string) {
	for _, step := range r.Advice {
		if step.Option != "" {
			lines += step.Option + "\n"
		}
	}
	return lines
}

func TestTheBlockForAFloodLoadsAndStopsIt(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	run := func(flags ...string) []byte {
		out, _ := s.command(append([]string{"robots", "audit", "examples/audit/forge.log.gz"}, flags...)...).Output() // its status says only whether there are violations
		return out
	}
	var before, after report.Report
	testkit.Must(t, json.Unmarshal(run("--format=json"), &before))
	block := "robots_enforce {\n" + optionsOf(before) + "}"
	if !strings.Contains(block, "preset gitea") || !strings.Contains(block, "capacity") {
		t.Fatalf("got %s", block)
	}
	s.load(behindProxy, proxySite(block))

	// The log names no host, so the audit takes the config's.
	s.write("Caddyfile", "git.example.com {\n"+s.expand(block)+"\nreverse_proxy forge:3000\n}")
	testkit.Must(t, json.Unmarshal(run("--format=json", s.expand("--config=DIR/Caddyfile")), &after))
	if p := after.Prediction; optionsOf(after) != "" || p.Stopped.Seconds < 20*p.Passed.Seconds {
		t.Errorf("with the advice taken, the prediction is %+v, and the advice %q", p, after.Advice)
	}
}

// The log names no host, so a Referer is the only sign of the site's own name.
func TestAPredictionSeesThatScrapersClaimOwnLinks(t *testing.T) {
	testkit.Slow(t)
	log := testkit.DataPath(t, "logs/misjudged/own-referer.log.gz")
	s := newServer(t)
	s.write("robots.txt", "User-agent: *\nDisallow: /private/\n")
	for _, site := range []string{"example.com", "http://example.com", ":8080"} {
		s.write("Caddyfile", s.expand(site+" {\nrobots_enforce {\nfile DIR/robots.txt\nchallenge\n}\n}"))
		out, _ := s.command("robots", "audit", "--format=json", s.expand("--config=DIR/Caddyfile"), log).Output()
		var r report.Report
		testkit.Must(t, json.Unmarshal(out, &r))
		if r.Prediction.Stopped.Requests != 0 || !strings.Contains(optionsOf(r), "always") {
			t.Errorf("%s: got %+v and %q", site, r.Prediction, r.Advice)
		}
	}
}
