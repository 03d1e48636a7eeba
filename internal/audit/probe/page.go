package probe

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/costs"
)

// A response is an answer, read to its end, with what it says to search engines.
type response struct {
	*http.Response
	body []byte

	noIndex, asksPassword bool
	canonical             string // as a target
}

// noIndex matches a value that is meant for every search engine. In a header, "otherbot: noindex" is not.
var noIndex = regexp.MustCompile(`(?i)^(?:[^:,]*,|\s*max-[\w-]+:[^,]*,)*\s*(?:noindex|none)\b(?:$|[\s,;])`)

func newResponse(resp *http.Response, body []byte) *response {
	r := &response{Response: resp, body: body, noIndex: slices.ContainsFunc(resp.Header.Values("X-Robots-Tag"), noIndex.MatchString)}
	if !strings.Contains(resp.Header.Get("Content-Type"), "html") {
		return r
	}
	inHead := true // what users write is in the body
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		tag, attributes := tokens.Token(), map[string]string{}
		for _, a := range tag.Attr {
			attributes[a.Key] = a.Val
		}
		is := func(name, key, value string) bool {
			return tag.Data == name && strings.EqualFold(attributes[key], value)
		}
		switch {
		case tag.Type == html.TextToken:
		case tag.Data == "body", tag.Data == "head" && tag.Type == html.EndTagToken:
			inHead = false
		case inHead && is("meta", "name", "robots"):
			r.noIndex = r.noIndex || noIndex.MatchString(attributes["content"])
		case inHead && is("link", "rel", "canonical"):
			if link, err := resp.Request.URL.Parse(attributes["href"]); err == nil {
				r.canonical = link.RequestURI()
			}
		case is("input", "type", "password"):
			r.asksPassword = true
		}
	}
	return r
}

func (r *response) isBusy() bool {
	return r.StatusCode == http.StatusServiceUnavailable || r.StatusCode == http.StatusTooManyRequests
}

// answer takes a form for a password for a page to sign in, unless the site has one on every page.
func (r *response) answer(front *response) costs.Answer {
	switch {
	case r.StatusCode == http.StatusOK && r.asksPassword && !front.asksPassword:
		return costs.Answer{Outcome: costs.SignIn}
	case r.StatusCode == http.StatusOK:
		return costs.Answer{Outcome: costs.Page, NoIndex: r.noIndex, Canonical: r.canonical}
	case r.StatusCode/100 == 3, r.StatusCode == http.StatusNotFound, r.StatusCode == http.StatusGone:
		return costs.Answer{Outcome: costs.NoPage}
	}
	return costs.Answer{}
}

func (r *response) String() string {
	switch {
	case r.StatusCode/100 == 3:
		return r.Status + ", to " + r.Header.Get("Location")
	case r.StatusCode == http.StatusOK && r.noIndex:
		return r.Status + ", noindex"
	}
	return r.Status
}
