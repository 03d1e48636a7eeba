package policy

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/intern"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// minListNames is the number of names from which sharing saves more than it costs.
const minListNames = 16

// list is many User-agent lines and the Disallow lines under them, as the disallow option adds.
// It takes far more memory than a usual file, so sites share it even if their own rules differ.
type list struct {
	Part
	digest uint64
}

var lists intern.Table[[sha256.Size]byte, list]

func parseList(text []byte) *list {
	return lists.Get(sha256.Sum256(text), func() *list {
		part := parsePart(text)
		return &list{Part: part, digest: part.File.Digest()}
	})
}

// shareList moves the names of the text's last list out of p.main, if that changes no ruling.
func (p *Parsed) shareList(text []byte) {
	hasLoneCR := bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n"))
	if hasLoneCR || len(text) > robotstxt.MaxSize {
		return // the parser would see other lines than we do
	}
	lines := slices.Collect(bytes.Lines(text))
	start, rules, end, found := lastList(lines)
	if !found {
		return
	}

	// The first name and the rules stay too, so that the groups around them read as before.
	start++
	shared := parseList(slices.Concat(lines[start:end]...))
	for i := start; i < rules; i++ {
		lines[i] = []byte("\n")
	}
	main := parsePart(slices.Concat(lines...))

	// A digest is a sum over names. So it shows a name that is in both parts, or that has lost a rule.
	if main.File.Digest()+shared.digest != p.Digest {
		return
	}
	p.main, p.list, p.listOffset = main, shared, start
}

// lastList finds names in lines[start:rules], and their rules in lines[rules:end].
func lastList(lines [][]byte) (start, rules, end int, found bool) {
	skipBack := func(i int, key string) int {
		for i > 0 && bytes.HasPrefix(lines[i-1], []byte(key)) {
			i--
		}
		return i
	}
	for end = len(lines); end > 0; end = min(start, end-1) {
		rules = skipBack(end, "Disallow:")
		start = skipBack(rules, "User-agent:")
		if rules < end && rules-start >= minListNames {
			return start, rules, end, true
		}
	}
	return 0, 0, 0, false
}
