//go:build unix

package integration

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestARuleThatOneNodeHasDroppedIsNotEnforcedByAnother(t *testing.T) {
	testkit.Slow(t)
	const directive = "robots_enforce {\n ban\n store redis {env.REDIS_URL}\n}"
	redis := "REDIS_URL=" + testkit.StartRedis(t).URL()
	a, b := startNode(t, directive, redis), startNode(t, directive, redis)
	var text atomic.Value
	text.Store(privateRules)
	for _, n := range []*node{a, b} {
		n.answerRobots(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text.Load()) })
		n.awaitStore("1")
		n.want(403, gptBot, "/private/", from("203.0.113.9"))
	}

	text.Store("")
	testkit.Eventually(t, "A serves the new file", func() bool { return a.get(gptBot, "/robots.txt").body == "" })
	// Without the news from A, only a refusal would renew B's copy within the minute.
	testkit.Eventually(t, "B has heard", func() bool {
		b.want(200, gptBot, "/")
		return b.fileStatus().Hash == a.fileStatus().Hash
	})
	for range 12 {
		b.want(200, gptBot, "/private/", from("203.0.113.1"))
	}
	a.want(200, gptBot, "/", from("203.0.113.1"))
}
