package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

func statusCommand(admin Admin) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show what each site has done in the last minutes, and the robots.txt in force", Args: cobra.NoArgs}
	call := addAdminFlags(cmd, admin)
	cmd.RunE = func(*cobra.Command, []string) error {
		return show(call, http.MethodGet, adminapi.StatusPath, writeStatus)
	}
	return cmd
}

func writeStatus(w io.Writer, status adminapi.Status) {
	writeRow(w, "robots_enforce "+status.Version)
	writeActivity(w, status)
	writeRow(w)
	if len(status.Files) == 0 {
		writeRow(w, "No robots.txt is loaded. A host's is fetched when a bot first visits it.")
	} else {
		writeRow(w, "HOST", "LISTEN", "ACTION", "SOURCE", "HASH", "AGE", "GRACE")
	}
	for _, f := range status.Files {
		age, grace := "-", "no"
		if f.Hash != "" {
			age = (time.Duration(f.AgeSeconds) * time.Second).String()
		}
		if !f.GraceUntil.IsZero() {
			grace = "until " + f.GraceUntil.Format(time.RFC3339)
		}
		writeRow(w, nameOf(f), strings.Join(f.Listen, " "), f.Action, f.Source, cmp.Or(f.Hash, "none"), age, grace)
	}
	for _, f := range status.Files {
		writeRemarks(w, f)
	}
	for _, s := range status.Stores {
		state := "up"
		if !s.Up {
			state = "down (" + s.LastError + ")"
		}
		writeRow(w, fmt.Sprintf("store %s: %s, %d banned", strings.TrimSpace(cmp.Or(s.Server, string(s.Kind))+" "+s.Prefix), state, s.Bans))
		for _, warning := range s.Warnings {
			writeRow(w, "store: warning: "+warning)
		}
	}
	for _, warning := range status.Warnings {
		writeRow(w, "warning: "+warning)
	}
}

// nameOf tells apart the origins of one host.
func nameOf(f adminapi.File) string { return cmp.Or(f.Origin, f.Host) }

var graceReasons = map[policy.Cause]string{
	policy.Changed:   "crawlers may still have an earlier version of the file",
	policy.OwnText:   "crawlers may still have the site's own file, without the repairs and added lines",
	policy.Forgotten: "the file changed too often to remember each version",
}

func writeRemarks(w io.Writer, f adminapi.File) {
	remark := func(kind, text string) { writeRow(w, nameOf(f)+": "+kind+": "+text) }
	if f.LastError != "" {
		remark("error", f.LastError)
	}
	for _, warning := range slices.Concat(f.Notices, f.Warnings) {
		remark("warning", warning)
	}
	if !f.PausedUntil.IsZero() {
		remark("paused", "the site is not asked again before "+f.PausedUntil.Format(time.RFC3339))
	}
	if !f.GraceUntil.IsZero() {
		reason := cmp.Or(graceReasons[f.GraceReason], string(f.GraceReason))
		remark("grace", reason+", so what that allowed is refused but not punished")
	}
}
