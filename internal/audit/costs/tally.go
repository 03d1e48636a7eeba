// Package costs finds the families of URLs that cost a site most, and the rules that would keep crawlers from the endless ones.
//
// A [Tally] tells scrapers from people (session.go) and keeps a sample of the requests (tally.go). [Tally.Analyze] (result.go)
// groups the sample's URLs into families for the report, and into finer forms for the rules (tree.go, form.go). It then covers
// a flood in three steps: with a preset (preset.go), with rules that the site bears out (evidence.go), and with suggestions (rules.go).
//
// What it guesses from a URL's text (words.go) chooses what to ask and to suggest. No guess alone makes a rule.
package costs

import (
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// The bounds of a Tally's memory.
const (
	maxHits      = 100_000
	maxTextBytes = 16 << 20 // of the hits' strings together
	maxTarget    = 2 << 10  // a longer one is cut
	sessionSlots = 1 << 18
	filterStart  = 1 << 13
	filterWords  = 1 << 21 // 16 MiB, which misses under 1% of ten million URLs
)

// How the sample is drawn.
const (
	importancePerSecond = 10  // a slow request is a large part of the sum
	importanceOfPeople  = 4   // they are few in a flood, and what they read must not be overlooked
	thresholdGrowth     = 1.5 // each time that the sample is full
)

// Request is one line of an access log.
type Request struct {
	Time      time.Time
	Address   netip.Addr
	UserAgent string
	Bot       string // the client's name; empty for a browser's User-Agent
	Target    string // the path with its query
	Referer   string

	Status   int
	Bytes    int64
	Duration time.Duration // the application's time; 0 if it is not logged

	Traits
}

// Traits say what sort of request it was.
type Traits struct {
	SearchEngine bool // the bot is one, and is not known to be an impostor
	Asset        bool // a style, script, image or font
	Posted       bool // its method is not GET or HEAD
	Call         bool // that, or a call to an API
	SameOrigin   bool // it claims to follow one of the site's own links
	Disallowed   bool // by the site's robots.txt
	Stopped      bool // it was refused, or shown the button
}

// A Tally takes a log's requests in order of time. It is not safe for concurrent use.
type Tally struct {
	sessions sessions
	seen     urlFilter

	// hits holds each request whose priority is at least threshold. While that is 0, it holds them all.
	hits      []hit
	threshold float64
	textBytes int
	maxHits   int
	random    *rand.Rand
}

// A hit is a request in the sample.
type hit struct {
	target, bot string
	session     *session // nil for a bot
	time        int64    // in Unix nanoseconds
	bytes       int64
	seconds     float64

	// The chance to be in the sample grows with importance. Priority is importance divided by a random number in (0, 1].
	importance, priority float64

	status int16
	Traits
	first      bool // no earlier request had this target
	isPart     bool // of a page
	fromSearch bool // it began a session, and claims to come from a search engine

	// Analyze sets these.
	weight float64 // how many requests it stands for
	who    Who
}

// NewTally returns an empty Tally. The same requests always give the same result.
func NewTally() *Tally {
	return &Tally{
		sessions: sessions{slots: make([]slot, sessionSlots)},
		seen:     urlFilter{words: make([]uint64, filterStart)},
		maxHits:  maxHits,
		random:   rand.New(rand.NewPCG(0, 0)),
	}
}

// Add counts a request. It keeps neither r nor the memory of its strings.
func (t *Tally) Add(r *Request) {
	h := hit{time: r.Time.UnixNano(), bytes: r.Bytes, seconds: r.Duration.Seconds(), status: int16(r.Status), Traits: r.Traits}
	target := r.Target[:min(len(r.Target), maxTarget)]
	h.first = t.seen.add(target)
	h.importance = 1 + importancePerSecond*h.seconds
	if r.Bot == "" {
		t.sessions.add(r, &h)
		if !h.isPart && (h.fromSearch || h.session.followed > 0) {
			h.importance *= importanceOfPeople
		}
	}
	h.priority = h.importance / (1 - t.random.Float64())
	if h.priority < t.threshold {
		return
	}
	h.target = strings.Clone(target)
	h.bot = strings.Clone(r.Bot)
	t.hits = append(t.hits, h)
	t.textBytes += len(h.target) + len(h.bot)
	for len(t.hits) > t.maxHits || t.textBytes > maxTextBytes {
		t.raiseThreshold()
	}
}

func (t *Tally) raiseThreshold() {
	t.threshold = thresholdGrowth * max(t.threshold, 1)
	t.hits = slices.DeleteFunc(t.hits, func(h hit) bool { return h.priority < t.threshold })
	t.textBytes = 0
	for i := range t.hits {
		t.textBytes += len(t.hits[i].target) + len(t.hits[i].bot)
	}
}

// found reports whether the URL exists, as far as the answer tells. A scanner's guesses do not, and
// a 502 or a 499 is taken for a page that the application could not make in time.
func (h *hit) found() bool {
	return h.status != http.StatusNotFound && h.status != http.StatusGone && h.status != http.StatusBadRequest
}

func (h *hit) wasAnswered() bool { return h.status/100 == 2 || h.status == http.StatusNotModified }
func (h *hit) gotPage() bool     { return h.wasAnswered() && !h.Asset && !h.Call }
func (h *hit) isArrival() bool   { return h.who == Person && h.fromSearch }

// mayBePage is true as well where the request failed or was refused.
func (h *hit) mayBePage() bool {
	isRedirect := h.status/100 == 3 && !h.wasAnswered()
	return h.found() && !isRedirect && !h.Asset && !h.Call
}

// urlFilter is a Bloom filter that reads one word for each URL.
type urlFilter struct {
	words []uint64 // a power of two of them
	urls  int
}

// add reports whether the target is new.
func (f *urlFilter) add(target string) bool {
	hash := xxhash.Sum64String(target)
	word := &f.words[int(hash>>33)&(len(f.words)-1)]
	bits := uint64(1)<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
	if *word&bits == bits {
		return false
	}
	*word |= bits
	f.urls++
	if 4*f.urls > len(f.words) && len(f.words) < filterWords {
		f.words = slices.Repeat(f.words, 4) // each URL's new word is a copy of its old one
	}
	return true
}
