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
			/explore/repos?q=&sort=newest /user/login?redirect_to=%2fada /api/v1/repos/ada/tool/commits
			/ada/tool/issues?page=1&q=a /ada/tool/issues/?q=a /ada/tool/pulls?page=2&poster=ada /ada/tool/milestone/1?assignee=1 /ada/tool/graph/
			/ada/tool/graph/?page=2 /ada/tool/search/?q=a /ada/tool/search/branch/main /ada/tool/raw/tag/v1/a.go /ada/tool/media/tag/v1/a.go
			/ada/tool/raw/blob/1a2b /ada/tool/render/tag/v1/a.md /ada/tool/tree-list/tag/v1 /ada/tool/compare /ada/tool/cherry-pick/1a2b
			/ada/tool/blob_excerpt/1a2b /ada/tool/lastcommit/1a2b /ada/tool/activity?a /ada/tool/activity_author_data/yearly
			/ada/tool/actions/?actor=1 /ada/tool/wiki?a=1&action=_revision /ada?date=2026-01-01&tab=activity /ada/tool/branches?q=a`,
	},
	"cgit": {
		allowed: `/ /?ofs=50 /cgit-css/cgit.css /tool.git /tool.git/ /team/tool.git/about/ /tool.git/refs/ /tool.git/refs/tags /logger.git/
			/tool.git/tree /tool.git/tree/login.c /tool.git/tree/src/diff.c /tool.git/plain/logo.png /tool.git?go-get=1
			/tool.git/info/refs?service=git-upload-pack /tool.git/HEAD /tool.git/objects/1a/2b`,
		disallowed: `/tool.git/log /tool.git/log/ /tool.git/log?ofs=50 /team/tool.git/log/a.c /tool.git/commit /tool.git/commit?id=1a2b
			/tool.git/diff /tool.git/rawdiff/?id=1a2b&id2=3c4d /tool.git/patch /tool.git/blame/a.c /tool.git/blame?path=a.c /tool.git/stats
			/tool.git/atom /tool.git/snapshot/tool-1.tar.gz /tool.git/tree/a.c?id=1a2b /tool.git/plain/a.c?h=v1 /tool.git/tag/?h=v1
			/tool.git/blob?id=1a2b /?q=loom /?s=idle /?url=tool.git/log /?ofs=0&r=tool.git&p=log /tool.git/?p=log`,
	},
	"shop": {
		allowed: `/ /category/looms /category/looms?page=2 /product/loom?variant=2 /product/coffee-filter /product/price-tags /searchlights
			/product/loom?utm_source=news&utm_campaign=filter&gclid=1 /media/loom.jpg?width=300 /cart /checkout/return?token=1&preview=1`,
		disallowed: `/category/looms?filter_colour=red /category/looms/?page=2&filter%5Bsize%5D=2 /category/looms?price=10-20 /category/looms?sort=price
			/category/looms?page=2&limit=96 /search /search/?q=loom /cart/add/1 /product/loom?add-to-cart=1 /compare/1/2`,
	},
	"mediawiki": {
		allowed: `/wiki/Loom /wiki/Category:Looms /wiki/Loom?utm_source=feed /index.php/Loom /w/index.php?title=Loom /w/images/a/ab/Loom.png
			/wiki/Special:FilePath/Loom.png /wiki/Special:Redirect/file/Loom.png
			/w/load.php?lang=en&modules=mediawiki.action.view.filepage&only=styles
			/w/index.php?title=Category:Looms&pagefrom=Jacquard /w/index.php?title=Category:Looms&subcatfrom=B&filefrom=C
			/w/rest.php/wiki.example.com/v3/page/html/Loom/1?stash=true`,
		disallowed: `/w/index.php?title=Loom&action=history /index.php?title=Loom&diff=2&oldid=1 /w/index.php?oldid=1 /w/index.php?search=loom
			/wiki/Loom?action=edit /wiki/Special:WhatLinksHere/Loom /index.php/Special:RecentChanges
			/w/index.php?title=Special:RecentChanges /w/index.php?title=Special%3ARecentChanges /w/rest.php/v1/page/Loom/html
			/w/index.php?title=Category:Looms&pagefrom=A&action=history /w/index.php?limit=500&title=Special:Log /w/index.php/Loom?diff=2
			/w/api.php?action=compare&fromrev=1&torev=2 /w/api.php?action=query&prop=revisions&rvdiffto=prev /w/rest.php/v1/revision/1/compare/2
			/wiki/Special:FilePath/a?curid=1&action=history /wiki/Loom?uselang=de`,
	},
	"wordpress": {
		allowed: `/ /?p=1 /2026/03/loom/ /page/2/ /feed/ /wp-sitemap.xml /wp-content/themes/a/style.css?ver=1 /wp-includes/js/a.js
			/wp-admin/admin-ajax.php?action=more /wp-json/wp/v2/posts?orderby=date /wp-cron.php?doing_wp_cron=1`,
		disallowed: `/?s=loom /page/2/?s=loom /?post_type=product&s=loom /search/loom/ /loom/?replytocom=1 /wp-login.php?redirect_to=a /wp-admin/
			/shop/?orderby=price /shop/?filter_color=red /shop/?add-to-cart=1 /shop/?max_price=5 /shop/?rating_filter=5
			/wp-json/wp/v2/posts?search=loom`,
	},
	"single-page-app": {
		allowed:    `/ /articles/1 /assets/app.js /callback?code=1 /api/articles /api/articles/1`,
		disallowed: `/search /search?q=loom /search/?q=loom /account /account/orders /api/articles/?sort=date /api/search?q=loom /api/articles?page=2&sort=date`,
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

// An application ignores a parameter that it does not know, so a scraper can add any.
func TestNoAddedParameterOpensACostlyPath(t *testing.T) {
	for name, paths := range recipes {
		text, err := os.ReadFile(example(name + "/robots.txt"))
		testkit.Must(t, err)
		file := robotstxt.Parse(text)
		for path := range strings.FieldsSeq(paths.disallowed) {
			separator := "?"
			if strings.Contains(path, "?") {
				separator = "&"
			}
			for allowed := range strings.FieldsSeq(paths.allowed) {
				if url := path + separator + "x=" + allowed; file.Allowed("Googlebot", url) {
					t.Errorf("%s allows %s", name, url)
					break
				}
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
