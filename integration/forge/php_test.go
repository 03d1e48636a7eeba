//go:build linux

package forge_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// phpConfig has as many workers as Debian's pool.
const phpConfig = `
[global]
error_log = %s
[www]
listen = 127.0.0.1:%s
pm = static
pm.max_children = 5
clear_env = no
php_admin_value[opcache.revalidate_freq] = 0
`

// phpSite is an installed PHP application.
type phpSite struct {
	home
	root      string // the folder that the recipe serves
	caddyfile string // its recipe, for host
}

// needPackage skips the test, except in CI, if a file of one of Debian's packages is missing.
func needPackage(t *testing.T, file string) {
	t.Helper()
	if _, err := os.Stat(file); err != nil {
		testkit.Program(t, file)
	}
}

// startPHP starts PHP-FPM with the home's environment, and returns its address.
func startPHP(t *testing.T, h home) string {
	t.Helper()
	versions, _ := filepath.Glob("/usr/sbin/php-fpm*")
	program, port := testkit.Program(t, append([]string{"php-fpm"}, versions...)...), testkit.FreePort(t)
	config := h.write(t, "php-fpm.conf", fmt.Sprintf(phpConfig, h.path("php-fpm.log"), port))
	return h.serve(t, port, program, "--nodaemonize", "--allow-to-run-as-root", "--fpm-config", config).address
}

// recipe returns a committed recipe for a site in root, with the tests' host name.
func recipe(t *testing.T, name, itsHost, itsRoot, root, php string) string {
	t.Helper()
	return committed(t, name+"/Caddyfile", itsHost, host, "root "+itsRoot, "root "+root, "unix//run/php/php-fpm.sock", php)
}
