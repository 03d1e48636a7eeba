package fetch

import (
	"fmt"
	"net/http"
)

// Answer is what the site, or a file, says that robots.txt is. It is stored as JSON with the history.
type Answer struct {
	Text   []byte      `json:"text"`
	Header http.Header `json:"header,omitempty"`
	// Location is where on the same site /robots.txt redirects to, if it does.
	Location string `json:"location,omitempty"`
	Warning  string `json:"remark,omitempty"`

	Reached  bool `json:"reached"`          // the request passed through its Owner's handler
	Absent   bool `json:"absent,omitempty"` // the site has no robots.txt
	FromFile bool `json:"from_file,omitempty"`
	// Unservable is set if Text is another site's, or is not the whole file.
	Unservable bool `json:"foreign,omitempty"`
	// Failed is set on the empty Answer that goes with an error. It is never stored.
	Failed bool `json:",omitempty"`
}

func unreadable(why string) Answer {
	return Answer{Unservable: true, Warning: why + ", so nothing is enforced; the file option would give it rules"}
}

// Answer reads a response that has not failed.
func (r *Recorder) Answer() Answer {
	answered := fmt.Sprintf("the site answers our request for /robots.txt with %d", r.status)
	encoding := r.header.Get("Content-Encoding")
	switch {
	case r.status == http.StatusNotFound || r.status == http.StatusGone:
		return Answer{Absent: true, Warning: answered + ", so it has no rules of its own"}
	case r.status >= http.StatusMultipleChoices:
		// Crawlers may well be given a file, which added lines must not replace.
		return unreadable(answered)
	case encoding != "" && encoding != "identity":
		return unreadable("the site compresses /robots.txt unasked")
	}
	return Answer{Text: r.body.Bytes(), Unservable: r.cut, Header: KeptHeader(r.header)}
}

// keptNames are passed on with the copy. Other headers, such as cookies, may be meant for one client.
var keptNames = []string{
	"Cache-Control", "Content-Type", "Etag", "Last-Modified", "X-Robots-Tag",
	"Access-Control-Allow-Origin", "Strict-Transport-Security",
}

const maxHeaderSize = 4 << 10

// KeptHeader returns the part of a response's header that everyone may be served.
func KeptHeader(header http.Header) http.Header {
	kept := http.Header{}
	for _, name := range keptNames {
		values := header[name]
		if len(values) > 0 && headerSize(values) <= maxHeaderSize {
			kept[name] = values
		}
	}
	return kept.Clone() // net/http carves all of a response's values out of one slice
}

func headerSize(values []string) (size int) {
	const perValue = 16
	for _, value := range values {
		size += perValue + len(value)
	}
	return size
}
