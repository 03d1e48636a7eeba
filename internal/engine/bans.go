package engine

import (
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// punish refuses a violation, with the ban, the strike and the tarpit that it has earned. A strike needs a confirmed
// copy, since the site may have dropped the rule. The trap does not: its line is in every version that we serve.
func (e *Engine) punish(v *checkedRequest, verdict Verdict) Verdict {
	verdict = e.refuse(v, verdict)
	if e.Tarpit && !v.isSearchEngine() && !v.mayBePerson() {
		verdict.Action = Tarpit
	}
	if v.Address.Shared() || v.isSearchEngine() || v.hasPressed() {
		return verdict
	}
	ban := store.Ban{Address: v.network(), Bot: v.Client.Name, Host: v.Origin.Host, URI: v.Target}
	switch {
	case verdict.Reason == Trap && e.followsPress(v, pressAtTrap(v.network(), v.Target)):
		// No ban: without scripts, the trap stays in the browser's history, and Back opens it again.
	case verdict.Reason == Trap:
		ban.Reason = store.Trap
		e.store.Ban(v.Time, ban, e.BanFor)
		verdict.Wait = e.bannedFor(v) // the table may be full, or the ban not apply to this client
	case verdict.Reason == Disallowed && v.confirmed && e.countsStrikes() && !v.isEmbedded():
		e.store.Strike(v.Time, ban, e.Strikes, e.BanFor)
	}
	return verdict
}

// isIncidental reports whether someone else may have made the client ask:
// anyone can post a link to the trap, or an image that lies there.
func (v *checkedRequest) isIncidental() bool {
	if v.onlyCrawls() {
		return false
	}
	opensLinks := v.Client.Kind == agent.Preview || v.Client.OpensLinks
	return (opensLinks && !v.isSpoofed()) || v.isPrefetch() || v.isEmbedded() || v.isCrossSite()
}

// bannedFor returns how long a ban will still refuse this request, or 0.
func (e *Engine) bannedFor(v *checkedRequest) time.Duration {
	if !e.bans || v.Address.Shared() || v.mayBeSearchEngine() || v.hasPressed() || v.sendsForm() {
		return 0
	}
	ban, banned := e.store.Banned(v.Time, v.network())
	if !banned {
		return 0
	}
	if ban.Reason == store.Strikes && !e.strikesApply(v, ban) {
		return 0
	}
	if v.isEmbedded() && e.followsPress(v, press{network: v.network()}) {
		return 0 // the styles and images of a page that a ticket has opened
	}
	return ban.Until.Sub(v.Time)
}

// outlastsPress reports whether the ban that refuses a request is one that a press does not lift.
func (e *Engine) outlastsPress(v *checkedRequest) bool {
	ban, banned := e.store.Banned(v.Time, v.network())
	return banned && ban.Reason != store.Trap && e.bannedFor(v) > 0
}

// sendsForm holds for a request whose content a person would lose to the button.
func (v *checkedRequest) sendsForm() bool { return v.ShowsPages() && !v.isRead() }

// strikesApply reports whether a ban for strikes refuses the request. It refuses
// only what the * rules apply to, because people share addresses with bots.
func (e *Engine) strikesApply(v *checkedRequest, ban store.Ban) bool {
	excuse := e.excuseFromStar(v)
	// The client that earned the ban loses pages_only, or the site would go on making pages for us to drop.
	losesPagesOnly := excuse == NoPage && ban.Bot == v.Client.Name && !v.looksLikeCall()
	return excuse == NoExcuse || losesPagesOnly
}
