package accesslog

import (
	"encoding/json"
	"iter"
	"strings"
)

// maxDepth is how deeply JSON may nest.
const maxDepth = 64

// A scanner walks through JSON once, and returns parts of its text without copying them.
// General parsers copy or decode every value, which made Caddy's lines take most of an audit's time.
//
// It checks the structure, but not the spelling of numbers. After a syntax error it sets failed, and returns nothing more.
type scanner struct {
	rest   string
	depth  int
	failed bool

	// fromBackslash is the length of the text from the next backslash on, as last sought; 0 before that.
	fromBackslash int
}

const noBackslash = -1

func (s *scanner) fail() { s.rest, s.failed = "", true }

// peek returns the next byte that is no space, or 0.
func (s *scanner) peek() byte {
	for s.rest != "" {
		if s.rest[0] > ' ' {
			return s.rest[0]
		}
		s.rest = s.rest[1:]
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail()
	}
}

// enter starts an object or an array, and reports whether it has an item. It skips any other value.
func (s *scanner) enter(open, end byte) bool {
	if !s.take(open) {
		s.skip()
		return false
	}
	if s.take(end) {
		return false
	}
	s.depth++
	if s.depth > maxDepth {
		s.fail()
	}
	return !s.failed
}

// more reports whether another item follows.
func (s *scanner) more(end byte) bool {
	if s.take(',') {
		return true
	}
	s.expect(end)
	s.depth--
	return false
}

// members yields the keys of an object. The loop must read or skip each value. A break leaves the rest unread.
func (s *scanner) members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for ok := s.enter('{', '}'); ok; {
			key := s.text()
			s.expect(':')
			ok = yield(key) && s.more('}')
		}
	}
}

// items yields the elements of an array, as scalar gives them. A break leaves the rest unread.
func (s *scanner) items() iter.Seq[string] {
	return func(yield func(string) bool) {
		for ok := s.enter('[', ']'); ok; {
			ok = yield(s.scalar()) && s.more(']')
		}
	}
}

// scalar returns the text of a string, a number, true or false. It skips any other value.
func (s *scanner) scalar() string {
	switch s.peek() {
	case '"':
		return s.text()
	case '{', '[':
		s.skip()
		return ""
	}
	if literal := s.literal(); literal != "null" {
		return literal
	}
	return ""
}

func (s *scanner) skip() {
	switch s.peek() {
	case '"':
		s.quoted()
	case '{':
		for range s.members() {
			s.skip()
		}
	case '[':
		for ok := s.enter('[', ']'); ok; ok = s.more(']') {
			s.skip()
		}
	default:
		s.literal()
	}
}

func (s *scanner) literal() string {
	end := 0
	for end < len(s.rest) && !endsLiteral(s.rest[end]) {
		end++
	}
	if end == 0 {
		s.fail()
	}
	literal := s.rest[:end]
	s.rest = s.rest[end:]
	return literal
}

func endsLiteral(c byte) bool { return c <= '"' || c == ',' || c == '}' || c == ']' }

// quoted returns a string with its escapes, and whether it has any.
func (s *scanner) quoted() (text string, escaped bool) {
	s.expect('"')
	end := strings.IndexByte(s.rest, '"')
	if end >= 0 && s.isPlain(end) {
		text, s.rest = s.rest[:end], s.rest[end+1:]
		return text, false
	}
	text, rest, ok := cutQuoted(s.rest)
	if !ok {
		s.fail()
	}
	s.rest = rest
	return text, true
}

// isPlain reports whether the next n bytes hold no backslash. It searches once for each backslash, and not for each string.
func (s *scanner) isPlain(n int) bool {
	if s.fromBackslash == 0 || s.fromBackslash > len(s.rest) {
		s.fromBackslash = noBackslash
		if i := strings.IndexByte(s.rest, '\\'); i >= 0 {
			s.fromBackslash = len(s.rest) - i
		}
	}
	return s.fromBackslash <= len(s.rest)-n
}

// text returns the value of a string.
func (s *scanner) text() string {
	text, escaped := s.quoted()
	if escaped {
		return decode(text)
	}
	return text
}

// decode undoes JSON's escapes.
func decode(text string) string {
	// Every Chrome sends a header with quotes.
	if plain := strings.ReplaceAll(text, `\"`, `"`); strings.IndexByte(plain, '\\') < 0 {
		return plain
	}
	var decoded string
	if err := json.Unmarshal([]byte(`"`+text+`"`), &decoded); err != nil {
		return unescape(text) // nginx writes its own escapes, unless it is told to write JSON's
	}
	return decoded
}
