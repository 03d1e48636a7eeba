package urlpath_test

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestHost(t *testing.T) {
	for want, spellings := range map[string][]string{
		"example.com": {"example.com", "Example.COM:8080", "example.com.", "example.com.:", "example.com.:443"},
		"2001:db8::a": {"[2001:DB8::A]:443", "[2001:db8::a]", "2001:db8::a"},
		"":            {"", ":80"},
	} {
		for _, host := range spellings {
			if got := urlpath.Host(host); got != want {
				t.Errorf("Host(%q) = %q, want %q", host, got, want)
			}
		}
	}
}

func TestTarget(t *testing.T) {
	for uri, want := range map[string]string{
		"/a?b=http://c/d":          "/a?b=http://c/d",
		"//a/b":                    "//a/b",
		"http://host:80/a?b":       "/a?b",
		"HTTPS://user:pw@host//a":  "//a",
		"http://host":              "/",
		"http://host?b":            "/?b",
		"http:/a":                  "/a",
		"http:http://host/private": "/private",
		"http:private/a:b":         "/private/a:b",
		"*":                        "/*",
		"":                         "/",
	} {
		if got := urlpath.Target(uri); got != want {
			t.Errorf("Target(%q) = %q, want %q", uri, got, want)
		}
	}
}

func TestNormal(t *testing.T) {
	for s, want := range map[string]string{
		"/%7e%41%2a%24": "/~A*$",
		"/a%2fb%3F":     "/a%2Fb%3F",
		"/é%c3%A9":      "/%C3%A9%C3%A9",
		"/%2541 %zz%4":  "/%2541 %zz%4",
	} {
		if got := urlpath.Normal(s); got != want {
			t.Errorf("Normal(%q) = %q, want %q", s, got, want)
		}
	}
}

func TestAliases(t *testing.T) {
	for target, want := range map[string][]string{
		"/a/b.c/?d=/../%2F": nil,
		"/.well-known/a":    nil,
		"/%7Ea%20b":         nil,
		"/a//b/?c//d":       {"/a/b/?c//d"},
		"/a/b/..":           {"/a", "/a/"},
		"/..":               {"/"},
		"//a%2Fb%3Ac":       {"/a%2Fb%3Ac", "/a/b%3Ac", "/a/b:c"},
	} {
		if got := urlpath.Aliases(target); !slices.Equal(got, want) {
			t.Errorf("Aliases(%q) = %q, want %q", target, got, want)
		}
	}
}

// checkAliases holds the package to what a Go file server would open.
func checkAliases(t *testing.T, uri string) {
	t.Helper()
	target := urlpath.Target(uri)
	if !strings.HasPrefix(target, "/") || urlpath.IsNormal(target) != (string(urlpath.AppendNormal(nil, target)) == target) {
		t.Fatalf("%q has the target %q, or IsNormal is wrong about it", uri, target)
	}
	decoded, err := url.PathUnescape(urlpath.Path(target))
	if err != nil {
		return
	}
	opened := path.Clean(decoded)
	if !slices.ContainsFunc(append(urlpath.Aliases(target), target), func(spelling string) bool {
		decoded, _ := url.PathUnescape(urlpath.Path(spelling))
		return decoded == opened || decoded == opened+"/"
	}) {
		t.Fatalf("%q opens %q, which is not among %q", target, opened, urlpath.Aliases(target))
	}
}

func TestAliasesHoldWhatAFileServerOpens(t *testing.T) {
	random := testkit.NewRandom(4)
	for range 20_000 {
		checkAliases(t, random.Text(8, "/", "/", ".", "..", "a", "%2F", "%2e", "%25", "%3F", "?", "é", "x:", "%"))
	}
}

func FuzzPath(f *testing.F) {
	f.Add("http:http://h/a/%2e%2E//b%2f.?c")
	f.Fuzz(checkAliases)
}
