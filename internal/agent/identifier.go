// Package agent tells from a User-Agent who a client claims to be.
//
// A header is split into products (header.go), which are looked up among the
// known clients (clients.csv) and otherwise judged by general rules
// (classify.go). Every doubt is settled in favour of a person.
package agent

import (
	"fmt"
	"net/http"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/intern"
)

// maxRead is how much of a header is read, in bytes. Real ones are
// shorter, and the time that useragent.Parse takes is quadratic.
const maxRead = 512

// Identifier names the client behind a request. It is safe for concurrent use.
type Identifier struct {
	catalog *catalog
	// Each header that can name a client has a cache of its own.
	userAgents, brands, signers cache
}

// identifiers holds the Identifiers in use, by what they were taught. Each owns
// a catalog and caches, so sites that teach the same share one.
var identifiers intern.Table[string, Identifier]

// NewIdentifier returns an Identifier that knows the built-in clients and the
// taught ones, whose names should have passed [CheckName]. Teaching a built-in
// name changes only its kind; any other taught name wins over the built-in ones.
// Callers that teach the same get the same Identifier.
func NewIdentifier(taught map[string]Kind) *Identifier {
	key := fmt.Sprintf("%q", taught) // fmt sorts the keys
	return identifiers.Get(key, func() *Identifier { return newIdentifier(builtin().teach(taught)) })
}

func newIdentifier(c *catalog) *Identifier {
	return &Identifier{
		catalog:    c,
		userAgents: newCache(1024, c.classify),
		brands:     newCache(128, c.branded),
		signers:    newCache(16, c.signer),
	}
}

// Identify returns the client that userAgent claims to be, never nil. It reads
// only the first 512 bytes, and does not allocate for a header it has cached.
func (id *Identifier) Identify(userAgent string) *Client {
	return id.userAgents.entry(userAgent).client
}

// IdentifyRequest is Identify of a request's first User-Agent, except that a client
// with a browser's User-Agent that names itself in another header is what it says there.
func (id *Identifier) IdentifyRequest(h http.Header) *Client {
	// Header.Get would spend more time on the spelling of these keys than on finding them.
	var userAgent string
	if values := h["User-Agent"]; len(values) > 0 {
		userAgent = values[0]
	}
	claimed := id.userAgents.entry(userAgent)
	if claimed.client.Kind != Browser {
		return claimed.client
	}
	for _, list := range h["Sec-Ch-Ua"] {
		if bot := id.branded(claimed, list); bot != browser {
			return bot
		}
	}
	values := h["Signature-Agent"]
	if len(values) > 0 && values[0] != "" {
		return id.signers.entry(values[0]).client
	}
	return claimed.client
}

// branded returns the client in a Sec-CH-UA list that came with userAgent.
func (id *Identifier) branded(userAgent *cacheEntry, list string) *Client {
	first := userAgent.firstBrands.Load()
	if first != nil && first.value == list {
		return first.client
	}
	brands := id.brands.entry(list)
	if first == nil { // written once, so that processors never fight over it
		userAgent.firstBrands.Store(brands)
	}
	return brands.client
}

// Named returns the known or taught client that goes by name, in any case.
func (id *Identifier) Named(name string) (*Client, bool) {
	r, ok := id.catalog.byName[lower(name)]
	if !ok {
		return nil, false
	}
	return &r.Client, true
}

// Listed returns the robots.txt names of the known and taught clients of a
// kind, in a stable order. Browsers have none.
func (id *Identifier) Listed(kind Kind) []string {
	if kind == Browser {
		return nil
	}
	var names []string
	for _, r := range id.catalog.rows {
		if r.Kind == kind {
			names = append(names, r.Names...)
		}
	}
	return names
}
