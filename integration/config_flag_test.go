package integration

import (
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const manySites = `
(guard) {
	robots_enforce {
		file DIR/robots.txt
		{args[0]} {args[1]}
	}
}
import DIR/more.caddy

a.example {
	import guard spare GPTBot
}
b.example, *.b.example {
	robots_enforce {
		file DIR/robots.txt
		challenge
		pages_only
		trap /trap/
		exempt path /private/open/*
	}
}
http://b.example {
	redir https://b.example{uri}
}
parts.example {
	handle /private/static/* {
		file_server
	}
	handle_path /private/app/* {
		robots_enforce {
			file DIR/robots.txt
			exempt path /health
		}
	}
	handle {
		forward_auth localhost:1 {
			uri /auth
		}
		route {
			import guard bind tool
		}
	}
}
plain.example {
	respond "no directive"
}
own.example {
	robots_enforce
}
ports.example:8001 {
	import guard spare GPTBot
}
ports.example:8002 {
	import guard bind tool
}
`

// robotsOutput runs `caddy robots` in the server's folder, and returns all that it prints.
func (s *server) robotsOutput(stdin string, args ...string) string {
	cmd := s.command(append([]string{"robots"}, args...)...)
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(stdin)
	out, _ := cmd.CombinedOutput() // the output says how it ended
	return string(out)
}

func withManySites(t *testing.T) *server {
	t.Helper()
	testkit.Slow(t)
	s := newServer(t)
	s.write("robots.txt", privateRules)
	s.write("more.caddy", "imported.example {\n import guard bind tool\n}\n")
	s.write("sites.conf", s.expand(manySites))
	return s
}

func TestCheckFindsEachRequestsDirective(t *testing.T) {
	s := withManySites(t)
	const rule, unguarded = "line 3, Disallow: /private/", "does not reach robots_enforce"
	for userAgent, wants := range map[string][][3]string{
		"GPTBot": {
			{"https://a.example/private/", "allowed", "this client is spared"},
			{"https://x.b.example/private/", "refused", rule},
			{"https://B.example/private/open/a", "allowed", "this request is exempt"},
			{"https://b.example/trap/", "refused", "this is the trap"},
			{"https://b.example/", "allowed", "no rule matches"}, // each path is a first request
			{"https://plain.example/private/", "allowed", unguarded},
			{"https://parts.example/private/static/a", "allowed", unguarded},
			{"https://parts.example/private/app/health", "allowed", "this request is exempt"},
			{"https://parts.example/private/app/a", "refused", "line 2"},
			{"https://ports.example:8001/private/", "allowed", "this client is spared"},
			{"https://ports.example:8002/private/", "refused", "line 2"},
		},
		"Wget/1.21": {
			{"https://b.example/private/", "allowed", "unless the answer is a page: " + rule},
			{"https://imported.example/private/", "refused", "line 2"},
			{"https://parts.example/private/a", "refused", "line 2"},
		},
		chrome: {
			{"https://b.example/private/", "asked", "must press the button first: " + rule},
			{"https://a.example/private/", "allowed", "never applies to a browser"},
		},
	} {
		args := []string{"check", "--config=sites.conf", "--user-agent", userAgent}
		for _, want := range wants {
			args = append(args, want[0])
		}
		out := s.robotsOutput("", args...)
		lines := strings.Split(strings.TrimSpace(out), "\n")
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "forward_auth") })
		if len(lines) != 2+len(wants) {
			t.Fatalf("%s: got\n%s", userAgent, out)
		}
		for i, want := range wants {
			if line := lines[2+i]; !strings.HasPrefix(line, want[1]) || !strings.Contains(line, want[2]) {
				t.Errorf("%s asks for %s: got %s, want %s and %q", userAgent, want[0], line, want[1], want[2])
			}
		}
	}
}

