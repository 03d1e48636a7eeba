package cli

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/offline"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func runCommand(stdin string, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = Run(args, strings.NewReader(stdin), &out, &errs, nil)
	return status, out.String(), errs.String()
}

const checked = "User-agent: *\nDisallow: /private/\nAllow: /private/a%20b\nDisallow: old/\n"

func TestCheckExplainsEachPath(t *testing.T) {
	status, stdout, stderr := runCommand(checked, "check", "--robots", "-", "--user-agent", "gptbot",
		"/", "https://example.com//private/x?y#z", "/private/a b", "/old/\x1b", "/robots.txt")
	const want = `client   GPTBot (ai, OpenAI)
group    *
allowed  /  (no rule matches)  lane: program
refused  //private/x?y  (line 2, Disallow: /private/)
allowed  /private/a%20b  (line 3, Allow: /private/a%20b)  lane: program
refused  /old/\x1b  (line 4, Disallow: /old/)
allowed  /robots.txt  (this path is always allowed)
`
	if status != exitFindings || stdout != want || !strings.Contains(stderr, "-:4: mended") {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}

func TestCheckTakesThePolicyOptions(t *testing.T) {
	for args, want := range map[string]verdict{
		"--user-agent=curl/8":                   {Allowed: true, Lane: "program_disallowed", Unbound: "no group names it, and the * rules do not apply to this kind of client"},
		"--user-agent=curl/8 --bind=feed,tool":  {Rule: "Disallow: /old/", Line: 4},
		"--user-agent=Foo/1 --bot=Foo=crawler":  {Rule: "Disallow: /old/", Line: 4},
		"--user-agent=":                         {Rule: "Disallow: /old/", Line: 4},
		"--user-agent=GPTBot --spare=ai":        {Allowed: true, Lane: "program_disallowed", Unbound: "this client is spared"},
		"--user-agent=GPTBot --no-repair":       {Allowed: true, Lane: "program"},
		"--user-agent=GPTBot --disallow=GPTBot": {Rule: "Disallow: /", Line: 7},
		"--user-agent=axios/1.7 --method=post":  {Allowed: true, Lane: "program_disallowed", Unbound: "no group names it, and for this kind of client the * rules apply only to GET and HEAD"},
	} {
		status, stdout, _ := runCommand(checked, append([]string{"check", "--robots=-", "--format=json", "/old/"}, strings.Fields(args)...)...)
		var report checkReport
		testkit.Must(t, json.Unmarshal([]byte(stdout), &report))
		if want.Path = "/old/"; report.Paths[0] != want || (status == exitClean) != want.Allowed {
			t.Errorf("%s: status %d, %+v", args, status, report.Paths[0])
		}
	}
}

func TestCheckSaysWhyItCannotRun(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	for args, want := range map[string]string{
		"--user-agent=a /":                           "robots",
		"--robots=- /":                               "user-agent",
		"--robots=- --user-agent=a":                  "at least one path",
		"--robots=- --user-agent=a example.com/a":    "start it with /",
		"--robots=- --user-agent=a --bind=bots /":    "--bind: unknown kind",
		"--robots=- --user-agent=a --bot=Foo /":      "NAME=KIND",
		"--robots=- --user-agent=a --format=xml /":   "[text json]",
		"--robots=absent.txt --user-agent=a /":       "absent.txt",
		"--robots=" + site.URL + " --user-agent=a /": "/robots.txt answered 404",
	} {
		status, _, stderr := runCommand("", append([]string{"check"}, strings.Fields(args)...)...)
		if status != exitCannotRun || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %s", args, status, stderr)
		}
	}
	if status, _, stderr := runCommand(strings.Repeat("#", 16<<20+1), "lint", "-"); status != exitCannotRun || !strings.Contains(stderr, "16 MiB") {
		t.Errorf("a huge file: status %d, %s", status, stderr)
	}
}

func TestCheckSendsTheHeaders(t *testing.T) {
	const chrome = "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"
	site := &Directive{Site: "example.com", Options: engine.Options{Challenge: engine.AskOnEntry}}
	site.Options.Policy, _ = policy.New(policy.Config{})
	load := func(string) (Config, error) { return oneSite{site}, nil }

	for _, tt := range []struct {
		headers []string
		want    string
	}{
		{[]string{"user-agent:axios/1.7"}, "refused "},
		{[]string{"User-Agent: axios/1.7", " authorization :  REDACTED\r"}, "a call)  lane: program_disallowed"},
		{[]string{"User-Agent: axios/1.7", "Accept: application/json, text/plain", "Accept: text/html"}, "unless the answer is a page"},
		{[]string{chrome}, "asked "},
		{[]string{chrome, "Sec-Fetch-Dest: document", "Sec-Fetch-Site: same-origin"}, "own page)  lane: page_disallowed"},
		{[]string{chrome, "Sec-Fetch-Dest: document", "Sec-Purpose: prefetch"}, "asked "},
		{[]string{chrome, "Sec-Fetch-Dest: document", "Cookie: a=b; robots_pass=x"}, "pressed the button)  lane: pass"},
		{[]string{chrome, `Signature-Agent: "https://chatgpt.com"`}, "client   ChatGPT"},

		{[]string{"Accept: text/html"}, "give the User-Agent once"},
		{[]string{chrome, "Accept"}, "write it as 'Name: value'"},
		{[]string{chrome, ":path: /"}, "write it as 'Name: value'"},
		{[]string{chrome, `"Accept":["text/html"]`}, "is not a header's name"},
		{[]string{chrome, "Accept: a\nReferer: b"}, "its own --header"},
	} {
		args := []string{"check", "--config=a", "--robots=-", "https://example.com/private/"}
		for _, header := range tt.headers {
			args = append(args, "--header", header)
		}
		var out bytes.Buffer
		Run(args, strings.NewReader(checked), &out, &out, load)
		if !strings.Contains(out.String(), tt.want) {
			t.Errorf("%q: got\n%s\nwant %q", tt.headers, &out, tt.want)
		}
	}
}

// oneSite is a config in which every request reaches one directive.
type oneSite struct{ directive *Directive }

func (s oneSite) Place(r *http.Request) (*Directive, offline.Placement, error) {
	return s.directive, offline.Placement{Origin: urlpath.NewOrigin(r.TLS != nil, r.Host)}, nil
}

func TestCheckSaysWhenTheAnswerDecides(t *testing.T) {
	status, stdout, _ := runCommand(checked, "check", "--robots=-", "--user-agent=axios/1.7", "/private/jwks.json")
	if want := "allowed  /private/jwks.json  (unless the answer is a page: line 2, Disallow: /private/)  lane: program_disallowed\n"; status != exitClean || !strings.HasSuffix(stdout, want) {
		t.Errorf("status %d\n%s", status, stdout)
	}
}
