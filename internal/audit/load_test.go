package audit

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	forgeRobots = "User-agent: *\nDisallow: /*/blame/\nDisallow: /*/archive/\n"

	typedIn = `,"Sec-Fetch-Dest":["document"],"Sec-Fetch-Site":["none"]`
	ownLink = `,"Sec-Fetch-Dest":["document"],"Sec-Fetch-Site":["same-origin"],"Referer":["https://example.com/repo"]`

	floodSize = 400
)

// flood returns a calm forge's traffic, and a request like h each second. Each has a new address, and a new commit in place of %s.
func flood(h hit) []hit {
	random := rand.New(rand.NewPCG(1, 1))
	hits := times(floodSize, h, ownAddress, func(i int, h *hit) {
		h.uri = fmt.Sprintf(h.uri, fmt.Sprintf("%016x%016x%08x", random.Uint64(), random.Uint64(), random.Uint32()))
		h.at = time.Duration(i) * time.Second
	})
	return append(hits, people()...)
}

func people() (hits []hit) {
	for i := range 20 {
		page := hit{agent: firefox, uri: "/repo", addr: fmt.Sprint("192.0.2.", i+1), at: time.Duration(i) * 20 * time.Second, took: 50 * time.Millisecond, headers: typedIn}
		style, next := page, page
		style.uri, style.took, style.headers = "/site.css", 0, ""
		next.uri, next.headers = fmt.Sprint("/repo/issues/", i), ownLink
		hits = append(hits, page, style, next)
	}
	return hits
}

// withStyles lets each of a flood's scrapers load a stylesheet.
func withStyles(hits []hit) []hit {
	for _, h := range hits[:floodSize] {
		hits = append(hits, hit{agent: h.agent, addr: h.addr, at: h.at, uri: "/site.css"})
	}
	return hits
}

var scraper = hit{agent: firefox, uri: "/repo/blame/%s/main.go", took: 500 * time.Millisecond, headers: typedIn}

func (h hit) with(change func(*hit)) hit {
	change(&h)
	return h
}

func TestNoFloodGetsAnAllClear(t *testing.T) {
	testkit.Slow(t)
	archive := scraper.with(func(h *hit) { h.uri, h.contentType = "/repo/archive/%s.zip", "application/zip" })
	for name, tt := range map[string]struct {
		hits []hit
		want string
	}{
		"pages":               {flood(scraper), "challenge"},
		"answered with 502":   {flood(scraper.with(func(h *hit) { h.status, h.took = 502, time.Millisecond })), "challenge"},
		"given up with 499":   {flood(scraper.with(func(h *hit) { h.status = 499 })), "challenge"},
		"slow":                {flood(scraper.with(func(h *hit) { h.took = 7 * time.Second })), "challenge"},
		"archives":            {flood(archive), "challenge"},
		"with a stylesheet":   {withStyles(flood(scraper)), "challenge"},
		"by own links":        {flood(scraper.with(func(h *hit) { h.headers = ownLink })), challengeAlways},
		"by an own Referer":   {flood(scraper.with(func(h *hit) { h.headers = `,"Referer":["https://example.com/"]` })), challengeAlways},
		"from Google":         {flood(scraper.with(func(h *hit) { h.headers = `,"Referer":["https://www.google.com/"]` })), "challenge"},
		"wget":                {flood(scraper.with(func(h *hit) { h.agent, h.headers = "Wget/1.21", "" })), "pages_only"},
		"curl's archives":     {flood(archive.with(func(h *hit) { h.agent, h.headers = "curl/8.5.0", "" })), ""},
		"a script's archives": {flood(archive.with(func(h *hit) { h.agent, h.headers = python, "" })), ""},
	} {
		log := logOf(tt.hits, hit.access)
		tt.want = strings.TrimPrefix(tt.want+"; capacity", "; ")
		if r := run(t, auditOf(against(forgeRobots)), log); optionsOf(r) != tt.want || len(r.Advice) == 0 || len(r.ProposedRules) > 0 {
			t.Errorf("%s, disallowed: got %q, want %q", name, r.Advice, tt.want)
		}
		want := "file " + robotsPath + "; " + tt.want
		if r := run(t, auditOf(marking(t, withoutFile())), log); optionsOf(r) != want {
			t.Errorf("%s, without a file: got %q, want %q", name, r.Advice, want)
		}
	}
}

