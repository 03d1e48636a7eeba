package integration

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// node is a server that runs as a process of its own, on the real clock.
type node struct {
	*server
	process *exec.Cmd
}

func startNode(tb testing.TB, directive string, env ...string) *node {
	tb.Helper()
	testkit.Slow(tb)
	n := &node{server: newServer(tb)}
	n.write("Caddyfile", n.caddyfile(behindProxy, proxySite(directive)))
	n.run(env...)
	return n
}

func (n *node) run(env ...string) {
	n.tb.Helper()
	n.process = n.command("run", "--config", filepath.Join(n.dir, "Caddyfile"))
	n.process.Env = append(n.process.Env, env...)
	stderr, err := os.Create(filepath.Join(n.dir, "stderr"))
	testkit.Must(n.tb, err)
	defer stderr.Close()
	n.process.Stderr = stderr
	testkit.Must(n.tb, n.process.Start())
	n.tb.Cleanup(n.kill)
	testkit.Eventually(n.tb, "the node listens", func() bool {
		conn, err := net.Dial("tcp", n.address())
		return err == nil && conn.Close() == nil
	})
}

func (n *node) kill() {
	_ = n.process.Process.Kill()
	_ = n.process.Wait()
	n.client.CloseIdleConnections()
}
