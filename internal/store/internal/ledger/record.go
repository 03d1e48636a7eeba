package ledger

// record is the slots of one address, by [Event], kept together so that a request needs one look-up.
// An empty slot is nil. Readers hold no lock, so the value in a slot is replaced and never changed.
type record [Lift + 1]*timed[Entry]

// ban returns the ban for one event, if it is in force.
func (r record) ban(ev Event, now Instant) (Entry, bool) {
	held := r[ev]
	if held == nil || !held.value.isBan() || held.end <= now {
		return Entry{}, false
	}
	return held.value, true
}

// decidingBan returns the first of the bans in force.
func (r record) decidingBan(now Instant) (Entry, bool) {
	for ev := range Lift {
		if e, ok := r.ban(ev, now); ok {
			return e, true
		}
	}
	return Entry{}, false
}

// covers reports whether a ban in force makes e needless.
func (r record) covers(e Entry, now Instant) bool {
	old, ok := r.ban(e.Event, now)
	return ok && old.Until >= e.Until
}

// next returns the time for a new entry: what this node has seen came first, whatever the clock says.
func (r record) next(now Instant) Instant {
	for _, held := range r {
		if held != nil {
			now = max(now, held.value.Since+1)
		}
	}
	return now
}

// accepts applies the rules of [Entry].
func (r record) accepts(e Entry) bool {
	if old := r[e.Event]; old != nil && !e.Supersedes(old.value) {
		return false
	}
	isVoid := e.Event != Lift && r[Lift] != nil && e.Since <= r[Lift].value.Since
	return !isVoid
}
