package engine

import (
	"net/netip"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func safari(version string) string {
	return "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/" + version + " Safari/605.1.15"
}

func TestWhoIsAsked(t *testing.T) {
	const (
		html, anything = "Accept: text/html,*/*", "Accept: */*"
		language       = "Accept-Language: en"
		own, other     = "Referer: http://site.test/a", "Referer: http://other.test/"
		iPhoneChrome   = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) CriOS/120.0 Mobile/15E148 Safari/604.1"
		netSurf        = "NetSurf/3.10 (Linux)"
	)
	sameOrigin := with("Sec-Fetch-Dest: document", "Sec-Fetch-Site: same-origin")
	for name, c := range map[string]struct {
		userAgent       string
		edits           []edit
		onEntry, always outcome
	}{
		"a typed address":                  {chrome, []edit{opening}, isAsked, isAsked},
		"HEAD":                             {chrome, []edit{opening, method("HEAD")}, isAsked, isAsked},
		"a form":                           {chrome, []edit{opening, method("POST")}, passes, passes},
		"a link on a sibling site":         {chrome, []edit{with("Sec-Fetch-Dest: document", "Sec-Fetch-Site: same-site")}, isAsked, isAsked},
		"a link on this site":              {chrome, []edit{sameOrigin}, passes, isAsked},
		"the same, with an old ticket":     {chrome, []edit{sameOrigin, showing(BadTicket)}, isAsked, isAsked},
		"with a pass":                      {chrome, []edit{opening, showing(Pressed)}, passes, passes},
		"exempt":                           {chrome, []edit{opening, exempt}, passes, passes},
		"a prefetch":                       {chrome, []edit{opening, with("Sec-Purpose: prefetch")}, outcome{action: Decline}, outcome{action: Decline}},
		"a fetch":                          {chrome, []edit{with("Sec-Fetch-Dest: empty")}, passes, passes},
		"an image":                         {chrome, []edit{with("Sec-Fetch-Dest: image")}, unlessPage, unlessPage},
		"an image that is a page":          {chrome, []edit{with("Sec-Fetch-Dest: image"), answered(Page)}, isAsked, isAsked},
		"an image that is none":            {chrome, []edit{with("Sec-Fetch-Dest: image"), answered(NotPage)}, passes, passes},
		"plain: a style":                   {chrome, []edit{with("Accept: text/css")}, unlessPage, unlessPage},
		"plain: a WebSocket":               {chrome, []edit{webSocket}, unlessPage, unlessPage},
		"plain: a link elsewhere":          {chrome, []edit{with(html, language, other)}, isAsked, isAsked},
		"plain: a link on this site":       {chrome, []edit{with(html, language, own)}, passes, isAsked},
		"the same, forged over HTTPS":      {chrome, []edit{with(html, language, own), overHTTPS}, isAsked, isAsked},
		"the same from lynx":               {lynx, []edit{with(html, language, own), overHTTPS}, passes, isAsked},
		"plain: a fetch":                   {chrome, []edit{with(anything, language)}, passes, passes},
		"wget -r as Chrome":                {chrome, []edit{with(anything, own)}, isAsked, isAsked},
		"Node's fetch as Chrome":           {chrome, []edit{with(anything, "Accept-Language: *")}, isAsked, isAsked},
		"a small browser's first page":     {netSurf, []edit{with(anything)}, isAsked, isAsked},
		"its links and images":             {netSurf, []edit{with(anything, own)}, passes, unlessPage},
		"Chrome and a language over HTTPS": {chrome, []edit{with(anything, language, own), overHTTPS}, unlessPage, unlessPage},
		"and the answer is a page":         {chrome, []edit{with(anything, language, own), overHTTPS, answered(Page)}, isAsked, isAsked},
		"curl as Chrome over HTTPS":        {chrome, []edit{with(anything), overHTTPS}, isAsked, isAsked},
		"Safari's download":                {safari("16.4"), []edit{with(html, language, own), overHTTPS}, unlessPage, unlessPage},
		"curl as Safari over HTTPS":        {safari("26.0"), []edit{with(anything, own), overHTTPS}, isAsked, isAsked},
		"a link in an older Safari":        {safari("16.3"), []edit{with(html, language, own), overHTTPS}, passes, isAsked},
		"its fetch":                        {safari("15.6"), []edit{with(anything, language), overHTTPS}, passes, passes},
		"plain: a fetch in Safari":         {safari("17.1"), []edit{with(anything, language)}, passes, passes},
		"Chrome on an iPhone, forged":      {iPhoneChrome, []edit{with(anything, language), overHTTPS}, unlessPage, unlessPage},
		"a feed reader as Chrome":          {chrome, []edit{with("Accept: application/xml, application/atom+xml")}, unlessPage, unlessPage},
		"a calendar as Chrome":             {chrome, []edit{with("Accept: text/calendar"), overHTTPS}, unlessPage, unlessPage},
		"a search engine":                  {"Googlebot", []edit{opening}, disallowed, disallowed},
		"a link previewer":                 {"Slackbot-LinkExpanding 1.0", []edit{opening}, passes, passes},
		"a feed reader":                    {"Feedly/1.0", []edit{opening}, passes, passes},
	} {
		t.Run(name, func(t *testing.T) {
			for mode, want := range map[ChallengeMode]outcome{AskOnEntry: c.onEntry, AskAlways: c.always} {
				s := newSite(t, rules, policy.Config{}, Options{Challenge: mode, Tarpit: c.userAgent == chrome, Strikes: oneStrike.Strikes})
				s.want(passes, c.userAgent, "/open", c.edits...)
				s.want(want, c.userAgent, "/private/a", c.edits...)
				if want.reason == NoReason && s.isBanned() {
					t.Error("it earned a strike")
				}
			}
		})
	}
}

