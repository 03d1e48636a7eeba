package engine

import (
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// punish refuses a violation, with the ban, the strike and the tarpit that it has earned. A strike needs a confirmed
// copy, since the site may have dropped the rule. The trap does not: its line is in every version that we serve.
func (e *Engine) punish(v *visit, verdict Verdict) Verdict {
	verdict = e.refuse(v, verdict)
	if e.Tarpit && !v.isSearchEngine() && !v.mayBePerson() {
		verdict.Action = Tarpit
	}
	if v.Address.Shared() || v.isSearchEngine() || v.hasPressed() {
		return verdict
	}
	ban := store.Ban{Address: v.network(), Bot: v.Client.Name, Host: v.Origin.Host, URI: v.Target}
	switch {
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
func (v *visit) isIncidental() bool {
	if v.onlyCrawls() {
		return false
	}
	opensLinks := v.Client.Kind == agent.Preview || v.Client.OpensLinks
	return (opensLinks && !v.isSpoofed()) || v.isPrefetch() || v.isEmbedded() || v.isCrossSite()
}

// bannedFor returns how long a ban will still refuse this request, or 0.
func (e *Engine) bannedFor(v *visit) time.Duration {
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
	return ban.Until.Sub(v.Time)
}

// sendsForm holds for a request whose content a person would lose to the button.
func (v *visit) sendsForm() bool { return v.ShowsPages() && !v.isRead() }

// strikesApply reports whether a ban for strikes refuses the request. It refuses
// only what the * rules apply to, because people share addresses with bots.
func (e *Engine) strikesApply(v *visit, ban store.Ban) bool {
	excuse := e.excuseFromStar(v)
	// The client that earned the ban loses pages_only, or the site would go on making pages for us to drop.
	losesPagesOnly := excuse == NoPage && ban.Bot == v.Client.Name && !v.looksLikeCall()
	return excuse == NoExcuse || losesPagesOnly
}

// Press takes note that a person pressed the button on the page for target.
// It lifts the trap's ban on the address, and returns the target to go on to.
func (e *Engine) Press(now time.Time, address clientip.Address, target string) string {
	if e.bans && !address.Shared() {
		e.store.LiftTrap(now, clientip.NetworkOf(address.IP))
	}
	if e.Policy.IsTrap(target) {
		return "/"
	}
	return target
}
