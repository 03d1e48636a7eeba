package robotsenforce

import (
	"cmp"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/metrics"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// Status implements admin.App.
func (a *app) Status() adminapi.Status {
	status := adminapi.Status{Files: a.fileStatus(), Stores: []store.Status{}, Warnings: a.warnings.Current()}
	for _, h := range a.sites() {
		status.Sites = append(status.Sites, adminapi.Site{Site: h.name, Action: h.actionName(), Summary: h.activity.Summary(process.Now())})
	}
	for _, pool := range a.Pools() {
		status.Pools = append(status.Pools, adminapi.PoolOf(pool.Name, pool.Size, pool.Stats))
	}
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
			files = append(files, adminapi.File{Status: s, Listen: h.server.Listen, Action: h.actionName()})
		}
	}
	slices.SortStableFunc(files, func(a, b adminapi.File) int { return strings.Compare(a.Host, b.Host) })
	return files
}

func (h *Handler) actionName() string { return string(cmp.Or(h.Action, actionBlock)) }

// Pools implements metrics.App.
func (a *app) Pools() (pools []metrics.Pool) {
	seen := map[*capacity.Pool]bool{}
	for _, h := range a.sites() {
		if h.pool != nil && !seen[h.pool] {
			seen[h.pool] = true
			stats := h.pool.Stats()
			pools = append(pools, metrics.Pool{Name: h.poolName(), Size: cmp.Or(h.Capacity.Requests, stats.Limit), Stats: stats})
		}
	}
	return pools
}

// Served implements metrics.App.
func (a *app) Served(kind agent.Kind) (served int64) {
	for _, h := range a.sites() {
		served += h.activity.Served(kind)
	}
	return served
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
