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

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/httpstatus"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/refusal"
)

const (
	defaultWait = 5 * time.Second
	retryAfter  = 5 * time.Second
	// robotsFileWait is short, because the module's copy is as good an answer.
	robotsFileWait = time.Second
)

// queue is forward, once the pool has let the request in.
func (h *Handler) queue(w http.ResponseWriter, req *judgedRequest, next caddyhttp.Handler) (dropped bool, err error) {
	if h.pool == nil || req.SkipsQueue() || h.isInPool(req) {
		return h.forward(w, req, next)
	}
	lane := engine.LaneOf(&req.Request, &req.verdict)
	place, waited, err := h.pool.Enter(req.http.Context(), w, h.poolRequest(req, lane))
	switch {
	case errors.Is(err, capacity.ErrBusy), err != nil && req.http.Context().Err() != nil:
		h.turnAway(w, req, waited)
		return false, nil
	case err != nil:
		return false, caddyhttp.Error(http.StatusBadRequest, err)
	case waited > 0:
		req.markWait("waited", waited)
		h.activity.Count(activity.Waited)
	}

	defer func() { // also after a panic
		if err != nil && h.server.Errors != nil { // handle_errors comes next, and may do the work
			context.AfterFunc(req.http.Context(), func() { h.release(place, lane) })
			return
		}
		h.release(place, lane)
	}()
	return h.forward(w, req, caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		return place.Serve(w, r, next)
	}))
}

// passPart is a short way through the pool for a part of a page that needs no judging. It returns nil if the long way is due.
func (h *Handler) passPart(r *http.Request, target string, origin func() urlpath.Origin) *capacity.Place {
	if challenge.HasPass(r.Header) || !h.engine.AllowsUnjudged(target, origin) || h.site.IsExempt(r, h.exempt) {
		return nil
	}
	return h.pool.TryPass(int(engine.LanePart), target)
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
		req := h.newJudgedRequest(r, h.policy.IdentifyRequest(r.Header), target)
		file := h.source.Peek(req.Origin)
		if !file.IsKnown() || site.SkipOwnRequest(r) || h.site.IsExempt(r, h.exempt) || h.isInPool(req) {
			return next.ServeHTTP(w, r)
		}
		lane := engine.LaneOf(&req.Request, &req.verdict)
		queued := h.poolRequest(req, lane)
		queued.Kind, queued.Name, queued.Wait = capacity.PlainGet, "/robots.txt", min(queued.Wait, robotsFileWait)
		place, _, err := h.pool.Enter(r.Context(), w, queued)
		if err != nil {
			file.ServeInPlaceOfSite(w)
			return nil
		}
		defer h.release(place, lane)
		return place.Serve(w, r, next)
	})
}

// isInPool reports whether an earlier robots_enforce in the site has taken the request into this pool, and notes that this one does.
func (h *Handler) isInPool(req *judgedRequest) bool {
	const poolVar = "robots_enforce_pool"
	if h.Capacity.Pool == "" {
		return false // no other handler has it
	}
	isIn := caddyhttp.GetVar(req.http.Context(), poolVar) == h.Capacity.Pool
	caddyhttp.SetVar(req.http.Context(), poolVar, h.Capacity.Pool)
	return isIn
}

var addressSeed = maphash.MakeSeed()

func (h *Handler) poolRequest(req *judgedRequest, lane engine.Lane) capacity.Request {
	wait := cmp.Or(time.Duration(h.Capacity.Wait), defaultWait)
	if h.Action == actionMonitor {
		wait = 0
	}
	r := req.ForQueue(lane, wait)
	r.Size, r.HTTP = h.Capacity.Requests, req.http

	address := maphash.Comparable(addressSeed, clientip.NetworkOf(req.Address.IP))
	r.Visitor = capacity.Visitor{ID: address}
	if req.pass.ID != 0 {
		r.Visitor = capacity.Visitor{ID: req.pass.ID, HasPass: true, Age: req.Time.Sub(req.pass.Made), Before: address}
	}
	return r
}

var busyPages = map[engine.Busy]challenge.Reason{
	engine.BusyButton: challenge.Busy,
	engine.BusyRetry:  challenge.BusyRetry,
	engine.BusyForm:   challenge.BusyForm,
}

// turnAway answers with 503. That is no violation.
func (h *Handler) turnAway(w http.ResponseWriter, req *judgedRequest, waited time.Duration) {
	req.markWait("turned_away", waited)
	if req.http.Context().Err() != nil {
		w.WriteHeader(httpstatus.ClientLeft)
		return
	}
	h.activity.Count(activity.TurnedAway)
	h.noteProgram(req)
	req.verdict.Wait = retryAfter
	if req.Busy() == engine.BusyButton {
		h.activity.Count(activity.Asked)
		h.app.metrics.Challenged(metrics.Asked)
	}
	if page, ok := busyPages[req.Busy()]; ok {
		h.button.show(w, req, page)
		return
	}
	refusal.Busy(retryAfter).Write(w, http.StatusServiceUnavailable)
}

func (req *judgedRequest) markWait(outcome string, waited time.Duration) {
	req.markAccessLog("robots_queue", outcome)
	req.addToAccessLog(zap.Float64("robots_waited", waited.Seconds()))
}
