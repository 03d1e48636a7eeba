package audit

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// The wording that the terminal and the HTML page share.

const (
	unknown        = "-"
	noAdvice       = "Nothing in this log calls for a change."
	rulesHint      = "Each rule saves up to this time and these requests. People is how many of them came from people, and would meet the button."
	blockHint      = "Put this into your site in the Caddyfile. If robots_enforce is there already, add or replace only these options. The next steps explain each."
	suspectsHint   = "These addresses sent a browser's User-Agent, fetched robots.txt, and then many paths that it disallows."
	notRefusedHint = "These clients asked for disallowed paths and are not refused: the rule does not apply to their kind, " +
		"the request was a call to an API, or an option lets them through."
	graceHint   = "These clients were refused under a rule that was new. They may have obeyed the robots.txt that they had."
	behavedHint = "These clients asked for no disallowed path, and kept to the Crawl-delay."
)

// Summary is the line with the totals.
func (r *Report) Summary() string {
	s := fmt.Sprintf("%s in %s", plural(r.Violations, "violation"), plural(r.Requests, "request"))
	if r.Requests > 0 {
		s += fmt.Sprintf(", %s to %s UTC", minute(r.FirstSeen), minute(r.LastSeen))
	}
	return s + "."
}

// BrowserFacts gives the evidence, and calls nobody a bot.
func (r *Report) BrowserFacts() []string {
	b := &r.Browsers
	var facts sentences
	facts.add(b.DisallowedRequests > 0, "Of %s with a browser's User-Agent, %s asked for a disallowed path. robots.txt alone never stops a browser.",
		plural(b.Requests, "request"), comma(b.DisallowedRequests))
	facts.add(b.Addresses > 0, "They came from %s. Of those, %s made only one request, and %s never loaded an image or a style. "+
		"Both are typical of scrapers, but neither proves anything about any one address.",
		plural(b.Addresses, "address"), comma(b.SeenOnce), comma(b.WithoutAssets))
	facts.add(b.Addresses > 0 && !b.logHasAssets, "The log has no image or style at all, so it cannot show who loads them.")
	facts.add(b.Predicted, "With this config, %s would be asked to press the button.", plural(b.Asked, "request"))
	facts.add(!b.Predicted && b.Asked+b.Pressed > 0, "The button was shown %s, and pressed %s.", plural(b.Asked, "time"), plural(b.Pressed, "time"))
	facts.add(b.Monitored > 0, "Under monitor, nobody saw the button. Without monitor, up to %s would have met it.", plural(b.Monitored, "request"))
	for _, refused := range r.botsIn(maybePerson) {
		facts.add(refused.Violations > 0, "The trap or a ban applied to %s with a browser's User-Agent. Some may come from people who followed a link.",
			plural(refused.Violations, "request"))
	}
	return facts
}

// OtherNotes returns the notes that are no warnings.
func (r *Report) OtherNotes() []string { return r.Notes[len(r.Warnings):] }

// sentences collects the ones that apply.
type sentences []string

func (s *sentences) add(applies bool, format string, args ...any) {
	if applies {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

func (s sentences) String() string { return strings.Join(s, " ") }

// when says when a bot misbehaved, or else when it was seen.
func (b Bot) when() string {
	if b.Violations > 0 {
		return fmt.Sprintf("violations from %s to %s", minute(b.FirstViolation), minute(b.LastViolation))
	}
	return fmt.Sprintf("seen from %s to %s", minute(b.FirstSeen), minute(b.LastSeen))
}

// label puts the mark first, where a long name cannot push it out of sight.
func (b Bot) label() string {
	if b.Spoofed {
		return "spoofed " + b.Name
	}
	return b.Name
}

func (t *Traffic) share() string {
	if t == nil {
		return unknown
	}
	return percent(t.ViolationShare)
}

// percent never rounds to all or nothing.
func percent(share float64) string {
	switch {
	case 0 < share && share < 0.01:
		return "<1%"
	case 0.99 < share && share < 1-1e-9:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func (t *Traffic) taken() string {
	if t == nil {
		return unknown
	}
	return humanize.Bytes(uint64(t.DisallowedBytes))
}

func (t *Traffic) fetched() string {
	switch {
	case t == nil:
		return unknown
	case t.FetchedRobotsTxt:
		return "fetched"
	default:
		return "never"
	}
}

func comma[N int | int64](n N) string { return humanize.Comma(int64(n)) }

func plural[N int | int64](n N, noun string) string {
	return comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func minute(t time.Time) string { return t.Format("2006-01-02 15:04") }
