package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// WriteRobots writes the site's own robots.txt, repaired. Each group that would escape them gets the proposed rules,
// and the suggested ones as comments. Neither a rule nor an example may hold a line end.
func (r *Report) WriteRobots(w io.Writer) error {
	own := robotstxt.Repair(r.File.Own, "Googlebot", "bingbot", "*")
	text := own.Text
	if own.HTML {
		text = nil
	}
	if len(text)+len(r.ProposedRules) == 0 {
		text = []byte("User-agent: *\nDisallow:\n")
	}
	var additions []robotstxt.Addition
	for _, rule := range r.ProposedRules {
		comment := fmt.Sprintf("These pages are marked as %s. They took %s.", marks[rule.Evidence], r.work(Work{rule.Requests, rule.Seconds}))
		additions = append(additions, robotstxt.Addition{Pattern: strings.TrimPrefix(rule.Rule, "Disallow: "), Comment: comment})
	}
	text = robotstxt.DisallowPatterns(text, additions...)
	for _, rule := range slices.Backward(r.SuggestedRules) {
		text = r.withSuggestion(text, rule)
	}
	_, err := w.Write(text)
	return err
}

var marks = map[string]string{"noindex": "noindex", "canonical": "copies of a canonical page"}

// withSuggestion puts a rule wherever it would have to stand, and then turns it into a comment.
func (r *Report) withSuggestion(text []byte, rule NewRule) []byte {
	if slices.Contains(linesOf(text), "# "+rule.Rule) {
		return text
	}
	comment := fmt.Sprintf("A guess that would save %s. If such pages need not be in search, remove the # before the rule.", r.work(Work{rule.Requests, rule.Seconds}))
	text = robotstxt.DisallowPatterns(text, robotstxt.Addition{Pattern: strings.TrimPrefix(rule.Rule, "Disallow: "), Comment: comment})
	for _, eol := range []string{"\r\n", "\n", "\r"} {
		head := strings.Join(append([]string{comment}, rule.Examples...), eol+"#   ")
		text = bytes.ReplaceAll(text, []byte(comment+eol+rule.Rule+eol), []byte(head+eol+"# "+rule.Rule+eol))
	}
	return text
}

// fileLine is a line of robots.txt as it is served.
type fileLine struct {
	Number      int
	OwnNumber   int // in the site's own text; 0 for a line that an option added
	Text        string
	Repaired    bool
	Hits        int64
	BrowserHits int64
}

// lines sets the served file beside the site's own. Options only add lines, and a repair knows where its lines came from.
func (f *File) lines() []fileLine {
	repair := robotstxt.Repair(f.Own)
	own, repaired := linesOf(f.Own), linesOf(repair.Text)
	sourceOf := func(index int) int { return repair.SourceLine(index + 1) }
	ownText := func(number int) string {
		if number > len(own) {
			return ""
		}
		return own[number-1]
	}

	var lines []fileLine
	next := 0 // the first of the repaired lines that is not yet placed
	for i, text := range linesOf(f.Served) {
		line := fileLine{Number: i + 1, Text: text, Hits: f.Hits[i+1], BrowserHits: f.BrowserHits[i+1]}
		source := sourceOf(next)
		switch {
		case next == len(repaired):
		case text == repaired[next]:
			line.OwnNumber = source
			next++
		case sameButForSlashes(text, ownText(source)): // the repair was left out, or only a slash was added
			line.OwnNumber = source
			for next < len(repaired) && sourceOf(next) == source {
				next++
			}
		}
		line.Repaired = line.OwnNumber > 0 && text != ownText(source)
		lines = append(lines, line)
	}
	return lines
}

func sameButForSlashes(a, b string) bool {
	return strings.ReplaceAll(a, "/", "") == strings.ReplaceAll(b, "/", "")
}

func linesOf(file []byte) []string {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(string(file))
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}
