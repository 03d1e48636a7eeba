package audit

import (
	"slices"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/report"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/wording"
)

// mostlyProxied reports whether most requests came with a proxy's address.
func (f *findings) mostlyProxied() bool { return 2*f.input.proxied > f.input.admitted.accessLines() }

// lacksRobots reports whether the site has a robots.txt that the audit was not given.
func (f *findings) lacksRobots() bool {
	return f.load.servesRobots && !f.config.HasRobots && f.input.everySite(func(s *offline.Site) bool { return len(s.OwnText) == 0 })
}

// warnings says what may make the whole report wrong.
func warnings(f *findings) []string {
	in := f.input
	s := slices.Clone(in.warnings)
	s.Add(in.lacksUserAgents(), "No access line has a User-Agent, so everyone, people included, is taken for the script (none). "+
		"The server probably does not log that header: Traefik, for one, drops it by default.")
	s.Add(f.lacksRobots(),
		"The log shows that the site has a robots.txt, but the audit was not given it. A file from --format robots would lack its rules.")
	s.Add(in.unhandled > 0 && in.admitted.requests() == 0,
		"In this config, robots_enforce sees none of the requests. They are for %s.", in.unhandledHosts)
	s.Add(in.admitted.accessLines() > 0 && len(in.hosts.values) > 1 && (len(in.sites) == 1 || len(f.ProposedRules)+len(f.SuggestedRules) > 0),
		"The log covers several hosts (%s), which were taken for one site. Pick one with --host.", in.hosts)
	if f.config.Probe != nil {
		s = append(s, f.config.Probe.Warnings()...)
	}
	return s
}

// notesOnReplay says what else a reader must know so as not to be misled.
func notesOnReplay(f *findings) wording.Sentences {
	in := f.input
	access, records := in.admitted.accessLines() > 0, in.admitted.records() > 0
	replayed := access && in.everySite(func(s *offline.Site) bool { return s.Robots != nil })
	var graceRefusals int64
	for _, b := range f.Bots {
		graceRefusals += b.GraceRefusals
	}

	var s wording.Sentences
	s.Add(in.refusedNothing(), "The log has messages of the handler, but no violation record.")
	s.Add(replayed, "Today's robots.txt was applied to past requests, which may have been made under other rules.")
	s.Add(replayed && f.caveats.unexplained > 0, "The handler refused %s that this file allows, so some violations have no rule, or the wrong one. "+
		"The options disallow and trap add lines: give --robots the site's URL, to get the file as it is served.", wording.Plural(f.caveats.unexplained, "request"))
	s.Add(access && f.predicts, "This is a prediction: it takes every client to go on as it did, even after a refusal. It gives no grace, and leaves out the queue of capacity.")
	s.Add(replayed && in.admitted[accesslog.Brief] > 0,
		"This log has few of the requests' headers, so API calls cannot always be told from scripts, nor a page's images from visits. Caddy's own log has them all.")
	s.Add(f.caveats.guessed > 0, "The verdict on %s depends on whether the answer is a page. The log has no Content-Type for them, so that was guessed from the path.",
		wording.Plural(f.caveats.guessed, "request"))
	s.Add(f.predicts && f.Browsers.Asked > 0 && !f.load.sawPass, "Nobody in this log has pressed the button. In truth, a person presses once and is not asked again.")
	s.Add(access && !replayed, "Without --site or --robots, the site has no rules. Only the violations that the handler logged are counted.")
	s.Add(records && !access, "Violation records hold no allowed requests. Add the access log for shares, bytes and the bots that behaved.")
	s.Add(replayed && in.siteWithOnlyFile() == nil, "The sites have different robots.txt files, and equal rules are counted together. Pick one site with --host to see its file.")
	s.Add(f.config.Host != "" && in.withoutHost > 0, "--host could not narrow %s without a host, so they were taken for that host's.", wording.Plural(in.withoutHost, "line"))
	s.Add(graceRefusals > 0, "Not counted as violations: %s under grace.", wording.Plural(graceRefusals, "request"))
	s.Add(f.predicts && f.caveats.late > 0, "Judged apart from earlier bans and Crawl-delays, because they were logged far out of order: %s.",
		wording.Plural(f.caveats.late, "request"))

	lines, pending := &f.deduper.lines, &f.deduper.records
	s.Add(lines.unmatched > 0 && pending.unmatched > 0, "Left unpaired: %s and %s. If these are the same requests, they are counted twice: "+
		"check that the logs' times agree, as they may not with time_local in only one.",
		wording.Plural(lines.unmatched, "marked access line"), wording.Plural(pending.unmatched, "violation record"))
	s.Add(access && pending.unmatched > 0 && (lines.overflowed || pending.overflowed),
		"Some violations may be counted twice, from an access line and from a record. Name the logs as files of their own, so that they can be merged by time.")
	return s
}

func notesOnAddresses(f *findings) wording.Sentences {
	c := f.input

	var s wording.Sentences
	s.Add(c.masked > 0, "The addresses of %s look masked, as by Caddy's ip_mask. Nobody there is called spoofed, banned or too soon.", wording.Plural(c.masked, "request"))
	s.Add(c.proxied > 0, "The addresses of %s are private, or look like a CDN's or a proxy's. Nobody there is called spoofed.", wording.Plural(c.proxied, "request"))
	s.Add(c.forwarded > 0 && !f.predicts, "For %s from a proxy, the forwarded address was used.", wording.Plural(c.forwarded, "request"))
	s.Add(slices.ContainsFunc(f.input.sites, verifies), "Addresses were checked against today's ranges and DNS, which may have changed since.")
	s.Add(f.caveats.unverified > 0, "Left under the name they claim: %s from a proxy or a private address, or whose check gave no clear answer.",
		wording.Plural(f.caveats.unverified, "line"))
	return s
}

func notesOnLimits(f *findings) wording.Sentences {
	t, l := f.tally, &f.tally.limits
	var s wording.Sentences
	s.Add(slices.ContainsFunc(f.Bots, func(b report.Bot) bool { return b.Approximate }),
		"Top lists are approximate, since there were too many different paths and addresses. The totals are exact.")
	s.Add(f.costs.Estimated, "The costs of families and rules are estimated from a sample of the requests.")
	s.Add(t.mergedBots, "Past %s unknown names, further ones were merged into %q.", wording.Comma(l.unknownBots), other)
	s.Add(t.mergedRules, "Past %s rules, further ones were merged into %q.", wording.Comma(l.rules), other)
	s.Add(f.browsers.addresses.skip > 0, "Browsers' addresses are estimated from a sample, since there were over %s.", wording.Comma(l.visitors))
	s.Add(f.suspects.overflowed, "Suspects were sought only among the first %s browsers' addresses to fetch robots.txt.", wording.Comma(l.suspects))
	return s
}
