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
