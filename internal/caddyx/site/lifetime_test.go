package site

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestCapLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock starts in the year 2000
		for _, c := range []struct{ name, value, want string }{
			{"Cache-Control", "public, max-age=31536000, immutable", "public, max-age=3600, immutable"},
			{"Cache-Control", "max-age=60, s-maxage=3601", "max-age=60, s-maxage=3600"},
			{"Cache-Control", `Max-Age="99999999999999999999999"`, "Max-Age=3600"},
			{"Cache-Control", "max-age=60,stale-while-revalidate=604800", "max-age=60,stale-while-revalidate=0"},
			{"Cache-Control", "no-store", "no-store"},
			{"CDN-Cache-Control", "max-age=31536000", "max-age=3600"},
			{"Surrogate-Control", "max-age=31536000", "max-age=3600"},
			{"Strict-Transport-Security", "max-age=31536000", "max-age=31536000"},
			{"Expires", "Thu, 31 Dec 2037 23:55:55 GMT", "Sat, 01 Jan 2000 01:00:00 GMT"},
			{"Expires", "Sat, 01 Jan 2000 00:10:00 GMT", "Sat, 01 Jan 2000 00:10:00 GMT"},
			{"Expires", "0", "0"},
		} {
			header := http.Header{}
			header.Set(c.name, c.value)
			capLifetime(header, time.Hour)
			if got := header.Get(c.name); got != c.want {
				t.Errorf("%s: %s became %s", c.name, c.value, got)
			}
		}
	})
}
