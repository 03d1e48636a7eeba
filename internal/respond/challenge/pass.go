package challenge

import (
	"encoding/binary"
	"net/http"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

const (
	passCookie = "robots_pass"

	// maxCookies is how many passes of one request are checked. A parent domain can add cookies of the same name.
	maxCookies = 4
)

// Pass describes a pass that this node has verified. The zero value stands for none.
type Pass struct {
	// ID tells the pass from every other, and its holder cannot choose it. Never log or store it.
	ID   uint64
	Made time.Time
}

// newPass returns the cookie that lets this browser into this host for a while.
func (k *Keys) newPass(now time.Time, origin urlpath.Origin, userAgent string, life time.Duration) *http.Cookie {
	text := k.sign(now, longToken(now, now.Add(life)), claim{passUse, siteOf(origin), userAgent})
	return newCookie(passCookie, text, origin, life)
}

// newCookie returns a cookie for the whole host. A negative life deletes it.
func newCookie(name, value string, origin urlpath.Origin, life time.Duration) *http.Cookie {
	return &http.Cookie{
		Name:     name,
		Value:    value,
		Path:     "/",
		MaxAge:   int(life.Seconds()),
		Secure:   origin.HTTPS,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	}
}

// checkPass checks the pass among a request's cookies, and describes it if it is Valid. life is how long passes last.
func (k *Keys) checkPass(now time.Time, origin urlpath.Origin, r *http.Request, life time.Duration) (Pass, State) {
	state, checked := Absent, 0
	for text := range cookies(r.Header, passCookie) {
		var t token
		t, state = k.check(now, text, claim{passUse, siteOf(origin), first(r.Header, "User-Agent")}, life)
		if state == Valid {
			return Pass{ID: binary.BigEndian.Uint64(t.signature()), Made: t.made(life)}, Valid
		}
		if checked++; checked == maxCookies {
			break
		}
	}
	return Pass{}, state
}

// HasPass reports whether a request has the cookie of a pass, valid or not.
func HasPass(header http.Header) bool {
	for range cookies(header, passCookie) {
		return true
	}
	return false
}

// siteOf names the host that a token is good for. Behind a proxy that
// has two names for it, both count, since a client may have chosen either.
func siteOf(origin urlpath.Origin) string {
	if visible := origin.VisibleHost(); visible != origin.Host {
		return origin.Host + " " + visible
	}
	return origin.Host
}
