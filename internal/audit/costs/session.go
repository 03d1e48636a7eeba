package costs

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// Who says who made a request.
type Who uint8

// The makers of requests.
const (
	Person   Who = iota // a browser that behaves like a person, or might be one
	Scraper             // a browser by its User-Agent, but not by its behaviour
	NamedBot            // any client that does not claim to be a browser
)

const (
	sessionGap = 30 * time.Minute
	assetGap   = 10 * time.Second // between a page and its parts

	// More pages than these in one session are not a person's.
	mostPages         = 300
	mostPagesUnproven = 30 // if it loads no assets, or follows no links

	enoughAssets = 2 // a scraper may load one to look like a browser
	nearTop      = 3 // slashes
	// Sessions of one page are scrapers' if fewer than this share of them began like a person's.
	likePeopleShare = 1.0 / 3
	// A small cohort says little, so it is joined by this many sessions that are like the whole site's.
	joined = 10
	// It takes this many sessions, on a site of this many URLs, to show what is usual.
	manySessions, largeSite = 40, 200
)

// A session is what one address did under one User-Agent, with no long pause.
type session struct {
	last      int64     // in Unix seconds
	recent    [4]uint32 // hashes of the last pages' targets
	pages     int32
	followed  int32 // pages whose Referer was one of the recent ones
	lastAsset uint32
	assets    uint8 // different ones, up to enoughAssets

	isScraper  bool // by its cohort
	fromSearch bool // it began with a search engine's Referer
	fromTop    bool // it began at a known page near the top of the site
}

// sessions holds the current sessions. A new one takes the slot of an older one, which lives on in the sample's hits.
type sessions struct {
	slots []slot
	// hasAssets is false where a CDN serves the assets or the log leaves them out. To load none then says nothing.
	hasAssets bool
}

type slot struct {
	key     uint64 // a hash of the address and the User-Agent
	session *session
}

// add gives the hit its session.
func (ss *sessions) add(r *Request, h *hit) {
	s := ss.current(r)
	cameWithPage := s.pages > 0 && r.Time.Unix()-s.last <= int64(assetGap.Seconds())
	s.last, h.session = r.Time.Unix(), s
	// A page that shows a script is named like one. Nobody has asked for it before, and no page came first.
	h.isPart = r.Asset && (s.pages > 0 || !h.first)
	if h.isPart {
		if hash := hashOf(r.Target); hash != s.lastAsset && !h.first {
			s.assets, s.lastAsset = min(s.assets+1, enoughAssets), hash
		}
		ss.hasAssets = ss.hasAssets || (cameWithPage && s.assets > 0)
		return
	}
	if s.pages == 0 {
		s.fromSearch = !r.SameOrigin && IsSearchEngine(r.Referer)
		s.fromTop = !h.first && strings.Count(r.Target, "/") <= nearTop && !strings.Contains(r.Target, "?")
		h.fromSearch = s.fromSearch
	} else if r.Referer != "" && slices.Contains(s.recent[:], hashOf(urlpath.Target(r.Referer))) {
		s.followed++
	}
	s.recent[uint32(s.pages)%uint32(len(s.recent))] = hashOf(r.Target)
	s.pages = min(s.pages+1, math.MaxInt32-1)
}

func (ss *sessions) current(r *Request) *session {
	address := r.Address.As16()
	key := xxhash.Sum64(address[:]) ^ xxhash.Sum64String(r.UserAgent)
	place := &ss.slots[key%sessionSlots]
	switch old := place.session; {
	case old == nil || place.key != key:
		*place = slot{key, &session{}}
	case r.Time.Unix()-old.last > int64(sessionGap.Seconds()) && !old.isSuspect():
		place.session = &session{assets: old.assets, lastAsset: old.lastAsset} // they are in its cache
	}
	return place.session
}

func hashOf(target string) uint32 { return uint32(xxhash.Sum64String(target)) }

func (s *session) followsLinks() bool { return s.followed > 0 && 2*s.followed >= s.pages-1 }

// isSuspect reports whether the session goes on after a pause, so that a slow scraper adds up.
func (s *session) isSuspect() bool {
	return s.pages > 2 && s.assets < enoughAssets && !s.followsLinks()
}

func (ss *sessions) isPlainScraper(s *session) bool {
	isTooLong := s.pages > mostPages || (s.pages > mostPagesUnproven && (s.assets == 0 || !s.followsLinks()))
	return isTooLong || (ss.hasAssets && s.assets == 0 && !s.followsLinks())
}

// A cohort is the requests for pages in sessions that show nothing by themselves, and that loaded as many assets.
type cohort struct {
	hits            []*hit
	all, likePeople float64
}

// identify says who made each hit.
//
// A person who reads one page and leaves looks like a scraper that loads a stylesheet, so such sessions are judged together,
// family by family. Many of people's come from search, or start near the top of the site and go on. Few of scrapers' do.
func (ss *sessions) identify(families []*Family, urls []*url) {
	site := ss.cohorts(urls)
	for _, f := range families {
		for i, c := range ss.cohorts(f.urls) {
			usual := 1.0
			if len(urls) >= largeSite && site[i].all >= manySessions {
				usual = site[i].likePeople / site[i].all
			}
			if len(f.urls) < manyURLs && usual >= likePeopleShare { // a link has gone round, and there is no flood
				continue
			}
			for _, h := range c.hits {
				h.session.isScraper = h.session.isScraper || c.likePeople+joined*usual < likePeopleShare*(c.all+joined)
			}
		}
	}
	for h := range hitsOf(urls) {
		if h.session == nil {
			h.who = NamedBot
		} else if h.session.isScraper || ss.isPlainScraper(h.session) {
			h.who = Scraper
		}
	}
}

func (ss *sessions) cohorts(urls []*url) (cohorts [enoughAssets + 1]cohort) {
	for h := range hitsOf(urls) {
		if s := h.session; s != nil && (!h.isPart || s.pages == 0) && !s.followsLinks() && !ss.isPlainScraper(s) {
			c := &cohorts[s.assets]
			c.hits = append(c.hits, h)
			c.all += h.weight
			c.likePeople += h.weightIf(s.fromSearch || (s.fromTop && s.pages > 1))
		}
	}
	return cohorts
}
