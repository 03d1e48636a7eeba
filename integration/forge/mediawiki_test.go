//go:build linux

package forge_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const (
	mediaWikiDir = "/usr/share/mediawiki"
	uploadFolder = "3/3b" // of Loom.png, by the hash of its name
)

// mediaWikiSettings follow those of the installer. Categories are short, so that they have several pages.
const mediaWikiSettings = `
$wgArticlePath = "/wiki/$1";
$wgEnableUploads = true;
$wgUploadDirectory = "%s";
$wgUseImageMagick = false;
$wgCategoryPagingLimit = 4;
$wgPingback = false;
`

// articles are the titles in the test's wiki. Each is in the category Looms, and has three revisions.
var articles = []string{
	"Loom", "Action", "History", "Search", "Special_relativity", "Diff", "AC/DC", "Loom/Special:Offer", "Api.php", "Who?", "E=mc2", "Wärme",
}

// startMediaWiki installs Debian's MediaWiki in a language such as "de", with the articles, an upload, and more lines of LocalSettings.php.
func startMediaWiki(t *testing.T, language string, settings ...string) phpSite {
	t.Helper()
	needPackage(t, mediaWikiDir+"/index.php")
	h := newHome(t)
	h.env = append(h.env, "MW_CONFIG_FILE="+h.path("LocalSettings.php"))
	linkEach(t, mediaWikiDir+"/*.php", h.path("www/w"))
	linkEach(t, mediaWikiDir+"/resources", h.path("www/w"))
	linkEach(t, mediaWikiDir+"/skins/*", h.path("www/w/skins"))
	run := func(script string, args ...string) {
		h.run(t, "php", append([]string{mediaWikiDir + "/maintenance/" + script + ".php"}, args...)...)
	}

	run("install", "--dbtype", "sqlite", "--dbpath", h.path("data"), "--confpath", h.dir, "--server", site, "--scriptpath", "/w",
		"--lang", language, "--skins", "Vector", "--pass", password, "Looms", user)
	installed := readFile(t, h.path("LocalSettings.php"))
	h.write(t, "LocalSettings.php", installed+fmt.Sprintf(mediaWikiSettings, h.path("www/w/images"))+strings.Join(settings, "\n"))

	var picture bytes.Buffer
	testkit.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 400, 300))))
	run("importImages", filepath.Dir(h.write(t, "uploads/Loom.png", picture.String())))
	run("importDump", h.write(t, "dump.xml", wikiDump()))
	run("runJobs")
	root := h.path("www")
	return phpSite{h, root, recipe(t, "mediawiki", "wiki.example.com", "/var/www/wiki", root, startPHP(t, h))}
}

// linkEach links to what a pattern matches from a new folder, so that a test can add files beside it.
func linkEach(t *testing.T, pattern, dir string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(dir, 0o755))
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		testkit.Must(t, os.Symlink(path, filepath.Join(dir, filepath.Base(path))))
	}
}

// wikiDump has a main page that links to the category only, so a crawler must turn the category's pages.
func wikiDump() string {
	var dump strings.Builder
	page := func(title, text string) {
		fmt.Fprintf(&dump, "<page><title>%s</title>", title)
		for i := range 3 {
			fmt.Fprintf(&dump, "<revision><timestamp>2100-01-0%dT12:00:00Z</timestamp><contributor><username>Ada</username></contributor>"+
				"<text>%s Edition %[1]d.</text></revision>", i+1, text)
		}
		dump.WriteString("</page>")
	}
	page("Main Page", "[[:Category:Looms]] [[File:Loom.png|thumb]]")
	page("Category:Looms", "All looms.")
	for _, title := range articles {
		page(title, notes+" [[Category:Looms]]")
	}
	return `<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">` + dump.String() + "</mediawiki>"
}

var uploadLink = regexp.MustCompile(`/w/images/[^" ]+\.png`)

