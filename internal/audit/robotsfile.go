package audit

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// WriteRobots writes the site's robots.txt with the proposed rules added.
func (r *Report) WriteRobots(w io.Writer) error {
	if r.costs == nil {
		return errors.New("--format robots needs the requests of an access log, and there are none")
	}
	own := r.sites[0].OwnText
	if slices.ContainsFunc(r.sites, func(s *offline.Site) bool { return !bytes.Equal(s.OwnText, own) }) {
		return errors.New("the sites have different robots.txt files; choose one with --host")
	}
	_, err := w.Write(r.costs.RobotsTxt(own))
	return err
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

// fileLines sets the served file beside the site's own. Options only add lines, and a repair knows where its lines came from.
func (r *Report) fileLines() []fileLine {
	if r.site == nil {
		return nil
	}
	repair := robotstxt.Repair(r.site.OwnText)
	own, repaired := linesOf(r.site.OwnText), linesOf(repair.Text)
	sourceOf := func(index int) int { return repair.SourceLine(index + 1) }
	ownText := func(number int) string {
		if number > len(own) {
			return ""
		}
		return own[number-1]
	}

	var lines []fileLine
	next := 0 // the first of the repaired lines that is not yet placed
	for i, text := range linesOf(r.site.Robots.Text) {
		line := fileLine{Number: i + 1, Text: text, Hits: r.hits[i+1], BrowserHits: r.Browsers.byLine[i+1]}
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
