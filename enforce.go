package robotsenforce

import (
	"cmp"
	"net/http"
	"net/netip"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/pageguard"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/refusal"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
)

// ServeHTTP implements caddyhttp.MiddlewareHandler. It asks the engine, which has every rule, and acts on its verdict.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	target, fromClient := site.TargetOf(r)
	if !fromClient {
		return next.ServeHTTP(w, r)
	}
	if policy.IsRobotsFile(target) && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		return h.serveRobotsFile(w, r, h.queueRobotsFile(target, next))
	}

	// Most requests end here, unless they are pages under capacity: a person waits for nothing, and costs next to nothing.
	client := h.policy.IdentifyRequest(r.Header)
	origin := func() urlpath.Origin { return h.site.OriginOf(r) }
	ip := func() netip.Addr { return site.ClientIP(r) }
	mayNeedPlace := h.pool != nil && !engine.ReadsPart(r.Method, r.Header)
	if !mayNeedPlace && !h.button.mayConcern(r, target) && h.engine.PassesUnjudged(client, target, origin, ip) {
		if h.pool == nil {
			h.activity.Serve(client.Kind)
			return next.ServeHTTP(w, r)
		}
		if place := h.passPart(r, target, origin); place != nil {
			defer place.Release()
			h.activity.Serve(client.Kind)
			return place.Serve(w, r, next)
		}
	}
	if site.SkipOwnRequest(r) {
		return next.ServeHTTP(fetch.Watch(w, r, h.source), r)
	}

	req := h.newJudgedRequest(r, client, target)
	w, answered := h.receiveProof(w, req)
	if answered {
		return nil
	}
	req.Exempt = h.site.IsExempt(req.http, h.exempt)
	req.verdict = h.engine.Judge(r.Context(), req.Request)
	if req.verdict.Action == engine.Pass || h.Action == actionMonitor {
		if dropped, err := h.queue(w, req, next); !dropped {
			return err
		}
	}
	h.refuse(w, req)
	return nil
}

// judgedRequest is a request that needs judging, and then its verdict.
type judgedRequest struct {
	engine.Request
	http    *http.Request
	pass    challenge.Pass // the zero value, unless this node has verified one
	verdict engine.Verdict
}

func (h *Handler) newJudgedRequest(r *http.Request, client *agent.Client, target string) *judgedRequest {
	return &judgedRequest{http: r, Request: engine.Request{
		Time:    process.Now(),
		Client:  client,
		Address: h.site.AddressOf(r, h.engine.NeedsStore() || h.Verify != nil),
		Origin:  h.site.OriginOf(r),
		Method:  site.Original(r).Method,
		Target:  target,
		Header:  r.Header,
	}}
}

// forward has the application answer. It reports whether that answer was dropped as a page, so that a refusal is due.
func (h *Handler) forward(w http.ResponseWriter, req *judgedRequest, next caddyhttp.Handler) (dropped bool, err error) {
	switch {
	case h.Action == actionMonitor:
		return false, h.monitor(w, req, next)
	case req.verdict.UnlessPage:
		dropped, err = pageguard.Serve(w, req.http, next, func() bool { return h.refusesPage(req) })
		if !dropped {
			h.record(req, actionPass)
		}
		return dropped, err
	}
	h.record(req, actionPass)
	return false, next.ServeHTTP(w, req.http)
}

// monitor records what would have been done, and changes no response.
func (h *Handler) monitor(w http.ResponseWriter, req *judgedRequest, next caddyhttp.Handler) error {
	if req.verdict.UnlessPage {
		defer h.record(req, actionMonitor)
		return pageguard.Watch(w, req.http, next, func() { h.refusesPage(req) })
	}
	h.record(req, actionMonitor)
	return next.ServeHTTP(w, req.http)
}

// refusesPage judges a request again, now that the site answers it with a page.
func (h *Handler) refusesPage(req *judgedRequest) bool {
	req.Time, req.Answer = process.Now(), engine.Page
	req.verdict = h.engine.Judge(req.http.Context(), req.Request)
	return req.verdict.Action != engine.Pass
}

// refuse answers a request that may not pass. It returns no error, which handle_errors could turn into a page.
func (h *Handler) refuse(w http.ResponseWriter, req *judgedRequest) {
	switch req.verdict.Action {
	case engine.Ask:
		h.record(req, actionBlock)
		h.button.show(w, req, h.reasonToAsk(req))
	case engine.Decline:
		refusal.Refusal{RetryAfter: req.verdict.Wait}.Write(w, http.StatusForbidden)
	case engine.Throttle:
		h.record(req, actionThrottle)
		req.refusal().Write(w, http.StatusTooManyRequests)
	case engine.Tarpit:
		h.hold(w, req)
	default:
		h.block(w, req)
	}
}

// refusal tells the client why it is refused.
func (req *judgedRequest) refusal() refusal.Refusal {
	switch wait := req.verdict.Wait; {
	case req.verdict.Reason == engine.CrawlDelay:
		return refusal.TooSoon(wait)
	case req.verdict.Reason == engine.Spoofed:
		return refusal.Spoofed(wait)
	case wait > 0:
		return refusal.Banned(wait)
	}
	return refusal.Disallowed()
}

func (h *Handler) block(w http.ResponseWriter, req *judgedRequest) {
	h.record(req, actionBlock)
	answer := req.refusal()
	if h.Body != "" {
		answer.Body = replacerOf(req.http).ReplaceKnown(h.Body, "")
	}
	answer.Write(w, cmp.Or(h.Status, http.StatusForbidden))
}

// hold keeps a request in the tarpit, or blocks it if there is no room.
func (h *Handler) hold(w http.ResponseWriter, req *judgedRequest) {
	hold, ok := h.pit.Hold(w, req.http, req.Address.IP)
	if !ok {
		h.block(w, req)
		return
	}
	h.record(req, actionTarpit)
	req.refusal().SetHeaders(w.Header())
	// Without no-transform, encode keeps megabytes of buffers for each held response.
	w.Header().Set("Cache-Control", "no-store, no-transform")
	hold()
}

func replacerOf(r *http.Request) *caddy.Replacer {
	return r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer)
}
