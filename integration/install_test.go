//go:build linux

package integration

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// standIns replace the programs that need root. Like the real sudo, this one passes on no variable but PATH.
// The editor types what is in $TYPED.
const standIns = `
sudo() { [ "$1" = -Hu ] && shift 2; env -i PATH="$PATH" "$@"; }
sudoedit() { echo "$TYPED" >"$1"; }
`

// machine is a folder that stands for a server on which install.md's commands are run.
type machine struct {
	*server
	places *strings.Replacer
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	s := newServer(t)
	m := &machine{s, strings.NewReplacer(
		"/etc/caddy/", s.dir+"/etc/", "/usr/bin/", s.dir+"/bin/", "-g caddy", "-g "+strconv.Itoa(os.Getgid()),
		"example.com", "http://:PORT", "127.0.0.1:3000", "BACKEND",
	)}
	self, err := os.Executable()
	testkit.Must(t, err)
	caddy := fmt.Sprintf("%s=1 HOME=%q exec %q \"$@\"", beCaddy, s.dir, self)
	for name, script := range map[string]string{"caddy": caddy, "bin/caddy.custom": caddy, "bin/systemctl": `echo systemctl "$@"`} {
		s.write(name, "#!/bin/sh\n"+script+"\n")
		testkit.Must(t, os.Chmod(filepath.Join(s.dir, name), 0o755))
	}
	return m
}

func (m *machine) shell(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", standIns+m.places.Replace(script))
	cmd.Dir = m.dir
	cmd.Env = []string{"PATH=" + m.dir + "/bin:" + os.Getenv("PATH")}
	return cmd
}

// section returns the text under a heading of a page in docs/.
func section(t *testing.T, page, heading string) string {
	t.Helper()
	_, text, found := strings.Cut(readFile(t, "docs/"+page), "# "+heading+"\n")
	if !found {
		t.Fatalf("%s has no heading %q", page, heading)
	}
	text, _, _ = strings.Cut(text, "\n#")
	return text
}

func TestTheDocumentedSecretsStaySecretThroughAnUpgrade(t *testing.T) {
	testkit.Slow(t)
	testkit.Program(t, "openssl")
	m := newMachine(t)
	redis := testkit.StartRedis(t, "--requirepass", "hunter2")
	secrets := section(t, "install.md", "Keep a secret in a file")
	m.write("etc/Caddyfile", m.caddyfile("", m.places.Replace(codeBlocks(secrets, "caddyfile")[0])))

	setUp := m.shell(strings.Join(codeBlocks(secrets, "sh"), ""))
	setUp.Env = append(setUp.Env, "TYPED="+strings.Replace(redis.URL(), "//", "//:hunter2@", 1))
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, name := range []string{"challenge-key", "redis-url"} {
		info, err := os.Stat(filepath.Join(m.dir, "etc", name))
		testkit.Must(t, err)
		if info.Mode().Perm() != 0o640 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}

	// This is the ExecStart of Debian's unit.
	service := m.shell("exec /usr/bin/caddy.custom run --environ --config /etc/caddy/Caddyfile >journal 2>&1")
	testkit.Must(t, service.Start())
	n := &node{m.server, service}
	t.Cleanup(n.kill)
	testkit.Eventually(t, "the service answers", func() bool {
		_, err := n.try(chrome, "/")
		return err == nil
	})
	n.awaitStore("1")

	upgrade := codeBlocks(section(t, "install.md", "Upgrade"), "sh")[0]
	upgraded, err := m.shell(upgrade).CombinedOutput()
	if err != nil {
		t.Errorf("the upgrade fails: %v", err)
	}
	wantText(t, string(upgraded), "Valid configuration", "systemctl restart caddy")

	journal := readFile(t, filepath.Join(m.dir, "journal"))
	wantText(t, journal, "PATH=")
	shown := journal + string(upgraded) + m.logText() + m.admin(http.MethodGet, "/config/").body + m.robotsCommand(0, "status")
	key := strings.TrimSpace(readFile(t, filepath.Join(m.dir, "etc/challenge-key")))
	for _, secret := range []string{key, "hunter2"} {
		if strings.Contains(shown, secret) {
			t.Errorf("%q shows in:\n%s", secret, shown)
		}
	}

	testkit.Must(t, os.Remove(filepath.Join(m.dir, "etc/redis-url")))
	if out, err := m.shell(upgrade).CombinedOutput(); err == nil || strings.Contains(string(out), "systemctl") {
		t.Errorf("the upgrade goes on without its secret: %v\n%s", err, out)
	}
}
