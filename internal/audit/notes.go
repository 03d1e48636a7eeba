package audit

import (
	"slices"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/offline"
)

// caveats counts the requests of which a log says too little.
type caveats struct {
	masked, proxied int64 // their address is cut short, or a proxy's
	forwarded       int64 // it is a proxy's, but the line has the client's too
	unverified      int64 // their client can be verified, but there was no clear answer
	guessed         int64 // their verdict depends on a type that is not logged
	unexplained     int64 // the handler refused them, but the file allows them
	loggedVerdicts  int64 // the handler logged their verdict
	monitored       int64 // it did, and let them through
}

func (c *caveats) addAddress(r *request) {
	switch {
	case r.address.Doubt == clientip.Masked:
		c.masked++
	case r.isViaProxy():
		c.proxied++
	}
}

func (c *caveats) addVerdict(r *request, guessed bool) {
	if r.identity == agent.Unknown && isVerifiable(r.client) {
		c.unverified++
	}
	if guessed {
		c.guessed++
	}
	if r.hasLoggedVerdict() {
		c.loggedVerdicts++
	}
	if r.hasLoggedVerdict() && !r.Refused {
		c.monitored++
	}
}

// mostlyProxied reports whether most requests came with a proxy's address.
func (a *audit) mostlyProxied() bool { return 2*a.caveats.proxied > a.input.admitted.accessLines() }

// lacksRobots reports whether the site has a robots.txt that the audit was not given.
func (a *audit) lacksRobots() bool {
	return a.load.servesRobots && a.input.everySite(func(s *offline.Site) bool { return s.OwnText == nil })
}

// warnings says what may make the whole report wrong.
func (a *audit) warnings() []string {
	in := &a.input
	s := slices.Clone(in.warnings)
	s.add(in.lacksUserAgents(), "No access line has a User-Agent, so everyone, people included, is taken for the script (none). "+
		"The server probably does not log that header: Traefik, for one, drops it by default.")
	s.add(a.lacksRobots(),
		"The log shows that the site has a robots.txt, but the audit was not given it. A file from --format robots would lack its rules.")
	s.add(in.unhandled > 0 && in.admitted.requests() == 0,
		"In this config, robots_enforce sees none of the requests. They are for %s.", in.unhandledHosts)
	return s
}

// notes says what else a reader must know so as not to be misled.
func (a *audit) notes(r *Report) []string {
	return slices.Concat(a.notesOnReplay(r), a.notesOnAddresses(), a.notesOnLimits(r))
}

func (a *audit) notesOnReplay(r *Report) sentences {
	in := &a.input
	access, records := in.admitted.accessLines() > 0, in.admitted.records() > 0
	replayed := access && in.everySite(func(s *offline.Site) bool { return s.Robots != nil })
	var graceRefusals int64
	for _, b := range r.Bots {
		graceRefusals += b.GraceRefusals
	}

	var s sentences
	s.add(in.refusedNothing(), "The log has messages of the handler, but no violation record.")
	s.add(in.filtered > 0 && !access && !records, "No request is left after --host, --since and --until.")
	s.add(replayed, "Today's robots.txt was applied to past requests, which may have been made under other rules.")
	s.add(replayed && a.caveats.unexplained > 0, "The handler refused %s that this file allows, so some violations have no rule, or the wrong one. "+
		"The options disallow and trap add lines: give --robots the site's URL, to get the file as it is served.", plural(a.caveats.unexplained, "request"))
	s.add(access && a.predicts(), "This is a prediction: it takes every client to go on as it did, even after a refusal. It gives no grace, and leaves out the queue of capacity.")
	s.add(replayed && in.admitted[accesslog.Brief] > 0,
		"This log has few of the requests' headers, so API calls cannot always be told from scripts, nor a page's images from visits. Caddy's own log has them all.")
	s.add(a.caveats.guessed > 0, "The verdict on %s depends on whether the answer is a page. The log has no Content-Type for them, so that was guessed from the path.",
		plural(a.caveats.guessed, "request"))
	s.add(r.Browsers.Predicted && len(a.replay.passes) == 0, "Nobody in this log has pressed the button. In truth, a person presses once and is not asked again.")
	s.add(access && !replayed, "Without --robots, the site has no rules. Only the violations that the handler logged are counted.")
	s.add(records && !access, "Violation records hold no allowed requests. Add the access log for shares, bytes and the bots that behaved.")
	s.add(access && (r.site != nil || !replayed) && len(in.hosts.values) > 1,
		"The log covers several hosts (%s), which were taken for one site. Pick one with --host.", in.hosts)
	s.add(replayed && r.site == nil, "The sites have different robots.txt files, and equal rules are counted together. Pick one site with --host to see its file.")
	s.add(a.config.Host != "" && in.withoutHost > 0, "--host could not narrow %s without a host, so they were taken for that host's.", plural(in.withoutHost, "line"))
	s.add(graceRefusals > 0, "Not counted as violations: %s under grace.", plural(graceRefusals, "request"))
	s.add(a.predicts() && a.replay.lateLines > 0, "Judged apart from earlier bans and Crawl-delays, because they were logged far out of order: %s.",
		plural(a.replay.lateLines, "request"))

	lines, pending := &a.deduper.lines, &a.deduper.records
	s.add(lines.unmatched > 0 && pending.unmatched > 0, "Left unpaired: %s and %s. If these are the same requests, they are counted twice: "+
		"check that the logs' times agree, as they may not with time_local in only one.",
		plural(lines.unmatched, "marked access line"), plural(pending.unmatched, "violation record"))
	s.add(access && pending.unmatched > 0 && (lines.overflowed || pending.overflowed),
		"Some violations may be counted twice, from an access line and from a record. Name the logs as files of their own, so that they can be merged by time.")
	return s
}

func (a *audit) notesOnAddresses() sentences {
	c := &a.caveats

	var s sentences
	s.add(c.masked > 0, "The addresses of %s look masked, as by Caddy's ip_mask. Nobody there is called spoofed, banned or too soon.", plural(c.masked, "request"))
	s.add(c.proxied > 0, "The addresses of %s are private, or look like a CDN's or a proxy's. Nobody there is called spoofed.", plural(c.proxied, "request"))
	s.add(c.forwarded > 0 && !a.predicts(), "For %s from a proxy, the forwarded address was used.", plural(c.forwarded, "request"))
	s.add(slices.ContainsFunc(a.input.sites, verifies), "Addresses were checked against today's ranges and DNS, which may have changed since.")
	s.add(c.unverified > 0, "Left under the name they claim: %s from a proxy or a private address, or whose check gave no clear answer.",
		plural(c.unverified, "line"))
	return s
}

func (a *audit) notesOnLimits(r *Report) sentences {
	t, l := a.tally, &a.tally.limits
	var s sentences
	s.add(slices.ContainsFunc(r.Bots, func(b Bot) bool { return b.Approximate }),
		"Top lists are approximate, since there were too many different paths and addresses. The totals are exact.")
	s.add(r.costs != nil && r.costs.Estimated, "The costs of families and rules are estimated from a sample of the requests.")
	s.add(t.mergedBots, "Past %s unknown names, further ones were merged into %q.", comma(l.unknownBots), other)
	s.add(t.mergedRules, "Past %s rules, further ones were merged into %q.", comma(l.rules), other)
	s.add(t.browsers.visitors.weight() > 1, "Browsers' addresses are estimated from a sample, since there were over %s.", comma(l.visitors))
	s.add(a.suspects.overflowed, "Suspects were sought only among the first %s browsers' addresses to fetch robots.txt.", comma(l.suspects))
	return s
}
