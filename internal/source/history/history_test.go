package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

func version(i int) *policy.Version {
	return policy.AsGiven(fmt.Appendf(nil, "User-agent: *\nDisallow: /%d\n", i))
}

// TestTheInvariant compares a History with a plain list of when each version was last given.
func TestTheInvariant(t *testing.T) {
	for seed := range uint64(200) {
		random, now := rand.New(rand.NewPCG(seed, 0)), time.Now()
		var h History
		given := map[uint64]time.Time{}
		for range 20 {
			now = now.Add(time.Duration(random.IntN(180)) * time.Second)
			v := version(random.IntN(5))
			if random.IntN(2) == 0 {
				h.SetCurrent(v, now)
			} else {
				given[v.Digest] = now
				if !h.HasGiven(v, now) {
					h.Give(v, now)
				}
			}

			for digest, at := range given {
				isCurrent := h.Current != nil && h.Current.Digest == digest && h.given
				if !isCurrent && !h.Old.Since(at.Add(-time.Minute)).Has(digest) {
					t.Fatalf("seed %d: a version that was given is forgotten", seed)
				}
			}
			if slices.ContainsFunc(h.Old, func(old policy.OldVersion) bool { return given[old.Digest].IsZero() }) {
				t.Fatalf("seed %d: a version that nobody got is old", seed)
			}
		}
	}
}

func TestWhatWasGivenUnseenIsFilledIn(t *testing.T) {
	own, served, now := version(1), version(2), time.Now()
	var h History
	h.GiveOwnText()
	h.GiveByPeer(version(3).Digest, now)
	h.SetCurrent(served, now)
	h.Resolve(own, nil, now)
	if len(h.Old) != 1 || h.Old[0].Version != own || h.Old[0].Cause != policy.OwnText || h.given {
		t.Errorf("%+v", h)
	}
	if !h.LagsPeer(now) || h.LagsPeer(now.Add(peerWait)) {
		t.Error("the node does not wait a minute for its peer's version")
	}
	h.Resolve(version(3), nil, now)
	if h.LagsPeer(now) || !h.given || len(h.Old) != 1 {
		t.Errorf("with the peer's version: %+v", h)
	}
}
