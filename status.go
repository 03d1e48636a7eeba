package robotsenforce

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// Status implements caddyadmin.App.
func (a *app) Status() adminapi.Status {
	status := adminapi.Status{Files: a.fileStatus(), Stores: []store.Status{}, Warnings: a.warnings.Current()}
	for _, s := range a.Stores() {
		status.Stores = append(status.Stores, s.Status(process.Now()))
	}
	for _, verifier := range a.verifiers {
		status.Warnings = append(status.Warnings, verifier.Warnings()...)
	}
	status.Warnings = append(status.Warnings, a.sources.Warnings()...)
	slices.Sort(status.Warnings)
	status.Warnings = slices.Compact(status.Warnings)
	return status
}

// fileStatus describes the files in force, for the admin API.
func (a *app) fileStatus() []adminapi.File {
	files := []adminapi.File{}
	for _, h := range a.sites() {
		for _, s := range h.source.Status() {
			files = append(files, adminapi.File{Status: s, Listen: h.server.Listen, Action: string(cmp.Or(h.Action, actionBlock))})
		}
	}
	slices.SortStableFunc(files, func(a, b adminapi.File) int { return strings.Compare(a.Host, b.Host) })
	return files
}

// Held implements metrics.App.
func (a *app) Held() (held int) {
	for _, h := range a.sites() {
		if h.pit != nil {
			held += h.pit.Held()
		}
	}
	return held
}

// Files implements metrics.App.
func (a *app) Files(each func(source.Gauge)) { a.sources.Gauges(each) }
