package robotstxt

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Repaired is a file after [Repair].
type Repaired struct {
	// Text is the repaired file. A file that needs no repair comes back byte for byte.
	Text []byte
	// HTML is set for a web page that stands in for the file. It is never repaired.
	HTML bool
	// Findings are in order of their lines, which are those of the original.
	Findings []Finding

	sourceLines []int
}

// SourceLine returns the line of the original that a line of Text came from.
func (r *Repaired) SourceLine(line int) int {
	if line < 1 || line > len(r.sourceLines) {
		return line
	}
	return r.sourceLines[line-1]
}

// Repair corrects the mistakes that crawlers cannot read but whose meaning is plain,
// and reports the doubtful lines that it leaves. Comments and line ends are kept,
// and repairing twice is the same as repairing once.
//
// Mistakes are left, and reported as [Unmended], where repairing them
// would newly shut one of the protected agents out of "/".
func Repair(data []byte, protected ...string) *Repaired {
	text, isUTF16 := decode(data)
	if isHTML(text) {
		return &Repaired{Text: data, HTML: true, Findings: []Finding{
			{Line: 1, Level: Doubt, Message: "this is an HTML page, not a robots.txt, so it has no rules"},
		}}
	}
	full := rewrite(text, splitAndTrim)
	if isUTF16 {
		full.Findings = slices.Insert(full.Findings, 0,
			Finding{Line: 1, Level: Mended, Message: "the file is saved as UTF-16, and crawlers read only UTF-8"})
	}

	r := full
	unsafeBecause := whyUnsafe(full, data, protected)
	if unsafeBecause != "" {
		// Add only the missing slashes: that can neither move a rule to another group nor disallow "/".
		r = &Repaired{Text: data}
		if !isUTF16 && len(data) <= MaxSize/2 {
			r = rewrite(text, noSplit)
		}
		repaired := map[Finding]bool{}
		for _, f := range r.Findings {
			repaired[f] = true
		}
		for _, f := range full.Findings {
			if !repaired[f] {
				r.Findings = append(r.Findings, Finding{f.Line, Unmended, f.Message + "; left as it is, " + unsafeBecause})
			}
		}
	}
	for _, f := range lint(full.Text) {
		f.Line = full.SourceLine(f.Line)
		r.Findings = append(r.Findings, f)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return a.Line - b.Line })
	return r
}

// whyUnsafe says why the repaired text must not replace the original, or returns "".
func whyUnsafe(repaired *Repaired, original []byte, protected []string) string {
	if len(repaired.Findings) == 0 {
		return ""
	}
	if max(len(repaired.Text), len(original)) > MaxSize {
		return "because the file is too large"
	}
	before, after := Parse(original), Parse(repaired.Text)
	for _, agent := range protected {
		if newlyDisallowsRoot(before, after, agent) {
			return fmt.Sprintf("because repairing the file would shut %s out of the whole site", agent)
		}
	}
	return ""
}

// newlyDisallowsRoot reports whether a change disallows "/" to agent, by this package's matching or by Google's.
func newlyDisallowsRoot(before, after *File, agent string) bool {
	byMatch := before.Allowed(agent, "/") && !after.Allowed(agent, "/")
	byGoogle := !before.MatchLikeGoogle(agent, "/").Disallow && after.MatchLikeGoogle(agent, "/").Disallow
	return byMatch || byGoogle
}

func decode(data []byte) (text string, isUTF16 bool) {
	if !bytes.HasPrefix(data, []byte{0xFF, 0xFE}) && !bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		return string(data), false
	}
	// The decoder cannot fail: it replaces what it cannot read.
	data, _, _ = transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	return string(data), true
}

var pageTag = regexp.MustCompile(`(?i)<(!doctype|html|head|body)\b`)

// isHTML tells a page from a robots.txt that a stray comment or a PHP warning precedes.
func isHTML(text string) bool {
	if !strings.HasPrefix(strings.TrimLeftFunc(text, isBlank), "<") {
		return false
	}
	return pageTag.MatchString(text[:min(len(text), 4<<10)]) || len(Parse([]byte(text)).runs) == 0
}

// rewrite repairs the lines that have mistakes. The split function turns
// the text before a line's comment into directives, and says what it changed.
func rewrite(text string, split func(code string) (directives, mistakes []string)) *Repaired {
	r, copied, eol := new(Repaired), 0, lineEnd(text)
	for l := range lines(text) {
		code, comment := cutComment(l.text)
		directives, mistakes := split(code)
		var pathMistakes []string
		for i, directive := range directives {
			r.sourceLines = append(r.sourceLines, l.number)
			d := readLine(directive)
			if !d.isRule() || !lacksSlash(d.value) || len(directive) >= maxLine {
				continue
			}
			at := strings.LastIndex(directive, d.value)
			directives[i] = directive[:at] + "/" + directive[at:]
			pathMistakes = append(pathMistakes,
				fmt.Sprintf("the path %s lacks its leading slash; %s", quote(d.value), describeResult(directives[i:i+1])))
		}
		for _, mistake := range mistakes {
			r.Findings = append(r.Findings, Finding{l.number, Mended, mistake + "; " + describeResult(directives)})
		}
		for _, mistake := range pathMistakes {
			r.Findings = append(r.Findings, Finding{l.number, Mended, mistake})
		}
		if len(mistakes)+len(pathMistakes) > 0 {
			r.Text = append(r.Text, text[copied:l.offset]+strings.Join(directives, eol)+comment...)
			copied = l.offset + len(l.text)
		}
	}
	r.Text = append(r.Text, text[copied:]...)
	return r
}

