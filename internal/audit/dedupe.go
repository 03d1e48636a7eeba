package audit

import (
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// An access line is dated when its request arrived if it also has a duration, and else when
// the response ended. So it may come this many minutes after its record, or, by another clock, before it.
const (
	maxLag  = 5
	maxSkew = 1
)

// recordLead is how much earlier than its time a record is read, so that it comes before its access line.
const recordLead = 10 * time.Second

// A record cuts long values, so only this much of them tells requests apart.
const (
	methodPrefix    = 16
	targetPrefix    = 300
	userAgentPrefix = 80
)

// A deduper finds the access line and the record of one request. Whichever is read first is counted, and waits for the other.
type deduper struct{ records, lines pendingSet }

// A pendingSet holds the counted requests of one log. When it is full, the older half is forgotten.
type pendingSet struct {
	limit             int
	current, previous map[bucketKey]*bucket
	unmatched         int64 // verdicts that the handler logged, and that its other log has not repeated
	overflowed        bool
}

// A bucketKey is equal for requests that are alike. The address is left out, since a proxy's log and its backend's differ in it.
type bucketKey struct {
	request uint64
	minute  int64
}

// A bucket counts the pending requests with one key.
type bucket struct {
	bot             *bot // of the first
	disallowed      bool
	pending, logged int32

	// tentative is how many of the pending records were matched with an access line that passed the replay.
	// If a refused line later needs such a record, the line that passed was a request of its own.
	tentative int32
}

func newDeduper(limit int) *deduper {
	return &deduper{pendingSet{limit: limit, current: map[bucketKey]*bucket{}}, pendingSet{limit: limit, current: map[bucketKey]*bucket{}}}
}

func bucketKeyOf(r *request) bucketKey {
	var hash uint64
	target := printable.WithoutSecrets(r.target) // as in a record
	for _, part := range []string{wording.Clip(r.Method, methodPrefix), wording.Clip(target, targetPrefix), wording.Clip(r.UserAgent, userAgentPrefix)} {
		hash = hash*0x9e3779b97f4a7c15 + xxhash.Sum64String(part)
	}
	return bucketKey{hash, r.Time.Unix() / secondsPerMinute}
}

// matchLine reports whether a record repeats a refused access line.
func (d *deduper) matchLine(record *request) bool {
	b := d.lines.find(record, -maxSkew, maxLag, (*bucket).hasPending)
	if b != nil {
		d.lines.remove(b)
	}
	return b != nil
}

// matchRecord returns the bucket of the record that a refused access line repeats, or nil.
func (d *deduper) matchRecord(line *request) (b *bucket, wasTentative bool) {
	b = d.records.find(line, -maxLag, maxSkew, (*bucket).hasPending)
	if b == nil {
		return nil, false
	}
	wasTentative = !b.hasUnclaimed()
	if wasTentative {
		b.tentative--
	}
	d.records.remove(b)
	return b, wasTentative
}

// matchTentatively reports whether an access line that passed the replay seems to repeat a record, as it may under another file.
func (d *deduper) matchTentatively(line *request) bool {
	b := d.records.find(line, -maxLag, maxSkew, (*bucket).hasUnclaimed)
	if b != nil {
		b.tentative++
	}
	return b != nil
}

func (b *bucket) hasPending() bool   { return b.pending > 0 }
func (b *bucket) hasUnclaimed() bool { return b.pending > b.tentative }

// find returns the oldest bucket that fits, which leaves the newer ones for the lines to come.
func (s *pendingSet) find(r *request, fromMinutes, toMinutes int64, fits func(*bucket) bool) *bucket {
	if len(s.current) == 0 {
		return nil
	}
	own := bucketKeyOf(r)
	for minute := own.minute + fromMinutes; minute <= own.minute+toMinutes; minute++ {
		key := bucketKey{own.request, minute}
		for _, b := range []*bucket{s.previous[key], s.current[key]} {
			if b != nil && fits(b) {
				return b
			}
		}
	}
	return nil
}

func (s *pendingSet) remove(b *bucket) {
	b.pending--
	if b.logged > 0 {
		b.logged--
		s.unmatched--
	}
}

func (s *pendingSet) add(o *item) {
	key := bucketKeyOf(o.request)
	if s.current[key] == nil {
		if 2*len(s.current) >= s.limit {
			s.overflowed = s.previous != nil
			s.previous, s.current = s.current, map[bucketKey]*bucket{}
		}
		s.current[key] = &bucket{bot: o.bot, disallowed: o.disallowed}
	}
	b := s.current[key]
	b.pending++
	if o.hasLoggedVerdict() {
		b.logged++
		s.unmatched++
	}
}
