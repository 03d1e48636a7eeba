// Package report is the outcome of an audit, and shows it: for a terminal, as a page, as CSV, and as a robots.txt.
// It judges nothing. All text from a log stays text in each of them.
package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
)

// Report is the outcome of an audit. Its JSON form is a public format.
type Report struct {
	Lines      int64     `json:"lines"`   // not blank
	Skipped    int64     `json:"skipped"` // not readable
	Requests   int64     `json:"requests"`
	Violations int64     `json:"violations"`
	FirstSeen  time.Time `json:"first_seen,omitzero"`
	LastSeen   time.Time `json:"last_seen,omitzero"`

	Bots           []Bot         `json:"bots"`  // most violations first
	Rules          []Rule        `json:"rules"` // most violations first
	Suspects       []Suspect     `json:"suspects"`
	Timeline       Timeline      `json:"timeline"`
	SkippedLines   []SkippedLine `json:"skipped_lines"` // the first few
	Notes          []string      `json:"notes"`
	Costs          []Cost        `json:"costs"` // the costliest first; empty without access lines
	ProposedRules  []NewRule     `json:"proposed_rules"`
	SuggestedRules []NewRule     `json:"suggested_rules"`
	Prediction     *Prediction   `json:"prediction,omitempty"` // nil without a config
	Browsers       Browsers      `json:"browsers"`
	Advice         []Advice      `json:"advice"`

	Headline string `json:"-"` // what is happening, and what to do
	Block    string `json:"-"` // the directive with the advised options, if there are any
	// Warnings are the first of the notes. They tell of a log that is damaged, incomplete or misleading.
	Warnings []string `json:"-"`

	Hosts       string `json:"-"`
	Logs        string `json:"-"`
	Flags       string `json:"-"`
	LineSummary string `json:"-"` // what became of every line
	Load        `json:"-"`
	File        File `json:"-"`
}

// File is the site's robots.txt, if it is the same for every request.
type File struct {
	Own, Served       []byte
	Hits, BrowserHits map[int]int64 // by the line of Served
}

// Browsers is what the requests with a browser's User-Agent did. They come from people, and from scrapers that pose as people.
type Browsers struct {
	Requests           int64 `json:"requests"`
	DisallowedRequests int64 `json:"disallowed_requests"`
	Addresses          int64 `json:"addresses"` // that made a disallowed request
	Asked              int64 `json:"asked"`
	Pressed            int64 `json:"pressed"`
	Monitored          int64 `json:"monitored,omitempty"` // would have been asked, but for monitor

	TopRules []Count `json:"-"`
}

// Advice is a next step.
type Advice struct {
	Text   string `json:"text"`
	Option string `json:"option"` // text for the directive's block, or empty
}

// Bot is what one client did. Those who only borrowed its name are a Bot of their own.
type Bot struct {
	Name               string     `json:"name"`
	Kind               agent.Kind `json:"kind"`
	Operator           string     `json:"operator"`
	Spoofed            bool       `json:"spoofed"`
	Requests           int64      `json:"requests"`
	Violations         int64      `json:"violations"`
	CrawlDelayBreaches int64      `json:"crawl_delay_breaches"`
	*Traffic                      // nil for a bot that is in no access log
	FirstSeen          time.Time  `json:"first_seen"`
	LastSeen           time.Time  `json:"last_seen"`

	Reasons     []Count `json:"reasons"`
	TopLists            // of violations
	Approximate bool    `json:"approximate"` // the top lists

	DisallowedRequests int64     `json:"disallowed_requests"` // whether or not the rule applies to it
	FirstViolation     time.Time `json:"first_violation,omitzero"`
	LastViolation      time.Time `json:"last_violation,omitzero"`
	UserAgents         []string  `json:"user_agents"`        // the first few
	TooSoon            *TopLists `json:"too_soon,omitempty"` // of the breaches of a Crawl-delay that were no violations

	Hosts         string  `json:"-"`
	GraceRefusals int64   `json:"-"` // refusals that were no violation
	PassedPaths   []Count `json:"-"` // disallowed, but no violation
	Timeline      []int64 `json:"-"` // its part of the report's
	Spare         string  `json:"-"` // the option that lets it in, if there is one
}

// TopLists are the most frequent rules, paths and addresses among some of a bot's requests.
type TopLists struct {
	TopRules     []Count `json:"top_rules"`
	TopPaths     []Count `json:"top_paths"`
	TopAddresses []Count `json:"top_addresses"`
}

// Traffic is what only an access log can tell about a bot.
type Traffic struct {
	ViolationShare   float64 `json:"violation_share"`
	DisallowedBytes  int64   `json:"disallowed_bytes"`
	FetchedRobotsTxt bool    `json:"fetched_robots_txt"`
}

// Count is an item of a top list.
type Count struct {
	Value      string `json:"value"`
	Violations int64  `json:"violations"`
}

// TopValue returns the most frequent value of a top list, or "".
func TopValue(counts []Count) string {
	if len(counts) == 0 {
		return ""
	}
	return counts[0].Value
}

// Rule is a line of robots.txt that was broken.
type Rule struct {
	Group      string `json:"group"`
	Rule       string `json:"rule"`
	Line       int    `json:"line"`
	Current    bool   `json:"current"` // Line is of the file given to the audit, not of a record's own
	Violations int64  `json:"violations"`
}

// Suspect is an address that calls itself a browser and behaves like a crawler.
type Suspect struct {
	Address            string `json:"address"`
	UserAgent          string `json:"user_agent"`
	DisallowedRequests int64  `json:"disallowed_requests"`
}

// Timeline holds the violations in each of a row of equal periods.
type Timeline struct {
	Start       time.Time `json:"start,omitzero"`
	StepSeconds int64     `json:"step_seconds"`
	Violations  []int64   `json:"violations"`
}

// SkippedLine is the place of a line that could not be read.
type SkippedLine struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Cause string `json:"cause"`
}

// A category is the list that a report shows a bot in.
type category uint8

const (
	behaved category = iota
	misbehaved
	inGrace
	notRefused
	maybePerson
)

func (b Bot) category() category {
	switch {
	case b.Kind == agent.Browser:
		return maybePerson
	case b.Violations > 0 || b.CrawlDelayBreaches > 0:
		return misbehaved
	case b.GraceRefusals > 0:
		return inGrace
	case b.DisallowedRequests > 0:
		return notRefused
	}
	return behaved
}

// botsIn returns the bots of one category, the most notable first.
func (r *Report) botsIn(c category) []Bot {
	bots := slices.DeleteFunc(slices.Clone(r.Bots), func(b Bot) bool { return b.category() != c })
	if c != misbehaved {
		slices.SortStableFunc(bots, func(a, b Bot) int { return cmp.Compare(b.DisallowedRequests, a.DisallowedRequests) })
	}
	return bots
}
