package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/verify"
)

// ConfigLoader reads a Caddyfile or a JSON config, and starts nothing.
type ConfigLoader func(path string) (Config, error)

// Config is a Caddy config that has the directive.
type Config interface {
	// Place returns the directive that a request reaches, or nil, and all of the Placement but its Site.
	// The error is [ErrWhichSite] if the request does not say enough.
	Place(*http.Request) (*Directive, offline.Placement, error)
}

// ErrWhichSite means that a request could be for several sites of a config.
var ErrWhichSite = errors.New("cannot tell which site is meant")

// Directive is one use of robots_enforce.
type Directive struct {
	Site    string // for messages
	Options engine.Options
	File    string         // empty if the site serves its own robots.txt
	Verify  *verify.Config // nil without verify

	HasCapacity bool
}

// sites makes what requests are judged by, from flags or from a config.
type sites struct {
	cmd  *cobra.Command
	load ConfigLoader

	robots, configPath string
	newPolicy          func() (*policy.Policy, error)
	// verifyConfig returns what --verify asks for, or nil. It is nil itself for a command that checks no address.
	verifyConfig func(*policy.Policy) (*verify.Config, error)

	// These are set by open.
	byFlags     *offline.Site // nil with a config
	config      Config        // nil without
	readRobots  func() ([]byte, error)
	byDirective map[*Directive]*offline.Site
	warnedOf    map[[2]string]bool // by site and skipped handler
	versions    map[versionKey]*policy.Version
	verifiers   map[string]*verify.Verifier // by their config as text
}

// Sites with the same key share a version, and its warnings are given once.
type versionKey struct {
	policy *policy.Policy
	place  string
}

func addSiteFlags(cmd *cobra.Command, load ConfigLoader) *sites {
	s := &sites{cmd: cmd, load: load, newPolicy: addPolicyFlags(cmd)}
	cmd.Flags().StringVar(&s.robots, "robots", "", "the robots.txt: a `file`, an http(s) URL, or - for standard input")
	cmd.Flags().StringVar(&s.configPath, "config", "", "a Caddyfile or a JSON config `file`, whose options take the place of flags")
	return s
}

func (s *sites) addVerifyFlags() {
	flags := s.cmd.Flags()
	on := flags.Bool("verify", false, "show spoofers apart, by operators' address ranges and reverse DNS; uses the network")
	resolver := flags.String("resolver", "", "with --verify, the `address` of the DNS server to ask")
	ranges := flags.StringArray("ranges", nil, "with --verify, a bot's address ranges, as `NAME=URL_OR_FILE`; repeatable")
	s.verifyConfig = func(p *policy.Policy) (*verify.Config, error) {
		if !*on && (*resolver != "" || len(*ranges) > 0) {
			return nil, errors.New("--resolver and --ranges need --verify")
		}
		if !*on {
			return nil, nil
		}
		config := &verify.Config{Resolver: *resolver, Ranges: map[string]string{}}
		for _, value := range *ranges {
			name, place, _ := strings.Cut(value, "=")
			client, known := p.Named(name)
			if place == "" || !known {
				return nil, fmt.Errorf("--ranges %q: write NAME=URL_OR_FILE, with the name of a known bot or of one taught with --bot", name)
			}
			config.Ranges[client.Name] = place
		}
		return config, nil
	}
}

// open reads what the flags name. The caller must call close, also after an error.
func (s *sites) open() (err error) {
	s.byDirective = map[*Directive]*offline.Site{}
	s.warnedOf = map[[2]string]bool{}
	s.versions = map[versionKey]*policy.Version{}
	s.verifiers = map[string]*verify.Verifier{}
	s.readRobots = sync.OnceValues(func() ([]byte, error) { return readRobots(s.cmd, s.robots) })
	if s.configPath != "" {
		return s.openConfig()
	}

	d := new(Directive)
	d.Options.Policy, err = s.newPolicy()
	if err == nil && s.verifyConfig != nil {
		d.Verify, err = s.verifyConfig(d.Options.Policy)
	}
	if err != nil {
		return err
	}
	s.byFlags, err = s.newSite(d)
	return err
}

