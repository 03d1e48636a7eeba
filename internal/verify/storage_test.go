package verify

import (
	"io/fs"
	"os"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// The first release wrote testdata/storage after it had downloaded testdata/published.json from this source.
// Such copies are on users' disks.
func TestStoredFormat(t *testing.T) {
	const source = "https://example.com/bot.json"
	key := storageKey(source)
	golden, err := fs.ReadFile(os.DirFS("testdata/storage"), key)
	testkit.Must(t, err)
	published, err := os.ReadFile("testdata/published.json")
	testkit.Must(t, err)

	listIn := func(b storage.Backend) *rangeList {
		return &rangeList{env: &env{storage: storage.New(b)}, source: source}
	}
	var before, after testkit.Storage
	testkit.Must(t, before.Store(t.Context(), key, golden))
	opened, err := listIn(&before).load()
	testkit.Must(t, err)
	downloaded, err := parseRanges(published)
	testkit.Must(t, err)

	for name, s := range map[string]snapshot{"opened": opened, "downloaded": {downloaded, opened.fetched}} {
		testkit.Must(t, listIn(&after).store(s))
		if got, err := after.Load(t.Context(), key); string(got) != string(golden) {
			t.Errorf("the %s copy is stored as %s, %v\nwant %s", name, got, err, golden)
		}
	}
}
