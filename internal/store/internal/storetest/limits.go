package storetest

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// LargeNetwork is a network with more addresses than its share.
type LargeNetwork struct {
	Name     string // the network
	Share    int
	Member   func(i int) clientip.Network
	Outsider clientip.Network // is just outside it
}

// LargeNetworks has one network of each size that has a share.
var LargeNetworks = []LargeNetwork{
	{"3fff:0:1::/48", ledger.SiteShare, func(i int) clientip.Network { return at("3fff:0:1:%x::", i) }, at("3fff:0:2::")},
	{"3fff:1::/32", ledger.ProviderShare, func(i int) clientip.Network { return at("3fff:1:%x::", i) }, at("3fff::")},
	{"198.18.0.0/16", ledger.ProviderShare, func(i int) clientip.Network { return at("198.18.%d.%d", i%256, i/256) }, at("198.19.0.0")},
}

func at(format string, args ...any) clientip.Network {
	return clientip.NetworkOf(netip.MustParseAddr(fmt.Sprintf(format, args...)))
}

// Fill returns the members that use up the share.
func (c LargeNetwork) Fill() []clientip.Network {
	members := make([]clientip.Network, c.Share)
	for i := range members {
		members[i] = c.Member(i)
	}
	return members
}

func testShare(t *testing.T, s *Subject, c LargeNetwork) {
	t.Helper()
	limit := store.Limit{After: 2, Within: hour}
	for _, member := range c.Fill() {
		s.Ban(Trapped(member), hour)
		s.Strike(Struck(member), limit, hour)
	}
	s.LiftTrap(c.Member(0)) // a press frees no room, so that presses are bounded as bans are
	s.Settle()
	extra := c.Member(c.Share)
	if s.Ban(Trapped(extra), hour) || s.Strike(Struck(c.Member(1)), limit, hour) || s.MayBeBanned(extra) {
		t.Error("a ban went past the share")
	}
	if !s.Ban(Trapped(c.Member(0)), hour) || !s.Ban(Trapped(c.Outsider), hour) {
		t.Error("no room for a renewal, or for another network")
	}
	s.StrikeTimes(c.Member(c.Share+1), 1, limit) // in place of the count that was just cleared
	s.StrikeTimes(c.Outsider, 1, limit)
	warnings := s.Status().Warnings
	if len(warnings) != 2 || !strings.Contains(warnings[0], c.Name) || !strings.Contains(warnings[1], c.Name) || s.Logged("share of bans") != 1 {
		t.Errorf("warned %q, and logged %d times", warnings, s.Logged("share of bans"))
	}

	s.Lift(c.Member(2))
	if !s.Ban(Trapped(extra), hour) || !s.Ban(store.Ban{Address: c.Member(2), Reason: store.Manual}, hour) {
		t.Error("a lift made no room, or an operator found none")
	}
	s.Pass(2 * hour)
	testkit.Eventually(t, "the warnings are gone", func() bool { return len(s.Status().Warnings) == 0 })
}
