package costs

import (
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
	visitGap = 30 * time.Minute

	// More pages than these in one visit are not a person's.
	mostPages         = 300
	mostPagesUnproven = 30 // if it loads no assets, or follows no links
)

// A visit is what one address did under one User-Agent, with no long pause.
type visit struct {
	last      int64     // in Unix seconds
	recent    [4]uint32 // hashes of the last pages' targets
	pages     int32
	followed  int32 // pages whose Referer was one of the recent ones
	lastAsset uint32
	assets    uint8 // different ones, up to 2

	fromSearch bool // it began with a search engine's Referer
	fromTop    bool // it began at a known page near the top of the site
}

// visits holds the current visits. A new one takes the slot of an older one, which lives on in the sample's hits.
type visits struct {
	slots []slot
	// hasAssets is false where a CDN serves the assets or the log leaves them out. To load none then says nothing.
	hasAssets bool
}

type slot struct {
	key   uint64 // a hash of the address and the User-Agent
	visit *visit
}

// add gives the hit its visit.
func (vs *visits) add(r *Request, h *hit) {
	v := vs.current(r)
	v.last, h.visit = r.Time.Unix(), v
	// A page that shows a script is named like one. Nobody has asked for it before, and no page came first.
	h.isPart = r.Asset && (v.pages > 0 || !h.first)
	if h.isPart {
		if hash := hashOf(r.Target); hash != v.lastAsset && !h.first {
			v.assets, v.lastAsset = min(v.assets+1, 2), hash
		}
		vs.hasAssets = vs.hasAssets || (v.pages > 0 && v.assets > 0)
		return
	}
	if v.pages == 0 {
		v.fromSearch = !r.SameOrigin && IsSearchEngine(r.Referer)
		isNearTop := strings.Count(strings.TrimSuffix(r.Target, "/"), "/") <= 2 && !strings.Contains(r.Target, "?")
		v.fromTop = isNearTop && !h.first
		h.fromSearch = v.fromSearch
	} else if r.Referer != "" && slices.Contains(v.recent[:], hashOf(urlpath.Target(r.Referer))) {
		v.followed++
	}
	v.recent[uint32(v.pages)%uint32(len(v.recent))] = hashOf(r.Target)
	v.pages = min(v.pages+1, 1<<30)
}

func (vs *visits) current(r *Request) *visit {
	address := r.Address.As16()
	key := xxhash.Sum64(address[:]) ^ xxhash.Sum64String(r.UserAgent)
	s := &vs.slots[key%visitSlots]
	switch old := s.visit; {
	case old == nil || s.key != key:
		*s = slot{key, &visit{}}
	case r.Time.Unix()-old.last > int64(visitGap.Seconds()) && !old.isSuspect():
		s.visit = &visit{assets: old.assets, lastAsset: old.lastAsset} // they are in its cache
	}
	return s.visit
}

func hashOf(target string) uint32 { return uint32(xxhash.Sum64String(target)) }

// judge says who made a visit, if the visit alone shows it.
func (vs *visits) judge(v *visit) (who Who, isClear bool) {
	if v == nil {
		return NamedBot, true
	}
	lacksAssets := vs.hasAssets && v.assets == 0
	switch {
	case v.isTooLong():
		return Scraper, true
	case v.followsLinks():
		return Person, true
	case lacksAssets:
		return Scraper, true
	}
	return Person, false
}

func (v *visit) followsLinks() bool { return v.followed > 0 && 2*v.followed >= v.pages-1 }

// isSuspect reports whether the visit goes on after a pause, so that a slow scraper adds up.
func (v *visit) isSuspect() bool { return v.pages > 2 && v.assets < 2 && !v.followsLinks() }

func (v *visit) isTooLong() bool {
	return v.pages > mostPages || (v.pages > mostPagesUnproven && (v.assets == 0 || !v.followsLinks()))
}

// beganLikeAPerson reports whether the visit came from search, or went on from a page near the top.
func (v *visit) beganLikeAPerson() bool { return v.fromSearch || (v.fromTop && v.pages > 1) }

// A cohort is the hits of unclear visits that loaded as many assets.
type cohort struct {
	pages, parts    []*hit
	urls            int     // of the pages
	all, likePeople float64 // requests for them
}

// identify says who made each hit.
//
// A person who reads one page looks like a scraper that loads a stylesheet, so such visits are judged as a cohort, family
// by family. They are scrapers if they ask for many URLs, and less than a third of them began like a person.
func (vs *visits) identify(families []*family, urls []*url) {
	site := vs.cohorts(urls)
	var scraped [len(site)]float64
	for _, f := range families {
		for i, c := range vs.cohorts(f.urls) {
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
	// A small cohort says little, so it is joined by ten visits that are like the whole site's.
	const joined = 10
	usual := 1.0
	if site.urls >= 10*manyURLs {
		usual = site.likePeople / site.all
	}
	isPopular := c.urls < manyURLs && len(c.pages) > 5*c.urls
	if isPopular && 3*usual >= 1 { // a link has gone round, and there is no flood
		return false
	}
	return 3*(c.likePeople+joined*usual) < c.all+joined
}

func markScrapers(hits []*hit) {
	for _, h := range hits {
		h.who = Scraper
	}
}

// cohorts says who made the hits of clear visits, and returns the others.
func (vs *visits) cohorts(urls []*url) (cohorts [3]cohort) {
	for _, u := range urls {
		var counted [len(cohorts)]bool
		for _, h := range u.hits {
			var isClear bool
			if h.who, isClear = vs.judge(h.visit); isClear {
				continue
			}
			c := &cohorts[h.visit.assets]
			if h.isPart && h.visit.pages > 0 {
				c.parts = append(c.parts, h)
				continue
			}
			c.pages = append(c.pages, h)
			c.all += h.weight
			c.likePeople += h.weightIf(h.visit.beganLikeAPerson())
			if !counted[h.visit.assets] {
				counted[h.visit.assets] = true
				c.urls++
			}
		}
	}
	return cohorts
}
