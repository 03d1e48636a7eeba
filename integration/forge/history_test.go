//go:build linux

package forge_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// history is a bare repository in which blame takes real work.
type history struct {
	home
	commits []string // newest first
}

// newHistory makes the branch main, in which each commit changes a few lines of engine.c.
func newHistory(t *testing.T, commits int) history {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	lines := make([]string, 1000)
	change := func(i int) { lines[i] = fmt.Sprintf("int card%d = weave(%d);\n", i, random.Uint32()) }
	for i := range lines {
		change(i)
	}
	var stream strings.Builder
	data := func(text string) { fmt.Fprintf(&stream, "data %d\n%s\n", len(text), text) }
	for i := range commits {
		for range 3 {
			change(random.IntN(len(lines)))
		}
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Ada <ada@example.com> %d +0000\n", 1_700_000_000+i*3600)
		data("Punch more cards")
		stream.WriteString("M 644 inline engine.c\n")
		data(strings.Join(lines, ""))
		stream.WriteString("M 644 inline notes.txt\n")
		data(notes)
	}

	h := newHome(t)
	h.run(t, "git", "init", "--bare", "--initial-branch", "main", "ada/tool.git")
	h.dir = h.path("ada/tool.git")
	fastImport := h.command(t.Context(), testkit.Program(t, "git"), "fast-import", "--quiet")
	fastImport.Stdin = strings.NewReader(stream.String())
	if out, err := fastImport.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return history{h, strings.Fields(h.run(t, "git", "rev-list", "main"))}
}