func TestAFloodThatPassesTheButtonIsNamed(t *testing.T) {
	hits := flood(scraper.with(func(h *hit) { h.headers = `,"Sec-Fetch-Dest":["empty"],"Sec-Fetch-Site":["same-origin"]` }))
	r := run(t, auditOf(predicting(t, policy.Config{}, engine.Options{Challenge: engine.AskAlways}, forgeRobots)), logOf(hits, hit.access))
	if !advises(r, "only capacity") || optionsOf(r) != "capacity" {
		t.Errorf("got %q", r.Advice)
	}
}

func TestACalmSiteGetsNoAdvice(t *testing.T) {
	r := run(t, auditOf(withoutFile()), logOf(people(), hit.access))
	if len(r.Advice) > 0 || len(r.ProposedRules) > 0 || len(r.Costs) == 0 || r.Block != "" {
		t.Errorf("got %q and %v", r.Advice, r.ProposedRules)
	}
}

func TestAFloodOnContentIsNamed(t *testing.T) {
	hits := times(floodSize, scraper.with(func(h *hit) { h.uri, h.took = "/books/", 100*time.Millisecond }), ownAddress, ownPath)
	r := run(t, auditOf(withoutFile()), logOf(append(hits, people()...), hit.access))
	if optionsOf(r) != "capacity" || len(r.SuggestedRules) > 0 {
		t.Errorf("got %q", r.Advice)
	}
}

func TestReportLeadsWithWhatCostsMost(t *testing.T) {
	r := run(t, auditOf(marking(t, withoutFile())), logOf(flood(scraper.with(func(h *hit) { h.took, h.headers = 9*time.Second, ownLink })), hit.access))
	firstScreen := strings.Join(strings.Fields(strings.Join(strings.Split(written(t, r.WriteTable), "\n")[:45], " ")), " ")
	for _, want := range []string{
		"Scrapers and bots cause >99% of the load, so add the proposed rules to robots.txt, and paste the block below. 0 violations",
		"The application worked for 60 min. Scrapers with a browser's name caused >99% of the load",
		"overloaded for 7 minutes: 400 pages took over a second.",
		"/repo/blame/ >99% 60 min 400 400 0% 100% 0%",
		"Scrapers |██████▆|",
		"Disallow: /repo/blame/*/ 60 min 400 0",
		"robots_enforce { file /etc/caddy/robots.txt challenge { always } capacity }",
	} {
		if !strings.Contains(firstScreen, want) {
			t.Errorf("%q is not in\n%s", want, firstScreen)
		}
	}
}

func TestALogWithoutDurationsIsRankedByRequests(t *testing.T) {
	r := run(t, auditOf(withoutFile()), logOf(flood(scraper), hit.combined))
	if !strings.Contains(r.LoadFacts()[0], "no durations") || r.Costs[0].Requests != floodSize || r.SuggestedRules[0].Rule != "Disallow: /repo/blame/*/" {
		t.Errorf("got %q and %+v", r.LoadFacts(), r.Costs)
	}
}

func TestPredictionOfAFloodByOwnLinks(t *testing.T) {
	// The site asked one of them at the time, which says nothing of the config that is tried.
	hits := flood(scraper.with(func(h *hit) { h.headers = ownLink }))
	hits[0].challenge, hits[0].status, hits[0].took = asked, 403, 0
	for mode, want := range map[engine.ChallengeMode]struct {
		prediction, options string
		asked               int64
	}{
		engine.AskOnEntry: {"0 in 0 s, 460 in 202 s, 400 in 200 s, 1, 1", challengeAlways + "; capacity", 0},
		engine.AskAlways:  {"400 in 200 s, 60 in 2 s, 0 in 0 s, 1, 0", "", floodSize},
	} {
		r := run(t, auditOf(predicting(t, policy.Config{}, engine.Options{Challenge: mode}, forgeRobots)), logOf(hits, hit.access))
		p := r.Prediction
		work := func(w report.Work) string { return fmt.Sprintf("%d in %.0f s", w.Requests, w.Seconds+0.1) }
		got := fmt.Sprintf("%s, %s, %s, %d, %d", work(p.Stopped), work(p.Passed), work(p.PassedDisallowed), p.StoppedInLog, p.NoLongerStopped)
		if got != want.prediction || optionsOf(r) != want.options || r.Browsers.Asked != want.asked {
			t.Errorf("got %s, %q and %d asked; want %v", got, r.Advice, r.Browsers.Asked, want)
		}
	}
}

