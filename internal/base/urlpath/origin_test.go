package urlpath

import (
	"strings"
	"testing"
)

func TestAnOriginHasOneSpelling(t *testing.T) {
	for _, c := range []struct {
		https           bool
		host, forwarded string
		want            string
	}{
		{false, "Shop.Test.:80", "", "http://shop.test"},
		{true, "shop.test:443", "", "https://shop.test"},
		{true, "shop.test:080", "", "https://shop.test:80"},
		{false, "shop.test:", "", "http://shop.test"},
		{false, "shop.test:65536", "", "http://shop.test"},
		{false, "[::1]", "", "http://[::1]"},
		{false, "[::1]:8080", "", "http://[::1]:8080"},
		{true, "caddy:8080", "Shop.test:8443", "https://shop.test:8443"},
		{true, "caddy:8080", "shop.test/evil", "https://caddy:8080"},
		{true, "caddy:8080", strings.Repeat("a", 300), "https://caddy:8080"},
		{false, strings.Repeat("a", 300), "", "http://" + strings.Repeat("a", maxHost)},
	} {
		if got := NewOrigin(c.https, c.host).Forwarded(c.forwarded).URL("").String(); got != c.want {
			t.Errorf("%q, forwarded as %q, is %s", c.host, c.forwarded, got)
		}
	}
}

func TestAForwardedHostNeverTakesThePlaceOfHost(t *testing.T) {
	plain := NewOrigin(true, "shop.test")
	if same := plain.Forwarded("SHOP.test:443"); same != plain {
		t.Errorf("%+v", same)
	}
	o := plain.Forwarded("other.test:8443")
	if o.Host != "shop.test" || o.VisibleHost() != "other.test" || !o.IsForwarded() {
		t.Errorf("%+v", o)
	}
}
