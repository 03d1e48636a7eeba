package examples_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestTheAlertsPassTheirOwnTests(t *testing.T) {
	testkit.Slow(t)
	promtool := exec.CommandContext(t.Context(), testkit.Program(t, "promtool"), "test", "rules", "alerts_test.yml")
	// It runs on a copy, because go test reruns a test only if a file has changed that the test itself read.
	promtool.Dir = t.TempDir()
	testkit.Must(t, os.CopyFS(promtool.Dir, os.DirFS(example("monitoring"))))
	if out, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
