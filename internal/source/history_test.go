package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func withTrap(n *node) { n.options.Trap = "/trap" }

// outlive lets any grace run out.
func (n *node) outlive() {
	n.crawl(shop, "/")
	synctest.Wait()
	n.manager.Close() // spares the test a day of ticks
	time.Sleep(day)
	n.reload()
}

func TestARestartNeitherStartsNorEndsAGrace(t *testing.T) {
	testkit.Slow(t)
	inBubble(t, withTrap, func(n *node) {
		end := time.Now().Add(day)
		n.want(shop, "/trap", inGrace)
		time.Sleep(time.Hour)
		n.restart()
		n.want(shop, "/trap", inGrace)
		if status := n.Status()[0]; !status.GraceUntil.Equal(end) || status.GraceReason != policy.OwnText {
			n.t.Errorf("%+v", status)
		}
		n.outlive()
		n.restart()
		n.want(shop, "/trap", punished)
	})
}

func TestOnlyAVersionThatWasGivenOutStartsAGrace(t *testing.T) {
	for name, next := range map[string]func(*node){
		"renewal": func(n *node) { n.renew(shop) }, "reload": (*node).reload, "restart": (*node).restart,
	} {
		for isRead, want := range map[bool]outcome{true: inGrace, false: punished} {
			t.Run(fmt.Sprint(name, " ", isRead), func(t *testing.T) {
				inBubble(t, withTrap, func(n *node) {
					n.outlive()
					n.crawl(shop, "/")
					if isRead {
						n.read(shop)
					}
					n.say(moreRules)
					next(n)
					n.want(shop, "/new/", want)
					n.want(shop, "/private/", punished)
				})
			})
		}
	}
}

func TestAGlitchThatNobodyReadStartsNoGrace(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		n.read(shop)
		n.fail(404)
		n.renew(shop)
		n.want(shop, "/private/", passes)
		n.say(rules)
		n.renew(shop)
		n.want(shop, "/private/", punished)
		if status := n.Status()[0]; !status.GraceUntil.IsZero() {
			n.t.Errorf("%+v", status)
		}

		// The version from before the glitch still counts as given.
		n.outlive()
		n.say(moreRules)
		n.want(shop, "/new/", inGrace)
	})
}

func TestMonitorGivesOutTheSitesOwnText(t *testing.T) {
	inBubble(t, withTrap, func(n *node) {
		n.outlive()
		n.want(shop, "/trap", punished)
		n.config.Monitor, n.options.Grace = true, 0
		n.reload()
		n.read(shop)
		n.config.Monitor, n.options.Grace = false, day
		n.reload()
		n.want(shop, "/trap", inGrace)
	})
}

func TestTheLastGoodCopyOutlivesReloadsAndRestarts(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		n.crawl(shop, "/")
		n.fail(502)
		withTrap(n)
		for _, next := range []func(){n.reload, n.restart} {
			next()
			n.want(shop, "/private/", refused)
			if got := n.read(shop).Body.String(); !strings.Contains(got, "/trap") || !strings.Contains(got, "/private/") {
				n.t.Errorf("served %q", got)
			}
		}
	})
}

func TestADamagedRecordCostsAWarning(t *testing.T) {
	for _, damage := range []string{"", "{", "null", "{}", `{"name": 1}`, "\x00\x00"} {
		inBubble(t, nil, func(n *node) {
			n.crawl(shop, "/")
			synctest.Wait()
			n.manager.Close()
			testkit.Must(t, n.storage.Store(t.Context(), n.storage.Keys()[0], []byte(damage)))
			for range 2 {
				n.restart()
				n.want(shop, "/private/", punished)
				synctest.Wait()
			}
			n.wantWarning("Caddy's storage")
			if warnings := n.manager.Warnings(); warnings != nil {
				n.t.Errorf("after %q was replaced: %q", damage, warnings)
			}
		})
	}
}

func TestReadOnlyStorageCostsAWarning(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		n.read(shop)
		synctest.Wait()
		n.storage.Trouble = func(writes bool) error {
			if writes {
				return errors.New("read-only file system")
			}
			return nil
		}
		n.say(moreRules)
		n.renew(shop)
		end := n.Status()[0].GraceUntil
		n.renew(shop)
		n.renew(shop)
		n.wantWarning("Caddy's storage")
		if warnings := n.manager.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "read-only") {
			n.t.Errorf("%q", warnings)
		}
		n.reload()
		n.want(shop, "/new/", inGrace)
		if got := n.Status()[0].GraceUntil; !got.Equal(end) {
			n.t.Errorf("the stale record moved the end of grace from %v to %v", end, got)
		}
	})
}

func TestARefusalWaitsForASlowHistory(t *testing.T) {
	const takes = 100 * time.Millisecond
	slowStorage := func(n *node) {
		n.storage.Trouble = func(bool) error { time.Sleep(takes); return nil }
	}
	inBubble(t, slowStorage, func(n *node) {
		start := time.Now()
		n.want(shop, "/private/", punished)
		if waited := time.Since(start); waited != takes {
			t.Errorf("the request waited %v", waited)
		}
	})
}

func TestStorageThatHangsCostsAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, release := newNode(t), make(chan struct{})
		var calls atomic.Int64
		n.storage.Trouble = func(bool) error { calls.Add(1); <-release; return nil }
		n.restart()
		start := time.Now()
		n.want(shop, "/", passes)
		if n.read(shop).Body.String() != rules || time.Since(start) > 0 {
			t.Errorf("a request waited %v", time.Since(start))
		}
		n.want(shop, "/private/", refused) // the history might excuse it
		time.Sleep(storageWait)
		n.want(shop, "/private/", punished)
		n.wantWarning("Caddy's storage")

		// Calls do not pile up, and those behind them do not each wait for their own time-out.
		for i := range 100 {
			n.crawl(tenant(i), "/")
			synctest.Wait() // so that the last host is last in line
		}
		time.Sleep(storageWait + time.Second)
		n.want(tenant(99), "/private/", punished)
		if got := calls.Load(); got != 12 {
			t.Errorf("%d calls hang", got)
		}

		close(release)
		n.renew(tenant(99))
		time.Sleep(storageWait)
		if warnings := n.manager.Warnings(); warnings != nil || !n.manager.store.Has(n.keyOf(tenant(99)).name) {
			t.Errorf("the storage is back, but the host is not stored: %q", warnings)
		}
	})
}

func TestNodesThatShareStorageAddUpTheirHistory(t *testing.T) {
	inBubble(t, withTrap, func(a *node) {
		a.outlive()
		b := newNode(a.t)
		b.storage, b.options = a.storage, a.options
		b.restart()
		b.want(shop, "/trap", punished)
		synctest.Wait()

		a.read(shop)
		b.say(moreRules)
		b.renew(shop)
		b.want(shop, "/new/", inGrace)
	})
}

func TestAnOriginThatAClientCanMakeUpIsNotStored(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		madeUp := []urlpath.Origin{origin("shop.test:1"), origin("tenant.test:1"), shop.Forwarded("other.test"), shop.Forwarded("shop.test:1")}
		for _, o := range madeUp {
			n.read(o)
		}
		n.say(moreRules)
		n.reload()
		for _, o := range madeUp {
			n.want(o, "/new/", inGrace) // the process still has its history
		}
		synctest.Wait()
		if keys := n.storage.Keys(); len(keys) > 0 {
			t.Errorf("stored %q", keys)
		}
		if notices := n.Status()[0].Notices; len(notices) != 1 || !strings.Contains(notices[0], "not stored") {
			t.Errorf("status says %q", notices)
		}

		for _, host := range []string{"shop.test", "shop.test:8080", "tenant.test"} {
			n.read(origin(host))
		}
		synctest.Wait()
		if keys := n.storage.Keys(); len(keys) != 3 {
			t.Errorf("of three real origins, %d are stored", len(keys))
		}
	})
}

func TestAStoredRecordOfVersion1Opens(t *testing.T) {
	record, err := os.ReadFile("testdata/record-v1.json")
	testkit.Must(t, err)
	store := func(n *node) {
		n.config.Server = ":80"
		n.fail(502)
		testkit.Must(t, n.storage.Store(t.Context(), "robots_enforce/history/v1/2cba47c4d40ffd710935a08952cbfc39bfd2e2ea7a6edb0bed490b7dcba7932c.json", record))
	}
	inBubble(t, store, func(n *node) {
		n.want(shop, "/private/", refused)
		n.want(shop, "/new/", inGrace)
	})
}

// A release wrote testdata/storage for two sites with a trap, one of them with a file, whose rules had just become moreRules.
func TestWhatAReleaseStoredKeepsItsGraceAndItsBytes(t *testing.T) {
	stored := map[string][]byte{}
	paths, _ := fs.Glob(os.DirFS("testdata/storage"), "*/*/*/*.json")
	for _, key := range paths {
		var err error
		stored[key], err = os.ReadFile("testdata/storage/" + key)
		testkit.Must(t, err)
	}
	t.Chdir(t.TempDir())
	for host, file := range map[string]string{"shop.test": "", "file.test": "robots.txt"} {
		setUp := func(n *node) {
			time.Sleep(time.Until(time.Date(2026, 12, 30, 6, 0, 0, 0, time.UTC))) // grace has half an hour left
			for key, data := range stored {
				testkit.Must(t, n.storage.Store(t.Context(), key, data))
			}
			testkit.Must(t, os.WriteFile("robots.txt", []byte(moreRules), 0o644))
			n.config.Server, n.config.File, n.options.Trap = "127.0.0.1:38417", file, "/trap"
			n.fail(502)
		}
		inBubble(t, setUp, func(n *node) {
			n.want(origin(host), "/new/", inGrace)
			n.want(origin(host), "/trap", inGrace)
			synctest.Wait()
			for _, key := range n.storage.Keys() {
				if data, _ := n.storage.Load(t.Context(), key); !bytes.Equal(data, stored[key]) {
					t.Errorf("%s became %s", key, data)
				}
			}
			n.manager.Close()
			time.Sleep(time.Hour)
			n.reload()
			if got := n.crawl(origin(host), "/new/"); got == inGrace || got == passes {
				t.Errorf("%s: an hour later, the request %s", host, got)
			}
		})
	}
}
