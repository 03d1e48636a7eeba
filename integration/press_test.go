package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestAChunkedPressIsAPress(t *testing.T) {
	a := startChallenge(t, challengeDirective)
	chunked := func(r *http.Request) { r.ContentLength = -1 }
	for _, target := range []string{"/open", "/private/a"} {
		a.want(303, chrome, target, press, chunked)
	}
	long := "a=" + strings.Repeat("b", 5000)
	a.want(200, chrome, "/form", form(long), chunked)
	if a.saw("robots_") || !a.saw("POST /form  "+long) {
		t.Errorf("the backend saw %.100q", a.seen)
	}
}

func TestDeferredHeadersReachTheButtonButCannotBreakIt(t *testing.T) {
	a := startChallenge(t, `header {
			Strict-Transport-Security max-age=600
			Content-Security-Policy "form-action 'none'"
			Cache-Control max-age=600
			Referrer-Policy no-referrer
			-Set-Cookie
			-Server
		}
		header >X-Second block
		`+challengeDirective)
	page, pressed := a.want(403, chrome, "/private/a", opening), a.want(303, chrome, "/private/a", press)
	dropped := a.want(303, chrome, pressed.header.Get("Location"), opening, passIn(pressed))
	for _, r := range []reply{page, pressed, dropped} {
		h := r.header
		if h.Get("Strict-Transport-Security") == "" || h.Get("X-Second") == "" || h.Get("Server") != "" || h.Get("Cache-Control") != "no-store" {
			t.Errorf("%d: %v", r.status, h)
		}
	}
	if h := page.header; strings.Contains(h.Get("Content-Security-Policy"), "form-action") || h.Get("Referrer-Policy") != "same-origin" {
		t.Errorf("the page's policies: %v", h)
	}
}

func TestTheReasonThatATemplateIsGiven(t *testing.T) {
	a := newApplication(t)
	a.write("page.html", "[{{.Reason}}]{{.Form}}")
	a.loadSite("robots_enforce {\n trap /trap\n challenge {\n page DIR/page.html\n }\n}")
	a.awaitCopy()
	visit := func(target string, edits ...edit) string {
		return a.get(chrome, target, append([]edit{opening, from("203.0.113.1")}, edits...)...).body
	}
	wantText(t, visit("/private/a"), "[challenge]")
	wantText(t, visit("/trap"), "[trap]")
	wantText(t, visit("/private/a"), "[ban]")
	wantText(t, visit("/trap", header("Sec-Fetch-Site", "cross-site")), "[trap]")
	a.admin(http.MethodPost, "/robots_enforce/bans/203.0.113.1")
	wantText(t, visit("/private/a"), "[ban_stays]")
	wantText(t, visit("/trap"), "[ban_stays]")
}

// The release before passes had random bytes made this key, and this pass for localhost and chrome, which lasts a hundred years.
func TestAPassAndAKeyOfAnEarlierReleaseStillWork(t *testing.T) {
	const key, pass = "QYEUJRQAKVOXRLI6PLY5EWLLCP", "AUCA5eUAAAABJytxjuaVCHcjPTNINklj6TUY0oc"
	a := newApplication(t)
	a.write("storage/robots_enforce/challenge/v1/key", key)
	a.loadSite(challengeDirective)
	a.awaitCopy()
	wantButton(t, a.get(chrome, "/private/a", opening))
	wantContent(t, a.get(chrome, "/private/a", opening, header("Cookie", "robots_pass="+pass)), "/private/a")
}

func TestPageAndKeyNeedNoChallenge(t *testing.T) {
	a := newApplication(t)
	a.write("page.html", "[{{.Reason}}]{{.Form}}")
	const directive = "robots_enforce {\n ban\n page DIR/page.html\n key %s\n}"
	a.loadSite(fmt.Sprintf(directive, "first"))
	a.awaitCopy()
	visitor := from("203.0.113.1")
	wantContent(t, a.get(chrome, "/private/a", opening, visitor), "/private/a")

	a.admin(http.MethodPost, "/robots_enforce/bans/203.0.113.1")
	pass := passIn(a.want(303, chrome, "/a", press, visitor))
	wantContent(t, a.get(chrome, "/a", opening, visitor, pass), "/a")
	a.loadSite(fmt.Sprintf(directive, "second"))
	wantText(t, a.get(chrome, "/a", opening, visitor, pass).body, "[ban_stays]")
}
