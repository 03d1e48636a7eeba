package accesslog

import "errors"

var errBrokenJSON = errors.New("broken JSON: the line may be cut off")

// readJSON returns the fields of interest in a JSON object. They last until the next call, and their values for good.
func (p *parser) readJSON(object string) (*fields, error) {
	f := &p.fields
	*f = fields{header: f.header[:0]}
	s := scanner{rest: object}
	for key := range s.members() {
		switch {
		case key == "MESSAGE" && s.peek() == '[':
			f.setNamed(key, readBytes(&s))
		case s.peek() != '{':
			f.setNamed(key, s.scalar())
		case key == "request":
			f.readRequest(&s)
		case key == "httpRequest", key == "properties": // Google Cloud, Azure
			for key := range s.members() {
				f.setNamed(key, s.scalar())
			}
		case key == "resp_headers":
			f.readResponseHeaders(&s)
		default:
			s.skip()
		}
	}
	if s.peek() != 0 || s.failed {
		return nil, errBrokenJSON
	}
	return f, nil
}

// readBytes reads an array of numbers, which is how journalctl writes a message with control characters.
func readBytes(s *scanner) string {
	var text []byte
	for number := range s.items() {
		text = append(text, byte(wholeNumber(number)))
	}
	return string(text)
}

// readRequest reads Caddy's request object, which outranks the fields that log_append adds beside it.
func (f *fields) readRequest(s *scanner) {
	for key := range s.members() {
		switch key {
		case "headers":
			f.readHeaders(s)
		case "tls":
			f.set(rankedField{fieldScheme, topRank}, "https")
			s.skip()
		default:
			f.set(rankedField{fieldsByName[key].field, topRank}, s.scalar())
		}
	}
}

func (f *fields) readHeaders(s *scanner) {
	f.hasHeaders = s.peek() == '{'
	for name := range s.members() {
		for value := range s.items() {
			if name == "User-Agent" {
				f.set(rankedField{fieldUserAgent, topRank}, value)
			} else {
				f.addHeader(name, value)
			}
		}
	}
}

func (f *fields) readResponseHeaders(s *scanner) {
	for name := range s.members() {
		switch name {
		case "Content-Type":
			f.readValues(s, fieldContentType)
		case "Cdn-Cache-Control":
			f.readValues(s, fieldCDNCacheControl)
		default:
			s.skip()
		}
	}
}

func (f *fields) readValues(s *scanner, into field) {
	for value := range s.items() {
		f.set(rankedField{into, topRank}, value)
	}
}
