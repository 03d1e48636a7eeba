//go:build !race

package integration

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// The race detector changes what is allocated, so these tests run without it.

func TestABrowserCostsNoAllocation(t *testing.T) {
	for name, directive := range map[string]string{"bare": "robots_enforce", "every option": everyOption(t), "challenge": challengeDirective} {
		s := start(t, directive)
		s.get(chrome, "/trap", from("203.0.113.1"), header("Sec-Fetch-Mode", "navigate")) // so that there is a ban to look for
		s.get(gptBot, "/", host("example.com"))                                           // and a file to look in
		target := "/private/caf%C3%A9?q=a%2Fb"
		if name == "challenge" {
			target = "/open/caf%c3%a9?q=a%2Fb"
		}
		serve := s.handlerAlone(target)
		if n := testing.AllocsPerRun(100, serve); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

// memory returns the bytes of heap and stacks that the process uses after a collection.
func (n *node) memory() (total int) {
	var profile string
	for range 2 { // the first collection only empties the pools
		profile = n.admin(http.MethodGet, "/debug/pprof/heap?gc=1&debug=1").body
	}
	figures := regexp.MustCompile(`\n# (?:HeapAlloc|Stack) = (\d+)`).FindAllStringSubmatch(profile, -1)
	if len(figures) != 2 {
		n.tb.Fatalf("no figures in the heap profile: %.200s", profile)
	}
	for _, figure := range figures {
		bytes, _ := strconv.Atoi(figure[1])
		total += bytes
	}
	return total
}

func TestAHeldConnectionCostsLittle(t *testing.T) {
	const conns = 5000
	n := startNode(t, "robots_enforce tarpit {\n tarpit {\n max_per_ip 5000\n }\n}\n encode gzip")
	n.want(200, gptBot, "/")
	before := n.memory()
	for i := range conns {
		conn, err := net.Dial("tcp", n.address())
		testkit.Must(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "GET /private/ HTTP/1.1\r\nHost: localhost\r\nUser-Agent: GPTBot\r\nAccept-Encoding: gzip\r\n\r\n")
		if status, _ := bufio.NewReader(conn).ReadString('\n'); status != "HTTP/1.1 200 OK\r\n" {
			t.Fatalf("connection %d: %q; the open-file limit must be over 10,000", i, status)
		}
	}
	each := (n.memory() - before) / conns
	t.Logf("%d bytes for each held connection", each)
	if each > 8<<10 || !n.hasMetric("tarpit_connections 5000") {
		t.Errorf("%d bytes each, or not all are held", each)
	}
}
