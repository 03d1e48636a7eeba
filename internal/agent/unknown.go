package agent

import (
	"slices"
	"strings"

	"github.com/mileusna/useragent"
)

// maxNames is how many of an unknown client's names are kept.
const maxNames = 4

// unknownClient judges a client that is not in the catalog, though a library that it uses may be.
func (cl *claim) unknownClient() *Client {
	library := cl.firstRow(func(r *row) bool { return r.library })
	if cl.browser && library == nil && !cl.admitsBeingBot() {
		return browser
	}
	kind, found := cl.statedKind(library)
	contactOnly := !found && cl.contact != ""
	switch {
	case contactOnly:
		kind = Crawler
	case !found:
		kind = cl.guessedKind()
	}
	if program := cl.knownProgram(); kind == Crawler && program != nil {
		kind, contactOnly = program.Kind, false
	}
	if kind == Browser {
		return browser
	}

	mayBeScript := contactOnly || (kind == Crawler && cl.isScriptCalledBot(library))
	names := cl.names()
	if len(names) == 0 {
		return &Client{Name: shownName(shorten(page(cl.contact))), Kind: kind, MayBeScript: mayBeScript}
	}
	if library != nil && kind == library.Kind && containsFold(library.Names, names[0]) {
		return &library.Client
	}
	return &Client{Name: shownName(names[0]), Kind: kind, Names: names, MayBeScript: mayBeScript}
}

// isScriptCalledBot holds for a name such as "FooBot/1.0 (https://foo.example)", which wikis ask of their scripts.
func (cl *claim) isScriptCalledBot(library *row) bool {
	return cl.contact != "" && !cl.saysItCrawls() && (library == nil || library.Kind != Crawler)
}

// saysItCrawls reports whether the header has a crawler's marks, of which the word "bot" is not one.
func (cl *claim) saysItCrawls() bool {
	return hasAny(lower(cl.text), crawlerWords) || cl.hasOwn(cl.extendsBotName) || strings.HasPrefix(cl.contact, "+") || cl.saysCompatible()
}

// knownProgram returns the wiki library, tool or service that the header names, or nil.
// What its owner writes before that name, such as "docs-bot", does not make it a crawler.
func (cl *claim) knownProgram() *row {
	return cl.firstRow(func(r *row) bool {
		isProgram := !r.library && (r.Kind == Tool || r.Kind == Service)
		return r.wiki || (isProgram && !cl.saysItCrawls())
	})
}

// firstRow returns the first known client in the header that matches, or nil.
func (cl *claim) firstRow(match func(*row) bool) *row {
	for i := range cl.products {
		if r := cl.products[i].row; r != nil && match(r) {
			return r
		}
	}
	return nil
}

// admitsBeingBot reports whether a header that looks like a browser's also says that it is not one.
func (cl *claim) admitsBeingBot() bool {
	return cl.hasBotContact() || cl.hasOwn(cl.saysBot)
}

// hasBotContact reports whether the header gives an address as robots do. An app around
// a web view may give one too, but the plus is the mark of a robot.
func (cl *claim) hasBotContact() bool {
	if cl.webView {
		return strings.HasPrefix(cl.contact, "+")
	}
	return cl.contact != ""
}

// statedKind returns the kind that an unknown client's header shows, from the strongest sign to the weakest.
func (cl *claim) statedKind(library *row) (kind Kind, found bool) {
	isApp := cl.native && !cl.saysCompatible()
	if isApp && cl.contact == "" {
		return App, true
	}
	description := cl.description()
	if hasAny(description, crawlerWords) || cl.hasOwn(cl.extendsBotName) {
		return Crawler, true
	}
	if kind, found := cl.imitatedKind(); found {
		return kind, true
	}
	if kind, found := strongHints.kindIn(description); found {
		return kind, true
	}
	if library != nil && cl.takesKindOf(library) {
		return library.Kind, true
	}
	if isApp {
		return App, true
	}
	if cl.contact == "" {
		return 0, false
	}
	if hasAny(cl.contact, crawlerWords) {
		return Crawler, true
	}
	if kind, found := strongHints.kindIn(cl.contact); found {
		return kind, true
	}
	return contactHints.kindIn(description)
}

