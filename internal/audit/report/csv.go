package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// WriteCSV writes one row for each bot. The columns are a public format.
func (r *Report) WriteCSV(w io.Writer) error {
	rows := [][]string{{
		"name", "kind", "operator", "spoofed", "requests", "violations", "crawl_delay_breaches",
		"violation_share", "disallowed_bytes", "fetched_robots_txt", "first_seen", "last_seen",
		"top_rule", "top_path", "top_address", "approximate",
	}}
	for _, b := range r.Bots {
		var share, taken, fetched string
		if t := b.Traffic; t != nil {
			share = strconv.FormatFloat(t.ViolationShare, 'f', 4, 64)
			taken = strconv.FormatInt(t.DisallowedBytes, 10)
			fetched = strconv.FormatBool(t.FetchedRobotsTxt)
		}
		top := b.TopLists
		if b.Violations == 0 && b.TooSoon != nil {
			top = *b.TooSoon
		}
		rows = append(rows, []string{
			textCell(b.Name), b.Kind.String(), textCell(b.Operator), strconv.FormatBool(b.Spoofed),
			strconv.FormatInt(b.Requests, 10), strconv.FormatInt(b.Violations, 10), strconv.FormatInt(b.CrawlDelayBreaches, 10),
			share, taken, fetched, b.FirstSeen.Format(time.RFC3339), b.LastSeen.Format(time.RFC3339),
			textCell(TopValue(top.TopRules)), textCell(TopValue(top.TopPaths)), textCell(TopValue(top.TopAddresses)),
			strconv.FormatBool(b.Approximate),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// textCell keeps a spreadsheet from taking text for a formula. Some split cells
// at semicolons, so what follows one is the start of a cell too.
func textCell(text string) string {
	parts := strings.Split(printable.String(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
