package engine

import (
	"context"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

var (
	trap       = policy.Config{Trap: "/trap", Spare: []string{"Wget"}}
	oneStrike  = Options{Strikes: store.Limit{After: 1, Within: time.Minute}}
	trapAsks   = outcome{action: Ask, reason: Trap}
	bannedAsks = outcome{action: Ask, reason: Banned}
)

func TestWhomTheTrapBans(t *testing.T) {
	const language = "Accept-Language: en-US,en;q=0.9"
	for name, c := range map[string]struct {
		userAgent   string
		edits       []edit
		bans, tells bool
	}{
		"a crawler":                     {"GPTBot", nil, true, true},
		"a browser":                     {chrome, []edit{opening}, true, true},
		"a tool that follows links":     {"curl/8", []edit{with("Referer: http://site.test/")}, true, true},
		"a call":                        {python, []edit{method("POST"), with("Authorization: x")}, true, true},
		"an AI crawler, with headers":   {"GPTBot", []edit{with("Sec-Fetch-Dest: image", "Purpose: prefetch")}, true, true},
		"a spoofed search engine":       {"Googlebot", []edit{from(spooferIP)}, true, true},
		"an unproven search engine":     {"Googlebot", nil, true, false},
		"a verified search engine":      {"Googlebot", []edit{from(operatorIP)}, false, false},
		"one that does not read *":      {"YandexMobileBot", nil, false, false},
		"a spared client":               {"Wget/1.21", nil, false, false},
		"a link previewer":              {"Slackbot-LinkExpanding 1.0", nil, false, false},
		"an exempt request":             {"GPTBot", []edit{exempt}, false, false},
		"a private address":             {"GPTBot", []edit{from("10.0.0.5")}, false, false},
		"Cloudflare":                    {"GPTBot", []edit{from("104.16.0.1")}, false, false},
		"an image":                      {chrome, []edit{with("Sec-Fetch-Dest: image")}, false, false},
		"a frame":                       {chrome, []edit{with("Sec-Fetch-Dest: iframe")}, false, false},
		"a link on another site":        {chrome, []edit{with("Sec-Fetch-Dest: document", "Sec-Fetch-Site: cross-site")}, false, false},
		"the same over plain HTTP":      {chrome, []edit{with("Referer: https://www.google.com/")}, false, false},
		"the same from lynx":            {lynx, []edit{overHTTPS, with("Referer: https://www.google.com/")}, false, false},
		"a forged Referer over HTTPS":   {chrome, []edit{overHTTPS, with("Referer: https://www.google.com/")}, true, true},
		"a Referer that only starts so": {chrome, []edit{with("Referer: http://site.test.evil/")}, false, false},
		"a Referer from this site":      {chrome, []edit{with("Referer: http://Site.test:8080/a")}, true, true},
		"an image over plain HTTP":      {chrome, []edit{with("Accept: image/avif,*/*")}, false, false},
		"a video over plain HTTP":       {chrome, []edit{with("Accept: */*", language, "Range: bytes=0-")}, false, false},
		"a preload over plain HTTP":     {chrome, []edit{with("Accept: */*", language, "Referer: http://site.test/")}, false, false},
		"the same, forged over HTTPS":   {chrome, []edit{overHTTPS, with("Accept: */*", language)}, true, true},
		"Node's fetch as Chrome":        {chrome, []edit{with("Accept: */*", "Accept-Language: *")}, true, true},
		"a browser with a pass":         {chrome, []edit{opening, showing(Pressed)}, false, false},
		"a crawler with a pass":         {"GPTBot", []edit{opening, showing(Pressed)}, true, true},
		"Word":                          {word, nil, false, false},
		"a prefetch":                    {chrome, []edit{opening, with("Sec-Purpose: prefetch")}, false, false},
		"Turbo's prefetch":              {chrome, []edit{with("Accept: text/html", "X-Sec-Purpose: prefetch")}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, rules, trap, Options{})
			verdict := s.ask(c.userAgent, "/trap", c.edits...)
			if bans := !s.store.Empty(); bans != c.bans || (verdict.Wait == time.Hour) != c.tells {
				t.Errorf("banned: %v; verdict %+v", bans, verdict)
			}
		})
	}
}

