package store

import (
	"encoding/json"
	"net/netip"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestBanJSON(t *testing.T) {
	const text = `{"address":"2001:db8::/64","reason":"trap","bot":"GPTBot","host":"example.com","uri":"/trap",` +
		`"since":"2030-01-01T00:00:00Z","until":"2030-01-01T01:00:00Z"}`
	var b Ban
	testkit.Must(t, json.Unmarshal([]byte(text), &b))
	if b.Address != clientip.NetworkOf(netip.MustParseAddr("2001:db8::1")) || b.Reason != Trap || b.Until.Sub(b.Since) != time.Hour {
		t.Errorf("decoded %+v", b)
	}
	if again, err := json.Marshal(b); err != nil || string(again) != text {
		t.Errorf("encoded %s, %v; want %s", again, err, text)
	}
	if err := json.Unmarshal([]byte(`{"reason":"lift"}`), &b); err == nil {
		t.Error("an unknown reason was accepted")
	}
}