func TestWhatPassesUnjudgedWouldPassIfJudged(t *testing.T) {
	random := testkit.NewRandom(9)
	s := newSite(t, rules, trap, Options{Challenge: AskOnEntry, Strikes: oneStrike.Strikes})
	unjudged := 0
	for range 2000 {
		r := s.request(random.Pick(chrome, chrome, lynx, "GPTBot"), random.Pick("/", "/a", "/a", "/private/", "//private/", "/%74rap"),
			opening, from("203.0.113."+random.Pick("1", "2", "3", "4", "5", "6", "7", "8", "9")))
		quick := s.PassesUnjudged(r.Client, r.Target, func() urlpath.Origin { return r.Origin }, func() netip.Addr { return r.Address.IP })
		if v := s.Judge(t.Context(), r); quick && (v.Action != Pass || v.UnlessPage) {
			t.Fatalf("%+v passes unjudged, but gets %+v", r, v)
		}
		if quick {
			unjudged++
		}
		s.now = s.now.Add(s.BanFor / 10)
	}
	if unjudged < 200 {
		t.Errorf("only %d requests passed unjudged", unjudged)
	}
}

func TestPagesOnlyLocksNoPersonOutOfAnApp(t *testing.T) {
	const app = "MyShop/4.2 (iPhone; iOS 17.5)"
	s := newSite(t, rules, pagesOnly, Options{Challenge: AskOnEntry})
	s.want(isAsked, app, "/private/a", opening)
	s.want(passes, app, "/private/a", opening, showing(Pressed), answered(Page))
	s.want(disallowed, app, "/private/a", showing(Pressed), answered(Page))
	newSite(t, rules, pagesOnly, Options{}).want(passes, app, "/private/a", opening, answered(Page))
	newSite(t, rules, policy.Config{}, Options{Challenge: AskOnEntry}).want(passes, app, "/private/a", opening)
	newSite(t, rules, policy.Config{Bind: []string{"app"}}, Options{}).want(disallowed, app, "/private/a", opening)
}

func TestAReaderOrDownloaderUnderABrowsersNameGetsItsFile(t *testing.T) {
	s := newSite(t, nothing, policy.Config{}, Options{Challenge: AskAlways})
	for _, scheme := range []edit{with(), overHTTPS} {
		for _, target := range []string{"/feed/", "/a/rss/branch/main", "/a.atom", "/?feed=rss2", "/a.ICS?key=1", "/v1.tar.gz", "/oai?verb=Identify"} {
			s.want(unlessPage, chrome, target, scheme)
			s.want(isAsked, chrome, target, scheme, answered(Page))
			s.want(isAsked, chrome, target, scheme, with("Accept: text/html"))
		}
		for _, target := range []string{"/feedback", "/blame/main.go", "/search?q=topics"} {
			s.want(isAsked, chrome, target, scheme)
		}
	}
}

func TestAnAppThatAsksForHTMLGetsTheButton(t *testing.T) {
	html, button := with("Accept: text/html,*/*", "Referer: http://site.test/"), outcome{action: Ask, reason: Disallowed}
	for _, mode := range []ChallengeMode{AskNever, AskOnEntry} {
		s := newSite(t, rules+"|User-agent: named|Disallow: /", pagesOnly, Options{Challenge: mode, Tarpit: true})
		if !s.MayAsk() {
			t.Error("there is no button to show")
		}
		s.want(unlessPage, "chawan", "/private/a", html)
		s.want(button, "chawan", "/private/a", html, answered(Page))
		s.want(passes, "chawan", "/private/a", html, answered(Page), showing(Pressed))
		s.want(disallowed, "named", "/private/a", html) // a press would not let it in
	}
	newSite(t, rules, policy.Config{Bind: []string{"app"}}, Options{}).want(disallowed, "chawan", "/private/a", html)

	s := newSite(t, rules, trap, Options{})
	s.want(trapped, "GPTBot", "/trap")
	s.want(bannedAsks, "chawan", "/", html)
	s.want(banned, "curl/8", "/", html)
}
