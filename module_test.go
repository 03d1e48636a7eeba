package robotsenforce

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/admin"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// The program that makes Caddy's module pages reads the source, and skips any other ID.
func TestEveryModuleIDIsAStringLiteral(t *testing.T) {
	moduleID, literals := regexp.MustCompile(`caddy\.ModuleInfo\{\s*ID:\s*"([^"]+)",`), map[string]bool{}
	for _, pattern := range []string{"*.go", "internal/*/*.go", "internal/*/*/*.go"} {
		paths, err := filepath.Glob(pattern)
		testkit.Must(t, err)
		for _, path := range paths {
			for _, match := range moduleID.FindAllSubmatch(readFile(t, path), -1) {
				literals[string(match[1])] = true
			}
		}
	}
	for _, id := range []string{logName, admin.AppID, "admin.api.robots_enforce"} {
		if _, err := caddy.GetModule(id); err != nil || !literals[id] {
			t.Errorf("%s is not among %v: %v", id, literals, err)
		}
	}
}
