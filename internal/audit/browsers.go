package audit

import (
	"maps"
	"net/netip"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// browsers holds what the requests with a browser's User-Agent did.
type browsers struct {
	requests, disallowed int64
	byRule               map[robotstxt.Rule]int64 // the disallowed ones; only the sites' own files can make it grow

	// These are as the handler logged them. With --config, asked is by replay and the others are 0.
	asked, pressed, monitored int64
	challengeIsOn             bool

	// reached counts the disallowed requests that the application worked on, and that a challenge could have guarded.
	reached  int64
	assets   int64
	visitors visitors
}

// countBrowser takes an access line with a browser's User-Agent.
func (a *audit) countBrowser(o *outcome, ruling policy.Ruling) {
	b, r := &a.tally.browsers, o.request
	seen := visitor{requests: 1, disallowed: ruling.Disallows() && r.Challenge != pressed, loadedAsset: r.loadedAsset()}
	if seen.loadedAsset {
		b.assets++
	}
	if seen.disallowed {
		b.byRule[ruling.Rule]++
	}
	isStopped := (a.predicts() && o.action != engine.Pass) || (!a.predicts() && r.Challenge == asked)
	wasWorkedOn := r.succeeded() || r.failedUnderLoad() || (a.predicts() && r.Refused) // this config would let it through
	if seen.disallowed && r.isRead() && !r.exempt && !isStopped && wasWorkedOn && !r.isAsset() {
		b.reached++
		if r.gotPage() || r.failedUnderLoad() {
			seen.pages = 1
		}
	}
	b.visitors.add(r.address.IP, seen)
}

// countButton takes any access line, since an app with a browser inside gets the button too.
func (a *audit) countButton(o *outcome) {
	b := &a.tally.browsers
	if !a.predicts() {
		b.countLoggedButton(o.request)
	} else if o.action == engine.Ask {
		b.asked++
	}
}

func (b *browsers) countLoggedButton(r *request) {
	switch {
	case r.Challenge == pressed:
		b.pressed++
	case r.Challenge == asked && r.Refused:
		b.asked++
	case r.Challenge == asked:
		b.monitored++
	}
	if r.Challenge == asked && !r.hasLoggedVerdict() { // the trap asks too
		b.challengeIsOn = true
	}
}

func (b *browsers) report() Browsers {
	r := Browsers{Requests: b.requests, DisallowedRequests: b.disallowed, byLine: map[int]int64{}}
	byText := map[string]int64{}
	for rule, requests := range b.byRule {
		r.byLine[rule.Line] += requests
		byText[shorten(rule.String(), maxValue)] += requests
	}
	r.TopRules = topOf(byText)
	r.Asked, r.Pressed, r.Monitored = b.asked, b.pressed, b.monitored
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
		}
	}
	r.logHasAssets = b.assets > 0
	return r
}

// pagesWithoutAssets counts the disallowed pages that went to addresses that never loaded an image or a style.
func (b *browsers) pagesWithoutAssets() (pages int64) {
	for _, v := range b.visitors.byHash {
		if !v.loadedAsset {
			pages += int64(v.pages)
		}
	}
	return min(pages*b.visitors.weight(), b.reached) // it may be an estimate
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
