package robotstxt

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"unsafe"
)

// Digest is a hash of what the file says to crawlers. Comments, sitemaps and
// the order of rules and groups change it only where they change a group.
// It may differ between releases.
func (f *File) Digest() uint64 {
	// Hashes are added up, so that their order does not count.
	rules := map[*ruleSet]uint64{}
	for _, r := range f.runs {
		if _, done := rules[r.rules]; !done {
			rules[r.rules] = r.rules.digest()
		}
	}
	var sum uint64
	for name, g := range f.groups {
		var own, inherited uint64
		for _, r := range g.runs {
			if r.ruleless {
				inherited += rules[r.rules]
			} else {
				own += rules[r.rules]
			}
		}
		delay, _ := g.CrawlDelay()
		sum += hashOf("%q %t %d %d %d", name, g.whole, delay, own, inherited)
	}
	return sum
}

func (s *ruleSet) digest() (sum uint64) {
	seen := map[Rule]bool{}
	for _, p := range s.patterns {
		rule := Rule{Disallow: p.rule.Disallow, Pattern: p.rule.Pattern}
		if !seen[rule] {
			seen[rule] = true
			sum += hashOf("%t %s", rule.Disallow, rule.Pattern)
		}
	}
	return sum
}

func hashOf(format string, values ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, format, values...))
	return binary.BigEndian.Uint64(sum[:])
}

// Size estimates the bytes of memory that the file holds, and errs on the high side.
func (f *File) Size() int {
	const (
		perFile  = 512
		perGroup = 80 // its place in the map, and the rounding of its small allocations
	)
	size := perFile + f.textBytes + bytesOf(f.runs)
	for name, g := range f.groups {
		size += perGroup + len(name) + int(unsafe.Sizeof(*g)) + bytesOf(g.runs)
	}
	for _, r := range f.runs {
		size += int(unsafe.Sizeof(*r)+unsafe.Sizeof(*r.rules)) + bytesOf(r.agents)
		if !r.ruleless {
			size += r.rules.size()
		}
	}
	return size + size/8 // the allocator rounds up
}

func (s *ruleSet) size() int {
	size := bytesOf(s.patterns) + bytesOf(s.prefixes) + bytesOf(s.buckets)
	for _, p := range s.patterns {
		size += int(unsafe.Sizeof(p.prefix)) + len(p.prefix) + bytesOf(p.literals)
		for _, literal := range p.literals {
			size += len(literal)
		}
	}
	return size
}

func bytesOf[T any](list []T) int {
	var item T
	return cap(list) * int(unsafe.Sizeof(item))
}
