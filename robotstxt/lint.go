package robotstxt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// Finding is something that a file's owner should know about one of its lines.
type Finding struct {
	Line    int
	Level   Level
	Message string
}

// Level says what sort of finding it is.
type Level uint8

// The levels of a finding.
const (
	Note     Level = iota // the line has no effect, or repeats a doubt that another line has
	Doubt                 // the line probably does not do what its writer meant
	Mended                // a mistake that is repaired
	Unmended              // a mistake that could be repaired, but is not
)

var levelNames = []string{Note: "note", Doubt: "doubt", Mended: "mended", Unmended: "unmended"}

func (l Level) String() string {
	if int(l) < len(levelNames) {
		return levelNames[l]
	}
	return fmt.Sprintf("Level(%d)", l)
}

// linter collects the doubts and notes on a text.
type linter []Finding

func (findings *linter) add(line int, level Level, message string) {
	*findings = append(*findings, Finding{line, level, message})
}

func lint(data []byte) []Finding {
	var findings linter
	text, inGroup, lastLine := string(data), false, 0
	if strings.Contains(text, "\x00") {
		findings.add(1, Doubt, "the file holds NUL bytes: save it as UTF-8 text")
		return findings
	}
	for l := range lines(text) {
		lastLine = l.number
		if l.key == keyAgent {
			inGroup = true
		}
		needsGroup := l.isRule() || l.key == keyDelay
		if needsGroup && !inGroup {
			findings.add(l.number, Doubt, "this line comes before any User-agent line, so it applies to nobody")
			continue
		}
		if level, message := lintLine(l); message != "" {
			findings.add(l.number, level, message)
		}
	}
	if len(text) > MaxSize {
		findings.add(lastLine, Doubt, "the file is over 500 KiB: crawlers ignore everything after this line")
	}

	runs := Parse(data).runs
	probe := matcher{budget: searchBudget} // one budget for the whole file
	for i, r := range runs {
		if r.delay > 0 && slices.ContainsFunc(r.agents, namesGooglebot) {
			findings.add(r.delayLine, Doubt, "Googlebot does not read Crawl-delay. Where the delay is enforced, it gets status 429, "+
				"and after some days of that Google drops pages from its index: take Googlebot out of this group, or remove the line")
		}
		switch {
		case !r.ruleless:
			findings.shadowedRules(r.rules)
			findings.leakyAllows(r, &probe)
		case len(r.rules.patterns) > 0:
			findings.add(r.agents[0].number, Doubt, fmt.Sprintf(
				`the group for %s has no rules, so Google gives it those of %s below; end it with an empty "Disallow:"`,
				quote(r.agents[0].value), quote(runs[i+1].agents[0].value)))
		}
	}
	return findings
}

func namesGooglebot(l agentLine) bool {
	return strings.HasPrefix(strings.ToLower(l.value), "googlebot")
}

// unsupported are directives that some crawler reads or once read.
var unsupported = regexp.MustCompile(
	`(?i)^(host|noindex|nofollow|noarchive|clean-param|request-rate|visit-time|acap-.*)$`)

func lintLine(l line) (Level, string) {
	code, _ := cutComment(l.text)
	switch {
	case l.key == keyNone || l.key == keySitemap || strings.TrimFunc(code, isBlank) == "":
		return Note, ""
	case !utf8.ValidString(code):
		return Doubt, "this line is not UTF-8, which crawlers expect: save the file as UTF-8"
	case len(code) > maxLine:
		return Doubt, fmt.Sprintf("this line is cut after %d bytes", maxLine)
	case l.key == keyAgent:
		return Doubt, agentDoubt(l.value)
	case l.key == keyDelay:
		return Doubt, delayDoubt(l.value)
	case l.isRule():
		return Doubt, pathDoubt(l.value)
	case strings.EqualFold(l.name, contentSignal.directive):
		return Doubt, contentSignal.doubt(l.value)
	case strings.EqualFold(l.name, contentUsage.directive):
		return Doubt, contentUsage.doubt(l.value)
	case strings.EqualFold(l.name, "License"):
		return Doubt, licenseDoubt(l.value)
	case unsupported.MatchString(l.name):
		return Note, fmt.Sprintf("the directive %s is not part of RFC 9309, and is not enforced", quote(l.name))
	case l.key == keyUnknown:
		return Doubt, fmt.Sprintf("unknown directive %s", quote(l.name))
	default:
		return Doubt, fmt.Sprintf(`%s is not a directive: write "Key: value", or start a comment with "#"`, quote(code))
	}
}

// agentList tells "Googlebot bingbot" from a name with spaces, such as "Sogou web spider".
var agentList = regexp.MustCompile(`(?i)[,;|]|^\*\s|\s\*$|\S(bot|spider)\s+\S+(bot|spider)\b`)

