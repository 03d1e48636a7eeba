package robotsenforce

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddysite"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/refusal"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/warnings"
)

const (
	vaultWarning = "cannot get or store the challenge's key; until then passes work only on this node, and end with a reload"
	pageWarning  = "the challenge's page failed; the built-in page is shown in its place"
)

// button is the page with the button, and the keys for the passes that it gives out.
type button struct {
	page     *challenge.Page
	keys     *challenge.Keys
	passFor  time.Duration
	warnings *warnings.Set
}

// openButton serves the challenge, and also the trap and bans, which must leave a person a way in.
func (h *Handler) openButton(ctx caddy.Context) error {
	if !h.engineOptions().MayAsk() {
		return nil
	}
	options := cmp.Or(h.Challenge, new(Challenge))
	page, err := h.openPage(options.Page)
	if err != nil {
		return fmt.Errorf("challenge: page: %w", err)
	}
	keys, err := h.openKeys(ctx, options.Key)
	if err != nil {
		return fmt.Errorf("challenge: key: %w", err)
	}
	// Under monitor the options are checked, but nobody is shown the page.
	if h.Action != actionMonitor {
		h.button = &button{page: page, keys: keys, passFor: cmp.Or(time.Duration(options.Duration), defaultPassFor), warnings: h.app.warnings}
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

func (h *Handler) openKeys(ctx caddy.Context, option string) (*challenge.Keys, error) {
	if option != "" {
		secret, err := caddy.NewReplacer().ReplaceOrErr(option, true, true)
		if err != nil { // which may quote a part of the secret
			return nil, errors.New("it has a placeholder that is unknown or empty; check its spelling, and that its variable is set")
		}
		return h.app.keys.get(secret, func() (*challenge.Keys, error) { return challenge.FixedKeys(secret), nil })
	}

	var place Redis // the zero value stands for Caddy's storage
	var vault challenge.Vault = challenge.StorageVault{Storage: ctx.Storage()}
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

// show answers with the page.
func (b *button) show(w http.ResponseWriter, v *visit) {
	page, err := b.page.For(v.Origin.VisibleHost(), v.Header.Get("Accept-Language"))
	if err != nil {
		b.warnings.OfRequest(pageWarning, "error", err.Error())
	}
	header := w.Header()
	refusal.SetHeaders(header, v.verdict)
	header["Content-Type"] = []string{"text/html; charset=utf-8"}
	header["Content-Length"] = []string{strconv.Itoa(len(page))}
	// The site's own policy may forbid forms.
	delete(header, "Content-Security-Policy-Report-Only")
	delete(header, "Content-Security-Policy")
	if policy := b.page.ContentSecurityPolicy(); policy != "" {
		header["Content-Security-Policy"] = []string{policy}
	}
	w = caddysite.BeneathDeferredHeaders(w)
	w.WriteHeader(http.StatusForbidden)
	_, _ = w.Write(page) // a client that has left needs no answer
}

const foreignKeyWarning = "a pass or ticket was signed by another key, so its visitor is asked again; " +
	"if several nodes serve this site, give them the same `key` in challenge, or one storage or Redis store"

// pressedVar tells a second robots_enforce in the site of a valid ticket, which the first has cut out.
const pressedVar = "robots_enforce_pressed"

// mayConcern is a quick test that is false for nearly every request that is no press and holds no ticket.
func (b *button) mayConcern(r *http.Request, target string) bool {
	if b == nil {
		return false
	}
	referrer := r.Header["Referer"]
	hasTicket := challenge.MayHaveTicket(target) || (len(referrer) > 0 && challenge.MayHaveTicket(referrer[0]))
	return hasTicket || challenge.MayBePress(r)
}

// receiveProof takes a press, a ticket and a pass from a request, and reports whether it has answered with a redirect.
func (h *Handler) receiveProof(w http.ResponseWriter, v *visit) (answered bool) {
	if h.button == nil {
		return false
	}
	ticket := v.cutTicket()
	if !v.ShowsPages() {
		return false
	}
	if challenge.IsPress(v.http) {
		h.answerPress(w, v)
		return true
	}

	ctx, keys := v.http.Context(), h.button.keys
	passState := keys.CheckPass(v.Time, v.Origin, v.http)
	ticketState := keys.CheckTicket(v.Time, v.Origin, v.Target, ticket)
	switch {
	case passState == challenge.Valid, ticketState == challenge.Valid, caddyhttp.GetVar(ctx, pressedVar) != nil:
		v.Proof = engine.Pressed
		caddyhttp.SetVar(ctx, pressedVar, true)
	case passState == challenge.Foreign, ticketState == challenge.Foreign:
		// It counts as no proof and not as a bad one, so that nodes which disagree lock nobody out.
		h.app.warnings.OfRequest(foreignKeyWarning, "host", v.Origin.Host)
	case ticketState == challenge.Invalid:
		v.Proof = engine.BadTicket
	}

	// The cookie came back, so the address bar can lose the ticket. Text browsers, which
	// send no Sec-Fetch headers, would show the page that they have kept for the clean URL.
	needsNoTicket := passState == challenge.Valid && ticketState == challenge.Valid
	if needsNoTicket && v.Method == http.MethodGet && v.Header.Get("Sec-Fetch-Dest") != "" {
		redirect(w, v.Target)
		return true
	}
	return false
}

func (h *Handler) answerPress(w http.ResponseWriter, v *visit) {
	keys := h.button.keys
	target := h.engine.Press(v.Time, v.Address, v.pressedOn())
	h.recordChallenge(v, metrics.Pressed)
	http.SetCookie(w, keys.NewPass(v.Time, v.Origin, v.http.UserAgent(), h.button.passFor))
	redirect(w, keys.WithTicket(v.Time, v.Origin, target))
}

// pressedOn returns the target of the page that had the button. w3m posts the form without that page's query.
func (v *visit) pressedOn() string {
	page, err := url.Parse(v.http.Referer())
	if err != nil || urlpath.Host(page.Host) != v.Origin.VisibleHost() {
		return v.Target
	}
	if target := urlpath.Target(v.http.Referer()); urlpath.Path(target) == v.Target {
		return target
	}
	return v.Target
}

func redirect(w http.ResponseWriter, target string) {
	refusal.ResetHeaders(w.Header())
	w.Header().Set("Location", challenge.Location(target))
	caddysite.BeneathDeferredHeaders(w).WriteHeader(http.StatusSeeOther)
}

// cutTicket takes the ticket out of every place where a backend could see it.
func (v *visit) cutTicket() (ticket challenge.Ticket) {
	r := v.http
	for i, referrer := range r.Header["Referer"] {
		r.Header["Referer"][i], _ = challenge.CutTicket(referrer)
	}
	v.Target, ticket = challenge.CutTicket(v.Target)
	if !ticket.Found {
		return ticket
	}

	caddysite.EditURL(r, cutFrom)
	return ticket
}

func cutFrom(r *http.Request) {
	r.RequestURI, _ = challenge.CutTicket(r.RequestURI)
	clean, ticket := challenge.CutTicket("?" + r.URL.RawQuery)
	if ticket.Found {
		r.URL.RawQuery = strings.TrimPrefix(clean, "?")
		r.URL.ForceQuery = clean == "?"
	}
}
