package robotsenforce

import (
	"cmp"
	"net/http"
	"net/netip"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddysite"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/pageguard"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/refusal"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// ServeHTTP implements caddyhttp.MiddlewareHandler. It asks the engine, which has every rule, and acts on its verdict.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	target, fromClient := caddysite.TargetOf(r)
	if !fromClient {
		return next.ServeHTTP(w, r)
	}
	if policy.IsRobotsFile(target) && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		return h.serveRobotsFile(w, r, h.queueRobotsFile(target, next))
	}

	// Without capacity, most requests end here: a person waits for nothing, and costs no allocation.
	client := h.policy.IdentifyRequest(r.Header)
	origin := func() urlpath.Origin { return h.site.OriginOf(r) }
	ip := func() netip.Addr { return caddysite.ClientIP(r) }
	if h.pool == nil && !h.button.mayConcern(r, target) && h.engine.PassesUnjudged(client, target, origin, ip) {
		h.activity.Serve(client.Kind)
		return next.ServeHTTP(w, r)
	}
	if caddysite.SkipOwnRequest(r) {
		return next.ServeHTTP(fetch.Watch(w, r, h.source), r)
	}

	v := h.newVisit(r, client, target)
	w, answered := h.receiveProof(w, v)
	if answered {
		return nil
	}
	v.Exempt = h.site.IsExempt(v.http, h.exempt)
	v.verdict = h.engine.Judge(r.Context(), v.Request)
	if v.verdict.Action == engine.Pass || h.Action == actionMonitor {
		if dropped, err := h.queue(w, v, next); !dropped {
			return err
		}
	}
	h.refuse(w, v)
	return nil
}

// visit is a request that needs judging, and then its verdict.
type visit struct {
	engine.Request
	http    *http.Request
	pass    challenge.Pass // the zero value, unless this node has verified one
	verdict engine.Verdict
}

func (h *Handler) newVisit(r *http.Request, client *agent.Client, target string) *visit {
	return &visit{http: r, Request: engine.Request{
		Time:    process.Now(),
		Client:  client,
		Address: h.site.AddressOf(r, h.engine.NeedsStore() || h.Verify != nil),
		Origin:  h.site.OriginOf(r),
		Method:  caddysite.Original(r).Method,
		Target:  target,
		Header:  r.Header,
	}}
}

// forward has the application answer. It reports whether that answer was dropped as a page, so that a refusal is due.
func (h *Handler) forward(w http.ResponseWriter, v *visit, next caddyhttp.Handler) (dropped bool, err error) {
	switch {
	case h.Action == actionMonitor:
		return false, h.monitor(w, v, next)
	case v.verdict.UnlessPage:
		dropped, err = pageguard.Serve(w, v.http, next, func() bool { return h.refusesPage(v) })
		if !dropped {
			h.record(v, actionPass)
		}
		return dropped, err
	}
	h.record(v, actionPass)
	return false, next.ServeHTTP(w, v.http)
}

// monitor records what would have been done, and changes no response.
func (h *Handler) monitor(w http.ResponseWriter, v *visit, next caddyhttp.Handler) error {
	if v.verdict.UnlessPage {
		defer h.record(v, actionMonitor)
		return pageguard.Watch(w, v.http, next, func() { h.refusesPage(v) })
	}
	h.record(v, actionMonitor)
	return next.ServeHTTP(w, v.http)
}

// refusesPage judges a request again, now that the site answers it with a page.
func (h *Handler) refusesPage(v *visit) bool {
	v.Time, v.Answer = process.Now(), engine.Page
	v.verdict = h.engine.Judge(v.http.Context(), v.Request)
	return v.verdict.Action != engine.Pass
}

// refuse answers a request that may not pass. It returns no error, which handle_errors could turn into a page.
func (h *Handler) refuse(w http.ResponseWriter, v *visit) {
	switch v.verdict.Action {
	case engine.Ask:
		h.record(v, actionBlock)
		h.button.show(w, v, h.reasonToAsk(v))
	case engine.Decline:
		refusal.Write(w, v.verdict, http.StatusForbidden, "")
	case engine.Throttle:
		h.record(v, actionThrottle)
		refusal.Write(w, v.verdict, http.StatusTooManyRequests, refusal.DefaultBody(v.verdict))
	case engine.Tarpit:
		h.hold(w, v)
	default:
		h.block(w, v)
	}
}

func (h *Handler) block(w http.ResponseWriter, v *visit) {
	h.record(v, actionBlock)
	body := refusal.DefaultBody(v.verdict)
	if h.Body != "" {
		body = replacerOf(v.http).ReplaceKnown(h.Body, "")
	}
	refusal.Write(w, v.verdict, cmp.Or(h.Status, http.StatusForbidden), body)
}

// hold keeps a request in the tarpit, or blocks it if there is no room.
func (h *Handler) hold(w http.ResponseWriter, v *visit) {
	hold, ok := h.pit.Hold(w, v.http, v.Address.IP)
	if !ok {
		h.block(w, v)
		return
	}
	h.record(v, actionTarpit)
	refusal.SetHeaders(w.Header(), v.verdict)
	// Without no-transform, encode keeps megabytes of buffers for each held response.
	w.Header().Set("Cache-Control", "no-store, no-transform")
	hold()
}

func replacerOf(r *http.Request) *caddy.Replacer {
	return r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer)
}
