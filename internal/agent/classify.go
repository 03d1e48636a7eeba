package agent

import "strings"

var (
	browser   = &Client{Name: "browser", Kind: Browser}
	anonymous = &Client{Name: "(none)", Kind: Script}
)

// claim is a User-Agent that is being judged.
type claim struct {
	header
	environment
	catalog *catalog
}

// classify returns the client that userAgent claims to be.
func (c *catalog) classify(userAgent string) *Client {
	if strings.Trim(userAgent, " \t-") == "" { // access logs write a missing header as "-"
		return anonymous
	}
	cl := claim{header: readHeader(wholeWords(userAgent)), catalog: c}
	cl.environment = cl.readEnvironment()
	for i := range cl.products {
		p := &cl.products[i]
		if !p.own() {
			continue
		}
		r := c.lookup(p)
		if r == nil {
			continue
		}
		if r.taught {
			return &r.Client
		}
		if cl.isClient(i, r) {
			p.row = r
		}
	}
	// One of Pywikibot's own scripts has the name of a crawler, "archivebot".
	usesWikiLibrary := cl.firstRow(func(r *row) bool { return r.wiki }) != nil
	if r := cl.sender(); r != nil && (r.Kind != Crawler || !usesWikiLibrary) {
		return &r.Client
	}
	if r := c.byPage[page(cl.contact)]; r != nil {
		return &r.Client
	}
	return cl.unknownClient()
}

// wholeWords drops the last word of a header that was cut, so that "Bottle" is not read as "Bot".
func wholeWords(userAgent string) string {
	space := strings.LastIndexByte(userAgent, ' ')
	if len(userAgent) == maxRead && space > 0 {
		return userAgent[:space]
	}
	return userAgent
}

// isClient reports whether product i is the known client r, and not its namesake.
func (cl *claim) isClient(i int, r *row) bool {
	p := &cl.products[i]
	switch {
	case p.compatible:
		return true
	case r.OpensLinks: // Office adds its name to that of Internet Explorer, but "Word" alone may be anything
		return !r.common || (!cl.browser && (p.slashed || len(cl.products) == 1))
	case cl.browser && r.Kind == App:
		// A mail program that shows a page is a browser, or a crawler's disguise.
		return cl.hasBotContact() && !cl.hasOwn(cl.saysBot)
	case r.common:
		return cl.isClientWithCommonName(i, r)
	case cl.mayBeNamesake(p, r):
		return cl.contactConfirms(r) || hasAny(p.key, botWords)
	}
	return true
}

// isClientWithCommonName is isClient for an everyday word, which must stand where a program puts its name.
func (cl *claim) isClientWithCommonName(i int, r *row) bool {
	p := &cl.products[i]
	switch {
	case p.variant != "" || cl.native:
		return false
	case cl.browser:
		return p.slashed && !r.library && strings.HasPrefix(cl.contact, "+")
	case i == 0:
		return true
	}
	return p.slashed && (r.library || cl.products[0].isLibrary())
}

func (p *product) isLibrary() bool { return p.row != nil && p.row.library }

// mayBeNamesake reports whether p may be a person's phone or app that happens to have r's name.
func (cl *claim) mayBeNamesake(p *product, r *row) bool {
	mayBeRefusedApp := cl.native && r.Kind.Crawls()
	return cl.webView || p.model || mayBeRefusedApp
}

// contactConfirms reports whether the header's address shows that r itself sent it.
// The company behind a previewer may also make an app, which gives the same address without a plus.
func (cl *claim) contactConfirms(r *row) bool {
	if r.Kind.Crawls() {
		return cl.contact != ""
	}
	return cl.hasBotContact()
}

// sender returns the known client that sent the header, or nil. A known name
// that follows an unknown client's own is marked as a mention.
func (cl *claim) sender() *row {
	var declared, led bool // an unknown client has said that it is a program, or has come first
	for i := range cl.products {
		p := &cl.products[i]
		if !p.own() || p.isLibrary() {
			continue
		}
		if p.row == nil {
			if p.compatible || cl.saysBot(p) {
				declared = true
			}
			if i == 0 && !cl.browser {
				led = true
			}
			continue
		}
		// Crawlers for phones come after the phone's name, and tools after the system's.
		mayComeSecond := p.compatible || p.row.Kind == Tool
		followsAnother := led && !mayComeSecond
		if !declared && !followsAnother {
			return p.row
		}
		p.mention = true
	}
	return nil
}

// saysBot reports whether p says that the client is a program, in a place
// where it cannot be the name of a person's phone or app.
func (cl *claim) saysBot(p *product) bool {
	mayBeAnything := p.model || cl.webView || cl.native
	if mayBeAnything && !p.compatible {
		return false
	}
	return hasAny(p.key, botWords)
}

// page strips a contact of what varies between two spellings of one address.
func page(contact string) string {
	if _, rest, ok := strings.Cut(contact, "://"); ok {
		contact = rest
	}
	return strings.TrimPrefix(strings.Trim(contact, "+/"), "www.")
}
