package source

import "testing"

func TestTheGaugeShowsASiteWithoutAFile(t *testing.T) {
	for name, c := range map[string]struct {
		setUp   func(*node)
		missing bool
	}{
		"rules":         {func(*node) {}, false},
		"an empty file": {func(n *node) { n.say("") }, false},
		"a web page":    {func(n *node) { n.say("<!doctype html>\n<p>Welcome") }, true},
		"404":           {func(n *node) { n.fail(404) }, true},
		"403":           {func(n *node) { n.fail(403) }, true},
		"500":           {func(n *node) { n.fail(500) }, true},
	} {
		for _, trap := range []string{"", "/trap"} {
			inBubble(t, func(n *node) { c.setUp(n); n.options.Trap = trap }, func(n *node) {
				n.crawl(shop, "/")
				var got []Gauge
				n.manager.Gauges(func(g Gauge) { got = append(got, g) })
				if len(got) != 1 || got[0].Missing != c.missing {
					t.Errorf("%s, trap %q: %+v", name, trap, got)
				}
			})
		}
	}
}
