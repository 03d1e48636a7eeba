package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
)

// writeActivity writes up to three tables. An empty row ends a table, so that each has its own column widths.
func writeActivity(w io.Writer, status adminapi.Status) {
	isIdle := func(s adminapi.Site) bool { return s.Served+s.Refused+s.Asked+s.Pressed+s.TurnedAway == 0 }
	sites := slices.DeleteFunc(slices.Clone(status.Sites), isIdle)
	writeRow(w)
	if len(sites) == 0 {
		writeRow(w, "No site has had a request in the last minutes.")
	} else {
		writeSites(w, sites)
		writePrograms(w, sites)
	}
	writePools(w, status.Pools)
}

func writeSites(w io.Writer, sites []adminapi.Site) {
	writeRow(w, "SITE", "ACTION", "LAST", "SERVED", "REFUSED", "ASKED", "PRESSED", "WAITED", "TURNED AWAY")
	for _, s := range sites {
		row := []string{s.Site, s.Action, (time.Duration(s.Seconds) * time.Second).String()}
		for _, n := range []int64{s.Served, s.Refused, s.Asked, s.Pressed, s.Waited, s.TurnedAway} {
			row = append(row, fmt.Sprint(n))
		}
		writeRow(w, row...)
	}
	for _, s := range sites {
		mostFirst := func(a, b string) int { return cmp.Compare(s.WorkSeconds[b], s.WorkSeconds[a]) }
		var lanes []string
		for _, lane := range slices.SortedFunc(maps.Keys(s.WorkSeconds), mostFirst) {
			lanes = append(lanes, fmt.Sprintf("%s %.1f s", lane, s.WorkSeconds[lane]))
		}
		if lanes != nil {
			writeRow(w, s.Site+": the application's time by lane: "+strings.Join(lanes, ", "))
		}
	}
}

func writePrograms(w io.Writer, sites []adminapi.Site) {
	if !slices.ContainsFunc(sites, func(s adminapi.Site) bool { return len(s.RefusedPrograms) > 0 }) {
		return
	}
	writeRow(w)
	writeRow(w, "SITE", "REFUSED MOST", "KIND", "REQUESTS", "EXAMPLE")
	for _, s := range sites {
		for _, p := range s.RefusedPrograms {
			writeRow(w, s.Site, p.Bot, p.Kind.String(), fmt.Sprint(p.Requests), p.Path)
		}
	}
}

func writePools(w io.Writer, pools []adminapi.Pool) {
	if len(pools) == 0 {
		return
	}
	writeRow(w)
	writeRow(w, "POOL", "CAPACITY", "IN FLIGHT", "QUEUED")
	for _, p := range pools {
		writeRow(w, p.Pool, fmt.Sprint(p.Capacity), fmt.Sprint(p.InFlight), fmt.Sprint(p.Queued))
	}
	for _, p := range pools {
		for _, hold := range p.Longest {
			writeRow(w, fmt.Sprintf("%s: held a place for %.1f s: %s", p.Pool, hold.Seconds, hold.Path))
		}
	}
}
