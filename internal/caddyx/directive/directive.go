// Package directive reads the options in a Caddyfile block, with errors that name the line and say what to write.
package directive

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
)

// Parser reads options.
type Parser struct {
	*caddyfile.Dispenser
	// Check is called after each option, so that its error names that line.
	Check func() error
}

// Options are the options of one block, by name.
type Options map[string]Option

// Option says how an option is read, and whether it may be given more than once.
type Option struct {
	Read    Reader
	Repeats bool
}

// Reader reads the rest of the option with the given name.
type Reader func(name string) error

// Block reads the options of the block that follows, if there is one.
func (p Parser) Block(known Options) error {
	seen := map[string]bool{}
	for nesting := p.Nesting(); p.NextBlock(nesting); {
		name := p.Val()
		o, ok := known[name]
		switch {
		case !ok && strings.Contains(name, "://"):
			return p.Err("a URL is no option") // it may hold a password
		case !ok:
			return p.Errf("unknown option %q: the options here are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		case seen[name] && !o.Repeats:
			return p.Errf("%s is given twice", name)
		}
		seen[name] = true
		if err := o.Read(name); err != nil {
			return err
		}
		if err := p.Check(); err != nil {
			return p.WrapErr(err)
		}
	}
	return nil
}

// SubBlock reads an option that takes a block and no arguments.
func (p Parser) SubBlock(name string, known Options) error {
	if p.NextArg() {
		return p.Errf("%s takes no arguments, only a block with %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	return p.Block(known)
}

// Text reads one argument.
func (p Parser) Text(value *string, usage string) Reader {
	return func(name string) error {
		if !p.AllArgs(value) || *value == "" {
			return p.Errf("write %s %s", name, usage)
		}
		return nil
	}
}

// Flag reads an option that has no argument.
func (p Parser) Flag(value *bool) Reader {
	return func(name string) error {
		if p.NextArg() {
			return p.Errf("write %s alone on its line, or leave it out", name)
		}
		*value = true
		return nil
	}
}

// List reads one or more arguments, and adds them to values.
func (p Parser) List(values *[]string, usage string) Reader {
	return func(name string) error {
		args := p.RemainingArgs()
		if len(args) == 0 {
			return p.Errf("write %s %s", name, usage)
		}
		*values = append(*values, args...)
		return nil
	}
}

// Pair reads a key and its value.
func (p Parser) Pair(values *map[string]string, usage string) Reader {
	return func(name string) error {
		var key, value string
		if !p.AllArgs(&key, &value) {
			return p.Errf("write %s %s, with quotes around a name that has spaces", name, usage)
		}
		if _, taken := (*values)[key]; taken {
			return p.Errf("%s %s is given twice", name, key)
		}
		if *values == nil {
			*values = map[string]string{}
		}
		(*values)[key] = value
		return nil
	}
}

// Number reads a whole number above 0.
func (p Parser) Number(value *int) Reader {
	return func(name string) error {
		var text string
		if err := p.Text(&text, "<number>")(name); err != nil {
			return err
		}
		n, err := strconv.Atoi(text)
		if err != nil || n <= 0 {
			return p.Errf("%s: %q is not a whole number above 0", name, text)
		}
		*value = n
		return nil
	}
}

// Duration reads a duration above 0.
func (p Parser) Duration(value *caddy.Duration) Reader {
	return func(name string) error {
		if err := p.DurationOrZero(value)(name); err != nil || *value > 0 {
			return err
		}
		return p.Errf("%s must be longer than 0", name)
	}
}

// DurationOrZero reads any duration.
func (p Parser) DurationOrZero(value *caddy.Duration) Reader {
	return func(name string) error {
		var text string
		if err := p.Text(&text, "<duration>")(name); err != nil {
			return err
		}
		d, err := caddy.ParseDuration(text)
		if err != nil {
			return p.Errf("%s: %q is not a duration with its unit, such as 30s, 10m or 24h", name, text)
		}
		*value = caddy.Duration(d)
		return nil
	}
}
