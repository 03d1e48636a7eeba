// Package history knows which versions of a robots.txt crawlers may hold, and keeps that in Caddy's storage.
package history

import (
	"slices"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// peerWait covers a deployment that reaches one node after the other.
const peerWait = time.Minute

// History is what crawlers may hold of one origin's file.
//
// Invariant: each version that a visitor got is in one of these places, until [History.Trim] drops it.
//   - It is Current, and given is set.
//   - It is in Old.
//   - We have not seen its text yet, and ownText or peer stands for it.
//
// A version that nobody got never enters Old, and so starts no grace.
// No method changes a slice in place, so a copy of a History can be read without a lock.
type History struct {
	Current *policy.Version // the latest to be put in force; nil if there was none
	Old     policy.OldVersions

	given     bool // a visitor got Current, or may have, perhaps from another node or run
	givenHere bool // Give was called for Current since it became that
	ownText   bool // visitors may have got the site's own text
	peer      peerVersion
}

// peerVersion is the site's own text as another node gave it out, while it is not in force here.
type peerVersion struct {
	digest uint64
	heard  time.Time // zero if there is none
}

// SetCurrent notes that a version is put in force. If visitors got the one before it, a grace starts.
func (h *History) SetCurrent(v *policy.Version, now time.Time) {
	replaced := *h
	h.givenHere = h.givenHere && h.isCurrent(v)
	h.Current, h.given = v, h.Old.Has(v.Digest)
	if replaced.given {
		h.add(replaced.Current, policy.Changed, now)
	}
}

// Give notes that a visitor gets a version. A second handler on the site may give out another than Current.
func (h *History) Give(v *policy.Version, now time.Time) {
	h.add(v, policy.Changed, now)
	h.givenHere = h.givenHere || h.isCurrent(v)
}

// HasGiven reports whether Give would add nothing, or only move the end of a grace by less than a minute.
func (h *History) HasGiven(v *policy.Version, now time.Time) bool {
	if h.isCurrent(v) {
		return h.givenHere
	}
	return h.Old.Since(now.Add(-time.Minute)).Has(v.Digest)
}

// GiveOwnText notes that visitors may have the site's own text, which we have not seen yet.
func (h *History) GiveOwnText() { h.ownText = true }

// GiveByPeer notes that another node gave out a version. The digest is that of the site's own text.
func (h *History) GiveByPeer(digest uint64, now time.Time) { h.peer = peerVersion{digest, now} }

// LagsPeer reports whether another node has just given out a version that is not in force here.
func (h *History) LagsPeer(now time.Time) bool { return now.Sub(h.peer.heard) < peerWait }

// Resolve fills in what GiveOwnText and GiveByPeer left open, now that the site's own text is at hand.
// Where a file takes the place of that text, the file's History knows best what was given. Elsewhere it is nil.
func (h *History) Resolve(own *policy.Version, file *History, now time.Time) {
	switch {
	case h.ownText && file != nil:
		h.Merge(*file, now)
	case h.ownText:
		h.add(own, policy.OwnText, now)
	}
	h.ownText = false
	if !h.peer.heard.IsZero() && h.peer.digest == own.Digest {
		h.given, h.peer = true, peerVersion{}
	}
}

// Merge adds what another run or node knows.
func (h *History) Merge(other History, now time.Time) {
	h.Old = h.Old.With(other.Old...)
	switch {
	case h.Current == nil:
		h.Current, h.given = other.Current, other.given
	case other.given:
		h.add(other.Current, policy.Changed, now)
	}
}

// Trim drops the versions that were replaced before t.
func (h *History) Trim(t time.Time) { h.Old = h.Old.Since(t) }

// add notes that visitors got a version until now.
func (h *History) add(v *policy.Version, why policy.Cause, now time.Time) {
	if h.isCurrent(v) {
		h.given = true
		return
	}
	h.Old = h.Old.With(policy.OldVersion{Version: v, Replaced: now, Cause: why})
}

func (h *History) isCurrent(v *policy.Version) bool {
	return h.Current != nil && h.Current.Digest == v.Digest
}

// isLike reports whether two histories lead to the same grace. The other must have a Current.
func (h *History) isLike(other History) bool {
	return h.isCurrent(other.Current) && h.given == other.given &&
		slices.EqualFunc(h.Old, other.Old, func(a, b policy.OldVersion) bool {
			return a.Digest == b.Digest && a.Replaced.Equal(b.Replaced)
		})
}
