//go:build linux

package forge_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// binDir holds the caddy command. It is built only if a test needs it, which keeps `go test -short` quick.
var binDir string

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "forge")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var buildCaddy = sync.OnceValues(func() (string, error) {
	// go test keeps a result until a file changes that the test has looked at.
	err := filepath.Walk(testkit.Root(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Name() == ".git" && info.IsDir() {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	path := filepath.Join(binDir, "caddy")
	out, err := exec.Command("go", "build", "-C", testkit.Root(), "-o", path, "./cmd/caddy").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// home is where a program runs. It has none of the developer's settings or proxies.
type home struct {
	dir  string
	env  []string
	user *syscall.Credential // nil for the test's own
}

func newHome(t *testing.T, env ...string) home {
	t.Helper()
	dir := t.TempDir()
	return home{dir: dir, env: append(env, "HOME="+dir, "PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1")}
}

func (h home) path(name string) string { return filepath.Join(h.dir, name) }

// write returns the file's path.
func (h home) write(t *testing.T, name, text string) string {
	t.Helper()
	path := h.path(name)
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// command returns a command that ends with ctx, together with its children.
func (h home) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = h.dir, h.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.user, Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// try returns all that a program printed, and how it ended.
func (h home) try(t *testing.T, program string, args ...string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	out, err := h.command(ctx, testkit.Program(t, program), args...).CombinedOutput()
	return string(out), err
}

// run is try for a program that must succeed.
func (h home) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := h.try(t, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return out
}

// daemon is a server that ends with its test.
type daemon struct {
	address string
	logFile string
}

// serve starts a server, and waits until it listens on the port.
func (h home) serve(t *testing.T, port, program string, args ...string) daemon {
	t.Helper()
	d := daemon{address: "127.0.0.1:" + port, logFile: h.path("output")}
	cmd := h.command(t.Context(), testkit.Program(t, program), args...)
	log, err := os.Create(d.logFile)
	testkit.Must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	testkit.Must(t, cmd.Start())

	listens := false
	t.Cleanup(func() {
		_ = cmd.Wait() // it has been killed
		if !listens {
			t.Logf("%s said:\n%s", program, d.log(t))
		}
	})
	testkit.Eventually(t, program+" listens", func() bool {
		conn, err := net.Dial("tcp", d.address)
		return err == nil && conn.Close() == nil
	})
	listens = true
	return d
}

func (d daemon) log(t *testing.T) string {
	t.Helper()
	return readFile(t, d.logFile)
}

// lineWith waits for the line of the log that holds a text.
func (d daemon) lineWith(t *testing.T, text string) (line string) {
	t.Helper()
	pattern := regexp.MustCompile(".*" + regexp.QuoteMeta(text) + ".*\n")
	testkit.Eventually(t, "the log has "+text, func() bool {
		line = pattern.FindString(d.log(t))
		return line != ""
	})
	return line
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

// example returns the path of a file under examples/.
func example(name string) string { return filepath.Join(testkit.Root(), "examples", name) }

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%.2000s", want, got)
		}
	}
}
