// Package cli is the `caddy robots` commands.
package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
)

// The exit statuses.
const (
	exitClean     = 0
	exitFindings  = 1
	exitCannotRun = 2
)

// errFindings ends a command that ran well and found something. It is never printed.
var errFindings = errors.New("findings")

// Run runs `caddy robots` with the arguments that follow it, and returns the exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer, load ConfigLoader, more ...*cobra.Command) int {
	root := &cobra.Command{
		Use:               "robots",
		Short:             "Test and lint a robots.txt, and audit logs for bots that ignore it",
		Long:              "Exit status: 0 clean, 1 refused or findings, 2 could not run.",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "caddy robots"},
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.AddCommand(checkCommand(load), lintCommand(), auditCommand(load))
	root.AddCommand(more...)
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.Execute()
	switch {
	case err == nil:
		return exitClean
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		for line := range strings.SplitSeq(strings.ReplaceAll("Error: "+err.Error(), "\t", "  "), "\n") {
			fmt.Fprintln(stderr, printable.String(line))
		}
		return exitCannotRun
	}
}

// format is a value of --format.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

// formatFlag takes one of a command's formats.
type formatFlag struct {
	chosen  format
	choices []format
}

// addFormatFlag adds --format. The first choice is the default.
func addFormatFlag(cmd *cobra.Command, choices ...format) *format {
	f := &formatFlag{choices[0], choices}
	cmd.Flags().Var(f, "format", fmt.Sprintf("output format, one of %v", choices))
	return &f.chosen
}

func (f *formatFlag) String() string { return string(f.chosen) }
func (f *formatFlag) Type() string   { return "name" }

func (f *formatFlag) Set(name string) error {
	if !slices.Contains(f.choices, format(name)) {
		return fmt.Errorf("the formats are %v", f.choices)
	}
	f.chosen = format(name)
	return nil
}

func writeJSON[T any](w io.Writer, value T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(value)
}

// addPolicyFlags adds the handler's policy options. Call the result after the flags are parsed.
func addPolicyFlags(cmd *cobra.Command) func() (*policy.Policy, error) {
	var c policy.Config
	flags := cmd.Flags()
	flags.StringSliceVar(&c.Bind, "bind", nil, "more `kinds` of client to which the * group applies")
	flags.StringSliceVar(&c.Spare, "spare", nil, "`kinds or names` that are never refused")
	flags.StringSliceVar(&c.Disallow, "disallow", nil, "`kinds or names` to shut out, as the disallow option does")
	flags.BoolVar(&c.NoRepair, "no-repair", false, "read robots.txt without repairing its mistakes")
	bots := flags.StringArray("bot", nil, "teach a client, as `NAME=KIND`; repeatable")
	presets := flags.StringArray("preset", nil, "add an application's rules, as `NAME` or NAME=PREFIX; repeatable")
	return func() (*policy.Policy, error) {
		c.Presets = nil
		for _, value := range *presets {
			name, prefix, _ := strings.Cut(strings.Replace(value, " ", "=", 1), "=")
			c.Presets = append(c.Presets, preset.Use{Name: name, Prefix: prefix})
		}
		c.Bots = map[string]string{}
		for _, bot := range *bots {
			i := strings.LastIndexAny(bot, "=: ")
			if i < 0 {
				return nil, fmt.Errorf("--bot %q: write NAME=KIND, such as FooFetcher=crawler", bot)
			}
			c.Bots[bot[:i]] = bot[i+1:]
		}
		p, err := policy.New(c)
		if err != nil {
			return nil, fmt.Errorf("--%w", err)
		}
		return p, nil
	}
}