// describeResult shows the lines that a repair gives, or the first few of them.
func describeResult(directives []string) string {
	const limit = 5
	var shown []string
	for _, directive := range directives[:min(len(directives), limit)] {
		shown = append(shown, quote(strings.Trim(directive, spaces)))
	}
	if len(directives) == 1 {
		return "the correct line is " + shown[0]
	}
	if len(directives) > limit {
		shown = append(shown, fmt.Sprintf("and %d more", len(directives)-limit))
	}
	return "the correct lines are " + strings.Join(shown, ", ")
}

// noSplit is the split function that changes nothing.
func noSplit(code string) (directives, mistakes []string) { return []string{code}, nil }

// splitAndTrim gives each directive its own line, and removes Unicode spaces.
func splitAndTrim(code string) (directives, mistakes []string) {
	trimmed := false
	for _, directive := range splitDirectives(code) {
		plain := trimUnicodeSpaces(directive)
		trimmed = trimmed || plain != directive
		directives = append(directives, plain)
	}
	if len(directives) > 1 {
		mistakes = append(mistakes, fmt.Sprintf("%d directives stand on one line, and crawlers read only the first", len(directives)))
	}
	if trimmed {
		mistakes = append(mistakes, "a no-break or zero-width space hides the directive from crawlers")
	}
	return directives, mistakes
}

const blanks = `[\s\p{Zs}\x{200B}\x{200E}\x{200F}\x{2060}\x{FEFF}]`

func isBlank(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\u200B\u200E\u200F\u2060\uFEFF", r)
}

// trimUnicodeSpaces removes from around a directive's key and value the spaces that crawlers take for text.
func trimUnicodeSpaces(directive string) string {
	name, value, hasColon := strings.Cut(directive, ":")
	plainName, plainValue := strings.TrimFunc(name, isBlank), strings.TrimFunc(value, isBlank)
	isPlain := plainName == strings.Trim(name, spaces) && plainValue == strings.Trim(value, spaces)
	if isPlain || !hasColon || keyOf(plainName) == keyUnknown {
		return directive
	}
	if plainValue != "" && !strings.HasPrefix(value, plainValue) {
		plainValue = " " + plainValue
	}
	return plainName + ":" + plainValue
}

var (
	directiveKey = regexp.MustCompile(`(?i)(user-agent|disallow|allow|sitemap|crawl-delay)` + blanks + `*:`)
	// spaceThenValue follows a key that cannot be part of a path, since no URL holds a space.
	spaceThenValue = regexp.MustCompile(`^` + blanks + `+[^\s]`)
	// unspacedDirective is a key in its usual spelling, with a value that fits it.
	unspacedDirective = regexp.MustCompile(`^((Allow|[Dd]isallow):/|User-[Aa]gent:\*|Sitemap:https?://|Crawl-[Dd]elay:\d)`)
)

// splitDirectives cuts a line before each further directive.
// It leaves paths such as /wiki/Sitemap:Index that only look like one.
func splitDirectives(code string) []string {
	name, _, _ := strings.Cut(code, ":")
	current := keyOf(strings.TrimFunc(name, isBlank))
	if current == keyUnknown || strings.Count(code, ":") < 2 {
		return []string{code}
	}
	var directives []string
	start := 0
	for _, m := range directiveKey.FindAllStringSubmatchIndex(code, -1) {
		if m[0] <= len(name) {
			continue
		}
		before := strings.TrimRightFunc(code[start:m[0]], isBlank)
		followsSpace := start+len(before) < m[0]
		followsNoPath := current == keyAgent || current == keyDelay
		looksLikeDirective := spaceThenValue.MatchString(code[m[1]:]) || unspacedDirective.MatchString(code[m[0]:])
		if followsSpace || followsNoPath || looksLikeDirective {
			directives = append(directives, before)
			start, current = m[0], keyOf(code[m[2]:m[3]])
		}
	}
	return append(directives, code[start:])
}

var (
	// relativePath starts with a folder's name, or a file's with an ending that no host name has.
	relativePath = regexp.MustCompile(`^([\pL\pN_][\pL\pN\pM_%*-]*|` +
		`[\pL\pN_][\pL\pN\pM_%*.-]*\.(?i:php\d?|s?html?|as[phm]x?|jsp|cfm|cgi|txt|xml|json|pdf|js|css|png|jpe?g|gif|svg|docx?|xlsx?|csv)\*?)` +
		`(\$?$|[/?]\S*$)`)
	// notAPath is what owners write when they mean "everything" or "nothing".
	notAPath = regexp.MustCompile(`(?i)^(all|everything|none|nothing|null|no|yes)$`)
)

func lacksSlash(value string) bool {
	return value != "" && value[0] != '/' && relativePath.MatchString(value) && !notAPath.MatchString(value)
}
