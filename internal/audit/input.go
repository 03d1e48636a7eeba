package audit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
)

const maxSkippedLines = 5 // skipped lines whose place is kept

// lineStats is what reading the logs shows of them.
type lineStats struct {
	lines, skipped int64
	skippedLines   []report.SkippedLine
	warnings       wording.Sentences

	all            byFormat
	hasUserAgent   bool // in an access line
	hasHandler     bool // the handler writes to these logs
	skippedRequest bool // a skipped line was in a known format
}

// input is what is known about the logs themselves.
type input struct {
	lineStats

	names       sample
	admitted    byFormat
	hosts       sample
	withoutHost int64
	sites       []*offline.Site // that got a request

	masked, proxied int64 // requests whose address is cut short, or a proxy's
	forwarded       int64 // it is a proxy's, but the line has the client's too

	// The requests that were not admitted.
	filtered       int64
	filteredHosts  sample
	filteredSpan   span
	ignoredRecords int64 // records, when a config is predicted
	unhandled      int64 // they do not reach the handler
	unhandledHosts sample
}

type byFormat [accesslog.Record + 1]int64

func (n *byFormat) accessLines() int64 { return n[accesslog.Brief] + n[accesslog.Caddy] }
func (n *byFormat) records() int64     { return n[accesslog.Record] }
func (n *byFormat) requests() int64    { return n.accessLines() + n.records() }

func (in *lineStats) skip(file string, bad *accesslog.LineError) {
	in.lines++
	in.skipped++
	in.skippedRequest = in.skippedRequest || !bad.Foreign()
	if len(in.skippedLines) < maxSkippedLines {
		in.skippedLines = append(in.skippedLines, report.SkippedLine{File: file, Line: bad.Line, Cause: bad.Err.Error()})
	}
}

func (in *lineStats) count(e *accesslog.Entry) {
	in.lines++
	in.all[e.Format]++
	if e.Format != accesslog.Record && e.UserAgent != "" {
		in.hasUserAgent = true
	}
	in.hasHandler = in.hasHandler || e.FromHandler
}

func (in *input) admit(e *accesslog.Entry, place offline.Placement) {
	in.admitted[e.Format]++
	if !slices.Contains(in.sites, place.Site) {
		in.sites = append(in.sites, place.Site)
	}
	if e.Host == "" {
		in.withoutHost++
	}
	in.hosts.add(place.Origin.Host)
}

// siteWithOnlyFile returns a site with the one robots.txt that judged every request, or nil.
func (in *input) siteWithOnlyFile() *offline.Site {
	hasFirstFile := func(s *offline.Site) bool { return s.Robots != nil && s.Robots.Hash == in.sites[0].Robots.Hash }
	if len(in.sites) == 0 || !in.everySite(hasFirstFile) {
		return nil
	}
	return in.sites[0]
}

// everySite reports whether something holds for each site that got a request.
func (in *input) everySite(holds func(*offline.Site) bool) bool {
	return !slices.ContainsFunc(in.sites, func(s *offline.Site) bool { return !holds(s) })
}

// refusedNothing reports whether these are the logs of a handler that refused nothing. Foreign
// lines, such as systemd's, cast no doubt on that, but what may have been a record does.
func (in *input) refusedNothing() bool {
	return in.hasHandler && in.all.requests() == 0 && !in.skippedRequest && len(in.warnings) == 0
}

// lacksUserAgents may be true of a few real requests too.
func (in *input) lacksUserAgents() bool { return in.all.accessLines() > 0 && !in.hasUserAgent }

// check refuses logs whose report would be empty or misleading.
func (in *input) check(c *Config) error {
	hasRequests := in.all.requests() > 0
	switch {
	case in.refusedNothing() && !c.WritesFile:
		return nil
	case !hasRequests && in.skipped > 0:
		s := in.skippedLines[0]
		return fmt.Errorf("no readable request in the log: %s:%d: %s", s.File, s.Line, s.Cause)
	case in.lines == 0 && len(in.warnings) > 0:
		return errors.New(in.warnings[0])
	case in.lines == 0:
		return errors.New("no readable request in the log: it is empty")
	case !hasRequests:
		return errors.New("no readable request in the log: it has only other messages, and no access lines or violation records")
	case in.lacksUserAgents() && in.all[accesslog.Caddy] == in.all.requests():
		return errors.New("no User-Agent field in any line: keep request>headers>User-Agent in Caddy's log")
	case in.filtered == in.all.requests():
		first, last := in.filteredSpan.times()
		return fmt.Errorf("--host, --since and --until leave no request: the log has %s for %s, from %s to %s", wording.Plural(in.filtered, "request"),
			cmp.Or(in.filteredHosts.String(), "no named host"), first.Format(time.RFC3339), last.Format(time.RFC3339))
	case c.WritesFile && in.admitted.accessLines() == 0:
		return errors.New("--format robots needs the requests of an access log, and there are none")
	case c.WritesFile && len(in.hosts.values) > 1 && c.Host == "":
		return fmt.Errorf("each host has a robots.txt of its own, and the log has several (%s): choose one with --host", in.hosts)
	case c.WritesFile && !in.everySite(func(s *offline.Site) bool { return bytes.Equal(s.OwnText, in.sites[0].OwnText) }):
		return errors.New("the sites have different robots.txt files: choose one with --host")
	case c.predicts() && in.all.accessLines() == 0:
		return errors.New("--config replays an access log, and these are only violation records: leave it out, or add the access log")
	}
	return nil
}

// lineSummary says what became of every line.
func (in *input) lineSummary(requests int64) string {
	parts := []string{wording.Plural(requests, "request")}
	add := func(n int64, what string) {
		if n > 0 {
			parts = append(parts, wording.Comma(n)+" "+what)
		}
	}
	add(in.admitted.requests()-requests, "repeating a request of the other log")
	add(in.filtered, "left out by --host, --since or --until")
	add(in.unhandled, "for requests that robots_enforce does not see in this config")
	add(in.ignoredRecords, "with violation records, which --config passes over")
	add(in.all[accesslog.NoRequest], "with the server's other messages")
	add(in.all[accesslog.NotHTTP], "for connections that sent no HTTP request")
	return fmt.Sprintf("%s read: %s, %s skipped.", wording.Plural(in.lines, "line"), strings.Join(parts, ", "), wording.Comma(in.skipped))
}

const sampleSize = 3

// A sample holds the first few different values.
type sample struct {
	values  []string
	hasMore bool
}

func (s *sample) add(value string) {
	if value == "" || s.hasMore {
		return
	}
	value = wording.Shorten(value, maxSample)
	switch {
	case slices.Contains(s.values, value):
	case len(s.values) == sampleSize:
		s.hasMore = true
	default:
		s.values = append(s.values, strings.Clone(value))
	}
}

func (s sample) String() string {
	list := strings.Join(s.values, ", ")
	if s.hasMore {
		list += " and more"
	}
	return list
}
