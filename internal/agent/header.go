package agent

import (
	"slices"
	"strings"
)

// header is a User-Agent taken apart. Few follow the grammar of RFC 9110, so it
// is read as words, which punctuation, versions and addresses group into names.
type header struct {
	text     string
	products []product
	contact  string // the first URL or mail address that the sender gives as its own, in lower case
}

// product is one name in a User-Agent.
type product struct {
	name  string
	key   string // name in lower case
	class tokenClass
	// variant is what follows its slash in place of a version: "python" in "OpenAI/Python".
	variant string

	comment    uint16 // which pair of brackets it is in, from 1; 0 is outside
	slashed    bool   // followed by a slash: "FooBot/1.0"
	compatible bool   // where crawlers put their name: "(compatible; FooBot)"
	mention    bool   // someone else's name: "like FooBot"

	// These depend on the whole header, and are set later.
	model bool // where a phone gives its model: "(Linux; Android 9; CUBOT X19)"
	row   *row // the known client that it means
}

// own reports whether p may be the client's own name or description.
func (p *product) own() bool { return p.class == ownName && !p.mention }

// isRemark reports whether p is bare words in brackets.
func (p *product) isRemark() bool { return p.comment > 0 && !p.slashed }

// separators marks the bytes that end a word.
var separators = func() (is [256]bool) {
	for c := range is {
		is[c] = c <= ' ' || c == 0x7f || strings.ContainsRune(`()[]{}<>;,|"'`, rune(c))
	}
	return is
}()

func readHeader(text string) header {
	r := headerReader{header: header{text: text, products: make([]product, 0, 12)}, folded: lower(text)}
	for i := 0; i < len(text); i++ {
		start := i
		for i < len(text) && !separators[text[i]] {
			i++
		}
		if i > start {
			r.word(start, i)
		}
		if i < len(text) && text[i] != ' ' {
			r.punctuation(text[i])
		}
	}
	r.endName()
	return r.header
}

type headerReader struct {
	header
	folded     string  // text in lower case
	next       product // what is known of the name being read
	start, end int     // where its words so far are
	depth      int     // brackets now open
	comments   uint16  // outermost brackets opened so far
}

func (r *headerReader) punctuation(c byte) {
	r.endName()
	r.next.mention = false
	switch c {
	case '(', '[':
		r.depth++
		if r.depth == 1 {
			r.comments++
			r.next.comment = r.comments
		}
	case ')', ']':
		r.depth = max(r.depth-1, 0)
		if r.depth == 0 {
			r.next.comment, r.next.compatible = 0, false
		}
	}
}

// pending returns the words of the name being read, in lower case.
func (r *headerReader) pending() string { return r.folded[r.start:r.end] }

func (r *headerReader) word(start, end int) {
	word := r.folded[start:end]
	compatibleWith := r.next.compatible && word == "with"
	endsName := word == "-" || (start > 0 && isVersion(word))
	switch {
	case word == "compatible":
		// "Googlebot compatible" says what "like Googlebot" does.
		mention := r.pending() != "" && len(r.products) > 0
		r.next.mention = mention
		r.endName()
		r.next.compatible = !mention
	case slices.Contains(mentionWords, word), compatibleWith:
		r.endName()
		r.next.mention = true
	case isContact(word):
		if r.contact == "" && !r.isVisitedPage(word) {
			r.contact = word
		}
		r.endName()
	case strings.HasPrefix(word, "user:"): // an account on a wiki, which is no name of the program: "User:FooBot"
		r.endName()
		r.next.mention = true
		r.nameWord(start, word)
		if r.depth == 0 { // only brackets show where an account with spaces ends
			r.endName()
		}
	case r.pending() == "via": // a relay, whose host is no part of the name: "via ggpht.com GoogleImageProxy"
		r.start = r.end
		r.word(start, end)
		if hasDomain(word) {
			r.endName()
		}
	case endsName:
		r.endName()
	default:
		r.nameWord(start, word)
	}
}

