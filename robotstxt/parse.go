// Package robotstxt reads robots.txt files, and names the line that decides each path.
//
// It reads as RFC 9309 and Google's matcher do, with five differences:
//
//   - /robots.txt is always allowed.
//   - Escapes are normalised in rules and paths alike, so "/%7Ea" and "/~a" are one path.
//   - "User-agent: MJ12bot" names MJ12bot, and not only "MJ".
//   - A group without rules does not take on the Disallow rules of the next one.
//   - Only the lines that start within [MaxSize] count.
package robotstxt

import (
	"strconv"
	"strings"
	"time"
)

// File is a parsed robots.txt. It never changes, and is safe for concurrent use.
type File struct {
	groups    map[string]*Group // by name in lower case
	runs      []*run
	textBytes int // of the text that names and rules point into
}

// Group is everything that a file says to one name, wherever in the file it says it.
type Group struct {
	name  string
	whole bool // see Whole
	runs  []*run
}

// run is a series of consecutive User-agent lines, and the directives under them.
type run struct {
	agents    []agentLine
	delay     time.Duration
	delayLine int
	rules     *ruleSet
	// ruleless is set if the run has no rule of its own. Then rules points to those of a later run, which Google applies to it.
	ruleless bool
}

// agentLine is what is kept of a User-agent line.
type agentLine struct {
	number int
	value  string
}

// Parse reads a robots.txt. It never fails: what it cannot read, it skips.
func Parse(data []byte) *File {
	f := &File{groups: map[string]*Group{}, textBytes: len(data)}
	var current *run
	previous := keyNone
	for l := range lines(string(data)) {
		switch {
		case l.key == keyNone || l.key == keyInvalid:
			continue
		case l.key == keyAgent:
			if previous != keyAgent {
				current = f.startRun(current)
			}
			f.addAgent(current, l)
		case current == nil:
		case l.isRule():
			current.rules.add(l)
		case l.key == keyDelay:
			current.addDelay(l)
		}
		previous = l.key
	}
	for _, r := range f.runs {
		if !r.ruleless {
			r.rules.index()
		}
	}
	return f
}

// addDelay keeps the shortest of a run's Crawl-delays.
func (r *run) addDelay(l line) {
	delay, ok := parseDelay(l.value)
	if !ok {
		return
	}
	if r.delayLine == 0 || delay < r.delay {
		r.delay, r.delayLine = delay, l.number
	}
}

func (f *File) startRun(previous *run) *run {
	next := &run{rules: new(ruleSet)}
	if previous != nil && previous.rules.firstOffset == 0 {
		previous.ruleless, next.rules = true, previous.rules
	}
	f.runs = append(f.runs, next)
	return next
}

func (f *File) addAgent(r *run, l line) {
	r.agents = append(r.agents, agentLine{l.number, l.value})
	whole, token := agentNames(l.value)
	for _, name := range []string{whole, token} {
		if name == "" {
			continue
		}
		folded := string(appendLower(nil, name))
		g := f.groups[folded]
		if g == nil {
			g = &Group{name: whole}
			f.groups[folded] = g
		}
		g.whole = g.whole || name == whole
		if len(g.runs) == 0 || g.runs[len(g.runs)-1] != r {
			g.runs = append(g.runs, r)
		}
	}
}

// agentNames returns the two names in a User-agent value: its whole name,
// and the leading token that Google reads.
func agentNames(value string) (whole, token string) {
	afterStar, hasStar := strings.CutPrefix(value, "*")
	endsAtStar := afterStar == "" || strings.IndexByte(spaces, afterStar[0]) >= 0
	if hasStar && endsAtStar {
		return "*", "*"
	}
	whole, token = value, value
	if i := strings.IndexAny(value, "/("); i >= 0 {
		whole = value[:i]
	}
	if i := strings.IndexFunc(value, endsToken); i >= 0 {
		token = value[:i]
	}
	return strings.TrimRight(whole, "*"+spaces), token
}

func endsToken(r rune) bool {
	isLetter := 'a' <= r|0x20 && r|0x20 <= 'z'
	return !isLetter && r != '-' && r != '_'
}

func appendLower(dst []byte, s string) []byte {
	for _, c := range []byte(s) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

func parseDelay(value string) (time.Duration, bool) {
	const year = 365 * 24 * 60 * 60 // keeps the product within a Duration
	// ParseFloat would also read "inf" and "0x10".
	if strings.Trim(value, "0123456789.+-eE") != "" {
		return 0, false
	}
	seconds, err := strconv.ParseFloat(value, 64)
	if err == nil && seconds >= 0 {
		return time.Duration(min(seconds, year) * float64(time.Second)), true
	}
	return 0, false
}

// Group returns the group that names agent, in any case, or nil if there is none.
// The group for all other crawlers is named "*".
func (f *File) Group(agent string) *Group {
	var buf [128]byte
	return f.groups[string(appendLower(buf[:0], agent))]
}

// Name returns the group's name as the file spells it.
func (g *Group) Name() string { return g.name }

// Whole reports whether some line gives the very name that the group was asked for by,
// and not only a longer one, as "Mail.RU_Bot" gives "Mail".
func (g *Group) Whole() bool { return g.whole }

// CrawlDelay returns the group's shortest Crawl-delay and its line, or zeros if it has none.
func (g *Group) CrawlDelay() (delay time.Duration, line int) {
	for _, r := range g.runs {
		isShortest := line == 0 || r.delay < delay
		if r.delayLine != 0 && isShortest {
			delay, line = r.delay, r.delayLine
		}
	}
	return delay, line
}

// LongestCrawlDelay returns the longest Crawl-delay of any group and its line, or zeros.
func (f *File) LongestCrawlDelay() (delay time.Duration, line int) {
	for _, r := range f.runs {
		if r.delay > delay {
			delay, line = r.delay, r.delayLine
		}
	}
	return delay, line
}
