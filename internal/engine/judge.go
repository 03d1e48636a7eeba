package engine

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
)

// Judge says what is to be done with a request, and gives it the strike or the ban that it has earned.
// Wherever it is in doubt, the request passes.
func (e *Engine) Judge(ctx context.Context, r Request) Verdict {
	req := &checkedRequest{Request: r}
	verdict := e.judge(ctx, req)
	verdict.Identity = req.identity
	verdict.despiteRule = verdict.Excuse != NoExcuse && e.isDisallowed(req, &verdict)
	return verdict
}

func (e *Engine) judge(ctx context.Context, req *checkedRequest) Verdict {
	if policy.IsAlwaysAllowed(req.Target) {
		return Verdict{Excuse: AlwaysAllowed}
	}
	if req.Exempt {
		return Verdict{Excuse: Exempt}
	}
	req.identity = e.identify(ctx, &req.Request)
	if e.Policy.Spares(req.Client) && !req.isSpoofed() {
		return Verdict{Excuse: Spared}
	}
	if req.isHealthCheck() && !req.isSpoofed() {
		return Verdict{Excuse: HealthCheck}
	}
	if e.RefuseSpoofed && req.isSpoofed() {
		return e.punish(req, Verdict{Reason: Spoofed})
	}

	// Is this the trap, or a path that is disallowed to this client?
	file := e.fileFor(ctx, req)
	verdict := e.byFile(req, file)
	if verdict.IsViolation() {
		// The crawler may have read a newer file elsewhere, such as on another node.
		file, req.confirmed = e.files.Confirm(ctx, req.Origin)
		verdict = e.byFile(req, file)
	}

	// In grace a client may not have read the rule yet, so it is refused but not punished. A browser reads no rules.
	inGrace := verdict.Grace && !req.isBrowser()
	verdict.Grace = inGrace
	bannedFor := e.bannedFor(req)

	switch {
	case verdict.Reason == Trap && !inGrace:
		return e.punish(req, verdict) // this renews a ban too
	case bannedFor > 0:
		return e.punish(req, Verdict{Reason: Banned, Hash: verdict.Hash, Wait: bannedFor})
	case inGrace:
		return e.refuse(req, verdict)
	case verdict.Reason == Disallowed:
		return e.punish(req, verdict)
	case verdict.Excuse == Person:
		return e.byChallenge(req, file, verdict)
	}
	return e.byAnswer(req, file, e.byCrawlDelay(ctx, req, verdict))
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
func (e *Engine) fileFor(ctx context.Context, req *checkedRequest) *source.Copy {
	if req.isBrowser() && !e.Policy.IsTrap(req.Target) {
		return e.files.Peek(req.Origin)
	}
	return e.files.Get(ctx, req.Origin)
}

// byFile returns the verdict of the file alone. It changes nothing, so it can be asked again.
func (e *Engine) byFile(req *checkedRequest, file *source.Copy) Verdict {
	if file == nil {
		return Verdict{Excuse: NoFile}
	}
	if file.Location == req.Target {
		return Verdict{Excuse: IsTheFile}
	}
	// Only a client that the served file warns of the trap can be caught in it.
	if file.HasTrap() && e.Policy.IsTrap(req.Target) && !req.isIncidental() && !req.hasPressed() {
		if ruling := e.Ruling(file.Version, &req.Request, req.identity); ruling.Disallows() {
			return Verdict{Reason: Trap, Ruling: ruling, Hash: file.Hash}
		}
	}

	excuse := e.excuseFromStar(req)
	verdict := Verdict{Ruling: e.Policy.Rule(file.Version, req.query(excuse == NoExcuse)), Hash: file.Hash}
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
	req := checkedRequest{Request: *r, identity: identity}
	return o.Policy.Rule(file, req.query(!req.Client.IgnoresStar || req.isSpoofed()))
}

// byAnswer marks a pass that would not hold if the answer were a page.
func (e *Engine) byAnswer(req *checkedRequest, file *source.Copy, verdict Verdict) Verdict {
	if req.Answer != Unseen || verdict.Named || e.excuseFromStar(req) != NoPage {
		return verdict
	}
	page := *req
	page.Answer = Page
	ifPage := e.byFile(&page, file)
	if ifPage.IsViolation() || e.bannedFor(&page) > 0 || e.isRateLimited(&page, ifPage) {
		verdict.UnlessPage, verdict.Ruling = true, ifPage.Ruling
	}
	return verdict
}

// isDisallowed reports whether the file disallows the path of a request that has an excuse. It never waits for the file.
func (e *Engine) isDisallowed(req *checkedRequest, verdict *Verdict) bool {
	hasRuling := verdict.Group != "" || (verdict.Excuse == NoPage && req.Answer == Unseen) // see byAnswer
	if hasRuling || verdict.Excuse == NoFile {
		return verdict.Disallows()
	}
	file := e.files.Peek(req.Origin)
	if file == nil {
		return false
	}
	if isUnnamed := verdict.Hash != ""; isUnnamed { // byFile has looked for the client's group
		return file.StarDisallows(req.Target)
	}
	return e.Policy.Rule(file.Version, req.query(true)).Disallows()
}

// refuse blocks a violation. Where a person may be looking and a press would let them in, it shows the button.
func (e *Engine) refuse(req *checkedRequest, verdict Verdict) Verdict {
	verdict.Action = Block
	if !req.ShowsPages() || !req.mayShowPage() {
		return verdict
	}
	pressed := *req
	pressed.Proof = Pressed
	isAboutAddress := verdict.Reason == Trap || verdict.Reason == Banned
	isPerson := verdict.Reason == Disallowed && !verdict.Named && e.excuseFromStar(&pressed) == Person
	if isAboutAddress || isPerson {
		verdict.Action = Ask
		verdict.BanStays = isAboutAddress && e.outlastsPress(req)
	}
	return verdict
}