func TestConfigSaysWhatIsMissing(t *testing.T) {
	s := withManySites(t)
	s.write("none", "a.example {\n respond hi\n}\n")
	s.write("lax", "{\n servers {\n trusted_proxies static 10.0.0.0/8\n}\n}\na.example {\n robots_enforce {\n ban\n}\n}\n")
	s.write("elsewhere", "a.example {\n robots_enforce {\n file absent.txt\n}\n}\n")
	s.write("cut.json", `{"apps":`)
	adapted, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(s.expand(manySites)), nil)
	testkit.Must(t, err)
	s.write("sites.json", string(adapted))
	s.write("typo.json", strings.Replace(string(adapted), `"spare"`, `"spar"`, 1))

	const hostless = `203.0.113.1 - - [02/Mar/2026:12:00:00 +0000] "GET /private/ HTTP/1.1" 200 1 "-" "GPTBot/1.2"`
	for args, want := range map[string]string{
		"audit --config=sites.conf":                                        "b.example, imported.example, own.example, parts.example, ports.example:8001, ports.example:8002; choose one with --host",
		"audit --config=sites.conf --host=b.example":                       "1 violation in 1 request",
		"audit --config=sites.json --host=a.example":                       "0 violations in 1 request",
		"audit --config=sites.conf --host=plain.example":                   "Warning: In this config, robots_enforce sees none of the requests. They are for plain.example",
		"audit --config=sites.conf --host=own.example":                     "own.example has no file option, so give its robots.txt with --robots",
		"audit --config=sites.conf --host=own.example --robots=robots.txt": "1 violation in 1 request",
		"audit --config=sites.conf --host=ports.example":                   "names no port",
		"check --config=sites.conf --user-agent=GPTBot /private/":          "write a whole URL in place of /private/",
		"check --config=elsewhere --user-agent=GPTBot /":                   "give a copy with --robots",
		"audit --config=elsewhere --robots=robots.txt":                     "--robots stands in for it.\nBots broke the rules in 1 request",
		"audit --config=sites.conf --host=b.example --robots=none":         "--robots is not used for it.\nBots broke the rules in 1 request",
		"check --config=none --user-agent=GPTBot /":                        "--config none: no site has robots_enforce",
		"check --config=lax --user-agent=GPTBot /":                         "trusted_proxies_strict",
		"check --config=cut.json --user-agent=GPTBot /":                    "unexpected end of JSON",
		"check --config=typo.json --user-agent=GPTBot https://b.example/":  `unknown field "spar"`,
	} {
		wantText(t, s.robotsOutput(hostless, strings.Fields(args)...), want)
	}
}

func TestReadingAConfigTouchesNothing(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	// The site's port is taken, as while it runs, by what also stands for its Redis.
	listener, err := net.Listen("tcp", s.address())
	testkit.Must(t, err)
	defer listener.Close()
	var connections atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			conn.Close()
		}
	}()
	s.write("robots.txt", privateRules)
	s.write("Caddyfile", s.caddyfile("", `localhost:PORT {
		log {
			output file DIR/access
		}
		robots_enforce {
			file DIR/robots.txt
			challenge
			trap /trap/
			store redis redis://127.0.0.1:PORT
		}
		reverse_proxy 127.0.0.1:PORT {
			health_uri /health
		}
	}`))

	line := `203.0.113.1 - - [02/Mar/2026:12:00:00 +0000] "GET /trap/ HTTP/1.1" 200 1 "-" "GPTBot/1.2"`
	if out := s.robotsOutput(line, "audit", "--config=Caddyfile"); !strings.Contains(out, "\n1 violation in") {
		t.Errorf("got\n%s", out)
	}
	var files []string
	testkit.Must(t, filepath.WalkDir(s.dir, func(_ string, entry fs.DirEntry, err error) error {
		files = append(files, entry.Name())
		return err
	}))
	if !slices.Equal(files[1:], []string{"Caddyfile", "robots.txt"}) || connections.Load() > 0 {
		t.Errorf("there are the files %v, and were %d connections", files[1:], connections.Load())
	}
}

func TestConfigRunsWhatItCanAndNamesTheRest(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.write("robots.txt", privateRules)
	const guard = "robots_enforce {\n file robots.txt\n exempt header X-Inside yes\n}\n"
	site := func(routes string) string { return "a.example:8001 {\n route {\n" + routes + "\n" + guard + "}\n}\n" }
	const placeholders = "{http.request.local} {http.request.local.host} {http.request.uuid} {http.request.duration} {http.request.body} " +
		"{http.request.remote.port} {http.request.tls.version} {http.request.tls.client.subject} {http.shutting_down} {http.time_until_shutdown}"

	for name, tt := range map[string]struct{ config, want string }{
		"a header for exempt": {site("request_header X-Inside yes"), "this request is exempt"},
		"a changed name":      {site("request_header User-Agent Wget/1.21"), "client   Wget"},
		"the local port":      {site("vars x {http.request.local.port}\n @own vars x 8001\n request_header @own X-Inside yes"), "this request is exempt"},
		"other placeholders":  {site(`vars x "` + placeholders + `"`), "refused"},
		"one skipped handler": {site("encode\n basic_auth /other {\n a $2a$14$a\n}"), "a.example:8001: --config passes over the handler encode,"},
		"the second of two":   {site("encode\n forward_auth localhost:1 {\n uri /\n}"), "the handler reverse_proxy (forward_auth),"},
		"a loop":              {"&(again) {\n invoke again\n}\n" + site("invoke again"), `the named route "again" invokes itself`},
		"a loop that ends":    {"&(again) {\n @first not header X-Inside yes\n route @first {\n request_header X-Inside yes\n invoke again\n}\n}\n" + site("invoke again"), "is exempt"},
		"a null route":        {`{"apps":{"http":{"servers":{"a":{"named_routes":{"lost":null}}}}}}`, `the named route "lost" is null`},
	} {
		s.write("config", tt.config)
		out := s.robotsOutput("", "check", "--config=config", "--user-agent=GPTBot", "/private/a", "/private/b")
		if !strings.Contains(out, tt.want) || strings.Count(out, "handler encode") > 1 || strings.Contains(out, "basic_auth") {
			t.Errorf("%s: got\n%s\nwant %q", name, out, tt.want)
		}
	}
}
