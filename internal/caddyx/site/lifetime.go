package site

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// CapLifetime returns a writer whose response no cache is told to keep for longer than limit,
// whatever the site's header directive says. Its user must call WriteHeader.
func CapLifetime(w http.ResponseWriter, limit time.Duration) http.ResponseWriter {
	return &cappingWriter{w, limit}
}

type cappingWriter struct {
	http.ResponseWriter
	limit time.Duration
}

func (w *cappingWriter) WriteHeader(status int) {
	w.ResponseWriter = ApplyDeferredHeaders(w.ResponseWriter, status)
	capLifetime(w.Header(), w.limit)
	w.ResponseWriter.WriteHeader(status)
}

var (
	maxAge = regexp.MustCompile(`(?i)\b(max-age|s-maxage)\s*=\s*"?(\d+)"?`)
	// maxStale adds to the lifetime.
	maxStale = regexp.MustCompile(`(?i)\b(stale-while-revalidate|stale-if-error)\s*=\s*"?\d+"?`)
)

func capLifetime(header http.Header, limit time.Duration) {
	capAge := func(directive string) string {
		parts := maxAge.FindStringSubmatch(directive)
		seconds, _ := strconv.Atoi(parts[2]) // the largest int, if it has too many digits
		return parts[1] + "=" + strconv.Itoa(min(seconds, int(limit.Seconds())))
	}
	for name, values := range header {
		// CDNs have headers of their own, such as CDN-Cache-Control.
		if !strings.HasSuffix(name, "Cache-Control") && name != "Surrogate-Control" {
			continue
		}
		capped := maxAge.ReplaceAllStringFunc(strings.Join(values, ", "), capAge)
		header.Set(name, maxStale.ReplaceAllString(capped, "$1=0"))
	}
	latest := time.Now().Add(limit)
	if expires, err := http.ParseTime(header.Get("Expires")); err == nil && expires.After(latest) {
		header.Set("Expires", latest.UTC().Format(http.TimeFormat))
	}
}