func agentDoubt(value string) string {
	name, _, _ := strings.Cut(value, "(")
	whole, token := agentNames(value)
	hasQuotesOrStars := token == "" && strings.ContainsAny(whole, `*"'“‘`)
	switch {
	case agentList.MatchString(name):
		return fmt.Sprintf("%s looks like several agents: give each its own User-agent line", quote(value))
	case whole == "" || hasQuotesOrStars:
		return fmt.Sprintf("%s names no crawler: write a bare name, or *", quote(value))
	}
	return ""
}

func delayDoubt(value string) string {
	delay, ok := parseDelay(value)
	switch {
	case !ok:
		return fmt.Sprintf("Crawl-delay %s is not a number of seconds, such as 5 or 0.5", quote(value))
	case delay >= 500*time.Second:
		return fmt.Sprintf("Crawl-delay %s looks like milliseconds, but crawlers read it as seconds", quote(value))
	}
	return ""
}

var (
	pathList = regexp.MustCompile(`[\s,;]` + blanks + `*[/*]`)
	fullURL  = regexp.MustCompile(`(?i)^/?https?://`)
	hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)+(/|\*|$)`)
)

func pathDoubt(value string) string {
	var problem string
	switch {
	case value == "":
		return ""
	case value[0] == '/' || value[0] == '*':
		list := pathList.FindString(value)
		switch {
		case list != "" && list != ",*" && list != ";*":
			problem = "looks like several paths: give each its own line"
		case strings.ContainsAny(value, spaces):
			problem = "holds a space, which no URL does: write %20"
		default:
			return ""
		}
	case fullURL.MatchString(value):
		problem = "is a full URL and matches nothing: write only its path"
	case value[0] == '.' || value[0] == '?':
		problem = fmt.Sprintf("matches nothing; to match it anywhere in a URL, write %s", quote("/*"+value))
	case hostName.MatchString(value):
		problem = `looks like a host name and matches nothing: a path starts with "/"`
	default:
		problem = `matches nothing: a path starts with "/"`
	}
	return quote(value) + " " + problem
}

// shadowedRules reports the rules that lose to another one on every path that they match.
func (findings *linter) shadowedRules(set *ruleSet) {
	type matchKey struct {
		prefix, literals string
		anchored         bool
	}
	winners := map[matchKey]Rule{}
	for _, p := range set.patterns { // highest priority first
		if p.kind != asWritten {
			continue
		}
		key := matchKey{p.prefix, strings.Join(p.literals, "*"), p.anchored}
		winner, isShadowed := winners[key]
		if isShadowed {
			findings.add(p.rule.Line, Note, fmt.Sprintf("this rule never decides, because %s takes precedence", quote(winner.String())))
			continue
		}
		winners[key] = p.rule
		if p.rule.Disallow && strings.TrimSuffix(p.rule.Pattern, "$") == "/robots.txt" {
			findings.add(p.rule.Line, Note, "this rule never decides, because /robots.txt is always allowed")
		}
	}
}

// leakyAllows reports each Allow whose "*" can match past the "?", so that a made-up query opens a disallowed URL.
// Only a group's first is a doubt: Drupal's stock file has many, and servers log every doubt.
func (findings *linter) leakyAllows(r *run, probe *matcher) {
	level := Doubt
	for _, p := range r.rules.patterns {
		hasStarInPath := len(p.literals) > 0 && !strings.Contains(p.prefix, "?")
		if p.rule.Disallow || p.kind != asWritten || !hasStarInPath {
			continue
		}
		if url, overruled := findLeak(r, p, probe); url != "" {
			findings.add(p.rule.Line, level, fmt.Sprintf(
				`"*" also matches the query, so this rule lets anyone past %s with a URL such as %s: if that matters, list the paths without "*", or narrow the Disallow`,
				quote(overruled.String()), quote(url)))
			level = Note
		}
	}
}

// findLeak returns a URL that allow opens only by its last parameter, and the rule that
// would decide without it. It returns "" if there is none, or once the probe's budget is spent.
func findLeak(r *run, allow pattern, probe *matcher) (url string, overruled Rule) {
	group := &Group{runs: []*run{r}}
	for _, p := range r.rules.patterns {
		if probe.budget--; probe.budget < 0 {
			break
		}
		short, long := min(p.prefix, allow.prefix), max(p.prefix, allow.prefix)
		if !p.rule.Disallow || p.priority > allow.priority || !strings.HasPrefix(long, short) {
			continue
		}
		disallowed := cmp.Or(long, "/") + "x" + strings.Join(p.literals, "x")
		if strings.Contains(disallowed, "?") {
			disallowed += "&x="
		} else {
			disallowed += "?x="
		}
		url = disallowed + strings.Join(allow.literals, "x")
		probe.budget -= len(url) + len(r.rules.patterns)
		overruled = probe.decide(group, disallowed)
		if overruled.Disallow && probe.decide(group, url) == allow.rule && probe.budget >= 0 {
			return url, overruled
		}
	}
	return "", Rule{}
}

func quote(s string) string {
	const limit = 80
	if len(s) > limit {
		s = printable.Cut(s, limit) + "…"
	}
	return strconv.Quote(s)
}
