package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
)

// maxFamilies is how many families a report lists.
const maxFamilies = 30

// findings is all that the logs show. The report in it has the figures, and no advice or notes yet.
type findings struct {
	*report.Report
	*counter
	config  *Config
	input   *input
	costs   *costs.Result
	clients []client
}

// A client is a bot with what only the advice needs to know of it.
type client struct {
	report.Bot
	answers answers
	topPath report.Count // exact, where TopPaths may have families
}

func newFindings(config *Config, in *input, c *counter) *findings {
	f := &findings{counter: c, config: config, input: in, costs: analyzeCosts(config, in, c)}
	f.Report, f.clients = c.tally.report(f.costs)
	c.browsers.addTo(f.Report)
	f.Suspects = c.suspects.report()
	f.Lines, f.Skipped, f.SkippedLines = in.lines, in.skipped, append([]report.SkippedLine{}, in.skippedLines...)
	f.Hosts, f.Logs, f.Flags = cmp.Or(config.Host, in.hosts.String()), in.names.String(), config.Flags
	f.LineSummary = in.lineSummary(f.Requests)
	if site := in.siteWithOnlyFile(); site != nil {
		f.File.Own, f.File.Served = site.OwnText, site.Robots.Text
	} else {
		for i := range f.Rules {
			f.Rules[i].Current = false
		}
	}

	f.Costs, f.ProposedRules, f.SuggestedRules = []report.Cost{}, newRules(f.costs.Proposed), newRules(f.costs.Suggested)
	if in.admitted.accessLines() > 0 {
		f.addLoad()
	}
	return f
}

// analyzeCosts groups the paths into families. Without access lines, it has only the paths of the bots' top lists.
func analyzeCosts(config *Config, in *input, c *counter) *costs.Result {
	if in.admitted.accessLines() == 0 {
		for _, b := range c.tally.bots {
			for _, item := range b.violating.paths.sorted(byValue) {
				c.load.costs.Add(&costs.Request{Target: item.Value, Bot: cmp.Or(b.Name, other), Traits: costs.Traits{Stopped: true}})
			}
		}
	}
	if config.Probe == nil {
		return c.load.costs.Analyze(nil)
	}
	return c.load.costs.Analyze(config.Probe.Ask)
}

func newRules(rules []*costs.Rule) []report.NewRule {
	list := []report.NewRule{}
	for _, r := range rules {
		list = append(list, report.NewRule{
			Rule: "Disallow: " + r.Pattern, Requests: r.Requests, Seconds: r.Seconds, PeopleRequests: r.People,
			Evidence: string(r.Evidence), Examples: append([]string{}, r.Examples...),
		})
	}
	return list
}

// addLoad fills in the part of the report that is about the application's load.
func (f *findings) addLoad() {
	f.Timed, f.Overload = f.costs.Timed, f.load.overload.report()
	if f.predicts {
		f.Prediction = &f.load.prediction
	}
	f.Periods = make([]report.BySender, len(f.Timeline.Violations))
	for p := range f.costs.Points() {
		// A line that repeats a record is on the timeline at the record's time, so it may lie outside.
		i := int((p.Time.Unix() - f.Timeline.Start.Unix()) / f.Timeline.StepSeconds)
		f.Periods[max(0, min(i, len(f.Periods)-1))][p.Who] += f.measure(p.Requests, p.Seconds)
		f.Senders[p.Who] += f.measure(p.Requests, p.Seconds)
	}
	for _, rule := range slices.Concat(f.costs.Presets, f.costs.Proposed) {
		f.Endless += f.shareOf(&rule.Load)
	}

	for _, c := range wording.Head(f.costs.Families, maxFamilies) {
		requests := float64(max(c.Requests, 1))
		people, scrapers := float64(c.People)/requests, float64(c.Scrapers)/requests
		var bots []string
		for _, b := range c.Bots {
			bots = append(bots, fmt.Sprintf("%s (%s)", b.Name, wording.Comma(b.Requests)))
		}
		f.Costs = append(f.Costs, report.Cost{
			Pattern: wording.Shorten(c.Pattern, maxValue), Requests: c.Requests, URLs: c.URLs, Seconds: c.Seconds, Bytes: c.Bytes,
			AutomatedShare: c.AutomatedShare, Arrivals: c.Arrivals,
			Disallowed: 2*c.Disallowed > c.Requests, Proposed: c.Covered, Reason: c.Reason,
			Share: f.shareOf(&c.Load), Bots: strings.Join(bots, ", "),
			Senders: report.BySender{costs.Person: people, costs.Scraper: scrapers, costs.NamedBot: max(0, c.AutomatedShare-scrapers)},
		})
	}
}

// measure picks what the load is measured in: the application's time, or requests where the log has no durations.
func (f *findings) measure(requests, seconds float64) float64 {
	if f.Timed {
		return seconds
	}
	return requests
}

// shareOf returns a part's share of the whole load.
func (f *findings) shareOf(part *costs.Load) float64 {
	return f.measure(float64(part.Requests), part.Seconds) / f.Senders.Sum()
}
