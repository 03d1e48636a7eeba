package tarpit

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"
)

// reserved reports whether p has a slot for addr, and keeps it until the test ends.
func reserved(t *testing.T, p *Pit, method, addr string) bool {
	t.Helper()
	w := httptest.NewRecorder()
	ip, _ := netip.ParseAddr(addr)
	hold, ok := p.Hold(w, httptest.NewRequest(method, "/", nil), ip)
	if w.Flushed || w.Body.Len() > 0 || len(w.Header()) > 0 {
		t.Error("Hold touched the response")
	}
	if ok {
		t.Cleanup(func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, http.ErrAbortHandler) {
					t.Errorf("hold ended with %v, want an abort", err)
				}
			}()
			p.cancel()
			hold()
		})
	}
	return ok
}

func TestCaps(t *testing.T) {
	p := New(Config{Duration: time.Hour, Interval: time.Hour, MaxConns: 7, MaxPerIP: 1})
	for _, step := range []struct {
		why, method, addr string
		want              bool
	}{
		{"HEAD has no body", "HEAD", "192.0.2.1", false},
		{"first of its address", "GET", "192.0.2.1", true},
		{"same address", "GET", "192.0.2.1", false},
		{"same address, mapped", "GET", "::ffff:192.0.2.1", false},
		{"neighbour, mapped", "POST", "::ffff:192.0.2.2", true},
		{"first of its /64", "GET", "2001:db8::1", true},
		{"same /64", "GET", "2001:db8::ffff:2", false},
		{"same /64 with a zone", "GET", "2001:db8::3%eth0", false},
		{"next /64", "GET", "2001:db8:0:1::1", true},
		{"no address", "GET", "", true},
		{"no address again", "GET", "", true},
		{"last slot", "GET", "192.0.2.3", true},
		{"full", "GET", "192.0.2.4", false},
		{"full, no address", "GET", "", false},
	} {
		if got := reserved(t, p, step.method, step.addr); got != step.want {
			t.Errorf("%s: ok = %v, want %v", step.why, got, step.want)
		}
	}
	if got := p.Held(); got != 7 {
		t.Errorf("Held() = %d, want 7", got)
	}
}

func TestPitsShareTheOpenFileCap(t *testing.T) {
	a, b := New(forever), New(forever)
	if want := openFileLimit() / 2; a.processCap != want || want < 1 {
		t.Fatalf("cap = %d, want %d", a.processCap, want)
	}
	a.processCap, b.processCap = 2, 2
	t.Run("full", func(t *testing.T) {
		if !reserved(t, a, "GET", "192.0.2.1") || !reserved(t, a, "GET", "192.0.2.2") {
			t.Fatal("refused below the cap")
		}
		if reserved(t, b, "GET", "") {
			t.Error("a second pit went over the cap")
		}
	})
	if !reserved(t, b, "GET", "") {
		t.Error("the first pit's slots did not come back")
	}
}

func TestClosedPitHoldsNothing(t *testing.T) {
	p := New(forever)
	p.Close()
	p.Close()
	if reserved(t, p, http.MethodGet, "192.0.2.1") {
		t.Error("got a slot after Close")
	}
}
