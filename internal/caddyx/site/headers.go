package site

import (
	"net/http"
	"reflect"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
)

var headersPackage = reflect.TypeFor[headers.Handler]().PkgPath()

// ApplyDeferredHeaders runs the site's deferred header blocks now, and returns a writer that they do not reach.
// Otherwise they run after us, and one that forbids forms or removes cookies would lock people out.
func ApplyDeferredHeaders(w http.ResponseWriter, status int) http.ResponseWriter {
	beneath := w
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return beneath
		}
		if link, ok := linkOfHeaderBlock(w); ok {
			beneath = link.ResponseWriter
			link.ResponseWriter = headersOnly{beneath}
			w.WriteHeader(status)
			link.ResponseWriter = beneath
		}
		w = wrapper.Unwrap()
	}
}

// linkOfHeaderBlock returns the part of a deferred header block's private writer that holds the next writer.
func linkOfHeaderBlock(w http.ResponseWriter) (link *caddyhttp.ResponseWriterWrapper, ok bool) {
	writer := reflect.Indirect(reflect.ValueOf(w))
	if writer.Kind() != reflect.Struct || writer.Type().PkgPath() != headersPackage {
		return nil, false
	}
	field := writer.FieldByName("ResponseWriterWrapper")
	if !field.IsValid() {
		return nil, false
	}
	return reflect.TypeAssert[*caddyhttp.ResponseWriterWrapper](field)
}

// headersOnly lets the headers be changed, and does not send them.
type headersOnly struct{ http.ResponseWriter }

func (headersOnly) WriteHeader(int) {}
