package robotstxt_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

const all = "User-agent: *\n"

func linesAt(r *robotstxt.Repaired, level robotstxt.Level) (lines []int) {
	for _, f := range r.Findings {
		if f.Level == level {
			lines = append(lines, f.Line)
		}
	}
	return lines
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestRepairCorrects(t *testing.T) {
	for _, c := range []struct {
		text, want string
		line       int
	}{
		{utf16(all+"Disallow: /é\r\n", unicode.LittleEndian), all + "Disallow: /é\r\n", 1},
		{utf16(all, unicode.BigEndian), all, 1},
		{"User-agent: * Disallow: /a Allow: /a/b # why", all + "Disallow: /a\nAllow: /a/b # why", 1},
		{"User-agent:*Disallow:/a", "User-agent:*\nDisallow:/a", 1},
		{"User-agent: *\r\nDisallow: /a/Allow: /a/b\r\n", "User-agent: *\r\nDisallow: /a/\r\nAllow: /a/b\r\n", 2},
		{all + "Disallow:/aDisallow:/bSitemap:https://a/s", all + "Disallow:/a\nDisallow:/b\nSitemap:https://a/s", 2},
		{all + "  disallow :  blog/x/  # old\n", all + "  disallow :  /blog/x/  # old\n", 2},
		{all + "Disallow: login.php?a=b", all + "Disallow: /login.php?a=b", 2},
		{all + "Allow: w", all + "Allow: /w", 2},
		{"\uFEFF" + all + "\u200BDisallow\u00A0:\u00A0/a\u200E", "\uFEFF" + all + "Disallow: /a", 2},
		{all + "Disallow: /a\n\uFEFFUser-agent: b", all + "Disallow: /a\nUser-agent: b", 3},
	} {
		r := robotstxt.Repair([]byte(c.text), "Googlebot")
		if lines := slices.Compact(linesAt(r, robotstxt.Mended)); string(r.Text) != c.want || !slices.Equal(lines, []int{c.line}) {
			t.Errorf("%q became %q, repaired on lines %v", c.text, r.Text, lines)
		}
	}
}

func TestRepairLeavesCleanFilesAlone(t *testing.T) {
	for _, text := range []string{
		"",
		"\uFEFF# note: Disallow: /a Allow: /b\r\n\r\nUSER-AGENT : *\r\n\tDISALLOW :/a  \r\n",
		all + "Disallow: /wiki/Sitemap:Index\nDisallow: /shallow:/end\nDisallow: /wiki/User-agent:Foo\nDisallow: /*?allow:all",
		all + "Disallow: *.gif$\nDisallow: /a,b\nDisallow: /*;*\nDisallow: /a\u00A0b\nDisallow:\nCrawl-delay: 0.5",
		"User-agent: Sogou web spider\nUser-agent: Foo/1.0 (compatible; bar)\nAllow: /\nSitemap: https://a/b",
		"User-agent: a\nDisallow: /a\nUser-agent: b\nCrawl-delay: 5\n",
		"User-agent: Googlebot\nCrawl-delay: 0\nDisallow: /a",
		all + "Content-Signal: search=yes,ai-train=no,use=reference\ncontent-signal: /blog/ ai-input=yes, new-use=no # why",
		all + "Content-Usage: train-ai=n\nContent-Usage: /open/\ttrain-ai=y, search=y\nContent-Usage: /undecided/",
		"License: https://example.com/license.xml",
		// No query can make any of these Allow rules open a disallowed URL.
		all + "Disallow: /a/\nAllow: /a/b/*\nAllow: /b/*.css\nAllow: /a/c?*page=",
		all + "Disallow: /a/longer/rule/\nDisallow: /b$\nAllow: /*.css",
		all + "Disallow: /a/\nUser-agent: b\nAllow: /*.css",
	} {
		if r := robotstxt.Repair([]byte(text)); string(r.Text) != text || len(r.Findings) > 0 {
			t.Errorf("%q became %q, with findings %v", text, r.Text, r.Findings)
		}
	}
}

func TestRepairOnlyReports(t *testing.T) {
	const doubt, note = robotstxt.Doubt, robotstxt.Note
	for _, c := range []struct {
		text  string
		line  int
		level robotstxt.Level
		says  string
	}{
		{all + "Disallow: https://example.com/a", 2, doubt, "full URL"},
		{all + "Disallow: shop.example.com/a", 2, doubt, "host name"},
		{all + "Allow: .js", 2, doubt, `"/*.js"`},
		{all + "Disallow: ?sid=", 2, doubt, `"/*?sid="`},
		{all + "Disallow: sid=1", 2, doubt, "matches nothing"},
		{all + "Disallow: none", 2, doubt, "matches nothing"},
		{all + "Disallow: “/a”", 2, doubt, "matches nothing"},
		{all + "Disallow: /a /b", 2, doubt, "several paths"},
		{all + "Disallow: /a,/b", 2, doubt, "several paths"},
		{all + "Disallow: /my files", 2, doubt, "%20"},
		{"User-agent: a, b", 1, doubt, "several agents"},
		{"User-agent: Googlebot bingbot", 1, doubt, "several agents"},
		{"User-agent: *bot*", 1, doubt, "names no crawler"},
		{"Disallow: /a\n" + all, 1, doubt, "before any User-agent"},
		{all + "Crawl-delay: 1\nUser-agent: b\nDisallow: /", 1, doubt, "has no rules"},
		{all + "Crawl-delay: 5000", 2, doubt, "milliseconds"},
		{all + "Crawl-delay: 0,5", 2, doubt, "not a number"},
		{all + "Crawl-delay: inf", 2, doubt, "not a number"},
		{all + "Crawl-delay: +Infinity", 2, doubt, "not a number"},
		{all + "Crawl-delay: 0x1p2", 2, doubt, "not a number"},
		{"User-agent: a\nUser-agent: googlebot-image\nCrawl-delay: 5", 3, doubt, "429"},
		{all + "Content-Signal:", 2, doubt, "not a list"},
		{all + "Content-Signal: search=yes ai-train=no", 2, doubt, "not a list"},
		{all + "Content-Signal: ai-train", 2, doubt, "not a list"},
		{all + "Content-Signal: ai-train=n", 2, doubt, "yes or no"},
		{all + "Content-Signal: train-ai=no", 2, doubt, `write "ai-train"`},
		{all + "Content-Usage: /a train-ai=no", 2, doubt, "y or n"},
		{"License: /license.xml", 1, doubt, "full URL"},
		{"License: CC BY 4.0", 1, doubt, "full URL"},
		{all + "Disallow: /caf\xE9", 2, doubt, "not UTF-8"},
		{"U\x00s\x00e\x00r\x00", 1, doubt, "UTF-8"},
		{all + "Disallop: /a", 2, doubt, "unknown directive"},
		{all + "keep out of here", 2, doubt, "not a directive"},
		{all + "Disallow: /" + strings.Repeat("a", 20_000), 2, doubt, "cut"},
		{all + "#" + strings.Repeat("a", robotstxt.MaxSize) + "\nDisallow: /", 2, doubt, "500 KiB"},
		{"\n<!DOCTYPE html>\n" + all + "Disallow: a", 1, doubt, "HTML"},
		{"<h1>Not found</h1>", 1, doubt, "HTML"},
		{"<!-- built today -->\n" + all, 1, doubt, "not a directive"},
		{all + "Disallow: /*/*/blame/\nAllow: /*/*/issues?page=", 3, doubt, `"/x/x/blame/?x=/x/issues?page="`},
		{all + "Disallow: /api/\nAllow: /api/*/public", 3, doubt, `past "Disallow: /api/" with a URL such as "/api/x?x=/public"`},
		{all + "Disallow: /\nAllow: /*.css$", 3, doubt, `"/x?x=.css"`},
		{all + "Disallow: /*?s=\nAllow: /feed/*.xml", 3, doubt, `"/feed/x?s=&x=.xml"`},
		{all + "Noindex: /a", 2, note, "not enforced"},
		{all + "Disallow: /a\nDisallow: /a", 3, note, "never decides"},
		{all + "Disallow: /a\nAllow: /a*", 2, note, "never decides"},
		{all + "Disallow: /robots.txt", 2, note, "always allowed"},
	} {
		r := robotstxt.Repair([]byte(c.text))
		if string(r.Text) != c.text || len(r.Findings) != 1 ||
			r.Findings[0].Line != c.line || r.Findings[0].Level != c.level || !strings.Contains(r.Findings[0].Message, c.says) {
			t.Errorf("%.60q: findings %v, want a %v on line %d that says %s", c.text, r.Findings, c.level, c.line, c.says)
		}
	}
}

func TestOnlyTheFirstLeakyAllowIsADoubt(t *testing.T) {
	r := robotstxt.Repair([]byte(all + "Disallow: /core/\nAllow: /core/*.css$\nAllow: /core/*.js$"))
	if !slices.Equal(linesAt(r, robotstxt.Doubt), []int{3}) || !slices.Equal(linesAt(r, robotstxt.Note), []int{4}) {
		t.Errorf("findings %v", r.Findings)
	}
}

// Every Allow meets every Disallow here, and none leaks.
func BenchmarkRepairOfManyWildcards(b *testing.B) {
	text := []byte(all)
	for i := 0; len(text) < robotstxt.MaxSize-100; i++ {
		text = fmt.Appendf(text, "Disallow: /*a%d$\nAllow: /*bbbbbb%d\n", i, i)
	}
	for b.Loop() {
		robotstxt.Repair(text)
	}
}

func TestARepairShowsItsResult(t *testing.T) {
	for text, want := range map[string]string{
		"  Disallow: a/ # old":          `the correct line is "Disallow: /a/"`,
		"Disallow:\u00A0/a":             `the correct line is "Disallow: /a"`,
		"Disallow: /a Allow: b":         `the correct lines are "Disallow: /a", "Allow: /b"`,
		strings.Repeat("Allow: /a ", 7): `"Allow: /a", and 2 more`,
	} {
		if found := robotstxt.Repair([]byte(all + text)).Findings; len(found) == 0 || !strings.HasSuffix(found[0].Message, want) {
			t.Errorf("%q: findings %v, want the first to end in %s", text, found, want)
		}
	}
}

func TestRepairNeverShutsGoogleOutThroughAGroupWithoutRules(t *testing.T) {
	text := []byte(all + "Crawl-delay: 5\nUser-agent: GPTBot Disallow: /")
	if rule := robotstxt.Parse(robotstxt.Repair(text).Text).MatchLikeGoogle("Googlebot", "/"); rule.Line != 4 || !rule.Disallow {
		t.Errorf("once it is repaired, Google goes by %+v", rule)
	}
	if r := robotstxt.Repair(text, "Googlebot"); !bytes.Equal(r.Text, text) {
		t.Errorf("it became %q", r.Text)
	}
}

func TestLevelStringOfABadValue(t *testing.T) {
	if got := robotstxt.Level(9).String(); got != "Level(9)" {
		t.Error(got)
	}
}

func TestFindingsNameLinesOfTheOriginal(t *testing.T) {
	r := robotstxt.Repair([]byte("User-agent: * Disallow: /a Disallow: /b\nAllow: .js"))
	if lines := linesAt(r, robotstxt.Doubt); !slices.Equal(lines, []int{2}) || r.SourceLine(3) != 1 {
		t.Errorf("doubts on lines %v, and line 3 comes from %d", lines, r.SourceLine(3))
	}
}

func TestRepairNeverShutsAProtectedAgentOut(t *testing.T) {
	for text, want := range map[string]string{
		"User-agent: * Disallow: /":                         "User-agent: * Disallow: /",
		all + "Disallow: a/\nDisallow:\u00A0/":              all + "Disallow: /a/\nDisallow:\u00A0/",
		utf16(all+"Disallow: /", unicode.LittleEndian):      utf16(all+"Disallow: /", unicode.LittleEndian),
		all + "Disallow: /a\nDisallow: / User-agent: Other": all + "Disallow: /a\nDisallow: / User-agent: Other",
	} {
		r := robotstxt.Repair([]byte(text), "Googlebot")
		if string(r.Text) != want || len(linesAt(r, robotstxt.Unmended)) != 1 {
			t.Errorf("%q became %q, with findings %v", text, r.Text, r.Findings)
		}
		if robotstxt.Parse(robotstxt.Repair([]byte(text)).Text).Allowed("Googlebot", "/") {
			t.Errorf("%q is not repaired when nobody is protected", text)
		}
	}
}

func checkRepair(t *testing.T, data []byte) {
	t.Helper()
	once := robotstxt.Repair(data, "Googlebot")
	if twice := robotstxt.Repair(once.Text, "Googlebot"); !bytes.Equal(once.Text, twice.Text) {
		t.Fatalf("%q became %q, and then %q", data, once.Text, twice.Text)
	}
	if changed, repaired := !bytes.Equal(once.Text, data), len(linesAt(once, robotstxt.Mended)) > 0; changed != repaired {
		t.Fatalf("%q: changed is %v, but repaired is %v", data, changed, repaired)
	}
	if robotstxt.Parse(data).Allowed("Googlebot", "/") && !robotstxt.Parse(once.Text).Allowed("Googlebot", "/") {
		t.Fatalf("%q: the repair shuts Googlebot out", data)
	}
}

func TestRepairProperties(t *testing.T) {
	random := testkit.NewRandom(2)
	for range 20_000 {
		checkRepair(t, []byte(random.Text(14,
			"User-agent:", "Disallow:", "Allow:", "allow", "Sitemap:", "Crawl-delay:", ":", "*", "/", "a", "b.php", "Googlebot",
			" ", " ", "\u00A0", "\u200B", "\uFEFF", "\n", "\n", "\r", "#", "<")))
	}
}

func FuzzRepair(f *testing.F) {
	f.Add([]byte("User-agent: * Disallow: a/Allow:\u00A0/b # c\r\n"))
	f.Add([]byte(utf16(all+"Disallow: /", unicode.LittleEndian)))
	f.Fuzz(checkRepair)
}
