package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
)

// previewLines is how far into a log its first request is sought.
const previewLines = 10_000

// endOfTime is the start of a log without requests, so that its bad lines are named last.
var endOfTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// Log is one input of an audit.
type Log struct {
	Name string
	Text io.Reader
	// Preview, if set, reads the same bytes again. The log then takes no memory until the audit reaches its time.
	Preview io.Reader
}

// A merger yields the requests of several logs, in the order in which they were logged.
type merger struct {
	layout *accesslog.Layout
	stats  *lineStats

	pending    []*logCursor // by start
	open       []*logCursor // each has a head
	memoryLeft int          // in bytes, for more open logs
}

// A logCursor is a log, and how far it has been read.
type logCursor struct {
	Log
	start  time.Time // zero if unknown
	reader *accesslog.Reader
	head   accesslog.Entry

	hasGoodLine, hasBadLine bool
}

func newMerger(logs []Log, layout *accesslog.Layout, stats *lineStats, memoryLeft int) *merger {
	m := &merger{layout: layout, stats: stats, memoryLeft: memoryLeft}
	for _, log := range logs {
		s := &logCursor{Log: log}
		if len(logs) > 1 && log.Preview != nil {
			s.start = startOf(log.Preview, layout)
		}
		m.pending = append(m.pending, s)
	}
	slices.SortStableFunc(m.pending, func(a, b *logCursor) int { return a.start.Compare(b.start) })
	return m
}

// startOf leaves every error to the real reading.
func startOf(log io.Reader, layout *accesslog.Layout) time.Time {
	r, err := accesslog.NewReader(log, layout)
	if err != nil {
		return time.Time{}
	}
	defer r.Close()
	for range previewLines {
		e, err := r.Read()
		if errors.Is(err, io.EOF) {
			return endOfTime
		}
		if e.IsRequest() {
			return loggedAt(&e)
		}
	}
	return time.Time{}
}

// arrivalOf is the time by which requests are put in order. It puts a record before its access line.
func arrivalOf(e *accesslog.Entry) time.Time {
	if e.Format == accesslog.Record {
		return e.Time.Add(-recordLead)
	}
	return e.Time
}

// loggedAt is the time by which a log is already in order.
func loggedAt(e *accesslog.Entry) time.Time { return arrivalOf(e).Add(e.Duration) }

// chunkBytes is how much of the logs is handed over at a time.
const chunkBytes = 128 << 10

// send sends every request, in spare chunks if there are any, and closes the logs' readers.
func (m *merger) send(ctx context.Context, chunks chan<- []accesslog.Entry, spare <-chan []accesslog.Entry) error {
	defer m.close()
	for {
		var chunk []accesslog.Entry
		select {
		case chunk = <-spare:
		default:
		}
		chunk, err := m.fillChunk(chunk)
		if err != nil || len(chunk) == 0 {
			return err
		}
		select {
		case chunks <- chunk:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// fillChunk appends to an empty chunk, which stays empty after the last request.
func (m *merger) fillChunk(chunk []accesslog.Entry) ([]accesslog.Entry, error) {
	for size := 0; size < chunkBytes; {
		e, err := m.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		chunk = append(chunk, e)
		size += sizeOf(&e)
	}
	return chunk, nil
}

// next returns io.EOF after the last request.
func (m *merger) next() (accesslog.Entry, error) {
	for m.nextLogIsDue() {
		if err := m.openNext(); err != nil {
			return accesslog.Entry{}, err
		}
	}
	if len(m.open) == 0 {
		return accesslog.Entry{}, io.EOF
	}
	s := m.earliest()
	e := s.head
	return e, m.advance(s)
}

func (m *merger) earliest() *logCursor {
	return slices.MinFunc(m.open, func(a, b *logCursor) int { return loggedAt(&a.head).Compare(loggedAt(&b.head)) })
}

func (m *merger) nextLogIsDue() bool {
	switch {
	case len(m.pending) == 0:
		return false
	case len(m.open) == 0:
		return true
	}
	return m.memoryLeft > 0 && !m.pending[0].start.After(loggedAt(&m.earliest().head))
}

func (m *merger) openNext() error {
	s := m.pending[0]
	m.pending = m.pending[1:]
	reader, err := accesslog.NewReader(s.Text, m.layout)
	if err != nil {
		return m.ended(s, err)
	}
	s.reader = reader
	m.memoryLeft -= reader.Memory()
	m.open = append(m.open, s)
	return m.advance(s)
}

// advance gives an open log its next head, or closes it.
func (m *merger) advance(s *logCursor) error {
	for {
		e, err := s.reader.Read()
		if bad, ok := errors.AsType[*accesslog.LineError](err); ok {
			s.hasBadLine = true
			m.stats.skip(s.Name, bad)
			continue
		}
		if err != nil {
			m.closeLog(s)
			return m.ended(s, err)
		}
		s.hasGoodLine = true
		m.stats.count(&e)
		if e.IsRequest() {
			s.head = e
			return nil
		}
	}
}

// ended returns only an error that stops the audit. The report tells of the others.
func (m *merger) ended(s *logCursor, err error) error {
	isDamaged := errors.Is(err, accesslog.ErrDamaged)
	if !isDamaged && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading %s: %w", s.Name, err)
	}
	m.stats.warnings.Add(isDamaged, "%s %v, so only the lines before that point count.", s.Name, err)
	m.stats.warnings.Add(!isDamaged && s.hasBadLine && !s.hasGoodLine, "%s has no readable line.", s.Name)
	return nil
}

func (m *merger) closeLog(s *logCursor) {
	m.memoryLeft += s.reader.Memory()
	s.reader.Close()
	s.reader = nil
	m.open = slices.DeleteFunc(m.open, func(other *logCursor) bool { return other == s })
}

func (m *merger) close() {
	for len(m.open) > 0 {
		m.closeLog(m.open[0])
	}
}
