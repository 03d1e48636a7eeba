package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/challenge"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// checkAddress is where a checked request comes from. The range is kept for documentation, so no config means it.
var checkAddress = netip.MustParseAddrPort("192.0.2.1:0")

type checkReport struct {
	Bot        string     `json:"bot"`
	Kind       agent.Kind `json:"kind"`
	Operator   string     `json:"operator,omitempty"`
	Group      string     `json:"group,omitempty"`
	RobotsHash string     `json:"robots_hash"`
	Paths      []verdict  `json:"paths"`
}

type verdict struct {
	Path    string `json:"path"`
	Allowed bool   `json:"allowed"`
	Rule    string `json:"rule,omitempty"`
	Line    int    `json:"line,omitempty"`
	Unbound string `json:"unbound,omitempty"`
	Lane    string `json:"lane,omitempty"` // in which it waits under capacity; none if it is not served, or skips the queue

	UnlessPage bool `json:"unless_page,omitempty"` // the rule refuses it if the answer is a page
	Asked      bool `json:"asked,omitempty"`       // a browser gets the button
	Trap       bool `json:"trap,omitempty"`
}

func checkCommand(load ConfigLoader) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [--robots FILE] [--config FILE] [--preset NAME] --user-agent UA [--header 'NAME: VALUE']... PATH...",
		Short: "Show who a client is taken for, and the line that decides each path",
		Example: `  caddy robots check --robots robots.txt --user-agent GPTBot /private/ https://example.com/a?b
  caddy robots check --config Caddyfile --user-agent Wget https://example.com/private/
  caddy robots check --robots robots.txt --user-agent axios/1.7 --header 'Accept: application/json' /private/`,
	}
	c := &checker{sites: addSiteFlags(cmd, load), header: http.Header{}}
	cmd.Flags().StringVar(&c.userAgent, "user-agent", "", "a whole User-Agent `header`, or just a bot's name")
	cmd.Flags().FuncP("header", "H", "a `header` of the request, as 'Name: value'; repeatable", c.addHeader)
	cmd.Flags().StringVar(&c.method, "method", http.MethodGet, "the request's `method`")
	output := addFormatFlag(cmd, formatText, formatJSON)
	cmd.MarkFlagsOneRequired("robots", "config", "preset")
	cmd.MarkFlagsOneRequired("user-agent", "header")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return errors.New("name at least one path or URL to check, such as /")
		}
		if cmd.Flags().Changed("user-agent") == (c.header["User-Agent"] != nil) {
			return errors.New("give the User-Agent once, with --user-agent or with --header; --user-agent '' stands for none")
		}
		defer c.sites.close()
		if err := c.sites.open(); err != nil {
			return err
		}
		for _, path := range paths {
			if err := c.check(cmd.Context(), path); err != nil {
				return err
			}
		}

		if *output == formatText {
			c.report.writeText(cmd.OutOrStdout())
		} else if err := writeJSON(cmd.OutOrStdout(), c.report); err != nil {
			return err
		}
		if slices.ContainsFunc(c.report.Paths, func(v verdict) bool { return !v.Allowed }) {
			return errFindings
		}
		return nil
	}
	return cmd
}

type checker struct {
	sites             *sites
	userAgent, method string
	header            http.Header // as --header gives it
	report            checkReport
}

