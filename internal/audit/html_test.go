package audit

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit/browsertest"
)

// A tab shows reports in Chromium.
type tab struct {
	ctx           context.Context
	url           string
	page          atomic.Pointer[string]
	strayRequests atomic.Int32
}

func newTab(t *testing.T) *tab {
	t.Helper()
	b := &tab{ctx: browsertest.Chromium(t)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			b.strayRequests.Add(1)
		}
		w.Header().Set("Cache-Control", "no-store")
		_, _ = io.WriteString(w, *b.page.Load())
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *tab) open(t *testing.T, r *report.Report, width int64) {
	t.Helper()
	b.page.Store(new(written(t, r.WriteHTML)))
	testkit.Must(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 900), chromedp.Navigate(b.url)))
}

func (b *tab) expect(t *testing.T, expression, want string) {
	t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil || got != want {
		t.Errorf("%s\ngot %q, %v; want %q", expression, got, err, want)
	}
}

func each(selector, value string) string {
	return `[...document.querySelectorAll("` + selector + `")].map(e => ` + value + `)`
}

func first(selector string) string { return `document.querySelector("` + selector + `")` }

// reportOf returns a report with text from a log in its title, its tables and its lists.
func reportOf(text string) *report.Report {
	top := []report.Count{count(text, 1)}
	return &report.Report{
		Bots:           []report.Bot{{Name: text, Operator: text, Kind: agent.Crawler, Violations: 1, TopLists: report.TopLists{TopPaths: top}, UserAgents: []string{text}}},
		Rules:          []report.Rule{{Group: text, Rule: text}},
		SuggestedRules: []report.NewRule{{Rule: text, Examples: []string{text}}},
		Advice:         []report.Advice{{Text: text}},
		Notes:          []string{text}, Headline: text, Hosts: text, Logs: text, Flags: text,
	}
}

// reportOfBots returns a report on n bots with made-up names.
func reportOfBots(t *testing.T, n int) *report.Report {
	t.Helper()
	hits := times(n, hit{uri: "/search"}, func(i int, h *hit) { h.agent = fmt.Sprintf("Made%dBot/1.0 (+https://made.example/)", i) })
	return run(t, auditOf(against(robotsText)), logOf(hits, hit.access))
}

func TestPageInChromium(t *testing.T) {
	b := newTab(t)
	ctx, open, expect := b.ctx, b.open, b.expect
	bots := run(t, auditOf(against(robotsText)), logOf(slices.Concat(
		slices.Repeat([]hit{{agent: python, uri: "/search"}}, 1000),
		slices.Repeat([]hit{{agent: googlebot, uri: "/private/"}}, 20),
		slices.Repeat([]hit{{agent: gptBot, uri: "/private/"}}, 3),
	), hit.combined))

	t.Run("sorting", func(t *testing.T) {
		open(t, bots, 1200)
		for _, step := range []struct{ column, want string }{
			{"2", "ascending,GPTBot,Googlebot,python-requests"}, // by number, not by text
			{"2", "descending,python-requests,Googlebot,GPTBot"},
			{"1", "ascending,Googlebot,GPTBot,python-requests"},
		} {
			testkit.Must(t, chromedp.Do(ctx, chromedp.Click("#offenders thead th:nth-child("+step.column+") button")))
			expect(t, each("#offenders [aria-sort], #offenders tbody th", "e.ariaSort ?? e.textContent"), step.want)
		}
	})

	t.Run("a family sorts by its pattern alone", func(t *testing.T) {
		r := reportOf("a")
		r.Costs = []report.Cost{{Pattern: "/a", Reason: "z"}, {Pattern: "/ab", Reason: "a"}}
		open(t, r, 1200)
		testkit.Must(t, chromedp.Do(ctx, chromedp.Click("#families thead th button")))
		expect(t, each("#families tbody code", "e.textContent"), "/a,/ab")
	})

	t.Run("a bot's link opens its details", func(t *testing.T) {
		open(t, bots, 1200)
		testkit.Must(t, chromedp.Do(ctx, chromedp.Click(`#offenders a[href="#bot-2"]`), chromedp.WaitVisible("details[open] #bot-2")))
		expect(t, each("#details details", "e.open"), "false,false,true")
	})

	t.Run("log text stays text", func(t *testing.T) {
		const hostile = `"'></code></script><script>document.title='run'</script><img src=/stray onerror=alert(1)>`
		open(t, reportOf(hostile), 1200)
		expect(t, `[document.title, document.scripts.length, document.images.length]`, "robots.txt audit of "+hostile+",1,0")
		expect(t, each("#offenders tbody th", "e.textContent"), hostile)
	})

	t.Run("long text does not widen a phone's page", func(t *testing.T) {
		open(t, reportOf(strings.Repeat("w", maxValue)), 360)
		expect(t, `document.documentElement.scrollWidth <= innerWidth`, "true")
	})

	t.Run("nothing is fetched", func(t *testing.T) {
		open(t, bots, 1200)
		expect(t, `performance.getEntriesByType("resource").length`, "0")
		expect(t, each("[src], [href]:not([href^='#'])", "e.src ?? e.href"), "data:,")
		if n := b.strayRequests.Load(); n != 0 {
			t.Errorf("the server got %d other requests", n)
		}
	})
}

