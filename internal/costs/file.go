package costs

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// RobotsTxt returns the site's own file, repaired, with the proposed rules in every group that would escape them.
// The site's file may be empty.
func (r *Result) RobotsTxt(own []byte) []byte {
	repaired := robotstxt.Repair(own, "Googlebot", "bingbot", "*")
	text := repaired.Text
	if repaired.HTML {
		text = nil
	}
	if len(text) == 0 && len(r.Rules) == 0 {
		return []byte("User-agent: *\nDisallow:\n")
	}
	star := robotstxt.Parse(text).Group("*")
	var additions []robotstxt.Addition
	for _, rule := range r.Rules {
		comment := r.evidence(&rule.Load)
		if star != nil {
			if other := star.Match(rule.example); !other.Disallow && len(other.Pattern) >= len(rule.Pattern) {
				comment += "; a longer Allow line overrides it"
			}
		}
		additions = append(additions, robotstxt.Addition{Pattern: rule.Pattern, Comment: comment})
	}
	return robotstxt.DisallowPatterns(text, additions...)
}

// evidence holds only numbers, and no text from the log.
func (r *Result) evidence(l *Load) string {
	text := fmt.Sprintf("%s requests for %s URLs", humanize.Comma(l.Requests), humanize.Comma(l.URLs))
	if r.Timed {
		text += fmt.Sprintf(" took %v", time.Duration(l.Seconds*float64(time.Second)).Round(time.Second/10))
	}
	return fmt.Sprintf("%s; %d%% automated; arrivals from search: %d", text, int(100*l.AutomatedShare), l.Arrivals)
}
