// Package store keeps what outlasts a request: strikes, bans and Crawl-delay rate limits.
// [Memory] serves one node. The redis package adds what it takes to make many nodes act as one.
package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// Store is safe for concurrent use. Only Pace and Close ever wait for the network.
// The caller brings the time. The zero Network is an unknown client, and is never banned.
type Store interface {
	// Empty reports that no address is banned, at the cost of one atomic load.
	// It may stay false for a while after the last ban has ended.
	Empty() bool

	// MayBeBanned is false for an address that surely has no ban. It needs no clock, takes no lock and does not allocate.
	MayBeBanned(clientip.Network) bool

	// Banned returns the ban in force on an address. Of several, it returns the operator's,
	// or else the trap's. It takes no lock and does not allocate.
	Banned(now time.Time, n clientip.Network) (Ban, bool)

	// Ban bans b.Address for d, and sets Since and Until itself. A ban in force for the same
	// reason is renewed, but never shortened. One for another reason runs on beside it.
	// The result is false if there was no room. A Manual ban always finds room.
	Ban(now time.Time, b Ban, d time.Duration) (inForce bool)

	// Strike counts a strike against b.Address. The one that reaches the limit bans it for d,
	// with the reason Strikes. The count starts again when that ban is over.
	// The result is true if this strike made a ban that is now in force on this node.
	Strike(now time.Time, b Ban, limit Limit, d time.Duration) (banned bool)

	// Pace counts a request against key's rate limit and returns 0, or counts nothing and returns how long to wait.
	// The limit allows burst requests at once, and one more after each delay. A new delay or burst starts a new count.
	Pace(ctx context.Context, now time.Time, key string, delay time.Duration, burst int) (wait time.Duration)

	// Lift ends the bans on an address and clears its strikes. It reports whether there was a ban.
	// It is for operators: each lift is remembered for a day, with no limit on their number.
	Lift(now time.Time, n clientip.Network) bool

	// LiftTrap ends the trap's ban on an address, and reports whether it did. Strikes and their ban stay.
	// Under a Manual ban it does nothing. It takes no room, so any client may cause it.
	LiftTrap(now time.Time, n clientip.Network) bool

	// Bans returns what Banned returns for each banned address, oldest first.
	Bans(now time.Time) []Ban

	// Status describes the store. Its cost grows with the number of bans.
	Status(now time.Time) Status

	// Close stops the store's goroutines.
	Close() error
}

// Config shapes a store. Every field may be nil.
type Config struct {
	Log *zap.Logger

	// Now is the callers' clock, for background work. Without it a [Memory] does no such
	// work and reads no clock, so that the same calls always give the same answers.
	Now func() time.Time

	// OnBan is called for each ban that this node makes, but not for a renewal. OnLift is called
	// for each lift on this node that ends a ban. No lock is held. Both should return quickly.
	OnBan  func(Ban)
	OnLift func(clientip.Network)
}

// Ban says who is banned, why, and for how long.
type Ban struct {
	Address clientip.Network `json:"address"`
	Reason  Reason           `json:"reason"`

	// Bot, Host and URI describe the request that earned the ban. Long values are cut.
	Bot  string `json:"bot,omitempty"`
	Host string `json:"host,omitempty"`
	URI  string `json:"uri,omitempty"`

	// Since and Until are on this node's clock, whichever node made the ban.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// The longest texts, in bytes, that a ban keeps.
const (
	maxBot  = 64
	maxHost = 64
	maxURI  = 128
)

// Clipped returns b with its texts as a store keeps them: short, valid
// UTF-8, and copied, so that they do not keep a whole request alive.
func (b Ban) Clipped() Ban {
	clip := func(s string, n int) string { return strings.Clone(strings.ToValidUTF8(s[:min(len(s), n)], "")) }
	b.Bot, b.Host, b.URI = clip(b.Bot, maxBot), clip(b.Host, maxHost), clip(b.URI, maxURI)
	return b
}

// Limit is how many strikes earn a ban: After of them within any span of Within.
type Limit struct {
	After  int
	Within time.Duration
}

// Reason is what earned a ban.
type Reason uint8

// The reasons for a ban.
const (
	Strikes Reason = iota
	Trap
	Manual // an operator asked for it
)

var reasonNames = []string{Strikes: "strikes", Trap: "trap", Manual: "manual"}

func (r Reason) String() string { return reasonNames[r] }

// MarshalText implements [encoding.TextMarshaler].
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Reason) UnmarshalText(text []byte) error {
	i := slices.Index(reasonNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown reason %q: want strikes, trap or manual", text)
	}
	*r = Reason(i)
	return nil
}

// Kind names an implementation of [Store].
type Kind string

// The kinds of store.
const (
	KindMemory Kind = "memory"
	KindRedis  Kind = "redis"
)

// Status is what an operator is shown of a store. It never holds a password.
type Status struct {
	Kind   Kind   `json:"kind"`
	Server string `json:"server,omitempty"` // the URL without its credentials
	Prefix string `json:"prefix,omitempty"` // what every key begins with

	// Up is false while the node is on its own: until it has read the fleet's bans, and during an outage.
	Up        bool   `json:"up"`
	LastError string `json:"last_error,omitempty"` // why it is not up

	Bans     int `json:"bans"`               // banned addresses
	Unshared int `json:"unshared,omitempty"` // bans and lifts that wait to be sent

	// Warnings says, in sentences, where a lack of room weakens enforcement.
	Warnings []string `json:"warnings,omitempty"`
}
