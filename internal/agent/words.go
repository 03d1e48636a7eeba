package agent

import (
	"slices"
	"strings"
)

// tokenClass sorts the names that browsers share, and that so identify nobody.
type tokenClass uint8

const (
	ownName  tokenClass = iota
	filler              // says nothing: "Mozilla", "Version"
	engine              // a browser or its engine
	platform            // a system or a processor
)

func tokenClassOf(key string) tokenClass {
	switch key {
	case "mozilla", "version", "mobile":
		return filler
	case "applewebkit", "webkit", "khtml", "gecko", "goanna", "presto", "trident", "servo", "netfront",
		"chrome", "chromium", "crios", "safari", "firefox", "fxios", "msie", "iemobile", "electron",
		"edge", "edg", "edga", "edgios", "opera", "opr", "ucweb", "konqueror", "ladybird", "icab", "omniweb",
		"lynx", "links", "elinks", "w3m", "emacs", "emacs-w3m", "edbrowse", "dillo", "netsurf", "netpositive",
		"ibrowse", "hbbtv", "obigo", "teleca":
		return engine
	case "windows", "windows nt", "win32", "win64", "wow64", "x64", "x86_64", "x11", "linux", "ubuntu", "cros",
		"macintosh", "macos", "mac os x", "darwin", "iphone", "ipad", "ipod", "ios", "android", "u",
		"freebsd", "openbsd", "netbsd", "amigaos", "haiku", "harmonyos", "openharmony", "tizen", "webos", "web0s",
		"playstation", "nintendo", "xbox", "smart-tv", "smarttv", "profile", "configuration":
		return platform
	}
	return ownName
}

func isBrowserToken(word string) bool {
	class := tokenClassOf(word)
	return class == filler || class == engine
}

// hint is a set of words by which an unknown client shows its kind.
type hint struct {
	kind  Kind
	words []string
}

// hints are tried in order, and the first with a word in the text decides.
type hints []hint

var (
	// botWords are those that no browser or phone uses of itself.
	botWords = []string{
		"bot", "crawl", "spider", "scraper", "headless",
		"uptime", "monitor", "synthetic", "webhook", "healthcheck", "linkcheck", "checker", "validator",
	}

	// crawlerWords outweigh every other hint.
	crawlerWords = []string{"crawl", "spider", "scraper"}

	// mentionWords come before another client's name.
	mentionWords = []string{"like", "unlike", "not", "following", "emulating"}

	// contactLabels, before an address, show that it is the sender's own.
	contactLabels = []string{"contact", "info", "about", "abuse", "see"}

	// strongHints say what a client is for. The kinds that are let through come
	// before "bot", so that an UptimeBot or a FeedBot is not refused.
	strongHints = hints{
		{Service, []string{"uptime", "downtime", "monitor", "synthetic", "health", "status", "check", "valid", "verif"}},
		{Service, []string{"hook", "callback", "webmention", "pingback", "dependency", "dependencies"}},
		{Preview, []string{"preview", "unfurl", "embed", "opengraph", "thumbnail", "screenshot", "favicon"}},
		{Preview, []string{"activitypub", "fediverse"}},
		{Preview, []string{"irc", "xmpp", "title", "richlink", "expander", "unshorten"}},
		{Preview, []string{"citation", "bibliograph", "bookmark", "read-later", "read later", "readlater", "read-it-later"}},
		{Feed, []string{"feed", "rss", "podcast", "podcatch"}},
		{Script, []string{"headless"}},
		{Crawler, []string{"bot"}},
	}

	// contactHints judge a client that would be a crawler only for giving its address.
	contactHints = hints{
		{Crawler, []string{"scraping"}},
		{Service, []string{"cron", "ping", "proxy", "cdn", "alert"}},
		{Feed, []string{"reader", "subscriber"}},
		{Crawler, []string{"index", "harvest", "scan", "search"}},
	}

	// weakHints could be part of an app's name too, so they come last, and
	// count only where the header names no system for an app to run on.
	weakHints = hints{
		{Tool, []string{"download", "webdav", "caldav", "torrent"}},
		{Crawler, []string{"fetch", "scan", "scrap", "index", "archiv", "harvest", "extract", "survey", "search", "discover", "nutch", "finder"}},
		{SEO, []string{"seo", "backlink"}},
		{Script, []string{"http", "python", "java", "php", "perl", "ruby", "node.js", "urllib", "libwww", "request", "puppeteer"}},
		{Preview, []string{"link", "url", "metadata", "image"}},
		{Service, []string{
			"agent", "service", "server", "cloud", "api", "proxy", "cache", "cdn", "ping", "probe", "watch", "test",
			"notif", "cron", "analy", "audit", "inspect", "secur", "site", "domain", "connect", "integration", "google",
			"track", "report", "resolver", "parser", "metric", "marketing", "cert", "ssl", "dns",
		}},
	}
)

// kindIn returns the kind that text, in lower case, hints at.
func (hs hints) kindIn(text string) (Kind, bool) {
	for _, h := range hs {
		if hasAny(text, h.words) {
			return h.kind, true
		}
	}
	return 0, false
}

func hasAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return hasWord(text, word) })
}

// hasWord reports whether text has the word, alone or in a compound.
func hasWord(text, word string) bool {
	for from := 0; ; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		start := from + i
		from = start + len(word)
		if countsAt(text[:start], word, text[from:]) {
			return true
		}
	}
}

// countsAt is for the few words that are part of too many others to count everywhere.
func countsAt(before, word, after string) bool {
	switch word {
	case "bot": // it must end a word, and one that is not the phone maker Cubot
		endsWord := after == "" || !isLetter(after[0])
		return endsWord && !strings.HasSuffix(before, "cu")
	case "ping": // not "shopping" or "mapping"
		return !strings.HasSuffix(before, "p")
	case "irc": // it must start a word: not "circle"
		return before == "" || !isLetter(before[len(before)-1])
	}
	return true
}

// hasDomain reports whether text, in lower case, has a word like "example.com".
func hasDomain(text string) bool {
	return slices.ContainsFunc(strings.Fields(text), func(word string) bool { return isTopLevelDomain(lastLabel(word)) })
}

func isTopLevelDomain(label string) bool {
	isCountry := len(label) == 2 && isLetter(label[0]) && isLetter(label[1])
	return isCountry || slices.Contains([]string{"com", "net", "org", "info", "app", "dev"}, label)
}
