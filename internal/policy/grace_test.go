package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// replace returns next as the version that took the place of previous.
func replace(previous, next *Version, at time.Time) *Version {
	return next.After(previous.old.With(OldVersion{previous.After(nil), at, Changed}))
}

func TestGraceCoversEveryVersionStillHeld(t *testing.T) {
	p := newPolicy(t, Config{Grace: time.Hour})
	v := version(p, "User-agent: *|Disallow: /b|Disallow: /c|Crawl-delay: 1")
	v = replace(v, version(p, "User-agent: *|Disallow: /a|Disallow: /c|Crawl-delay: 2"), noon)
	v = replace(v, version(p, "User-agent: *|Disallow: /a|Disallow: /b|Disallow: /c|Crawl-delay: 3"), noon.Add(time.Minute))
	for _, c := range []struct {
		after  time.Duration
		graced string
		delay  time.Duration
	}{{time.Hour - 1, "/a/b", time.Second}, {time.Hour, "/b", 2 * time.Second}, {61 * time.Minute, "", 3 * time.Second}} {
		r, graced := get(p, "GPTBot", "/"), ""
		r.Time = noon.Add(c.after)
		delay := p.Rule(v, r).Delay
		for _, r.Target = range []string{"/a", "/b", "/c"} {
			if p.Rule(v, r).Grace {
				graced += r.Target
			}
		}
		if graced != c.graced || delay != c.delay {
			t.Errorf("after %v: grace at %q, delay %v", c.after, graced, delay)
		}
	}
}

func TestHistoryIsBoundedAndThenLenient(t *testing.T) {
	p := newPolicy(t, Config{Grace: time.Hour})
	for _, c := range []struct {
		line     string
		changes  int
		overflow bool
	}{
		{"# built at %d", 100, false},
		{"Disallow: /%d", maxOldVersions, false},
		{"Disallow: /%d", maxOldVersions + 1, true},
		{"Disallow: /%d|#" + strings.Repeat("x", maxOldBytes/3), 3, true},
	} {
		at := func(i int) *Version { return version(p, fmt.Sprintf("User-agent: *|Disallow: /a|"+c.line, i)) }
		v := at(0)
		for i := range c.changes {
			v = replace(v, at(i+1), noon)
		}
		r := get(p, "GPTBot", "/a")
		if got := p.Rule(v, r).Grace; got != c.overflow || len(v.old) > maxOldVersions+1 {
			t.Errorf("%.20q %d times: grace = %v, with %d versions", c.line, c.changes, got, len(v.old))
		}
		if r.Time = noon.Add(time.Hour); p.Rule(v, r).Grace {
			t.Errorf("%.20q: grace does not end", c.line)
		}
	}
}

func TestGraceSaysWhyAndUntilWhen(t *testing.T) {
	p := newPolicy(t, Config{Grace: time.Hour})
	v, shuffled := version(p, "User-agent: *|Disallow: /a|Disallow: /b"), version(p, "User-agent: *|Disallow: /b|Disallow: /a")
	history := OldVersions{}.With(OldVersion{version(p, ""), noon, OwnText}, OldVersion{shuffled, noon.Add(time.Minute), Changed})
	if until, why, running := p.Grace(v.After(history), noon); !running || why != OwnText || !until.Equal(noon.Add(time.Hour)) {
		t.Errorf("running = %v, until %v, because of %q", running, until, why)
	}
	if _, _, running := p.Grace(v.After(history.Since(noon)), noon); running {
		t.Error("a version that decides alike starts a grace")
	}
}

// BenchmarkWorstCase asks files of nothing but wildcard rules about a target
// that has every alias, and in which each rule's text almost stands everywhere.
func BenchmarkWorstCase(b *testing.B) {
	p := newPolicy(b, Config{Grace: time.Hour})
	hostile := func(size, variant int) *Version {
		var text strings.Builder
		fmt.Fprintf(&text, "User-agent: *\nDisallow: /z\nAllow: /v%d\n", variant)
		for i := 0; text.Len() < size-32; i++ {
			fmt.Fprintf(&text, "Disallow:*aa%d\n", i)
		}
		return p.Version([]byte(text.String()))
	}
	var everyPair []byte // that the rules hold, so that the matcher's filter rules none out
	for i := range 100 {
		everyPair = fmt.Appendf(everyPair, "-a%02d-", i)
	}
	largest := hostile(robotstxt.MaxSize, 0)
	history := hostile(maxOldBytes/maxOldVersions, 1)
	for i := 2; i <= maxOldVersions; i++ {
		history = replace(history, hostile(maxOldBytes/maxOldVersions, i), noon)
	}
	history = replace(history, largest, noon)

	for _, c := range []struct {
		name   string
		v      *Version
		length int
	}{
		{"16 KiB URI", largest, 16 << 10},
		{"1 MiB URI", largest, 1 << 20},
		{"16 KiB URI, full history", history, 16 << 10},
	} {
		r := get(p, "GPTBot", "//z%2F%3A"+string(everyPair)+strings.Repeat("a", c.length)+"/.")
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if d := p.Rule(c.v, r); !d.Disallows() || d.Grace {
					b.Fatalf("%+v", d)
				}
			}
		})
	}
}