func TestBackToTheTrapAfterAPressIsNoViolation(t *testing.T) {
	newSite(t, rules, trap, Options{}).want(passes, chrome, "/trap", opening, showing(Pressed))
}

func TestTheTrapIsOffWhereTheFileAllowsIt(t *testing.T) {
	s := newSite(t, "User-agent: GPTBot|Allow: /trap*", trap, Options{})
	s.want(passes, "GPTBot", "/trap")
	s.want(passes, chrome, "/trapeze")
	s.want(trapped, "CCBot", "/%74rap")
}

func TestWhomABanRefuses(t *testing.T) {
	for _, c := range []struct {
		userAgent         string
		edits             []edit
		byTrap, byStrikes outcome
	}{
		{"CCBot", nil, banned, banned},
		{python, nil, banned, banned},
		{python, []edit{method("POST")}, banned, passes},
		{python, []edit{with("Accept: application/json")}, banned, unlessPage},
		{python, []edit{with("Accept: application/json"), answered(Page)}, banned, banned},
		{"curl/8", nil, banned, passes},
		{"Wget/1.21", nil, passes, passes},
		{"Googlebot", nil, passes, passes},
		{"CCBot", []edit{exempt}, passes, passes},
		{"CCBot", []edit{from("203.0.113.2")}, passes, passes},
		{chrome, []edit{opening}, bannedAsks, passes},
		{lynx, nil, bannedAsks, passes},
		{chrome, []edit{opening, method("POST")}, passes, passes},
		{"MyShop/4.2 (iPhone; iOS 17.5)", []edit{opening}, bannedAsks, passes},
		{chrome, []edit{with("Sec-Fetch-Dest: image")}, banned, passes},
		{chrome, []edit{with("Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: navigate")}, bannedAsks, passes},
		{chrome, []edit{with("Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: same-origin", "Accept: text/html")}, bannedAsks, passes},
		{chrome, []edit{with("Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: cors")}, banned, passes},
		{chrome, []edit{opening, showing(Pressed)}, passes, passes},
		{"CCBot", []edit{showing(Pressed)}, banned, banned},
	} {
		for target, want := range map[string]outcome{"/trap": c.byTrap, "/private/": c.byStrikes} {
			s := newSite(t, rules, trap, oneStrike)
			s.ask("GPTBot", target)
			s.now = s.now.Add(time.Hour - time.Second)
			if v := s.want(want, c.userAgent, "/", c.edits...); v.IsViolation() && v.Wait != time.Second {
				t.Errorf("%s is told to wait %v", c.userAgent, v.Wait)
			}
			s.want(passes, c.userAgent, "/robots.txt", c.edits...)
			s.now = s.now.Add(time.Second)
			s.want(passes, c.userAgent, "/", c.edits...)
		}
	}
}

func TestWhatEarnsAStrike(t *testing.T) {
	const headless = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/141.0.0.0 Safari/537.36"
	for name, c := range map[string]struct {
		userAgent string
		edits     []edit
		strikes   bool
	}{
		"a crawler":                  {"GPTBot", nil, true},
		"a headless browser's page":  {headless, []edit{opening}, true},
		"its image":                  {headless, []edit{with("Sec-Fetch-Dest: image")}, false},
		"its style, over plain HTTP": {headless, []edit{with("Accept: text/css")}, false},
		"its script, likewise":       {headless, []edit{with("Accept: */*", "Accept-Language: en", "Referer: http://site.test/")}, false},
		"an AI crawler's image":      {"GPTBot", []edit{with("Sec-Fetch-Dest: image")}, true},
		"a forged call":              {python, []edit{with("Accept: application/json"), answered(Page)}, true},
		"a verified search engine":   {"Googlebot", []edit{from(operatorIP)}, false},
		"a private address":          {"GPTBot", []edit{from("10.0.0.5")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, rules, policy.Config{}, oneStrike)
			s.want(disallowed, c.userAgent, "/private/", c.edits...)
			if strikes := !s.store.Empty(); strikes != c.strikes {
				t.Errorf("strike: %v", strikes)
			}
		})
	}
}

