package challenge

import (
	"context"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/storage"
)

const (
	// secretPath has the version of what is stored there: the secret's bytes, and nothing else.
	secretPath = "robots_enforce/challenge/v1/key"
	secretLock = "robots_enforce_challenge_key"
)

// StorageVault keeps the secret in Caddy's storage.
type StorageVault struct{ Storage *storage.Storage }

// Secret implements [Vault]. It takes a lock only to store, so that of several nodes the first one wins.
func (v StorageVault) Secret(proposed []byte) ([]byte, error) {
	if secret, err := v.Storage.Load(secretPath); err != nil || len(secret) > 0 {
		return secret, err
	}
	secret := proposed
	// This is one call, so that a lock which comes after the time-out is still given back.
	err := v.Storage.Do(func(ctx context.Context, b storage.Backend) error {
		if err := b.Lock(ctx, secretLock); err != nil {
			return err
		}
		defer func() { _ = b.Unlock(context.WithoutCancel(ctx), secretLock) }() // a lock that stays goes stale
		if stored, err := v.Storage.Load(secretPath); err != nil || len(stored) > 0 {
			secret = stored
			return err
		}
		return b.Store(ctx, secretPath, proposed)
	})
	if err != nil {
		return nil, err
	}
	return secret, nil
}
