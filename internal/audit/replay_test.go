package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestWhoIsPacedAndWhoIsSpoofedIsAsInTheHandler(t *testing.T) {
	for name, tt := range map[string]struct {
		addr          func(i int) string
		delayBreaches int64
		spoofed       bool
	}{
		"rotating within one /64": {func(i int) string { return fmt.Sprintf("2001:db8::%x", i+1) }, 7, true},
		"from Cloudflare":         {func(int) string { return "104.16.0.1" }, 0, false},
		"real, through NAT64":     {func(int) string { return "64:ff9b::192.0.2.1" }, 7, false},
		"forwarded as private":    {func(int) string { return "10.1.2.3" }, 0, false},
	} {
		config, _ := verifying(t)
		config.Site.Robots = testPolicy.Version([]byte("User-agent: Googlebot\nCrawl-delay: 5\n"))
		hits := times(10, hit{agent: googlebot, uri: "/"}, func(i int, h *hit) { h.addr = tt.addr(i) })
		for _, format := range []func(hit) string{hit.access, hit.combined} {
			bots := run(t, auditOf(config), logOf(hits, format)).Bots
			if len(bots) != 1 || bots[0].CrawlDelayBreaches != tt.delayBreaches || bots[0].Spoofed != tt.spoofed {
				t.Errorf("%s: got %+v", name, bots)
			}
		}
	}
}

func trapping(t *testing.T) Config {
	t.Helper()
	return predicting(t, policy.Config{Trap: "/trap/"}, engine.Options{}, robotsText)
}

func TestLogsAreMergedByTime(t *testing.T) {
	at := func(minutes time.Duration, uri string) string {
		return hit{agent: gptBot, uri: uri, at: minutes * time.Minute}.access()
	}
	// Only the requests of the hour after the trap meet its ban.
	one, two := at(0, "/")+at(20, "/")+at(90, "/"), at(10, "/trap/")+at(30, "/")
	for _, logs := range [][]string{{one, two}, {two, one}} {
		r := run(t, limited(trapping(t), func(l *limits) { l.bufferBytes = 1 }), logs...)
		if want := []report.Count{count("trap", 1), count("banned", 2)}; !slices.Equal(r.Bots[0].Reasons, want) {
			t.Errorf("got %v, want %v", r.Bots[0].Reasons, want)
		}
	}
}

func TestRequestsAreJudgedInOrderOfArrival(t *testing.T) {
	log := logOf([]hit{{agent: gptBot, uri: "/trap/", at: time.Second}, {agent: gptBot, uri: "/download", took: time.Minute}}, hit.access)
	wantScores(t, run(t, auditOf(trapping(t)), log), "GPTBot 1/2")

	// Past the reorder buffer, the download is not held against the ban either.
	log = strings.Replace(log, "\n", "\n"+hit{agent: gptBot, uri: "/", at: 30 * time.Second}.access(), 1)
	r := run(t, limited(trapping(t), func(l *limits) { l.bufferBytes = 1 }), log)
	wantScores(t, r, "GPTBot 2/3")
	wantNote(t, r, "far out of order: 1 request")
}

func TestOlderLogsLaterInAStreamAreStillPaced(t *testing.T) {
	var hits []hit
	for day := range time.Duration(3) {
		hits = append(hits, times(10, hit{agent: gptBot, uri: "/", at: -24 * time.Hour * day})...)
	}
	a := limited(against("User-agent: *\nCrawl-delay: 5\n"), func(l *limits) { l.bufferBytes = 1 })
	if got := run(t, a, logOf(hits, hit.combined)).Bots[0].CrawlDelayBreaches; got != 3*7 {
		t.Errorf("got %d breaches, want 21", got)
	}
}

func TestAPressLiftsTheTrapsBan(t *testing.T) {
	person := hit{agent: firefox, uri: "/", headers: `,"Accept":["text/html"]`}
	trap, press := person, person
	trap.uri, press.challenge = "/trap/", pressed
	r := run(t, auditOf(trapping(t)), logOf([]hit{trap, person, press, person}, hit.access))
	if r.Violations != 2 {
		t.Errorf("got %d violations and %+v", r.Violations, r.Browsers)
	}
}

func TestAPredictionPassesOverWhatTheHandlerLogged(t *testing.T) {
	hits := []hit{{agent: gptBot, uri: "/search", reason: "disallowed", status: 403}, {agent: googlebot, uri: "/search"}}
	config := predicting(t, policy.Config{Spare: []string{"GPTBot"}}, engine.Options{}, robotsText)
	wantScores(t, run(t, auditOf(config), logOf(hits, hit.record, hit.access)), "Googlebot 1/1, GPTBot 0/1")

	if _, err := tryAudit(t, auditOf(config), logOf(hits, hit.record)); err == nil || !strings.Contains(err.Error(), "only violation records") {
		t.Errorf("records alone give %v", err)
	}
}