func TestStrikesCountForAWholeNetworkAndWithinTheirTime(t *testing.T) {
	s := newSite(t, rules, policy.Config{}, Options{Strikes: store.Limit{After: 2, Within: time.Minute}})
	s.want(disallowed, "GPTBot", "/private/", from("2001:db8::1"))
	s.now = s.now.Add(61 * time.Second)
	s.want(disallowed, "GPTBot", "/private/", from("2001:db8::2"))
	s.want(passes, "GPTBot", "/", from("2001:db8::3"))
	s.want(disallowed, "GPTBot", "/private/", from("2001:db8::4"))
	s.want(banned, "GPTBot", "/", from("2001:db8::5"))
	s.want(passes, "GPTBot", "/", from("2001:db8:0:1::5"))
}

// changing is Files whose copy turns out, on being confirmed, to be another.
type changing struct {
	Files
	next      Files
	confirmed bool
}

func (f changing) Confirm(ctx context.Context, origin urlpath.Origin) (*source.Copy, bool) {
	return f.next.Get(ctx, origin), f.confirmed
}

func TestAStrikeRestsOnAConfirmedCopy(t *testing.T) {
	s := newSite(t, rules, trap, oneStrike)
	old := s.files
	s.files = changing{old, OneFile(s.Policy.Version(nil)), true}
	s.want(passes, "GPTBot", "/private/")

	s.files = changing{old, old, false}
	s.want(disallowed, "GPTBot", "/private/")
	s.want(passes, "GPTBot", "/")
	s.want(trapped, "GPTBot", "/trap")
	s.want(banned, "GPTBot", "/")
}

// full is a store that has no room for a ban.
type full struct{ store.Store }

func (full) Ban(time.Time, store.Ban, time.Duration) bool { return false }

func TestNobodyIsToldOfABanThatFoundNoRoom(t *testing.T) {
	s := newSite(t, rules, trap, Options{})
	s.store = full{s.store}
	if v := s.want(trapped, "GPTBot", "/trap"); v.Wait != 0 {
		t.Errorf("told to wait %v", v.Wait)
	}
}

func TestAPressLiftsOnlyTheTrapsBan(t *testing.T) {
	s := newSite(t, rules, trap, oneStrike)
	address := clientip.Of(clientip.Parse(visitorIP))
	s.want(trapAsks, chrome, "/trap/a?b", opening)
	if next := s.Press(s.now, address, "/trap/a?b"); next != "/" || s.isBanned() {
		t.Errorf("the press leads to %s, or the ban stays", next)
	}

	s.want(disallowed, "GPTBot", "/private/")
	if next := s.Press(s.now, address, "/a?b"); next != "/a?b" || !s.isBanned() {
		t.Errorf("the press leads to %s, or frees a bot", next)
	}

	s.store.Ban(s.now, store.Ban{Address: clientip.NetworkOf(address.IP), Reason: store.Manual}, time.Hour)
	s.Press(s.now, address, "/")
	s.want(banned, "curl/8", "/")
	s.want(bannedAsks, chrome, "/", opening)
	s.want(passes, chrome, "/", opening, showing(Pressed))
}

