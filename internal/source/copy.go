package source

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
)

// Copy is an origin's robots.txt as it is enforced. It never changes.
// One that has only a Version is valid, and is never served.
type Copy struct {
	*policy.Version
	// Location is where on the same host crawlers are redirected to for the file, if they are.
	Location string

	file     *preparedFile
	modified time.Time
}

func newCopy(st *state, modified time.Time) *Copy {
	f, old := st.file, st.history.Old
	if f.Failed {
		// No crawler has been given the added lines.
		old = old.With(policy.OldVersion{Version: f.own, Replaced: st.installed, Cause: policy.OwnText})
	}
	c := &Copy{Version: f.enforced.After(old), file: f, modified: modified}
	if !c.Served() {
		c.Location = f.Location
	}
	return c
}

// Served reports whether the handler answers /robots.txt with this copy. c may be nil.
func (c *Copy) Served() bool { return c != nil && c.file != nil && c.file.servedHeader != nil }

// Changed reports whether a copy that is Served has another text than the site would give.
func (c *Copy) Changed() bool { return c.file.FromFile || c.file.enforced != c.file.own }

// ServeHTTP answers a request for /robots.txt with a copy that is Served.
func (c *Copy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, values := range c.file.servedHeader {
		w.Header()[name] = slices.Clone(values)
	}
	modified, err := http.ParseTime(c.file.servedHeader.Get("Last-Modified"))
	if err != nil {
		modified = c.modified
	}
	http.ServeContent(w, r, "", modified, bytes.NewReader(slices.Concat(c.Text, c.Note)))
}

// IsKnown reports whether the copy shows what the site answers: its rules, or that it has none. c may be nil.
func (c *Copy) IsKnown() bool {
	return c != nil && c.file.isReal() && (!c.file.Unservable || len(c.Text) > 0)
}

// ServeInPlaceOfSite answers for a site that is too busy to give its own answer. The copy must be known.
func (c *Copy) ServeInPlaceOfSite(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-cache")
	if c.HTML || len(c.Text) == 0 {
		http.Error(w, "This site has no robots.txt.", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(c.Text) // a client that has left needs no answer
}
