package audit

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// traffic is what a handler with every option on might see, with many requests alike in each second.
func traffic(seed uint64) []hit {
	long := strings.Repeat("x", 3000)
	kinds := []hit{
		{agent: gptBot, uri: "/"},
		{agent: gptBot, uri: "/", reason: "crawl_delay"},
		{agent: gptBot, uri: "/private/a", reason: "disallowed", rule: "Disallow: /private/"},
		{agent: gptBot, uri: "http://example.com/private/a", reason: "banned"},
		{agent: gptBot, uri: "/search", reason: "disallowed", rule: "Disallow: /search", grace: true},
		{agent: gptBot + long, uri: "/search?" + long, reason: "disallowed", rule: "Disallow: /search"},
		{agent: python, uri: "/gone", reason: "disallowed", rule: "Disallow: /gone"}, // no longer in the file
		{agent: python, uri: "/robots.txt"},
		{agent: firefox, uri: "/private/a"},
		{agent: firefox, uri: "/trap", reason: "trap"},
	}
	random := rand.New(rand.NewPCG(seed, 0))
	hits := make([]hit, 300)
	var at time.Duration
	for i := range hits {
		if random.IntN(20) == 0 {
			at += time.Duration(random.IntN(200)) * time.Second
		}
		hits[i] = kinds[random.IntN(len(kinds))]
		hits[i].at, hits[i].addr = at, fmt.Sprint("192.0.2.", random.IntN(3))
	}
	return hits
}

func violationsByBot(r *report.Report) map[string]int64 {
	counts := map[string]int64{}
	for _, b := range r.Bots {
		if b.Violations > 0 {
			counts[b.Label()] = b.Violations
		}
	}
	return counts
}

// orders returns the ways of handing over both logs of some traffic.
func orders(hits []hit, access func(hit) string) map[string][]string {
	lines, records := logOf(hits, access), logOf(hits, hit.record)
	return map[string][]string{
		"lines first":   {lines, records},
		"records first": {records, lines},
		"interleaved":   {logOf(hits, hit.record, access)},
	}
}

func TestRequestInBothLogsCountsOnce(t *testing.T) {
	testkit.Slow(t)
	// A backend sees the proxy's address, and nginx dates a line when the response ends.
	behindProxy := func(h hit) string {
		h.addr, h.at = "10.0.0.1", h.at+2*time.Minute
		return h.combined()
	}
	for seed := range uint64(3) {
		hits := traffic(seed)
		records := run(t, auditOf(against(robotsText)), logOf(hits, hit.record))
		lines := run(t, auditOf(against(robotsText)), logOf(hits, hit.access))
		if got, want := violationsByBot(lines), violationsByBot(records); !maps.Equal(got, want) {
			t.Errorf("seed %d: the access log gives %v, the records %v", seed, got, want)
		}

		for format, access := range map[string]func(hit) string{"marked": hit.access, "unmarked": hit.unmarked, "combined": behindProxy} {
			for order, logs := range orders(hits, access) {
				t.Run(fmt.Sprint(seed, " ", format, " ", order), func(t *testing.T) {
					both := run(t, auditOf(against(robotsText)), logs...)
					wantScores(t, both, scores(lines))
					if both.Requests != int64(len(hits)) {
						t.Errorf("got %d requests, want %d", both.Requests, len(hits))
					}
					lists := func(b report.Bot) [][]report.Count {
						return [][]report.Count{b.Reasons, b.TopRules, b.TopPaths, b.TopAddresses}
					}
					for i, want := range records.Bots {
						if got := both.Bots[i]; !reflect.DeepEqual(lists(got), lists(want)) {
							t.Errorf("got %v, want the records' %v", lists(got), lists(want))
						}
					}
				})
			}
		}
	}
}

func TestLogsJoinedIntoOneStreamStillPair(t *testing.T) {
	hits := traffic(7)
	want := violationsByBot(run(t, auditOf(against(robotsText)), logOf(hits, hit.record)))
	for order, logs := range orders(hits, hit.access) {
		a := limited(against(robotsText), func(l *limits) { l.bufferBytes = 1 })
		if r := run(t, a, strings.Join(logs, "")); !maps.Equal(violationsByBot(r), want) || r.Requests != int64(len(hits)) {
			t.Errorf("%s: got %v in %d requests, want %v", order, violationsByBot(r), r.Requests, want)
		}
	}
}

func TestPairingPastItsLimit(t *testing.T) {
	hits := times(1000, hit{agent: gptBot, uri: "/private/", reason: "disallowed"}, ownPath, func(i int, h *hit) { h.at = time.Duration(i) * time.Second })
	lines, records := logOf(hits, hit.access), logOf(hits, hit.record)
	small := func(l *limits) { l.pendingBuckets, l.bufferBytes = 50, 1 }
	merged := run(t, limited(against(robotsText), small), lines, records)
	if merged.Violations != 1000 || hasNote(merged, "twice") {
		t.Errorf("got %d violations and %q", merged.Violations, merged.Notes)
	}
	wantNote(t, run(t, limited(against(robotsText), small), lines+records), "Name the logs as files of their own")
}

func TestLogsOfDifferentTimesAddUp(t *testing.T) {
	h := hit{agent: gptBot, uri: "/search", reason: "disallowed"}
	later := h
	later.at = (maxLag + 1) * time.Minute
	for _, logs := range [][]string{{h.access(), later.record()}, {h.record(), later.access()}} {
		wantScores(t, run(t, auditOf(against(robotsText)), logs...), "GPTBot 2/2")
	}
}

func TestRecordStandsWithTheLinesBytes(t *testing.T) {
	hits := []hit{
		{agent: googlebot, uri: "/"},
		{agent: googlebot, uri: "/search", reason: "disallowed", rule: "Disallow: /s", identity: "spoofed"},
	}
	for order, logs := range orders(hits, hit.access) {
		for _, config := range []Config{against(robotsText), withoutFile()} {
			r := run(t, auditOf(config), logs...)
			wantScores(t, r, "spoofed Googlebot 1/1, Googlebot 0/1")
			if r.Bots[0].DisallowedBytes != 100 || r.Bots[1].DisallowedBytes != 0 || len(r.Rules) != 1 || r.Rules[0].Rule != "Disallow: /s" {
				t.Errorf("%s: got %+v, %+v and %v", order, r.Bots[0].Traffic, r.Bots[1].Traffic, r.Rules)
			}
		}
	}
}

func TestUnpairedLinesGetANote(t *testing.T) {
	h := hit{agent: gptBot, uri: "/search", reason: "disallowed"}
	local := h
	local.at = time.Hour
	for name, tt := range map[string]struct {
		logs []string
		want bool
	}{
		"an hour apart":             {[]string{local.access(), h.record()}, true},
		"paired":                    {[]string{h.access(), h.record()}, false},
		"only a line left":          {[]string{h.access(), local.access(), h.record()}, false},
		"only a record left":        {[]string{h.record(), local.record(), h.access()}, false},
		"a line that is not marked": {[]string{local.unmarked(), h.record()}, false},
	} {
		r := run(t, auditOf(against(robotsText)), tt.logs...)
		if hasNote(r, "1 marked access line and 1 violation record") != tt.want || hasNote(r, "time_local") != tt.want {
			t.Errorf("%s: got %q", name, r.Notes)
		}
	}
}
