//go:build linux

package forge_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	host     = "git.example.com"
	site     = "https://" + host
	user     = "ada"
	password = "analytical-engine"

	repository = "/ada/tool"
	filePage   = repository + "/src/branch/main/notes.txt"
	blamePage  = repository + "/blame/branch/main/notes.txt"
	notes      = "The engine weaves patterns."

	ownRules = "Disallow: /ada/tool/stars\nSitemap: " + site + "/explore/repos/sitemap-1.xml\n" // in Gitea's own robots.txt

	// The go command looks this up under a path that robots.txt disallows.
	goModule = host + repository + "/compare/v2"

	// Each of these is on one kind of Gitea's pages only.
	blameMark  = "blame-info"
	commitMark = "diff-file-box"
)

const giteaConfig = `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = ` + site + `/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
[cron.update_checker]
ENABLED = false
`

// gitea is a forge with one repository, which has one commit and one release.
type gitea struct {
	daemon
	token  string
	commit string
}

func (g *gitea) commitPage() string { return repository + "/commit/" + g.commit }

// remote is the repository's URL for git, past every proxy.
func (g *gitea) remote() string {
	return "http://" + user + ":" + g.token + "@" + g.address + repository
}

func startGitea(t *testing.T, moreConfig ...string) *gitea {
	t.Helper()
	h, port := newHome(t), testkit.FreePort(t)
	h.env = append(h.env, "GITEA_WORK_DIR="+h.dir)
	config := h.write(t, "app.ini", fmt.Sprintf(giteaConfig, port)+strings.Join(moreConfig, "\n"))
	h.write(t, "custom/public/robots.txt", "User-agent: *\n"+ownRules)
	if os.Geteuid() == 0 { // Gitea does not run as root
		const nobody = 65534
		h.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		testkit.Must(t, os.Chmod(filepath.Dir(h.dir), 0o755))
		testkit.Must(t, os.Chown(h.dir, nobody, nobody))
		testkit.Must(t, os.Chown(config, nobody, nobody))
	}

	h.run(t, "gitea", "--config", config, "migrate")
	h.run(t, "gitea", "--config", config, "admin", "user", "create", "--admin", "--username", user, "--password", password, "--email", "ada@example.com")
	said := strings.Fields(h.run(t, "gitea", "--config", config, "admin", "user", "generate-access-token", "--raw", "--username", user, "--scopes", "all"))
	g := &gitea{token: said[len(said)-1], daemon: h.serve(t, port, "gitea", "--config", config, "web")}
	g.fill(t)
	return g
}

func (g *gitea) fill(t *testing.T) {
	t.Helper()
	g.post(t, "/user/repos", `{"name": "tool", "default_branch": "main"}`)

	h := newHome(t)
	h.write(t, "notes.txt", notes+"\n")
	h.write(t, "compare/v2/go.mod", "module "+goModule+"\n")
	h.run(t, "git", "init", "--initial-branch", "main")
	commitAll(t, h)
	h.run(t, "git", "tag", "compare/v2.0.0")
	h.run(t, "git", "push", "--tags", g.remote(), "main")
	g.commit = strings.TrimSpace(h.run(t, "git", "rev-parse", "HEAD"))

	// Gitea takes in a push in the background.
	testkit.Eventually(t, "Gitea shows the file", func() bool {
		return strings.Contains(send(t, direct, http.MethodGet, "http://"+g.address+filePage, "").body, notes)
	})
	release := g.post(t, "/repos"+repository+"/releases", `{"tag_name": "v1", "target_commitish": "main", "name": "First"}`)
	var id int
	_, err := fmt.Sscanf(release, `{"id":%d`, &id)
	testkit.Must(t, err)
	g.post(t, fmt.Sprintf("/repos%s/releases/%d/assets?name=notes.txt", repository, id), notes)
}

func commitAll(t *testing.T, h home) {
	t.Helper()
	h.run(t, "git", "add", ".")
	h.run(t, "git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "--message", "Add notes")
}

// direct uses no proxy.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// post makes something through Gitea's API, and not through a recipe.
func (g *gitea) post(t *testing.T, path, body string) string {
	t.Helper()
	a := send(t, direct, http.MethodPost, "http://"+g.address+"/api/v1"+path, body, "Authorization: token "+g.token, "Content-Type: application/json")
	if a.status != http.StatusCreated {
		t.Fatalf("%s: %d %s", path, a.status, a.body)
	}
	return a.body
}
