package robotstxt

import (
	"iter"
	"strings"
)

const (
	// MaxSize is how much of a file is read: lines that start at or after this offset are ignored.
	MaxSize = 500 << 10

	// maxLine is where Google's parser cuts a line.
	maxLine = 2083*8 - 1

	spaces = " \t\v\f"
)

// key is the type of a line's directive.
type key uint8

const (
	keyNone    key = iota // a blank line or a comment
	keyInvalid            // text that is no directive
	keyUnknown            // a directive that this package does not read
	keyAgent
	keyAllow
	keyDisallow
	keyDelay
	keySitemap
)

// spellings are matched as prefixes, and include the typos that Google accepts.
var spellings = []struct {
	prefix string
	key    key
}{
	{"disallow", keyDisallow},
	{"allow", keyAllow},
	{"user-agent", keyAgent},
	{"sitemap", keySitemap},
	{"crawl-delay", keyDelay},
	{"useragent", keyAgent},
	{"user agent", keyAgent},
	{"site-map", keySitemap},
	{"dissallow", keyDisallow},
	{"dissalow", keyDisallow},
	{"disalow", keyDisallow},
	{"diasllow", keyDisallow},
	{"disallaw", keyDisallow},
}

// line is one line of a file.
type line struct {
	number int
	offset int
	text   string // without its line end

	key         key
	name, value string
}

func (l line) isRule() bool { return l.key == keyAllow || l.key == keyDisallow }

// lines yields the lines that start within MaxSize. They may end in LF, CR or both.
func lines(text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		offset := bomLength(text)
		for number := 1; offset < min(len(text), MaxSize); number++ {
			content := text[offset:]
			if end := strings.IndexAny(content, "\r\n"); end >= 0 {
				content = content[:end]
			}
			l := readLine(content)
			l.number, l.offset = number, offset
			if !yield(l) {
				return
			}
			offset += len(content)
			if strings.HasPrefix(text[offset:], "\r\n") {
				offset++
			}
			offset++
		}
	}
}

// bomLength returns the length of a leading byte order mark, which may be truncated.
func bomLength(text string) int {
	const bom = "\uFEFF"
	n := 0
	for n < len(bom) && n < len(text) && text[n] == bom[n] {
		n++
	}
	return n
}

func readLine(text string) line {
	l := line{text: text}
	code, _ := cutComment(text[:min(len(text), maxLine)])
	code = strings.Trim(code, spaces)
	if code == "" {
		return l
	}
	name, value, ok := strings.Cut(code, ":")
	if !ok {
		// Like Google, forgive a missing colon between exactly two words.
		if i := strings.IndexAny(code, spaces); i >= 0 {
			name, value = code[:i], strings.TrimLeft(code[i:], spaces)
			ok = !strings.ContainsAny(value, spaces)
		}
	}
	if !ok || name == "" {
		l.key = keyInvalid
		return l
	}
	l.name, l.value = strings.TrimRight(name, spaces), strings.TrimLeft(value, spaces)
	l.key = keyOf(l.name)
	return l
}

// cutComment splits a line before its "#".
func cutComment(text string) (code, comment string) {
	if i := strings.IndexByte(text, '#'); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

func keyOf(name string) key {
	for _, s := range spellings {
		if len(name) >= len(s.prefix) && strings.EqualFold(name[:len(s.prefix)], s.prefix) {
			return s.key
		}
	}
	return keyUnknown
}

// lineEnd returns the line end that the file uses.
func lineEnd(text string) string {
	i := strings.IndexAny(text, "\r\n")
	switch {
	case i < 0:
		return "\n"
	case strings.HasPrefix(text[i:], "\r\n"):
		return "\r\n"
	default:
		return text[i : i+1]
	}
}
