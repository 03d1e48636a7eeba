package source

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

func TestAnUnwellSiteIsAskedLessAndLessOften(t *testing.T) {
	testkit.Slow(t)
	failsOnlyUs := func(w http.ResponseWriter, r *http.Request) {
		if isProbe(r) {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
	for name, setUp := range map[string]func(*node){
		"500":                 func(n *node) { n.fail(500) },
		"429":                 func(n *node) { n.fail(429) },
		"slow":                func(n *node) { n.saySlowly(rules) },
		"slow, under monitor": func(n *node) { n.saySlowly(rules); n.config.Monitor = true },
		"500 for us alone":    func(n *node) { n.answer(failsOnlyUs) },
	} {
		for _, host := range []string{"shop.test", "shop.test:8443"} {
			inBubble(t, setUp, func(n *node) {
				for start := time.Now(); time.Since(start) < time.Hour; time.Sleep(4 * time.Second) {
					n.crawl(origin(host), "/private/")
					n.Peek(origin(host))
					n.read(origin(host))
				}
				if got := n.fetches.Load(); got < 6 || got > 8 {
					n.t.Errorf("%s, %s: %d requests in an hour", name, host, got)
				}
			})
		}
	}
}

func TestThePauseDoublesUpToAnHour(t *testing.T) {
	inBubble(t, func(n *node) { n.fail(500) }, func(n *node) {
		for _, minutes := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
			n.crawl(shop, "/")
			synctest.Wait()
			if pause := time.Until(n.Status()[0].PausedUntil); pause != minutes*time.Minute {
				n.t.Fatalf("the pause is %v, want %d minutes", pause, minutes)
			}
			time.Sleep(minutes * time.Minute)
		}
		n.wantWarning("every request passes")
		n.say(rules)
		n.crawl(shop, "/")
		synctest.Wait()
		if status := n.Status()[0]; !status.PausedUntil.IsZero() || status.Notices != nil || status.Failures != 8 {
			n.t.Errorf("%+v", status)
		}
	})
}

func TestAHangingSiteIsWaitedForOnceAndThenGivenUp(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		release := make(chan struct{})
		defer close(release)
		n.answer(func(_ http.ResponseWriter, r *http.Request) {
			if _, has := r.Context().Deadline(); has {
				n.t.Error("a proxy would count the deadline against its backend")
			}
			<-release
		})
		start := time.Now()
		for range 3 {
			if n.crawl(shop, "/private/") != passes || time.Since(start) != 2*time.Second {
				n.t.Fatalf("waited %v", time.Since(start))
			}
		}
		time.Sleep(8 * time.Second)
		synctest.Wait()
		if status := n.Status()[0]; !strings.Contains(status.LastError, "within 10s") || n.fetches.Load() != 1 {
			n.t.Errorf("%+v after %d fetches", status, n.fetches.Load())
		}
		n.say(rules)
		n.renew(shop)
		n.want(shop, "/private/", punished)
	})
}

func TestAVisitorsAnswerEndsThePause(t *testing.T) {
	inBubble(t, func(n *node) { n.fail(503); n.options.Trap = "/trap" }, func(n *node) {
		if got := n.read(shop); got.Code != 503 {
			n.t.Errorf("the visitor got %d from a failing site", got.Code)
		}
		n.answer(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, rules)
			if !isProbe(r) {
				fmt.Fprint(w, "Disallow: /for-this-visitor\n")
			}
		})
		if got := n.read(shop).Body.String(); !strings.Contains(got, "/trap") || strings.Contains(got, "visitor") {
			n.t.Errorf("served %q", got)
		}
		n.want(shop, "/private/", punished)
	})
}

func TestASlowSitesEditsAreServedDuringThePause(t *testing.T) {
	inBubble(t, func(n *node) { n.saySlowly(rules) }, func(n *node) {
		for _, text := range []string{rules, moreRules, ""} {
			n.saySlowly(text)
			time.Sleep(time.Second)
			if got := n.read(shop).Body.String(); got != text {
				n.t.Errorf("served %q, want %q", got, text)
			}
		}
		n.wantWarning("slow")
	})
}

