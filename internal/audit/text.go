package audit

import (
	"strings"
	"unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
)

// How many bytes are kept of the text that clients choose.
const (
	maxName   = 200
	maxSample = 400  // a User-Agent or a host
	maxValue  = 1000 // a path or a rule; 100 Japanese characters take 900
)

// spareLine returns the option that spares a client, or "" if no name would spare that client alone.
func spareLine(name string) string {
	_, err := agent.ParseKind(name)
	isKind := err == nil
	// A Caddyfile reads braces as placeholders, even between quotes.
	if isKind || name == other || strings.ContainsAny(name, "{}`") || agent.CheckShownName(name) != nil {
		return ""
	}
	needsQuotes := strings.ContainsAny(name, `"\#<`) || strings.ContainsFunc(name, unicode.IsSpace)
	if needsQuotes {
		return "spare `" + name + "`"
	}
	return "spare " + name
}
