// Package admin serves the routes under /robots_enforce/ in Caddy's admin API.
package admin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

func init() {
	caddy.RegisterModule(admin{})
}

// AppID is the ID of the module's [App]. Its CaddyModule spells it out, since Caddy's module pages find only a literal.
const AppID = "robots_enforce"

// App is what the routes need of the running config.
type App interface {
	Status() adminapi.Status
	// Stores returns each store once.
	Stores() []store.Store
	// BanStores returns the stores whose bans some site honours.
	BanStores() []store.Store
}

// noApp stands for a config without robots_enforce.
type noApp struct{}

func (noApp) Status() adminapi.Status {
	return adminapi.Status{Files: []adminapi.File{}, Stores: []store.Status{}}
}
func (noApp) Stores() []store.Store    { return nil }
func (noApp) BanStores() []store.Store { return nil }

func runningApp() App {
	if running, err := caddy.ActiveContext().AppIfConfigured(AppID); err == nil {
		return running.(App)
	}
	return noApp{}
}

type admin struct{}

// CaddyModule returns the Caddy module information.
func (admin) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "admin.api.robots_enforce",
		New: func() caddy.Module { return new(admin) },
	}
}

// Routes implements caddy.AdminRouter.
func (admin) Routes() []caddy.AdminRoute {
	return []caddy.AdminRoute{
		{Pattern: adminapi.StatusPath, Handler: byMethod{http.MethodGet: asJSON(status)}},
		{Pattern: adminapi.BansPath, Handler: byMethod{http.MethodGet: asJSON(listBans)}},
		{Pattern: adminapi.BansPath + "/", Handler: byMethod{
			http.MethodPost:   asJSON(addBan),
			http.MethodDelete: asJSON(liftBans),
		}},
	}
}

type byMethod map[string]caddy.AdminHandlerFunc

// ServeHTTP implements caddy.AdminHandler.
func (handlers byMethod) ServeHTTP(w http.ResponseWriter, r *http.Request) error {
	if handler := handlers[r.Method]; handler != nil {
		return handler(w, r)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(handlers)), ", ")
	w.Header().Set("Allow", allowed)
	return apiError(http.StatusMethodNotAllowed, fmt.Errorf("this route takes %s", allowed))
}

func asJSON[Answer any](answer func(App, *http.Request) (Answer, error)) caddy.AdminHandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := answer(runningApp(), r)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(value)
	}
}

func apiError(status int, err error) error { return caddy.APIError{HTTPStatus: status, Err: err} }

func status(a App, _ *http.Request) (adminapi.Status, error) {
	status := a.Status()
	status.Version = version()
	return status, nil
}

// version returns the module's version as the go command has recorded it.
func version() string {
	const ours = "github.com/caddyrobotsenforce/caddy-robots-enforce"
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
		if module.Path == ours {
			return cmp.Or(module.Replace, module).Version
		}
	}
	return "unknown"
}

var _ caddy.AdminRouter = (*admin)(nil)
