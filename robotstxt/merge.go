package robotstxt

import (
	"slices"
	"strings"
)

// mergeBudget is how many comparisons of rules and groups one merge may make. A hostile file would need billions.
const mergeBudget = 20 << 20

// indexCost is about how many comparisons it takes to put one rule in an index.
const indexCost = 64

// Merge returns the file with the rules of another in every group, and in a new group for "*" if there was none.
//
// An added Allow is an exception to the added Disallow rules only. Where it would outrank
// one of the file's own, that rule is repeated with stars at its end, which make it the longer.
//
// Its time is bounded: for a file with too many groups or overlapping rules, it returns nil.
func Merge(data, other []byte) []byte {
	budget := mergeBudget
	merged := addRules(data, func(f *File, set *ruleSet) (added []string) {
		if budget < 0 || set.closesSite() {
			return nil
		}
		own, isKnown := f.rulesAround(set, &budget)
		budget -= len(other) // this also bounds the size of the result
		var repeated []pattern
		stars := 0
		for l := range lines(string(other)) {
			switch {
			case !l.isRule() || set.has(l.value):
			case l.key == keyDisallow:
				added = append(added, "Disallow: "+l.value)
			case isKnown:
				for _, allow := range own.openParts(l.value) {
					if budget < 0 {
						return nil
					}
					rivals, lead := own.rivalsOf(allow, &budget)
					if !slices.ContainsFunc(rivals, pattern.isExact) { // no star can be added to such a rule
						added = append(added, allow.rule.String())
						repeated, stars = append(repeated, rivals...), max(stars, lead)
					}
				}
			}
		}
		isRepeated := map[string]bool{}
		for _, p := range repeated {
			if line := p.lengthened(stars); !isRepeated[line] {
				isRepeated[line] = true
				added = append(added, line)
			}
		}
		return added
	})
	if budget < 0 {
		return nil
	}
	return merged
}

// rulesAround returns all the rules of the agents that read a set, since a name may have several groups.
// It fails if they do not all have the same.
func (f *File) rulesAround(set *ruleSet, budget *int) (all *ruleSet, ok bool) {
	*budget -= len(f.runs)
	var sets []*ruleSet
	for _, r := range f.runs {
		if r.rules != set {
			continue
		}
		for _, l := range r.agents {
			var its []*ruleSet
			for _, r := range f.runsOf(l) {
				its = append(its, r.rules)
			}
			*budget -= len(its)
			if its = slices.Compact(its); *budget < 0 || (sets != nil && !slices.Equal(its, sets)) {
				return nil, false
			}
			sets = its
		}
	}
	all = new(ruleSet)
	for _, s := range sets {
		all.patterns = append(all.patterns, s.patterns...)
	}
	*budget -= indexCost * len(all.patterns)
	all.index()
	return all, true
}

// openParts returns an Allow rule or, if the set disallows all that it matches, its parts inside the set's own Allow rules.
func (s *ruleSet) openParts(text string) (parts []pattern) {
	allow := func(text string) pattern { return compile(Rule{Pattern: text, Line: 1}, text) }
	if !s.covering(text).rule.Disallow {
		return []pattern{allow(text)}
	}
	star := strings.LastIndex(text, "*/")
	for _, p := range s.patterns {
		if star >= 0 && !p.rule.Disallow && !p.anchored && p.kind == asWritten {
			parts = append(parts, allow(p.rule.Pattern+"*"+text[star+len("*/"):]))
		}
	}
	return parts
}

// covering returns the highest pattern that matches all that a rule with this text matches.
func (s *ruleSet) covering(text string) *pattern {
	// No rule has a "#", so only a star matches it.
	text, anchored := strings.CutSuffix(strings.ReplaceAll(text, "*", "#"), "$")
	if !anchored {
		text += "#"
	}
	m := matcher{path: text, budget: searchBudget}
	return m.best(s, &noPattern)
}

// rivalsOf returns the Disallow rules that an added Allow could overrule, and by how many characters they fall short.
// With them come the rules that overrule those in turn, which must keep their lead.
func (s *ruleSet) rivalsOf(allow pattern, budget *int) (rivals []pattern, lead int) {
	floor := s.covering(allow.rule.Pattern).priority
	rest := slices.Clone(s.patterns)
	take := func(isRival func(pattern) bool) {
		*budget -= len(rest)
		for _, p := range rest {
			if isRival(p) {
				rivals = append(rivals, p)
			}
		}
		rest = slices.DeleteFunc(rest, isRival)
	}
	take(func(p pattern) bool {
		return p.rule.Disallow && floor <= p.priority && p.priority < allow.priority && p.mayOverlap(allow)
	})
	for _, p := range rivals {
		lead = max(lead, (allow.priority-p.priority+1)/2)
	}
	for i := 0; i < len(rivals) && *budget >= 0; i++ {
		rival := rivals[i]
		take(func(p pattern) bool {
			return p.rule.Disallow != rival.rule.Disallow && p.priority > rival.priority && p.mayOverlap(rival)
		})
	}
	return rivals, lead
}

// mayOverlap is false only if no path matches both patterns.
func (p pattern) mayOverlap(q pattern) bool {
	if q.isExact() {
		p, q = q, p
	}
	if p.isExact() {
		m := matcher{path: p.prefix, budget: searchBudget}
		return strings.HasPrefix(p.prefix, q.prefix) && m.matches(&q)
	}
	return strings.HasPrefix(p.prefix, q.prefix) || strings.HasPrefix(q.prefix, p.prefix)
}

// isExact reports whether the pattern matches one path only.
func (p pattern) isExact() bool { return p.anchored && len(p.literals) == 0 }

// lengthened returns the pattern's line with more stars, and the same meaning.
func (p pattern) lengthened(stars int) string {
	line, more := p.rule.String(), strings.Repeat("*", stars)
	if strings.HasSuffix(line, "$") {
		return strings.Replace(line, "*", "*"+more, 1)
	}
	return line + more
}
