package capacity

import "time"

const (
	// Pages are late if latePages of the last recentCount took over minLate, and over lateFactor times their usual time.
	latePages, recentCount = 3, 6
	minLate, lateFactor    = 300 * time.Millisecond, 4
	// recentFor is how long a page that has ended still says something about the application.
	recentFor = 30 * time.Second
	// usualPages is about how many pages it takes to change the usual time.
	usualPages = 16
)

// recentPages knows how long the last few pages took that browsers opened.
type recentPages struct {
	pages [recentCount]recentPage
	next  int
	usual time.Duration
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
	switch {
	case isPage && r.usual == 0:
		r.usual = took
	case isPage:
		r.usual += (min(took, r.lateAfter()) - r.usual) / usualPages // so that a flood raises it only slowly
	}
}

func (r *recentPages) lateAfter() time.Duration { return max(minLate, lateFactor*r.usual) }

// late returns how many of the recent pages are or were late.
func (r *recentPages) late(now time.Duration) (n int) {
	for _, page := range r.pages {
		if page.place != nil {
			page.took = now - page.admitted
		}
		if page.took > r.lateAfter() && now-page.admitted-page.took < recentFor {
			n++
		}
	}
	return n
}
