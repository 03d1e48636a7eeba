package engine

import (
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// punish refuses a violation, with the ban, the strike and the tarpit that it has earned. A strike needs a confirmed
// copy, since the site may have dropped the rule. The trap does not: its line is in every version that we serve.
func (e *Engine) punish(req *checkedRequest, verdict Verdict) Verdict {
	verdict = e.refuse(req, verdict)
	if e.Tarpit && !req.isSearchEngine() && !req.mayBePerson() {
		verdict.Action = Tarpit
	}
	if req.Address.Shared() || req.isSearchEngine() || req.hasPressed() {
		return verdict
	}
	ban := store.Ban{Address: req.network(), Bot: req.Client.Name, Host: req.Origin.Host, URI: printable.Target(req.Target)}
	switch {
	case verdict.Reason == Trap && e.followsPress(req, pressAtTrap(req.network(), req.Target)):
		// No ban: without scripts, the trap stays in the browser's history, and Back opens it again.
	case verdict.Reason == Trap:
		ban.Reason = store.Trap
		e.store.Ban(req.Time, ban, e.BanFor)
		verdict.Wait = e.bannedFor(req) // the table may be full, or the ban not apply to this client
	case verdict.Reason == Disallowed && req.confirmed && e.countsStrikes() && !req.isEmbedded():
		e.store.Strike(req.Time, ban, e.Strikes, e.BanFor)
	}
	return verdict
}

// isIncidental reports whether someone else may have made the client ask:
// anyone can post a link to the trap, or an image that lies there.
func (req *checkedRequest) isIncidental() bool {
	if req.onlyCrawls() {
		return false
	}
	opensLinks := req.Client.Kind == agent.Preview || req.Client.OpensLinks
	return (opensLinks && !req.isSpoofed()) || req.isPrefetch() || req.isEmbedded() || req.isCrossSite()
}

// bannedFor returns how long a ban will still refuse this request, or 0.
func (e *Engine) bannedFor(req *checkedRequest) time.Duration {
	if !e.bans || req.Address.Shared() || req.mayBeSearchEngine() || req.hasPressed() || req.sendsForm() {
		return 0
	}
	ban, banned := e.store.Banned(req.Time, req.network())
	if !banned {
		return 0
	}
	if ban.Reason == store.Strikes && !e.strikesApply(req, ban) {
		return 0
	}
	if req.isEmbedded() && e.followsPress(req, press{network: req.network()}) {
		return 0 // the styles and images of a page that a ticket has opened
	}
	return ban.Until.Sub(req.Time)
}

// outlastsPress reports whether the ban that refuses a request is one that a press does not lift.
func (e *Engine) outlastsPress(req *checkedRequest) bool {
	ban, banned := e.store.Banned(req.Time, req.network())
	return banned && ban.Reason != store.Trap && e.bannedFor(req) > 0
}

// sendsForm holds for a request whose content a person would lose to the button.
func (req *checkedRequest) sendsForm() bool { return req.ShowsPages() && !req.isRead() }

// strikesApply reports whether a ban for strikes refuses the request. It refuses
// only what the * rules apply to, because people share addresses with bots.
func (e *Engine) strikesApply(req *checkedRequest, ban store.Ban) bool {
	excuse := e.excuseFromStar(req)
	// The client that earned the ban loses pages_only, or the site would go on making pages for us to drop.
	losesPagesOnly := excuse == NoPage && ban.Bot == req.Client.Name && !req.looksLikeCall()
	return excuse == NoExcuse || losesPagesOnly
}
