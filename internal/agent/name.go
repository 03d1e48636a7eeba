package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxName is the length of the longest name, in bytes.
const maxName = 64

// CheckName reports why a name cannot be taught or written to robots.txt, or returns nil.
func CheckName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("a client's name cannot be empty")
	case len(name) > maxName:
		return fmt.Errorf("name %q is longer than %d bytes: give the name alone, such as FooBot, not the whole User-Agent", shorten(name)+"...", maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable):
		return fmt.Errorf("name %q has a character that cannot be printed", name)
	case strings.Contains(name, "#"):
		return fmt.Errorf("name %q has a #, which starts a comment in robots.txt", name)
	case strings.Contains(name, "*"):
		return fmt.Errorf("name %q has a *, but names are matched whole and take no wildcards", name)
	}
	products := readHeader(name).products
	switch {
	case len(products) == 0 || products[0].mention:
		return fmt.Errorf("%q is not a name: give the text before the slash in the User-Agent, such as FooBot", name)
	case products[0].class != ownName:
		return fmt.Errorf("browsers send %q too: give the client's own name, such as FooBot in \"Mozilla/5.0 (compatible; FooBot/1.0)\"", products[0].name)
	case products[0].name != name:
		return fmt.Errorf("%q is more than a name: write %q", name, products[0].name)
	}
	return nil
}

// unknownName is the Name of a client that gives none which could be shown.
const unknownName = "unknown"

// CheckShownName reports why no client can have this [Client.Name], or returns nil. It accepts
// more than [CheckName], since a client without a name of its own is named after its address.
func CheckShownName(name string) error {
	if canBeShown(name) {
		return nil
	}
	isList := strings.Contains(name, ",") && !strings.Contains(name, "(")
	switch {
	case isList:
		return fmt.Errorf("%q has a comma: put spaces between several names", name)
	case strings.HasPrefix(name, "/"):
		return fmt.Errorf("%q is a path: write a client's name, such as FooBot", name)
	case strings.Contains(name, "*"), strings.TrimSpace(name) == "":
		return CheckName(name)
	}
	client := NewIdentifier(nil).Identify(name)
	if client.Kind == Browser || client.Name == unknownName {
		return fmt.Errorf("%q names no client, and browsers may send it too: write the name that a report or a log shows, such as FooBot", name)
	}
	return fmt.Errorf("%q is not a client's name: write %q", name, client.Name)
}

// shownName returns a name that a sender chose, unless an operator could not write it in a config.
func shownName(name string) string {
	if canBeShown(name) {
		return name
	}
	return unknownName
}

func canBeShown(name string) bool {
	switch {
	case strings.EqualFold(name, anonymous.Name):
		return true
	case name == "" || len(name) > maxName || strings.ContainsFunc(name, unfit):
		return false
	}
	// Some names are read whole only before a slash: "Foo 2/1.0".
	return isAddress(name) || isFirstName(name, name) || isFirstName(name, name+"/1")
}

// isFirstName reports whether a User-Agent starts with this name of a client's own.
func isFirstName(name, userAgent string) bool {
	products := readHeader(userAgent).products
	return len(products) > 0 && products[0].own() && products[0].name == name
}

// isAddress reports whether name is what page makes of a contact, and not like "foo.example/1.0".
func isAddress(name string) bool {
	name = lower(name)
	host, path, _ := strings.Cut(name, "/")
	isOneWord := readHeader("+http://"+name).contact == "+http://"+name
	hasHost := strings.Contains(host, ".") || isContact(name)
	return isOneWord && hasHost && name == page(name) && !isVersion(path)
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

// unfit reports whether a character has no place in a shown name. A JSON log holds U+FFFD
// where the header had an invalid byte, and a star would be taken for a wildcard.
func unfit(r rune) bool { return unprintable(r) || r == unicode.ReplacementChar || r == '*' }

// shorten makes a name that a client chose fit for a log. It replaces
// what is unfit: to drop it could turn one name into another.
func shorten(name string) string {
	name = strings.TrimRight(name[:min(len(name), maxName)], " ")
	return strings.Map(func(r rune) rune {
		if unfit(r) {
			return '?'
		}
		return r
	}, name)
}

// lower folds ASCII letters only, so that offsets in the result hold for s too.
func lower(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c + 'a' - 'A'
		}
	}
	return string(b)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
