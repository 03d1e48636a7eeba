package challenge

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxKeys is how many keys are accepted. The one in use changes when a vault comes back, or has lost it.
	maxKeys = 4

	// No client can make us ask the vault more often than this, or wait longer for it.
	renewEvery = 5 * time.Second
	renewWait  = 1500 * time.Millisecond // Caddy's file storage tries a taken lock again after a second

	// maxSkew is how far another node's clock may be ahead.
	maxSkew = 5 * time.Minute
)

// Vault keeps the secret that nodes share and that outlives a restart.
type Vault interface {
	// Secret returns the secret. If there is none, it first stores the proposed one. It sets its own time limit.
	Secret(proposed []byte) ([]byte, error)
}

// Keys signs and checks passes and tickets. It is safe for concurrent use.
//
// It asks its vault only when it has to sign, or meets a key that it does not know.
// While the vault fails, a secret that only this process knows does the work.
type Keys struct {
	vault  Vault // nil for a fixed secret
	report func(error)
	known  atomic.Pointer[[]*key] // never empty; the first one signs

	mu       sync.Mutex
	asking   atomic.Bool
	asked    time.Time       // when the latest call of ask began, on the requests' clock
	patience context.Context // ends with that call, or after renewWait
}

// FixedKeys returns Keys that use the given secret.
func FixedKeys(secret string) *Keys {
	k := new(Keys)
	k.known.Store(&[]*key{newKey([]byte(secret))})
	return k
}

// KeysIn returns Keys whose secret is in a vault. Each attempt to get it ends in a call of report, with nil for success.
func KeysIn(vault Vault, report func(error)) *Keys {
	k := FixedKeys(rand.Text())
	k.vault, k.report = vault, report
	return k
}

// State is the outcome of checking a pass or a ticket.
type State uint8

// The states.
const (
	Absent  State = iota
	Invalid       // malformed, old, or made for something else
	Foreign       // signed by another key, or forged
	Valid
)

func (k *Keys) sign(now time.Time, t token, c claim) string {
	k.renew(now)
	t = k.current().sign(t, c)
	return t.String()
}

// check is told how long such tokens last, so that a forged one cannot last much longer.
func (k *Keys) check(now time.Time, text string, c claim, life time.Duration) (token, State) {
	t, ok := parseToken(text)
	if !ok || !now.Before(t.expiry()) {
		return t, Invalid
	}
	signer := k.find(t.keyID())
	if signer == nil {
		k.renew(now)
		signer = k.find(t.keyID())
	}
	switch {
	case signer == nil && t.expiry().Sub(now)-maxSkew <= life:
		return t, Foreign
	case signer != nil && signer.signed(t, c):
		return t, Valid
	}
	return t, Invalid
}

func (k *Keys) current() *key { return (*k.known.Load())[0] }

func (k *Keys) find(id keyID) *key {
	for _, key := range *k.known.Load() {
		if key.id == id {
			return key
		}
	}
	return nil
}

// renew asks the vault if that is due, and gives the latest attempt its moment to end.
func (k *Keys) renew(now time.Time) {
	if k.vault == nil {
		return
	}
	k.mu.Lock()
	if now.Sub(k.asked) >= renewEvery && k.asking.CompareAndSwap(false, true) {
		patience, stopWaiting := context.WithTimeout(context.Background(), renewWait)
		k.asked, k.patience = now, patience
		go k.ask(stopWaiting)
	}
	patience := k.patience
	k.mu.Unlock()
	<-patience.Done()
}

// ask gets the vault's secret. Only one call runs at a time, so known has one writer.
func (k *Keys) ask(stopWaiting func()) {
	defer stopWaiting()
	defer k.asking.Store(false)
	secret, err := k.vault.Secret(k.current().secret)
	if err == nil {
		k.adopt(newKey(secret))
	}
	k.report(err)
}

// adopt makes next the key that signs. What earlier ones signed stays good.
func (k *Keys) adopt(next *key) {
	earlier := slices.DeleteFunc(slices.Clone(*k.known.Load()), func(old *key) bool { return old.id == next.id })
	known := slices.Insert(earlier, 0, next)
	k.known.Store(new(known[:min(len(known), maxKeys)]))
}