func TestTheClientThatEarnsABanLosesPagesOnly(t *testing.T) {
	config := predicting(t, policy.Config{PagesOnly: []string{"script"}}, engine.Options{Strikes: store.Limit{After: 3, Within: time.Hour}}, robotsText)
	hits := slices.Concat(
		times(3, hit{agent: python, uri: "/private/", contentType: "text/html"}),
		times(4, hit{agent: python, uri: "/private/a.zip", contentType: "application/zip"}))
	wantScores(t, run(t, auditOf(config), logOf(hits, hit.access)), "python-requests 7/7")
}

func TestAccessLinesAreCreditedToTheRuleThatRefusedThem(t *testing.T) {
	const shutOut = `,"robots_group":"GPTBot","robots_rule":"Disallow: /","robots_line":9`
	refused := func(reason, uri, fields string) hit {
		return hit{agent: gptBot, uri: uri, reason: reason, status: 403, fields: fields}
	}
	for name, tt := range map[string]struct {
		hits []hit
		want []report.Rule
	}{
		"the trap, in the served file": {[]hit{refused("trap", "/private/", "")}, []report.Rule{broken("*", "Disallow: /private/", 2, true, 1)}},
		"a line that the file lacks":   {[]hit{refused("disallowed", "/search", shutOut)}, []report.Rule{broken("GPTBot", "Disallow: /", 9, false, 1)}},
		"one that is not logged":       {[]hit{refused("disallowed", "/", ""), refused("disallowed", "/search", "")}, nil},
		"exempt":                       {[]hit{{agent: gptBot, uri: "/search", fields: `,"robots_passed":"exempt"`}}, nil},
	} {
		r := run(t, auditOf(against(robotsText)), logOf(tt.hits, hit.access))
		if !slices.Equal(r.Rules, tt.want) || hasNote(r, "that this file allows") != (len(tt.hits) == 2) {
			t.Errorf("%s: got %v and %q", name, r.Rules, r.Notes)
		}
	}
}

func TestTheReplayKnowsWhoHasAPass(t *testing.T) {
	const opens = `,"Sec-Fetch-Dest":["document"],"Sec-Fetch-Site":["none"]`
	page := hit{agent: firefox, uri: "/search", headers: opens + `,"Cookie":["REDACTED"]`}
	press, noCookie, otherBrowser, hadPass, ownLink, ticket, oldTicket := page, page, page, page, page, page, page
	press.challenge = pressed
	noCookie.headers = opens
	otherBrowser.agent = strings.ReplaceAll(firefox, "143", "142")
	hadPass.fields, ownLink.fields = `,"robots_passed":"pass"`, `,"robots_passed":"own_link"`
	ticket.uri += "?robots_ticket=a"
	oldTicket.uri, oldTicket.challenge, oldTicket.status = ticket.uri, asked, 403

	config := predicting(t, policy.Config{}, engine.Options{Challenge: engine.AskAlways}, robotsText)
	for name, tt := range map[string]struct {
		hits  []hit
		asked int64
	}{
		"a cookie without a press":  {[]hit{page}, 1},
		"a cookie after a press":    {[]hit{press, page}, 0},
		"no cookie":                 {[]hit{press, noCookie}, 1},
		"another browser":           {[]hit{press, otherBrowser}, 1},
		"a press before the log":    {[]hit{hadPass, page}, 0},
		"logged as without a pass":  {[]hit{press, ownLink}, 1},
		"a ticket":                  {[]hit{ticket}, 0},
		"a ticket that was no good": {[]hit{oldTicket}, 1},
	} {
		if got := run(t, auditOf(config), logOf(tt.hits, hit.access)).Browsers.Asked; got != tt.asked {
			t.Errorf("%s: asked %d times, want %d", name, got, tt.asked)
		}
	}
}

