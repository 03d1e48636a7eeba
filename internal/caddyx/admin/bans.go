package admin

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

func listBans(a App, _ *http.Request) (adminapi.Bans, error) {
	bans := []store.Ban{}
	for _, s := range a.Stores() {
		bans = append(bans, s.Bans(process.Now())...)
	}
	return adminapi.Bans{Bans: bans}, nil
}

func addressIn(r *http.Request) string { return strings.TrimPrefix(r.URL.Path, adminapi.BansPath+"/") }

var errNoBans = errors.New("no site honours bans: add ban or trap to a robots_enforce that is not in monitor mode")

func addBan(a App, r *http.Request) (adminapi.Banned, error) {
	address, duration, err := parseNewBan(r)
	if err != nil {
		return adminapi.Banned{}, apiError(http.StatusBadRequest, err)
	}
	stores := a.BanStores()
	if len(stores) == 0 {
		return adminapi.Banned{}, apiError(http.StatusConflict, errNoBans)
	}
	now := process.Now()
	for _, s := range stores {
		s.Ban(now, store.Ban{Address: address, Reason: store.Manual}, duration)
	}
	ban, _ := stores[0].Banned(now, address) // an earlier one may last longer
	return adminapi.Banned{Banned: ban}, nil
}

func parseNewBan(r *http.Request) (address clientip.Network, duration time.Duration, err error) {
	address, err = clientip.ParseNetwork(addressIn(r))
	if err != nil {
		return address, 0, err
	}
	ip := address.Prefix().Addr()
	if clientip.Of(ip).Shared() && !ip.IsLoopback() {
		return address, 0, fmt.Errorf("%s is private or a CDN's, so it may stand for many people, and no ban applies to it", address)
	}
	if !r.URL.Query().Has(adminapi.BanFor) {
		return address, engine.DefaultBanFor, nil
	}
	text := r.URL.Query().Get(adminapi.BanFor)
	duration, err = caddy.ParseDuration(text)
	if err != nil || duration < time.Second {
		return address, 0, fmt.Errorf("%q is not a duration of a second or more, such as 30m, 12h or 7d", text)
	}
	return address, duration, nil
}

func liftBans(a App, r *http.Request) (adminapi.Lifted, error) {
	span, err := clientip.ParseSpan(addressIn(r))
	if err != nil {
		return adminapi.Lifted{}, apiError(http.StatusBadRequest, err)
	}
	now, lifted := process.Now(), map[clientip.Network]bool{}
	for _, s := range a.Stores() {
		for _, address := range toLift(now, s, span) {
			if s.Lift(now, address) {
				lifted[address] = true
			}
		}
	}
	if len(lifted) == 0 {
		return adminapi.Lifted{}, apiError(http.StatusNotFound, fmt.Errorf("%s is not banned", span))
	}
	return adminapi.Lifted{Lifted: span.String(), Count: len(lifted)}, nil
}

// toLift returns the banned addresses in a span. A single address is lifted
// in any case, which clears its strikes and a ban that this node has not heard of.
func toLift(now time.Time, s store.Store, span clientip.Span) []clientip.Network {
	if address, ok := span.Single(); ok {
		return []clientip.Network{address}
	}
	var addresses []clientip.Network
	for _, ban := range s.Bans(now) {
		if span.Contains(ban.Address) {
			addresses = append(addresses, ban.Address)
		}
	}
	return addresses
}
