package robotstxt

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// This file checks the lines that say how content may be used. They decide no request.

// vocabulary is what a directive of the form "[path] use=answer, use=answer" may say.
type vocabulary struct {
	directive string
	example   string
	answers   []string
	// otherAnswers holds the uses that take answers of their own.
	otherAnswers map[string][]string
	// spellings maps a wrong spelling of a use to the right one. Any other use
	// is accepted, since both vocabularies still grow.
	spellings map[string]string
}

var (
	// contentSignal is Cloudflare's Content Signals.
	contentSignal = vocabulary{
		directive:    "Content-Signal",
		example:      "search=yes, ai-train=no",
		answers:      []string{"yes", "no"},
		otherAnswers: map[string][]string{"use": {"immediate", "reference", "full"}},
		spellings:    map[string]string{"train-ai": "ai-train", "ai_train": "ai-train", "ai_input": "ai-input"},
	}
	// contentUsage is the IETF's draft on AI preferences.
	contentUsage = vocabulary{
		directive: "Content-Usage",
		example:   "train-ai=n",
		answers:   []string{"y", "n"},
		spellings: map[string]string{"ai-train": "train-ai", "train_ai": "train-ai"},
	}
)

// doubt says what is wrong with the directive's value, or returns "".
func (v vocabulary) doubt(value string) string {
	list := value
	if strings.HasPrefix(value, "/") {
		end := strings.IndexAny(value, spaces)
		if end < 0 {
			return "" // a path alone says that there is no preference for it
		}
		list = value[end:]
	}
	for item := range strings.SplitSeq(list, ",") {
		item = strings.Trim(item, spaces)
		use, answer, found := strings.Cut(item, "=")
		if !found || use == "" || strings.ContainsAny(item, spaces) {
			return fmt.Sprintf("%s %s is not a list such as %q", v.directive, quote(value), v.example)
		}
		if right := v.spellings[use]; right != "" {
			return fmt.Sprintf("%s has no %s: write %q", v.directive, quote(use), right)
		}
		answers := v.otherAnswers[use]
		if answers == nil {
			answers = v.answers
		}
		if !slices.Contains(answers, answer) {
			return fmt.Sprintf("%s %s has a wrong value: write %s", v.directive, quote(item), strings.Join(answers, " or "))
		}
	}
	return ""
}

// licenseDoubt checks the License line of Really Simple Licensing.
func licenseDoubt(value string) string {
	address, err := url.Parse(value)
	if err == nil && address.IsAbs() && address.Host != "" && !strings.ContainsAny(value, spaces) {
		return ""
	}
	return fmt.Sprintf(`License %s is not a full URL, such as "https://example.com/license.xml"`, quote(value))
}
