package engine

import (
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
)

const grace = 10 * time.Minute

// newSiteInGrace returns a site whose rules and trap have just replaced an empty file.
func newSiteInGrace(t *testing.T, options Options) *site {
	t.Helper()
	s := newSite(t, rules, policy.Config{Trap: "/trap", Grace: grace}, options)
	old := policy.OldVersion{Version: policy.AsGiven(nil), Replaced: s.now, Cause: policy.Changed}
	s.files = OneFile(s.files.Peek(s.request("", "/").Origin).After(policy.OldVersions{old}))
	return s
}

func TestGracePreventsAStrikeAndABan(t *testing.T) {
	for target, want := range map[string]outcome{"/private/": disallowed, "/trap": trapped} {
		s := newSiteInGrace(t, oneStrike)
		if v := s.want(want, "GPTBot", target); !v.Grace || s.isBanned() {
			t.Errorf("%s in grace: %+v, banned %v", target, v, s.isBanned())
		}
		s.now = s.now.Add(grace)
		if v := s.want(want, "GPTBot", target); v.Grace || !s.isBanned() {
			t.Errorf("%s after grace: %+v, banned %v", target, v, s.isBanned())
		}
	}
}

func TestGracePreventsTheTarpit(t *testing.T) {
	s := newSiteInGrace(t, Options{Tarpit: true})
	s.want(disallowed, "GPTBot", "/private/")
	s.want(trapped, "GPTBot", "/trap")
	s.now = s.now.Add(grace)
	s.want(outcome{action: Tarpit, reason: Disallowed}, "GPTBot", "/private/")
}

func TestABrowserGetsNoGraceAtTheTrap(t *testing.T) {
	s := newSiteInGrace(t, Options{})
	if v := s.want(trapAsks, chrome, "/trap", opening); v.Grace || !s.isBanned() {
		t.Errorf("%+v, banned %v", v, s.isBanned())
	}
}

func TestABannedClientAtTheTrapInGraceIsBannedAndNoLonger(t *testing.T) {
	s := newSiteInGrace(t, Options{})
	s.want(trapAsks, chrome, "/trap", opening)
	s.now = s.now.Add(time.Minute)
	if v := s.want(banned, "GPTBot", "/trap"); v.Grace || v.Wait != s.BanFor-time.Minute {
		t.Errorf("in grace: %+v", v)
	}
	s.now = s.now.Add(grace)
	if v := s.want(trapped, "GPTBot", "/trap"); v.Wait != s.BanFor {
		t.Errorf("after grace the ban is not renewed: %+v", v)
	}
}

func TestWhereTheFileRedirectsToIsNeverRefused(t *testing.T) {
	const moved = "/static/robots.txt"
	s := newSite(t, nothing, policy.Config{}, Options{Challenge: AskAlways})
	s.files = oneFile{&source.Copy{Version: s.Policy.Version([]byte("User-agent: *\nDisallow: /")), Location: moved}}
	if v := s.want(passes, "GPTBot", moved); v.Excuse != IsTheFile {
		t.Errorf("%+v", v)
	}
	s.want(passes, chrome, moved, opening)
	s.want(disallowed, "GPTBot", moved+"?a")
}