func TestPageAsAnOperatorUsesIt(t *testing.T) {
	b := newTab(t)
	const day = 24 * time.Hour
	hourly := func(i int, h *hit) { h.at += time.Duration(i) * time.Minute }

	t.Run("it shows when each bot offended", func(t *testing.T) {
		var hits []hit
		for i, agent := range []string{gptBot, googlebot, python} {
			hits = append(hits, hit{agent: agent, uri: "/"}, hit{agent: agent, uri: "/", at: 30 * day})
			hits = append(hits, times(60-i, hit{agent: agent, uri: "/search", at: time.Duration(5*i+5) * day}, hourly)...)
		}
		b.open(t, run(t, auditOf(against(robotsText)), logOf(hits, hit.combined)), 1200)
		b.expect(t, each(".series > :first-child", "e.innerText"), "All highest 60, from 2026-03-07 00:00,GPTBot highest 60, from 2026-03-07 00:00,"+
			"Googlebot highest 59, from 2026-03-12 00:00,python-requests highest 58, from 2026-03-17 00:00")
		b.expect(t, each(".series .bars", "[...e.children].findIndex(bar => bar.offsetHeight > 0)"), "5,5,10,15")
		b.expect(t, each("#timeline tbody tr:last-child td", "e.textContent"), "2026-03-17 00:00,58,python-requests (58)")
		b.expect(t, first("#bot-1 dd")+".firstChild.data", "2026-03-12 12:00 to 2026-03-12 12:58 ")
	})

	t.Run("the first screen says why the site is slow, and what to do", func(t *testing.T) {
		r := run(t, auditOf(marking(t, withoutFile())), logOf(flood(scraper), hit.access))
		b.open(t, r, 1200)
		b.expect(t, each(".families li:first-child code, #paste code", "e.getBoundingClientRect().bottom < innerHeight && e.textContent"),
			"/repo/blame/,Disallow: /repo/blame/*/,robots_enforce {\n    file /etc/caddy/robots.txt\n    challenge\n    capacity\n}")
		b.expect(t, each(".stacks .sender-1", "e.offsetHeight > 50"), strings.Repeat("true,", 6)+"true")
		b.open(t, r, 360)
		b.expect(t, each(".scroll, section, html", "e.scrollWidth > e.clientWidth")+".includes(true)", "false")
	})

	t.Run("it says what it is about, and who an unknown bot is", func(t *testing.T) {
		config := against(robotsText)
		config.Flags = "--robots robots.txt"
		const agent = "Odd Thing/1.0 (+https://odd.example/)"
		b.open(t, run(t, auditOf(config), hit{agent: agent, uri: "/search"}.access()), 1200)
		b.expect(t, each("h1 bdi, header code, #bot-0 code", "e.textContent"),
			"example.com,log1,--robots robots.txt,example.com,"+agent+",spare `Odd Thing`")
		b.expect(t, each("#offenders thead th", first("#offenders p")+".textContent.includes(e.textContent)")+".filter(named => !named).length", "1") // Bot
	})

	t.Run("it prints whole on A4", func(t *testing.T) {
		pdftotext := testkit.Program(t, "pdftotext")
		b.open(t, reportOfBots(t, 19), 1200)
		pdf, err := chromedp.Run(b.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4)))
		testkit.Must(t, err)
		cmd := exec.Command(pdftotext, "-", "-")
		cmd.Stdin = bytes.NewReader(pdf)
		text, err := cmd.Output()
		testkit.Must(t, err)
		// The last column of the table, a part of each bot's details, and a heading of "The numbers".
		for part, want := range map[string]int{"never": 19, "Top addresses": 19, "Most by": 0} {
			if n := bytes.Count(text, []byte(part)); n != want {
				t.Errorf("%q is printed %d times, want %d:\n%s", part, n, want, text)
			}
		}
	})

	t.Run("a phone shows every column", func(t *testing.T) {
		b.open(t, reportOfBots(t, 19), 390)
		b.expect(t, each("#offenders tbody tr:first-child > *", "e.offsetWidth > 0 && e.getBoundingClientRect().right <= innerWidth"),
			strings.Repeat("true,", 8)+"true")
		b.expect(t, each(".scroll, html", "e.scrollWidth > e.clientWidth")+".includes(true)", "false")
	})

	t.Run("many bots can be got around", func(t *testing.T) {
		b.open(t, reportOfBots(t, 594), 1200)
		b.expect(t, first("#rules")+".offsetTop < 3 * innerHeight", "true")
		b.expect(t, each("nav a", "document.querySelector(e.hash).id"), "families,timeline,offenders,rules,file,notes,details")
		b.expect(t, first("#offenders .rows")+".textContent", "594")
		testkit.Must(t, chromedp.Do(b.ctx, chromedp.SendKeys("#offenders input", "made59")))
		b.expect(t, first("#offenders .rows")+".textContent", "5 of 594")
		b.expect(t, each("#offenders tbody tr", "e.offsetHeight")+".filter(height => height > 0).length", "5")
	})

	t.Run("a sort shows its first rows", func(t *testing.T) {
		b.open(t, reportOfBots(t, 100), 1200)
		b.expect(t, "("+first("#offenders .scroll")+".scrollTop = 500, "+first("#offenders .scroll")+".scrollTop)", "500")
		b.expect(t, "("+first("#offenders thead button")+".click(), "+first("#offenders .scroll")+".scrollTop)", "0")
	})

	t.Run("the heading does not cover a focused link", func(t *testing.T) {
		b.open(t, reportOfBots(t, 100), 1200)
		b.expect(t, `(() => {
			const links = document.querySelectorAll("#offenders tbody a"), heading = document.querySelector("#offenders thead th");
			return [...links].reverse().every(link => (link.focus(), link.getBoundingClientRect().top >= heading.getBoundingClientRect().bottom));
		})()`, "true")
	})

	t.Run("other scripts are readable and distinct", func(t *testing.T) {
		folder := "/private/" + strings.Repeat("日本語の資料", 10)
		hits := times(3, hit{agent: "زاحف/1.0 (+https://bot.example/)", uri: (&url.URL{Path: folder}).EscapedPath()}, ownPath)
		r := run(t, auditOf(against(robotsText)), logOf(hits, hit.access))
		r.Bots[0].Name = "زاحف"
		b.open(t, r, 1200)
		b.expect(t, each("#details .lists > :nth-child(2) code", "e.textContent"), folder+"0,"+folder+"1,"+folder+"2")
		b.expect(t, first("#details summary bdi")+".getBoundingClientRect().right <= "+first("#details summary small")+".getBoundingClientRect().left", "true")
	})

	t.Run("the file shows hits and changes", func(t *testing.T) {
		config := predicting(t, policy.Config{Trap: "/trap/"}, engine.Options{}, "User-agent: * Disallow: /a\nDisallow: b/\nCrawl-delay: 5\n")
		hits := append(times(5, hit{agent: gptBot, uri: "/"}), hit{agent: python, uri: "/b/", addr: "192.0.2.2"}, hit{agent: firefox, uri: "/trap/", addr: "192.0.2.3"})
		hits = append(hits, times(2, hit{agent: firefox, uri: "/a", addr: "192.0.2.4"})...)
		b.open(t, run(t, auditOf(config), logOf(hits, hit.access)), 1200)
		b.expect(t, each("#file tbody tr", `[...e.cells].map(cell => cell.textContent).join("|")`),
			"||1|1|User-agent: * repaired,1|1|2||Disallow: /trap/ added,|2|3|1|Disallow: /a repaired,1||4|2|Disallow: /b/ repaired,2||5|3|Crawl-delay: 5")
		b.expect(t, each("#offenders tbody th", "e.textContent"), "python-requests,GPTBot") // and not the person at the trap
		b.expect(t, first("#through")+`.textContent.includes("The trap or a ban applied to 1 request")`, "true")
	})

	t.Run("a cut-off archive is the first thing said", func(t *testing.T) {
		var archive bytes.Buffer
		w := gzip.NewWriter(&archive)
		_, err := io.WriteString(w, hit{agent: gptBot, uri: "/search"}.combined())
		testkit.Must(t, err)
		testkit.Must(t, w.Flush())
		b.open(t, run(t, auditOf(against(robotsText)), archive.String()), 1200)
		b.expect(t, each(".warning", `e.offsetTop < 150 && e.textContent.includes("log1 cannot be unpacked")`), "true")
	})
}
