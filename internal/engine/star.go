package engine

import "github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"

// excuseFromStar says why the * group does not apply to a request, or returns NoExcuse if it does.
// A group that names the client applies in any case.
func (e *Engine) excuseFromStar(req *checkedRequest) Excuse {
	kind := req.Client.Kind
	pagesOnly := e.keepsFromPagesOnly(req.Client)
	switch {
	case req.isBrowser():
		return Person
	case req.isSpoofed(), e.Policy.Binds(kind):
		return NoExcuse
	case req.Client.IgnoresStar:
		return IgnoresStar
	case !kind.Crawls() && !pagesOnly:
		return OtherKind
	case req.isWebView(), req.hasPressed():
		return Person // in an app, and the challenge is what keeps an imitator from pages
	}

	// A call is not a crawl.
	mayCall := !req.onlyCrawls()
	switch {
	case mayCall && !req.isRead():
		return OtherMethod
	case mayCall && req.isCall():
		return Call
	case req.Answer == Page:
		return NoExcuse // so forging the weaker signs below gains nothing
	case pagesOnly, req.looksLikeCall():
		return NoPage
	}
	return NoExcuse
}

// keepsFromPagesOnly gives a program that adds a contact address to its name all that an anonymous script gets.
func (e *Engine) keepsFromPagesOnly(c *agent.Client) bool {
	return e.Policy.KeepsFromPagesOnly(c.Kind) || (c.MayBeScript && e.Policy.KeepsFromPagesOnly(agent.Script))
}
