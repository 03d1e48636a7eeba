// These tests check the files in examples/ that need no running Caddy.
package examples_test

import (
	"path/filepath"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// example returns the path of a file under examples/.
func example(name string) string { return filepath.Join(testkit.Root(), "examples", name) }
