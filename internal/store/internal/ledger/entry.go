package ledger

import "github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"

// Event is what an entry records.
type Event uint8

// The events. Each is also an index into a [record]. The bans come before Lift,
// in the order in which they decide: the one that is hardest to escape is first.
const (
	ManualBan Event = iota
	TrapBan
	StrikesBan
	Lift
)

// Slot names an entry. An address has one slot for each event.
type Slot struct {
	Address clientip.Network
	Event   Event
}

// Entry is a ban or a lift. Two rules bring nodes to the same state in whatever order they hear
// of entries, and however often: the latest entry takes the slot, and a lift voids the
// address's bans that are not later than it. The Redis store's merge.lua applies the same rules.
type Entry struct {
	Slot
	// Pressed marks a trap's ban that a person has ended. It bans nobody.
	// It keeps the ban's slot until the ban's end, so that no node brings the ban back.
	Pressed bool

	Since Instant
	Until Instant // when a ban ends, or a lift may be forgotten

	Bot, Host, URI string
}

// Supersedes reports whether e is later than old, an entry for the same slot.
func (e Entry) Supersedes(old Entry) bool {
	if e.Since != old.Since {
		return e.Since > old.Since
	}
	return e.Until > old.Until
}

func (e Entry) isBan() bool { return e.Event != Lift && !e.Pressed }
