package agent

import (
	"errors"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// check runs a property with a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		testkit.Must(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}

// wellFormed reports what is wrong with a client, whatever header it came from.
func wellFormed(c *Client) error {
	if err := CheckShownName(c.Name); err != nil {
		return err
	}
	switch {
	case c.MayBeScript && c.Kind != Crawler:
		return errors.New("it is no crawler, but MayBeScript")
	case c.Kind == Browser && len(c.Names) > 0:
		return errors.New("a browser has names")
	case c.Known:
		return nil
	case len(c.Names) > maxNames:
		return errors.New("too many names")
	case c.Operator != "" || c.Fallbacks != nil || !reflect.DeepEqual(c.Proof, Proof{}):
		return errors.New("a stranger has a known client's facts")
	case slices.ContainsFunc(c.Names, func(name string) bool { return tokenClassOf(lower(name)) != ownName }):
		return errors.New("it goes by a name that browsers share")
	}
	for _, name := range append([]string{c.Name}, c.Names...) {
		if name == "" || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable) {
			return fmt.Errorf("%q is unfit for a log", name)
		}
	}
	return nil
}

func FuzzIdentify(f *testing.F) {
	for _, userAgent := range browsers {
		f.Add(userAgent)
	}
	for _, tt := range knownClients {
		f.Add(tt.userAgent)
	}
	for _, tt := range strangers {
		f.Add(tt.userAgent)
	}
	id := NewIdentifier(nil)
	f.Fuzz(func(t *testing.T, userAgent string) {
		got := id.Identify(userAgent)
		if err := wellFormed(got); err != nil {
			t.Errorf("%q is %+v: %v", userAgent, got, err)
		}
		if uncached := builtin().classify(userAgent[:min(len(userAgent), maxRead)]); !reflect.DeepEqual(got, uncached) {
			t.Errorf("%q is %+v, but %+v without the cache", userAgent, got, uncached)
		}
	})
}

func anyRow(t *rapid.T) *row { return rapid.SampledFrom(builtin().rows).Draw(t, "row") }

var anyBot = rapid.Custom(anyRow).Filter(func(r *row) bool { return r.Kind.Crawls() && !r.library })

func TestAnyMixOfWordsGivesAWellFormedClient(t *testing.T) {
	word := rapid.OneOf(
		rapid.SampledFrom([]string{" ", "(", ")", "; ", "/", "/1.0 ", "+", "compatible", "like ", "Mozilla", "Safari", "bot", "http://a.example"}),
		rapid.Custom(func(t *rapid.T) string { return anyRow(t).Name }),
		rapid.String(),
	)
	check(t, func(t *rapid.T) {
		client := NewIdentifier(nil).Identify(strings.Join(rapid.SliceOf(word).Draw(t, "words"), ""))
		if err := wellFormed(client); err != nil {
			t.Fatalf("%+v: %v", client, err)
		}
	})
}

func TestAKnownNameIsFoundInACrawlersUsualPlace(t *testing.T) {
	check(t, func(t *rapid.T) {
		r := anyBot.Draw(t, "bot")
		fold := rapid.SampledFrom([]func(string) string{strings.ToLower, strings.ToUpper}).Draw(t, "fold")
		before := rapid.SampledFrom([]string{"Mozilla/5.0", chrome, iosView, android("K")}).Draw(t, "before")
		userAgent := before + " (compatible; " + fold(r.Name) + "/1.0; +https://bot.example)"
		if got := NewIdentifier(nil).Identify(userAgent); got != &r.Client {
			t.Fatalf("%q is %+v", userAgent, got)
		}
	})
}

func TestMentioningABotChangesNothing(t *testing.T) {
	check(t, func(t *rapid.T) {
		id, sender := NewIdentifier(nil), anyRow(t)
		userAgent := sender.Name + "/1.0 (like " + anyBot.Draw(t, "bot").Name + ")"
		if got := id.Identify(userAgent); got != &sender.Client {
			t.Fatalf("%q is %+v", userAgent, got)
		}
	})
}

func TestNamedBotsGainNothingFromAddedWordsOrHeaders(t *testing.T) {
	words := []string{"Mastodon/4.3", "(like Twitterbot)", "CFNetwork/1", "(iPhone)", "Electron/37", "Initiator: https://a.example"}
	for _, h := range slices.Concat(strongHints, contactHints) {
		words = append(words, h.words...)
	}
	for _, r := range builtin().rows {
		if r.Kind != AI && r.Kind != Search && r.Kind != SEO {
			continue
		}
		userAgent := "Mozilla/5.0 (compatible; " + r.Name + "/1.0; +https://bot.example) "
		for _, word := range words {
			if got := builtin().classify(userAgent + word); got != &r.Client {
				t.Errorf("%q is %+v", userAgent+word, got)
			}
		}
		h := chromeRequest("User-Agent", userAgent, "Sec-CH-UA", `"HeadlessChrome"`, "Signature-Agent", `"https://a.example"`)
		if got := NewIdentifier(nil).IdentifyRequest(h); got != &r.Client {
			t.Errorf("with more headers, %s is %+v", r.Name, got)
		}
	}
}

func TestNoAppOrPhoneNameMakesAPersonABot(t *testing.T) {
	name := rapid.StringMatching(`[A-Z][a-z]{3,8}([ _-]?(Bot|Spider|Crawler|Search|Monitor))?`)
	check(t, func(t *rapid.T) {
		name := name.Draw(t, "name")
		for _, userAgent := range []string{android(name), androidView(name + "/1.0"), electron(name + "/1.0"), iosView + " " + name} {
			if got := NewIdentifier(nil).Identify(userAgent); got != browser {
				t.Fatalf("%q is %+v", userAgent, got)
			}
		}
	})
}
