package source

import (
	"errors"
	"testing"
	"time"
)

func TestAHintCutsOnePauseShortAndNoMore(t *testing.T) {
	var b backoff
	now, down := time.Now(), errors.New("down")
	b.record(attempt{err: down}, now)
	if b.isDue(now.Add(minPause-1), 0) || !b.isDue(now.Add(minPause), time.Hour) {
		t.Errorf("the pause is %v", b.pause)
	}
	b.hinted = true
	if !b.isDue(now, time.Hour) {
		t.Error("the hint is ignored")
	}
	b.record(attempt{err: down, early: true}, now)
	if b.isDue(now, 0) {
		t.Error("a second hint counts, though the first was wrong")
	}
	b.record(attempt{}, now)
	if b.isPaused() || !b.isConfirmed(now.Add(confirmedFor)) || b.failures != 2 {
		t.Errorf("after a good answer: %+v", b)
	}
}
