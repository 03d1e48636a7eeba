package caddysite

import (
	"net/http"
	"reflect"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
)

var headersPackage = reflect.TypeFor[headers.Handler]().PkgPath()

// BeneathDeferredHeaders returns a writer that the site's deferred header blocks do not reach.
// They run after us, and one that forbids forms or removes cookies would lock people out.
func BeneathDeferredHeaders(w http.ResponseWriter) http.ResponseWriter {
	beneath := w
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return beneath
		}
		kind := reflect.TypeOf(w)
		w = wrapper.Unwrap()
		if kind.Kind() == reflect.Pointer && kind.Elem().PkgPath() == headersPackage {
			beneath = w
			beneath.Header().Del("Server") // removing it is the usual reason for such a block
		}
	}
}
