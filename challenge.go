package robotsenforce

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/warnings"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/refusal"
)

const (
	vaultWarning = "cannot get or store the challenge's key; until then passes work only on this node, and end with a reload"
	pageWarning  = "the challenge's page failed; the built-in page is shown in its place"

	foreignKeyWarning = "a pass or ticket was signed by another key, so its visitor is asked more often; " +
		"if several nodes serve this site, give them the same `key`, or one storage or Redis store"
)

// pressedVar tells a second robots_enforce in the site of a valid ticket, which the first has cut out.
const pressedVar = "robots_enforce_pressed"

// button is the page with the button, and the keys for the passes that it gives out.
type button struct {
	challenge.Button
	page     *challenge.Page
	warnings *warnings.Set
}

// openButton serves the challenge, and also the trap, bans and capacity, which must leave a person a way in.
func (h *Handler) openButton(caddy.Context) error {
	if !h.engineOptions().MayAsk() && h.Capacity == nil {
		return nil
	}
	options := cmp.Or(h.Challenge, new(Challenge))
	page, err := h.openPage(cmp.Or(h.Page, options.Page))
	if err != nil {
		return fmt.Errorf("page: %w", err)
	}
	keys, err := h.openKeys(cmp.Or(h.Key, options.Key))
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	// Under monitor the options are checked, but nobody is shown the page.
	if h.Action != actionMonitor {
		passFor := cmp.Or(time.Duration(options.Duration), defaultPassFor)
		h.button = &button{challenge.Button{Keys: keys, PassFor: passFor}, page, h.app.warnings}
	}
	return nil
}

func (h *Handler) openPage(option string) (*challenge.Page, error) {
	if option == "" {
		return challenge.DefaultPage(), nil
	}
	path, err := caddy.NewReplacer().ReplaceOrErr(option, true, true)
	if err != nil {
		return nil, err
	}
	return h.app.pages.get(path, func() (*challenge.Page, error) { return challenge.LoadPage(path) })
}

func (h *Handler) openKeys(option string) (*challenge.Keys, error) {
	if option != "" {
		repl := newSecrets()
		secret, err := repl.ReplaceOrErr(option, true, true)
		if repl.fileErr != nil {
			return nil, repl.fileErr
		}
		if err != nil { // which may quote a part of the secret
			return nil, errors.New("it has a placeholder that is unknown or empty; check its spelling, and that its variable is set")
		}
		return h.app.keys.get(secret, func() (*challenge.Keys, error) { return challenge.FixedKeys(secret), nil })
	}

	var place Redis // the zero value stands for Caddy's storage
	var vault challenge.Vault = challenge.StorageVault{Storage: h.app.storage()}
	if fleet, ok := h.store.(challenge.Vault); ok {
		place, vault = *h.Store.Redis, fleet
	}
	return h.app.keys.get(place, func() (*challenge.Keys, error) { return challenge.KeysIn(vault, h.app.reportVault), nil })
}

func (a *app) reportVault(err error) {
	if err == nil {
		a.warnings.End(vaultWarning)
		return
	}
	a.warnings.OfRequest(vaultWarning, "error", err.Error())
}

// show answers with the page: 403, or 503 for a busy site. The verdict's Wait becomes its Retry-After.
func (b *button) show(w http.ResponseWriter, req *judgedRequest, reason challenge.Reason) {
	w = site.ApplyDeferredHeaders(w, reason.Status())
	refusal.Refusal{RetryAfter: req.verdict.Wait}.SetHeaders(w.Header())
	if err := b.page.Serve(w, req.http, reason, req.Origin.VisibleHost()); err != nil {
		b.warnings.OfRequest(pageWarning, "error", err.Error())
	}
}

// reasonToAsk names what has led to the verdict Ask. At the trap a press leads to the home page, whoever earned the ban.
func (h *Handler) reasonToAsk(req *judgedRequest) challenge.Reason {
	switch {
	case req.verdict.BanStays:
		return challenge.BanStays
	case h.policy.IsTrap(req.Target):
		return challenge.Trap
	case req.verdict.Reason == engine.Banned:
		return challenge.Ban
	}
	return challenge.Challenge
}

func (b *button) mayConcern(r *http.Request, target string) bool {
	return b != nil && challenge.MayConcern(r, target)
}

// receiveProof takes a press, a ticket and a pass from a request. Unless it has
// answered with a redirect, the response must go to the writer that it returns.
func (h *Handler) receiveProof(w http.ResponseWriter, req *judgedRequest) (_ http.ResponseWriter, answered bool) {
	if h.button == nil {
		return w, false
	}
	r := req.cutTickets()
	if !req.ShowsPages() {
		return w, false
	}
	if press, ok := challenge.ReadPress(r); ok {
		press.Target = h.engine.Press(req.Time, req.Address, press.Target)
		h.recordChallenge(req, metrics.Pressed)
		redirect(w, press.Status(), func(header http.Header) { h.button.Answer(header, r, press) })
		return w, true
	}

	watched, proof := h.button.Check(w, r)
	h.noteProof(req, proof)
	if proof.DropsTicket {
		redirect(w, http.StatusSeeOther, func(header http.Header) { challenge.DropTicket(header, r) })
	}
	return watched, proof.DropsTicket
}

func (h *Handler) noteProof(req *judgedRequest, proof challenge.Proof) {
	ctx := req.http.Context()
	req.pass = proof.Pass
	switch {
	case proof.Pressed, caddyhttp.GetVar(ctx, pressedVar) != nil:
		req.Proof = engine.Pressed
		caddyhttp.SetVar(ctx, pressedVar, true)
	case proof.TicketState == challenge.Invalid:
		req.Proof = engine.BadTicket
	}
	if proof.TicketState == challenge.Foreign {
		h.engine.Press(req.Time, req.Address, req.Target) // a node that shares no key with this one may share no bans either
	}
	if proof.PassState == challenge.Foreign || proof.TicketState == challenge.Foreign {
		h.app.warnings.OfRequest(foreignKeyWarning, "host", req.Origin.Host)
	}
}

func redirect(w http.ResponseWriter, status int, setHeaders func(http.Header)) {
	w = site.ApplyDeferredHeaders(w, status)
	refusal.ResetHeaders(w.Header())
	setHeaders(w.Header())
	w.WriteHeader(status)
}

// cutTickets takes the tickets out of every place where a backend could see them.
func (req *judgedRequest) cutTickets() challenge.Request {
	r := challenge.Request{HTTP: req.http, Time: req.Time, Origin: req.Origin}
	r.ReferrerTicket = challenge.CutTicketFromReferrer(req.Header)
	r.Target, r.Ticket = challenge.CutTicket(req.Target)
	req.Target = r.Target
	if r.Ticket.Found {
		site.EditURL(req.http, challenge.CutTicketFrom)
	}
	return r
}
