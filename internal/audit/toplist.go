package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
)

const (
	topLength = 10
	// valueUnit is how many bytes of a long value take as much of the budget as a short one.
	valueUnit = 100
)

// A topList counts each value, to find the most frequent. It goes by hash, so values that are cut alike stay apart.
type topList struct {
	counts    map[uint64]*report.Count
	forgotten int64 // the counts of the values that were dropped
}

// A topBudget bounds the values of all top lists together. While it lasts, every list is exact.
type topBudget struct {
	budget int
	size   int
	lists  []*topList
}

func costOf(value string) int { return 1 + len(value)/valueUnit }

func (t *topBudget) newList() *topList {
	l := &topList{counts: map[uint64]*report.Count{}}
	t.lists = append(t.lists, l)
	return l
}

func (t *topBudget) add(l *topList, value string) {
	hash := xxhash.Sum64String(wording.ValidUTF8(value))
	if c := l.counts[hash]; c != nil {
		c.Violations++
		return
	}
	if t.size >= t.budget {
		t.shrink()
	}
	value = strings.Clone(wording.Shorten(value, maxValue))
	l.counts[hash] = &report.Count{Value: value, Violations: 1}
	t.size += costOf(value)
}

// shrink frees half the budget. It cuts the longest lists, so that a busy bot cannot crowd out a quiet one.
func (t *topBudget) shrink() {
	for length := t.budget / 2; t.size > t.budget/2; length /= 2 {
		for _, l := range t.lists {
			if len(l.counts) > length {
				t.size -= l.keep(length)
			}
		}
	}
}

// keep forgets all but the most frequent values, and returns the budget that this frees.
func (l *topList) keep(length int) (freed int) {
	kept := make(map[uint64]*report.Count, length) // a map never gives its memory back
	for i, item := range l.sorted(byHash) {
		if i < length {
			kept[item.hash] = l.counts[item.hash]
		} else {
			freed += costOf(item.Value)
			l.forgotten += item.Violations
		}
	}
	l.counts = kept
	return freed
}

type topItem struct {
	hash uint64
	report.Count
}

// sorted puts the most frequent values first, and equally frequent ones in the order of tie.
func (l *topList) sorted(tie func(a, b topItem) int) []topItem {
	items := make([]topItem, 0, len(l.counts))
	for hash, c := range l.counts {
		items = append(items, topItem{hash, *c})
	}
	slices.SortFunc(items, func(a, b topItem) int {
		if a.Violations != b.Violations {
			return cmp.Compare(b.Violations, a.Violations)
		}
		return tie(a, b)
	})
	return items
}

func byHash(a, b topItem) int  { return cmp.Compare(a.hash, b.hash) }
func byValue(a, b topItem) int { return strings.Compare(a.Value, b.Value) }

func (l *topList) report() []report.Count {
	top := []report.Count{}
	for _, item := range wording.Head(l.sorted(byValue), topLength) {
		top = append(top, item.Count)
	}
	return top
}

// reportFamilies takes a list of paths. If they are too many to show, those of one family become its pattern.
func (l *topList) reportFamilies(families *costs.Result) []report.Count {
	if len(l.counts) <= topLength {
		return l.report()
	}
	members := map[string][]*report.Count{}
	for _, path := range l.counts {
		pattern := families.FamilyOf(path.Value)
		members[pattern] = append(members[pattern], path)
	}
	counts := map[string]int64{}
	for pattern, paths := range members {
		if len(paths) == 1 {
			counts[paths[0].Value] += paths[0].Violations
			continue
		}
		// The forgotten paths are taken to be like those that are left.
		count := l.forgotten * int64(len(paths)) / int64(len(l.counts))
		for _, path := range paths {
			count += path.Violations
		}
		counts[wording.Shorten(pattern, maxValue)] += count
	}
	return topOf(counts)
}

// topOf returns the most frequent values.
func topOf(counts map[string]int64) []report.Count {
	l := topList{counts: map[uint64]*report.Count{}}
	for value, n := range counts {
		l.counts[xxhash.Sum64String(value)] = &report.Count{Value: value, Violations: n}
	}
	return l.report()
}

// requestLists become [TopLists].
type requestLists struct{ rules, paths, addresses *topList }

func (t *topBudget) newRequestLists() requestLists {
	return requestLists{t.newList(), t.newList(), t.newList()}
}

// addRequest takes a nil rule if none is known.
func (t *topBudget) addRequest(l requestLists, r *request, broken *rule) {
	t.add(l.paths, r.target)
	if r.address.IP.IsValid() {
		t.add(l.addresses, r.address.IP.String())
	}
	if broken != nil {
		t.add(l.rules, broken.text)
	}
}

func (l requestLists) report(families *costs.Result) report.TopLists {
	return report.TopLists{TopRules: l.rules.report(), TopPaths: l.paths.reportFamilies(families), TopAddresses: l.addresses.report()}
}

func (l requestLists) isApproximate() bool {
	return l.rules.forgotten+l.paths.forgotten+l.addresses.forgotten > 0
}
