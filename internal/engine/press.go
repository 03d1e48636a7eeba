package engine

import (
	"hash/crc32"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// A browser without cookies has no proof beyond one page. So the engine remembers the presses that concern a ban.
const (
	maxPresses       = 1000
	rememberPressFor = time.Hour
)

// press is an address that pressed on a page in the trap, or else under a ban that stays.
type press struct {
	network clientip.Network
	trap    uint32 // the checksum of that page's target
}

func pressAtTrap(network clientip.Network, target string) press {
	return press{network, crc32.ChecksumIEEE([]byte(target))}
}

// Press takes note that a person pressed the button on the page for target.
// It lifts the trap's ban on the address, and returns the target to go on to.
func (e *Engine) Press(now time.Time, address clientip.Address, target string) string {
	if e.bans && !address.Shared() {
		network := clientip.NetworkOf(address.IP)
		e.store.LiftTrap(now, network)
		if _, stays := e.store.Banned(now, network); stays {
			e.presses.Set(press{network: network}, now)
		}
		if e.Policy.IsTrap(target) {
			e.presses.Set(pressAtTrap(network, target), now)
		}
	}
	if e.Policy.IsTrap(target) {
		return "/"
	}
	return target
}

// followsPress reports whether the press was made lately, and the request may be a person's.
func (e *Engine) followsPress(req *checkedRequest, p press) bool {
	at, found := e.presses.GetIfPresent(p)
	return found && req.Time.Sub(at) < rememberPressFor && req.mayBePerson()
}
