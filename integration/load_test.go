package integration

import (
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestAWrongDirectiveFailsTheLoad(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	for directive, want := range map[string]string{
		"robots_enforce deny":                                         "write block, tarpit or monitor",
		"robots_enforce block tarpit":                                 "too many arguments",
		"robots_enforce robots.txt":                                   "file robots.txt",
		"robots_enforce {\n status 200\n}":                            "400 to 599",
		"robots_enforce {\n file {env.NOT_SET}\n}":                    "NOT_SET",
		"robots_enforce {\n verify {\n ranges Nobody DIR/r\n}\n}":     "teach it first",
		"robots_enforce {\n verify {\n ranges GPTBot DIR/r\n}\n}":     "/r",
		"robots_enforce {\n store redis {env.NOT_SET}\n}":             "variable is set",
		"robots_enforce {\n store redis http://:hunter2@host\n}":      "redis://",
		"robots_enforce {\n store redis redis://:hunter2%zz@h\n}":     "store",
		"robots_enforce monitor {\n store redis http://:hunter2@h\n}": "redis://",
	} {
		if err := s.tryLoad("", proxySite(directive)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v; want %q", directive, err, want)
		}
	}
}

func TestIdleOptionsAreWarnedOf(t *testing.T) {
	s := start(t, "robots_enforce {\n spare feeds\n tarpit {\n duration 1s\n }\n}")
	s.wantWarning("neither a kind nor a known client")
	s.wantWarning("robots_enforce tarpit")
}
