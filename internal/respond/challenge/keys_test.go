package challenge

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
)

// disk is a Storage that can fail.
type disk struct {
	storage.Backend // the rest is never called

	mu    sync.Mutex
	files map[string][]byte
	err   error
	loads int

	lock  chan struct{}
	delay time.Duration // of a write
}

func newDisk() *disk { return &disk{files: map[string][]byte{}, lock: make(chan struct{}, 1)} }

func (d *disk) Load(_ context.Context, key string) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loads++
	if d.err == nil && d.files[key] == nil {
		return nil, fs.ErrNotExist
	}
	return d.files[key], d.err
}

func (d *disk) Store(_ context.Context, key string, value []byte) error {
	time.Sleep(d.delay)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[key] = value
	return nil
}

func (d *disk) Lock(context.Context, string) error {
	d.lock <- struct{}{}
	return nil
}

func (d *disk) Unlock(context.Context, string) error {
	<-d.lock
	return nil
}

func (d *disk) node(report func(error)) *Keys { return KeysIn(StorageVault{storage.New(d)}, report) }

func TestNodesThatShareAStorageComeToOneKey(t *testing.T) {
	d := newDisk()
	var problem error
	a, b := d.node(func(err error) { problem = err }), d.node(func(error) {})
	accepts := func(k *Keys, now time.Time, pass string) bool {
		return stateOf(k, now, site, showing(firefox, pass)) == Valid
	}
	first := newPass(b, noon)
	if len(d.files["robots_enforce/challenge/v1/key"]) == 0 {
		t.Fatalf("stored: %v", d.files)
	}

	d.err = errors.New("no disk")
	alone := newPass(a, noon)
	if problem == nil || !accepts(a, noon, alone) || accepts(a, noon, first) {
		t.Errorf("without its storage a node must report that, and work alone; it reported %v", problem)
	}

	d.err = nil
	later := noon.Add(renewEvery)
	if !accepts(a, later, first) || !accepts(a, later, alone) || !accepts(b, later, newPass(a, later)) || problem != nil {
		t.Errorf("the nodes do not agree once the storage is back; the last report is %v", problem)
	}

	before, foreign := d.loads, newPass(FixedKeys("other"), noon)
	for range 100 {
		accepts(a, later.Add(renewEvery), foreign)
	}
	if d.loads != before+1 {
		t.Errorf("foreign passes caused %d loads", d.loads-before)
	}
}

func TestFirstPressesOnTwoNodesMakeOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk()
		d.delay = time.Millisecond
		a, b := d.node(func(error) {}), d.node(func(error) {})
		var wg sync.WaitGroup
		wg.Go(func() { newPass(a, noon) })
		wg.Go(func() { newPass(b, noon) })
		wg.Wait()
		if a.current().id != b.current().id {
			t.Error("the nodes have different keys")
		}
	})
}

type hanging chan struct{}

func (h hanging) Secret([]byte) ([]byte, error) {
	<-h
	return nil, errors.New("too late")
}

func TestAHangingVaultLocksNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vault := make(hanging)
		defer close(vault)
		keys := KeysIn(vault, func(error) {})
		if pass := newPass(keys, noon); stateOf(keys, noon, site, showing(firefox, pass)) != Valid {
			t.Error("the pass fails")
		}
	})
}

func TestAHangingStorageIsReportedAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, reports := newDisk(), make(chan error, 1)
		d.lock <- struct{}{} // so Lock hangs, and it ignores its context
		keys := d.node(func(err error) { reports <- err })
		newPass(keys, noon)
		if err := <-reports; err == nil {
			t.Error("nothing is reported")
		}

		<-d.lock
		synctest.Wait()
		pass := newPass(keys, noon.Add(renewEvery))
		if err := <-reports; err != nil || stateOf(d.node(func(error) {}), noon, site, showing(firefox, pass)) != Valid {
			t.Errorf("the storage is back, but another node does not know the key: %v", err)
		}
	})
}
