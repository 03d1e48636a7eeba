package audit

import (
	"hash/maphash"
	"net/http"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
)

// maxPasses is far more than the different User-Agents that press on real sites.
const maxPasses = 50_000

// passes stands in for the cookies, whose values no log has. It holds a hash of
// each host and User-Agent that has been given a pass, since a pass is good for just those.
type passes map[uint64]struct{}

var passSeed = maphash.MakeSeed()

func passKey(r *request) uint64 {
	return maphash.Comparable(passSeed, [2]string{r.origin.Host, r.UserAgent})
}

func (p passes) add(r *request) {
	if len(p) == maxPasses {
		clear(p)
	}
	p[passKey(r)] = struct{}{}
}

// proofOf returns what a request brought with it. The handler's fields are only evidence of that: who is asked is for the engine to say.
func (p passes) proofOf(r *request, header http.Header) engine.Proof {
	hadNone := r.Challenge == asked || r.hasLoggedVerdict() || r.Passed == followedOwnLink
	switch {
	case r.hasTicket && hadNone:
		return engine.BadTicket
	case r.hasTicket, r.Passed == hadPass:
		return engine.Pressed
	case hadNone, len(header["Cookie"]) == 0:
		return engine.NoProof
	}
	if _, pressed := p[passKey(r)]; pressed {
		return engine.Pressed
	}
	return engine.NoProof
}
