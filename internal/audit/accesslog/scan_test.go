package accesslog

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"
)

// stringsOf returns an object's string members as the scanner reads them, and whether it is whole.
func stringsOf(object string) (members map[string]string, whole bool) {
	members = map[string]string{}
	s := scanner{rest: object}
	for key := range s.members() {
		delete(members, key)
		if s.peek() == '"' {
			members[key] = s.scalar()
		} else {
			s.skip()
		}
	}
	return members, !s.failed && s.peek() == 0
}

// FuzzScanner holds the scanner against encoding/json.
func FuzzScanner(f *testing.F) {
	for _, object := range []string{
		accessLine, recordLine, `{}`, ` { "a" : [ 1 , { } , [ ] , null ] , "b" : "c" } `,
		`{"\u0061":"\ud83d\ude00\/\n","b":"\\","c":"\\\"","d":"\"\\"}`,
	} {
		f.Add(object)
	}
	f.Fuzz(func(t *testing.T, object string) {
		got, whole := stringsOf(object)
		var values map[string]any
		tooDeep := strings.Count(object, "[")+strings.Count(object, "{") > maxDepth
		if json.Unmarshal([]byte(object), &values) != nil || values == nil || !utf8.ValidString(object) || tooDeep {
			return
		}
		want := map[string]string{}
		for key, value := range values {
			if text, ok := value.(string); ok {
				want[key] = text
			}
		}
		if !whole || !maps.Equal(got, want) {
			t.Errorf("got %q, %t; want %q", got, whole, want)
		}
	})
}

func TestScannerFindsBrokenJSON(t *testing.T) {
	broken := []string{`{"a":}`, `{"a" 1}`, `{"a":1,}`, `{"a":[1}}`, `{a:1}`, `{"a":1}{`, `{"a":` + strings.Repeat("[", maxLine)}
	for end := range len(accessLine) {
		broken = append(broken, accessLine[:end])
	}
	for _, object := range broken {
		if _, whole := stringsOf(object); whole {
			t.Errorf("%.200s is taken for whole", object)
		}
	}
}

func TestScannersLoopsMayBreak(t *testing.T) {
	s := scanner{rest: `{"a":[1,2],"b":3}`}
	var seen string
	for key := range s.members() {
		for item := range s.items() {
			seen += key + item
			break
		}
		break
	}
	if seen != "a1" {
		t.Errorf("got %q, want a1", seen)
	}
}