func TestBackToTheTrapWithoutAPassBansNobody(t *testing.T) {
	for name, c := range map[string]struct {
		after             time.Duration
		userAgent, target string
		edits             []edit
		bans              bool
	}{
		"the browser that pressed": {time.Minute, chrome, "/trap/a", []edit{opening}, false},
		"much later":               {rememberPressFor, chrome, "/trap/a", []edit{opening}, true},
		"another page in the trap": {0, chrome, "/trap/b", []edit{opening}, true},
		"curl as Chrome":           {0, chrome, "/trap/a", nil, true},
		"a crawler":                {0, "GPTBot", "/trap/a", []edit{opening}, true},
	} {
		s := newSite(t, rules, trap, Options{})
		s.want(trapAsks, chrome, "/trap/a", opening)
		s.Press(s.now, clientip.Of(clientip.Parse(visitorIP)), "/trap/a")
		s.now = s.now.Add(c.after)
		if v := s.ask(c.userAgent, c.target, c.edits...); v.Reason != Trap || s.isBanned() != c.bans {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestAPressUnderAnOperatorsBanOpensOnlyThePartsOfPages(t *testing.T) {
	s, address, image := newSite(t, rules, trap, Options{}), clientip.Of(clientip.Parse(visitorIP)), with("Sec-Fetch-Dest: image")
	s.Press(s.now, address, "/") // before the ban
	s.store.Ban(s.now, store.Ban{Address: clientip.NetworkOf(address.IP), Reason: store.Manual}, 24*time.Hour)
	s.want(banned, chrome, "/a.png", image)

	s.Press(s.now, address, "/")
	s.want(passes, chrome, "/a.png", image)
	s.want(passes, chrome, "/a.css", with("Accept: text/css"))
	s.want(bannedAsks, chrome, "/", opening)
	s.want(banned, python, "/a.png", image)
	s.now = s.now.Add(rememberPressFor)
	s.want(banned, chrome, "/a.png", image)
}

func TestThePageKnowsWhetherAPressLiftsTheBan(t *testing.T) {
	for reason, stays := range map[store.Reason]bool{store.Trap: false, store.Strikes: false, store.Manual: true} {
		s := newSite(t, rules, trap, oneStrike)
		s.store.Ban(s.now, store.Ban{Address: clientip.NetworkOf(clientip.Parse(visitorIP)), Reason: reason}, time.Hour)
		for _, target := range []string{"/trap", "/"} {
			if v := s.ask(chrome, target, opening); v.Action != Ask || v.BanStays != stays {
				t.Errorf("%v, at %s: %+v", reason, target, v)
			}
		}
	}
}

func TestWhoIsHeldInTheTarpit(t *testing.T) {
	for name, c := range map[string]struct {
		userAgent string
		edits     []edit
		want      Action
	}{
		"a crawler":                 {"GPTBot", nil, Tarpit},
		"curl as Chrome":            {chrome, nil, Tarpit},
		"a verified search engine":  {"Googlebot", []edit{from(operatorIP)}, Block},
		"a person":                  {chrome, []edit{opening}, Ask},
		"a person, over plain HTTP": {chrome, []edit{with("Upgrade-Insecure-Requests: 1")}, Ask},
		"a person in lynx":          {lynx, nil, Ask},
	} {
		s := newSite(t, rules, trap, Options{Tarpit: true})
		if v := s.ask(c.userAgent, "/trap", c.edits...); v.Action != c.want {
			t.Errorf("%s: %+v", name, v)
		}
		// Held images would take up the connections that a person needs for the button.
		if v := s.ask(chrome, "/a.png", with("Accept: image/png")); v.Action == Tarpit {
			t.Errorf("%s: an image is held", name)
		}
	}
}

func TestRefuseSpoofed(t *testing.T) {
	s := newSite(t, "", policy.Config{Spare: []string{"search"}}, Options{RefuseSpoofed: true})
	s.want(outcome{action: Block, reason: Spoofed}, "Googlebot", "/", from(spooferIP))
	s.want(passes, "Googlebot", "/robots.txt", from(spooferIP))
	s.want(passes, "Googlebot", "/", from(spooferIP), exempt)
	s.want(passes, "Googlebot", "/", from(operatorIP))
	s.want(passes, "Googlebot", "/")
	s.want(passes, "Googlebot", "/", func(r *Request) {
		r.Address = clientip.Address{IP: clientip.Parse(spooferIP), Doubt: clientip.Choosable}
	})
}

func TestWhoSharesARateLimit(t *testing.T) {
	for name, c := range map[string]struct {
		first, second string
		want          outcome
	}{
		"one address":           {visitorIP, visitorIP, tooSoon},
		"two addresses":         {visitorIP, "203.0.113.2", passes},
		"one /64":               {"2001:db8::1", "2001:db8::2", tooSoon},
		"through NAT64":         {"64:ff9b::" + operatorIP, operatorIP, tooSoon},
		"a spoofer and the bot": {spooferIP, operatorIP, passes},
		"behind Cloudflare":     {"104.16.0.1", "104.16.0.1", passes},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, rules+"|Crawl-delay: 5", policy.Config{}, Options{Burst: 1})
			s.want(passes, "GPTBot", "/", from(c.first))
			s.want(c.want, "GPTBot", "/", from(c.second))
			s.now = s.now.Add(5 * time.Second)
			s.want(passes, "GPTBot", "/", from(c.second))
		})
	}
}
