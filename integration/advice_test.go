package integration

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestTheBlockForAFloodLoadsAndStopsIt(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	run := func(flags ...string) []byte {
		out, _ := s.command(append([]string{"robots", "audit", "examples/audit/forge.log.gz"}, flags...)...).Output() // its status says only whether there are violations
		return out
	}
	var before, after audit.Report
	testkit.Must(t, json.Unmarshal(run("--format=json"), &before))
	s.write("robots.txt", string(run("--format=robots")))
	block := strings.Replace(before.Block(), "/etc/caddy", "DIR", 1)
	if !strings.Contains(block, "capacity") {
		t.Fatalf("got %s", block)
	}
	s.load(behindProxy, proxySite(block))

	// The log names no host, so the audit takes the config's.
	s.write("Caddyfile", "git.example.com {\n"+s.expand(block)+"\nreverse_proxy forge:3000\n}")
	testkit.Must(t, json.Unmarshal(run("--format=json", s.expand("--config=DIR/Caddyfile")), &after))
	if p := after.Prediction; after.Block() != "" || p.Stopped.Seconds < 20*p.Passed.Seconds {
		t.Errorf("with the advice taken, the prediction is %+v, and the advice %q", p, after.Advice)
	}
}
