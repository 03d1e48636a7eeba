// Package record is the violation record, as log fields and as placeholders. Its fields are a public format.
package record

import (
	"fmt"
	"strings"

	"go.uber.org/zap/zapcore"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
)

// The most bytes that each value takes in a record, after escaping.
// They leave room for the rest of the line within 4 KiB.
const (
	maxLoggedURI       = 2048
	maxLoggedUserAgent = 512
	maxLoggedRule      = 384
	maxLoggedHost      = 253
	maxLoggedName      = 128
	maxLoggedMethod    = 32
)

const placeholderPrefix = "http.robots_enforce."

// Subject is the fields of a log line that say who asked for what.
type Subject struct {
	*engine.Request
	Verdict *engine.Verdict
}

// MarshalLogObject implements zapcore.ObjectMarshaler.
func (s Subject) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	enc.AddString("client_ip", s.Address.String())
	enc.AddString("host", printable.CutForJSON(s.Origin.Host, maxLoggedHost))
	enc.AddString("method", printable.CutForJSON(s.Method, maxLoggedMethod))
	enc.AddString("uri", printable.CutForJSON(printable.WithoutSecrets(s.Target), maxLoggedURI))
	enc.AddString("user_agent", printable.CutForJSON(s.Header.Get("User-Agent"), maxLoggedUserAgent))
	enc.AddString("bot", printable.CutForJSON(s.Client.Name, maxLoggedName))
	enc.AddString("kind", s.Client.Kind.String())
	enc.AddString("operator", s.Client.Operator)
	if s.Verdict.Identity != agent.Unchecked {
		enc.AddString("identity", s.Verdict.Identity.String())
	}
	return nil
}

// Violation is the record of one refused request.
type Violation struct {
	Subject
	Action string
}

// MarshalLogObject implements zapcore.ObjectMarshaler.
func (v *Violation) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	_ = v.Subject.MarshalLogObject(enc) // it never fails
	verdict := v.Verdict
	enc.AddString("reason", verdict.Reason.String())
	enc.AddString("action", v.Action)
	if verdict.Group != "" {
		group, rule, line := v.Rule()
		enc.AddString("group", group)
		enc.AddString("rule", rule)
		enc.AddInt("line", line)
	}
	if verdict.Hash != "" {
		enc.AddString("robots_hash", verdict.Hash)
	}
	if verdict.Grace {
		enc.AddBool("grace", true)
	}
	return nil
}

// Rule returns the line of robots.txt that decided, as logs show it. The verdict must have a Group.
func (v *Violation) Rule() (group, rule string, line int) {
	rule, line = v.Verdict.Rule.String(), v.Verdict.Rule.Line
	if v.Verdict.Reason == engine.CrawlDelay {
		rule, line = fmt.Sprintf("Crawl-delay: %g", v.Verdict.Delay.Seconds()), v.Verdict.DelayLine
	}
	return printable.CutForJSON(v.Verdict.Group, maxLoggedName), printable.CutForJSON(rule, maxLoggedRule), line
}

// Placeholder is a caddy.ReplacerFunc for the record's fields. One that it leaves out is empty.
func (v *Violation) Placeholder(key string) (any, bool) {
	field, ok := strings.CutPrefix(key, placeholderPrefix)
	if !ok {
		return nil, false
	}
	enc := zapcore.NewMapObjectEncoder()
	enc.AddBool("grace", false)
	_ = v.MarshalLogObject(enc) // it never fails
	return enc.Fields[field], true
}
