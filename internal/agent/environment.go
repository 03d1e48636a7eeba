package agent

import "strings"

// environment is what the standard words of a User-Agent say about the software that sent it.
type environment struct {
	browser  bool // it names a browser or an engine
	platform bool // it names a system
	// webView is a web view in a person's app, a browser under its maker's own name, or
	// an Internet Explorer with add-ons. Each sends words of its own, which may be anything.
	webView bool
	native  bool // it comes from an app on a phone or a Mac, outside any web view
}

// traits are the standard words that tell one sort of software from another.
type traits struct {
	ios, mac, android               bool
	webkit, safari, chrome, version bool
	// embedded is a word that only an app around a browser sends, and stack one that only a native app does.
	embedded, stack bool
}

// readEnvironment returns the header's environment, and marks the products that are the model of a phone.
func (h *header) readEnvironment() environment {
	var (
		l              environment
		t              traits
		androidComment uint16
	)
	for i := range h.products {
		p := &h.products[i]
		if p.mention && p.class != engine { // some browsers say no more than "like Gecko"
			continue
		}
		branded := strings.HasSuffix(p.key, "browser")
		if p.class == engine || branded || p.key == "profile" { // the WAP profile of a feature phone
			l.browser = true
		}
		if p.class == platform {
			l.platform = true
		}
		if branded && i == 0 {
			t.embedded = true
		}
		t.note(p)
		if p.key == "android" {
			androidComment = p.comment
		}
		p.model = p.isPhoneModel(androidComment)
	}
	if l.browser {
		l.webView = t.embedded || t.isWebView(h)
	} else {
		l.native = t.stack || t.ios || t.android
	}
	return l
}

func (t *traits) note(p *product) {
	switch p.key {
	case "electron", "atomshell", "wv":
		t.embedded = true
	case "cfnetwork", "dalvik":
		t.stack = true
	case "iphone", "ipad", "ipod", "ios":
		t.ios = true
	case "macintosh":
		t.mac = true
	case "android":
		t.android = true
	case "applewebkit":
		t.webkit = true
	case "safari":
		t.safari = true
	case "chrome":
		t.chrome = true
	case "version":
		t.version = true
	}
	if strings.HasPrefix(p.key, ".net") {
		t.embedded = true
	}
	if p.variant == "ios" || p.variant == "android" { // "FooPlayer/iOS"
		t.stack = true
	}
}

func (t *traits) isWebView(h *header) bool {
	iosView := t.ios && !t.safari                     // it leaves out "Safari"
	androidView := t.android && t.chrome && t.version // it adds "Version" to "Chrome"
	// That of a Mac, or of an iPad in desktop mode, is like iOS's, but crawlers that give an address copy it too.
	macView := t.mac && t.webkit && !t.safari && !t.chrome && h.contact == "" && strings.HasPrefix(h.text, "Mozilla/")
	return iosView || androidView || macView
}

// isPhoneModel reports whether p stands where a phone gives its model:
// before "Build", or in the same brackets as "Android".
func (p *product) isPhoneModel(androidComment uint16) bool {
	if p.comment == 0 || p.compatible {
		return false
	}
	besideAndroid := p.comment == androidComment && !p.slashed
	return besideAndroid || strings.HasSuffix(p.key, "build")
}