// isVisitedPage reports whether an address is that of the page which a person is on. Some
// extensions add it to a browser's header, alone or after a label such as "Initiator:".
// A robot gives its own address with a plus, in brackets, or after its name.
func (r *headerReader) isVisitedPage(address string) bool {
	scheme, _, isURL := strings.Cut(address, "://")
	if !isURL || strings.Contains(scheme, "+") || r.depth > 0 {
		return false
	}
	if !slices.ContainsFunc(r.products, func(p product) bool { return p.class == engine }) {
		return false
	}
	joinedLabel, _, _ := strings.Cut(scheme, "http") // "url=https://..."
	label := r.pending() + joinedLabel
	if strings.HasSuffix(label, ":") || strings.HasSuffix(label, "=") {
		return !hasAny(label, contactLabels)
	}
	followsBrowser := label == "" && r.products[len(r.products)-1].class != ownName
	return followsBrowser && !hasAny(address, botWords)
}

// nameWord adds a word to the name being read. A slash or a version in the word ends the name.
func (r *headerReader) nameWord(start int, word string) {
	name, version, slashed := strings.Cut(word, "/")
	if !slashed {
		name = trimVersion(word)
	}
	r.extendName(start, start+len(name))
	if name == word {
		return
	}
	r.next.slashed = slashed
	if !isVersion(version) {
		r.next.variant = version
	}
	r.endName()
}

func (r *headerReader) extendName(start, end int) {
	// A plus is no part of a name: "Baiduspider+(+http://...".
	word := strings.TrimLeft(r.folded[start:end], "+")
	start = end - len(word)
	word = strings.TrimRight(word, "+")
	if word == "" {
		return
	}
	if r.pending() != "" && r.startsName(word) {
		r.endName()
	}
	if r.pending() == "" {
		r.start = start
	}
	r.end = start + len(word)
}

// startsName reports whether a word cannot continue the name being read.
// Past the first name, a browser's word stands alone: "like Gecko FooBot Chrome/99".
func (r *headerReader) startsName(word string) bool {
	if len(r.products) == 0 {
		return word == "mozilla"
	}
	return isBrowserToken(word) || isBrowserToken(r.pending())
}

func (r *headerReader) endName() {
	if r.pending() == "" {
		r.next.slashed, r.next.variant = false, ""
		return
	}
	p := r.next
	p.name, p.key = r.text[r.start:r.end], r.pending()
	p.class = tokenClassOf(p.key)
	if p.class == ownName && p.isRemark() {
		firstWord, _, _ := strings.Cut(p.key, " ")
		p.class = tokenClassOf(firstWord) // "Linux armv7l", "Windows Phone OS"
	}
	r.products = append(r.products, p)
	r.start, r.next = r.end, product{comment: p.comment}
}

// isContact reports whether a word is a URL or a mail address.
func isContact(word string) bool {
	if strings.Contains(word, "://") || strings.HasPrefix(strings.TrimPrefix(word, "+"), "www.") {
		return true
	}
	// Not every @ is mail: "Ecosia ios@9.2.3", "Build/me@xda_14.0".
	_, host, _ := strings.Cut(word, "@")
	ending := lastLabel(host)
	return len(ending) >= 2 && isLetter(ending[0]) && isLetter(ending[1])
}

// lastLabel returns what follows the last dot of a word such as "example.com", or "".
func lastLabel(word string) string {
	dot := strings.LastIndexByte(word, '.')
	if dot <= 0 {
		return ""
	}
	return word[dot+1:]
}

// isVersion reports whether a word is like "2", "v2" or "2.0b", and not like "360Spider".
func isVersion(word string) bool {
	word = strings.TrimPrefix(strings.TrimPrefix(word, "v"), ".")
	digits := 0
	for digits < len(word) && isDigit(word[digits]) {
		digits++
	}
	return digits > 0 && (digits == len(word) || word[digits] == '.')
}

// trimVersion drops a version that is joined to a name: "larbin_2.6.4", "Nutch-1.0".
func trimVersion(word string) string {
	for i := 1; i < len(word); i++ {
		isJoint := word[i] == '-' || word[i] == '_'
		if isJoint && isVersion(word[i+1:]) && strings.Contains(word[i:], ".") {
			return word[:i]
		}
	}
	return word
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' }
