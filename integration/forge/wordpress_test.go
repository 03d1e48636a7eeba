//go:build linux

package forge_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// wordPressConfig sends WordPress's own requests through the tunnel, once there is one, and nowhere else.
// Its cron has no job but to publish posts, so that nothing runs in the background unasked.
const wordPressConfig = `<?php
define('DB_HOST', '%s');
define('DB_NAME', 'blog');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('WP_HOME', '` + site + `');
define('WP_SITEURL', WP_HOME);
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
if (file_exists(__DIR__ . '/../tunnel.php')) {
	require __DIR__ . '/../tunnel.php';
} else {
	$wp_filter['pre_http_request'][10][] = ['accepted_args' => 0, 'function' => fn() => new WP_Error('offline')];
}
$wp_filter['pre_schedule_event'][10][] = ['accepted_args' => 2, 'function' => fn($_, $event) => $event->hook == 'publish_future_post' ? null : false];
function wp_mail() { return true; }
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
`

const wordPressInstaller = `<?php
define('WP_INSTALLING', true);
require 'www/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Looms', '` + user + `', 'ada@example.com', true, '', '` + password + `');
`

// wordPressContent takes the permalink structure and the number of posts. Each post has tags, a category and comments.
const wordPressContent = `<?php
require 'www/wp-load.php';
$wp_rewrite->set_permalink_structure($argv[1]);
create_initial_taxonomies();
update_option('posts_per_page', 3);
wp_set_current_user(1);
$category = wp_insert_term('Looms', 'category')['term_id'];
for ($i = 1; $i <= $argv[2]; $i++) {
	$post = wp_insert_post([
		'import_id' => 100 + $i, 'post_title' => "Loom $i", 'post_content' => '` + notes + ` <a href="/?page_id=100">More</a>', 'post_status' => 'publish',
		'post_date' => '2026-0' . (1 + $i % 3) . '-15 12:00:00', 'tags_input' => ['wool', 'C++', "size $i"], 'post_category' => [$category],
	]);
	for ($j = 1; $j <= 10; $j++) {
		wp_insert_comment(['comment_post_ID' => $post, 'comment_content' => "Reply $j", 'comment_author' => 'Charles']);
	}
}
wp_insert_post(['import_id' => 100, 'post_type' => 'page', 'post_title' => 'Search', 'post_content' => 'How we search.', 'post_status' => 'publish']);
flush_rewrite_rules(false);
`

const (
	prettyPermalinks = "/%year%/%monthnum%/%postname%/"
	plainPermalinks  = ""

	wordPressPosts = 12 // the first is /2026/02/loom-1/ or /?p=101
)

// startDatabase starts MariaDB with an empty database "blog", and returns its address.
func startDatabase(t *testing.T) string {
	t.Helper()
	h, port := newHome(t), testkit.FreePort(t)
	h.run(t, "mkdir", "-p", "data/blog")
	database := h.serve(t, port, testkit.Program(t, "mariadbd", "/usr/sbin/mariadbd"), "--no-defaults", "--user=root", "--skip-grant-tables",
		"--datadir="+h.path("data"), "--socket=socket", "--bind-address=127.0.0.1", "--port="+port,
		"--skip-name-resolve", "--skip-innodb", "--default-storage-engine=MyISAM")
	database.lineWith(t, "ready for connections")
	return database.address
}

// startWordPress installs Debian's WordPress, with some posts and an administrator who has the tests' name and password.
func startWordPress(t *testing.T, permalinks string) phpSite {
	t.Helper()
	needPackage(t, "/usr/share/wordpress/wp-content/themes/twentytwentyone")
	h := newHome(t)
	h.run(t, "cp", "--recursive", "--dereference", "/usr/share/wordpress", "www")
	h.write(t, "www/wp-config.php", fmt.Sprintf(wordPressConfig, startDatabase(t)))
	h.run(t, "php", h.write(t, "install.php", wordPressInstaller))
	h.run(t, "php", h.write(t, "content.php", wordPressContent), permalinks, fmt.Sprint(wordPressPosts))
	root := h.path("www")
	return phpSite{h, root, recipe(t, "wordpress", "blog.example.com", "/var/www/wordpress", root, startPHP(t, h))}
}

