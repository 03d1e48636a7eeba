package accesslog

import (
	"regexp"
	"strings"
)

// maxLayers is how many prefixes and envelopes a line may be in.
const maxLayers = 4

const (
	isoStamp    = `\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S*`
	syslogStamp = `\S+ [ \d]\d \d\d:\d\d:\d\d\S*`
)

// prefix is what a collector or a tool puts before a line. It is anchored, so no client's text can be taken for it.
var prefix = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:<\d+>)?(?:` + syslogStamp + `|` + isoStamp + `) \S+ [\w./-]+(?:\[\d+\])?: `, // journalctl and syslog
	`<\d+>1 (?:\S+ ){5}(?:-|(?:\[[^\]]*\])+) \x{feff}?`,                             // syslog as in RFC 5424
	isoStamp + ` (?:std(?:out|err) [FP] )?`,                                         // Kubernetes, and docker logs --timestamps
	`\d{10}(?:\.\d+)? `,                                                             // a Unix time
	`[\w.-]+ +\| `,                                                                  // docker compose logs
	`\[pod/\S+\] `,                                                                  // kubectl logs --prefix
	`[^\s":]+:`,                                                                     // grep's file name or line number
}, "|") + `)`)

const tabAsSpaces = "        "

// tabs undoes what journalctl and rsyslog make of a tab.
var tabs = strings.NewReplacer(tabAsSpaces, "\t", "#011", "\t")

// unwrap returns a line as it was before a collector took it: without its prefix, or out of its JSON envelope.
func (p *parser) unwrap(line string) (original string, found bool) {
	if strings.HasPrefix(line, "{") {
		f, err := p.readJSON(line)
		if err != nil {
			return "", false
		}
		original = strings.TrimSpace(f.text[fieldWrapped])
		return original, original != ""
	}
	n := len(prefix.FindString(line))
	head, _, _ := strings.Cut(line[n:], `"`)
	return tabs.Replace(head) + line[n+len(head):], n > 0
}
