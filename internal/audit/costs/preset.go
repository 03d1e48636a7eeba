package costs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy/preset"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// A signature matches URLs that only one application answers. Its first group that matches is the application's folder.
type signature struct {
	preset  string
	pattern *regexp.Regexp
}

var signatures = []signature{
	{"gitea", regexp.MustCompile(`^([^?]*?)/[^/]+/[^/]+/(?:src|raw|blame|commits)/(?:branch/|commit/[0-9a-f]{40})`)},
	{"cgit", regexp.MustCompile(`^([^?]*?)/[^/]+/(?:commit|diff|tree|plain|log|patch|blame)/[^?]*\?(?:h=[^&]*&)?id=[0-9a-f]{40}`)},
	{"gitweb", regexp.MustCompile(`^([^?]*?)(?:/[^/]*\.\w+|/)?\?p=[^;&]+[;&]a=(?:summary|tree|blob|commit|shortlog|history|blame|snapshot)` +
		`|^([^?]*?)/[^/]+\.git/(?:commitdiff|shortlog|blobdiff|blob_plain)/`)},
	{"mediawiki", regexp.MustCompile(`^([^?]*?)(?:/w)?/(?:load\.php\?.*modules=|index\.php\?title=(?:Special(?::|%3A)|.*&(?:oldid=|action=history)))` +
		`|^([^?]*?)/(?:wiki|index\.php)/Special(?::|%3A)(?:WhatLinksHere|RecentChanges|UserLogin|Contributions)`)},
	{"dokuwiki", regexp.MustCompile(`^([^?]*?)/(?:doku|lib/exe/(?:css|js|fetch|detail|taskrunner))\.php[?/]`)},
	{"wordpress", regexp.MustCompile(`^([^?]*?)/wp-(?:content/(?:themes|plugins)|includes)/[^?]*\.(?:css|js)(?:\?|$)`)},
}

const (
	// presetShare is the least of the load that a preset must cover.
	presetShare = 0.02
	// strayShare is how many of an application's URLs may lie outside its folder.
	strayShare = 0.03
)

// recognize returns the presets of the applications that the log shows, as rules whose pattern is the option's arguments.
func recognize(urls []*url, hits []hit) (rules []*Rule) {
	for _, s := range signatures {
		var folders []string
		for i := 0; i < len(hits); i += 1 + len(hits)/ruleSample {
			// A scanner's guesses are not answered, or only with the site's usual page.
			if h := &hits[i]; h.wasAnswered() && (h.Asset || s.preset != "wordpress") {
				if groups := s.pattern.FindStringSubmatch(h.target); groups != nil {
					folders = append(folders, strings.Join(groups[1:], "")+"/")
				}
			}
		}
		if len(folders) < fewURLs {
			continue
		}
		use := preset.Use{Name: s.preset, Prefix: commonFolder(folders)}
		text, err := use.Text()
		if err != nil {
			continue
		}
		group := robotstxt.Parse(text).Group("*")
		covered := filter(urls, func(u *url) bool { return u.isOpen() && group.Match(u.target).Disallow })
		if shareOf(covered) >= presetShare {
			rules = append(rules, newRule(strings.TrimSuffix(use.Name+" "+use.Prefix, " /"), Preset, covered))
		}
	}
	return rules
}

// plainFolder matches the start of a path as far as a Caddyfile can hold it without quotes.
var plainFolder = regexp.MustCompile(`^/(?:[\w~-][\w.~-]*/)*`)

// commonFolder returns the deepest folder that holds all of these but a few strays.
func commonFolder(folders []string) string {
	slices.Sort(folders)
	strays := int(strayShare * float64(len(folders)))
	common, last := folders[strays], folders[len(folders)-1-strays]
	for !strings.HasPrefix(last, common) {
		common = common[:len(common)-1]
	}
	return plainFolder.FindString(common)
}
