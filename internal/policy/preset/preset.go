// Package preset has the rules that keep crawlers from the endless pages of known applications.
//
// Each file in rules/ is a plain robots.txt for an application at the root of its host. Of two rules
// that match, the longer decides, so some end in stars that only make them longer.
package preset

import (
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

//go:embed rules/*.txt
var files embed.FS

// Use names a preset, and the path under which its application lives.
type Use struct{ Name, Prefix string }

// Names returns one name for each application.
func Names() []string {
	entries, _ := files.ReadDir("rules") // an embedded folder can always be read
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".txt"))
	}
	return names
}

// plainPath has no wildcard, query, scheme or empty segment, and no segment that starts with a dot.
var plainPath = regexp.MustCompile(`^(/[^./*$#?:\\ \pC][^/*$#?:\\ \pC]*)*$`)

// Text returns the preset as a robots.txt for the application at the prefix.
func (u Use) Text() ([]byte, error) {
	name := strings.ToLower(u.Name)
	if name == "forgejo" {
		name = "gitea"
	}
	file, err := files.ReadFile("rules/" + name + ".txt")
	if err != nil {
		return nil, fmt.Errorf("unknown name %q: the presets are %s, and forgejo for gitea", u.Name, strings.Join(Names(), ", "))
	}
	if slices.Contains(Names(), u.Prefix) && u.Prefix != name {
		return nil, fmt.Errorf("%q is a preset too: write one line for each, or write /%[1]s/ if you mean that path", u.Prefix)
	}
	folder := strings.TrimSuffix("/"+strings.Trim(strings.TrimSuffix(u.Prefix, "/*"), "/"), "/")
	if !plainPath.MatchString(folder) {
		return nil, fmt.Errorf("%q must be a plain path such as /git/, without host, wildcards, query or spaces", u.Prefix)
	}
	if folder == "" {
		return file, nil
	}
	folder = urlpath.Normal(folder)
	text := strings.ReplaceAll(string(file), ": /", ": "+folder+"/")
	// The application also answers at /git?a=b, which no rule for /git/ matches.
	queryRule := regexp.MustCompile(`(?m)^(\w+: ` + regexp.QuoteMeta(folder) + `)/\*(\?.*\n)`)
	return []byte(queryRule.ReplaceAllString(text, "$0$1$2")), nil
}
