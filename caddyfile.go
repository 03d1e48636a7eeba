package robotsenforce

import (
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/directive"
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

	p := parser{directive.Parser{Dispenser: d, Check: h.checkCaddyfile}}
	if err := p.Check(); err != nil {
		return d.WrapErr(err)
	}
	return p.Block(directive.Options{
		"file":        {Read: p.Text(&h.File, "<path>")},
		"preset":      {Read: p.preset(h), Repeats: true},
		"refresh":     {Read: p.Duration(&h.Refresh)},
		"grace":       {Read: p.grace(h)},
		"repair":      {Read: p.repair(h)},
		"bind":        {Read: p.List(&h.Bind, "<kinds...>"), Repeats: true},
		"spare":       {Read: p.List(&h.Spare, "<kinds or names...>"), Repeats: true},
		"bot":         {Read: p.Pair(&h.Bots, "<name> <kind>"), Repeats: true},
		"exempt":      {Read: p.exempt(h), Repeats: true},
		"status":      {Read: p.Number(&h.Status)},
		"body":        {Read: p.Text(&h.Body, `"<text>"`)},
		"tarpit":      {Read: p.tarpit(h)},
		"disallow":    {Read: p.List(&h.Disallow, "<kinds or names...>"), Repeats: true},
		"crawl_delay": {Read: p.crawlDelay(h)},
		"verify":      {Read: p.verify(h)},
		"trap":        {Read: p.Text(&h.Trap, "<path>")},
		"ban":         {Read: p.ban(h)},
		"store":       {Read: p.store(h)},
		"challenge":   {Read: p.challenge(h)},
		"page":        {Read: p.Text(&h.Page, "<file>")},
		"key":         {Read: p.Text(&h.Key, "<secret>")},
		"pages_only":  {Read: p.pagesOnly(h)},
		"capacity":    {Read: p.capacity(h, sizes)},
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

// parser adds the options that have a syntax of their own.
type parser struct{ directive.Parser }

func (p parser) preset(h *Handler) directive.Reader {
	return func(string) error {
		var use Preset
		if !p.Args(&use.Name) || (p.Args(&use.Prefix) && p.NextArg()) {
			return p.Err("write preset <name> [<path prefix>], with one line for each application")
		}
		h.Presets = append(h.Presets, use)
		return nil
	}
}

func (p parser) grace(h *Handler) directive.Reader {
	return func(name string) error {
		h.Grace = new(caddy.Duration)
		return p.DurationOrZero(h.Grace)(name)
	}
}

func (p parser) repair(h *Handler) directive.Reader {
	return func(string) error {
		var state string
		if !p.AllArgs(&state) || !slices.Contains([]string{"on", "off"}, state) {
			return p.Err("write repair off, or repair on")
		}
		h.Repair = new(state == "on")
		return nil
	}
}

func (p parser) exempt(h *Handler) directive.Reader {
	return func(string) error {
		matchers, err := caddyhttp.ParseCaddyfileNestedMatcherSet(p.Dispenser)
		if err != nil {
			return p.Errf("exempt takes request matchers, such as exempt { path /api/* }: %v", err)
		}
		h.ExemptRaw = append(h.ExemptRaw, matchers)
		return nil
	}
}

func (p parser) tarpit(h *Handler) directive.Reader {
	return func(name string) error {
		h.Tarpit = new(Tarpit)
		return p.SubBlock(name, directive.Options{
			"duration":   {Read: p.Duration(&h.Tarpit.Duration)},
			"interval":   {Read: p.Duration(&h.Tarpit.Interval)},
			"max_conns":  {Read: p.Number(&h.Tarpit.MaxConns)},
			"max_per_ip": {Read: p.Number(&h.Tarpit.MaxPerIP)},
		})
	}
}

func (p parser) crawlDelay(h *Handler) directive.Reader {
	return func(name string) error {
		h.CrawlDelay = new(CrawlDelay)
		if p.CountRemainingArgs() == 0 {
			return nil
		}
		return p.Number(&h.CrawlDelay.Burst)(name)
	}
}

func (p parser) verify(h *Handler) directive.Reader {
	return func(name string) error {
		h.Verify = new(Verify)
		return p.SubBlock(name, directive.Options{
			"ranges":         {Read: p.Pair(&h.Verify.Ranges, "<name> <url or file>"), Repeats: true},
			"resolver":       {Read: p.Text(&h.Verify.Resolver, "<address>")},
			"refuse_spoofed": {Read: p.Flag(&h.Verify.RefuseSpoofed)},
		})
	}
}

func (p parser) ban(h *Handler) directive.Reader {
	return func(name string) error {
		h.Ban = new(Ban)
		return p.SubBlock(name, directive.Options{
			"after":    {Read: p.Number(&h.Ban.After)},
			"within":   {Read: p.Duration(&h.Ban.Within)},
			"duration": {Read: p.Duration(&h.Ban.Duration)},
		})
	}
}

// store quotes none of its arguments in an error, since any of them may hold a password.
func (p parser) store(h *Handler) directive.Reader {
	return func(string) error {
		args := p.RemainingArgs()
		if len(args) != 2 || args[0] != "redis" {
			return p.Err("write store redis <url>, or leave store out to use memory")
		}
		h.Store = &Store{Redis: &Redis{URL: args[1]}}
		return p.Block(directive.Options{"prefix": {Read: p.Text(&h.Store.Redis.Prefix, "<text>")}})
	}
}

func (p parser) challenge(h *Handler) directive.Reader {
	return func(name string) error {
		h.Challenge = new(Challenge)
		return p.SubBlock(name, directive.Options{
			"always":   {Read: p.Flag(&h.Challenge.Always)},
			"duration": {Read: p.Duration(&h.Challenge.Duration)},
			"page":     {Read: p.Text(&h.Challenge.Page, "<file>")},
			"key":      {Read: p.Text(&h.Challenge.Key, "<secret>")},
		})
	}
}

func (p parser) pagesOnly(h *Handler) directive.Reader {
	return func(string) error {
		h.PagesOnly = &PagesOnly{Kinds: p.RemainingArgs()}
		return nil
	}
}

func (p parser) capacity(h *Handler, sizes poolSizes) directive.Reader {
	return func(name string) error {
		h.Capacity = new(Capacity)
		if p.CountRemainingArgs() > 0 {
			if err := p.Number(&h.Capacity.Requests)(name); err != nil {
				return err
			}
		}
		return p.Block(directive.Options{
			"wait": {Read: p.Duration(&h.Capacity.Wait)},
			"pool": {Read: p.pool(h.Capacity, sizes)},
		})
	}
}

func (p parser) pool(c *Capacity, sizes poolSizes) directive.Reader {
	return func(name string) error {
		if err := p.Text(&c.Pool, "<name>")(name); err != nil {
			return err
		}
		if err := sizes.add(c.Pool, c.Requests); err != nil {
			return p.WrapErr(err)
		}
		return nil
	}
}

var _ caddyfile.Unmarshaler = (*Handler)(nil)
