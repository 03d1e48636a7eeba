package redis

import (
	"encoding/json"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
)

// storedEntry is an entry as the server holds it. An operator's ban and a pressed ban are marked variants of "trap".
type storedEntry struct {
	Address clientip.Network `json:"address"`
	Event   string           `json:"event"` // "trap", "strikes" or "lift"
	Since   ledger.Instant   `json:"since"`
	Until   ledger.Instant   `json:"until"`
	Bot     string           `json:"bot,omitempty"`
	Host    string           `json:"host,omitempty"`
	URI     string           `json:"uri,omitempty"`

	// Manual marks an operator's ban.
	Manual bool `json:"manual,omitempty"`
	// PressedUntil marks a pressed ban, and is its end, whatever Until says.
	PressedUntil ledger.Instant `json:"pressed_until,omitempty"`
}

var eventNames = []string{ledger.ManualBan: "trap", ledger.TrapBan: "trap", ledger.StrikesBan: "strikes", ledger.Lift: "lift"}

func encode(e ledger.Entry) []byte {
	stored := storedEntry{Address: e.Address, Since: e.Since, Until: e.Until, Bot: e.Bot, Host: e.Host, URI: e.URI}
	stored.Event, stored.Manual = eventNames[e.Event], e.Event == ledger.ManualBan
	if e.Pressed {
		stored.PressedUntil = e.Until
	}
	data, _ := json.Marshal(stored) // none of its fields can fail
	return data
}

// appendEntry skips what this release cannot read, which must never be taken for a ban.
func appendEntry(entries []ledger.Entry, data string) []ledger.Entry {
	var stored storedEntry
	if err := json.Unmarshal([]byte(data), &stored); err != nil || stored.Address == (clientip.Network{}) {
		return entries
	}
	e := ledger.Entry{Since: stored.Since, Until: stored.Until, Bot: stored.Bot, Host: stored.Host, URI: stored.URI}
	e.Address = stored.Address
	switch {
	case stored.Event == "lift":
		e.Event = ledger.Lift
	case stored.Event == "strikes":
		e.Event = ledger.StrikesBan
	case stored.Event != "trap":
		return entries
	case stored.Manual:
		e.Event = ledger.ManualBan
	case stored.PressedUntil != 0:
		e.Event, e.Pressed, e.Until = ledger.TrapBan, true, stored.PressedUntil
	default:
		e.Event = ledger.TrapBan
	}
	return append(entries, e)
}
