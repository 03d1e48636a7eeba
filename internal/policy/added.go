package policy

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// noteFormat is the last line of a served file that has added lines. It names them, as in "2-9 14-14", and the hash of the text above.
const noteFormat = "# robots_enforce added the lines %s above (checksum %s)\n"

var (
	notePattern = regexp.MustCompile(fmt.Sprintf(regexp.QuoteMeta(noteFormat), `([\d -]*)`, `(\w+)`) + "$")
	wholeLine   = regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n)|[^\r\n]+`)
)

// extend adds the lines of disallow, trap and preset. Presets come last, so that their Allow rules open none of the others.
func (p *Policy) extend(text []byte) (extended []byte, fits bool) {
	own := &Parsed{main: parsePart(text)}
	// The site may know a client by another of its names.
	text = robotstxt.DisallowAgents(text, slices.DeleteFunc(slices.Clone(p.disallowed), func(name string) bool {
		return firstGroup(own, agent.Crawler, p.clientNamed(name).Names).exists()
	})...)
	if p.trap != "" {
		text = robotstxt.DisallowPath(text, p.trap)
	}
	for _, use := range p.presets {
		rules, _ := use.Text() // New has checked it
		if text = robotstxt.Merge(text, rules); text == nil {
			return nil, false
		}
	}
	return text, len(text) <= robotstxt.MaxSize
}

// noteOf returns the note for a text that was made by adding lines to own.
func noteOf(text, own []byte) []byte {
	ownLines := wholeLine.FindAll(own, -1)
	var spans []string
	first := 1 // of the added lines since the last own one
	for i, line := range append(wholeLine.FindAll(text, -1), nil) {
		isOwn := len(ownLines) > 0 && bytes.Equal(bytes.TrimRight(line, "\r\n"), bytes.TrimRight(ownLines[0], "\r\n"))
		if isOwn {
			ownLines = ownLines[1:]
		} else if line != nil {
			continue
		}
		if first <= i {
			spans = append(spans, fmt.Sprintf("%d-%d", first, i))
		}
		first = i + 2
	}
	if len(spans) == 0 {
		return nil
	}
	var lineEnd []byte // which many files lack; some crawlers would take the note for a part of a sitemap's address
	if !bytes.ContainsAny(text[len(text)-1:], "\r\n") {
		lineEnd = []byte("\n")
	}
	return fmt.Appendf(lineEnd, noteFormat, strings.Join(spans, " "), hashOf(slices.Concat(text, lineEnd)))
}

// OwnText returns a robots.txt that the module served without the lines that it added.
// Any other text comes back as it is, and so does one that was edited since.
func (p *Policy) OwnText(served []byte) []byte {
	note := notePattern.FindSubmatch(served)
	if note == nil {
		return served
	}
	text := bytes.TrimSuffix(served, note[0])
	if hashOf(text) != string(note[2]) {
		return served
	}
	lines := wholeLine.FindAll(text, -1)
	for span := range strings.FieldsSeq(string(note[1])) {
		var first, last int
		if _, err := fmt.Sscanf(span, "%d-%d", &first, &last); err != nil || first < 1 || first > last || last > len(lines) {
			return served
		}
		clear(lines[first-1 : last])
	}
	return slices.Concat(lines...)
}
