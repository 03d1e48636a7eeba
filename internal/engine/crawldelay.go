package engine

import (
	"context"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
)

// byCrawlDelay refuses a request that comes sooner than its Crawl-delay allows.
func (e *Engine) byCrawlDelay(ctx context.Context, v *checkedRequest, verdict Verdict) Verdict {
	if !e.isRateLimited(v, verdict) {
		return verdict
	}
	verdict.Wait = e.store.Pace(ctx, v.Time, v.rateLimitKey(), verdict.Delay, e.Burst)
	if verdict.Wait > 0 {
		verdict.Action, verdict.Reason = Throttle, CrawlDelay
	}
	return verdict
}

// isRateLimited reports whether the request counts towards a rate limit.
func (e *Engine) isRateLimited(v *checkedRequest, verdict Verdict) bool {
	if e.Burst == 0 || verdict.Delay == 0 || !v.hasOwnRateLimit() {
		return false
	}
	// pages_only keeps an app or a tool from disallowed pages, and from nothing else.
	kind := v.Client.Kind
	return verdict.Named || kind.Crawls() || e.Policy.Binds(kind) || v.isSpoofed()
}

// hasOwnRateLimit is false behind a proxy that hides addresses, where a spoofer could use up the real bot's.
func (v *checkedRequest) hasOwnRateLimit() bool {
	return !v.Address.Shared() || v.Address.Doubt == clientip.OwnMachine
}

// rateLimitKey names the rate limit. Only a verified bot has one for all its addresses, so that a spoofer cannot use it up.
func (v *checkedRequest) rateLimitKey() string {
	name := v.Origin.Host + " " + v.Client.Name
	if v.identity == agent.Verified {
		return name
	}
	return name + " " + v.network().String()
}
