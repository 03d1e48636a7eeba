package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func withFile(n *node) {
	n.config.File = filepath.Join(n.t.TempDir(), "robots.txt")
	n.write(rules)
}

func (n *node) write(text string) {
	testkit.Must(n.t, os.WriteFile(n.config.File, []byte(text), 0o644))
}

func TestAnEditToTheFileIsNoticedWithinASecond(t *testing.T) {
	inBubble(t, withFile, func(n *node) {
		n.want(shop, "/private/", punished)

		// An editor empties the file for a moment, which must not count as a version.
		n.write("")
		time.Sleep(pollInterval)
		n.want(shop, "/private/", punished)

		n.write(strings.Replace(rules, "private", "changed", 1)) // the same size
		time.Sleep(time.Second)
		n.want(shop, "/changed/", inGrace)
		n.want(origin("first-seen.test"), "/changed/", inGrace)
		if got := n.fetches.Load(); got != 0 {
			n.t.Errorf("the site was asked %d times", got)
		}
	})
}

func TestAFileThatIsStillBeingWrittenIsNotPutInForce(t *testing.T) {
	inBubble(t, withFile, func(n *node) {
		n.write("User-agent: *\nDisallow: /") // the start of the rules
		// A poll and a renewal can each read the file, one just after the other.
		n.file.check()
		time.Sleep(settleTime - time.Millisecond)
		n.file.check()
		n.want(shop, "/", passes)

		time.Sleep(time.Millisecond)
		n.file.check()
		n.want(shop, "/", inGrace)
	})
}

func TestAFilesGraceRunsFromItsFirstLoad(t *testing.T) {
	inBubble(t, func(n *node) { withFile(n); withTrap(n) }, func(n *node) {
		n.want(origin("early.test"), "/trap", inGrace)
		n.manager.Close()
		time.Sleep(day)
		n.restart()
		n.want(shop, "/trap", punished)
	})
}

func TestGraceCoversAChangeOfSource(t *testing.T) {
	inBubble(t, nil, func(n *node) {
		n.read(shop)
		withFile(n)
		n.write(moreRules)
		n.restart()
		n.want(shop, "/new/", inGrace)
	})
}

func TestTheFileKeepsTheGraceOfAnOriginThatIsNotStored(t *testing.T) {
	mapped := origin("shop.test:8443")
	inBubble(t, withFile, func(n *node) {
		n.write(moreRules)
		n.restart()
		n.read(mapped)
		synctest.Wait()
		n.write(moreRules + "Disallow: /newer/\n")
		n.manager.Close()
		time.Sleep(day) // the first version is out of grace
		n.restart()
		n.want(mapped, "/newer/", inGrace)
	})
}

func TestAMissingFileIsNotConfirmed(t *testing.T) {
	inBubble(t, withFile, func(n *node) {
		n.crawl(shop, "/")
		testkit.Must(n.t, os.Remove(n.File))
		time.Sleep(confirmedFor + time.Second)
		n.want(shop, "/private/", refused)
		n.wantWarning("last good copy")
		n.write(rules)
		time.Sleep(confirmAge)
		n.want(shop, "/private/", punished)
	})
}

func TestEveryOneOfManyFilesIsWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, dir := newNode(t), t.TempDir()
		n.restart()
		manager := NewManager(n.manager.hosts, storage.New(n.storage), n.Log)
		defer manager.Close()
		for i := range 4 * pollsPerTick {
			n.config.File = filepath.Join(dir, fmt.Sprint(i/2))
			n.write(rules)
			_, err := manager.Open(n.config)
			testkit.Must(t, err)
		}
		if len(manager.files) != 2*pollsPerTick || len(n.storage.Keys()) > 0 {
			t.Fatalf("%d files are watched, and %d stored before the start", len(manager.files), len(n.storage.Keys()))
		}
		manager.Start()
		n.write(moreRules)
		time.Sleep(2 * time.Second)
		synctest.Wait()
		if got := manager.sources[len(manager.sources)-1].Peek(shop).Text; string(got) != moreRules {
			t.Errorf("the last file is %q", got)
		}
	})
}

func TestAHugeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "robots.txt")
	testkit.Must(t, os.WriteFile(path, make([]byte, maxFileSize+1), 0o644))
	if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Error(err)
	}
}
