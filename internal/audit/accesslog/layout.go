package accesslog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Layout reads the lines that an nginx log_format describes.
type Layout struct {
	pattern   *regexp.Regexp
	variables []string // one for each of the pattern's groups
}

// Parts that two layouts share.
const (
	managerRequest = `- $request_method $scheme $host "$request_uri" [Client $remote_addr] [Length $body_bytes_sent] [Gzip $gzip_ratio] `
	managerHeaders = `"$http_user_agent" "$http_referer"`
	envoyStart     = `[$start_time] "$request" $status `
	envoyEnd       = `$bytes_sent $duration_ms $upstream_service_time "$http_x_forwarded_for" "$http_user_agent" "$id" "$host"`
)

// The layouts that are read without being described.
var (
	bracketLayouts = []*Layout{
		// Nginx Proxy Manager, for a proxy host and for the others.
		compileLayout(`[$time_local] $upstream_cache_status $upstream_status $status ` + managerRequest + `[Sent-to $server] ` + managerHeaders),
		compileLayout(`[$time_local] $status ` + managerRequest + managerHeaders),
		// Envoy, and Istio.
		compileLayout(envoyStart + `$flags $received ` + envoyEnd),
		compileLayout(envoyStart + `$flags "$failure" $received ` + envoyEnd + ` "$upstream" $cluster $source $local $remote_addr $rest`),
	}
	elbLayout = compileLayout(`$time $balancer $remote_addr:$port $target $before $upstream_time $after ` +
		`$status $target_status $received $bytes_sent "$request" "$http_user_agent"`)
	cloudFrontLayout = compileLayout(`$time\t$edge\t$bytes_sent\t$remote_addr\t$method\t$distribution\t$path\t$status\t$referer\t` +
		`$encoded_user_agent\t$args\t$cookie\t$result\t$id\t$host\t$scheme\t$received\t$request_time\t$http_x_forwarded_for\t`)
)

var (
	variable = regexp.MustCompile(`\$(\w+)|\$\{(\w+)\}`)
	// directive is the whole of it, pasted from nginx's config, and piece one of its quoted strings.
	directive = regexp.MustCompile(`^\s*(?:log_format\s|')`)
	piece     = regexp.MustCompile(`'([^']*)'`)
)

// ParseLayout reads an nginx log_format string. Variables that it does not know are skipped.
func ParseLayout(format string) (*Layout, error) {
	if directive.MatchString(format) {
		var joined strings.Builder
		for _, match := range piece.FindAllStringSubmatch(format, -1) {
			joined.WriteString(match[1])
		}
		format = joined.String()
	}
	l := compileLayout(strings.ToValidUTF8(strings.TrimSpace(format), ""))
	switch {
	case len(l.variables) == 0:
		return nil, errors.New(`write it with nginx's variables, such as '$remote_addr [$time_local] "$request" $status "$http_user_agent"'`)
	case !l.has(fieldTime):
		return nil, missingVariable("$time_local, $time_iso8601 or $msec")
	case !l.has(fieldRequestLine, fieldURI, fieldPath):
		return nil, missingVariable("$request or $request_uri")
	case !l.has(fieldUserAgent):
		return nil, missingVariable("$http_user_agent")
	}
	return l, nil
}

func missingVariable(names string) error {
	return fmt.Errorf("the format needs %s (put it in single quotes, or the shell removes its variables)", names)
}

func (l *Layout) has(oneOf ...field) bool {
	return slices.ContainsFunc(l.variables, func(name string) bool { return slices.Contains(oneOf, fieldsByName[name].field) })
}

func compileLayout(format string) *Layout {
	format = strings.ReplaceAll(format, `\t`, "\t")
	l, literals := new(Layout), variable.Split(format, -1)
	parts := []string{"^", regexp.QuoteMeta(literals[0])}
	for i, match := range variable.FindAllStringSubmatch(format, -1) {
		name := match[1] + match[2]
		l.variables = append(l.variables, name)
		parts = append(parts, "(", valuePattern(fieldsByName[name].field), ")", regexp.QuoteMeta(literals[i+1]))
	}
	if literals[len(literals)-1] == "" {
		parts = append(parts, "$")
	}
	l.pattern = regexp.MustCompile(strings.Join(parts, ""))
	return l
}

// valuePattern never crosses a quote that is not escaped, so a client's text stays in its own field.
func valuePattern(f field) string {
	switch f {
	case fieldTime:
		return `\d[^\s"]*(?:\s\d\d:[\d:.]+)?(?: [+-]\d{4})?`
	case fieldPeer, fieldClient:
		return `[[:xdigit:].:\[\]]+(?:, ?[[:xdigit:].:]+)*|-|unix:`
	case fieldStatus, fieldSize:
		return `\d+|-`
	case fieldUpstreamSeconds:
		return `[\d.-]*(?:(?:, | : )[\d.-]+)*`
	case fieldHost, fieldMethod, fieldScheme, fieldSeconds:
		return `[^\s"]*`
	}
	return `(?:[^"\\]|\\.)*?`
}

func (p *parser) parseLayout(e *Entry, l *Layout, line string) error {
	values := l.pattern.FindStringSubmatch(line)
	if values == nil {
		return errFormat
	}
	var f fields
	for i, name := range l.variables {
		f.setNamed(name, unescape(values[i+1]))
	}
	return p.otherEntry(e, &f)
}