func TestWhatGotThrough(t *testing.T) {
	visit := func(addr string, uris ...string) (hits []hit) {
		for _, uri := range uris {
			hits = append(hits, hit{agent: firefox, addr: addr, uri: uri})
		}
		return hits
	}
	r := run(t, auditOf(against(robotsText)), logOf(slices.Concat(
		times(72, hit{agent: firefox, uri: "/private/"}, ownAddress),
		visit("192.0.2.1", "/search", "/style.css"),
		visit("192.0.2.2", "/", "/search"),
		visit("192.0.2.3", "/"),
		times(500, hit{agent: "Wget/1.21", uri: "/private/"}, ownPath),
		times(16, hit{agent: gptBot, uri: "/search", reason: "disallowed", grace: true, status: 403}),
		times(1, hit{agent: googlebot, uri: "/"}),
	), hit.access))

	b := r.Browsers
	if got := fmt.Sprint(b.Requests, b.DisallowedRequests, b.Addresses, b.TopRules); got != "77 74 74 [{Disallow: /private/ 72} {Disallow: /search 2}]" {
		t.Errorf("got %s", got)
	}
	table := strings.Join(strings.Fields(written(t, r.WriteTable)), " ")
	for _, want := range []string{"TOP PATH Wget tool 500 500 50 kB", "Refused in grace (requests) GPTBot (16)", "behaved (requests) Googlebot (1)"} {
		if !strings.Contains(table, want) {
			t.Errorf("%q is not in %s", want, table)
		}
	}
	if r.Violations != 0 || len(r.Suspects) != 0 {
		t.Errorf("got %d violations and the suspects %v", r.Violations, r.Suspects)
	}
}

func TestAskedAgainstPressed(t *testing.T) {
	page := hit{agent: firefox, uri: "/search", headers: `,"Sec-Fetch-Dest":["document"],"Sec-Fetch-Site":["none"]`}
	ask, press := page, page
	ask.challenge, ask.status, press.challenge = asked, 403, pressed
	b := run(t, auditOf(against(robotsText)), logOf([]hit{ask, ask, press, page}, hit.access)).Browsers
	if b.Asked != 2 || b.Pressed != 1 || b.DisallowedRequests != 3 {
		t.Errorf("as logged: got %+v", b)
	}

	link := page
	link.headers = strings.Replace(page.headers, "none", "same-origin", 1)
	config := predicting(t, policy.Config{}, engine.Options{Challenge: engine.AskOnEntry}, robotsText)
	b = run(t, auditOf(config), logOf([]hit{page, link, page}, hit.access)).Browsers
	if b.Asked != 2 {
		t.Errorf("by replay: got %+v", b)
	}
}

func TestAddressesThatAreNotTheClients(t *testing.T) {
	const bingbot = "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)"
	everyone := func(addr func(i int) string, headers string) (hits []hit) {
		for i := range 40 {
			agent := []string{googlebot, firefox, firefox, firefox, firefox, firefox, bingbot, gptBot}[i%8]
			hits = append(hits, hit{agent: agent, uri: "/", addr: addr(i), headers: headers})
		}
		return hits
	}
	const forwarded = `,"X-Forwarded-For":["203.0.113.9, 192.0.2.7, 10.0.0.1"]`
	for name, tt := range map[string]struct {
		hits    []hit
		spoofed bool
		note    string
	}{
		"masked":                {everyone(func(i int) string { return fmt.Sprintf("%d.249.0.0", 60+i) }, ""), false, "look masked"},
		"masked IPv6":           {googlebotFrom("2001:db8::"), false, "look masked"},
		"a CDN":                 {everyone(func(i int) string { return fmt.Sprint("151.101.1.", i+1) }, ""), false, "look like a CDN's"},
		"a CDN that forwards":   {everyone(func(i int) string { return fmt.Sprint("151.101.1.", i+1) }, forwarded), false, "forwarded address was used"},
		"a private balancer":    {everyone(func(int) string { return "10.0.0.5" }, forwarded), false, "forwarded address was used"},
		"many networks":         {everyone(func(i int) string { return fmt.Sprintf("%d.1.1.1", 60+i) }, ""), true, ""},
		"one that ends in zero": {googlebotFrom("203.0.113.0", "192.0.2.1", "192.0.2.2"), true, ""},
		"a forged header":       {[]hit{{agent: googlebot, uri: "/", addr: "203.0.113.1", headers: forwarded}}, true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			config, _ := verifying(t)
			r := run(t, auditOf(config), logOf(tt.hits, hit.access))
			if spoofed := strings.Contains(scores(r), "spoofed Googlebot"); spoofed != tt.spoofed {
				t.Errorf("got %s", scores(r))
			}
			wantNote(t, r, tt.note)
		})
	}
}

func TestOnlyTheRealLogFromBehindACDNIsTakenForOne(t *testing.T) {
	for name, want := range map[string]bool{"apache-2015.log.gz": false, "apache-2025.log.gz": true} {
		r := run(t, auditOf(against(robotsText)), string(testkit.Data(t, "logs/"+name)))
		if hasNote(r, "CDN") != want || (want && !hasNote(r, "The addresses of 3,343 requests")) {
			t.Errorf("%s: got %q", name, r.Notes)
		}
	}
}
