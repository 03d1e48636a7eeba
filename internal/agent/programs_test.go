package agent

import "testing"

func TestLinkCheckersWikiScriptsAndBuildTools(t *testing.T) {
	const pywikibot = " Pywikibot/10.1.0 (g19000) requests/2.32.3 Python/3.12.3.final.0"
	for _, tt := range []struct {
		userAgent, name string
		kind            Kind
	}{
		{chrome + " Sphinx/8.2.3", "Sphinx", Service},
		{chrome + " linkinator/6.1", "linkinator", Service},
		{"Sphinx/4.0.2 requests/2.25.1 python/3.9.5", "Sphinx", Service},
		{"Mozilla/5.0 (compatible; HTMLProofer/5.0.8; +https://github.com/gjtorikian/html-proofer)", "HTMLProofer", Service},
		{"docs-bot/1.0 lychee/0.15.1", "docs-bot", Service},
		{"awesome_bot", "awesome_bot", Service},
		{"Hyperlink v5.0.4 (https://www.npmjs.com/package/hyperlink)", "Hyperlink", Service},
		{android("Sphinx Build/A1"), "browser", Browser},

		{"touch (foowiki:en; User:FooBot)" + pywikibot, "Pywikibot", Script},
		{"touch (foowiki:en; User:Foo Crawler Bot)" + pywikibot, "Pywikibot", Script},
		{"archivebot (foowiki:en; User:Ann)" + pywikibot, "archivebot", Script},
		{"weblinkchecker (foowiki:en; User:FooBot)" + pywikibot, "weblinkchecker", Service},
		{"FooBot/1.0 (+https://foo.example)" + pywikibot, "FooBot", Script}, // robots.txt and spare can still name it
		{"FooBot mwclient/0.11.0 (https://github.com/mwclient/mwclient)", "FooBot mwclient", Script},
		{"FooBot run by User:Ann. mwclient/0.10.1 (https://github.com/mwclient/mwclient)", "FooBot run by", Script},
		{"FooBot mwn/2.0.0", "FooBot mwn", Script},
		{"Foo/1.0 (User:FooBot) python-requests/2.32", "Foo", Script},
		{"GPTBot/1.2" + pywikibot, "GPTBot", AI},

		{"Spackbot/1.1.0", "Spackbot", Tool},
		{"Portage (Gentoo, https://www.gentoo.org) distfile-fetch", "Portage", Tool},
		{"Vagrant/2.4.0 (+https://www.vagrantup.com; ruby3.1.4)", "Vagrant", Tool},
		{"Packer/1.3.5 (+https://www.packer.io/; go1.12; linux/amd64)", "Packer", Tool},
		{"dub/1.36.0 (std.net.curl; +https://github.com/dlang/dub)", "dub", Tool},
		{"Pkg.jl (https://github.com/JuliaLang/Pkg.jl)", "Pkg.jl", Tool},
		{"release-bot/1.0 Homebrew/4.3.0", "release-bot", Tool},
		{"FooBot/1.0 (+https://foo.example) Wget/1.21", "FooBot", Crawler},
		{"FooSpider/1.0 Wget/1.21", "FooSpider", Crawler},
		{"FooBot/1.0 curl/8.5.0", "FooBot", Crawler},
	} {
		if got := NewIdentifier(nil).Identify(tt.userAgent); got.Name != tt.name || got.Kind != tt.kind {
			t.Errorf("%s\nis the %v %q, want the %v %q", tt.userAgent, got.Kind, got.Name, tt.kind, tt.name)
		}
	}
}
