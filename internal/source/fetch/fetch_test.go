package fetch

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// site serves shop.test and intranet.test.
type site http.HandlerFunc

func (site) Names(string) bool { return true }

func (site) Locate(_ urlpath.Origin, u *url.URL) Place {
	return map[string]Place{"shop.test": SameSite, "intranet.test": OtherSite}[u.Host]
}

func (s site) Get(ctx context.Context, w http.ResponseWriter, _ urlpath.Origin, u *url.URL) {
	s(w, httptest.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil))
}

func status(code int) site {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func redirect(to string) site {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			fmt.Fprint(w, "text")
		}
	}
}

func TestWhatAnAnswerMeans(t *testing.T) {
	type meaning struct {
		bytes                      int
		location                   string
		absent, unservable, failed bool
	}
	for name, c := range map[string]struct {
		site site
		want meaning
	}{
		"404":              {status(404), meaning{absent: true}},
		"403":              {status(403), meaning{unservable: true}},
		"429":              {status(429), meaning{failed: true}},
		"500":              {status(500), meaning{failed: true}},
		"broken off":       {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, meaning{failed: true}},
		"within the site":  {redirect("/file?v=1"), meaning{bytes: 4, location: "/file?v=1"}},
		"to another site":  {redirect("//intranet.test/file"), meaning{bytes: 4, unservable: true}},
		"to another Caddy": {redirect("//elsewhere.test/file"), meaning{unservable: true}},
		"in a circle":      {redirect("/robots.txt"), meaning{unservable: true}},
		"too long": {
			func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("#", maxBody+1)) },
			meaning{bytes: maxBody, unservable: true},
		},
	} {
		a, err := Fetch(t.Context(), c.site, urlpath.NewOrigin(false, "shop.test"), t)
		if got := (meaning{len(a.Text), a.Location, a.Absent, a.Unservable, a.Failed}); got != c.want || a.Failed != (err != nil) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
