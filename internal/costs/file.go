package costs

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// RobotsTxt returns the site's own file, repaired, with the proposed rules in every group that would escape them.
// The site's file may be empty.
func (r *Result) RobotsTxt(own []byte) []byte {
	repaired := robotstxt.Repair(own, "Googlebot", "bingbot", "*")
	text := repaired.Text
	if repaired.HTML || len(text) == 0 {
		text = nil
	}
	if text == nil && len(r.Rules) == 0 {
		return []byte("User-agent: *\nDisallow:\n")
	}
	for _, rule := range slices.Backward(r.Rules) { // each goes first in its group
		text = robotstxt.DisallowWithComment(text, rule.Pattern, r.evidence(&rule.Load))
	}
	return text
}

// evidence holds only numbers, and no text from the log.
func (r *Result) evidence(l *Load) string {
	text := fmt.Sprintf("%s requests for %s URLs", humanize.Comma(l.Requests), humanize.Comma(l.URLs))
	if r.Timed {
		text += fmt.Sprintf(" took %v", time.Duration(l.Seconds*float64(time.Second)).Round(time.Second/10))
	}
	return fmt.Sprintf("%s; %d%% automated; arrivals from search: %d", text, int(100*l.AutomatedShare), l.Arrivals)
}
