package printable_test

import (
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

func TestString(t *testing.T) {
	for s, want := range map[string]string{
		`café "a\b" 日本`:      `café "a\b" 日本`,
		"\x1b[2J\r\n\t\x7f":  `\x1b[2J\r\n\t\x7f`,
		"\u202E\u009B\u200B": `\u202e\u009b\u200b`,
		"\x9b\xff":           `\x9b\xff`,
	} {
		if got := printable.String(s); got != want {
			t.Errorf("String(%q) = %s, want %s", s, got, want)
		}
	}
}

func TestCutKeepsCharactersWhole(t *testing.T) {
	for limit, want := range []string{"", "a", "a", "a", "a日", "a日"} {
		if got := printable.Cut("a日", limit); got != want {
			t.Errorf("Cut to %d = %q, want %q", limit, got, want)
		}
	}
}

func TestCutForJSON(t *testing.T) {
	for s, want := range map[string]string{
		"abcdefghijklm": "abcdefghijkl",
		"日本語日本":         "日本語日",
		`"\"\"\"`:       `"\"\"\`,
		"a\xff\x01":     "a\xff",
		"\uFFFD\uFFFD":  "\uFFFD\uFFFD",
	} {
		if got := printable.CutForJSON(s, 12); got != want {
			t.Errorf("%q: got %q, want %q", s, got, want)
		}
	}
}

func TestATargetKeepsItsQueryButNoSecret(t *testing.T) {
	for target, want := range map[string]string{
		"/index.php?title=Loom&action=history":   "/index.php?title=Loom&action=history",
		"/feed?access_token=hunter2&page=2":      "/feed?access_token=...&page=2",
		"/a?X-Amz-Signature=abc&apiKey=def":      "/a?X-Amz-Signature=...&apiKey=...",
		"/?author=1&keyword=a&token":             "/?author=1&keyword=a&token",
		"/cart;jsessionid=abc":                   "/cart;jsessionid=...",
		"/keys/password.html?reset_code=a?b=c=d": "/keys/password.html?reset_code=...",
	} {
		if got := printable.Target(target); got != want {
			t.Errorf("%s: got %s", target, got)
		}
	}
}
