package policy

import (
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

const wellKnown = "/.well-known/"

// IsRobotsFile reports whether the target asks for /robots.txt.
func IsRobotsFile(target string) bool {
	rest, ok := strings.CutPrefix(target, "/robots.txt")
	return ok && (rest == "" || rest[0] == '?')
}

// IsAlwaysAllowed reports whether every reading of the target is /robots.txt, or lies under /.well-known/.
func IsAlwaysAllowed(target string) bool {
	if IsRobotsFile(target) {
		return true
	}
	leadsElsewhere := func(target string) bool { return !strings.HasPrefix(target, wellKnown) }
	return !leadsElsewhere(target) && !slices.ContainsFunc(urlpath.Aliases(target), leadsElsewhere)
}

// IsTrap reports whether the target is the trap or lies below it.
func (p *Policy) IsTrap(target string) bool {
	if p.trap == "" {
		return false
	}
	// Every browser's request pays for this. Without an escape, no reading of a path has a word that the path lacks.
	if strings.IndexByte(target, '%') < 0 && !strings.Contains(target, p.trapStart) {
		return false
	}
	path := urlpath.Path(target)
	return p.inTrap(urlpath.Normal(path)) || slices.ContainsFunc(urlpath.Aliases(path), p.inTrap)
}

// inTrap differs from a rule: the trap /secret leaves /secretary alone, since it is for people too.
func (p *Policy) inTrap(path string) bool {
	rest, ok := strings.CutPrefix(path, p.trap)
	endsAtSegment := rest == "" || rest[0] == '/' || strings.HasSuffix(p.trap, "/")
	return ok && endsAtSegment
}
