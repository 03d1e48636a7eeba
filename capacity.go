package robotsenforce

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddysite"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/capacity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/pageguard"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/refusal"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

const (
	defaultWait = 5 * time.Second
	retryAfter  = 5 * time.Second

	statusClientLeft = 499 // as reverse_proxy logs it
)

// Capacity puts a queue in front of the application, in which people go ahead of a flood.
type Capacity struct {
	// How many pages the application works on at once. Default: the module finds the number.
	Requests int `json:"requests,omitempty"`

	// How long a request may wait for its turn. Default: 5s.
	Wait caddy.Duration `json:"wait,omitempty"`

	// Sites that name one pool share it, and must give it the same size. Default: a pool for this site alone.
	Pool string `json:"pool,omitempty"`
}

// poolSizes is the size of each pool of one config.
type poolSizes map[string]int

func (sizes poolSizes) add(pool string, size int) error {
	if other, taken := sizes[pool]; taken && other != size {
		return fmt.Errorf("capacity: the pool %q has the size %d here, and %d in another site: give both the same number, or another pool", pool, size, other)
	}
	sizes[pool] = size
	return nil
}

// openPool takes over the pool of the config before, and with it the count of what is in flight.
func (h *Handler) openPool(caddy.Context) error {
	if h.Capacity == nil {
		return nil
	}
	name := h.poolName()
	if err := h.app.poolSizes.add(name, h.Capacity.Requests); err != nil {
		return err
	}
	credits, err := process.Acquire(h.app.config, process.Key{Kind: "credits"}, func() (*capacity.Credits, error) {
		return capacity.NewCredits(), nil
	})
	if err != nil {
		return err
	}
	h.pool, err = process.Acquire(h.app.config, process.Key{Kind: "pool", Name: name}, func() (*capacity.Pool, error) {
		var weights []int
		for lane := range engine.Lanes {
			weights = append(weights, lane.Weight())
		}
		return capacity.NewPool(weights, credits), nil
	})
	if err != nil {
		return err
	}
	// At a reload, requests go on waiting. A Caddy that stops would wait for them, or cut them off.
	h.server.RegisterOnShutdown(func() {
		if caddy.Exiting() {
			h.pool.Drain()
		}
	})
	return nil
}

func (h *Handler) poolName() string { return cmp.Or(h.Capacity.Pool, h.name) }

// queue is forward, once the request has a place.
func (h *Handler) queue(w http.ResponseWriter, v *visit, next caddyhttp.Handler) (dropped bool, err error) {
	if h.pool == nil || v.Exempt || h.isInPool(v) {
		return h.forward(w, v, next)
	}
	lane := engine.LaneOf(&v.Request, &v.verdict)
	place, waited := h.pool.Enter(v.http.Context(), h.poolRequest(v, lane))
	defer capacity.AwaitReadAhead(v.http.Body) // runs last, so a slow sender holds no place
	if place == nil {
		h.turnAway(w, v, waited)
		return false, nil
	}
	defer func() { h.activity.Worked(lane, place.Release()) }() // also after a panic
	if waited == 0 {
		return h.forward(place.Watch(w, v.http), v, next)
	}

	v.markWait("waited", waited)
	h.activity.Count(activity.Waited)
	if v.verdict.UnlessPage || !lane.LosesPageByWaiting(&v.Request) {
		return h.forward(place.Watch(w, v.http), v, next)
	}
	isPage, err := pageguard.Serve(place.Watch(w, v.http), v.http, next, func() bool { return true })
	if isPage {
		h.turnAway(w, v, waited)
	} else {
		h.record(v, actionPass)
	}
	return false, err
}

// isInPool reports whether an earlier robots_enforce in the site has taken the request into this pool, and notes that this one does.
func (h *Handler) isInPool(v *visit) bool {
	const poolVar = "robots_enforce_pool"
	if h.Capacity.Pool == "" {
		return false // no other handler has it
	}
	isIn := caddyhttp.GetVar(v.http.Context(), poolVar) == h.Capacity.Pool
	caddyhttp.SetVar(v.http.Context(), poolVar, h.Capacity.Pool)
	return isIn
}

var addressSeed = maphash.MakeSeed()

func (h *Handler) poolRequest(v *visit, lane engine.Lane) capacity.Request {
	address := maphash.Comparable(addressSeed, clientip.NetworkOf(v.Address.IP))
	r := capacity.Request{
		Size:    cmp.Or(h.Capacity.Requests, 8),
		Lane:    int(lane),
		Name:    v.NameInLane(),
		Visitor: capacity.Visitor{ID: address},
		Local:   v.MayBeServer() && caddysite.IsLocal(v.http, v.Address.IP),
		HTTP:    v.http,
		Path:    urlpath.Path(v.Target),
	}
	if v.pass.ID != 0 {
		r.Visitor = capacity.Visitor{ID: v.pass.ID, Age: v.Time.Sub(v.pass.Made), Before: address}
	}
	if h.Action != actionMonitor {
		r.Wait = lane.Wait(&v.Request, cmp.Or(time.Duration(h.Capacity.Wait), defaultWait))
	}
	return r
}

var busyPages = map[engine.Busy]challenge.Reason{
	engine.BusyButton: challenge.Busy,
	engine.BusyRetry:  challenge.BusyRetry,
	engine.BusyForm:   challenge.BusyForm,
}

// turnAway answers with 503. That is no violation.
func (h *Handler) turnAway(w http.ResponseWriter, v *visit, waited time.Duration) {
	v.markWait("turned_away", waited)
	if v.http.Context().Err() != nil {
		w.WriteHeader(statusClientLeft)
		return
	}
	h.activity.Count(activity.TurnedAway)
	h.noteProgram(v)
	v.verdict.Wait = retryAfter
	if page, ok := busyPages[v.Busy()]; ok {
		h.button.show(w, v, page)
		return
	}
	refusal.WriteBusy(w, v.verdict)
}

func (v *visit) markWait(outcome string, waited time.Duration) {
	v.markAccessLog("robots_queue", outcome)
	v.addToAccessLog(zap.Float64("robots_waited", waited.Seconds()))
}
