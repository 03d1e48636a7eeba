package capacity

import (
	"math"
	"slices"
	"time"
)

// The tuner finds the limit. In doubt it tries more, because too low a limit takes a healthy site down.

const (
	firstLimit, maxLimit = 8, 2048

	// A trial lasts at least minTrial. After a change of the limit it waits for an answer, until it is full or maxTrial is over.
	minTrial, maxTrial = time.Second, 8 * time.Second

	// The limit stops growing at slowerSlope, which is halfway between waiting and computing.
	slowerSlope = 0.5
	// A cut is made, and kept, only above harmfulSlope. It then costs less than a sixth of the pages per second.
	harmfulSlope = 0.75
	// A slope is an answer once it is this many standard errors away from those.
	sureErrors = 2
	// If a trial ends without an answer, its best guess counts, unless it is this many times the size of the one before.
	maxImbalance = 4
	// quickPage is a time that nobody minds, so that a cut would risk more than it gains.
	quickPage = 100 * time.Millisecond

	// After a cut the limit pauses before it tries more. The pause doubles with each cut.
	minPause, maxPause = 5 * time.Second, 30 * time.Second
	// The application is overloaded for overloadLasts after its queue was not empty for standingQueue.
	// At any other time it keeps up, and a cut could only do harm.
	standingQueue, overloadLasts = 800 * time.Millisecond, 5 * time.Second
	// nearlyFull is the part of the limit from which it grows before anybody has to wait.
	nearlyFull = 0.75
	// While most places are held by pages that do not end, other pages show whether that does harm. They may come from
	// a cache and show nothing, so the limit then grows no further than this.
	maxStuckLimit = 64
)

type tuner struct {
	limit       int
	limitBefore int               // in the previous trial
	before      map[group]summary // what that trial showed

	trial     trial
	began     time.Duration
	isCrowded bool // the trial has had a queue, or nearly all places held

	lastNoQueue, overloadedUntil time.Duration
	pause, pausedUntil           time.Duration
}

// sampleOf returns where the time of a page that has just got a place is noted, or nil if the trial is full.
func (t *tuner) sampleOf(g group) *sample {
	if len(t.trial) == maxSamples {
		return nil
	}
	page := &sample{group: g}
	t.trial = append(t.trial, page)
	return page
}

// review ends the trial if it is time, and moves the limit.
func (t *tuner) review(held, waiting []*Place, now time.Duration) {
	hasQueue := len(waiting) > 0
	switch {
	case !hasQueue:
		t.lastNoQueue = now
	case now-t.lastNoQueue >= standingQueue:
		t.overloadedUntil = now + overloadLasts
	}
	if now >= t.overloadedUntil && t.pause > 0 { // the cuts are forgotten
		t.pause, t.pausedUntil = 0, 0
		t.startTrial(max(t.limit, firstLimit), now)
	}

	wasCrowded := t.isCrowded
	t.isCrowded = wasCrowded || hasQueue || float64(len(held)) >= nearlyFull*float64(t.limit)
	switch {
	case now-t.began < minTrial:
	case wasCrowded:
		t.decide(held, waiting, now)
	case t.isCrowded: // what was calm so far is what the crowd is compared with
		t.startTrial(t.limit, now)
	case !t.isOver(now):
	case len(held) > firstLimit && t.find(t.trial.summarize(), now) == harmful:
		// A limit from an easier day may be so high that a flood never reaches it. A small cut shows whether this is one.
		t.startTrial(int(nearlyFull*float64(len(held))), now)
	default:
		t.startTrial(t.limit, now)
	}
}

func (t *tuner) isOver(now time.Duration) bool {
	return now-t.began >= maxTrial || (len(t.trial) == maxSamples && t.trial[maxSamples-1].isEnded)
}

func (t *tuner) decide(held, waiting []*Place, now time.Duration) {
	shown := t.trial.summarize()
	found, isStuck := t.find(shown, now), t.isStuck(held, shown)
	wasRaised, wasCut := t.limit > t.limitBefore, t.limit < t.limitBefore
	isPaused, isOverloaded := now < t.pausedUntil, now < t.overloadedUntil
	// A slow database raises time and load together, as a flood does. Only a change of the limit tells them apart.
	mayCut := wasRaised && !isPaused || isOverloaded && (wasCut || isStuck)
	// While only disallowed paths wait, a higher limit needs a good sign, or a long wait.
	isWorthTrying := found == harmless || wasRaised || len(waiting) == 0 || slices.ContainsFunc(waiting, (*Place).isAllowed) || now-t.lastNoQueue >= maxPause

	switch {
	case found == harmful && mayCut:
		t.pause = min(max(2*t.pause, minPause), maxPause)
		t.pausedUntil = now + t.pause
		t.startTrial(t.limit/2, now)
	case isStuck:
		if found == harmless && t.limit < maxStuckLimit {
			t.startTrial(2*t.limit, now)
		}
	case found >= slower && (wasRaised || wasCut):
		t.pausedUntil = max(t.pausedUntil, now+minPause)
		t.startTrial(t.limit, now)
	case found == unknown && (wasRaised || wasCut) && !t.isOver(now):
		// An answer is worth waiting for.
	case !isPaused && isWorthTrying, wasCut && found == harmless:
		t.startTrial(2*t.limit, now)
	case t.isOver(now):
		t.startTrial(t.limit, now)
	}
}

// finding is what two trials show of more pages at once.
type finding uint8

const (
	unknown finding = iota
	harmless
	slower  // reason enough to stop raising the limit
	harmful // reason enough to cut it
)

func (t *tuner) find(shown map[group]summary, now time.Duration) finding {
	c, ok := compare(t.before, shown)
	threshold := slowerSlope
	if t.limit < t.limitBefore {
		threshold = harmfulSlope
	}
	isSure := math.Abs(c.slope-threshold) > sureErrors*c.stdError
	mustGuess := t.isOver(now) && (t.limit < t.limitBefore || (t.limit > t.limitBefore && c.imbalance <= maxImbalance))
	switch {
	case !ok, !isSure && !mustGuess:
		return unknown
	case c.slope < slowerSlope, isSure && c.slope < threshold:
		return harmless
	case t.trial.pageTime() < quickPage, c.slope < harmfulSlope:
		return slower
	}
	return harmful
}

// isStuck reports whether most places are held by pages of which the trial shows nothing yet.
func (t *tuner) isStuck(held []*Place, shown map[group]summary) bool {
	unseen := 0
	for _, place := range held {
		cameTooLate := place.sample == nil && place.admitted > t.began // the trial was full, and will never show it
		if shown[place.group].n == 0 && !cameTooLate {
			unseen++
		}
	}
	return unseen > len(held)/2
}

func (t *tuner) startTrial(limit int, now time.Duration) {
	t.limit, t.limitBefore = min(max(limit, minPlaces), maxLimit), t.limit
	t.before, t.trial = t.trial.summarize(), nil
	t.began, t.isCrowded = now, false
}
