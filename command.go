package robotsenforce

import (
	"net/http"
	"os"

	"github.com/caddyserver/caddy/v2"
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/model"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/cli"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

func init() {
	model.NewHandlerLoader = newHandlerLoader
	caddycmd.RegisterCommand(caddycmd.Command{
		Name:  "robots",
		Usage: "check|lint|audit|status|bans",
		Short: "Tests and lints a robots.txt, and audits logs for bots that ignore it",
		Long:  "Run `caddy robots --help` for the commands and their flags.",
		CobraFunc: func(cmd *cobra.Command) {
			// Caddy would exit 1 for a wrong flag, and 0 for findings.
			cmd.DisableFlagParsing = true
			cmd.Run = func(_ *cobra.Command, args []string) {
				os.Exit(cli.Run(args, os.Stdin, os.Stdout, os.Stderr, model.Load, cli.AdminCommands(askAdmin)...))
			}
		},
	})
}

func askAdmin(where cli.Endpoint, method, path string) (*http.Response, error) {
	address, err := caddycmd.DetermineAdminAPIAddress(where.Address, nil, where.Config, where.Adapter)
	if err != nil {
		return nil, err
	}
	return caddycmd.AdminAPIRequest(address, method, path, nil, nil)
}

func newHandlerLoader() model.HandlerLoader {
	policies := shared[policy.Policy]{}
	return func(ctx caddy.Context, site *site.Site, text []byte) (model.Handler, error) {
		h := &Handler{site: site}
		named := struct {
			Name string `json:"handler"`
			*Handler
		}{Handler: h}
		if err := caddy.StrictUnmarshalJSON(text, &named); err != nil {
			return model.Handler{}, err
		}
		if err := h.loadRules(ctx, policies); err != nil {
			return model.Handler{}, err
		}
		d, err := h.directive()
		return model.Handler{Directive: d, Exempt: h.exempt}, err
	}
}

// directive returns what the commands need of a handler whose rules are loaded.
func (h *Handler) directive() (d cli.Directive, err error) {
	d.Options, d.HasCapacity = h.engineOptions(), h.Capacity != nil
	if h.Verify != nil {
		config, err := h.Verify.config(h.policy)
		if err != nil {
			return d, err
		}
		config.Wait = 0 // nobody waits for an answer but the operator
		d.Verify = &config
	}
	d.File, err = caddy.NewReplacer().ReplaceOrErr(h.File, true, true)
	return d, err
}
