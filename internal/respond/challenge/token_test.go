package challenge

import (
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

const firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

var (
	noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	site = urlpath.Origin{Host: "site.test"}
)

func showing(userAgent string, passes ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("User-Agent", userAgent)
	r.Header.Set("Cookie", "theme=dark")
	for _, pass := range passes {
		r.Header.Add("Cookie", passCookie+"="+pass)
	}
	return r
}

func newPass(k *Keys, now time.Time) string { return k.newPass(now, site, firefox, time.Hour).Value }

func stateOf(k *Keys, now time.Time, origin urlpath.Origin, r *http.Request) State {
	_, state := k.checkPass(now, origin, r, time.Hour)
	return state
}

func TestAPassHoldsForOneHostAndBrowserUntilItEnds(t *testing.T) {
	keys := FixedKeys("secret")
	pass := newPass(keys, noon)
	_, ticket := CutTicket(keys.withTicket(noon, site, "/", ""))
	for name, c := range map[string]struct {
		after time.Duration
		host  string
		r     *http.Request
		want  State
	}{
		"in time":              {time.Hour - time.Second, site.Host, showing(firefox, pass), Valid},
		"after another cookie": {0, site.Host, showing(firefox, "other", pass), Valid},
		"too late":             {time.Hour, site.Host, showing(firefox, pass), Invalid},
		"on another host":      {0, "other.test", showing(firefox, pass), Invalid},
		"in another browser":   {0, site.Host, showing(firefox+"1", pass), Invalid},
		"with the seam moved":  {0, site.Host + "M", showing(firefox[1:], pass), Invalid},
		"a ticket as a pass":   {0, site.Host, showing("/", ticket.token), Invalid},
		"of another key":       {0, site.Host, showing(firefox, newPass(FixedKeys("other"), noon)), Foreign},
		"none":                 {0, site.Host, showing(firefox), Absent},
	} {
		if pass, got := keys.checkPass(noon.Add(c.after), urlpath.Origin{Host: c.host}, c.r, time.Hour); got != c.want || (pass != Pass{}) != (got == Valid) {
			t.Errorf("%s: %d, %+v; want %d", name, got, pass, c.want)
		}
	}
}

func TestAPassIsForOneVisibleHostBehindAProxy(t *testing.T) {
	keys := FixedKeys("secret")
	a, b := site.Forwarded("a.test"), site.Forwarded("b.test")
	r := showing(firefox, keys.newPass(noon, a, firefox, time.Hour).Value)
	for origin, want := range map[urlpath.Origin]State{a: Valid, b: Invalid, site: Invalid, {Host: "a.test"}: Invalid} {
		if got := stateOf(keys, noon, origin, r); got != want {
			t.Errorf("%+v: %d, want %d", origin, got, want)
		}
	}
}

// Passes outlive an upgrade, so these must stay valid. Each was made at noon, for an hour, with the key "secret".
const (
	shortPass = "AUq_6g4AAAAAaVZv0CYC49-dJPxrRL2SbSnF7ws"
	longPass  = "Akq_6g4AAAAAaVZv0AAAAZt5bdYAzQBRlV8dW-X6i6BqQhkmrU1_7RM"
)

func TestTheFormatOfTokens(t *testing.T) {
	keys := FixedKeys("secret")
	for _, text := range []string{shortPass, longPass} {
		if pass, state := keys.checkPass(noon, site, showing(firefox, text), time.Hour); state != Valid || !pass.Made.Equal(noon) || pass.ID == 0 {
			t.Errorf("%s: %d, %+v", text, state, pass)
		}
		for i := range text {
			changed := []byte(text)
			changed[i] ^= 1
			if stateOf(keys, noon, site, showing(firefox, string(changed))) == Valid {
				t.Errorf("%s is valid", changed)
			}
		}
	}
	if got := keys.withTicket(noon, site, "/a", ""); got != "/a?robots_ticket=AUq_6g4AAAAAaVZi7FsO1aaq76Vku1Ffgs2Zvzw" {
		t.Errorf("the ticket is %s", got)
	}
}

func TestPassesOfOneMomentDiffer(t *testing.T) {
	keys, made := FixedKeys("secret"), noon.Add(7*time.Millisecond)
	describe := func(text string) Pass {
		pass, _ := keys.checkPass(noon.Add(time.Minute), site, showing(firefox, text), 24*time.Hour)
		return pass
	}
	text := newPass(keys, made)
	first, again, second := describe(text), describe(text), describe(newPass(keys, made))
	if first != again || first.ID == second.ID || !first.Made.Equal(made) {
		t.Errorf("one pass gives %+v and %+v, and another %+v", first, again, second)
	}
}

func TestCheckingAPassDoesNotAllocate(t *testing.T) {
	keys, r := FixedKeys("secret"), showing(firefox, longPass)
	fewest := math.Inf(1)
	for range 50 { // the race detector makes a pool lose some of its values
		fewest = min(fewest, testing.AllocsPerRun(1, func() { stateOf(keys, noon, site, r) }))
	}
	if fewest != 0 {
		t.Errorf("%v allocations", fewest)
	}
}

func TestTheCookiesAttributes(t *testing.T) {
	for https, want := range map[bool]string{
		false: "; Path=/; Max-Age=3600; HttpOnly; SameSite=Lax",
		true:  "; Path=/; Max-Age=3600; HttpOnly; Secure; SameSite=Lax",
	} {
		cookie := FixedKeys("secret").newPass(noon, urlpath.Origin{HTTPS: https}, firefox, time.Hour).String()
		if !strings.HasSuffix(cookie, want) {
			t.Errorf("got %s, want …%s", cookie, want)
		}
	}
}

func TestATicketHoldsForOnePathForFiveMinutes(t *testing.T) {
	keys := FixedKeys("secret")
	_, ticket := CutTicket(keys.withTicket(noon, site, "/a{b}?c", ""))
	for _, c := range []struct {
		after        time.Duration
		host, target string
		want         State
	}{
		{5*time.Minute - time.Second, site.Host, "/a{b}?c", Valid},
		{0, site.Host, "/a%7Bb%7D?d", Valid},
		{5 * time.Minute, site.Host, "/a{b}?c", Invalid},
		{0, site.Host, "/a{b}/", Invalid},
		{0, "other.test", "/a{b}?c", Invalid},
	} {
		if got := keys.checkTicket(noon.Add(c.after), urlpath.Origin{Host: c.host}, c.target, ticket); got != c.want {
			t.Errorf("%+v: %d", c, got)
		}
	}
}

func TestCutTicket(t *testing.T) {
	for uri, want := range map[string]string{
		"/a?robots_ticket=x":                     "/a",
		"/a?&robots_ticket=x":                    "/a?",
		"/a?b=%2f+;c&&robots_ticket=x":           "/a?b=%2f+;c&",
		"/a?robots_ticket=&b&robots_ticket=x&c=": "/a?b&c=",
		"/a?my_robots_ticket=x":                  "/a?my_robots_ticket=x",
		"/robots_ticket=x?b=robots_ticket=x":     "/robots_ticket=x?b=robots_ticket=x",
	} {
		clean, ticket := CutTicket(uri)
		if clean != want || ticket.Found != (want != uri) {
			t.Errorf("%s: %s, %+v", uri, clean, ticket)
		}
	}
}

func FuzzPass(f *testing.F) {
	keys := FixedKeys("secret")
	const pass = longPass
	for _, seed := range []string{pass, pass[1:], pass + "A", pass[:20] + "\n" + pass[21:], "", strings.Repeat("=", len(pass))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, state := keys.check(noon, text, claim{passUse, site.Host, firefox}, time.Hour); (state == Valid) != (text == pass) {
			t.Errorf("%q: the state is %d", text, state)
		}
		if stateOf(keys, noon, site, showing(firefox, text)) == Valid && !strings.Contains(text, pass) {
			t.Errorf("the cookie %q is valid", text)
		}
	})
}

