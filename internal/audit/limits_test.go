package audit

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestTopListsPastTheirBudget(t *testing.T) {
	hits := []hit{{agent: googlebot, uri: "/search"}}
	for i := range 1000 {
		hits = append(hits, hit{agent: gptBot, uri: fmt.Sprint("/private/", i)}, hit{agent: gptBot, uri: "/search"})
	}
	log := logOf(hits, hit.combined)
	want := []report.Count{count("/private/*", 1000), count("/search", 1000)}
	if r := run(t, auditOf(against(robotsText)), log); r.Bots[0].Approximate || hasNote(r, "approximate") || !slices.Equal(r.Bots[0].TopPaths, want) {
		t.Errorf("within the budget, got %+v", r.Bots[0])
	}

	r := run(t, limited(against(robotsText), func(l *limits) { l.topValues = 100 }), log)
	wantScores(t, r, "GPTBot 2000/2000, Googlebot 1/1")
	wantNote(t, r, "approximate")
	busy, quiet := r.Bots[0], r.Bots[1]
	if !busy.Approximate || busy.TopPaths[0] != want[1] || busy.TopPaths[1].Violations < 950 || quiet.Approximate || len(quiet.TopPaths) != 1 {
		t.Errorf("got %+v\nand %+v", busy, quiet)
	}
}

func TestUnknownNamesPastTheirLimit(t *testing.T) {
	var hits []hit
	for _, agent := range []string{"AlphaBot/1", "BetaBot/1", "GammaBot/1", gptBot, "AlphaBot/1", "DeltaBot/1"} {
		hits = append(hits, hit{agent: agent, uri: "/search"})
	}
	r := run(t, limited(against(robotsText), func(l *limits) { l.unknownBots = 1 }), logOf(hits, hit.combined))
	wantScores(t, r, "(other) 3/3, AlphaBot 2/2, GPTBot 1/1")
	wantNote(t, r, "Past 1 unknown names")
}

func TestRulesPastTheirLimit(t *testing.T) {
	log := logOf([]hit{{agent: gptBot, uri: "/private/"}, {agent: gptBot, uri: "/search"}}, hit.combined)
	r := run(t, limited(against(robotsText), func(l *limits) { l.rules = 1 }), log)
	if want := []report.Rule{broken(other, other, 0, false, 1), broken("*", "Disallow: /private/", 2, true, 1)}; !slices.Equal(r.Rules, want) {
		t.Errorf("got %v, want %v", r.Rules, want)
	}
	wantNote(t, r, "Past 1 rules")
}

func TestSuspectsPastTheirLimit(t *testing.T) {
	log := logOf(append(scrape("192.0.2.1", 20), scrape("192.0.2.2", 20)...), hit.combined)
	r := run(t, limited(against(robotsText), func(l *limits) { l.suspects = 1 }), log)
	if len(r.Suspects) != 1 {
		t.Errorf("got %v", r.Suspects)
	}
	wantNote(t, r, "Suspects were sought only")
}

func TestTimelineMergesItsPeriods(t *testing.T) {
	for gap, step := range map[time.Duration]int64{
		time.Second:       secondsPerMinute,
		20 * time.Minute:  secondsPerHour,
		24 * time.Hour:    2 * secondsPerDay,
		-1000 * time.Hour: 128 * secondsPerDay,
	} {
		var hits []hit
		for i := range time.Duration(200) {
			hits = append(hits, hit{agent: gptBot, uri: "/search", at: i * gap})
		}
		got := run(t, auditOf(against(robotsText)), logOf(hits, hit.combined)).Timeline
		var sum int64
		for _, n := range got.Violations {
			sum += n
		}
		if got.StepSeconds != step || len(got.Violations) > maxPeriods || sum != 200 {
			t.Errorf("a request each %v: got %v", gap, got)
		}
	}
}

