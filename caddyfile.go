package robotsenforce

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/directive"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

func init() {
	httpcaddyfile.RegisterHandlerDirective("robots_enforce", func(helper httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) {
		const sizesKey = "robots_enforce.pool_sizes"
		sizes, _ := helper.State[sizesKey].(poolSizes)
		if sizes == nil {
			sizes = poolSizes{}
			helper.State[sizesKey] = sizes
		}
		h := new(Handler)
		return h, h.unmarshal(helper.Dispenser, sizes)
	})
	httpcaddyfile.RegisterDirectiveOrder("robots_enforce", httpcaddyfile.Before, "redir")
}

// UnmarshalCaddyfile implements caddyfile.Unmarshaler. Syntax:
//
//	robots_enforce [<matcher>] [block|tarpit|monitor] {
//		file     <path>
//		preset   <name> [<path prefix>]
//		refresh  <duration>
//		grace    <duration>
//		repair   on|off
//		bind     <kinds...>
//		spare    <kinds or names...>
//		bot      <name> <kind>
//		exempt {
//			<request matchers>
//		}
//		status   <code>
//		body     <text>
//		tarpit {
//			duration   <duration>
//			interval   <duration>
//			max_conns  <n>
//			max_per_ip <n>
//		}
//		disallow <kinds or names...>
//		crawl_delay [<burst>]
//		verify {
//			ranges   <name> <url or file>
//			resolver <address>
//			refuse_spoofed
//		}
//		trap <path>
//		ban {
//			after    <strikes>
//			within   <duration>
//			duration <duration>
//		}
//		store redis <url> {
//			prefix <text>
//		}
//		challenge {
//			always
//			duration <duration>
//		}
//		page <file>
//		key  <secret>
//		pages_only [<kinds...>]
//		capacity [<n>] {
//			wait <duration>
//			pool <name>
//		}
//	}
func (h *Handler) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	return h.unmarshal(d, poolSizes{})
}

// unmarshal is given the sizes of the pools in the sites before this one.
func (h *Handler) unmarshal(d *caddyfile.Dispenser, sizes poolSizes) error {
	d.Next() // the directive's name
	args := d.RemainingArgs()
	switch {
	case len(args) > 1:
		return d.Err("too many arguments: write robots_enforce [<matcher>] [block|tarpit|monitor], and options in a block")
	case len(args) == 1 && strings.HasSuffix(args[0], ".txt"):
		return d.Errf("a file is an option: write `file %s` in a block", args[0])
	case len(args) == 1:
		h.Action = Action(args[0])
	}

	p := parser{directive.Parser{Dispenser: d, Check: h.checkCaddyfile}, h, sizes}
	if err := p.Check(); err != nil {
		return d.WrapErr(err)
	}
	return p.Block(directive.Options{
		"file":        {Read: p.Text(&h.File, "<path>")},
		"preset":      {Read: p.preset, Repeats: true},
		"refresh":     {Read: p.Duration(&h.Refresh)},
		"grace":       {Read: p.grace},
		"repair":      {Read: p.repair},
		"bind":        {Read: p.List(&h.Bind, "<kinds...>"), Repeats: true},
		"spare":       {Read: p.List(&h.Spare, "<kinds or names...>"), Repeats: true},
		"bot":         {Read: p.Pair(&h.Bots, "<name> <kind>"), Repeats: true},
		"exempt":      {Read: p.exempt, Repeats: true},
		"status":      {Read: p.Number(&h.Status)},
		"body":        {Read: p.Text(&h.Body, `"<text>"`)},
		"tarpit":      {Read: p.tarpit},
		"disallow":    {Read: p.List(&h.Disallow, "<kinds or names...>"), Repeats: true},
		"crawl_delay": {Read: p.crawlDelay},
		"verify":      {Read: p.verify},
		"trap":        {Read: p.Text(&h.Trap, "<path>")},
		"ban":         {Read: p.ban},
		"store":       {Read: p.store},
		"challenge":   {Read: p.challenge},
		"page":        {Read: p.Text(&h.Page, "<file>")},
		"key":         {Read: p.Text(&h.Key, "<secret>")},
		"pages_only":  {Read: p.pagesOnly},
		"capacity":    {Read: p.capacity},
	})
}

// checkCaddyfile finds the mistakes in the options that have been read so far.
func (h *Handler) checkCaddyfile() error {
	if err := h.checkOptions(); err != nil {
		return err
	}
	_, err := policy.New(h.policyConfig())
	return err
}

// parser adds the options that have a syntax of their own. Each of its methods is a [directive.Reader].
type parser struct {
	directive.Parser
	h     *Handler
	sizes poolSizes
}

