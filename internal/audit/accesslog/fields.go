package accesslog

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
)

const (
	accessLogger  = "http.log.access"
	accessMessage = "handled request"
	recordLogger  = "http.handlers.robots_enforce"
	recordMessage = "robots violation"

	// maxHeaderFields is far more than any real request has.
	maxHeaderFields = 200
)

var identities = map[string]agent.Identity{"unknown": agent.Unknown, "verified": agent.Verified, "spoofed": agent.Spoofed}

// fields is what one line says, whatever its layout.
type fields struct {
	text   [fieldCount]string
	rank   [fieldCount]uint8 // of the name that gave the text; 0 if the line has no such field
	header []HeaderField

	hasHeaders bool // the line has Caddy's request>headers
}

// set keeps a value unless a better name has given one. A lone "-" is how servers log nothing.
func (f *fields) set(m rankedField, value string) {
	if value == "-" && m.rank != topRank {
		value = ""
	}
	isBetter := m.rank > f.rank[m.field] && value != ""
	if isBetter || f.text[m.field] == "" {
		f.text[m.field], f.rank[m.field] = value, m.rank
	}
}

func (f *fields) has(name field) bool { return f.rank[name] > 0 }

// setNamed takes the value of a JSON key or an nginx variable, which may be of no interest.
func (f *fields) setNamed(name, value string) {
	if m, ok := fieldsByName[name]; ok {
		f.set(m, value)
	} else if header, ok := headerNamed(name); ok {
		f.addHeaderIfSent(header, value)
	}
}

func (f *fields) addHeader(name, value string) {
	if len(f.header) < maxHeaderFields {
		f.header = append(f.header, HeaderField{name, value})
	}
}

// addHeaderIfSent is for logs that have a field for the header whether it was sent or not.
func (f *fields) addHeaderIfSent(name, value string) {
	if value != "" && value != "-" {
		f.addHeader(name, value)
	}
}

// cloneHeader returns the header in memory that the next line does not use.
func (f *fields) cloneHeader() []HeaderField { return append([]HeaderField(nil), f.header...) }

func (f *fields) isCaddyAccess() bool {
	logger := f.text[fieldLogger]
	if logger == "" {
		return f.text[fieldMessage] == accessMessage
	}
	return strings.HasPrefix(logger, accessLogger)
}

// isRecord can do without the message, whose key can be changed.
func (f *fields) isRecord() bool {
	if message := f.text[fieldMessage]; message != "" {
		return message == recordMessage
	}
	return f.text[fieldLogger] == recordLogger && f.text[fieldKind] != "" && f.text[fieldPath] != "" && f.text[fieldReason] != ""
}

// isOtherAccess leaves out Caddy's messages about a request, such as its errors.
func (f *fields) isOtherAccess() bool {
	hasTarget := f.has(fieldURI) || f.has(fieldPath) || f.has(fieldRequestLine)
	hasAddress := f.has(fieldPeer) || f.has(fieldClient)
	describesClient := hasAddress || f.has(fieldUserAgent)
	return f.text[fieldLogger] == "" && hasTarget && describesClient
}

func (f *fields) isMessage() bool {
	return f.text[fieldLevel] != "" || f.text[fieldLogger] != "" || f.text[fieldMessage] != ""
}

// entry tells by the fields what sort of line they are from, and reads them accordingly.
func (p *parser) entry(e *Entry, f *fields) error {
	switch {
	case f.isCaddyAccess():
		return p.caddyEntry(e, f)
	case f.isRecord():
		return p.recordEntry(e, f)
	case f.isOtherAccess():
		return p.otherEntry(e, f)
	case f.isMessage():
		*e = Entry{FromHandler: strings.HasPrefix(f.text[fieldLogger], recordLogger)}
		return nil
	}
	return errFormat
}

// request reads what every format says of a request.
func (p *parser) request(e *Entry, f *fields, format Format) error {
	if f.text[fieldTime] == "" {
		return errNoTime
	}
	t, err := p.times.parse(f.text[fieldTime])
	if err != nil {
		return err
	}
	*e = Entry{
		Format:      format,
		Time:        t,
		Host:        f.text[fieldHost],
		Method:      f.text[fieldMethod],
		URI:         f.text[fieldPath],
		UserAgent:   f.text[fieldUserAgent],
		TLS:         f.text[fieldScheme] == "https",
		Status:      int(wholeNumber(f.text[fieldStatus])),
		Size:        wholeNumber(f.text[fieldSize]),
		ContentType: f.text[fieldContentType],
	}
	e.Client, e.Peer = f.addresses()
	return nil
}

func (f *fields) addresses() (client, peer netip.Addr) {
	clientText, peerText := f.text[fieldClient], f.text[fieldPeer]
	client = parseAddress(cmp.Or(clientText, peerText))
	if clientText == "" || peerText == "" || clientText == peerText {
		return client, client
	}
	return client, parseAddress(peerText)
}

