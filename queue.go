package robotsenforce

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddysite"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/capacity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/httpstatus"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/refusal"
)

const (
	defaultWait = 5 * time.Second
	retryAfter  = 5 * time.Second
	// robotsFileWait is short, because the module's copy is as good an answer.
	robotsFileWait = time.Second
)

// queue is forward, once the pool has let the request in.
func (h *Handler) queue(w http.ResponseWriter, v *visit, next caddyhttp.Handler) (dropped bool, err error) {
	if h.pool == nil || v.SkipsQueue() || h.isInPool(v) {
		return h.forward(w, v, next)
	}
	lane := engine.LaneOf(&v.Request, &v.verdict)
	place, waited, err := h.pool.Enter(v.http.Context(), w, h.poolRequest(v, lane))
	switch {
	case errors.Is(err, capacity.ErrBusy), err != nil && v.http.Context().Err() != nil:
		h.turnAway(w, v, waited)
		return false, nil
	case err != nil:
		return false, caddyhttp.Error(http.StatusBadRequest, err)
	case waited > 0:
		v.markWait("waited", waited)
		h.activity.Count(activity.Waited)
	}

	defer func() { // also after a panic
		if err != nil && h.server.Errors != nil { // handle_errors comes next, and may do the work
			context.AfterFunc(v.http.Context(), func() { h.release(place, lane) })
			return
		}
		h.release(place, lane)
	}()
	return h.forward(w, v, caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		return place.Serve(w, r, next)
	}))
}

func (h *Handler) release(place *capacity.Place, lane engine.Lane) {
	if held := place.Release(); held > 0 {
		h.activity.Worked(lane, held)
	}
}

// queueRobotsFile wraps the handlers that answer /robots.txt when the module does not, often with a costly 404.
// It never answers 503, because a crawler would then stop reading the whole site.
func (h *Handler) queueRobotsFile(target string, next caddyhttp.Handler) caddyhttp.Handler {
	if h.pool == nil {
		return next
	}
	return caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		v := h.newVisit(r, h.policy.IdentifyRequest(r.Header), target)
		file := h.source.Peek(v.Origin)
		if !file.IsKnown() || caddysite.SkipOwnRequest(r) || h.site.IsExempt(r, h.exempt) || h.isInPool(v) {
			return next.ServeHTTP(w, r)
		}
		lane := engine.LaneOf(&v.Request, &v.verdict)
		queued := h.poolRequest(v, lane)
		queued.Kind, queued.Name, queued.Wait = capacity.PlainGet, "/robots.txt", min(queued.Wait, robotsFileWait)
		place, _, err := h.pool.Enter(r.Context(), w, queued)
		if err != nil {
			file.ServeInPlaceOfSite(w)
			return nil //nolint:nilerr // the copy is the answer
		}
		defer h.release(place, lane)
		return place.Serve(w, r, next)
	})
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
	wait := cmp.Or(time.Duration(h.Capacity.Wait), defaultWait)
	if h.Action == actionMonitor {
		wait = 0
	}
	r := v.ForQueue(lane, wait)
	r.Size, r.HTTP = h.Capacity.Requests, v.http

	address := maphash.Comparable(addressSeed, clientip.NetworkOf(v.Address.IP))
	r.Visitor = capacity.Visitor{ID: address}
	if v.pass.ID != 0 {
		r.Visitor = capacity.Visitor{ID: v.pass.ID, HasPass: true, Age: v.Time.Sub(v.pass.Made), Before: address}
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
		w.WriteHeader(httpstatus.ClientLeft)
		return
	}
	h.activity.Count(activity.TurnedAway)
	h.noteProgram(v)
	v.verdict.Wait = retryAfter
	if v.Busy() == engine.BusyButton {
		h.activity.Count(activity.Asked)
		h.app.metrics.Challenged(metrics.Asked)
	}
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
