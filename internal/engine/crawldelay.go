package engine

import (
	"context"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// byCrawlDelay refuses a request that comes sooner than its Crawl-delay allows.
func (e *Engine) byCrawlDelay(ctx context.Context, req *checkedRequest, verdict Verdict) Verdict {
	if !e.isRateLimited(req, verdict) {
		return verdict
	}
	verdict.Wait = e.store.Pace(ctx, req.Time, req.rateLimitKey(), verdict.Delay, e.Burst)
	if verdict.Wait > 0 {
		verdict.Action, verdict.Reason = Throttle, CrawlDelay
	}
	return verdict
}

// isRateLimited reports whether the request counts towards a rate limit.
func (e *Engine) isRateLimited(req *checkedRequest, verdict Verdict) bool {
	if e.Burst == 0 || verdict.Delay == 0 || !req.hasOwnRateLimit() {
		return false
	}
	// pages_only keeps an app or a tool from disallowed pages, and from nothing else.
	kind := req.Client.Kind
	return verdict.Named || kind.Crawls() || e.Policy.Binds(kind) || req.isSpoofed()
}

// hasOwnRateLimit is false behind a proxy that hides addresses, where a spoofer could use up the real bot's.
func (req *checkedRequest) hasOwnRateLimit() bool {
	return !req.Address.Shared() || req.Address.Doubt == clientip.OwnMachine
}

// rateLimitKey names the rate limit. Only a verified bot has one for all its addresses, so that a spoofer cannot use it up.
func (req *checkedRequest) rateLimitKey() string {
	name := req.Origin.Host + " " + req.Client.Name
	if req.identity == agent.Verified {
		return name
	}
	return name + " " + req.network().String()
}
