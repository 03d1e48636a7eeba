package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// How much of a report fits a terminal.
const (
	tableWidth    = 100
	tableRows     = 25
	tableDetails  = 5 // bots with top lists
	tableFamilies = 5
	tableBars     = 80
	tableTop      = 3
	wideColumn    = 30
)

// WriteTable writes the report for a terminal.
func (r *Report) WriteTable(w io.Writer) error {
	var t terminal
	t.WriteString(printable.String(r.Headline) + "\n") // on one line, for whoever reads only that
	t.heading(r.Summary())
	t.wrap("", r.LineSummary)
	for _, warning := range r.Warnings {
		t.wrap("Warning: ", warning)
	}
	if r.Prediction != nil {
		t.heading("With this config")
		t.notes(r.PredictionFacts(), nil)
	}
	t.costs(r)
	t.newRules(r, "Proposed for robots.txt", proposedHint, r.ProposedRules)
	t.newRules(r, "Suggested for robots.txt", suggestedHint, r.SuggestedRules)
	t.advice(r)
	t.offenders(r.botsIn(misbehaved))
	t.rules(r.Rules)
	t.gotThrough(r)
	t.suspects(r.Suspects)
	t.names("Refused in grace (requests)", r.botsIn(inGrace), func(b Bot) int64 { return b.GraceRefusals })
	t.names("Bots that behaved (requests)", r.botsIn(behaved), func(b Bot) int64 { return b.Requests })
	notes := r.OtherNotes()
	if len(notes)+len(r.SkippedLines) > 0 {
		t.heading("Notes")
	}
	t.notes(notes, r.SkippedLines)
	_, err := io.WriteString(w, t.String())
	return err
}

// WriteNotes writes only the notes and the skipped lines, for a terminal.
func (r *Report) WriteNotes(w io.Writer) error {
	var t terminal
	t.notes(r.Notes, r.SkippedLines)
	_, err := io.WriteString(w, t.String())
	return err
}

// A terminal collects lines. All text is made printable as it gets in.
type terminal struct{ strings.Builder }

func (t *terminal) notes(notes []string, skipped []SkippedLine) {
	for _, note := range notes {
		t.wrap("- ", note)
	}
	for _, s := range skipped {
		t.wrap("- ", fmt.Sprintf("%s:%d: skipped: %s", s.File, s.Line, s.Cause))
	}
}

func (t *terminal) newRules(r *Report, title, hint string, rules []NewRule) {
	if len(rules) == 0 {
		return
	}
	t.section(title, hint)
	widths := []int{-56, 8, 10, 7, -10}
	t.row(widths, "  RULE", "TIME", "REQUESTS", "PEOPLE", " EVIDENCE")
	for _, rule := range rules {
		t.wholeRow(widths, "  "+rule.Rule, r.Time(rule.Seconds), wording.Comma(rule.Requests), wording.Comma(rule.PeopleRequests), " "+cmp.Or(rule.Evidence, "none"))
		if rule.Evidence == "" {
			t.code("      ", strings.Join(rule.Examples, "\n"))
		}
	}
}

func (t *terminal) advice(r *Report) {
	if r.Block != "" {
		t.section("The block to paste", blockHint)
		t.code("      ", r.Block)
	}
	t.heading("Next steps")
	if len(r.Advice) == 0 {
		t.wrap("  ", noAdvice)
	}
	for _, step := range r.Advice {
		t.wrap("- ", step.Text)
		t.code("      ", step.Option)
	}
}

// code writes lines that are meant to be copied, so it neither wraps nor cuts them.
func (t *terminal) code(indent, text string) {
	for line := range strings.Lines(printableCode(text)) {
		t.WriteString(indent + strings.TrimSuffix(line, "\n") + "\n")
	}
}

func (t *terminal) section(title, intro string) {
	t.heading(title)
	t.wrap("  ", intro)
}