func TestAConfigThatDropsTheChallengeIsWarned(t *testing.T) {
	hits := flood(scraper.with(func(h *hit) { h.challenge, h.status, h.took = asked, 403, 0 }))
	r := run(t, auditOf(predicting(t, policy.Config{}, engine.Options{}, forgeRobots)), logOf(hits, hit.access))
	if optionsOf(r) != "challenge" || r.Browsers.Asked != 0 || r.Prediction.NoLongerStopped != floodSize {
		t.Errorf("got %q, %d asked and %+v", r.Advice, r.Browsers.Asked, r.Prediction)
	}
}

func TestADroppedPageSavesNoTime(t *testing.T) {
	call := hit{agent: python, uri: "/search", headers: `,"Accept":["application/json"]`, contentType: "text/html", took: time.Second}
	p := run(t, auditOf(predicting(t, policy.Config{}, engine.Options{}, robotsText)), call.access()).Prediction
	if p.Stopped != (report.Work{Requests: 1}) || p.Passed != (report.Work{Seconds: 1}) {
		t.Errorf("got %+v", p)
	}
}

func TestUnderMonitorNobodySawTheButton(t *testing.T) {
	r := run(t, auditOf(against(robotsText)), logOf(slices.Concat(
		times(6, hit{agent: firefox, uri: "/search", challenge: asked}),
		times(2, hit{agent: gptBot, uri: "/search", reason: "disallowed"}),
	), hit.access))
	facts := strings.Join(r.BrowserFacts(), " ")
	if r.Browsers.Asked != 0 || strings.Contains(facts, "was shown") || !strings.Contains(facts, "up to 6 requests") || !advises(r, "from monitor") {
		t.Errorf("got %q and %q", facts, r.Advice)
	}
}

func TestABotThatOnlyComesTooSoonIsExplained(t *testing.T) {
	r := run(t, auditOf(against("User-agent: *\nCrawl-delay: 5\n")), logOf(times(23, hit{agent: "FooBot/1.0", uri: "/a"}), hit.combined))
	if got := fmt.Sprint(r.Bots[0].TooSoon); got != "&{[{Crawl-delay: 5 20}] [{/a 20}] [{192.0.2.1 20}]}" || optionsOf(r) != "crawl_delay" {
		t.Errorf("got %s and %q", got, r.Advice)
	}
	for _, write := range []func(io.Writer) error{r.WriteTable, r.WriteHTML, r.WriteCSV} {
		if out := written(t, write); !strings.Contains(out, "192.0.2.1") {
			t.Errorf("no address is in\n%s", out)
		}
	}
}

