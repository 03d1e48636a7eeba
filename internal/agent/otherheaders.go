package agent

import (
	"net/url"
	"strings"
)

// This file reads the headers, other than User-Agent, in which a client may name itself.

// branded returns the bot that a Sec-CH-UA header lists, as in `"Lightpanda";v="1"`, or else browser.
func (c *catalog) branded(list string) *Client {
	// A browser's made-up brand may hold any punctuation, so only the quotes can be relied on.
	for text := range strings.SplitSeq(list, `"`) {
		r := c.byName[lower(text)]
		if r != nil && r.isBotBrand() {
			return &r.Client
		}
	}
	return browser
}

// isBotBrand reports whether no person's browser can have this name for its brand.
func (r *row) isBotBrand() bool { return r.brand || r.taught || r.hasBotName() }

// signer returns the assistant that a Signature-Agent header stands for. The header holds
// a URL in quotes, with or without a label: `sig1="https://agent.example"`. The signature is
// not checked, so this is a claim like any other. An unknown client is named after the URL's host.
func (c *catalog) signer(value string) *Client {
	if _, quoted, found := strings.Cut(value, `"`); found {
		value, _, _ = strings.Cut(quoted, `"`)
	}
	if !strings.Contains(value, ":") {
		value = "https://" + value
	}
	address, err := url.Parse(value)
	if err != nil || !isHostName(address.Hostname()) {
		return unnamedSigner
	}
	host := lower(address.Hostname())
	taught := c.byName[host]
	if taught != nil && taught.taught {
		return &taught.Client
	}
	if r := c.bySigner[host]; r != nil {
		return &r.Client
	}
	return &Client{Name: shownName(host), Kind: Assistant, Names: []string{host}}
}

var unnamedSigner = &Client{Name: "signed-agent", Kind: Assistant}

// isHostName reports whether text is a domain that is short and plain enough to be a client's name.
func isHostName(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789.-"
	return len(text) <= maxName && strings.Contains(text, ".") && strings.Trim(lower(text), allowed) == ""
}