func (t *terminal) costs(r *Report) {
	if len(r.Costs) == 0 {
		return
	}
	t.section("What costs most", strings.Join(r.LoadFacts(), " "))
	widths := []int{-39, 5, 8, 10, 10, 7, 8, 5}
	t.WriteByte('\n')
	t.row(widths, "  FAMILY", "LOAD", "TIME", "REQUESTS", "URLS", "PEOPLE", "SCRAPERS", "BOTS")
	for _, c := range wording.Head(r.Costs, tableFamilies) {
		people, scrapers, bots := c.Senders.percents()
		t.row(widths, "  "+wording.Readable(c.Pattern), wording.Percent(c.Share), r.Time(c.Seconds), wording.Comma(c.Requests), wording.Comma(c.URLs), people, scrapers, bots)
		s := wording.Sentences{c.Reason}
		s.Add(c.Bots != "", "Bots: %s.", c.Bots)
		t.wrap("      ", s.String())
	}
	t.chart(r.loadChart(tableBars))
}

// chart draws a row of bars for each sender, all to one scale.
func (t *terminal) chart(c *loadChart) {
	if len(c.Bars) < 2 {
		return
	}
	heights := []rune(" ▁▂▃▄▅▆▇█")
	t.WriteByte('\n')
	t.wrap("  ", fmt.Sprintf("The load from %s, with %s for each bar:", minute(c.First), c.Period))
	for who, name := range senderNames {
		var bars []rune
		for _, bar := range c.Bars {
			bars = append(bars, heights[int(math.Ceil(bar.Load[who]/c.Peak*float64(len(heights)-1)))])
		}
		fmt.Fprintf(t, "  %-10s |%s|\n", name, string(bars))
	}
}

func (t *terminal) offenders(bots []Bot) {
	if len(bots) == 0 {
		return
	}
	widths := []int{-22, -9, -11, 10, 10, 5, 7, 8, 10}
	t.WriteByte('\n')
	t.row(widths, "BOT", "KIND", "OPERATOR", "REQUESTS", "VIOLATIONS", "SHARE", "TAKEN", "TOO SOON", "ROBOTS.TXT")
	for _, b := range wording.Head(bots, tableRows) {
		t.wholeRow(widths, b.Label(), b.Kind.String(), b.Operator, wording.Comma(b.Requests), wording.Comma(b.Violations),
			b.share(), b.taken(), wording.Comma(b.CrawlDelayBreaches), b.fetched())
	}
	t.more(len(bots))

	for _, b := range wording.Head(bots, tableDetails) {
		t.heading(b.Label() + ", " + b.when())
		for _, userAgent := range wording.Head(b.UserAgents, 1) {
			t.wrap("  user-agent  ", userAgent)
		}
		t.top("reasons", b.Reasons)
		t.topLists(b.TopLists)
		if b.TooSoon != nil {
			t.top("too soon", []Count{{"requests that came sooner than the Crawl-delay", b.CrawlDelayBreaches}})
			t.topLists(*b.TooSoon)
		}
	}
}

func (t *terminal) topLists(lists TopLists) {
	t.top("rules", wording.Head(lists.TopRules, tableTop))
	t.top("paths", wording.Head(lists.TopPaths, tableTop))
	t.top("addresses", wording.Head(lists.TopAddresses, tableTop))
}

func (t *terminal) top(title string, counts []Count) {
	for _, c := range counts {
		t.row([]int{-11, 10, -77}, "  "+title, wording.Comma(c.Violations), " "+wording.Readable(c.Value))
		title = ""
	}
}

func (t *terminal) rules(rules []Rule) {
	if len(rules) == 0 {
		return
	}
	widths := []int{-60, -21, 6, 10}
	t.WriteByte('\n')
	t.row(widths, "RULE", "GROUP", "LINE", "VIOLATIONS")
	for _, r := range wording.Head(rules, tableRows) {
		t.row(widths, wording.Readable(r.Rule), r.Group, fmt.Sprint(r.Line), wording.Comma(r.Violations))
	}
	t.more(len(rules))
}

