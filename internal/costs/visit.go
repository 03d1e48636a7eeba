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
	key      uint64
	last     int64     // in Unix seconds
	recent   [4]uint32 // hashes of the last pages' paths
	pages    int32
	followed int32 // pages whose Referer was one of the recent ones
	assets   uint8 // up to 2

	fromSearch bool // it began with a search engine's Referer
	fromTop    bool // it began near the top of the site
}

// visits holds the current visits. A new one takes the slot of an older one, which lives on in the sample's hits.
type visits struct {
	slots []*visit
	// hasAssets is false where a CDN serves the assets or the log leaves them out. To load none then says nothing.
	hasAssets bool
}

func (vs *visits) add(r *Request, fromSearch bool) *visit {
	v := vs.current(r)
	v.last = r.Time.Unix()
	if r.Asset {
		v.assets = min(v.assets+1, 2)
		vs.hasAssets = vs.hasAssets || v.pages > 0
		return v
	}
	if v.pages == 0 {
		v.fromSearch = fromSearch
		v.fromTop = strings.Count(strings.TrimSuffix(r.Target, "/"), "/") <= 2 && !strings.Contains(r.Target, "?")
	} else if r.Referer != "" && slices.Contains(v.recent[:], pathHash(urlpath.Target(r.Referer))) {
		v.followed++
	}
	v.recent[uint32(v.pages)%uint32(len(v.recent))] = pathHash(r.Target)
	v.pages = min(v.pages+1, 1<<30)
	return v
}

func (vs *visits) current(r *Request) *visit {
	address := r.Address.As16()
	key := xxhash.Sum64(address[:]) ^ xxhash.Sum64String(r.UserAgent)
	slot := &vs.slots[key%visitSlots]
	switch old := *slot; {
	case old == nil || old.key != key:
		*slot = &visit{key: key}
	case r.Time.Unix()-old.last > int64(visitGap.Seconds()):
		*slot = &visit{key: key, assets: old.assets} // they are in its cache
	}
	return *slot
}

func pathHash(target string) uint32 { return uint32(xxhash.Sum64String(urlpath.Path(target))) }

// judge says who made a visit, if the visit alone shows it.
func (vs *visits) judge(v *visit) (who Who, isClear bool) {
	followsLinks := v.followed > 0 && 2*v.followed >= v.pages-1
	lacksAssets := vs.hasAssets && v.assets == 0
	switch {
	case v.pages > mostPages:
		return Scraper, true
	case v.pages > mostPagesUnproven && (v.assets == 0 || !followsLinks):
		return Scraper, true
	case followsLinks:
		return Person, true
	case lacksAssets:
		return Scraper, true
	}
	return Person, false
}

// beganLikeAPerson reports whether the visit came from search, or went on from a page near the top.
func (v *visit) beganLikeAPerson() bool { return v.fromSearch || (v.fromTop && v.pages > 1) }

// identify says who made each of a family's hits.
//
// A person who reads one page looks like a scraper that loads a stylesheet, so such visits are judged together with
// those that loaded as many assets. They are scrapers if they ask for many URLs and few of them began like a person.
func (vs *visits) identify(urls []*url) {
	type cohort struct {
		hits            []*hit
		urls            int
		last            *url
		all, likePeople float64
	}
	var cohorts [3]cohort
	for _, u := range urls {
		for _, h := range u.hits {
			if h.visit == nil {
				h.who = NamedBot
				continue
			}
			var isClear bool
			if h.who, isClear = vs.judge(h.visit); isClear {
				continue
			}
			c := &cohorts[h.visit.assets]
			c.hits = append(c.hits, h)
			c.all += h.weight
			if h.visit.beganLikeAPerson() {
				c.likePeople += h.weight
			}
			if c.last != u {
				c.last = u
				c.urls++
			}
		}
	}
	for _, c := range cohorts {
		if c.urls >= manyURLs && 3*c.likePeople < c.all {
			for _, h := range c.hits {
				h.who = Scraper
			}
		}
	}
}
