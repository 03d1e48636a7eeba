package site

import (
	"context"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
)

// Original returns the request's method and URI from before any rewrite.
func Original(r *http.Request) http.Request {
	req, _ := r.Context().Value(caddyhttp.OriginalRequestCtxKey).(http.Request)
	return req
}

// TargetOf returns the path and query that the client sent. A template's sub-request has none.
func TargetOf(r *http.Request) (target string, fromClient bool) {
	original, _ := r.Context().Value(caddyhttp.OriginalRequestCtxKey).(http.Request)
	return urlpath.Target(original.RequestURI), original.RequestURI != ""
}

// IsExempt asks the exempt matchers. In doubt, the request is exempt.
func (s *Site) IsExempt(r *http.Request, matchers caddyhttp.MatcherSets) bool {
	exempt, err := matchesExempt(matchers, r)
	if err != nil {
		s.warnings.OfRequest("an exempt matcher failed; such requests pass", "error", err.Error())
		return true
	}
	return exempt
}

// matchesExempt is stricter than Caddy's matchers. They resolve dots, but a
// backend may not, so "/private/../public" has to match with them left in place too.
func matchesExempt(matchers caddyhttp.MatcherSets, r *http.Request) (bool, error) {
	if len(matchers) == 0 {
		return false, nil
	}
	exempt, err := matchers.AnyMatchWithError(r)
	climbs := strings.Contains(r.URL.Path+"/", "/../")
	if !exempt || !climbs {
		return exempt, err
	}
	literal := r.Clone(r.Context())
	literal.URL.Path = strings.ReplaceAll(r.URL.Path, "/..", "/__")
	literal.URL.RawPath = ""
	return matchers.AnyMatchWithError(literal)
}

// EditURL changes a request, and also the one from before any rewrite, which FastCGI reads.
func EditURL(r *http.Request, edit func(*http.Request)) {
	original := Original(r)
	edit(&original)
	// It changes in place, because placeholders read this very request.
	*r = *r.WithContext(context.WithValue(r.Context(), caddyhttp.OriginalRequestCtxKey, original))
	edit(r)
}
