package accesslog

import (
	"errors"
	"strings"
	"time"
)

// A parser turns lines into entries. The zero value is ready for use.
// Its methods fill an entry in place, since copying one is a fair part of what a line costs.
type parser struct {
	layout    *Layout // the operator's own, or nil
	times     timeParser
	durations durationParser
	fields    fields // of the last JSON object
}

// parse unwraps only a line that makes no sense as it is, which keeps the others fast.
func (p *parser) parse(line string) (e Entry, err error) {
	for range maxLayers {
		err = p.parseUnwrapped(&e, line)
		if !errors.Is(err, errFormat) {
			if e.isHeldOpen() {
				e.AppTime = 0
			}
			return e, err
		}
		original, found := p.unwrap(line)
		if !found {
			break
		}
		line = original
	}
	return Entry{}, errFormat
}

// parseUnwrapped picks a line's format by what precedes its first quote. No client's
// text can end there, so none can make a line pass for another format.
func (p *parser) parseUnwrapped(e *Entry, line string) error {
	if p.layout != nil {
		if err := p.parseLayout(e, p.layout, line); !errors.Is(err, errFormat) {
			return err
		}
	}
	head, _, _ := strings.Cut(line, `"`)
	switch {
	case strings.HasPrefix(head, "{"):
		return p.parseJSON(e, line)
	case strings.HasPrefix(head, "#Version: "), strings.HasPrefix(head, "#Fields: "): // CloudFront's heading
		*e = Entry{}
		return nil
	case strings.IndexByte(head, '\t') == len(time.DateOnly) && strings.HasPrefix(head[len("2006"):], "-"):
		return p.parseLayouts(e, line, cloudFrontLayout)
	case strings.Contains(head, "\t"):
		return p.parseConsole(e, line)
	case strings.HasSuffix(head, " {") && !strings.HasSuffix(head, tabAsSpaces+"{"): // JSON can be found behind any prefix
		return p.parseJSON(e, line[len(head)-1:])
	case strings.HasPrefix(head, "["):
		return p.parseLayouts(e, line, bracketLayouts...)
	case len(head) > 1 && isNumber(head[len(head)-2:len(head)-1]): // a size, and not a time in brackets
		return p.parseLayouts(e, line, elbLayout)
	}
	return p.parseCombined(e, line)
}

func (p *parser) parseJSON(e *Entry, line string) error {
	f, err := p.readJSON(line)
	if err != nil {
		return err
	}
	return p.entry(e, f)
}

// parseConsole reads a line of Caddy's console encoder, whose columns are parted by tabs:
//
//	time level [logger] [caller] message [fields]
func (p *parser) parseConsole(e *Entry, line string) error {
	head, _, hasObject := strings.Cut(line, "\t{")
	object := "{}"
	if hasObject {
		object = line[len(head)+1:]
	}
	columns := strings.Split(head, "\t")
	if len(columns) < 3 || parseTime(columns[0]).IsZero() {
		return errFormat
	}
	f, err := p.readJSON(object)
	if err != nil {
		return err
	}
	f.text[fieldTime], f.text[fieldLevel], f.text[fieldMessage] = columns[0], columns[1], columns[len(columns)-1]
	f.text[fieldLogger] = ""
	if len(columns) > 3 {
		f.text[fieldLogger] = columns[2]
	}
	return p.entry(e, f)
}

// parseLayouts tries each layout, and then the combined format, whose virtual host may be in brackets.
func (p *parser) parseLayouts(e *Entry, line string, layouts ...*Layout) error {
	for _, layout := range layouts {
		if err := p.parseLayout(e, layout, line); !errors.Is(err, errFormat) {
			return err
		}
	}
	return p.parseCombined(e, line)
}
