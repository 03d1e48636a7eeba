package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// Version is one text of robots.txt as it is served and enforced. It never changes.
type Version struct {
	Text []byte
	// Note is a comment that is served after Text, and names the added lines.
	Note []byte
	Hash string // of Text and Note
	*Parsed
	HTML bool // the text is a web page, and has no rules
	// FromHTML is set if the site's own text is a web page, even where added lines have replaced it.
	FromHTML bool
	// Findings are on the lines of the site's own text.
	Findings []robotstxt.Finding

	hasTrap bool
	old     OldVersions
}

// AsGiven returns a text as crawlers read it, without looking for mistakes.
func AsGiven(text []byte) *Version { return newVersion(text, new(robotstxt.Repaired)) }

func newVersion(text []byte, r *robotstxt.Repaired) *Version {
	v := &Version{Text: text, Hash: hashOf(text), Parsed: noRules, HTML: r.HTML, FromHTML: r.HTML, Findings: r.Findings}
	if !r.HTML {
		v.Parsed = parse(text)
	}
	return v
}

func hashOf(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6])
}

// Version returns the site's own text with the policy's repairs and added lines.
func (p *Policy) Version(own []byte) *Version {
	r := p.repair(own)
	text := r.Text
	if p.noRepair {
		text = own
		markUnmended(r, "because repair is off")
	}
	if p.trap == "" && len(p.disallowed) == 0 && len(p.presets) == 0 {
		return newVersion(text, r)
	}

	fromHTML := r.HTML
	if fromHTML || slices.Contains(text[:min(len(text), 4)], 0) {
		// No crawler finds a rule in a web page or in UTF-16, so the added lines take its place.
		text, r.HTML = nil, false
	}
	extended, fits := p.extend(text)
	if !fits {
		r.Findings = append(r.Findings, robotstxt.Finding{
			Line: 1, Level: robotstxt.Doubt,
			Message: "preset, disallow and trap are off, because their lines would take the file over 500 KiB, or it has too many rules to add them to",
		})
		return newVersion(text, r)
	}
	v := newVersion(extended, r)
	v.FromHTML, v.hasTrap = fromHTML, p.trap != ""
	v.Note = noteOf(extended, text)
	v.Hash = hashOf(slices.Concat(extended, v.Note))
	return v
}

// Verbatim returns the site's own text as a version, for when we cannot change what is served.
func (p *Policy) Verbatim(own []byte) *Version {
	r := p.repair(own)
	markUnmended(r, "because this handler does not serve /robots.txt")
	return newVersion(own, r)
}

func (p *Policy) repair(own []byte) *robotstxt.Repaired {
	// Googlebot is first because the warning names the first engine that would be shut out.
	engines := []string{"Googlebot", "*"}
	for _, name := range p.Listed(agent.Search) {
		c := p.clientNamed(name)
		engines = append(append(engines, c.Names...), c.Fallbacks...)
	}
	return robotstxt.Repair(own, engines...)
}

func markUnmended(r *robotstxt.Repaired, why string) {
	for i, f := range r.Findings {
		if f.Level == robotstxt.Mended {
			r.Findings[i].Level = robotstxt.Unmended
			r.Findings[i].Message += "; left as it is, " + why
		}
	}
}

// DelayWarning says where the file asks for a longer Crawl-delay than is enforced, or returns "".
func (v *Version) DelayWarning() string {
	delay, line := v.main.File.LongestCrawlDelay() // a list has none
	if delay <= maxSearchDelay {
		return ""
	}
	return fmt.Sprintf("line %d asks for a Crawl-delay of %gs, but at most %v is enforced for search and seo bots, and %v for the rest",
		line, delay.Seconds(), maxSearchDelay, maxDelay)
}