func (p parser) preset(string) error {
	var use Preset
	if !p.Args(&use.Name) || (p.Args(&use.Prefix) && p.NextArg()) {
		return p.Err("write preset <name> [<path prefix>], with one line for each application")
	}
	p.h.Presets = append(p.h.Presets, use)
	return nil
}

func (p parser) grace(name string) error {
	p.h.Grace = new(caddy.Duration)
	return p.DurationOrZero(p.h.Grace)(name)
}

func (p parser) repair(string) error {
	var state string
	if !p.AllArgs(&state) || !slices.Contains([]string{"on", "off"}, state) {
		return p.Err("write repair off, or repair on")
	}
	p.h.Repair = new(state == "on")
	return nil
}

func (p parser) exempt(string) error {
	matchers, err := caddyhttp.ParseCaddyfileNestedMatcherSet(p.Dispenser)
	if err != nil {
		return p.Errf("exempt takes request matchers, such as exempt { path /api/* }: %v", err)
	}
	p.h.ExemptRaw = append(p.h.ExemptRaw, matchers)
	return nil
}

func (p parser) tarpit(name string) error {
	p.h.Tarpit = new(Tarpit)
	return p.SubBlock(name, directive.Options{
		"duration":   {Read: p.Duration(&p.h.Tarpit.Duration)},
		"interval":   {Read: p.Duration(&p.h.Tarpit.Interval)},
		"max_conns":  {Read: p.Number(&p.h.Tarpit.MaxConns)},
		"max_per_ip": {Read: p.Number(&p.h.Tarpit.MaxPerIP)},
	})
}

func (p parser) crawlDelay(name string) error {
	p.h.CrawlDelay = new(CrawlDelay)
	if p.CountRemainingArgs() == 0 {
		return nil
	}
	return p.Number(&p.h.CrawlDelay.Burst)(name)
}

func (p parser) verify(name string) error {
	p.h.Verify = new(Verify)
	return p.SubBlock(name, directive.Options{
		"ranges":         {Read: p.Pair(&p.h.Verify.Ranges, "<name> <url or file>"), Repeats: true},
		"resolver":       {Read: p.Text(&p.h.Verify.Resolver, "<address>")},
		"refuse_spoofed": {Read: p.Flag(&p.h.Verify.RefuseSpoofed)},
	})
}

func (p parser) ban(name string) error {
	p.h.Ban = new(Ban)
	return p.SubBlock(name, directive.Options{
		"after":    {Read: p.Number(&p.h.Ban.After)},
		"within":   {Read: p.Duration(&p.h.Ban.Within)},
		"duration": {Read: p.Duration(&p.h.Ban.Duration)},
	})
}

// store quotes none of its arguments in an error, since any of them may hold a password.
func (p parser) store(string) error {
	args := p.RemainingArgs()
	if len(args) != 2 || args[0] != "redis" {
		return p.Err("write store redis <url>, or leave store out to use memory")
	}
	p.h.Store = &Store{Redis: &Redis{URL: args[1]}}
	return p.Block(directive.Options{"prefix": {Read: p.Text(&p.h.Store.Redis.Prefix, "<text>")}})
}

func (p parser) challenge(name string) error {
	p.h.Challenge = new(Challenge)
	return p.SubBlock(name, directive.Options{
		"always":   {Read: p.Flag(&p.h.Challenge.Always)},
		"duration": {Read: p.Duration(&p.h.Challenge.Duration)},
		"page":     {Read: p.Text(&p.h.Challenge.Page, "<file>")},
		"key":      {Read: p.Text(&p.h.Challenge.Key, "<secret>")},
	})
}

func (p parser) pagesOnly(string) error {
	p.h.PagesOnly = &PagesOnly{Kinds: p.RemainingArgs()}
	return nil
}

func (p parser) capacity(name string) error {
	p.h.Capacity = new(Capacity)
	if p.CountRemainingArgs() > 0 {
		if err := p.Number(&p.h.Capacity.Requests)(name); err != nil {
			return err
		}
	}
	return p.Block(directive.Options{
		"wait": {Read: p.Duration(&p.h.Capacity.Wait)},
		"pool": {Read: p.pool},
	})
}

func (p parser) pool(name string) error {
	c := p.h.Capacity
	if err := p.Text(&c.Pool, "<name>")(name); err != nil {
		return err
	}
	if err := p.sizes.add(c.Pool, c.Requests); err != nil {
		return p.WrapErr(err)
	}
	return nil
}

var _ caddyfile.Unmarshaler = (*Handler)(nil)