// callItselfThrough lets WordPress reach its own site, as its cron and Site Health do.
// It gets a long time-out, so that the machine's speed decides nothing.
func (s phpSite) callItselfThrough(t *testing.T, f *front) {
	t.Helper()
	tunnel, err := url.Parse(f.tunnel)
	testkit.Must(t, err)
	s.write(t, "tunnel.php", fmt.Sprintf(`<?php
define('WP_PROXY_HOST', '%s');
define('WP_PROXY_PORT', '%s');
$wp_filter['pre_http_send_through_proxy'][10][] = ['accepted_args' => 0, 'function' => fn() => true];
$wp_filter['http_request_args'][10][] = ['accepted_args' => 1, 'function' => fn($args) => ['timeout' => 60] + $args];
`, tunnel.Hostname(), tunnel.Port()))
}

func TestTheRecipeBeforeWordPress(t *testing.T) {
	testkit.Slow(t)
	blog := startWordPress(t, prettyPermalinks)
	f := alone(t, nil, blog.caddyfile)
	const crawler = "User-Agent: " + googlebot

	t.Run("robots.txt has WordPress's lines and the preset's", func(t *testing.T) {
		f.get(t, "/robots.txt", crawler).want(t, http.StatusOK, "Sitemap: "+site+"/wp-sitemap.xml", "Disallow: /*?s=")
	})

	t.Run("a search engine gets the content", func(t *testing.T) {
		for _, page := range []string{"/", "/2026/02/loom-1/", "/tag/wool/", "/feed/", "/wp-json/wp/v2/posts?orderby=date", "/?rest_route=/wp/v2/posts"} {
			f.get(t, page, crawler).want(t, http.StatusOK, notes)
		}
		f.get(t, "/wp-sitemap.xml", crawler).want(t, http.StatusOK, "<sitemapindex")
		wantAssets(t, f, f.get(t, "/2026/02/loom-1/", crawler).body, crawler)
	})

	t.Run("costly pages are refused", func(t *testing.T) {
		wantRefused(t, f, blog.caddyfile, `/?s=loom /search/loom/ /tag/wool+size-1/ /tag/wool,size-1/ /?tag=wool,size-1
			/?rest_route=/wp/v2/posts&search=x /wp-json/wp/v2/posts?search=x /2026/02/loom-1/?replytocom=2 /wp-login.php`)
	})

	t.Run("public files are served", func(t *testing.T) {
		wantPublic(t, f, blog.root, `/wp-content/uploads/2026/12/photo.JPG /wp-content/uploads/2026/12/prices.xlsx /wp-content/uploads/2026/12/a.zip
			/wp-content/uploads/sites/2/2026/12/a.png /wp-content/uploads/woocommerce-placeholder.png /wp-content/uploads/fonts/a.ttf
			/wp-content/uploads/elementor/css/post-1.css /wp-content/cache/min/a.js /wp-content/themes/a/a.woff2 /wp-content/plugins/a/a.svg
			/favicon.ico /ads.txt /google1a2b.html /.well-known/security.txt`)
	})

	t.Run("private files are not", func(t *testing.T) {
		wantPrivate(t, f, blog.root, `/wp-content/uploads/woocommerce_uploads/2026/12/paid.pdf /wp-content/uploads/woocommerce_uploads/paid.jpg
			/wp-content/uploads/woocommerce_uploads/2026/12/paid.woff2 /wp-content/uploads/edd/2026/12/paid.js /wp-content/uploads/wc-logs/a.log
			/wp-content/uploads/gravity_forms/1/passport.png /wp-content/uploads/dump.sql /wp-content/uploads/backup.zip /wp-content/debug.log
			/wp-content/updraft/backup.zip /wp-content/uploads/2026/12/.htaccess /wp-content/uploads/2026/12/a.php /wp-content/uploads/2026/12/a.PHP
			/wp-content/plugins/a/a.php /wp-content/plugins/a/composer.json /wp-content/themes/a/.git/a.js /wp-admin/error_log
			/.env /.git/config /wp-config.php.bak /wp-config.php~ /.wp-config.php.swp /backup.sql /adminer.php /old/index.php`)
	})

	t.Run("an administrator signs in and edits", func(t *testing.T) {
		session := signInToWordPress(t, f)
		f.get(t, "/wp-admin/", session...).want(t, http.StatusOK, "Dashboard")
		editor := f.get(t, "/wp-admin/post-new.php", session...)
		editor.want(t, http.StatusOK, "block-editor")
		wantAssets(t, f, editor.body, "User-Agent: curl/8.0")
	})

	t.Run("WordPress calls itself", func(t *testing.T) { wordPressCallsItself(t, blog, f) })
	t.Run("WordPress calls itself with one place", func(t *testing.T) {
		wordPressCallsItself(t, blog, alone(t, nil, strings.Replace(blog.caddyfile, "\tcapacity\n", "\tcapacity 1\n", 1)))
	})
}

