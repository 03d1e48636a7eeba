package source

import (
	"slices"
	"time"

	"go.uber.org/zap"
)

// advice goes with each warning about our own requests.
const advice = "the module asks the site less and less often; with the `file` option it makes no requests to the site"

// where is the entry's field in the log.
func (e *entry) where() zap.Field {
	if e.isFile {
		return zap.String("file", e.source.File)
	}
	return zap.String("host", e.origin.Host)
}

// The callers of all that follows are in host.commit.

func (e *entry) logLoaded(old, next *preparedFile) {
	log, v := e.source.Log, next.enforced
	if old == nil || old.enforced.Hash != v.Hash {
		log.Info("robots.txt loaded", e.where(), zap.String("robots_hash", v.Hash), zap.Int("bytes", len(v.Text)+len(v.Note)))
	}
	if old != nil && slices.Equal(old.warnings, next.warnings) {
		return
	}
	next.warned.Do(func() {
		for _, w := range next.warnings {
			line := zap.Skip()
			if w.line != 0 {
				line = zap.Int("line", w.line)
			}
			log.Warn("robots.txt warning", e.where(), line, zap.String("problem", w.text))
		}
	})
}

// logAttempt logs the start and the end of a run of failures or slow answers, before the state notes the attempt.
func (e *entry) logAttempt(try attempt) {
	log, st := e.source.Log, &e.state
	adviceField := zap.String("advice", advice)
	if e.isFile {
		adviceField = zap.Skip()
	}
	switch {
	case try.err != nil && st.err == nil:
		log.Warn("cannot get robots.txt; "+st.consequence(), e.where(), zap.Error(try.err), adviceField)
	case try.err == nil && st.err != nil:
		log.Info("robots.txt can be had again", e.where())
	}
	wasSlow := st.isPaused() && st.err == nil
	if try.err == nil && try.isBad() && !wasSlow {
		log.Warn("the site is slow to give its robots.txt", e.where(), zap.Duration("duration", try.took), adviceField)
	}
}

// consequence says what holds while the file cannot be had.
func (st *state) consequence() string {
	switch {
	case st.file == nil:
		return "every request passes until it can be had"
	case st.file.Failed:
		return "only preset, disallow and trap apply until it can be had"
	}
	return "the last good copy stays in force"
}

// logGrace logs a grace that the state's copy has, and the old one had not.
func (e *entry) logGrace(old *Copy, now time.Time) {
	p := e.source.Policy
	until, cause, running := p.Grace(e.state.copy.Version, now)
	if !running || e.state.usesFile {
		return
	}
	if old != nil {
		if before, _, _ := p.Grace(old.Version, now); before.Equal(until) {
			return
		}
	}
	e.source.Log.Info("crawlers may hold another robots.txt; what that allowed is refused, but not punished",
		e.where(), zap.Time("grace_until", until), zap.String("grace_reason", string(cause)))
}
