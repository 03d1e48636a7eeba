// Package model reads a Caddy config for the --config flag, and says which robots_enforce a request would reach.
package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/cli"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/warnings"
)

// The request variables in which a model's routes leave what happened.
const (
	directiveVar = "robots_enforce.directive" // the index of the one that was reached
	skippedVar   = "robots_enforce.skipped"   // the handlers that were left out on the way, each followed by a comma
	invokedVar   = "robots_enforce.invoked"   // how many named routes were entered
)

// A model is a config cut down to its routing, for check and audit. Caddy's own matchers run in it, but
// it has no listener, log file, storage, certificate or backend, and our handlers are never provisioned.
type model struct {
	servers    []*caddyhttp.Server
	sites      map[*caddyhttp.Server]*site.Site
	directives []*directive

	editsHeaders bool // some route changes a request's headers
}

// Handler is what the options of one robots_enforce come to.
type Handler struct {
	cli.Directive
	Exempt caddyhttp.MatcherSets
}

// HandlerLoader reads the JSON of one robots_enforce, and starts nothing.
type HandlerLoader func(ctx caddy.Context, site *site.Site, text []byte) (Handler, error)

// NewHandlerLoader returns the loader for one config. The root package, which knows the options, sets it.
var NewHandlerLoader func() HandlerLoader

type directive struct {
	Handler
	server     *caddyhttp.Server
	serverName string
	text       string // the handler's JSON
	host       string // one that reaches it; empty if its site takes any
}

// Load reads a Caddyfile or a JSON config.
func Load(path string) (cli.Config, error) {
	servers, err := readServers(path)
	if err != nil {
		return nil, err
	}
	m := &model{sites: map[*caddyhttp.Server]*site.Site{}}
	routing := map[string]*caddyhttp.Server{}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		routing[name], err = m.routingOf(name, cmp.Or(servers[name], new(caddyhttp.Server)))
		if err != nil {
			return nil, err
		}
	}
	if len(m.directives) == 0 {
		return nil, errors.New("no site has robots_enforce")
	}

	ctx, err := caddy.ProvisionContext(&caddy.Config{
		Logging: &caddy.Logging{Logs: map[string]*caddy.CustomLog{"default": {BaseLog: caddy.BaseLog{Level: "FATAL"}}}},
		AppsRaw: caddy.ModuleMap{"http": caddyconfig.JSON(&caddyhttp.App{Servers: routing}, nil)},
	})
	if err != nil {
		return nil, err
	}
	return m, m.provision(ctx, NewHandlerLoader())
}

// readServers takes a file for JSON if it is, or is named so, and else for a Caddyfile.
func readServers(path string) (map[string]*caddyhttp.Server, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if filepath.Ext(path) != ".json" && !json.Valid(text) {
		text, _, err = caddyconfig.GetAdapter("caddyfile").Adapt(text, map[string]any{"filename": path})
		if err != nil {
			return nil, err
		}
	}
	var config struct {
		Apps struct {
			HTTP caddyhttp.App `json:"http"`
		} `json:"apps"`
	}
	err = json.Unmarshal(caddy.RemoveMetaFields(text), &config)
	return config.Apps.HTTP.Servers, err
}

// routingOf returns a server with only what decides where a request goes, and from whom it is.
func (m *model) routingOf(name string, server *caddyhttp.Server) (*caddyhttp.Server, error) {
	for i := range server.Routes {
		route := &server.Routes[i]
		m.pruneRoute(route, directive{serverName: name, host: firstHost(route)})
	}
	for routeName, route := range server.NamedRoutes {
		if route == nil {
			return nil, fmt.Errorf("the named route %q is null", routeName)
		}
		m.pruneRoute(route, directive{serverName: name})
	}
	return &caddyhttp.Server{
		Listen:               server.Listen,
		Routes:               server.Routes,
		NamedRoutes:          server.NamedRoutes,
		TrustedProxiesRaw:    server.TrustedProxiesRaw,
		TrustedProxiesStrict: server.TrustedProxiesStrict,
		TrustedProxiesUnix:   server.TrustedProxiesUnix,
		ClientIPHeaders:      server.ClientIPHeaders,
		AutoHTTPS:            &caddyhttp.AutoHTTPSConfig{Disabled: true},
	}, nil
}

