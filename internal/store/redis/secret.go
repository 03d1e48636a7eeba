package redis

import (
	"errors"
)

// Secret returns the fleet's challenge key. If the server has none, proposed becomes that key. It waits at most two seconds.
func (s *Store) Secret(proposed []byte) ([]byte, error) {
	secret, err := s.server.agreeOnSecret(s.ctx, proposed)
	if err != nil {
		return nil, errors.New(s.settings.describe(err)) // not wrapped: the original may quote the key
	}
	if len(secret) == 0 {
		return nil, errors.New("the Redis key " + s.server.secret + " is empty; delete it")
	}
	s.secret.Store(&secret)
	return secret, nil
}

// restoreSecret gives the key back to a server that has lost it, before a new node makes another and ends all passes.
func (s *Store) restoreSecret() {
	if secret := s.secret.Load(); secret != nil {
		_, _ = s.Secret(*secret) // the next press tries again, and reports a failure
	}
}