const privateWikiFiles = `/w/images/deleted/a/b/c/abc.png /w/images/temp/a/ab/Draft.png /w/images/dump.sql /w/LocalSettings.php.bak /w/cache/l10n.cdb
	/w/mw-config/index.php /w/maintenance/eval.php /w/skins/Ours/skin.php /w/skins/Ours/.git/a.js /w/extensions/Ours/composer.json /.env /.git/config`

func TestTheRecipeBeforeMediaWiki(t *testing.T) {
	testkit.Slow(t)
	wiki := startMediaWiki(t, "en", `if (file_exists(__DIR__ . "/private")) { $wgGroupPermissions["*"]["read"] = false; }`)
	f := alone(t, nil, wiki.caddyfile)
	const crawler = "User-Agent: " + googlebot
	mainPage := f.get(t, "/wiki/Main_Page", crawler).body
	uploads := uploadLink.FindAllString(mainPage+f.get(t, "/wiki/File:Loom.png", crawler).body, -1)
	wantText(t, strings.Join(uploads, " "), "/w/images/thumb/", "/w/images/"+uploadFolder+"/Loom.png")

	t.Run("a search engine gets the content", func(t *testing.T) {
		f.get(t, "/robots.txt", crawler).want(t, http.StatusOK, "Disallow: /*?*oldid=")
		for _, title := range articles {
			f.get(t, "/wiki/"+url.PathEscape(title), crawler).want(t, http.StatusOK, notes)
		}
		wantAssets(t, f, mainPage, crawler)
	})

	t.Run("costly pages are refused", func(t *testing.T) {
		wantRefused(t, f, wiki.caddyfile, `/w/index.php?title=Loom&action=history /wiki/Loom?diff=prev /w/index.php?oldid=1 /w/index.php?search=engine
			/wiki/Special:RecentChanges /w/index.php/Special:Log /w/api.php?action=query /w/rest.php/v1/page/Loom/history`)
	})

	t.Run("public files are served", func(t *testing.T) {
		wantPublic(t, f, wiki.root, `/w/skins/Ours/a.jpeg /w/skins/Ours/a.ttf /w/skins/Ours/a.ico /w/skins/Ours/a.webp /w/extensions/Ours/a.js /favicon.ico`)
	})

	t.Run("private files are not", func(t *testing.T) { wantPrivate(t, f, wiki.root, privateWikiFiles) })

	t.Run("the faster way for a public wiki", func(t *testing.T) {
		twoLines := regexp.MustCompile(`rewrite \* /w/img_auth.php\n.*`)
		faster := alone(t, nil, twoLines.ReplaceAllString(wiki.caddyfile, "file_server"))
		wantPublic(t, faster, wiki.root, "/w/images/a/ab/Unknown.png")
		wantPrivate(t, faster, wiki.root, privateWikiFiles)
	})

	t.Run("a private wiki gives its uploads to its members only", func(t *testing.T) {
		wiki.write(t, "private", "")
		member := signInToMediaWiki(t, f)
		for _, path := range append(uploads, "/w/img_auth.php/"+uploadFolder+"/Loom.png", "/w/thumb.php?f=Loom.png&width=100") {
			f.get(t, path).want(t, http.StatusForbidden)
			f.get(t, path, member).want(t, http.StatusOK, "PNG")
		}
	})
}

// signInToMediaWiki signs in as a wiki's own bot does, and returns the Cookie header.
func signInToMediaWiki(t *testing.T, f *front) string {
	t.Helper()
	asked := f.get(t, "/w/api.php?action=query&meta=tokens&type=login&format=json")
	token := regexp.MustCompile(`[0-9a-f]{32,}`).FindString(asked.body) + `+\`
	form := url.Values{"action": {"login"}, "format": {"json"}, "lgname": {user}, "lgpassword": {password}, "lgtoken": {token}}
	got := send(t, f.client, http.MethodPost, site+"/w/api.php", form.Encode(), formType, asked.cookies())
	got.want(t, http.StatusOK, "Success")
	return got.cookies()
}
