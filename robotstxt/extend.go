package robotstxt

import (
	"cmp"
	"slices"
	"strings"
)

// DisallowAgents returns the file with a last group that shuts the agents out
// of the whole site. An agent that the file has a group for is left alone.
func DisallowAgents(data []byte, agents ...string) []byte {
	f := Parse(data)
	agents = slices.DeleteFunc(slices.Clone(agents), func(agent string) bool {
		// "User-agent: Foo Bot" would also reach a group for Foo.
		whole, token := agentNames(agent)
		reached := f.Group(token)
		reachesAnother := reached != nil && reached.whole
		return f.Group(whole) != nil || reachesAnother
	})
	if len(agents) == 0 {
		return data
	}
	text := string(data)
	return []byte(appendGroup(closeLastGroup(text, f, "Disallow:"), agents, "Disallow: /"))
}

// DisallowPath returns the file with path disallowed in every group,
// and in a new group for "*" if there was none.
func DisallowPath(data []byte, path string) []byte {
	return addRules(data, func(*File, *ruleSet) []string { return []string{"Disallow: " + path} })
}

// Addition is a Disallow line for [DisallowPatterns]. Neither field may hold a line end.
type Addition struct{ Pattern, Comment string }

// DisallowPatterns is like [DisallowPath] for several lines, each under its comment. It leaves a line
// out of a group that disallows the whole site, or that has a rule with the same pattern.
func DisallowPatterns(data []byte, additions ...Addition) []byte {
	if len(additions) == 0 {
		return data
	}
	return addRules(data, func(_ *File, set *ruleSet) (lines []string) {
		for _, a := range additions {
			if !set.settles(a.Pattern) {
				lines = append(lines, "# "+a.Comment, "Disallow: "+a.Pattern)
			}
		}
		return lines
	})
}

// settles reports whether a Disallow line with this pattern would add nothing, or repeat or contradict a rule.
func (s *ruleSet) settles(text string) bool {
	added := compile(Rule{}, text)
	return s.closesSite() || slices.ContainsFunc(s.patterns, func(p pattern) bool {
		return p.prefix == added.prefix && slices.Equal(p.literals, added.literals) && p.anchored == added.anchored
	})
}

func (s *ruleSet) closesSite() bool {
	allows := slices.ContainsFunc(s.patterns, func(p pattern) bool { return !p.rule.Disallow })
	return !allows && s.has("/")
}

func (s *ruleSet) has(text string) bool {
	return slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.rule.Pattern == text })
}

// addRules gives each group the lines that linesFor returns for its rules, and gives a group to those who have no rules.
func addRules(data []byte, linesFor func(*File, *ruleSet) []string) []byte {
	f, text := Parse(data), string(data)
	eol := lineEnd(text)
	var (
		b      strings.Builder
		copied int
		others []string
	)
	for _, r := range f.runs {
		switch at := r.rules.firstOffset; {
		case r.ruleless:
			// A rule here would part this run from the next, which Google reads as one.
			for _, l := range r.agents {
				if !f.hasRulesFor(l) {
					others = append(others, l.value)
				}
			}
		case at != 0:
			// It goes first, for the crawlers that stop at the first match.
			b.WriteString(text[copied:at])
			for _, l := range linesFor(f, r.rules) {
				b.WriteString(l + eol)
			}
			copied = at
		}
	}
	text = b.String() + text[copied:]
	if len(f.runs) > 0 {
		last := f.runs[len(f.runs)-1].rules
		text = closeLastGroup(text, f, cmp.Or(strings.Join(linesFor(f, last), eol), "Disallow:"))
	}
	if f.Group("*") == nil {
		others = append(others, "*")
	}
	if len(others) > 0 {
		text = appendGroup(text, others, strings.Join(linesFor(f, new(ruleSet)), eol))
	}
	return []byte(text)
}

// runsOf returns every run that has the same name as a User-agent line.
func (f *File) runsOf(l agentLine) []*run {
	name, _ := agentNames(l.value)
	return cmp.Or(f.Group(name), new(Group)).runs
}

func (f *File) hasRulesFor(l agentLine) bool {
	return slices.ContainsFunc(f.runsOf(l), func(r *run) bool { return !r.ruleless })
}

// closeLastGroup gives a last group without rules this one, so that it does not run into an added group.
func closeLastGroup(text string, f *File, rule string) string {
	if len(f.runs) == 0 || f.runs[len(f.runs)-1].rules.firstOffset != 0 {
		return text
	}
	return appendLines(text, rule)
}

func appendGroup(text string, agents []string, rule string) string {
	var group []string
	if text != "" {
		group = append(group, "")
	}
	for _, agent := range agents {
		group = append(group, "User-agent: "+agent)
	}
	return appendLines(text, append(group, rule)...)
}

func appendLines(text string, lines ...string) string {
	eol := lineEnd(text)
	if text != "" && !strings.HasSuffix(text, eol) {
		text += eol
	}
	return text + strings.Join(lines, eol) + eol
}
