// Package accesslog reads web servers' logs: Caddy's access log, the handler's violation
// records, the combined format, JSON, and whatever an nginx log_format describes.
// Each line is recognised by itself, so one stream may mix them.
package accesslog

import (
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
)

// Format says what sort of line an entry was read from.
type Format uint8

// The formats.
const (
	NoRequest Format = iota // such as one of Caddy's own messages
	NotHTTP                 // a connection that sent no HTTP request
	Brief                   // a line of another server's access log, which has few of the request's headers
	Caddy                   // a line of Caddy's access log, which has them all
	Record                  // a violation record
)

// Entry is one line of a log. Its strings may share the line's memory: clone those that are kept.
type Entry struct {
	Format Format
	Length int       // of the line, in bytes
	Time   time.Time // in UTC; when the request arrived, as far as the line tells

	// Client is the address that the server took for the client's, and Peer the other end of the
	// connection. Where a line has one address, they are equal. Where it has none, they are invalid.
	Client, Peer netip.Addr

	Host      string // as the client sent it, perhaps with a port; empty if not logged
	Method    string
	URI       string
	UserAgent string

	// Only access logs have these.
	Header      []HeaderField // all that the line has but User-Agent, under canonical names; the values of one are together
	TLS         bool
	Duration    time.Duration // from Time until the line was stamped
	Status      int
	Size        int64  // of the answer's body
	ContentType string // of the answer; empty if not logged

	// AppTime is how long the application worked on the request, if HasAppTime is set. It leaves out
	// the wait in capacity's queue, and is zero for a WebSocket, an event stream and the tarpit.
	AppTime    time.Duration
	HasAppTime bool

	// Only Caddy's access log has these, which tell what the handler did.
	Refused    bool          // it answered a violation itself, or showed the button; never under monitor
	SawPage    bool          // the site answered with a page, which a refusal may then have replaced
	TurnedAway bool          // the request's wait in the queue ended with a 503
	Waited     time.Duration // in the queue
	Challenge  string        // the field robots_challenge
	Passed     string        // the field robots_passed

	// Violation is set in full for a record. A line of Caddy's access log
	// that the handler marked has Reason or Grace, and perhaps Group, Rule and Line.
	Violation Violation

	// FromHandler marks, among the NoRequest lines, a message of the handler.
	FromHandler bool
}

// IsRequest reports whether the line tells of a request.
func (e *Entry) IsRequest() bool { return e.Format != NoRequest && e.Format != NotHTTP }

// detached returns the entry with copies of its strings, so that it does not keep its line in memory.
func detached(e Entry) Entry {
	v := &e.Violation
	texts := []*string{
		&e.Host, &e.Method, &e.URI, &e.UserAgent, &e.ContentType, &e.Challenge, &e.Passed,
		&v.Bot, &v.Operator, &v.Reason, &v.Group, &v.Rule,
	}
	for i := range e.Header {
		texts = append(texts, &e.Header[i].Name, &e.Header[i].Value)
	}
	for _, text := range texts {
		*text = strings.Clone(*text)
	}
	return e
}

// HeaderField is one value of a request's header.
type HeaderField struct{ Name, Value string }

// Violation is what the handler logged about a request that it refused, or would have.
type Violation struct {
	Bot      string
	Kind     agent.Kind
	Operator string
	Identity agent.Identity
	Reason   string
	Group    string
	Rule     string
	Line     int
	Grace    bool
}

// Why a line could not be read.
var (
	errFormat      = errors.New("not a line of a known log format; --log-format can describe another")
	errCutOff      = errors.New("the line is cut off")
	errTooLong     = errors.New("the line is longer than 1 MiB")
	errNoTime      = errors.New("no field has the time: in Caddy's log encoder, leave time_key at its default")
	errNoURI       = errors.New("no request>uri field")
	errNoUserAgent = errors.New("no User-Agent field: log in the combined format, or keep request>headers in Caddy's log")
	errBadRecord   = errors.New("a violation record without its kind or reason")
)