func (p *parser) caddyEntry(e *Entry, f *fields) error {
	if f.text[fieldPath] == "" {
		return errNoURI
	}
	if !f.hasHeaders {
		return errNoUserAgent
	}
	if err := p.request(e, f, Caddy); err != nil {
		return err
	}
	// Caddy stamps a line when the response has ended.
	e.Duration = p.durations.parse(f.text[fieldDuration])
	e.Time = e.Time.Add(-e.Duration)
	e.Header = f.cloneHeader()
	f.readMarks(e)
	e.HasAppTime = f.has(fieldDuration)
	if !e.TurnedAway {
		e.AppTime = max(e.Duration-e.Waited, 0)
	}
	return nil
}

// readMarks reads the fields that the handler adds to a line of Caddy's access log.
func (f *fields) readMarks(e *Entry) {
	e.Challenge, e.Passed = f.text[fieldChallenge], f.text[fieldPassed]
	e.SawPage = f.text[fieldAnswer] == "page"
	e.TurnedAway, e.Waited = f.text[fieldQueue] == "turned_away", parseSeconds(f.text[fieldWaited])
	mark := f.text[fieldMark]
	if mark == "grace" {
		e.Violation.Grace = true
	} else {
		e.Violation.Reason = mark
	}
	if mark != "" && f.rank[fieldRule] == fieldsByName["robots_rule"].rank { // and not a field of log_append
		e.Violation.Group, e.Violation.Rule, e.Violation.Line = f.text[fieldGroup], f.text[fieldRule], int(wholeNumber(f.text[fieldLine]))
	}
	// monitor leaves the same marks, but on the application's answer. A refusal has this header, whatever its status.
	isRefusal := e.Status == http.StatusForbidden || e.Status == http.StatusTooManyRequests || f.text[fieldCDNCacheControl] == "no-store"
	e.Refused = isRefusal && (mark != "" || e.Challenge == "asked") && !e.TurnedAway
}

func (p *parser) recordEntry(e *Entry, f *fields) error {
	kind, err := agent.ParseKind(f.text[fieldKind])
	if err != nil || f.text[fieldReason] == "" {
		return errBadRecord
	}
	if err := p.request(e, f, Record); err != nil {
		return err
	}
	e.Violation = Violation{
		Bot:      f.text[fieldBot],
		Kind:     kind,
		Operator: f.text[fieldOperator],
		Identity: identities[f.text[fieldIdentity]],
		Reason:   f.text[fieldReason],
		Group:    f.text[fieldGroup],
		Rule:     f.text[fieldRule],
		Line:     int(wholeNumber(f.text[fieldLine])),
		Grace:    f.text[fieldGrace] == "true",
	}
	return nil
}

func (p *parser) otherEntry(e *Entry, f *fields) error {
	f.moveAddressList(fieldClient)
	f.moveAddressList(fieldPeer)
	if err := p.request(e, f, Brief); err != nil {
		return err
	}
	e.Method, e.URI = f.methodAndURI()
	if e.URI == "" {
		*e = Entry{Format: NotHTTP}
		return nil
	}
	if encoded := f.text[fieldEncodedUserAgent]; encoded != "" {
		decoded, _ := url.PathUnescape(encoded)
		e.UserAgent = cmp.Or(decoded, encoded)
	}
	if scheme, rest, isURL := strings.Cut(e.URI, "://"); isURL && e.Host == "" && (scheme == "http" || scheme == "https") {
		e.TLS = scheme == "https" // load balancers log the whole URL
		e.Host, _, _ = strings.Cut(rest, "/")
	}
	if e.Status == 0 && f.has(fieldStatus) && f.has(fieldNanoseconds) {
		e.Status = statusTraefikHeldOpen
	}
	f.addHeaderIfSent("Referer", f.text[fieldReferer])
	f.addHeaderIfSent("X-Forwarded-For", f.text[fieldForwardedFor])
	e.Header = f.cloneHeader()
	e.AppTime, e.HasAppTime = p.otherAppTime(f, e.Status)
	return nil
}

// moveAddressList takes several addresses in the place of one for X-Forwarded-For, which is what Traefik logs there.
func (f *fields) moveAddressList(from field) {
	if strings.Contains(f.text[from], ",") {
		f.text[fieldForwardedFor], f.text[from] = f.text[from], ""
	}
}

// methodAndURI prefers what the client sent to nginx's $uri, which is decoded and may be rewritten.
func (f *fields) methodAndURI() (method, uri string) {
	method = cmp.Or(f.text[fieldMethod], http.MethodGet)
	lineMethod, lineURI, hasLine := parseRequest(f.text[fieldRequestLine])
	switch {
	case hasLine:
		return lineMethod, lineURI
	case f.text[fieldURI] != "":
		return method, f.text[fieldURI]
	case f.text[fieldQuery] != "" && !strings.Contains(f.text[fieldPath], "?"):
		return method, f.text[fieldPath] + "?" + f.text[fieldQuery]
	}
	return method, f.text[fieldPath]
}

// wholeNumber returns 0 for anything else. Sums of such numbers cannot overflow in a real log.
func wholeNumber(text string) int64 {
	if text == "" {
		return 0
	}
	n, err := strconv.ParseUint(text, 10, 48)
	if err != nil {
		return 0
	}
	return int64(n)
}
