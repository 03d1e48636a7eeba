package audit

import (
	"maps"
	"net/netip"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// browsers holds what the access lines show of browsers and of the button.
type browsers struct {
	byRule    map[robotstxt.Rule]int64 // the disallowed requests; only the sites' own files can make it grow
	addresses addressSet               // that made them

	// These are as the handler logged them. With --config, asked is by replay and the others are 0.
	asked, pressed, monitored int64
	// challenge is the option as the end of the log shows it, and since holds when each of its modes was first seen.
	challenge engine.ChallengeMode
	since     [engine.AskAlways + 1]time.Time
}

func newBrowsers(addressLimit int) browsers {
	return browsers{byRule: map[robotstxt.Rule]int64{}, addresses: addressSet{limit: addressLimit, hashes: map[uint64]struct{}{}}}
}

// add takes any access line, since an app with a browser inside gets the button too.
func (b *browsers) add(o *outcome, predicts bool) {
	if o.kind == agent.Browser && o.ruling.Disallows() && o.Challenge != pressed {
		b.byRule[o.ruling.Rule]++
		b.addresses.add(o.address.IP)
	}
	switch {
	case predicts:
		b.asked += onlyIf(o.action == engine.Ask, 1)
		return
	case o.Challenge == pressed:
		b.pressed++
	case o.Challenge == asked && o.wasAnsweredByHandler():
		b.asked++
	case o.Challenge == asked:
		b.monitored++
	}

	// The trap and a full queue show the button too.
	isChallenge := o.Challenge == asked && !o.hasLoggedVerdict() && !o.TurnedAway
	switch {
	case isChallenge && !o.hasTicket && o.claimsOwnLink():
		b.challenge = engine.AskAlways
	case o.Passed == followedOwnLink, isChallenge && b.challenge == engine.AskNever:
		b.challenge, b.since[engine.AskAlways] = engine.AskOnEntry, time.Time{}
	}
	if b.challenge != engine.AskNever && b.since[b.challenge].IsZero() {
		b.since[b.challenge] = o.Time
	}
}

func (b *browsers) addTo(r *report.Report) {
	byText := map[string]int64{}
	r.File.BrowserHits = map[int]int64{}
	for rule, requests := range b.byRule {
		r.File.BrowserHits[rule.Line] += requests
		byText[wording.Shorten(rule.String(), maxValue)] += requests
	}
	r.Browsers.TopRules = topOf(byText)
	r.Browsers.Addresses = int64(len(b.addresses.hashes)) * int64(b.addresses.skip+1)
	r.Browsers.Asked, r.Browsers.Pressed, r.Browsers.Monitored = b.asked, b.pressed, b.monitored
}

// An addressSet counts addresses. Past its limit it keeps every second one, then every fourth, and so on.
type addressSet struct {
	limit  int
	hashes map[uint64]struct{}
	skip   uint64 // an address is kept if none of these bits is set in its hash
}

func (s *addressSet) add(ip netip.Addr) {
	bytes := ip.As16()
	if hash := xxhash.Sum64(bytes[:]); ip.IsValid() && hash&s.skip == 0 {
		s.hashes[hash] = struct{}{}
	}
	if len(s.hashes) > s.limit {
		s.skip = s.skip<<1 | 1
		maps.DeleteFunc(s.hashes, func(hash uint64, _ struct{}) bool { return hash&s.skip != 0 })
	}
}