func (cl *claim) saysCompatible() bool {
	return cl.hasOwn(func(p *product) bool { return p.compatible })
}

// extendsBotName reports whether p is a known bot's name with more words
// after it, as in "GPTBot-Preview". Those words must not get it a better kind.
func (cl *claim) extendsBotName(p *product) bool {
	end := strings.IndexAny(p.key, " -_")
	if end < 0 || p.model {
		return false
	}
	r := cl.catalog.byName[p.key[:end]]
	return r != nil && r.hasBotName() && !r.library
}

// imitatedKind returns the kind of a previewer or a feed reader that the client
// mentions. A fork or a stand-in does that to be served alike: "Foo/1.0 (like Mastodon)".
func (cl *claim) imitatedKind() (kind Kind, found bool) {
	for i := range cl.products {
		p := &cl.products[i]
		if !p.mention {
			continue
		}
		r := cl.catalog.lookup(p)
		if r != nil && r.Kind.fetchesOnRequest() {
			return r.Kind, true
		}
	}
	return 0, false
}

// takesKindOf reports whether a library tells what the client is for. Anything may be
// built on curl or okhttp, so those count only for a client that gives no address.
func (cl *claim) takesKindOf(library *row) bool {
	return cl.contact == "" || library.Kind.Crawls() || library.Kind.fetchesOnRequest()
}

// guessedKind returns the kind of a client that gives no address and does not say what it is for.
func (cl *claim) guessedKind() Kind {
	// With an older Mozilla, desktop programs wrote "compatible" too.
	if cl.saysCompatible() && !cl.platform && strings.HasPrefix(cl.text, "Mozilla/5") {
		return Crawler
	}
	parsed := useragent.Parse(cl.text)
	if cl.platform || parsed.OS != "" {
		couldBeBrowser := parsed.Mobile || parsed.Tablet || len(cl.names()) == 0
		if couldBeBrowser && strings.HasPrefix(cl.text, "Mozilla/") {
			return Browser
		}
		return App
	}
	description := cl.description()
	if kind, found := weakHints.kindIn(description); found {
		return kind
	}
	switch {
	case parsed.Bot:
		return Crawler
	case hasDomain(description): // a web site that calls another
		return Service
	}
	return App
}

func (cl *claim) hasOwn(match func(*product) bool) bool {
	for i := range cl.products {
		p := &cl.products[i]
		if p.own() && match(p) {
			return true
		}
	}
	return false
}

// description joins the words in which the client speaks of itself.
func (cl *claim) description() string {
	var b strings.Builder
	b.Grow(len(cl.text))
	for i := range cl.products {
		p := &cl.products[i]
		if p.own() && !p.model && p.row == nil {
			b.WriteString(p.key)
			b.WriteByte(' ')
			b.WriteString(p.variant)
			b.WriteByte(' ')
		}
	}
	return b.String()
}

// names returns the client's own product names, with the one that it goes by first.
func (cl *claim) names() []string {
	var names []string
	chosen := false
	for i := range cl.products {
		p := &cl.products[i]
		if !p.own() || p.model {
			continue
		}
		standsOut := p.compatible || cl.saysBot(p)
		goesBy := standsOut && !chosen
		// A remark is a name only if there is nothing better.
		onlyChoice := goesBy && len(names) == 0
		if p.isRemark() && !p.compatible && !onlyChoice {
			continue
		}
		name := shorten(p.name)
		switch {
		case containsFold(names, name):
		case goesBy:
			names, chosen = slices.Insert(names, 0, name), true
		case len(names) < maxNames:
			names = append(names, name)
		}
	}
	return slices.Clip(names[:min(len(names), maxNames)])
}
