package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

const fetchTimeout = 15 * time.Second

// versionOf reads a robots.txt as the handler would, and gives the handler's warnings on stderr.
func versionOf(cmd *cobra.Command, p *policy.Policy, place string, text []byte) *policy.Version {
	for _, f := range p.Version(p.OwnText(text)).Findings {
		if f.Level != robotstxt.Note {
			cmd.PrintErrln(printable.String(fmt.Sprintf("%s:%d: %s: %s", shown(place), f.Line, f.Level, f.Message)))
		}
	}
	return p.Version(text)
}

func isURL(place string) bool {
	scheme, _, ok := strings.Cut(strings.ToLower(place), "://")
	return ok && (scheme == "http" || scheme == "https")
}

func readRobots(cmd *cobra.Command, place string) ([]byte, error) {
	switch {
	case place == "-":
		return source.Read(cmd.InOrStdin(), "standard input")
	case isURL(place):
		return fetchRobots(place)
	}
	return source.ReadFile(place)
}

// shown returns a place as messages name it, without a URL's password.
func shown(place string) string {
	if u, err := url.Parse(place); err == nil && isURL(place) {
		return u.Redacted()
	}
	return place
}

func fetchRobots(address string) ([]byte, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/robots.txt"
	}
	resp, err := (&http.Client{Timeout: fetchTimeout}).Get(u.String())
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s answered %s", u.Redacted(), resp.Status)
	}
	return source.Read(resp.Body, u.Redacted())
}
