package engine

import (
	"path"
	"slices"
	"strings"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// This file holds the signs that a request is a program's call, and not a crawl.

// isCall holds for the signs of a call that may be answered with a page.
func (r *Request) isCall() bool {
	return r.hasCredentials() || r.isWebSocket() || r.isGoGet() || r.readsPackageIndex() || r.Client.OpensLinks
}

// looksLikeCall holds for the signs of a call that is never answered with a page.
func (r *Request) looksLikeCall() bool {
	if r.onlyCrawls() {
		return false
	}
	return r.acceptsData() || r.followsProtocol() || r.fetchesEpisode()
}

// plainPath returns the path in lower case, or "" if it has "..", which may lead anywhere.
func (r *Request) plainPath() string {
	asked := strings.ToLower(urlpath.Normal(urlpath.Path(r.Target)))
	if strings.Contains(asked, "..") {
		return ""
	}
	return asked
}

func (r *Request) rawQuery() string {
	_, query, _ := strings.Cut(r.Target, "?")
	return query
}

// isGoGet holds when the go command looks up an import path, which a page's meta tag answers.
func (r *Request) isGoGet() bool {
	return r.Client.Name == "Go-http-client" && r.rawQuery() == "go-get=1"
}

// readsPackageIndex holds when a package tool asks for a list of files, which is HTML: a folder, a static page,
// or a project in a Python index. A tool that we do not know shows the last of these by its Accept.
func (r *Request) readsPackageIndex() bool {
	isKnownTool := r.Client.ReadsIndexes
	if !isKnownTool && !strings.HasPrefix(r.header("Accept"), "application/vnd.pypi.simple.") {
		return false
	}
	asked := r.plainPath()
	isProject := strings.HasSuffix(path.Dir(strings.TrimSuffix(asked, "/")), "simple")
	isList := strings.HasSuffix(asked, "/") || strings.HasSuffix(asked, ".html")
	return r.rawQuery() == "" && (isProject || (isKnownTool && isList))
}

// fetchesEpisode holds for a podcast app, which is taken for a crawler if it gives a contact address.
func (r *Request) fetchesEpisode() bool {
	return r.Client.MayBeScript && (slices.Contains(mediaExtensions, path.Ext(r.plainPath())) || r.acceptsMedia())
}

// namesFile reports whether the target looks like a download, a feed or a calendar.
// Download managers and feed readers under a browser's name show no other sign.
func (r *Request) namesFile() bool {
	asked, query := r.plainPath(), strings.ToLower(r.rawQuery())
	extension := path.Ext(asked)
	isFeed := func(word string) bool {
		return extension == "."+word || strings.Contains(asked+"/", "/"+word+"/") || strings.Contains(query, "="+word)
	}
	return slices.Contains(downloadExtensions, extension) || slices.Contains(mediaExtensions, extension) ||
		slices.ContainsFunc(feedWords, isFeed) || r.followsProtocol()
}

var (
	feedWords = []string{"feed", "feeds", "rss", "rss2", "atom", "xml", "ics", "ical"}

	downloadExtensions = []string{
		".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".iso", ".img", ".bin",
		".dmg", ".pkg", ".exe", ".msi", ".deb", ".rpm", ".apk", ".appimage", ".jar", ".pdf", ".epub",
	}

	mediaExtensions = []string{
		".aac", ".flac", ".m4a", ".m4b", ".mp3", ".oga", ".ogg", ".opus", ".wav",
		".m4v", ".mkv", ".mov", ".mp4", ".ogv", ".webm", ".m3u8", ".m4s",
	}
)

var healthPaths = []string{
	"/health", "/healthz", "/healthy", "/healthcheck", "/health-check", "/health_check", "/_health", "/ht", "/heartbeat",
	"/live", "/livez", "/liveness", "/alive", "/ready", "/readyz", "/readiness", "/ping", "/up",
	"/health/live", "/health/ready", "/actuator/health", "/status.php", "/health.php", "/health.html", "/healthcheck.html",
}

// isHealthCheck holds for a health path at the root, with no query. Some frameworks answer it
// with HTML, and a refusal would have a load balancer take the whole site down.
func (r *Request) isHealthCheck() bool {
	if r.onlyCrawls() || !r.isRead() {
		return false
	}
	asked := strings.TrimSuffix(r.Target, "/")
	for _, known := range healthPaths {
		if len(asked) == len(known) && strings.EqualFold(asked, known) {
			return true
		}
	}
	return false
}

// protocolPaths are where a protocol, and not a link, sends a program. They may lie under
// any prefix. One that ends in a slash is a folder, and any other is the end of the path.
var protocolPaths = append([]string{
	// Key sets
	"/jwks", "/jwks.json", "/jwks_uri", "/jwk", "/oauth/keys", "/oauth2/keys", "/oidc/keys", "/dex/keys", "/v1/keys", "/v2/keys",
	"/v2.0/keys", "/discovery/keys", "/token_keys", "/openid-connect/certs", "/oauth/certs", "/oauth2/certs", "/v3/certs", "/access/certs",
	// Sign-in metadata
	"/.well-known/", "/saml/metadata", "/saml2/metadata", "/saml/descriptor", "/metadata.xml", "/metadata.php",
	"/federationmetadata.xml", "/idp/shibboleth", "/shibboleth.sso/metadata", "/client-metadata.json",
	// oEmbed, and a fediverse server's description of itself
	"/oembed", "/oembed.json", "/oembed.xml", "/oembed/", "/nodeinfo/",
	// Go's module proxy
	"/@v/", "/@latest", "/sumdb/",
	// Health checks
	"/actuator/health/",
}, healthPaths...)

// oaiVerbs are the requests of OAI-PMH, by which libraries exchange their catalogues. Its path is not fixed.
var oaiVerbs = []string{"Identify", "ListMetadataFormats", "ListSets", "ListIdentifiers", "ListRecords", "GetRecord"}

func (r *Request) followsProtocol() bool {
	for parameter := range strings.SplitSeq(r.rawQuery(), "&") {
		if verb, ok := strings.CutPrefix(parameter, "verb="); ok && slices.Contains(oaiVerbs, verb) {
			return true
		}
	}
	asked := r.plainPath()
	return slices.ContainsFunc(protocolPaths, func(known string) bool {
		if strings.HasSuffix(known, "/") {
			return strings.Contains(asked, known)
		}
		return strings.HasSuffix(strings.TrimSuffix(asked, "/"), known)
	})
}