func TestWhatTheSiteAnswersDuringAPauseReachesTheVisitorWhole(t *testing.T) {
	huge := rules + strings.Repeat("# more\n", robotstxt.MaxSize)
	inBubble(t, func(n *node) { n.fail(500); n.config.Monitor = true }, func(n *node) {
		n.crawl(shop, "/")
		n.answer(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Set-Cookie", "a=b")
			for line := range strings.Lines(huge[:2*robotstxt.MaxSize]) {
				fmt.Fprint(w, line)
			}
		})
		if got := n.read(shop); got.Body.String() != huge[:2*robotstxt.MaxSize] || got.Header().Get("Set-Cookie") != "a=b" {
			n.t.Errorf("got %d bytes and %v", got.Body.Len(), got.Header())
		}
	})
}

func TestOnlyAFreshCopyCarriesAPunishment(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		n.want(shop, "/private/", punished)
		n.say("")
		time.Sleep(confirmAge)
		n.want(shop, "/private/", passes)

		n.say(rules)
		n.renew(shop)
		n.answer(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		time.Sleep(confirmedFor + 1)
		n.want(shop, "/private/", refused)
		n.wantWarning("last good copy")
	})
}

func TestWhatTheOperatorAddedHoldsWithoutTheSitesText(t *testing.T) {
	inBubble(t, func(n *node) { n.fail(503); n.options.Disallow = []string{"ai"} }, func(n *node) {
		n.want(shop, "/", inGrace)
		n.wantWarning("only preset, disallow and trap apply")
		if got := n.read(shop); got.Code != 503 {
			n.t.Errorf("a file without the site's rules is served: %q", got.Body)
		}
	})
}

func TestAScraperCausesFewFetches(t *testing.T) {
	for punishes, want := range map[bool]int64{true: 10, false: 1} {
		inBubble(t, func(n *node) { n.config.CountsStrikes = punishes }, func(n *node) {
			for range 300 {
				n.crawl(shop, "/private/")
				time.Sleep(100 * time.Millisecond)
			}
			if got := n.fetches.Load(); got != want {
				n.t.Errorf("with punishment %v: %d fetches in 30 s", punishes, got)
			}
		})
	}
}

func TestOneFetchAtATimeAndOneASecond(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		var clients sync.WaitGroup
		for range 20 {
			clients.Go(func() {
				for range 30 {
					if got := n.read(shop).Body.String(); got != rules {
						n.t.Errorf("served %q", got)
					}
					time.Sleep(100 * time.Millisecond)
				}
			})
		}
		clients.Wait()
		if got := n.fetches.Load(); got != 3 {
			n.t.Errorf("%d fetches in 3 s", got)
		}
	})
}

func TestPeekStartsFetchesAndNeverWaits(t *testing.T) {
	inBubble(t, func(n *node) { n.saySlowly(rules) }, func(n *node) {
		start := time.Now()
		if n.Peek(shop) != nil || time.Since(start) > 0 {
			n.t.Error("Peek waited")
		}
		time.Sleep(2 * time.Second)
		n.say(moreRules)
		n.renew(shop)
		if c := n.Peek(shop); c == nil || string(c.Text) != moreRules {
			n.t.Errorf("the copy is %+v", c)
		}
	})
}

func TestPeekHasRulesAtOnceAfterAReload(t *testing.T) {
	origins := []urlpath.Origin{shop, tenant(1), origin("shop.test:1")}
	inBubble(t, nil, func(n *node) {
		for _, o := range origins {
			n.crawl(o, "/")
		}
		n.saySlowly(moreRules)
		for range 3 {
			n.reload()
			start := time.Now()
			for _, o := range origins {
				if c := n.Peek(o); c == nil || !c.StarDisallows("/private/") || time.Since(start) > 0 {
					n.t.Errorf("%v: got %+v after %v", o, c, time.Since(start))
				}
			}
		}
		time.Sleep(2 * time.Second)
	})
}

func TestWarningsAreBounded(t *testing.T) {
	inBubble(t, func(n *node) { n.say(rules + strings.Repeat("Allow: .js\n", 100)) }, func(n *node) {
		n.crawl(shop, "/")
		if warnings := n.Status()[0].Warnings; len(warnings) != maxWarnings+1 || !strings.Contains(warnings[maxWarnings], "lint") {
			n.t.Errorf("%q", warnings)
		}
	})
}
