package source

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// redirectingTo is a backend whose /robots.txt leads to a URL, where the rules are.
func redirectingTo(location string) func(*node) {
	return func(n *node) {
		n.answer(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.String() == "http://shop.test/robots.txt" {
				http.Redirect(w, r, location, http.StatusFound)
			} else {
				fmt.Fprint(w, rules)
			}
		})
	}
}

func TestAnotherSitesTextIsEnforcedButNeverServed(t *testing.T) {
	inBubble(t, func(n *node) { redirectingTo("http://intranet.test/robots.txt")(n); withTrap(n) }, func(n *node) {
		n.want(shop, "/private/", punished)
		n.want(shop, "/trap", passes)
		if got := n.read(shop); got.Code != http.StatusFound || strings.Contains(got.Body.String(), "Disallow") {
			n.t.Errorf("the visitor got %d %q", got.Code, got.Body)
		}
		if got := n.Peek(shop).Location; got != "" {
			n.t.Errorf("%q is excused on this site", got)
		}
	})
}

func TestTheCopyNamesTheRedirectThatCrawlersMustFollow(t *testing.T) {
	const target = "/private/robots.txt?v=2"
	// Under monitor the site answers /robots.txt itself. Otherwise crawlers get the copy, and need no excuse.
	for monitor, want := range map[bool]string{true: target, false: ""} {
		inBubble(t, func(n *node) { redirectingTo(target)(n); n.config.Monitor = monitor }, func(n *node) {
			for range 2 {
				if got := n.Source.Get(n.t.Context(), shop); got.Location != want {
					n.t.Errorf("monitor %v: the location is %q", monitor, got.Location)
				}
				n.fail(http.StatusBadGateway)
				n.restart()
			}
		})
	}
}
