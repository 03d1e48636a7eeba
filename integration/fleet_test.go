//go:build unix

package integration

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const fleetDirective = "robots_enforce {\n grace 0\n trap /trap\n ban {\n after 6\n }\n crawl_delay 3\n store redis {env.REDIS_URL}\n}"

func joinFleet(tb testing.TB, url string) *node {
	tb.Helper()
	n := startNode(tb, fleetDirective, "REDIS_URL="+url)
	n.awaitStore("1")
	return n
}

func (n *node) awaitStore(up string) {
	n.tb.Helper()
	testkit.Eventually(n.tb, "store_up is "+up, func() bool { return n.hasMetric(`store_up{store="redis"} ` + up) })
}

func awaitStatus(status int, userAgent, address string, nodes ...*node) {
	for _, n := range nodes {
		n.tb.Helper()
		testkit.Eventually(n.tb, address+" gets "+http.StatusText(status), func() bool { return n.get(userAgent, "/", from(address)).status == status })
	}
}

func TestFleetSharesBansStrikesAndBudgets(t *testing.T) {
	redis := testkit.StartRedis(t)
	a, b := joinFleet(t, redis.URL()), joinFleet(t, redis.URL())

	a.want(403, chrome, "/trap", from("203.0.113.1"))
	a.want(403, chrome, "/trap", from("203.0.113.2"))
	awaitStatus(403, chrome, "203.0.113.1", b)
	b.robotsCommand(0, "bans", "--lift", "203.0.113.1")
	awaitStatus(200, chrome, "203.0.113.1", a, b)

	c := joinFleet(t, redis.URL())
	a.kill()
	a.run("REDIS_URL=" + redis.URL())
	a.awaitStore("1")
	for _, n := range []*node{a, c} {
		n.want(403, chrome, "/", from("203.0.113.2"))
		n.want(200, chrome, "/", from("203.0.113.1"))
	}

	fleet := []*node{a, b, c}
	for i := range 6 {
		fleet[i%3].want(200, gptBot, "/", from("203.0.113.3"))
		fleet[i%3].want(403, gptBot, "/private/", from("203.0.113.3"))
	}
	awaitStatus(403, gptBot, "203.0.113.3", fleet...)

	for _, n := range fleet {
		n.setRobots(privateRules + "Crawl-delay: 30\n")
		n.want(200, ahrefsBot, "/", host("paced.test"), from("203.0.113.9"))
	}
	var passed atomic.Int64
	var requests sync.WaitGroup
	for i := range 12 {
		requests.Go(func() {
			if r, _ := fleet[i%3].try(gptBot, "/", host("paced.test"), from("203.0.113.4")); r.status != http.StatusTooManyRequests {
				passed.Add(1)
			}
		})
	}
	if requests.Wait(); passed.Load() != 3 {
		t.Errorf("%d requests passed on a budget of 3", passed.Load())
	}
}

func TestFleetOutlivesRedis(t *testing.T) {
	redis := testkit.StartRedis(t, "--requirepass", "hunter2")
	url := strings.Replace(redis.URL(), "//", "//:hunter2@", 1)
	a, b := joinFleet(t, url), joinFleet(t, url)

	ctx, stopTraffic := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stopTraffic()
	for _, n := range []*node{a, b} {
		n.setRobots(privateRules + "Crawl-delay: 0.001\n")
		traffic.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				for _, userAgent := range []string{chrome, gptBot} {
					if r, err := n.try(userAgent, "/", from("198.51.100.1")); r.status != http.StatusOK {
						t.Errorf("%s: %v, %v", userAgent, r, err)
					}
				}
			}
		})
	}

	const kept, lifted, madeFrozen, madeDead = "203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.4"
	a.want(403, chrome, "/trap", from(kept))
	a.want(403, chrome, "/trap", from(lifted))
	awaitStatus(403, chrome, lifted, b)

	redis.Freeze()
	a.want(403, chrome, "/trap", from(madeFrozen))
	a.awaitStore("0")
	redis.Thaw()
	awaitStatus(403, chrome, madeFrozen, b)

	redis.Kill()
	b.awaitStore("0")
	status := b.robotsCommand(0, "status")
	wantText(t, status, "down")
	b.want(403, chrome, "/trap", from(madeDead))
	b.admin(http.MethodDelete, "/robots_enforce/bans/"+lifted)

	redis.Restart()
	c := joinFleet(t, url)
	for _, address := range []string{kept, madeFrozen, madeDead} {
		awaitStatus(403, chrome, address, a, b, c)
	}
	awaitStatus(200, chrome, lifted, a, b, c)

	stderr, err := os.ReadFile(filepath.Join(b.dir, "stderr"))
	testkit.Must(t, err)
	if strings.Contains(status+b.logText()+string(stderr), "hunter2") {
		t.Error("the password shows")
	}
}

func TestAPressOnOneNodeHoldsOnAnother(t *testing.T) {
	redis := testkit.StartRedis(t)
	directive := "robots_enforce {\n challenge\n trap /trap\n store redis " + redis.URL() + "\n}"
	a, b := startNode(t, directive), startNode(t, directive)
	for _, n := range []*node{a, b} {
		n.awaitStore("1")
		n.awaitCopy(host("site.test"))
	}
	visitor := []edit{opening, host("site.test"), from("203.0.113.1")}
	a.want(403, chrome, "/trap", visitor...)
	awaitStatus(403, "curl/8", "203.0.113.1", b)

	pressed := a.want(303, chrome, "/private/a", append(visitor, press)...)
	b.want(200, chrome, pressed.header.Get("Location"), visitor...)
	awaitStatus(200, "curl/8", "203.0.113.1", a, b)
	b.want(403, chrome, "/private/b", visitor...)
	b.want(200, chrome, "/private/b", append(visitor, passIn(pressed))...)
}

func TestAnUnreachableRedisDoesNotFailTheLoad(t *testing.T) {
	s := start(t, "robots_enforce {\n trap /trap\n store redis redis://127.0.0.1:"+testkit.FreePort(t)+"\n}")
	s.want(403, chrome, "/trap", from("203.0.113.1"))
	s.want(403, chrome, "/", from("203.0.113.1"))
	testkit.Eventually(t, "the log says so", func() bool { return strings.Contains(s.logText(), "connection refused") })
}
