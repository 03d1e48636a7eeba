//go:build linux

package forge_test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// fileText shows its mark both when it is served and when it is run as PHP.
const (
	fileMark = "the content of a file"
	fileText = "<?php echo '" + fileMark + "';"
)

// wantPublic makes a file for each path, and wants it served as it is.
func wantPublic(t *testing.T, f *front, root, paths string) {
	t.Helper()
	for path := range strings.FieldsSeq(paths) {
		home{dir: root}.write(t, path, fileText)
		if got := f.get(t, path); got.body != fileText {
			t.Errorf("%s: status %d: %.200s", path, got.status, got.body)
		}
	}
}

// wantPrivate makes a file for each path, and wants it neither served nor run, however the path is spelled.
func wantPrivate(t *testing.T, f *front, root, paths string) {
	t.Helper()
	for path := range strings.FieldsSeq(paths) {
		home{dir: root}.write(t, path, fileText)
		for _, spelling := range []string{path, "/" + path, path + "/", path + "/a.css", path + "/../../index.php", "/.well-known/..%2f" + path} {
			if got := f.get(t, spelling); strings.Contains(got.body, fileMark) {
				t.Errorf("%s is published", spelling)
			}
		}
	}
}

var assetLink = regexp.MustCompile(`(?:src|href)=['"](?:` + site + `)?(/[^/'"][^'"]*(?:\.css|\.js|\.png|\.svg|/load\.php|/load-\w+\.php)(?:\?[^'"]*)?)['"]`)

// wantAssets wants a client to get the styles, scripts and pictures of a page.
func wantAssets(t *testing.T, f *front, page, userAgent string) {
	t.Helper()
	links := assetLink.FindAllStringSubmatch(page, -1)
	if len(links) < 3 {
		t.Errorf("the page has only %q", links)
	}
	for _, link := range links {
		if got := f.get(t, html.UnescapeString(link[1]), userAgent); got.status != http.StatusOK {
			t.Errorf("%s: status %d", link[1], got.status)
		}
	}
}

// wantRefused wants a bot refused at each page. Each must be a real page, or the rule for it would prove nothing.
func wantRefused(t *testing.T, f *front, caddyfile, pages string) {
	t.Helper()
	unprotected := alone(t, nil, optionsBlock.ReplaceAllString(caddyfile, ""))
	for page := range strings.FieldsSeq(pages) {
		if got := unprotected.get(t, page); got.status >= http.StatusBadRequest {
			t.Errorf("%s: the application itself answers %d", page, got.status)
		}
		if got := f.get(t, page, "User-Agent: "+gptBot); got.status != http.StatusForbidden {
			t.Errorf("%s: GPTBot gets %d", page, got.status)
		}
	}
}

func TestTheRecipeForASinglePageApp(t *testing.T) {
	testkit.Slow(t)
	app := newHome(t)
	const page = "<title>App</title>"
	app.write(t, "index.html", page)
	f := alone(t, nil, committed(t, "single-page-app/Caddyfile", "app.example.com", host, "root /var/www/app", "root "+app.dir))

	for _, view := range []string{"/", "/articles/1", "/articles/vue.js"} {
		f.get(t, view).want(t, http.StatusOK, page)
	}
	wantPublic(t, f, app.dir, `/assets/app.js /assets/app.css /assets/a.woff2 /locales/de.json /favicon.ico /sitemap.xml /.well-known/assetlinks.json`)
	wantPrivate(t, f, app.dir, `/.env /.git/config /.vscode/sftp.json /assets/app.js.map /index.html.bak /backup.zip`)
}
