package agent

import (
	"slices"
	"strings"
)

// environment is what the standard words of a User-Agent say about the software that sent it.
type environment struct {
	browser  bool // it names a browser or an engine
	platform bool // it names a system
	// webView is a web view in a person's app, a browser under its maker's own name, or
	// an Internet Explorer with add-ons. Each sends words of its own, which may be anything.
	webView bool
	native  bool // it comes from an app on a phone or a Mac, outside any web view
}

// readEnvironment returns the header's environment, and marks the products that are the model of a phone.
func (h *header) readEnvironment() (env environment) {
	var (
		words          = make(wordSet, 0, 16)
		embedded       bool // it has a word that only an app around a browser sends
		phoneVariant   bool // "FooPlayer/iOS"
		androidComment uint16
	)
	for i := range h.products {
		p := &h.products[i]
		if p.mention && p.class != engine { // some browsers say no more than "like Gecko"
			continue
		}
		words = append(words, p.key)
		branded := strings.HasSuffix(p.key, "browser")
		if p.class == engine || branded || p.key == "profile" { // the WAP profile of a feature phone
			env.browser = true
		}
		if p.class == platform {
			env.platform = true
		}
		if (branded && i == 0) || strings.HasPrefix(p.key, ".net") {
			embedded = true
		}
		if p.variant == "ios" || p.variant == "android" {
			phoneVariant = true
		}
		if p.key == "android" {
			androidComment = p.comment
		}
		p.model = p.isPhoneModel(androidComment)
	}
	if env.browser {
		env.webView = embedded || words.has("electron", "atomshell", "wv") || h.isSystemWebView(words)
	} else {
		env.native = phoneVariant || words.has("cfnetwork", "dalvik", "android") || words.isIOS()
	}
	return env
}

// wordSet holds the keys of a header's products.
type wordSet []string

// has reports whether any of the keys is in the set.
func (w wordSet) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(w, key) })
}

func (w wordSet) isIOS() bool { return w.has("iphone", "ipad", "ipod", "ios") }

func (h *header) isSystemWebView(w wordSet) bool {
	iosView := !w.has("safari") && w.isIOS()                               // it leaves out "Safari"
	androidView := w.has("android") && w.has("chrome") && w.has("version") // it adds "Version" to "Chrome"
	// That of a Mac, or of an iPad in desktop mode, is like iOS's, but crawlers that give an address copy it too.
	macView := w.has("macintosh") && w.has("applewebkit") && !w.has("safari", "chrome") && h.contact == "" && strings.HasPrefix(h.text, "Mozilla/")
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
