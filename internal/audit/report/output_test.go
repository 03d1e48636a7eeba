package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// reportOf returns a report with text in every place that a log or a robots.txt can fill.
func reportOf(text string) *Report {
	top := []Count{{text, 1}}
	lists := TopLists{top, top, top}
	return &Report{
		Bots: []Bot{
			{Name: text, Kind: agent.Crawler, Operator: text, Violations: 1, TopLists: lists, TooSoon: &lists, UserAgents: []string{text}, Hosts: text},
			{Name: text, Kind: agent.Tool, DisallowedRequests: 1, PassedPaths: top},
			{Name: text, Kind: agent.Feed, Operator: text},
		},
		Rules:        []Rule{{Group: text, Rule: text}},
		Suspects:     []Suspect{{Address: text, UserAgent: text}},
		SkippedLines: []SkippedLine{{File: text, Cause: text}},
		Notes:        []string{text, text},
		Warnings:     []string{text},
		Browsers:     Browsers{DisallowedRequests: 1, TopRules: top},
		Advice:       []Advice{{Text: text}},
		Hosts:        text, Logs: text, Flags: text,
		Headline: text, Block: text, File: File{Own: []byte(text), Served: []byte(text)},
		Costs: []Cost{{Pattern: text, Reason: text, Bots: text, Senders: BySender{1}}}, Load: Load{Senders: BySender{1}},
		ProposedRules: []NewRule{{Rule: text, Evidence: "noindex"}}, SuggestedRules: []NewRule{{Rule: text, Examples: []string{text}}},
	}
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	testkit.Must(t, write(&b))
	return b.String()
}

func TestNoOutputHasControlCharacters(t *testing.T) {
	r := reportOf("\x1b]0;x\a\u009b2J\u202e\xff\r\x00")
	for name, write := range map[string]func(io.Writer) error{"table": r.WriteTable, "notes": r.WriteNotes, "csv": r.WriteCSV, "html": r.WriteHTML} {
		out := written(t, write)
		hidden := strings.ContainsFunc(out, func(c rune) bool { return c != '\n' && !unicode.IsPrint(c) })
		if hidden || !utf8.ValidString(out) || !strings.Contains(out, `\x1b]0;x`) {
			t.Errorf("%s: got %q", name, out)
		}
	}
}

func TestTableFitsItsWidth(t *testing.T) {
	r := reportOf(strings.Repeat("long ", 40))
	r.Headline, r.Block, r.SuggestedRules = "", "", nil // these are meant to be copied whole
	r.Bots[0].Requests, r.Bots[0].Violations, r.Bots[0].CrawlDelayBreaches = 99_999_999, 99_999_999, 999_999
	r.Bots[0].Traffic = &Traffic{ViolationShare: 1, DisallowedBytes: 999e9, FetchedRobotsTxt: true}
	for range tableRows + 1 {
		r.Bots = append(r.Bots, r.Bots[0])
	}
	out := written(t, r.WriteTable)
	for line := range strings.SplitSeq(out, "\n") {
		if utf8.RuneCountInString(line) > tableWidth {
			t.Errorf("too wide: %s", line)
		}
	}
	if !strings.Contains(out, "and 2 more") {
		t.Errorf("the rows left out are not counted:\n%s", out)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for text, want := range map[string]string{
		`=HYPERLINK("x")`: `'=HYPERLINK("x")`,
		"+1":              "'+1",
		"-1":              "'-1",
		"@SUM(A1); =1":    "'@SUM(A1);' =1",
		"\t=1":            `\t=1`,
		"/a;=1+1":         "/a;'=1+1",
		"/a?b=c,d-e":      "/a?b=c,d-e",
	} {
		rows, err := csv.NewReader(strings.NewReader(written(t, reportOf(text).WriteCSV))).ReadAll()
		testkit.Must(t, err)
		row := rows[1]
		if got := []string{row[0], row[2], row[12], row[13], row[14]}; fmt.Sprint(got) != fmt.Sprint([]string{want, want, want, want, want}) {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestSharesNeverRoundToAllOrNothing(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 0.004: "<1%", 0.5: "50%", 0.996: ">99%", 1: "100%"} {
		if got := (&Traffic{ViolationShare: share}).share(); got != want {
			t.Errorf("%v: got %s, want %s", share, got, want)
		}
	}
}

func TestNoCutSplitsAnEscape(t *testing.T) {
	for _, unit := range []string{"%20", "%E6%97%A5", "%f0%9f%99%82", `\x1b`, `\u202e`, "日"} {
		text := strings.Repeat(unit, 200)
		for limit := 20; limit < 60; limit++ {
			for _, cut := range []string{wording.Shorten(text, limit), fit([]rune(text), limit)} {
				if strings.ReplaceAll(cut, unit, "") != "…" || utf8.RuneCountInString(cut) > limit {
					t.Errorf("cut to %d: got %s", limit, cut)
				}
			}
		}
	}
}

func TestTableShowsNamesWhole(t *testing.T) {
	const name = "changedetection.com/bot.html"
	if out := written(t, reportOf(name).WriteTable); !strings.Contains(out, "ROBOTS.TXT\n"+name+"\n") {
		t.Errorf("got\n%s", out)
	}
}

func TestTheFileBindsEveryGroup(t *testing.T) {
	r := &Report{
		ProposedRules:  []NewRule{{Rule: "Disallow: /*/blame/", Evidence: "noindex"}},
		SuggestedRules: []NewRule{{Rule: "Disallow: /day/", Examples: []string{"/day/1?Disallow:/", "/day/2"}}, {Rule: "Disallow: /day/x"}},
	}
	for _, own := range []string{
		"", "<!DOCTYPE html><html>Not found</html>", "Sitemap: https://site.example/map.xml",
		"\uFEFFUser-agent: a\r\nCrawl-delay: 5\r\nDisallow:\r\n\r\nUser-agent: b\r\nAllow: /\r\n",
		"User-agent: a\rDisallow: /x\r", "User-agent: a\nDisallow: /x\r\nUser-agent: b\n",
		"User-agent: *\nDisallow: /*/blame/\n\nUser-agent: a\nDisallow: admin\n\nUser-agent: b\nCrawl-delay: 1",
	} {
		r.File.Own = []byte(own)
		text := written(t, r.WriteRobots)
		if findings := robotstxt.Repair([]byte(text)).Findings; len(findings) > 0 {
			t.Errorf("lint finds %v in\n%s", findings, text)
		}
		file, uncommented := robotstxt.Parse([]byte(text)), robotstxt.Parse([]byte(strings.ReplaceAll(text, "# Disallow", "Disallow")))
		for _, agent := range []string{"a", "b", "c"} {
			if file.Allowed(agent, "/lib/blame/a") || !file.Allowed(agent, "/day/x") || uncommented.Allowed(agent, "/day/3") || !uncommented.Allowed(agent, "/") {
				t.Errorf("%s gets the wrong rules in\n%s", agent, text)
			}
		}
		r.File.Own = []byte(text)
		if again := written(t, r.WriteRobots); again != text {
			t.Errorf("a second run changes\n%s\nto\n%s", text, again)
		}
	}
}

func TestTheButtonIsNeverPressedMoreThanShown(t *testing.T) {
	r := &Report{Browsers: Browsers{Pressed: 13}}
	if got := fmt.Sprint(r.BrowserFacts()); got != "[The button was pressed 13 times.]" {
		t.Errorf("got %s", got)
	}
}