// FuzzTicket follows the redirect after a press, as a browser would.
func FuzzTicket(f *testing.F) {
	for _, seed := range []string{"", "a?", "a?b&", "/x", `\x`, "/\\x?\\", "a#b", "a?robots_ticket=1&b", "%zz", "a/../b", "./x", "/.."} {
		f.Add(seed)
	}
	keys := FixedKeys("secret")
	f.Fuzz(func(t *testing.T, rest string) {
		target, _ := CutTicket("/" + rest)
		ticketed := keys.withTicket(noon, site, target, "")
		clean, ticket := CutTicket(ticketed)
		if clean != target || keys.checkTicket(noon, site, clean, ticket) != Valid {
			t.Fatalf("%q comes back as %q, or its ticket fails", target, clean)
		}

		location := location(ticketed)
		if strings.HasPrefix(strings.ReplaceAll(location, `\`, "/"), "//") {
			t.Fatalf("%q leaves the site", location)
		}
		next, err := (&url.URL{Scheme: "http", Host: site.Host}).Parse(location)
		if err != nil {
			return // no client could have sent the target
		}
		if _, ticket := CutTicket(next.RequestURI()); next.Host != site.Host || !ticket.Found {
			t.Errorf("%q leads to %s", location, next)
		}
	})
}

func BenchmarkPass(b *testing.B) {
	keys := FixedKeys("secret")
	r := showing(firefox, newPass(keys, noon))
	for b.Loop() {
		if stateOf(keys, noon, site, r) != Valid {
			b.Fatal("the pass fails")
		}
	}
}
