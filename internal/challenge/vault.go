package challenge

import (
	"context"
	"errors"
	"io/fs"
)

const (
	// secretPath has the version of what is stored there: the secret's bytes, and nothing else.
	secretPath = "robots_enforce/challenge/v1/key"
	secretLock = "robots_enforce_challenge_key"
)

// Storage is the part of Caddy's storage that a [StorageVault] needs.
type Storage interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Store(ctx context.Context, key string, value []byte) error
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
}

// StorageVault keeps the secret in Caddy's storage.
type StorageVault struct{ Storage Storage }

// Secret implements [Vault]. It takes a lock only to store, so that of several nodes the first one wins.
func (v StorageVault) Secret(ctx context.Context, proposed []byte) ([]byte, error) {
	if secret, err := v.load(ctx); err != nil || len(secret) > 0 {
		return secret, err
	}
	if err := v.Storage.Lock(ctx, secretLock); err != nil {
		return nil, err
	}
	defer func() { _ = v.Storage.Unlock(context.WithoutCancel(ctx), secretLock) }() // a lock that stays goes stale
	if secret, err := v.load(ctx); err != nil || len(secret) > 0 {
		return secret, err
	}
	return proposed, v.Storage.Store(ctx, secretPath, proposed)
}

func (v StorageVault) load(ctx context.Context) ([]byte, error) {
	secret, err := v.Storage.Load(ctx, secretPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return secret, err
}
