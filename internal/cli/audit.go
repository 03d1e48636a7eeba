package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/probe"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

const (
	formatTable  format = "table"
	formatCSV    format = "csv"
	formatHTML   format = "html"
	formatRobots format = "robots"
)

func auditCommand(load ConfigLoader) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [--site URL] [--robots FILE] [--config FILE] LOG...",
		Short: "Show what costs a site most and who ignores its robots.txt, and what to do about it",
		Long: `Reads the access logs of Caddy, nginx, Apache and others, and the handler's violation records:
plain, gzip or zstd, from files or from standard input. Without --site, --robots or --config, the site has no rules.`,
		Example: `  caddy robots audit /var/log/nginx/access.log*
  caddy robots audit --site https://example.com --format robots access.log > new-robots.txt
  caddy robots audit --config Caddyfile --robots https://example.com access.log
  journalctl -u caddy | caddy robots audit --since 24h`,
	}
	var config audit.Config
	flags := cmd.Flags()
	flags.StringVar(&config.Host, "host", "", "count only the requests for this `host`")
	flags.Var((*timeFlag)(&config.Since), "since", "count only from this time: 2026-03-02, 2026-03-02T15:04:05+01:00, or 24h or 7d for that long ago")
	flags.Var((*timeFlag)(&config.Until), "until", "count only before this time")
	siteURL := flags.String("site", "", "the site's `URL`: fetch its robots.txt, and ask up to 100 of its pages whether they are meant for search")
	logFormat := flags.String("log-format", "", "an nginx log_format `string`, for lines in no known format")
	output := addFormatFlag(cmd, formatTable, formatJSON, formatCSV, formatHTML, formatRobots)
	sites := addSiteFlags(cmd, load)
	sites.addVerifyFlags()

	cmd.RunE = func(cmd *cobra.Command, logs []string) (err error) {
		stdin, _ := cmd.InOrStdin().(*os.File)
		if len(logs) == 0 && !isTerminal(stdin) {
			logs = []string{"-"}
		}
		switch {
		case len(logs) == 0:
			return errors.New("name at least one log, or pipe one in")
		case sites.robots == "-" && slices.Contains(logs, "-"):
			return errors.New("standard input cannot be both the robots.txt and a log")
		case !config.Until.IsZero() && !config.Since.Before(config.Until):
			return errors.New("--since must be before --until")
		}
		if flags.Changed("log-format") {
			config.Layout, err = accesslog.ParseLayout(*logFormat)
			if err != nil {
				return fmt.Errorf("--log-format: %w", err)
			}
		}
		defer sites.close()
		if err := sites.open(); err != nil {
			return err
		}
		if flags.Changed("site") {
			if config.Probe, err = probe.New(*siteURL, cmd.ErrOrStderr()); err != nil {
				return fmt.Errorf("--site: %w", err)
			}
			takeRobots(sites, config.Probe, *siteURL)
		}
		config.Site, config.Flags = sites.byFlags, flagsOf(cmd)
		config.HasRobots, config.WritesFile = sites.robots != "", *output == formatRobots
		if sites.config != nil {
			config.Route = sites.route
		} else if site := config.Site; site.Robots == nil && flags.Changed("disallow") {
			site.Robots = site.Options.Policy.Version(nil)
		}

		result, err := auditLogs(cmd, config, logs)
		if errors.Is(err, ErrWhichSite) && config.Host == "" {
			return fmt.Errorf("%w; choose one with --host", err)
		}
		if err != nil {
			return err
		}
		if err := writeAudit(cmd, result, *output); err != nil {
			return err
		}
		if result.Violations > 0 {
			return errFindings
		}
		return nil
	}
	return cmd
}

// takeRobots lets the site supply its robots.txt, unless --robots does. If it cannot, the report says so.
func takeRobots(s *sites, site *probe.Site, address string) {
	if s.robots != "" {
		return
	}
	text, err := site.Robots()
	if err != nil {
		return
	}
	s.robots, s.readRobots = address, func() ([]byte, error) { return text, nil }
	if s.byFlags != nil { // a config reads it when a request needs it
		policy := s.byFlags.Options.Policy
		s.byFlags.OwnText, s.byFlags.Robots = policy.OwnText(text), versionOf(s.cmd, policy, address, text)
	}
}

// flagsOf returns the flags that shape a report, without passwords.
func flagsOf(cmd *cobra.Command) string {
	var words []string
	cmd.Flags().Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case f.Name == "format":
			case f.Value.Type() == "bool" && value == "true":
				words = append(words, "--"+f.Name)
			default:
				words = append(words, "--"+f.Name+" "+withoutPassword.ReplaceAllString(value, "://"))
			}
		}
	})
	return strings.Join(words, " ")
}

var withoutPassword = regexp.MustCompile(`://[^/]*@`)

func auditLogs(cmd *cobra.Command, config audit.Config, names []string) (*report.Report, error) {
	// An audit makes much garbage beside the little that it holds. So collect seldom, but stay within the promised memory.
	const gcPercent, heapLimit = 400, 170 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, heapLimit))
	defer debug.SetMemoryLimit(before)

	var logs []audit.Log
	var total int64
	for _, name := range names {
		if name == "-" {
			logs = append(logs, audit.Log{Name: "standard input", Text: cmd.InOrStdin()})
			continue
		}
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		log := audit.Log{Name: name, Text: file}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			log.Preview = io.NewSectionReader(file, 0, info.Size())
			total += info.Size()
		}
		logs = append(logs, log)
	}
	if slices.ContainsFunc(logs, func(log audit.Log) bool { return log.Preview == nil }) {
		total = -1 // a stream has no size
	}

	bar := newProgressBar(cmd.ErrOrStderr(), total)
	defer bar.Finish() //nolint:errcheck // it only wipes the bar
	for i := range logs {
		logs[i].Text = new(progressbar.NewReader(logs[i].Text, bar))
	}
	return audit.Run(cmd.Context(), config, logs...)
}

// newProgressBar returns a bar that shows only on a terminal, and not for logs that are read in a moment.
func newProgressBar(w io.Writer, size int64) *progressbar.ProgressBar {
	const moment = 4 << 20
	file, _ := w.(*os.File)
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetVisibility(isTerminal(file) && (size < 0 || size > moment)),
		progressbar.OptionSetDescription("reading"),
		progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), // turn as bytes arrive, without a goroutine
		progressbar.OptionClearOnFinish(),
	)
}

// isTerminal takes nil for a stream that is no file.
func isTerminal(file *os.File) bool { return file != nil && term.IsTerminal(int(file.Fd())) }

func writeAudit(cmd *cobra.Command, r *report.Report, output format) error {
	w := cmd.OutOrStdout()
	switch output {
	case formatTable:
		return r.WriteTable(w)
	case formatCSV: // it has no place for notes
		return errors.Join(r.WriteCSV(w), r.WriteNotes(cmd.ErrOrStderr()))
	}
	for _, warning := range r.Warnings { // the report is likely going to a file, unread
		cmd.PrintErrln("Warning:", printable.String(warning))
	}
	switch output {
	case formatHTML:
		return r.WriteHTML(w)
	case formatRobots:
		return r.WriteRobots(w)
	}
	return writeJSON(w, r)
}
