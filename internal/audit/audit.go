// Package audit finds in web servers' logs what loads a site and who ignores its robots.txt, and says what to do about it.
//
// It reads each log once, in bounded memory, and holds no rules. Each step hands a plain value to the next:
//
//   - read.go merges the logs, and yields each request in order of arrival.
//   - replay.go asks the engine, which gives the request an outcome.
//   - count.go adds the outcomes up. With what package costs makes of them, they are the findings.
//   - advise.go turns the findings into advice and notes, which complete the report.
//   - Package report shows it.
package audit

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/probe"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// Config says what to hold the logs against, and which of their requests count.
type Config struct {
	// Site judges every request, unless Route is set. What the handler logged of a request outranks the replay.
	Site *offline.Site
	// Route places each request in a Caddy config. The audit then predicts that config, and passes over what the handler logged.
	Route func(*http.Request) (offline.Placement, error)

	Layout *accesslog.Layout // may be nil
	Host   string
	Since  time.Time // inclusive
	Until  time.Time // exclusive

	// Probe asks the site for evidence. Without it, rules are only suggested.
	Probe *probe.Site
	// HasRobots is set if the audit was given a robots.txt, even an empty one.
	HasRobots bool
	// WritesFile is set if the report is to become a robots.txt, so that the logs must be of one site.
	WritesFile bool

	// Flags is how the audit was asked for, for the report to show.
	Flags string
}

func (c *Config) predicts() bool { return c.Route != nil }

// limits bound everything that could grow with a log.
type limits struct {
	unknownBots, rules, topValues, pendingBuckets, suspects, visitors int
	bufferBytes, readerBytes                                          int
}

var defaultLimits = limits{
	unknownBots:    2_000,
	rules:          5_000,
	topValues:      100_000,
	pendingBuckets: 200_000,
	suspects:       10_000,
	visitors:       250_000,
	bufferBytes:    8 << 20,
	readerBytes:    48 << 20,
}

// Run audits logs, which may be given in any order. Bad lines and a damaged archive are no errors; the report tells of them.
func Run(ctx context.Context, config Config, logs ...Log) (*report.Report, error) {
	return runWithin(ctx, defaultLimits, config, logs)
}

func runWithin(ctx context.Context, l limits, config Config, logs []Log) (*report.Report, error) {
	config.Host = urlpath.Host(config.Host)
	replay, counter := newReplay(config.predicts()), newCounter(l, config.predicts())
	in, err := read(ctx, &config, l, logs, func(requests []*request) {
		for _, r := range requests {
			counter.add(replay.outcomeOf(ctx, r))
		}
		counter.load.flush()
	})
	counter.load.adder.Wait()
	if err != nil {
		return nil, err
	}
	f := newFindings(&config, in, counter)
	if config.WritesFile && config.Probe != nil && f.lacksRobots() {
		return nil, errors.New("the site did not give its robots.txt, whose rules a new file would lose: try again, or give a copy with --robots")
	}
	return advise(f), nil
}
