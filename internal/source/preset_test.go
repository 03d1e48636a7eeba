package source

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
)

const searchPage = "/?s=loom"

func withPreset(setUp func(*node)) func(*node) {
	return func(n *node) {
		n.options.Presets = []preset.Use{{Name: "wordpress"}}
		setUp(n)
	}
}

func TestASiteWithoutAFileGetsThePreset(t *testing.T) {
	inBubble(t, withPreset(func(n *node) { n.fail(http.StatusNotFound) }), func(n *node) {
		if got := n.read(shop); got.Code != http.StatusOK || !strings.Contains(got.Body.String(), "Disallow: /*?s=\n") {
			n.t.Errorf("status %d:\n%s", got.Code, got.Body)
		}
		n.want(shop, searchPage, inGrace)
		n.manager.Gauges(func(g Gauge) {
			if g.Missing || n.logs.Len() > 0 {
				n.t.Errorf("nothing is wrong, but the gauge is %+v and the log has %v", g, n.logs.All())
			}
		})
	})
}

// Crawlers take a 5xx to disallow everything, and a 403 to allow everything.
func TestAPresetNeverStandsInForAFileThatCannotBeHad(t *testing.T) {
	for status, want := range map[int]outcome{http.StatusBadGateway: refused, http.StatusForbidden: passes} {
		inBubble(t, withPreset(func(n *node) { n.options.Grace = 0; n.fail(status) }), func(n *node) {
			if got := n.read(shop); got.Code != status {
				n.t.Errorf("the site answers %d, but a crawler gets %d:\n%s", status, got.Code, got.Body)
			}
			n.want(shop, searchPage, want)
			n.want(shop, "/", passes)
		})
	}
}

func TestAFloodOfPortsIsNoWayAroundAPreset(t *testing.T) {
	inBubble(t, withPreset(func(n *node) { n.fail(http.StatusNotFound) }), func(n *node) {
		n.crawl(shop, "/")
		for port := range maxQueued + 1000 {
			if n.Peek(origin(fmt.Sprint("shop.test:", 10_000+port))) == nil {
				n.t.Fatalf("port number %d has no rules", port)
			}
		}
	})
}
