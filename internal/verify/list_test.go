package verify

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestRangesAreRenewedDaily(t *testing.T) {
	w := newWorld(t)
	w.expect(w.client(), listed, agent.Verified)
	w.files.serve(http.StatusOK, unlisted)
	w.clock.Advance(23 * time.Hour)
	w.expect(w.client(), unlisted, agent.Spoofed)
	w.clock.Advance(time.Hour)
	w.expect(w.client(), unlisted, agent.Verified)
	w.expect(w.client(), listed, agent.Spoofed)
	expectCount(t, "downloads", w.files.downloads(), 2)
}

func TestBadDownloadKeepsLastGoodCopy(t *testing.T) {
	for cause, bad := range map[string]struct {
		status int
		body   string
	}{
		"no addresses":       {http.StatusOK, ""},
		"403 Forbidden":      {http.StatusForbidden, unlisted},
		"web page":           {http.StatusOK, "<h1>Blocked</h1>\n" + unlisted + "\n"},
		"is not an address":  {http.StatusOK, "Access denied for\n" + unlisted},
		"list is broken":     {http.StatusOK, `{"prefixes": [{"ipv4Prefix": "198.51.100.0/24"}, {"ipv`},
		"0.0.0.0/0 is too w": {http.StatusOK, `{"prefixes": [{"ipv4Prefix": "0.0.0.0/0"}]}`},
		"larger than 4 MiB":  {http.StatusOK, unlisted + strings.Repeat("\n", maxFileSize)},
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t)
			w.expect(w.client(), listed, agent.Verified)
			w.files.serve(bad.status, bad.body)
			w.clock.Advance(renewAfter)
			for range 2 {
				w.expect(w.client(), unlisted, agent.Spoofed)
				w.expect(w.client(), listed, agent.Verified)
				w.expectWarning(cause)
				w.restart()
			}
		})
	}
}

func TestRetriesBackOff(t *testing.T) {
	w := newWorld(t)
	w.files.serve(http.StatusInternalServerError, "")
	w.expect(w.client(), listed, agent.Unknown)
	for i, minutes := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
		w.clock.Advance(minutes*time.Minute - 30*time.Second)
		w.expect(w.client(), listed, agent.Unknown)
		expectCount(t, "downloads", w.files.downloads(), i+1)
		w.clock.Advance(30 * time.Second)
		w.expect(w.client(), listed, agent.Unknown)
		expectCount(t, "downloads", w.files.downloads(), i+2)
	}
	w.expectWarning("500")
}

func TestStaleCopyAccusesNobody(t *testing.T) {
	w := newWorld(t)
	w.expect(w.client(), listed, agent.Verified)
	w.files.serve(http.StatusNotFound, "")
	w.clock.Advance(6 * 24 * time.Hour)
	w.expect(w.client(), unlisted, agent.Spoofed)
	w.clock.Advance(24 * time.Hour)
	w.expect(w.client(), unlisted, agent.Unknown)
	w.expect(w.client(), listed, agent.Verified)
}

func TestRestartNeedsNoDownload(t *testing.T) {
	w := newWorld(t)
	w.expect(w.client(), listed, agent.Verified)
	w.restart()
	w.expect(w.client(), listed, agent.Verified)
	w.expect(w.client(), unlisted, agent.Spoofed)
	expectCount(t, "downloads", w.files.downloads(), 1)
}

func TestUnusableStoredCopyIsReplaced(t *testing.T) {
	for name, value := range map[string]string{
		"cut off":         `{"fetched":"20`,
		"empty":           `{}`,
		"from the future": `{"fetched":"2999-01-01T00:00:00Z","prefixes":["203.0.113.0/24"]}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			testkit.Must(t, w.stored.Store(t.Context(), storageKey(w.files.URL), []byte(value)))
			for range 2 {
				w.expect(w.client(), listed, agent.Verified)
				w.restart()
			}
			expectCount(t, "downloads", w.files.downloads(), 1)
		})
	}
}

func TestStorageIsOptional(t *testing.T) {
	broken := storage.New(&testkit.Storage{Trouble: func(bool) error { return errors.New("disk on fire") }})
	for storage, warnings := range map[*storage.Storage]int{nil: 0, broken: 2} {
		w := newWorld(t)
		w.config.Storage = storage
		w.restart()
		w.expect(w.client(), listed, agent.Verified)
		expectCount(t, "warnings", w.logs.Len(), warnings)
	}
}
