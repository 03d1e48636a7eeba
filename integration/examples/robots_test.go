// These tests check the files in examples/ that need no running Caddy.
package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/cli"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// example returns the path of a file under examples/.
func example(name string) string { return filepath.Join(testkit.Root(), "examples", name) }

// The paths have the forms that the applications link to.
var recipes = map[string]struct{ allowed, disallowed string }{
	"forge": {
		allowed: `/ /ada /ada/tool /ada/commit /ada/archive/issues/1 /ada/graph /ada/tool.rss /ada/tool/issues /ada/tool/issues/1 /ada/tool/pulls/2
			/ada/tool/issues?page=2 /ada/tool/issues?type=all&state=closed /ada/tool/issues?page=2&state=closed&type=all
			/ada/tool/src/branch/main/graphql.go /ada/tool/raw/branch/main/logo.png /ada/tool/wiki/Home /ada/tool/releases/download/v1/tool.zip
			/ada/tool/actions/workflows/ci.yml/badge.svg /assets/js/index.js?v=1.25.5 /assets/js/search.1a2b.js /avatars/1a2b /sitemap.xml
			/ada/tool.git/info/refs?service=git-upload-pack /ada/tool.git/info/lfs/objects/1a2b /ada/tool?go-get=1
			/api/packages/ada/pypi/simple/compare/ /v2/ada/tool/manifests/latest
			/user/login /login/oauth/authorize?client_id=1&state=2 /login/oauth/keys /user/oauth2/company/callback?code=1&state=2`,
		disallowed: `/ada/tool/blame/branch/main/a.go /ada/tool/commit/1a2b /ada/tool/commit/1a2b.patch /ada/tool/commits/branch/main
			/ada/tool/src/commit/1a2b/a.go /ada/tool/raw/commit/1a2b/a.go /ada/tool/src/tag/v1/a.go /ada/tool/compare/v1...v2 /ada/tool/graph
			/ada/tool/pulls/2/files /ada/tool/pulls/2.diff /ada/tool/archive/v1.zip /ada/tool/rss/branch/main/a.go /ada/tool/activity/monthly
			/ada/tool/issues?type=all&state=closed&labels=1 /ada/tool/search?q=a /ada/tool/wiki/Home?action=_revision
			/explore/repos?q=&sort=newest /user/login?redirect_to=%2fada /api/v1/repos/ada/tool/commits`,
	},
	"mediawiki": {
		allowed: `/wiki/Loom /wiki/Category:Looms /wiki/Loom?utm_source=feed /index.php/Loom /w/index.php?title=Loom /w/images/a/ab/Loom.png
			/wiki/Special:FilePath/Loom.png /wiki/Special:Redirect/file/Loom.png
			/w/load.php?lang=en&modules=mediawiki.action.view.filepage&only=styles
			/w/api.php?action=query&meta=tokens&type=login&format=json /w/rest.php/wiki.example.com/v3/page/html/Loom/1?stash=true`,
		disallowed: `/w/index.php?title=Loom&action=history /index.php?title=Loom&diff=2&oldid=1 /w/index.php?oldid=1 /w/index.php?search=loom
			/wiki/Loom?action=edit /wiki/Special:WhatLinksHere/Loom /index.php/Special:RecentChanges
			/w/index.php?title=Special:RecentChanges /w/index.php?title=Special%3ARecentChanges /w/rest.php/v1/page/Loom/html`,
	},
	"wordpress": {
		allowed: `/ /?p=1 /2026/03/loom/ /page/2/ /feed/ /wp-sitemap.xml /wp-content/themes/a/style.css?ver=1 /wp-includes/js/a.js
			/wp-admin/admin-ajax.php?action=more /wp-json/wp/v2/posts?orderby=date /wp-cron.php?doing_wp_cron=1`,
		disallowed: `/?s=loom /page/2/?s=loom /?post_type=product&s=loom /search/loom/ /loom/?replytocom=1 /wp-login.php?redirect_to=a /wp-admin/
			/shop/?orderby=price /shop/?filter_color=red /shop/?add-to-cart=1`,
	},
	"single-page-app": {
		allowed:    `/ /articles/1 /assets/app.js /callback?code=1 /api/articles /api/articles/1`,
		disallowed: `/search /search?q=loom /account/orders /api/search?q=loom /api/articles?page=2&sort=date`,
	},
}

func TestEachRecipeDisallowsTheCostlyPathsOnly(t *testing.T) {
	for name, paths := range recipes {
		text, err := os.ReadFile(example(name + "/robots.txt"))
		testkit.Must(t, err)
		file := robotstxt.Parse(text)
		for path := range strings.FieldsSeq(paths.allowed) {
			if !file.Allowed("Googlebot", path) {
				t.Errorf("%s disallows %s", name, path)
			}
		}
		for path := range strings.FieldsSeq(paths.disallowed) {
			if file.Allowed("Googlebot", path) {
				t.Errorf("%s allows %s", name, path)
			}
		}
	}
}

func TestEachRecipePassesLint(t *testing.T) {
	for name := range recipes {
		var out strings.Builder
		if status := cli.Run([]string{"lint", example(name + "/robots.txt")}, nil, &out, &out, nil); status != 0 {
			t.Errorf("%s: status %d\n%s", name, status, &out)
		}
	}
}
