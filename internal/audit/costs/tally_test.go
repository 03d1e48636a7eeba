package costs

import (
	"math"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func forgeLog(t traffic) (generator, []Request) {
	g := newGenerator(7, forge("", repositories(12)))
	return g, g.log(t)
}

func familyNamed(t *testing.T, r *Result, pattern string) *Family {
	t.Helper()
	i := slices.IndexFunc(r.Families, func(f *Family) bool { return f.Pattern == pattern })
	if i < 0 {
		t.Fatalf("there is no family %s\n%s", pattern, describe(r))
	}
	return r.Families[i]
}

// blameIn adds up the requests for blame pages in the slow and obvious way.
func blameIn(log []Request) (l Load) {
	seen := map[string]bool{}
	for _, r := range log {
		if strings.Contains(r.Target, "/blame/") {
			l.Requests++
			l.Seconds += r.Duration.Seconds()
			l.Bytes += r.Bytes
			seen[r.Target] = true
		}
	}
	l.URLs = int64(len(seen))
	return l
}

func TestFiguresAreExactWhileTheSampleHoldsEverything(t *testing.T) {
	_, log := forgeLog(traffic{people: 200, scrapers: 3000})
	r := analyze(log, nil)
	got, want := r.Families[0], blameIn(log)
	if got.Pattern != "/*/*/blame/" || !got.Covered || r.Estimated || !r.Timed || r.Total.Requests != int64(len(log)) {
		t.Fatalf("blame does not lead an exact ranking\n%s", describe(r))
	}
	if got.Requests != want.Requests || got.URLs != want.URLs || got.Bytes != want.Bytes || math.Abs(got.Seconds-want.Seconds) > 1e-6 {
		t.Errorf("got %+v, want %+v", got.Load, want)
	}
	var charted float64
	for p := range r.Points() {
		charted += p.Requests
	}
	if charted != float64(len(log)) {
		t.Errorf("the timeline has %v of %d requests", charted, len(log))
	}
}

func TestASampleGivesCloseFiguresAndSafeRules(t *testing.T) {
	testkit.Slow(t)
	g, log := forgeLog(traffic{people: 3000, scrapers: 60_000, assets: 1})
	tally := NewTally()
	tally.maxHits = len(log) / 15
	for i := range log {
		tally.Add(&log[i])
	}
	r := tally.Analyze(nil)
	got, want := familyNamed(t, r, "/*/*/blame/"), blameIn(log)
	for name, ratio := range map[string]float64{
		"requests":     float64(got.Requests) / float64(want.Requests),
		"URLs":         float64(got.URLs) / float64(want.URLs),
		"seconds":      got.Seconds / want.Seconds,
		"all requests": float64(r.Total.Requests) / float64(len(log)),
	} {
		if !r.Estimated || math.Abs(ratio-1) > 0.1 {
			t.Errorf("the estimate of %s is %.2f times the truth", name, ratio)
		}
	}
	checkContent(t, g, r)
	checkEndless(t, g, r, r.Presets, r.Suggested)
}

func TestRankingIsByTimeOrElseByRequests(t *testing.T) {
	for slow, want := range map[time.Duration]string{time.Second: "/slow", 0: "/often"} {
		log := slices.Repeat([]Request{{Target: "/often", Status: http.StatusOK, Duration: slow / 100}}, 20)
		r := analyze(append(log, Request{Target: "/slow", Status: http.StatusOK, Duration: slow}), nil)
		if r.Families[0].Pattern != want || r.Timed != (slow > 0) {
			t.Errorf("%s does not lead\n%s", want, describe(r))
		}
	}
}

func TestUnseenPathsHaveAFamily(t *testing.T) {
	g, log := forgeLog(traffic{people: 200, scrapers: 3000, bot: "GPTBot"})
	r := analyze(log, nil)
	for form, want := range map[string]string{
		"/new/repo/blame/commit/{sha}/{file}":  "/*/*/blame/",
		"/new/repo/%62lame/branch/main/{file}": "/*/*/blame/",
		"/new/repo/src/commit/{sha}/{file}":    "/*/*/src/commit/",
		"/new/repo/issues/77":                  "/*/*/issues/*",
		"/new/repo/issues?page=77":             "/*/*/issues?page=",
		"/about":                               "/*",
	} {
		if got := r.FamilyOf(g.expand(form)); got != want {
			t.Errorf("%s is in %s, want %s", form, got, want)
		}
	}
	if got := r.Families[0].Bots; len(got) != 1 || got[0].Name != "GPTBot" || got[0].Requests < 500 {
		t.Errorf("the bots on blame are %v", got)
	}
}

func TestScrapersAreToldFromPeople(t *testing.T) {
	testkit.Slow(t)
	for _, flood := range floods[:5] {
		_, log := forgeLog(flood)
		var people, arrivals float64
		for _, r := range log {
			if isPerson := r.Address.As4()[1] == 0; isPerson {
				people++
				if IsSearchEngine(r.Referer) {
					arrivals++
				}
			}
		}
		r := analyze(log, nil)
		blame := familyNamed(t, r, "/*/*/blame/")
		if blame.Arrivals > 1 || blame.AutomatedShare < 0.95 {
			t.Errorf("%s: blame has %+v", flood.name, blame.Load)
		}
		// Real browsers that read one page of content cannot be told from people who do.
		if flood.assets < len(assets) && (math.Abs(float64(r.Total.People)/people-1) > 0.15 || math.Abs(float64(r.Total.Arrivals)/arrivals-1) > 0.15) {
			t.Errorf("%s: got %+v, want %v requests of people and %v arrivals", flood.name, r.Total, people, arrivals)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	testkit.Slow(t)
	for _, c := range []struct{ requests, padding int }{{10_000_000, 60}, {50_000, 8000}} {
		tally, padding := NewTally(), strings.Repeat("x", c.padding)
		for i := range c.requests {
			tally.Add(&Request{
				Time: start, Address: netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}), Status: http.StatusOK,
				Target: "/" + strconv.Itoa(i) + "/" + strconv.Itoa(i%977) + "/" + padding,
			})
		}
		r := tally.Analyze(nil)
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		t.Logf("%d paths hold %d MiB, and are counted as %d", c.requests, stats.HeapAlloc>>20, r.Total.URLs)
		if stats.HeapAlloc > 80<<20 || math.Abs(float64(r.Total.URLs)/float64(c.requests)-1) > 0.05 {
			t.Error("that is too much memory, or too far from the truth")
		}
	}
}

func TestMadeUpParametersMakeNoEndlessFamilies(t *testing.T) {
	log := make([]Request, 2*maxGroups)
	for i := range log {
		log[i] = Request{Time: start, Target: "/a?x" + strconv.Itoa(i) + "=1", Bot: "a", Status: http.StatusOK}
	}
	if r := analyze(log, nil); len(r.Families) > maxGroups+1 || len(r.forms()) > maxGroups+1 || r.Total.Requests != int64(len(log)) {
		t.Errorf("got %d families for %d requests", len(r.Families), r.Total.Requests)
	}
}
