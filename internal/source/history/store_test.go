package history

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// inBubble runs a test with a Store on a storage that holds the keys.
func inBubble(t *testing.T, backend *testkit.Storage, keys []string, test func(*Store)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		for _, key := range keys {
			testkit.Must(t, backend.Store(t.Context(), key, []byte("{}")))
		}
		store := NewStore(storage.New(backend), time.Now, zap.NewNop())
		defer store.Close()
		go store.Maintain(t.Context())
		synctest.Wait()
		test(store)
	})
}

func record(v int) Record {
	return Record{History: History{Current: version(v), given: true}, LastGood: new(fetch.Answer)}
}

func save(store *Store, name string, named bool) {
	(&Syncer{Name: name}).Save(store, record(0), named)
	synctest.Wait()
}

func TestOnlyNamedHostsAreStoredPastTheLimit(t *testing.T) {
	var keys []string
	for i := range maxRecords - 1 {
		keys = append(keys, keyOf(fmt.Sprint(i)))
	}
	backend := new(testkit.Storage)
	inBubble(t, backend, keys, func(store *Store) {
		save(store, "first", false)
		save(store, "named", true)
		save(store, "late", false)
		if got := len(backend.Keys()); got != maxRecords+1 || store.Has("late") {
			t.Errorf("%d records", got)
		}
		if warnings := store.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "left out") {
			t.Errorf("%q", warnings)
		}
	})
}

func TestRecordsAreBoundedInBytes(t *testing.T) {
	s := NewStore(nil, time.Now, nil)
	if !s.reserve("a", maxBytes, false) || s.reserve("b", 1, false) || !s.reserve("named", 1, true) || !s.reserve("a", 1, false) {
		t.Errorf("%v", s.sizes)
	}
}

func TestARecordExpiresOnlyIfItsAgeIsKnown(t *testing.T) {
	for _, noTimes := range []bool{false, true} {
		backend := &testkit.Storage{NoTimes: noTimes}
		inBubble(t, backend, []string{keyOf("host")}, func(store *Store) {
			time.Sleep(recordLife - time.Hour)
			if len(backend.Keys()) != 1 {
				t.Errorf("without times %v: the record is deleted early", noTimes)
			}
			time.Sleep(2 * saveInterval)
			if isKept := len(backend.Keys()) == 1; isKept != noTimes || store.Has("host") != noTimes {
				t.Errorf("without times %v: kept %v", noTimes, isKept)
			}
		})
	}
}

func TestOnlyOurOwnKeysAreCountedOrDeleted(t *testing.T) {
	ours := keyOf("host")
	foreign := []string{
		"certificates/acme/shop.test/shop.test.key", "robots_enforce/challenge/v1/key", folder, folder + "/foreign.key",
		folder + "/abc.json", strings.Replace(ours, "v1", "v2", 1), strings.Replace(ours, "v1", "v1/backup", 1),
		"backup/" + ours, ours + ".bak", ours + "\n", strings.Replace(ours, ".json", "-json", 1), path.Base(ours),
	}
	slices.Sort(foreign)
	backend := new(testkit.Storage)
	inBubble(t, backend, append(slices.Clone(foreign), ours), func(store *Store) {
		store.mu.Lock()
		if len(store.sizes) != 1 {
			t.Errorf("counted %v", store.sizes)
		}
		store.mu.Unlock()
		time.Sleep(2 * recordLife)
		if got := backend.Keys(); !slices.Equal(got, foreign) {
			t.Errorf("the storage holds %q", got)
		}
	})
}

func TestARecordIsWrittenWhenItChangesAndOnceADay(t *testing.T) {
	writes := 0
	backend := &testkit.Storage{Trouble: func(isWrite bool) error {
		if isWrite {
			writes++
		}
		return nil
	}}
	inBubble(t, backend, nil, func(store *Store) {
		s := &Syncer{Name: "host"}
		for i, step := range []struct {
			after           time.Duration
			version, writes int
		}{{0, 1, 1}, {time.Hour, 1, 1}, {0, 2, 2}, {saveInterval, 2, 3}} {
			time.Sleep(step.after)
			s.Save(store, record(step.version), true)
			synctest.Wait()
			if writes != step.writes {
				t.Errorf("step %d: %d writes", i, writes)
			}
		}
	})
}