// overduePost takes a title. It schedules a post, and then lets its time be past.
const overduePost = `<?php
define('DISABLE_WP_CRON', true);
require 'www/wp-load.php';
$post = wp_insert_post(['post_title' => $argv[1], 'post_status' => 'draft']);
$wpdb->update($wpdb->posts, ['post_status' => 'future', 'post_date_gmt' => '2020-01-01 00:00:00'], ['ID' => $post]);
wp_schedule_single_event(1, 'publish_future_post', [$post]);
delete_transient('doing_cron');
`

// A page that holds a place waits here for a second request to the same site.
func wordPressCallsItself(t *testing.T, blog phpSite, f *front) {
	t.Helper()
	session := signInToWordPress(t, f)
	blog.callItselfThrough(t, f)
	title := "On time at " + f.caddy.address
	blog.run(t, "php", blog.write(t, "overdue.php", overduePost), title)
	testkit.Eventually(t, "cron has published the post", func() bool {
		return strings.Contains(f.get(t, "/", ownLink...).body, title)
	})

	health := f.get(t, "/wp-admin/site-health.php", session...)
	health.want(t, http.StatusOK, "The REST API is available")
	nonce := f.get(t, "/wp-admin/admin-ajax.php?action=rest-nonce", session...).body
	f.get(t, "/wp-json/wp-site-health/v1/tests/loopback-requests?_wpnonce="+nonce, session...).want(t, http.StatusOK, "Your site can perform loopback requests")
}

// ownLink has the headers with which a browser follows a link within the site.
var ownLink = []string{
	"User-Agent: " + chrome, "Accept: text/html", "Accept-Language: en", "Referer: " + site + "/",
	"Sec-Fetch-Site: same-origin", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document", "Sec-Fetch-User: ?1",
}

// signInToWordPress returns the headers of the administrator's browser.
func signInToWordPress(t *testing.T, f *front) []string {
	t.Helper()
	got := send(t, f.client, http.MethodPost, site+"/wp-login.php", "log="+user+"&pwd="+password, append(ownLink, formType)...)
	got.want(t, http.StatusFound)
	return append(ownLink, got.cookies())
}

const formType = "Content-Type: application/x-www-form-urlencoded"

// cookies returns the header that sends back the answer's cookies.
func (a answer) cookies() string {
	var pairs []string
	for _, cookie := range a.header.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(cookie, ";")
		pairs = append(pairs, pair)
	}
	return "Cookie: " + strings.Join(pairs, "; ")
}
