package agent

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"
	"weak"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestTaughtNameIsFound(t *testing.T) {
	id := NewIdentifier(map[string]Kind{"Acme Sync": Service})
	want := &Client{Name: "Acme Sync", Kind: Service, Known: true, Names: []string{"Acme Sync"}}
	for _, userAgent := range []string{
		"acme sync",
		"python-requests/2.32.3 Acme Sync/1.0",
		"Mozilla/5.0 (compatible; GPTBot/1.0; Acme Sync)",
		chrome + " Acme Sync/1.0",
		iosView + " Acme Sync 1.0",
		electron("Acme Sync"),
		android("Acme Sync"),
	} {
		if got := id.Identify(userAgent); !reflect.DeepEqual(got, want) {
			t.Errorf("%q is %+v, want %+v", userAgent, got, want)
		}
	}
	for _, userAgent := range []string{"Acme", "Acme Synchro/1.0", "Acme Sync Two", "Foo/1.0 (like Acme Sync)"} {
		if got := id.Identify(userAgent); got.Known {
			t.Errorf("%q is %+v, want an unknown client", userAgent, got)
		}
	}
}

func TestTeachingAKnownNameChangesOnlyItsKind(t *testing.T) {
	taught := NewIdentifier(map[string]Kind{"yahoo! slurp": Feed})
	original := NewIdentifier(nil).Identify("Slurp")
	if original.Kind != Search {
		t.Errorf("another Identifier learned that Slurp is a %v", original.Kind)
	}
	want := *original
	want.Kind = Feed
	if got := taught.Identify("Slurp"); !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNamed(t *testing.T) {
	id := NewIdentifier(map[string]Kind{"FooBot": AI})
	for name, want := range map[string]string{"gptbot": "GPTBot", "YAHOO! SLURP": "Slurp", "ExaBot": "Exabot", "foobot": "FooBot"} {
		if got, ok := id.Named(name); !ok || got.Name != want {
			t.Errorf("Named(%q) = %+v, want %s", name, got, want)
		}
	}
	for _, name := range []string{"", "GPT", "browser"} {
		if got, ok := id.Named(name); ok {
			t.Errorf("Named(%q) = %+v, want none", name, got)
		}
	}
}

func TestListed(t *testing.T) {
	builtIn := NewIdentifier(nil).Listed(AI)
	for _, name := range []string{"GPTBot", "Google-Extended", "Applebot-Extended"} {
		if !slices.Contains(builtIn, name) {
			t.Errorf("%s is not listed", name)
		}
	}

	id := NewIdentifier(map[string]Kind{"ZedBot": AI, "AbeBot": AI, "gptbot": Search, "Kiosk": Browser})
	want := append(slices.DeleteFunc(builtIn, func(name string) bool { return name == "GPTBot" }), "AbeBot", "ZedBot")
	if got := id.Listed(AI); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := id.Listed(Browser); got != nil {
		t.Errorf("browsers are listed: %q", got)
	}
}

func TestEqualTeachingSharesAnIdentifier(t *testing.T) {
	if NewIdentifier(nil) != NewIdentifier(map[string]Kind{}) {
		t.Error("each untaught site has its own")
	}
	id := NewIdentifier(map[string]Kind{"A": AI, "B": Feed})
	if id != NewIdentifier(map[string]Kind{"B": Feed, "A": AI}) {
		t.Error("two sites that teach the same have one each")
	}
	for _, other := range []map[string]Kind{{"A": AI}, {"A": Feed, "B": AI}, {"A:ai B": Feed}} {
		if id == NewIdentifier(other) {
			t.Errorf("%v shares it too", other)
		}
	}
}

func TestUnusedIdentifiersAreForgotten(t *testing.T) {
	unused := weak.Make(NewIdentifier(map[string]Kind{"UnusedBot": AI}))
	runtime.GC()
	if unused.Value() != nil {
		t.Error("it is kept")
	}
}

func TestCachedIdentifyDoesNotAllocate(t *testing.T) {
	id := NewIdentifier(nil)
	for _, userAgent := range []string{"", chrome, "GPTBot", "FooBot/1.0", strings.Repeat("x", 1<<20)} {
		if n := testing.AllocsPerRun(100, func() { id.Identify(userAgent) }); n != 0 {
			t.Errorf("%.40q: %v allocations", userAgent, n)
		}
	}
}

func TestOnlyTheStartIsRead(t *testing.T) {
	endingIn := func(tail string) string { return chrome + strings.Repeat(" ", maxRead-len(chrome)-len(tail)) + tail }
	for userAgent, want := range map[string]Kind{
		endingIn("GPTBot "):         AI,
		endingIn("") + "GPTBot":     Browser,
		endingIn("Bot") + "tle/1.0": Browser,
	} {
		if got := NewIdentifier(nil).Identify(userAgent); got.Kind != want {
			t.Errorf("%q is %+v, want %v", userAgent, got, want)
		}
	}
}

func TestHugeUserAgentIsNotRetained(t *testing.T) {
	id := freshIdentifier()
	huge := "FooBot/1.0 " + strings.Repeat("(a; ", 1<<18)
	client := id.Identify(huge)
	if client.Name != "FooBot" || client.Kind != Crawler {
		t.Errorf("got %+v, want the crawler FooBot", client)
	}
	for _, kept := range append(cachedUserAgents(&id.userAgents), client.Name) {
		if len(kept) > maxRead || unsafe.StringData(kept) == unsafe.StringData(huge) {
			t.Errorf("%.20q keeps the whole header in memory", kept)
		}
	}
}

func TestCacheIsBoundedAndStaysRight(t *testing.T) {
	testkit.Slow(t)
	const capacity = 8192
	id := freshIdentifier()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 4 * capacity {
				name := fmt.Sprintf("n%d", i)
				if got := id.Identify(name + "/1.0 okhttp/4"); got.Name != name {
					t.Errorf("%s is taken for %s", name, got.Name)
					return
				}
			}
		})
	}
	wg.Wait()
	if n := len(cachedUserAgents(&id.userAgents)); n > capacity || n < capacity*9/10 {
		t.Errorf("the cache holds %d, want it full at %d", n, capacity)
	}
	if id.Identify(chrome); !slices.Contains(cachedUserAgents(&id.userAgents), chrome) {
		t.Error("a full cache takes nothing new")
	}
}

func freshIdentifier() *Identifier { return newIdentifier(builtin()) }

func cachedUserAgents(c *cache) []string {
	var all []string
	for i := range c.sets {
		for j := range cacheWays {
			if e := c.sets[i][j].Load(); e != nil {
				all = append(all, e.value)
			}
		}
	}
	return all
}