func (s *sites) openConfig() (err error) {
	for _, name := range []string{"preset", "bind", "spare", "disallow", "bot", "no-repair", "verify", "resolver", "ranges"} {
		if s.cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s cannot be used with --config: write that option in the config", name)
		}
	}
	s.config, err = s.load(s.configPath)
	if err != nil {
		return fmt.Errorf("--config %s: %w", s.configPath, err)
	}
	return nil
}

func (s *sites) close() {
	for _, verifier := range s.verifiers {
		verifier.Close()
	}
}

// route places a request in the config. It reads a site's files only when a request reaches it.
func (s *sites) route(r *http.Request) (offline.Placement, error) {
	d, place, err := s.config.Place(r)
	if err != nil || d == nil {
		return place, err
	}
	if d.File == "" && s.robots == "" && len(d.Options.Policy.Presets()) == 0 {
		return place, fmt.Errorf("%s has no file option, so give its robots.txt with --robots FILE or --robots URL", d.Site)
	}
	for _, handler := range place.Skipped {
		if key := [2]string{d.Site, handler}; !s.warnedOf[key] {
			s.warnedOf[key] = true
			s.warn("%s: --config passes over the handler %s, which comes before robots_enforce. Where it answers or changes a request, Caddy may decide otherwise.", d.Site, handler)
		}
	}
	if s.byDirective[d] == nil {
		s.byDirective[d], err = s.newSite(d)
	}
	place.Site = s.byDirective[d]
	return place, err
}

func (s *sites) newSite(d *Directive) (site *offline.Site, err error) {
	site = &offline.Site{Options: d.Options, HasCapacity: d.HasCapacity}
	place, text, err := s.readRobotsFor(d)
	if err != nil {
		return nil, err
	}
	site.OwnText = d.Options.Policy.OwnText(text)
	if s.config != nil {
		text = site.OwnText // the config says which lines are added
	}
	key := versionKey{d.Options.Policy, place}
	hasRules := place != "" || len(key.policy.Presets()) > 0
	if hasRules && s.versions[key] == nil {
		s.versions[key] = versionOf(s.cmd, key.policy, place, text)
	}
	site.Robots = s.versions[key]
	if d.Verify != nil && s.verifyConfig != nil {
		site.Verifier, err = s.verifier(*d.Verify)
	}
	return site, err
}

// readRobotsFor reads a site's robots.txt. The place is empty if none is given.
func (s *sites) readRobotsFor(d *Directive) (place string, text []byte, err error) {
	if d.File != "" {
		text, err = source.ReadFile(d.File)
		// A config may be tried before its file is in place, or on another machine.
		isAbsent := errors.Is(err, fs.ErrNotExist)
		switch {
		case isAbsent && s.robots == "":
			return "", nil, fmt.Errorf("the file of %s: %w; give a copy with --robots", d.Site, err)
		case isAbsent:
			s.warn("%s does not exist, so --robots stands in for it.", d.File)
		case s.robots != "" && s.robots != d.File:
			s.warn("%s serves %s, so --robots is not used for it.", d.Site, d.File)
		}
		if !isAbsent {
			return d.File, text, err
		}
	}
	if s.robots == "" {
		if s.config != nil {
			s.warn("%s: only its preset is used. To add the site's own robots.txt, give --robots.", d.Site)
		}
		return "", nil, nil
	}
	text, err = s.readRobots()
	return s.robots, text, err
}

func (s *sites) warn(format string, args ...any) {
	s.cmd.PrintErrln(printable.String(fmt.Sprintf(format, args...)))
}

// verifier lets sites with the same options share their downloads and look-ups.
func (s *sites) verifier(config verify.Config) (engine.Verifier, error) {
	key := fmt.Sprintf("%q %q", config.Ranges, config.Resolver)
	if s.verifiers[key] == nil {
		verifier, err := verify.New(config)
		if err != nil {
			return nil, err
		}
		s.verifiers[key] = verifier
	}
	return s.verifiers[key], nil
}