func firstHost(route *caddyhttp.Route) string {
	for _, set := range route.MatcherSetsRaw {
		var hosts []string
		if json.Unmarshal(set["host"], &hosts) == nil && len(hosts) > 0 {
			return hosts[0]
		}
	}
	return ""
}

// caddyfileNames are for the handlers that a Caddyfile knows by another name.
var caddyfileNames = map[string]string{"authentication": "authentication (basic_auth)", "reverse_proxy": "reverse_proxy (forward_auth)"}

// stop stands in for every handler that answers a request.
var stop = json.RawMessage(`{"handler":"static_response"}`)

func setVar[T int | string](name string, value T) json.RawMessage {
	return caddyconfig.JSON(caddyhttp.VarsMiddleware{"handler": "vars", name: value}, nil)
}

// pruneRoute keeps the handlers that route a request or change what a matcher sees. Ours leaves its number in a variable,
// and each that is left out its name.
func (m *model) pruneRoute(route *caddyhttp.Route, at directive) {
	var kept []json.RawMessage
	for _, raw := range route.HandlersRaw {
		var handler struct {
			Name   string              `json:"handler"`
			Routes caddyhttp.RouteList `json:"routes"`

			// With these, a request may go on to the next handler, as after forward_auth.
			HandleResponse json.RawMessage `json:"handle_response,omitempty"`
			PassThru       bool            `json:"pass_thru,omitempty"`

			Request json.RawMessage `json:"request,omitempty"` // what headers changes in it
		}
		// Another module's routes may be of another type. A handler without a name is left to a real load.
		_ = json.Unmarshal(raw, &handler)

		goesOn := handler.HandleResponse != nil || handler.PassThru
		skipped := setVar(skippedVar, "{http.vars."+skippedVar+"}"+cmp.Or(caddyfileNames[handler.Name], handler.Name)+",")

		switch handler.Name {
		case "robots_enforce":
			at.text = string(raw)
			kept = append(kept, setVar(directiveVar, len(m.directives)), stop)
			m.directives = append(m.directives, new(at))
		case "subroute":
			for i := range handler.Routes {
				m.pruneRoute(&handler.Routes[i], at)
			}
			kept = append(kept, caddyconfig.JSON(handler, nil))
		case "invoke", "vars", "map", "rewrite":
			kept = append(kept, raw)
		case "headers":
			if handler.Request != nil {
				kept, m.editsHeaders = append(kept, raw), true
			}
		case "static_response", "error", "reverse_proxy", "file_server":
			if goesOn {
				kept = append(kept, skipped)
			} else {
				kept = append(kept, stop)
			}
		default:
			kept = append(kept, skipped)
		}
	}
	route.HandlersRaw = kept
}

func (m *model) provision(ctx caddy.Context, load HandlerLoader) error {
	loaded, err := ctx.App("http")
	if err != nil {
		return err
	}
	servers := loaded.(*caddyhttp.App).Servers
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		m.servers = append(m.servers, servers[name])
		m.sites[servers[name]] = site.New(ctx, servers[name], warnings.New(zap.NewNop(), time.Now))
		for name, route := range servers[name].NamedRoutes {
			route.MatcherSets = caddyhttp.MatcherSets{{loopGuard{name, route.MatcherSets}}}
		}
	}
	for _, d := range m.directives {
		d.server = servers[d.serverName]
		d.Handler, err = load(ctx, m.sites[d.server], []byte(d.text))
		d.Site = site.Name(d.host, d.server)
		if err != nil {
			return fmt.Errorf("%s: robots_enforce: %w", d.Site, err)
		}
	}
	return nil
}
