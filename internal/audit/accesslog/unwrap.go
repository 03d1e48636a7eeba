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
	unixStamp   = `\d{10}(?:\.\d+)?`
	// journalStamp has those of journalctl's short formats. The last is the time since boot.
	journalStamp = `(?:` + syslogStamp + `|` + isoStamp + `|\S+ ` + isoStamp + ` \S+|` + unixStamp + `|\[[ \d.<>*]+\])`
	// sender is a host and a program. With --no-hostname, only its process number tells a program from an address.
	sender = `(?:\S+ [\w./@-]+(?:\[\d+\])?|[\w./@-]+\[\d+\])`
)

// prefix is what a collector or a tool puts before a line. It is anchored, so no client's text can be taken for it.
var prefix = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:<\d+>)?` + journalStamp + ` ` + sender + `: `, // journalctl and syslog
	`MESSAGE=`, // journalctl -o export and -o verbose
	`<\d+>1 (?:\S+ ){5}(?:-|(?:\[[^\]]*\])+) \x{feff}?`, // syslog as in RFC 5424
	isoStamp + ` (?:std(?:out|err) [FP] )?`,             // Kubernetes, and docker logs --timestamps
	unixStamp + ` `,
	`(?:\x1b\[[\d;]+m)?[\w.@-]+ +\|(?:\x1b\[0m | \x1b\[0m| )`, // docker compose logs, docker service logs
	`(?:[\w-]+ )?[\w.-]+-(?:[a-z\d]{5}|\d+) [a-z][a-z\d-]* `,  // stern: a namespace, a pod and a container
	`[\w.-]+/[\w./-]+ `,                                       // aws logs tail: a stream
	`app\[\w+\] \w+ \[\w+\] ?`,                                // fly logs
	`(?:https?|h2|grpcs|wss?) `,                               // AWS's Application Load Balancer
	`ACCESS `,                                                 // Emissary
	`\[pod/\S+\] `,                                            // kubectl logs --prefix
	`[^\s":]+: ?`,                                             // grep's file name or line number, heroku logs, kail
}, "|") + `)`)

const tabAsSpaces = "        "

// tabs undoes what journalctl and rsyslog make of a tab.
var tabs = strings.NewReplacer(tabAsSpaces, "\t", "#011", "\t")

// unwrap returns a line as it was before a collector took it: without its prefix, or out of its JSON envelope or its quotes.
func (p *parser) unwrap(line string) (original string, found bool) {
	if strings.HasPrefix(line, "{") {
		f, err := p.readJSON(line)
		if err != nil {
			return "", false
		}
		original = strings.TrimSpace(f.text[fieldWrapped])
		return original, original != ""
	}
	if len(line) > 2 && line[0] == '"' && line[len(line)-1] == '"' {
		return unquote(line), true
	}
	n := len(prefix.FindString(line))
	head, _, _ := strings.Cut(line[n:], `"`)
	return tabs.Replace(head) + line[n+len(head):], n > 0
}

// unquote takes a line out of a JSON string, as jq prints it, or out of the bare quotes that OpenLiteSpeed adds.
func unquote(line string) string {
	s := scanner{rest: line}
	if text := s.text(); !s.failed && s.rest == "" {
		return strings.TrimSpace(text)
	}
	return line[1 : len(line)-1]
}
