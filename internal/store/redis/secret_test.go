//go:build unix

package redis

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestFleetAgreesOnOneSecret(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	secrets := make([]string, 4)
	var wg sync.WaitGroup
	for i := range secrets {
		n := f.start(0)
		wg.Go(func() {
			secret, err := n.redis.Secret([]byte{0, 0xff, byte(i)})
			if err != nil {
				t.Error(err)
			}
			secrets[i] = string(secret)
		})
	}
	wg.Wait()
	if len(slices.Compact(slices.Clone(secrets))) != 1 || len(secrets[0]) != 3 {
		t.Fatalf("got %q", secrets)
	}

	want := func(when, proposed, want string) {
		if got, err := f.nodes[0].redis.Secret([]byte(proposed)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", when, got, err, want)
		}
	}
	f.do("CONFIG", "SET", "maxmemory", 1)
	want("full server", "other", secrets[0])
	f.do("CONFIG", "SET", "maxmemory", 0)
	f.do("FLUSHALL")
	testkit.Eventually(t, "the key is back, though nobody asked for it", func() bool {
		return f.admin.Exists(t.Context(), "robots_enforce:v1:secret").Val() == 1
	})
	want("after that", "other", secrets[0])
	f.do("SET", "robots_enforce:v1:secret", "")
	want("empty key", "other", "")
}

func TestSecretStaysSecret(t *testing.T) {
	t.Parallel()
	n := newFleet(t, "--rename-command", "SET", "").join(0) // it repeats the arguments of an unknown command
	_, err := n.redis.Secret([]byte("s3cret"))
	if shown := fmt.Sprint(err, errors.Unwrap(err), n.Status(), n.Logs.All()); err == nil || strings.Contains(shown, "s3cret") {
		t.Errorf("shown: %s", shown)
	}
}
