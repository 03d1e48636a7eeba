package audit

import (
	"maps"
	"net/netip"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// browsers holds what the requests with a browser's User-Agent did.
type browsers struct {
	requests, disallowed int64
	rules                *topList

	asked, pressed int64 // as the handler logged
	wouldAsk       int64 // by replay
	challengeIsOn  bool

	// pages are the disallowed ones that were served and that a challenge could have guarded.
	pages    int64
	assets   int64
	visitors visitors
}

// countBrowser takes an access line with a browser's User-Agent.
func (a *audit) countBrowser(o *outcome, ruling policy.Ruling) {
	t, r := a.tally, o.request
	b := &t.browsers
	switch r.Challenge {
	case asked:
		b.asked++
		b.challengeIsOn = b.challengeIsOn || !r.hasLoggedVerdict() // the trap asks too
	case pressed:
		b.pressed++
	}
	if o.action == engine.Ask {
		b.wouldAsk++
	}

	seen := visitor{requests: 1, disallowed: ruling.Disallows(), loadedAsset: r.loadedAsset()}
	if seen.loadedAsset {
		b.assets++
	}
	if seen.disallowed {
		t.tops.add(b.rules, ruling.Rule.String())
	}
	if seen.disallowed && r.isRead() && !r.exempt && r.gotPage() {
		b.pages++
		seen.pages = 1
	}
	b.visitors.add(r.address.IP, seen)
}

func (b *browsers) report() Browsers {
	r := Browsers{Requests: b.requests, DisallowedRequests: b.disallowed, TopRules: b.rules.report(), pages: b.pages}
	r.Asked, r.Pressed = b.asked, b.pressed
	if b.asked+b.pressed == 0 {
		r.Asked, r.Predicted = b.wouldAsk, b.wouldAsk > 0
	}
	weight := b.visitors.weight()
	for _, v := range b.visitors.byHash {
		if !v.disallowed {
			continue
		}
		r.Addresses += weight
		if v.requests == 1 {
			r.SeenOnce += weight
		}
		if !v.loadedAsset {
			r.WithoutAssets += weight
			r.pagesWithoutAssets += weight * int64(v.pages)
		}
	}
	r.pagesWithoutAssets = min(r.pagesWithoutAssets, r.pages) // it may be an estimate
	r.logHasAssets = b.assets > 0
	return r
}

// visitors holds what each address did. Past the limit it keeps every second address, then every fourth, and so on.
type visitors struct {
	limit  int
	byHash map[uint64]visitor
	skip   uint64 // an address is kept if none of these bits is set in its hash
}

type visitor struct {
	pages                   uint32
	requests                uint8 // up to 2
	disallowed, loadedAsset bool
}

func (vs *visitors) add(ip netip.Addr, seen visitor) {
	bytes := ip.As16()
	hash := xxhash.Sum64(bytes[:])
	if !ip.IsValid() || hash&vs.skip != 0 {
		return
	}
	v := vs.byHash[hash]
	vs.byHash[hash] = visitor{
		pages:       v.pages + seen.pages,
		requests:    min(v.requests+seen.requests, 2),
		disallowed:  v.disallowed || seen.disallowed,
		loadedAsset: v.loadedAsset || seen.loadedAsset,
	}
	if len(vs.byHash) > vs.limit {
		vs.skip = vs.skip<<1 | 1
		maps.DeleteFunc(vs.byHash, func(hash uint64, _ visitor) bool { return hash&vs.skip != 0 })
	}
}

// weight is how many addresses each kept one stands for.
func (vs *visitors) weight() int64 { return int64(vs.skip) + 1 }
