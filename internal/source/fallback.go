package source

import "net/http"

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
