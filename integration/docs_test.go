package integration

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func readFile(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(tb, err)
	return string(text)
}

func glob(tb testing.TB, patterns ...string) (paths []string) {
	tb.Helper()
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		if len(matches) == 0 {
			tb.Fatalf("nothing matches %s", pattern)
		}
		paths = append(paths, matches...)
	}
	return paths
}

// installed returns the path of an example's config as if examples/ had been copied to /etc/caddy/, as the recipes say.
func installed(t *testing.T, path string) string {
	t.Helper()
	dir := t.TempDir()
	places := strings.NewReplacer("/etc/caddy/", filepath.ToSlash(testkit.Root())+"/examples/", "/var/log/caddy/", filepath.ToSlash(dir)+"/")
	text := places.Replace(readFile(t, path))
	path = filepath.Join(dir, filepath.Base(path))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Validating loads and provisions every module, and starts none, so no certificate is asked for.
func TestEveryExampleLoads(t *testing.T) {
	testkit.Slow(t)
	s := newServer(t)
	s.write("examples/fleet/redis-url", "redis://127.0.0.1:"+testkit.FreePort(t)+"\n")
	for _, path := range glob(t, "examples/*/Caddyfile", "examples/*/caddy.json") {
		cmd := s.command("validate", "--config", installed(t, path))
		cmd.Dir = s.dir
		if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "not formatted") {
			t.Errorf("%s: %v\n%s", path, err, out)
		}
	}
}

// codeBlocks returns a page's blocks in one language, without the indentation that they have in a list.
func codeBlocks(page, language string) (blocks []string) {
	for _, block := range regexp.MustCompile("(?s)( *)```"+language+"(\n.*?)```").FindAllStringSubmatch(page, -1) {
		indentation, text := block[1], block[2]
		blocks = append(blocks, strings.ReplaceAll(text, "\n"+indentation, "\n")[1:])
	}
	return blocks
}

// The packaged service prints every environment variable into the journal.
func TestNoDocTakesASecretFromTheEnvironment(t *testing.T) {
	fromEnvironment := regexp.MustCompile(`(redis|key) \{(env\.|\$).*`)
	for _, path := range glob(t, "README.md", "docs/*.md", "examples/*/Caddyfile") {
		if line := fromEnvironment.FindString(readFile(t, path)); line != "" {
			t.Errorf("%s: %s", path, line)
		}
	}
}

func TestEveryCaddyfileInTheDocsAdapts(t *testing.T) {
	blocks := 0
	for _, path := range glob(t, "README.md", "docs/*.md") {
		for _, block := range codeBlocks(readFile(t, path), "caddyfile") {
			blocks++
			_, warnings, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(block), nil)
			if err != nil || len(warnings) > 0 {
				t.Errorf("%s: %v %v\n%s", path, err, warnings, block)
			}
		}
	}
	if blocks == 0 {
		t.Error("no block was found")
	}
}

func TestTheDemoAnswersAsTheREADMESays(t *testing.T) {
	testkit.Program(t, "curl")
	s, readme := newServer(t), readFile(t, "README.md")
	demo := regexp.MustCompile(`caddy run --config (\S+)`).FindStringSubmatch(readme)[1]
	_, site, _ := strings.Cut(readFile(t, demo), "\n}\n")
	s.load("", strings.ReplaceAll(site, "8080", "PORT"))
	steps := regexp.MustCompile("\\$ (curl .*)\n([^$`]*)").FindAllStringSubmatch(readme, -1)
	if len(steps) < 4 {
		t.Fatalf("found %d curl lines", len(steps))
	}
	for _, step := range steps {
		out, err := exec.Command("sh", "-c", strings.ReplaceAll(step[1], "8080", s.port)).Output()
		if err != nil || string(out) != step[2] {
			t.Errorf("%s\ngives %q, %v", step[0], out, err)
		}
	}
}

func TestCheckPrintsWhatTheClientsPageShows(t *testing.T) {
	testkit.Slow(t)
	shown := codeBlocks(readFile(t, "docs/clients.md"), "console")[0]
	command, want, _ := strings.Cut(strings.TrimPrefix(shown, "$ caddy "), "\n")
	cmd := exec.Command("sh", "-c", `"$0" `+command, os.Args[0])
	cmd.Env = newServer(t).command().Env
	if got, _ := cmd.Output(); string(got) != want { // a refusal has the exit status 1
		t.Errorf("%s\nprints %s", command, got)
	}
}

func TestFollowingThePublishedListShutsOutNoSearchEngine(t *testing.T) {
	leftOut := regexp.MustCompile("(?i)" + regexp.MustCompile(`grep -viE '(.*?)'`).FindStringSubmatch(readFile(t, "docs/rollout.md"))[1])
	for line := range strings.Lines(string(testkit.Data(t, "agents/tokens.tsv"))) {
		name, _, _ := strings.Cut(line, "\t")
		client, known := agent.NewIdentifier(nil).Named(name)
		if known && (client.Kind == agent.Search || !client.Kind.Crawls()) && !leftOut.MatchString("User-agent: "+name) {
			t.Errorf("the script shuts out %s, of the kind %v", name, client.Kind)
		}
	}
}

// anchorsOf returns what a link to each heading of a page ends in.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	for _, path := range glob(t, "README.md", "CHANGELOG.md", "docs/*.md") {
		for _, link := range regexp.MustCompile(`\]\(([^:)]+)\)`).FindAllStringSubmatch(readFile(t, path), -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target := filepath.Join(filepath.Dir(path), cmp.Or(file, filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(readFile(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", path, target, anchor)
			}
		}
	}
}
