package robotsenforce

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return text
}

// Both sides are released, and each JSON file was written by the release that brought its options. Add files, and change none.
func TestCaddyfilesAdaptToTheirJSON(t *testing.T) {
	paths, _ := filepath.Glob("testdata/caddyfile/*.caddyfile")
	if len(paths) == 0 {
		t.Fatal("no Caddyfile was found")
	}
	for _, path := range paths {
		got, _, err := caddyconfig.GetAdapter("caddyfile").Adapt(readFile(t, path), nil)
		testkit.Must(t, err)
		var want bytes.Buffer
		testkit.Must(t, json.Compact(&want, readFile(t, strings.TrimSuffix(path, ".caddyfile")+".json")))
		if string(got) != want.String() {
			t.Errorf("%s:\ngot  %s\nwant %s", path, got, &want)
		}
	}
}

func TestAWrongOptionNamesItsLineAndTheRemedy(t *testing.T) {
	for option, want := range map[string]string{
		"blok":                             "the options here are ban, bind",
		"file":                             "write file <path>",
		"file a b":                         "write file <path>",
		"status 403":                       "given twice",
		"preset":                           "write preset <name>",
		"preset gitea /a/ /b/":             "one line for each",
		"preset drupal":                    "cgit, dokuwiki, gitea, gitweb, mediawiki, wordpress",
		"preset gitea cgit":                "one line for each",
		"preset cgit https://a.test/git/":  "plain path such as /git/",
		"refresh 60":                       "such as 30s",
		"refresh 0":                        "longer than 0",
		"grace -1h":                        "negative",
		"repair no":                        "write repair off",
		"bind":                             "write bind <kinds...>",
		"bind feeds":                       "the kinds are",
		"bind browser":                     "never binds a browser",
		"spare ai,seo":                     "spaces between",
		"spare /api/*":                     "is a path",
		"bot Foo":                          "write bot <name> <kind>",
		"bot Foo robot":                    "the kinds are",
		"bot Foo/1.0 ai":                   `write "Foo"`,
		"exempt":                           "would exempt everything",
		"exempt /api/*":                    "exempt { path /api/* }",
		"tarpit 2m":                        "only a block",
		"tarpit {\nmax_conns 0":            "above 0",
		"tarpit {\nconns 1":                "the options here are duration",
		"disallow browser":                 "never binds a browser",
		"disallow *":                       "disallow",
		"crawl_delay 1s":                   "whole number",
		"verify on":                        "only a block",
		"verify {\nranges GPTBot":          "<name> <url or file>",
		"trap secret":                      "such as /no-bots/",
		"trap /":                           "such as /no-bots/",
		"trap /a*":                         "without wildcards",
		"trap /a/../b":                     "plain path",
		"trap /robots.txt":                 "always allowed",
		"ban {\nafter many":                "whole number",
		"challenge hunter2":                "only a block",
		"challenge {\nalways on":           "alone on its line",
		"challenge {\nduration 7":          "such as 30s",
		"challenge {\nkey hunter2 hunter2": "write key <secret>",
		"page":                             "write page <file>",
		"key hunter2 hunter2":              "write key <secret>",
		"pages_only scripts":               "the kinds are",
		"pages_only browser":               "never binds a browser",
		"capacity 0":                       "above 0",
		"capacity 2.5":                     "whole number",
		"capacity 4 5s":                    "write capacity <number>",
		"capacity 4 {\nwait 5":             "such as 30s",
		"capacity 4 {\nwait -1s":           "longer than 0",
		"capacity 4 {\npool":               "write pool <name>",
		"store memcached x":                "write store redis <url>",
		"store redis://:hunter2@":          "write store redis <url>",
		"redis://:hunter2@host":            "no option",
	} {
		line := "Testfile:3"
		if strings.Contains(option, "{\n") {
			option, line = option+"\n}", "Testfile:4"
		}
		err := new(Handler).UnmarshalCaddyfile(caddyfile.NewTestDispenser("robots_enforce {\nstatus 404\n" + option + "\n}"))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), line) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v; want %q at %s", option, err, want, line)
		}
	}
}

func TestOnePoolWithTwoSizesNamesTheLine(t *testing.T) {
	const text = "a.test {\n robots_enforce {\n capacity 2 {\n pool p\n }\n }\n}\n" +
		"b.test {\n route {\n robots_enforce {\n capacity 3 {\n pool p\n }\n }\n }\n}"
	_, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(text), nil)
	if err == nil || !strings.Contains(err.Error(), "the same number or none") || !strings.Contains(err.Error(), "Caddyfile:12") {
		t.Error(err)
	}
}

func TestWrongJSONFailsTheLoad(t *testing.T) {
	for option, want := range map[string]string{
		`"action": "throttle"`:                    "write block, tarpit or monitor",
		`"tarpit": {"interval": -1}`:              "tarpit: interval must not be negative",
		`"capacity": {"requests": -1}`:            "must not be negative",
		`"capacity": {"requests": 1, "wait": -1}`: "must not be negative",
		`"capacity": {"requests": 1, "pool": "p"}}, {"handler": "robots_enforce", "capacity": {"requests": 2, "pool": "p"}`: "the same number",
		`"presets": [{"name": "drupal"}]`:         "the presets are cgit",
		`"page": "a", "challenge": {"page": "b"}`: "given twice",
		`"key": "a", "challenge": {"key": "b"}`:   "given twice",
		`"exempt": [{}]`:                          "would exempt everything",
		`"bind": ["feeds"]`:                       "the kinds are",
	} {
		err := caddy.Validate(&caddy.Config{AppsRaw: caddy.ModuleMap{"http": json.RawMessage(
			`{"servers": {"s": {"routes": [{"handle": [{"handler": "robots_enforce", ` + option + `}]}]}}}`)}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", option, err, want)
		}
	}
}
