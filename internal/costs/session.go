package costs

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/urlpath"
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
	nearTop      = 2 // segments
	// Sessions of one page are scrapers' if fewer than this share of them began like a person's.
	likePeopleShare = 1.0 / 3
	// A small cohort says little, so it is joined by this many sessions that are like the whole site's.
	joined = 10
	// A few URLs with this many requests each are a link that has gone round.
	popular = 5
)

// A session is what one address did under one User-Agent, with no long pause.
type session struct {
	last      int64     // in Unix seconds
	recent    [4]uint32 // hashes of the last pages' targets
	pages     int32
	followed  int32 // pages whose Referer was one of the recent ones
	lastAsset uint32
	assets    uint8 // different ones, up to enoughAssets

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
		isNearTop := strings.Count(strings.TrimSuffix(r.Target, "/"), "/") <= nearTop && !strings.Contains(r.Target, "?")
		s.fromTop = isNearTop && !h.first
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

// judge says who made a session, if the session alone shows it.
func (ss *sessions) judge(s *session) (who Who, isClear bool) {
	if s == nil {
		return NamedBot, true
	}
	lacksAssets := ss.hasAssets && s.assets == 0
	switch {
	case s.isTooLong():
		return Scraper, true
	case s.followsLinks():
		return Person, true
	case lacksAssets:
		return Scraper, true
	}
	return Person, false
}

func (s *session) followsLinks() bool { return s.followed > 0 && 2*s.followed >= s.pages-1 }

// isSuspect reports whether the session goes on after a pause, so that a slow scraper adds up.
func (s *session) isSuspect() bool {
	return s.pages > 2 && s.assets < enoughAssets && !s.followsLinks()
}

func (s *session) isTooLong() bool {
	return s.pages > mostPages || (s.pages > mostPagesUnproven && (s.assets == 0 || !s.followsLinks()))
}

// beganLikeAPerson reports whether the session came from search, or went on from a page near the top.
func (s *session) beganLikeAPerson() bool { return s.fromSearch || (s.fromTop && s.pages > 1) }

// A cohort is the hits of unclear sessions that loaded as many assets.
type cohort struct {
	pages, parts    []*hit
	urls            int     // of the pages
	all, likePeople float64 // requests for them
}

// identify says who made each hit.
//
// A person who reads one page looks like a scraper that loads a stylesheet, so such sessions are judged as a cohort, family
// by family. They are scrapers if they ask for many URLs, and less than a third of them began like a person.
func (ss *sessions) identify(families []*Family, urls []*url) {
	site := ss.cohorts(urls)
	var scraped [len(site)]float64
	for _, f := range families {
		for i, c := range ss.cohorts(f.urls) {
			if c.areScrapers(&site[i]) {
				markScrapers(c.pages)
				scraped[i] += c.all
			}
		}
	}
	for i, c := range site {
		if 2*scraped[i] > c.all {
			markScrapers(c.parts)
		}
	}
}

func (c *cohort) areScrapers(site *cohort) bool {
	usual := 1.0
	if site.urls >= joined*manyURLs {
		usual = site.likePeople / site.all
	}
	isPopular := c.urls < manyURLs && len(c.pages) > popular*c.urls
	if isPopular && usual >= likePeopleShare { // and there is no flood
		return false
	}
	return c.likePeople+joined*usual < likePeopleShare*(c.all+joined)
}

func markScrapers(hits []*hit) {
	for _, h := range hits {
		h.who = Scraper
	}
}

// cohorts says who made the hits of clear sessions, and returns the others.
func (ss *sessions) cohorts(urls []*url) (cohorts [enoughAssets + 1]cohort) {
	for _, u := range urls {
		var counted [len(cohorts)]bool
		for _, h := range u.hits {
			var isClear bool
			if h.who, isClear = ss.judge(h.session); isClear {
				continue
			}
			c := &cohorts[h.session.assets]
			if h.isPart && h.session.pages > 0 {
				c.parts = append(c.parts, h)
				continue
			}
			c.pages = append(c.pages, h)
			c.all += h.weight
			c.likePeople += h.weightIf(h.session.beganLikeAPerson())
			if !counted[h.session.assets] {
				counted[h.session.assets] = true
				c.urls++
			}
		}
	}
	return cohorts
}
