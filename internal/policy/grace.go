package policy

import (
	"iter"
	"slices"
	"time"
)

// Past these bounds the oldest version is forgotten, and taken to have allowed everything.
const (
	maxOldVersions = 32
	maxOldBytes    = 1 << 20
)

// Cause is why crawlers may hold a version that is no longer served. Its values are stored.
type Cause string

// The causes.
const (
	Changed   Cause = "changed"           // the version was served, and then another
	OwnText   Cause = "own_text"          // the site gave out its text without our repairs and added lines
	Forgotten Cause = "too_many_versions" // it stands for the versions that did not fit
)

// OldVersion is a version that crawlers may still hold.
type OldVersion struct {
	*Version
	Replaced time.Time
	Cause    Cause
}

// OldVersions are listed newest first. No two of them decide alike. No method changes the list.
type OldVersions []OldVersion

// allowsAll stands for what is forgotten.
var allowsAll = AsGiven(nil)

// With returns the list with more versions. Of those that decide alike it keeps the one replaced last.
func (vs OldVersions) With(more ...OldVersion) OldVersions {
	all := slices.Concat(vs, more)
	slices.SortStableFunc(all, func(a, b OldVersion) int { return b.Replaced.Compare(a.Replaced) })

	var kept OldVersions
	size := 0
	for _, old := range all {
		if kept.Has(old.Digest) {
			continue
		}
		size += len(old.Text)
		if len(kept) < maxOldVersions && size <= maxOldBytes {
			kept = append(kept, old)
			continue
		}
		if !kept.Has(allowsAll.Digest) {
			kept = append(kept, OldVersion{allowsAll, old.Replaced, Forgotten})
		}
		break
	}
	return kept
}

// Has reports whether there is a version with that digest.
func (vs OldVersions) Has(digest uint64) bool {
	return slices.ContainsFunc(vs, func(old OldVersion) bool { return old.Digest == digest })
}

// Since returns the versions that were replaced after t.
func (vs OldVersions) Since(t time.Time) OldVersions {
	end := slices.IndexFunc(vs, func(old OldVersion) bool { return !old.Replaced.After(t) })
	if end < 0 {
		return vs
	}
	return slices.Clone(vs[:end]) // the rest must not stay in memory
}

// After returns the version as the successor of the old ones.
func (v *Version) After(vs OldVersions) *Version {
	next := *v
	next.old = vs
	return &next
}

// GracePeriod returns how long crawlers may hold a version after it was replaced.
func (p *Policy) GracePeriod() time.Duration { return p.grace }

// Grace says whether a version's refusals may be in grace now, and if so until when and why.
func (p *Policy) Grace(v *Version, now time.Time) (until time.Time, why Cause, running bool) {
	for old := range v.inGrace(now, p.grace) {
		return old.Replaced.Add(p.grace), old.Cause, true
	}
	return time.Time{}, "", false
}

// inGrace yields the other versions that were replaced less than grace ago, newest first.
func (v *Version) inGrace(now time.Time, grace time.Duration) iter.Seq[OldVersion] {
	return func(yield func(OldVersion) bool) {
		for _, old := range v.old {
			isRecent := grace > 0 && now.Before(old.Replaced.Add(grace))
			if isRecent && old.Digest != v.Digest && !yield(old) {
				return
			}
		}
	}
}
