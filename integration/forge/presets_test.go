//go:build linux

package forge_test

import (
	"flag"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

var (
	crawlLimit = flag.Int("crawl", 0, "crawl each application with its preset and without, for at most this many `requests` each")
	keepPaths  = flag.Bool("keep-paths", false, "with -crawl, write the paths that were found to internal/policy/preset/testdata")
)

// crawlable is a running application.
type crawlable struct {
	caddyfile string
	start     string
	content   []string // a regular expression for each thing that a crawler must reach, which matches its unescaped target
}

type starter func(*testing.T) crawlable

var presetLine = regexp.MustCompile(`preset .*`)

func TestACrawlEndsAndReachesTheContent(t *testing.T) {
	if *crawlLimit == 0 {
		t.Skip("skipped without -crawl")
	}
	for name, start := range map[string]starter{
		"gitea":            crawlableGitea(),
		"cgit":             crawlableCgit("", "tool.git"),
		"cgit-prefix":      crawlableCgit("/git", "team/tool"),
		"gitweb":           crawlableGitweb("", ""),
		"gitweb-pathinfo":  crawlableGitweb("/gitweb", gitwebPathInfo),
		"mediawiki":        crawlableMediaWiki("en", ""),
		"mediawiki-plain":  crawlableMediaWiki("en", plainArticlePath),
		"mediawiki-german": crawlableMediaWiki("de", ""),
		"dokuwiki":         crawlableDokuWiki("", 0),
		"dokuwiki-pretty":  crawlableDokuWiki("", 1),
		"dokuwiki-prefix":  crawlableDokuWiki("/wiki", 2),
		"wordpress":        crawlableWordPress(prettyPermalinks),
		"wordpress-plain":  crawlableWordPress(plainPermalinks),
	} {
		t.Run(name, func(t *testing.T) {
			app := start(t)
			with := crawlSite(t, alone(t, nil, app.caddyfile), app.start, *crawlLimit)
			if !with.ended {
				t.Errorf("the crawl did not end, and its last pages were:\n%s", strings.Join(with.served[len(with.served)*9/10:], "\n"))
			}
			needed := with.waysTo(t, app.content)
			if *keepPaths {
				text := presetLine.FindString(app.caddyfile) + "\n" + marked("allowed", needed) + marked("disallowed", sample(with.skipped))
				home{dir: filepath.Join(testkit.Root(), "internal/policy/preset/testdata")}.write(t, name+".txt", text)
			}
			t.Logf("with the preset: %d requests, and %d links left alone", with.requests, len(with.skipped))
			if t.Failed() {
				t.Logf("served:\n%s", strings.Join(with.served, "\n"))
				return
			}
			t.Run("without", func(t *testing.T) {
				without := crawlSite(t, alone(t, nil, presetLine.ReplaceAllString(app.caddyfile, "")), app.start, *crawlLimit)
				t.Logf("without it: %d requests, and %d links still to follow", without.requests, len(without.foundOn)-len(without.skipped)-without.requests)
			})
		})
	}
}

// waysTo returns each target that the crawler passed on its way to the content.
func (c crawl) waysTo(t *testing.T, content []string) (targets []string) {
	t.Helper()
	for _, pattern := range content {
		isContent := regexp.MustCompile(pattern).MatchString
		i := slices.IndexFunc(c.served, func(target string) bool {
			plain, _ := url.PathUnescape(target)
			return isContent(plain)
		})
		if i < 0 {
			t.Errorf("the crawler did not reach %s", pattern)
			continue
		}
		for target := c.served[i]; target != ""; target = c.foundOn[target] {
			targets = append(targets, target)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// sample returns about 50 targets, spread evenly over their sorted list.
func sample(targets []string) (samples []string) {
	for group := range slices.Chunk(slices.Sorted(slices.Values(targets)), 1+len(targets)/50) {
		samples = append(samples, group[0])
	}
	return samples
}

func marked(verdict string, targets []string) string {
	return verdict + " " + strings.Join(targets, "\n"+verdict+" ") + "\n"
}

// each returns a pattern for each name, which stands for the %s in a format.
func each(format string, names ...string) (patterns []string) {
	for _, name := range names {
		patterns = append(patterns, fmt.Sprintf(format, regexp.QuoteMeta(name)))
	}
	return patterns
}

// sourceFiles have the names of the forges' own pages.
var sourceFiles = []string{"engine.c", "commit/a.c", "archive/2020/a.c", "log/a.c", "src/commit/a.c", "docs/log", "lib/diff/stats/a.c", "rss/search/graph"}

// newProject returns a short history with the sourceFiles, a tag and a second branch.
func newProject(t *testing.T) history {
	t.Helper()
	repo, work := newHistory(t, 20), newHome(t)
	work.run(t, "git", "clone", repo.dir, ".")
	for _, name := range sourceFiles[1:] {
		work.write(t, name, notes+name)
	}
	commitAll(t, work)
	work.run(t, "git", "push", "origin", "main", "main~1:refs/heads/draft", "main~2:refs/tags/v1")
	return repo
}

// giteaShortLists gives each list several pages.
const giteaShortLists = `
[ui]
ISSUE_PAGING_NUM = 2
EXPLORE_PAGING_NUM = 2
[ui.user]
REPO_PAGING_NUM = 2
`

func crawlableGitea() starter {
	return func(t *testing.T) crawlable {
		t.Helper()
		g := startGitea(t, giteaShortLists)
		newProject(t).run(t, "git", "push", "--force", g.remote(), "main", "draft")
		content := each(repository+"/src/branch/main/%s$", sourceFiles...)
		for _, name := range []string{"commit", "archive", "compare", "graph"} {
			g.post(t, "/user/repos", `{"name": "`+name+`", "auto_init": true, "readme": "Default"}`)
			content = append(content, "^/ada/"+name+"/src/branch/main/README.md$")
		}
		g.post(t, "/repos"+repository+"/labels", `{"name": "bug", "color": "#ff0000"}`)
		g.post(t, "/repos"+repository+"/milestones", `{"title": "First"}`)
		for i := 1; i <= 12; i++ {
			g.post(t, "/repos"+repository+"/issues", fmt.Sprintf(`{"title": "Knot", "labels": [1], "milestone": %d, "closed": %t}`, i%2, i <= 6))
			content = append(content, fmt.Sprintf("%s/issues/%d$", repository, i))
		}
		g.post(t, "/repos"+repository+"/pulls", `{"title": "Merge", "head": "main", "base": "draft"}`)
		for _, title := range []string{"Home", "commit"} {
			g.post(t, "/repos"+repository+"/wiki/new", `{"title": "`+title+`", "content_base64": "TG9vbQ=="}`)
		}
		content = append(content, each(repository+"%s$", "/pulls/13", "/wiki/commit", "/releases/download/v1/notes.txt")...)
		return crawlable{g.caddyfile(t, "forge/Caddyfile"), "/", content}
	}
}

func crawlableCgit(prefix, name string) starter {
	return func(t *testing.T) crawlable {
		t.Helper()
		repo := newProject(t)
		caddyfile, _ := startCgit(t, repo, "virtual-root="+prefix+"/", "max-repo-count=1", "repo.url=x/log", "repo.path="+repo.dir, "repo.url="+name, "repo.path="+repo.dir)
		if prefix != "" {
			caddyfile = strings.NewReplacer("preset cgit", "preset cgit "+prefix, "\thandle {", "\thandle_path "+prefix+"/* {").Replace(caddyfile)
		}
		return crawlable{caddyfile, prefix + "/", each("^"+prefix+"/"+name+"/tree/%s$", sourceFiles...)}
	}
}

const gitwebPathInfo = `$feature{'pathinfo'}{'default'} = [1];`

const gitwebConfig = `
$projectroot = "%s";
$feature{'blame'}{'default'} = [1];
$my_uri = $home_link = "%[2]s" || "/";
$base_url = "` + site + `%[2]s/";
$my_url = "` + site + `%[2]s";
`

const gitwebSite = host + ` {
	robots_enforce {
		preset gitweb %[1]s
	}
	uri strip_prefix /gitweb
	handle /static/* {
		root /usr/share/gitweb
		file_server
	}
	handle {
		reverse_proxy %[2]s {
			transport fastcgi {
				env SCRIPT_FILENAME /usr/share/gitweb/gitweb.cgi
				env SCRIPT_NAME "%[1]s"
				env PATH_INFO {path}
			}
		}
	}
}
`

func crawlableGitweb(prefix, config string) starter {
	return func(t *testing.T) crawlable {
		t.Helper()
		testkit.Program(t, "/usr/share/gitweb/gitweb.cgi")
		repo, h := newProject(t), newHome(t)
		h.env = append(h.env, "GITWEB_CONFIG="+h.write(t, "gitweb.conf", fmt.Sprintf(gitwebConfig, filepath.Dir(repo.dir), prefix)+config))
		return crawlable{fmt.Sprintf(gitwebSite, prefix, startFcgiwrap(t, h).address), prefix + "/", each(`(a=blob;f=|/blob/.*:/)%s(;|$|\?)`, sourceFiles...)}
	}
}

const plainArticlePath = `$wgArticlePath = "/w/index.php?title=$1";`

func crawlableMediaWiki(language, settings string) starter {
	return func(t *testing.T) crawlable {
		t.Helper()
		wiki := startMediaWiki(t, language, settings)
		return crawlable{wiki.caddyfile, "/w/index.php?title=Main_Page", append(each(`(^/wiki/|title=)%s$`, articles...), `/images/./../Loom\.png$`, `load\.php.*only=styles`)}
	}
}

func crawlableWordPress(permalinks string) starter {
	return func(t *testing.T) crawlable {
		t.Helper()
		content := []string{`^/(search/|\?page_id=100)$`, `(/tag/|\?tag=)wool/?$`, `/style\.css`}
		for i := 1; i <= wordPressPosts; i++ {
			content = append(content, fmt.Sprintf(`(/loom-%d/|\?p=%d)$`, i, 100+i))
		}
		return crawlable{startWordPress(t, permalinks).caddyfile, "/", content}
	}
}

const dokuWikiConfig = `<?php
$conf['savedir'] = '%s';
$conf['userewrite'] = %d;
$conf['basedir'] = '%s/';
$conf['useacl'] = 0;
$conf['updatecheck'] = 0;
`

// dokuWikiSite has the rewrites that DokuWiki's pretty URLs need.
const dokuWikiSite = host + ` {
	robots_enforce {
		preset dokuwiki %s
	}
	root %s
	redir / %[1]s/doku.php
	respond /robots.txt 404
	@export path_regexp export ^/_export/([^/]+)/(.*)
	rewrite @export /doku.php?do=export_{re.export.1}&id={re.export.2}&{query}
	@page {
		not file
		not path /robots.txt /wiki/*
	}
	rewrite @page /doku.php?id={path}&{query}
	php_fastcgi %[3]s
	file_server
}
`

// Only the index leads to some of these.
var dokuWikiPages = []string{"start", "do", "looms:start", "looms:rev", "looms:old:index", "looms:old:jacquard", "wool:edit"}

func crawlableDokuWiki(prefix string, rewriteMode int) starter {
	return func(t *testing.T) crawlable {
		t.Helper()
		needPackage(t, "/usr/share/dokuwiki/doku.php")
		h := newHome(t)
		wiki := "www" + prefix
		h.run(t, "mkdir", "-p", wiki)
		h.run(t, "cp", "--recursive", "--dereference", "/usr/share/dokuwiki/.", wiki)
		h.run(t, "sh", "-c", "mkdir $0/conf && cp /etc/dokuwiki/*.conf /etc/dokuwiki/[dlm][oie]*.php $0/conf && rm $0/inc/preload.php", wiki)
		for folder := range strings.FieldsSeq("pages attic media media_attic media_meta meta cache index locks tmp log") {
			h.run(t, "mkdir", "-p", "data/"+folder)
		}
		h.write(t, wiki+"/conf/local.php", fmt.Sprintf(dokuWikiConfig, h.path("data"), rewriteMode, prefix))
		for edition := range 3 {
			text := h.write(t, "page.txt", fmt.Sprintf("====== Edition %d ======\n[[:start]] [[looms:start]] [[missing]]\n", edition))
			for _, page := range dokuWikiPages {
				h.run(t, "php", wiki+"/bin/dwpage.php", "commit", "--message", "Edit", text, page)
			}
		}
		caddyfile := fmt.Sprintf(dokuWikiSite, prefix, h.path("www"), startPHP(t, h))
		return crawlable{caddyfile, prefix + "/doku.php", append(each(`(/|id=)%s$`, dokuWikiPages...), `/css\.php`, `/js\.php`)}
	}
}
