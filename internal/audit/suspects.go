package audit

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// suspectPaths is how many different disallowed paths make a suspect.
const suspectPaths = 10

// suspects watches the addresses from which a browser has fetched robots.txt, as people seldom do.
type suspects struct {
	limit      int
	candidates map[netip.Addr]*candidate
	overflowed bool
}

type candidate struct {
	report.Suspect
	paths []uint64 // hashes, up to suspectPaths
}

func newSuspects(limit int) *suspects {
	return &suspects{limit: limit, candidates: map[netip.Addr]*candidate{}}
}

// add takes a request with a browser's User-Agent.
func (s *suspects) add(r *request, disallowed bool) {
	c := s.candidates[r.address.IP]
	switch {
	case c == nil && policy.IsRobotsFile(r.target):
		s.start(r)
	case c != nil && disallowed:
		c.DisallowedRequests++
		path := xxhash.Sum64String(r.target)
		if len(c.paths) < suspectPaths && !slices.Contains(c.paths, path) {
			c.paths = append(c.paths, path)
		}
	}
}

func (s *suspects) start(r *request) {
	// A private address may be a real visitor's, on an intranet. The others stand for many people.
	if r.viaCDN || (r.address.Shared() && r.address.Doubt != clientip.Private) {
		return
	}
	if len(s.candidates) >= s.limit {
		s.overflowed = true
		return
	}
	suspect := report.Suspect{Address: r.address.IP.String(), UserAgent: strings.Clone(wording.Shorten(r.UserAgent, maxSample))}
	s.candidates[r.address.IP] = &candidate{Suspect: suspect}
}

func (s *suspects) report() []report.Suspect {
	list := []report.Suspect{}
	for _, c := range s.candidates {
		if len(c.paths) == suspectPaths {
			list = append(list, c.Suspect)
		}
	}
	slices.SortFunc(list, func(a, b report.Suspect) int {
		return cmp.Or(cmp.Compare(b.DisallowedRequests, a.DisallowedRequests), cmp.Compare(a.Address, b.Address))
	})
	return list
}
