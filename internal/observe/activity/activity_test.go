package activity

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
)

func TestASummaryCoversTheLastMinutes(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s := New(now)
	for minute := range 20 {
		s.Serve(agent.Browser)
		s.Serve(agent.Script)
		s.Count(TurnedAway)
		s.Worked(engine.LanePass, time.Second)
		s.RefusedProgram(&agent.Client{Name: "curl"}, fmt.Sprint("/", minute))
		now = now.Add(Period)
		s.Rotate(now)
	}
	s.Count(Refused)

	got := s.Summary(now.Add(10 * time.Second))
	if got.Seconds != 310 || got.Served != 10 || got.TurnedAway != 5 || got.Refused != 1 || got.WorkSeconds["pass"] != 5 {
		t.Errorf("the summary is %+v", got)
	}
	if curl := *got.RefusedPrograms[0]; curl != (Program{Bot: "curl", Requests: 5, Path: "/19"}) {
		t.Errorf("the program is %+v", curl)
	}
	if total := s.Served(agent.Browser); total != 20 {
		t.Errorf("%d browsers were served in all", total)
	}
}

func TestMadeUpNamesAreBoundedAndHideNoProgram(t *testing.T) {
	s, job := New(time.Time{}), &agent.Client{Name: "Wget", Kind: agent.Tool, Known: true}
	for i := range 10_000 {
		s.RefusedProgram(&agent.Client{Name: fmt.Sprint("Bot", i)}, strings.Repeat("/a", 5000))
		if i%1000 == 999 {
			s.RefusedProgram(job, "/build.log")
		}
	}
	programs := s.Summary(time.Time{}).RefusedPrograms
	if first := programs[0]; first.Bot != "Wget" || first.Requests != 10 {
		t.Errorf("the first is %+v", first)
	}
	if kept := len(s.current().programs); kept > maxPrograms || len(programs) != shownPrograms || len(programs[1].Path) != 200 {
		t.Errorf("%d programs are kept, and the second of %d is %+v", kept, len(programs), programs[1])
	}
}
