package engine

import (
	"net/http"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// Request is all that the rules may know of a request.
type Request struct {
	Time    time.Time
	Client  *agent.Client // from Policy.IdentifyRequest
	Address clientip.Address
	Origin  urlpath.Origin
	Method  string
	Target  string      // the path and query as sent, without a ticket; see urlpath.Target
	Header  http.Header // may be nil

	Exempt bool // it matches the exempt option
	Proof  Proof
	Answer Answer
}

// ShowsPages reports whether a person may be looking: the client is a browser, or an app that has
// a web view or asks for HTML. A browser that we do not know is taken for such an app.
func (r *Request) ShowsPages() bool {
	return r.isBrowser() || r.isWebView() || (r.Client.Kind == agent.App && r.acceptsHTML())
}

func (r *Request) isWebView() bool { return r.Client.Kind == agent.App && r.fetchDest() != "" }

func (r *Request) isBrowser() bool { return r.Client.Kind == agent.Browser }

// onlyCrawls reports whether the client is of a kind that does nothing else, so that no header excuses it.
func (r *Request) onlyCrawls() bool {
	kind := r.Client.Kind
	return kind == agent.Search || kind == agent.AI || kind == agent.SEO
}

func (r *Request) isRead() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (r *Request) hasPressed() bool { return r.Proof == Pressed && r.ShowsPages() }

// Proof is what a browser shows of having pressed the button.
type Proof uint8

// The proofs.
const (
	NoProof   Proof = iota
	BadTicket       // an old or a wrong ticket, and no valid pass
	Pressed         // a valid pass or ticket
)

// Answer is what the site answers to a request.
type Answer uint8

// The answers.
const (
	Unseen Answer = iota // the site has not been asked yet
	Page
	NotPage
)

// checkedRequest is a request together with what Judge has checked of it.
type checkedRequest struct {
	Request
	identity  agent.Identity
	confirmed bool // crawlers are given the very copy that this request violates
}

func (req *checkedRequest) isSpoofed() bool { return req.identity == agent.Spoofed }

func (req *checkedRequest) isSearchEngine() bool {
	return req.Client.Kind == agent.Search && req.identity == agent.Verified
}

func (req *checkedRequest) mayBeSearchEngine() bool {
	return req.Client.Kind == agent.Search && !req.isSpoofed()
}

func (req *checkedRequest) network() clientip.Network { return clientip.NetworkOf(req.Address.IP) }

func (req *checkedRequest) query(star bool) policy.Query {
	return policy.Query{Client: req.Client, Target: req.Target, Time: req.Time, Star: star, Spoofed: req.isSpoofed()}
}