func TestTopPathsAreFamiliesInEveryLog(t *testing.T) {
	hits := flood(hit{agent: gptBot, uri: scraper.uri, reason: "disallowed", status: 403})
	for _, format := range []func(hit) string{hit.access, hit.record} {
		got := run(t, auditOf(against(forgeRobots)), logOf(hits, format)).Bots[0].TopPaths
		if want := []report.Count{count("/repo/blame/", floodSize)}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAFileThatWasNotGivenIsMissed(t *testing.T) {
	for status, want := range map[int]bool{200: true, 404: false} {
		r := run(t, auditOf(withoutFile()), hit{agent: gptBot, uri: "/robots.txt", status: status}.combined())
		if (len(r.Warnings) > 0) != want || advises(r, "--site") != want {
			t.Errorf("%d: got %q and %q", status, r.Warnings, r.Advice)
		}
	}
}

func TestFamiliesFromALogStayText(t *testing.T) {
	const hostile = "/<b>\u202e\u009b"
	r := run(t, auditOf(withoutFile()), logOf(flood(hit{agent: "Odd<b>Bot/1.0", uri: hostile + "/blame/%s/a"}), hit.combined))
	for _, write := range []func(io.Writer) error{r.WriteTable, r.WriteHTML, r.WriteRobots} {
		if out := written(t, write); strings.ContainsAny(out, "\u202e\u009b") || strings.Contains(out, "/<b>") && strings.Contains(out, "<html") {
			t.Errorf("got\n%s", out)
		}
	}
}

func TestWhatLooksLikeAnAPI(t *testing.T) {
	for _, prefix := range []string{"", "/w"} {
		for _, api := range []string{"/api/", "/wp-json/", "/rest/", "/v2/", "/api.php", "/graphql"} {
			if got := (&request{target: prefix + api + "?a=/b"}).api(); got != prefix+api {
				t.Errorf("got %q, want %q", got, prefix+api)
			}
		}
	}
}

func TestWhatCountsAsOverload(t *testing.T) {
	// minute keeps the application busy with some requests at once.
	minute := func(o *overload, atOnce int, took time.Duration, status int, target string) {
		r := &request{target: target}
		r.Format, r.Time, r.Status, r.AppTime, r.HasAppTime = accesslog.Caddy, noon, status, took, true
		for range atOnce * int(time.Minute/took) {
			o.add(r, false, false)
		}
	}
	const usual = 200 * time.Millisecond
	for name, tt := range map[string]struct {
		add     func(*overload)
		minutes int64
	}{
		"slow and busy":   {func(o *overload) { minute(o, 4, 2*time.Second, 200, "/") }, 1},
		"clients give up": {func(o *overload) { minute(o, 50, 30*time.Second, 0, "/") }, 1},
		"empty answers":   {func(o *overload) { minute(o, 1, usual, 0, "/") }, 0},
		"busy but quick":  {func(o *overload) { minute(o, 50, usual, 200, "/") }, 0},
		"slow but idle":   {func(o *overload) { minute(o, 1, time.Second, 200, "/") }, 0},
		"slow downloads":  {func(o *overload) { minute(o, 50, 30*time.Second, 200, "/a.iso") }, 0},
		"a short restart": {func(o *overload) { minute(o, 1, 2*time.Second, 502, "/") }, 0},
		"some clients leave": {func(o *overload) {
			minute(o, 1, time.Second, 499, "/")
			minute(o, 4, usual, 200, "/")
		}, 0},
	} {
		var o overload
		if tt.add(&o); o.report().Minutes != tt.minutes {
			t.Errorf("%s: got %+v", name, o.found)
		}
	}
}

func TestAdviceLeavesOutWhatCameBeforeTheChallenge(t *testing.T) {
	for headers, fields := range map[string]string{typedIn: "", ownLink: `,"robots_passed":"own_link"`} {
		before := flood(scraper.with(func(h *hit) { h.headers, h.fields = headers, fields }))
		after := times(20, hit{agent: firefox, uri: "/repo/blame/a", at: time.Hour, headers: headers, challenge: asked, status: 403}, ownAddress)
		r := run(t, auditOf(against(forgeRobots)), logOf(append(before, after...), hit.access))
		if optionsOf(r) != "capacity" || advises(r, "button") {
			t.Errorf("got %q", r.Advice)
		}
	}
}

func TestAFullQueueShowsTheButtonToo(t *testing.T) {
	hits := append(flood(scraper), hit{agent: firefox, uri: "/", challenge: asked, status: 503, fields: `,"robots_queue":"turned_away"`})
	r := run(t, auditOf(against(forgeRobots)), logOf(hits, hit.access))
	if optionsOf(r) != "challenge" || r.Browsers.Asked != 1 || r.Browsers.Monitored != 0 {
		t.Errorf("got %q and %+v", r.Advice, r.Browsers)
	}
}

func TestAFloodIsNamedWhereCapacityIsOnAlready(t *testing.T) {
	hits := times(floodSize, scraper.with(func(h *hit) { h.uri, h.took, h.fields = "/books/", 200*time.Millisecond, `,"robots_waited":0.1` }), ownAddress, ownPath)
	if r := run(t, auditOf(withoutFile()), logOf(append(hits, people()...), hit.access)); r.Block != "" || !advises(r, "Keep capacity") {
		t.Errorf("got %q", r.Advice)
	}
}
