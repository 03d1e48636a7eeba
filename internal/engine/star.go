package engine

import "github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"

// excuseFromStar says why the * group does not apply to a request, or returns NoExcuse if it does.
// A group that names the client applies in any case.
func (e *Engine) excuseFromStar(v *checkedRequest) Excuse {
	kind := v.Client.Kind
	pagesOnly := e.keepsFromPagesOnly(v.Client)
	switch {
	case v.isBrowser():
		return Person
	case v.isSpoofed(), e.Policy.Binds(kind):
		return NoExcuse
	case v.Client.IgnoresStar:
		return IgnoresStar
	case !kind.Crawls() && !pagesOnly:
		return OtherKind
	case v.isWebView(), v.hasPressed():
		return Person // in an app, and the challenge is what keeps an imitator from pages
	}

	// A call is not a crawl.
	mayCall := !v.onlyCrawls()
	switch {
	case mayCall && !v.isRead():
		return OtherMethod
	case mayCall && v.isCall():
		return Call
	case v.Answer == Page:
		return NoExcuse // so forging the weaker signs below gains nothing
	case pagesOnly, v.looksLikeCall():
		return NoPage
	}
	return NoExcuse
}

// keepsFromPagesOnly gives a program that adds a contact address to its name all that an anonymous script gets.
func (e *Engine) keepsFromPagesOnly(c *agent.Client) bool {
	return e.Policy.KeepsFromPagesOnly(c.Kind) || (c.MayBeScript && e.Policy.KeepsFromPagesOnly(agent.Script))
}
