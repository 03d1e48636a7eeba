package capacity

import "time"

const (
	// Pages are late if latePages of the last recentCount took over minLate, and over lateFactor times their usual time.
	latePages, recentCount = 3, 6
	minLate, lateFactor    = 300 * time.Millisecond, 4
	// Far less shows that something beside them is at work.
	minSlowed, slowedFactor = quickPage, 2
	// recentFor is how long a page that has ended still says something about the application.
	recentFor = 30 * time.Second
	// usualPages is how many pages the usual time is the mean of. With fewer, a flood that builds up slowly would become usual.
	usualPages = 256
)

// recentPages knows how long the last few pages took that browsers opened.
type recentPages struct {
	pages [recentCount]recentPage
	next  int
	usual time.Duration
	seen  int // of usualPages
}

type recentPage struct {
	place          *Place // nil once it has ended
	admitted, took time.Duration
}

func (r *recentPages) begin(place *Place) {
	if place.Kind == Navigation {
		r.pages[r.next] = recentPage{place: place, admitted: place.admitted}
		r.next = (r.next + 1) % recentCount
	}
}

func (r *recentPages) end(place *Place, took time.Duration) {
	isPage := place.Kind == Navigation && place.route == nil
	for i, page := range r.pages {
		switch {
		case page.place == place && isPage:
			r.pages[i] = recentPage{admitted: page.admitted, took: took}
		case page.place == place:
			r.pages[i] = recentPage{}
		}
	}
	if !isPage {
		return
	}
	if r.seen > 0 {
		took = min(took, r.lateAfter()) // so that a flood raises it only slowly
	}
	r.seen = min(r.seen+1, usualPages)
	r.usual += (took - r.usual) / time.Duration(r.seen)
}

func (r *recentPages) lateAfter() time.Duration { return max(minLate, lateFactor*r.usual) }

// late returns how many of the recent pages are or were late.
func (r *recentPages) late(now time.Duration) (n int) {
	for _, page := range r.pages {
		if took := page.time(now); took > r.lateAfter() && now-page.admitted-took < recentFor {
			n++
		}
	}
	return n
}

// since counts the recent pages that began after a moment: those that ended in their usual time, and those that did not.
func (r *recentPages) since(moment, now time.Duration) (quick, slowed int) {
	for _, page := range r.pages {
		switch {
		case page.admitted <= moment:
		case page.time(now) > max(minSlowed, slowedFactor*r.usual):
			slowed++
		case page.place == nil:
			quick++
		}
	}
	return quick, slowed
}

// time is how long the page took, or has taken so far.
func (p recentPage) time(now time.Duration) time.Duration {
	if p.place != nil {
		return now - p.admitted
	}
	return p.took
}