// TestMemoryStopsGrowing also catches a kept string that shares the memory of its long line.
func TestMemoryStopsGrowing(t *testing.T) {
	testkit.Slow(t)
	const limit = 200
	config, l := against(robotsText), limits{unknownBots: limit, rules: limit, topValues: 10 * limit, pendingBuckets: limit, suspects: limit, visitors: limit, bufferBytes: 1 << 16}
	replay, counter := newReplay(false), newCounter(l, false)
	padding := strings.Repeat("x", 8<<10)
	for i := range 4000 { // the identifier's cache has a limit of its own
		testPolicy.Identify(fmt.Sprintf("Made%dBot/1.0", i))
	}
	heapAfter := func(from, to int) int {
		var log strings.Builder
		for i := from; i < to; i++ {
			h := hit{
				agent: fmt.Sprintf("Made%dBot/1.0", i), uri: fmt.Sprint("/private/", i), addr: fmt.Sprintf("2001:db8::%x", i),
				host: fmt.Sprint("host", i), at: time.Duration(i) * time.Hour,
			}
			log.WriteString(strings.Replace(h.combined(), "\n", " "+padding+"\n", 1))
			log.WriteString(hit{agent: firefox, uri: "/robots.txt", addr: h.addr}.combined())
			h.uri, h.reason, h.rule = "/search?"+h.uri, "disallowed", "Disallow: "+h.uri
			log.WriteString(h.record())
		}
		_, err := read(t.Context(), &config, l, logsOf(log.String()), func(requests []*request) {
			for _, r := range requests {
				counter.add(replay.outcomeOf(t.Context(), r))
			}
		})
		testkit.Must(t, err)
		log.Reset()
		counter.load.batch = nil // it is for package costs, which has limits, and tests, of its own
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	empty, full, later := heapAfter(0, 1), heapAfter(1, 1000), heapAfter(1000, 4000)
	if full-empty > 2<<20 || later-full > 200<<10 {
		t.Errorf("the heap grew by %d bytes up to the limits, and by %d after", full-empty, later-full)
	}
	runtime.KeepAlive(replay)
	runtime.KeepAlive(counter)
}

func TestLongValuesAreCutAfterTheVerdict(t *testing.T) {
	long := "/" + strings.Repeat("a", 2*maxValue)
	log := logOf([]hit{{agent: gptBot, uri: long + ".pdf"}, {agent: gptBot, uri: long}}, hit.combined)
	r := run(t, auditOf(against("User-agent: *\nDisallow: /*.pdf$")), log)
	wantScores(t, r, "GPTBot 1/2")
	if path := r.Bots[0].TopPaths[0].Value; !strings.Contains(path, "aa…aa") || !strings.HasSuffix(path, ".pdf") || len(path) > maxValue {
		t.Errorf("got %q", path)
	}
}

func TestPathsThatAreCutAlikeStayApart(t *testing.T) {
	half := strings.Repeat("a", maxValue)
	hits := times(3, hit{agent: gptBot, uri: "/private/" + half}, ownPath, func(_ int, h *hit) { h.uri += half })
	if paths := run(t, auditOf(against(robotsText)), logOf(hits, hit.combined)).Bots[0].TopPaths; len(paths) != 3 {
		t.Errorf("got %d paths, want 3", len(paths))
	}
}

func TestBrowsersAddressesPastTheirLimit(t *testing.T) {
	log := logOf(times(4000, hit{agent: firefox, uri: "/search"}, ownAddress), hit.combined)
	a := limited(against(robotsText), func(l *limits) { l.visitors = 600 })
	r := run(t, a, log)
	if b := r.Browsers; b.DisallowedRequests != 4000 || b.Addresses < 3600 || b.Addresses > 4400 || b.Addresses%8 != 0 {
		t.Errorf("got %+v", b)
	}
	wantNote(t, r, "estimated from a sample")
}

func TestOnlyTheLogsOfOneTimeAreOpenTogether(t *testing.T) {
	var texts []string
	for day := range time.Duration(50) {
		texts = append(texts, logOf(times(3, hit{agent: gptBot, uri: "/", at: -24 * time.Hour * day}), hit.combined))
	}
	for _, tt := range []struct {
		logs             []Log
		memoryLeft, want int
	}{
		{logsOf(texts...), defaultLimits.readerBytes, 1},
		{logsOf(texts[0], texts[0], texts[0]), defaultLimits.readerBytes, 3},
		{logsOf(texts[0], texts[0], texts[0]), 1, 1},
	} {
		m, most, requests := newMerger(tt.logs, nil, new(lineStats), tt.memoryLeft), 0, 0
		for _, err := m.next(); err == nil; _, err = m.next() {
			most = max(most, len(m.open))
			requests++
		}
		if most != tt.want || requests != 3*len(tt.logs) {
			t.Errorf("%d logs gave %d requests with %d open, want %d open", len(tt.logs), requests, most, tt.want)
		}
	}
}