// addHeader takes a value of --header.
func (c *checker) addHeader(text string) error {
	name, value, hasColon := strings.Cut(text, ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	switch {
	case !hasColon || name == "":
		return errors.New("write it as 'Name: value', in quotes")
	case !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("%q is not a header's name: write, for example, 'Accept: text/html'", name)
	case !httpguts.ValidHeaderFieldValue(value):
		return errors.New("the value has a line break or a control character: give each header its own --header")
	}
	c.header.Add(name, value)
	return nil
}

// check judges one path as a first request, which no ban or rate limit holds against.
func (c *checker) check(ctx context.Context, typed string) error {
	r, err := c.newRequest(typed)
	if err != nil {
		return err
	}
	place, err := c.place(r)
	if errors.Is(err, ErrWhichSite) && r.Host == "" {
		return fmt.Errorf("%w; write a whole URL in place of %s", err, typed)
	}
	if err != nil {
		return err
	}
	target, ticket := challenge.CutTicket(r.RequestURI)
	if place.Site == nil {
		return c.addUnguarded(target, r.Header)
	}

	site, header := place.Site, r.Header
	if place.Header != nil {
		header = place.Header
	}
	client := c.identify(site.Options.Policy, header, site.Robots.Hash)
	if client.Kind == agent.Browser && len(c.header) == 0 { // as when a person types the address
		header["Accept"], header["Sec-Fetch-Dest"], header["Sec-Fetch-Site"] = []string{"text/html"}, []string{"document"}, []string{"none"}
	}
	request := engine.Request{
		Time:    time.Now(),
		Client:  client,
		Address: place.Address,
		Origin:  place.Origin,
		Method:  r.Method,
		Target:  target,
		Header:  header,
		Exempt:  place.Exempt,
	}
	if ticket.Found || challenge.HasPass(header) { // taken for valid, since the key is not at hand
		request.Proof = engine.Pressed
	}
	v := engine.New(site.Options, engine.OneFile(site.Robots), store.NewMemory(store.Config{}), nil).Judge(ctx, request)
	lane := ""
	if v.Action == engine.Pass && !request.SkipsQueue() && !policy.IsRobotsFile(target) {
		lane = engine.LaneOf(&request, &v).String()
	}
	c.report.Group = cmp.Or(c.report.Group, v.Group)
	c.report.Paths = append(c.report.Paths, verdict{
		Path:       target,
		Allowed:    !v.IsViolation(),
		Rule:       v.Rule.String(),
		Line:       v.Rule.Line,
		Unbound:    v.Excuse.String(),
		Lane:       lane,
		UnlessPage: v.UnlessPage,
		Asked:      v.Action == engine.Ask || v.Action == engine.Decline,
		Trap:       v.Reason == engine.Trap,
	})
	return nil
}

func (c *checker) addUnguarded(target string, header http.Header) error {
	plain, err := policy.New(policy.Config{})
	if err != nil {
		return err
	}
	c.identify(plain, header, "")
	c.report.Paths = append(c.report.Paths, verdict{Path: target, Allowed: true, Unbound: "in this config, the request does not reach robots_enforce"})
	return nil
}

// identify also fills in the head of the report, which is of the first path that a file judges.
func (c *checker) identify(p *policy.Policy, header http.Header, hash string) *agent.Client {
	client, known := p.Named(header.Get("User-Agent"))
	if !known {
		client = p.IdentifyRequest(header)
	}
	if r := &c.report; r.RobotsHash == "" {
		r.Bot, r.Kind, r.Operator, r.RobotsHash = client.Name, client.Kind, client.Operator, hash
	}
	return client
}

func (c *checker) place(r *http.Request) (offline.Placement, error) {
	if c.sites.config != nil {
		return c.sites.route(r)
	}
	return offline.Placement{Site: c.sites.byFlags, Address: clientip.Of(checkAddress.Addr()), Origin: urlpath.NewOrigin(r.TLS != nil, r.Host)}, nil
}

// newRequest returns what a client would send for a path or URL that a person typed. A path stands for HTTPS.
func (c *checker) newRequest(typed string) (*http.Request, error) {
	scheme, host := "https", ""
	if isURL(typed) {
		var rest string
		scheme, rest, _ = strings.Cut(strings.ToLower(typed), "://")
		host = rest[:strings.IndexAny(rest+"/", "/?#")]
	} else if !strings.HasPrefix(typed, "/") {
		return nil, fmt.Errorf("%q is neither a path nor a URL: start it with / or https://", typed)
	}
	typed, _, _ = strings.Cut(typed, "#")
	target := urlpath.Target(strings.ReplaceAll(typed, " ", "%20"))

	r := offline.NewRequest(strings.ToUpper(c.method), cmp.Or(c.header.Get("Host"), host), target, scheme == "https")
	r.Header, r.RemoteAddr = c.header.Clone(), checkAddress.String()
	if r.Header["User-Agent"] == nil {
		r.Header.Set("User-Agent", c.userAgent)
	}
	return r, nil
}

func (r checkReport) writeText(w io.Writer) {
	who := r.Kind.String()
	if r.Operator != "" {
		who += ", " + r.Operator
	}
	fmt.Fprintf(w, "client   %s (%s)\n", printable.String(r.Bot), printable.String(who))
	fmt.Fprintf(w, "group    %s\n", printable.String(cmp.Or(r.Group, "none")))
	for _, v := range r.Paths {
		outcome, why := v.explain()
		fmt.Fprintf(w, "%-7s  %s  (%s)", outcome, printable.String(v.Path), printable.String(why))
		if v.Lane != "" {
			fmt.Fprint(w, "  lane: ", v.Lane)
		}
		fmt.Fprintln(w)
	}
}

func (v verdict) explain() (outcome, why string) {
	why = "no rule matches"
	if v.Line != 0 {
		why = fmt.Sprintf("line %d, %s", v.Line, v.Rule)
	}
	switch {
	case v.Trap:
		return "refused", "this is the trap: " + why
	case !v.Allowed:
		return "refused", why
	case v.Asked:
		return "asked", "a browser must press the button first: " + why
	case v.UnlessPage:
		return "allowed", "unless the answer is a page: " + why
	case v.Unbound != "":
		return "allowed", v.Unbound
	}
	return "allowed", why
}
