package ledger

import (
	"fmt"
	"net/netip"
	"slices"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// The most bans, and the most addresses with strikes, that one network may have.
const (
	SiteShare     = 1_000  // an IPv6 /48
	ProviderShare = 10_000 // an IPv6 /32 or an IPv4 /16
)

// share is the room that one network has.
type share struct {
	network netip.Prefix
	limit   int
}

// sharesOf returns the shares that an address counts against. The Redis store's common.lua has the same list.
func sharesOf(n clientip.Network) []share {
	ip := n.Prefix().Addr()
	within := func(bits int) netip.Prefix { return netip.PrefixFrom(ip, bits).Masked() }
	if ip.Is4() {
		return []share{{within(16), ProviderShare}}
	}
	return []share{{within(48), SiteShare}, {within(32), ProviderShare}}
}

// shares keeps one network from taking all the room. Its owner locks it.
type shares struct {
	log  *zap.Logger
	what string // is counted, in the plural
	used map[netip.Prefix]int
	// warned holds each share from when it is used up until half of it is free: one incident in the log.
	warned map[share]bool
}

func newShares(log *zap.Logger, what string) shares {
	return shares{log, what, map[netip.Prefix]int{}, map[share]bool{}}
}

func (s shares) isUsedUp(sh share) bool { return s.used[sh.network] >= sh.limit }

func (s shares) hasRoom(n clientip.Network) bool {
	return !slices.ContainsFunc(sharesOf(n), s.isUsedUp)
}

func (s shares) take(n clientip.Network) {
	for _, sh := range sharesOf(n) {
		s.used[sh.network]++
		if s.isUsedUp(sh) && !s.warned[sh] {
			s.warned[sh] = true
			s.log.Warn("a network has used up its share of "+s.what+"; its new ones are dropped until some end",
				zap.Stringer("network", sh.network), zap.Int("limit", sh.limit))
		}
	}
}

func (s shares) release(n clientip.Network) {
	for _, sh := range sharesOf(n) {
		s.used[sh.network]--
		if s.used[sh.network] <= sh.limit/2 {
			delete(s.warned, sh)
		}
		if s.used[sh.network] == 0 {
			delete(s.used, sh.network)
		}
	}
}

// warnings names the first few networks that are at their share.
func (s shares) warnings() []string {
	const named = 5
	var warnings []string
	for sh := range s.warned {
		if s.isUsedUp(sh) {
			warnings = append(warnings, fmt.Sprintf(
				"%s has used up its share of %d %s; its new ones are dropped until some end", sh.network, sh.limit, s.what))
		}
	}
	slices.Sort(warnings)
	if len(warnings) <= named {
		return warnings
	}
	return append(warnings[:named], fmt.Sprintf("more networks have used up their share of %s: %d in all", s.what, len(warnings)))
}
