package policy

import (
	"bytes"
	"crypto/sha256"
	"regexp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/intern"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// Parsed is what a text says to crawlers. Versions that differ only in comments
// and the addresses of sitemaps share one, as the tenants of a platform mostly do.
type Parsed struct {
	// Digest is the same for files that decide alike.
	Digest uint64

	// The file is in two parts, and no name is in both.
	main Part
	list *list // nil if main is all of it
	// listOffset is what turns a line of the list into a line of the text.
	listOffset int

	star group
}

// Part is a parsed file that other versions may hold too.
type Part struct {
	File *robotstxt.File
	Size int // of its memory
}

func parsePart(text []byte) Part {
	f := robotstxt.Parse(text)
	return Part{File: f, Size: f.Size()}
}

// Parts returns what it keeps in memory.
func (p *Parsed) Parts() []Part {
	if p.list == nil {
		return []Part{p.main}
	}
	return []Part{p.main, p.list.Part}
}

// group is a group of one of the parts. The zero group stands for none.
type group struct {
	*robotstxt.Group
	lineOffset int
}

func (g group) exists() bool { return g.Group != nil }

// rule returns what the group says of a target.
func (g group) rule(target string) Ruling {
	rule := g.MatchServed(target)
	if rule.Line != 0 {
		rule.Line += g.lineOffset
	}
	return Ruling{Group: g.Name(), Rule: rule}
}

func (p *Parsed) group(name string) group {
	if g := p.main.File.Group(name); g != nil || p.list == nil {
		return group{Group: g}
	}
	return group{Group: p.list.File.Group(name), lineOffset: p.listOffset}
}

// Allowed reports whether the crawler with that robots.txt name may fetch path.
func (p *Parsed) Allowed(name, path string) bool {
	g := p.group(name)
	if !g.exists() {
		g = p.star
	}
	return !g.exists() || !g.Match(path).Disallow
}

var (
	parsedTexts intern.Table[[sha256.Size]byte, Parsed]
	noRules     = parse(nil)
)

func parse(text []byte) *Parsed {
	return parsedTexts.Get(sumOfRules(text), func() *Parsed {
		whole := parsePart(text)
		p := &Parsed{Digest: whole.File.Digest(), main: whole}
		p.shareList(text)
		p.star = p.group("*")
		return p
	})
}

// ignored are the parts of a text that a parsed file knows nothing of.
var ignored = regexp.MustCompile(`(#|^[Ss]itemap:)[^\r\n]*`)

func sumOfRules(text []byte) [sha256.Size]byte {
	if len(text) > robotstxt.MaxSize {
		return sha256.Sum256(text) // here even comments decide which rules are read
	}
	rules := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		if line[0]|0x20 == 's' || bytes.ContainsRune(line, '#') { // spares most lines the slow search
			line = ignored.ReplaceAll(line, []byte("$1"))
		}
		rules = append(rules, line...)
	}
	return sha256.Sum256(rules)
}
