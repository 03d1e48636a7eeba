package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
)

var ownTexts = []string{
	"",
	"User-agent: *\nDisallow: /a\n",
	"User-agent: *\r\nDisallow: /a\r\n\r\nUser-agent: GPTBot\r\nDisallow: /\r\n\r\nSitemap: /s\r\n",
	"# Ours.\nUser-agent: Googlebot\nAllow: /\n\nUser-agent: CCBot\nDisallow: /\n",
	"User-agent: a\nCrawl-delay: 1\nUser-agent: b\nDisallow: /b\n\n",
}

func TestOwnTextNeedsNoConfig(t *testing.T) {
	plain := newPolicy(t, Config{})
	for _, config := range []Config{
		{},
		{Trap: "/trap"},
		{Trap: "/a"},
		{Disallow: []string{"FooBot"}},
		{Trap: "/trap", Disallow: []string{"ai"}, Presets: []preset.Use{{Name: "wordpress"}, {Name: "gitea", Prefix: "git"}}},
	} {
		for _, own := range ownTexts {
			v := newPolicy(t, config).Version([]byte(own))
			served := slices.Concat(v.Text, v.Note)
			if got := plain.OwnText(served); string(got) != own {
				t.Errorf("%+v: %q came back as %q", config, own, got)
			}
			if hash := plain.Version(served).Hash; hash != v.Hash {
				t.Errorf("%+v: the served file has the hash %s, and the log has %s", config, hash, v.Hash)
			}
		}
	}
}

func TestOwnTextTakesNothingFromAnEditedFile(t *testing.T) {
	p := newPolicy(t, Config{Trap: "/trap"})
	v := p.Version([]byte(ownTexts[1]))
	for _, edited := range []string{
		"User-agent: x\nDisallow: /x\n" + string(v.Text) + string(v.Note),
		string(v.Text) + strings.Replace(string(v.Note), "2-2", "2-9", 1),
		string(v.Text) + strings.Replace(string(v.Note), "2-2", "0-", 1),
	} {
		if got := p.OwnText([]byte(edited)); string(got) != edited {
			t.Errorf("%q came back as %q", edited, got)
		}
	}
}

func TestTheNoteHasALineOfItsOwn(t *testing.T) {
	const own = "User-agent: *\nDisallow: /a\nSitemap: https://example.com/sitemap.xml"
	p := newPolicy(t, Config{Trap: "/trap"})
	v := p.Version([]byte(own))
	served := slices.Concat(v.Text, v.Note)
	if !strings.Contains(string(served), "/sitemap.xml\n# robots_enforce added") {
		t.Errorf("served %q", served)
	}
	got := p.OwnText(served)
	if string(got) != own+"\n" || p.Version(got).Hash != v.Hash {
		t.Errorf("it came back as %q, with the hash %s in place of %s", got, p.Version(got).Hash, v.Hash)
	}
}
