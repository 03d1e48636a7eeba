package robotstxt

import (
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
	return addRule(data, "Disallow: "+path, func(*run) bool { return true })
}

// DisallowWithComment is like [DisallowPath], but writes a comment above each new line, and leaves
// alone a group that disallows the whole site. The pattern and the comment must each be one line.
func DisallowWithComment(data []byte, pattern, comment string) []byte {
	rule := "# " + comment + lineEnd(string(data)) + "Disallow: " + pattern
	return addRule(data, rule, func(r *run) bool { return !r.rules.closesSite() })
}

// closesSite reports whether the rules disallow "/", and allow nothing.
func (s *ruleSet) closesSite() bool {
	return slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.rule.Pattern == "/" }) &&
		!slices.ContainsFunc(s.patterns, func(p pattern) bool { return !p.rule.Disallow })
}

// addRule puts a rule into each run that needs it, and into a new group for those who would have no rules.
func addRule(data []byte, rule string, needs func(*run) bool) []byte {
	f, text := Parse(data), string(data)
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
				others = append(others, l.value)
			}
		case at != 0 && needs(r):
			// It goes first, for the crawlers that stop at the first match.
			b.WriteString(text[copied:at] + rule + lineEnd(text))
			copied = at
		}
	}
	text = closeLastGroup(b.String()+text[copied:], f, rule)
	if f.Group("*") == nil {
		others = append(others, "*")
	}
	if len(others) > 0 {
		text = appendGroup(text, others, rule)
	}
	return []byte(text)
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
