package engine

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
)

// Judge says what is to be done with a request, and gives it the strike or the ban that it has earned.
// Wherever it is in doubt, the request passes.
func (e *Engine) Judge(ctx context.Context, r Request) Verdict {
	v := &checkedRequest{Request: r}
	verdict := e.judge(ctx, v)
	verdict.Identity = v.identity
	verdict.despiteRule = verdict.Excuse != NoExcuse && e.isDisallowed(v, &verdict)
	return verdict
}

func (e *Engine) judge(ctx context.Context, v *checkedRequest) Verdict {
	if policy.IsAlwaysAllowed(v.Target) {
		return Verdict{Excuse: AlwaysAllowed}
	}
	if v.Exempt {
		return Verdict{Excuse: Exempt}
	}
	v.identity = e.identify(ctx, &v.Request)
	if e.Policy.Spares(v.Client) && !v.isSpoofed() {
		return Verdict{Excuse: Spared}
	}
	if v.isHealthCheck() && !v.isSpoofed() {
		return Verdict{Excuse: HealthCheck}
	}
	if e.RefuseSpoofed && v.isSpoofed() {
		return e.punish(v, Verdict{Reason: Spoofed})
	}

	// Is this the trap, or a path that is disallowed to this client?
	file := e.fileFor(ctx, v)
	verdict := e.byFile(v, file)
	if verdict.IsViolation() {
		// The crawler may have read a newer file elsewhere, such as on another node.
		file, v.confirmed = e.files.Confirm(ctx, v.Origin)
		verdict = e.byFile(v, file)
	}

	// In grace a client may not have read the rule yet, so it is refused but not punished. A browser reads no rules.
	inGrace := verdict.Grace && !v.isBrowser()
	verdict.Grace = inGrace
	bannedFor := e.bannedFor(v)

	switch {
	case verdict.Reason == Trap && !inGrace:
		return e.punish(v, verdict) // this renews a ban too
	case bannedFor > 0:
		return e.punish(v, Verdict{Reason: Banned, Hash: verdict.Hash, Wait: bannedFor})
	case inGrace:
		return e.refuse(v, verdict)
	case verdict.Reason == Disallowed:
		return e.punish(v, verdict)
	case verdict.Excuse == Person:
		return e.byChallenge(v, file, verdict)
	}
	return e.byAnswer(v, file, e.byCrawlDelay(ctx, v, verdict))
}

// PassesUnjudged reports whether Judge would surely pass a request, whatever else it holds.
// It is how a person costs next to nothing: it takes no lock, allocates nothing, reads
// no clock, and asks for the origin and the address only where an option needs them.
func (e *Engine) PassesUnjudged(client *agent.Client, target string, origin func() urlpath.Origin, ip func() netip.Addr) bool {
	if client.Kind != agent.Browser || e.Policy.IsTrap(target) {
		return false
	}
	if e.Challenge != AskNever && starDisallows(e.files.Peek(origin()), target) {
		return false
	}
	return !e.bans || e.store.Empty() || !e.store.MayBeBanned(clientip.NetworkOf(ip()))
}

// identify checks the client's claim. Behind an address that many share, there is no telling.
func (e *Engine) identify(ctx context.Context, r *Request) agent.Identity {
	switch {
	case e.verifier == nil:
		return agent.Unchecked
	case r.Address.Shared():
		return agent.Unknown
	}
	return e.verifier.Check(ctx, r.Client, r.Address.IP)
}

// fileFor never makes a person wait, except at the trap.
func (e *Engine) fileFor(ctx context.Context, v *checkedRequest) *source.Copy {
	if v.isBrowser() && !e.Policy.IsTrap(v.Target) {
		return e.files.Peek(v.Origin)
	}
	return e.files.Get(ctx, v.Origin)
}

// byFile returns the verdict of the file alone. It changes nothing, so it can be asked again.
func (e *Engine) byFile(v *checkedRequest, file *source.Copy) Verdict {
	if file == nil {
		return Verdict{Excuse: NoFile}
	}
	if file.Location == v.Target {
		return Verdict{Excuse: IsTheFile}
	}
	// Only a client that the served file warns of the trap can be caught in it.
	if file.HasTrap() && e.Policy.IsTrap(v.Target) && !v.isIncidental() && !v.hasPressed() {
		if ruling := e.Ruling(file.Version, &v.Request, v.identity); ruling.Disallows() {
			return Verdict{Reason: Trap, Ruling: ruling, Hash: file.Hash}
		}
	}

	excuse := e.excuseFromStar(v)
	verdict := Verdict{Ruling: e.Policy.Rule(file.Version, v.query(excuse == NoExcuse)), Hash: file.Hash}
	switch {
	case verdict.Disallows():
		verdict.Reason = Disallowed
	case verdict.Group == "":
		verdict.Excuse = cmp.Or(excuse, NoGroup)
	}
	return verdict
}

// Ruling returns what the file would tell this client if it obeyed robots.txt, whatever its kind. The file may be nil.
func (o Options) Ruling(file *policy.Version, r *Request, identity agent.Identity) policy.Ruling {
	if file == nil || policy.IsAlwaysAllowed(r.Target) {
		return policy.Ruling{}
	}
	v := checkedRequest{Request: *r, identity: identity}
	return o.Policy.Rule(file, v.query(!v.Client.IgnoresStar || v.isSpoofed()))
}

// byAnswer marks a pass that would not hold if the answer were a page.
func (e *Engine) byAnswer(v *checkedRequest, file *source.Copy, verdict Verdict) Verdict {
	if v.Answer != Unseen || verdict.Named || e.excuseFromStar(v) != NoPage {
		return verdict
	}
	page := *v
	page.Answer = Page
	ifPage := e.byFile(&page, file)
	if ifPage.IsViolation() || e.bannedFor(&page) > 0 || e.isRateLimited(&page, ifPage) {
		verdict.UnlessPage, verdict.Ruling = true, ifPage.Ruling
	}
	return verdict
}

// isDisallowed reports whether the file disallows the path of a request that has an excuse. It never waits for the file.
func (e *Engine) isDisallowed(v *checkedRequest, verdict *Verdict) bool {
	hasRuling := verdict.Group != "" || (verdict.Excuse == NoPage && v.Answer == Unseen) // see byAnswer
	if hasRuling || verdict.Excuse == NoFile {
		return verdict.Disallows()
	}
	file := e.files.Peek(v.Origin)
	if file == nil {
		return false
	}
	if isUnnamed := verdict.Hash != ""; isUnnamed { // byFile has looked for the client's group
		return file.StarDisallows(v.Target)
	}
	return e.Policy.Rule(file.Version, v.query(true)).Disallows()
}

// refuse blocks a violation. Where a person may be looking and a press would let them in, it shows the button.
func (e *Engine) refuse(v *checkedRequest, verdict Verdict) Verdict {
	verdict.Action = Block
	if !v.ShowsPages() || !v.mayShowPage() {
		return verdict
	}
	pressed := *v
	pressed.Proof = Pressed
	isAboutAddress := verdict.Reason == Trap || verdict.Reason == Banned
	isPerson := verdict.Reason == Disallowed && !verdict.Named && e.excuseFromStar(&pressed) == Person
	if isAboutAddress || isPerson {
		verdict.Action = Ask
		verdict.BanStays = isAboutAddress && e.outlastsPress(v)
	}
	return verdict
}