func (t *terminal) suspects(suspects []Suspect) {
	if len(suspects) == 0 {
		return
	}
	t.heading("Suspects (a guess)")
	t.wrap("", suspectsHint)
	widths := []int{-39, -49, 10}
	t.row(widths, "ADDRESS", "USER-AGENT", "DISALLOWED")
	for _, s := range wording.Head(suspects, tableRows) {
		t.row(widths, s.Address, s.UserAgent, wording.Comma(s.DisallowedRequests))
	}
	t.more(len(suspects))
}

func (t *terminal) gotThrough(r *Report) {
	facts, bots := r.BrowserFacts(), r.botsIn(notRefused)
	if len(facts)+len(bots) == 0 {
		return
	}
	t.heading("What got through")
	for _, fact := range facts {
		t.wrap("  ", fact)
	}
	t.top("rules", wording.Head(r.Browsers.TopRules, tableTop))
	if len(bots) == 0 {
		return
	}
	t.heading(notRefusedHint)
	widths := []int{-22, -9, 10, 10, 7, -37}
	t.row(widths, "CLIENT", "KIND", "REQUESTS", "DISALLOWED", "TAKEN", " TOP PATH")
	for _, b := range wording.Head(bots, tableRows) {
		t.wholeRow(widths, b.Label(), b.Kind.String(), wording.Comma(b.Requests), wording.Comma(b.DisallowedRequests), b.taken(), " "+wording.Readable(TopValue(b.PassedPaths)))
	}
	t.more(len(bots))
}

func (t *terminal) names(title string, bots []Bot, count func(Bot) int64) {
	if len(bots) == 0 {
		return
	}
	t.heading(title)
	var names []string
	for _, b := range wording.Head(bots, tableRows) {
		names = append(names, fmt.Sprintf("%s (%s)", b.Label(), wording.Comma(count(b))))
	}
	t.wrap("  ", strings.Join(names, ", "))
	t.more(len(bots))
}

func (t *terminal) heading(text string) {
	t.WriteByte('\n')
	t.wrap("", text)
}

func (t *terminal) more(rows int) {
	if rows > tableRows {
		fmt.Fprintf(t, "… and %d more, which --format html and json show.\n", rows-tableRows)
	}
}

// wholeRow gives a long first cell a line of its own, so that it can be copied whole.
func (t *terminal) wholeRow(widths []int, cells ...string) {
	if utf8.RuneCountInString(cells[0]) > -widths[0] {
		t.wrap("", cells[0])
		cells[0] = ""
	}
	t.row(widths, cells...)
}

// row writes cells, each cut or padded to its width. A negative width aligns left.
func (t *terminal) row(widths []int, cells ...string) {
	for i, cell := range cells {
		cell = printable.String(cell)
		if widths[i] < 0 {
			cell = fit([]rune(cell), -widths[i])
		}
		cells[i] = fmt.Sprintf("%*s", widths[i], cell)
	}
	t.WriteString(strings.TrimRight(strings.Join(cells, " "), " ") + "\n")
}

// fit shortens a text that is too long. A wide column keeps its end too, where paths often differ.
func fit(text []rune, width int) string {
	if len(text) <= width {
		return string(text)
	}
	tail := 0
	if width > wideColumn {
		tail = width / 3
	}
	return wording.CutOut(string(text), len(string(text[:width-tail-1])), len(string(text[:len(text)-tail])))
}

// wrap writes a paragraph, whose later lines are indented as far as the bullet.
func (t *terminal) wrap(bullet, text string) {
	line, gap := bullet, ""
	for word := range strings.FieldsSeq(printable.String(text)) {
		if gap != "" && utf8.RuneCountInString(line+gap+word) > tableWidth {
			t.WriteString(line + "\n")
			line, gap = strings.Repeat(" ", len(bullet)), ""
		}
		line, gap = line+gap+word, " "
	}
	t.WriteString(line + "\n")
}

// printableCode keeps the lines and the indentation of a piece of a Caddyfile.
func printableCode(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = printable.String(line)
	}
	return strings.Join(lines, "\n")
}
