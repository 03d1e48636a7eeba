package source

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

const (
	// AllHosts is the Host of a file that stands for every host of its site.
	AllHosts = "*"
	// FromSite is the Source of a copy that the site itself gave.
	FromSite = "site"
)

// Status describes the file in force for one origin.
type Status struct {
	Host string `json:"host"`
	// Origin is the scheme, host and port as visitors see them. A file has none.
	Origin string `json:"origin,omitempty"`
	// Source is the file's path, or FromSite.
	Source string `json:"source"`
	Hash   string `json:"robots_hash,omitempty"`
	// AgeSeconds is the time since the copy was last confirmed.
	AgeSeconds float64 `json:"age_seconds"`
	// Warnings are about the text, and Notices about what else weakens enforcement now.
	Warnings  []string `json:"warnings,omitempty"`
	Notices   []string `json:"notices,omitempty"`
	LastError string   `json:"last_error,omitempty"`
	Failures  int      `json:"failures"`
	// PausedUntil is when the site is next asked, after it failed or was slow.
	PausedUntil time.Time    `json:"paused_until,omitzero"`
	GraceUntil  time.Time    `json:"grace_until,omitzero"`
	GraceReason policy.Cause `json:"grace_reason,omitempty"`
}

// Status describes the Source's file, if it has one, and each origin that it has been asked about.
func (s *Source) Status() []Status {
	now := s.manager.now()
	var all []Status
	if s.file != nil {
		all = append(all, s.file.entry().status(now))
	}
	s.each(func(e *entry) { all = append(all, e.status(now)) })
	slices.SortFunc(all, func(a, b Status) int {
		return cmp.Or(strings.Compare(a.Host, b.Host), strings.Compare(a.Origin, b.Origin))
	})
	return all
}

func (e *entry) status(now time.Time) Status {
	s, st := e.source, e.snapshot.Load()
	status := Status{Host: AllHosts, Source: FromSite}
	if !e.isFile {
		status.Host, status.Origin = e.origin.Host, e.origin.URL("").String()
	}
	attempts := st.backoff
	if e.isFile || st.usesFile {
		status.Source, attempts = s.File, s.file.entry().snapshot.Load().backoff
	}
	status.Failures = attempts.failures
	if attempts.err != nil {
		status.LastError = attempts.err.Error()
	}
	if attempts.isPaused() {
		status.PausedUntil = attempts.pauseEnd()
	}
	status.Notices = e.notices(st, attempts, now)
	if st.copy == nil {
		return status
	}
	status.Hash, status.AgeSeconds = st.copy.Hash, st.age(attempts, now).Seconds()
	status.GraceUntil, status.GraceReason, _ = s.Policy.Grace(st.copy.Version, now)
	for _, w := range st.file.warnings {
		status.Warnings = append(status.Warnings, w.String())
	}
	return status
}

// age is the time since the copy was confirmed, or else since it was put in force.
func (st *state) age(attempts backoff, now time.Time) time.Duration {
	return max(0, now.Sub(cmp.Or(attempts.confirmed, st.installed)))
}

func (e *entry) notices(st *state, attempts backoff, now time.Time) (notices []string) {
	switch {
	case attempts.err != nil:
		notices = append(notices, "robots.txt cannot be had; "+st.consequence())
	case attempts.isPaused():
		notices = append(notices, "the site is slow to give its robots.txt")
	case st.copy == nil:
		notices = append(notices, "robots.txt has not been fetched yet")
	}
	if attempts.isPaused() {
		notices = append(notices, advice)
	}
	isUnhealthy := attempts.err != nil || attempts.isPaused()
	if isUnhealthy && st.copy != nil && e.source.CountsStrikes {
		notices = append(notices, "the copy is not confirmed, so breaking its rules brings no strike")
	}
	if st.history.LagsPeer(now) {
		notices = append(notices, "another node gives out a version that this one has not got, so nothing is refused by this copy")
	}
	if e.isFile {
		return notices
	}
	if !e.host.key.isOwn && !st.usesFile {
		notices = append(notices, "a client could have made up this port or forwarded host, so its history is not stored; a restart may start or end a grace")
	}
	if chosen, _ := e.source.fallback(context.Background(), e.origin, st, now, toShow); chosen != nil {
		notices = append(notices, "it has no rules of its own, so those of "+chosen.origin.URL("").String()+" apply")
	}
	return notices
}

// Warnings says what weakens enforcement now, other than for one origin.
func (m *Manager) Warnings() (warnings []string) {
	if at := m.floodedAt.Load(); at != nil && m.now().Sub(*at) < time.Minute {
		warnings = append(warnings, floodWarning)
	}
	return append(warnings, m.store.Warnings()...)
}

// Gauge is what the metrics show of one copy.
type Gauge struct {
	// File is a path, a host that the config names, or "" for any other host.
	File    string
	HasCopy bool
	// Missing is set while the site has given no robots.txt: it has only failed, or it answers with an error or a web page.
	Missing  bool
	Age      time.Duration
	Failures int
}

// Gauges calls f for each watched file, and for each origin that does not merely follow one.
func (m *Manager) Gauges(f func(Gauge)) {
	if !m.started.Load() {
		return // the config is still loading
	}
	now := m.now()
	report := func(file string, st *state) {
		f(Gauge{file, st.copy != nil, st.isMissing(), st.age(st.backoff, now), st.failures})
	}
	for _, file := range m.files {
		e := file.entry()
		report(e.source.File, e.snapshot.Load())
	}
	for _, s := range m.sources {
		s.each(func(e *entry) {
			st := e.snapshot.Load()
			switch {
			case st.usesFile:
			case s.Site.Names(e.origin.Host):
				report(e.origin.Host, st)
			default:
				report("", st)
			}
		})
	}
}

func (st *state) isMissing() bool {
	if !st.file.isReal() {
		return st.wasAsked()
	}
	return st.file.missing
}
