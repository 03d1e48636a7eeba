package report

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
)

// The wording that the terminal and the HTML page share.

const (
	unknown        = "-"
	noAdvice       = "Nothing in this log calls for a change."
	proposedHint   = "The site itself says that these pages are not meant for search. People is how many of the requests came from people, who would meet the button."
	suggestedHint  = "These are guesses, and a wrong one takes pages out of search. Open the examples before you use one."
	blockHint      = "Put this into your site in the Caddyfile. If robots_enforce is there already, add or replace only these options. The next steps explain each."
	suspectsHint   = "These addresses sent a browser's User-Agent, fetched robots.txt, and then many paths that it disallows."
	notRefusedHint = "These clients asked for disallowed paths and are not refused: the rule does not apply to their kind, " +
		"the request was a call to an API, or an option lets them through."
	graceHint   = "These clients were refused under a rule that was new. They may have obeyed the robots.txt that they had."
	behavedHint = "These clients asked for no disallowed path, and kept to the Crawl-delay."
)

// Summary is the line with the totals.
func (r *Report) Summary() string {
	s := fmt.Sprintf("%s in %s", wording.Plural(r.Violations, "violation"), wording.Plural(r.Requests, "request"))
	if r.Requests > 0 {
		s += fmt.Sprintf(", %s to %s UTC", minute(r.FirstSeen), minute(r.LastSeen))
	}
	return s + "."
}

// BrowserFacts gives the evidence, and calls nobody a bot.
func (r *Report) BrowserFacts() []string {
	b := &r.Browsers
	var facts wording.Sentences
	facts.Add(b.DisallowedRequests > 0, "Of %s with a browser's User-Agent, %s asked for a disallowed path. robots.txt alone never stops a browser.",
		wording.Plural(b.Requests, "request"), wording.Comma(b.DisallowedRequests))
	facts.Add(b.Addresses > 0, "They came from %s.", wording.Plural(b.Addresses, "address"))
	facts.Add(r.Prediction != nil && b.Asked > 0, "With this config, %s would be asked to press the button.", wording.Plural(b.Asked, "request"))
	facts.Add(b.Pressed > b.Asked, "The button was pressed %s.", wording.Plural(b.Pressed, "time")) // it was shown before the log began
	facts.Add(r.Prediction == nil && b.Asked >= max(b.Pressed, 1), "The button was shown %s, and pressed %s.", wording.Plural(b.Asked, "time"), wording.Plural(b.Pressed, "time"))
	facts.Add(b.Monitored > 0, "Under monitor, nobody saw the button. Without monitor, up to %s would have met it.", wording.Plural(b.Monitored, "request"))
	for _, refused := range r.botsIn(maybePerson) {
		facts.Add(refused.Violations > 0, "The trap or a ban applied to %s with a browser's User-Agent. Some may come from people who followed a link.",
			wording.Plural(refused.Violations, "request"))
	}
	return facts
}

// OtherNotes returns the notes that are no warnings.
func (r *Report) OtherNotes() []string { return r.Notes[len(r.Warnings):] }

// when says when a bot misbehaved, or else when it was seen.
func (b Bot) when() string {
	if b.Violations > 0 {
		return fmt.Sprintf("violations from %s to %s", minute(b.FirstViolation), minute(b.LastViolation))
	}
	return fmt.Sprintf("seen from %s to %s", minute(b.FirstSeen), minute(b.LastSeen))
}

// Label is the name that is shown. It puts the mark first, where a long name cannot push it out of sight.
func (b Bot) Label() string {
	if b.Spoofed {
		return "spoofed " + b.Name
	}
	return b.Name
}

func (t *Traffic) share() string {
	if t == nil {
		return unknown
	}
	return wording.Percent(t.ViolationShare)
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

func minute(t time.Time) string { return t.Format("2006-01-02 15:04") }
