package site

import (
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// ExtendTimeouts keeps a wait in the queue from using up the server's read_body and write timeouts, which
// run from the request's arrival. It must come before the wait, since a deadline that has passed cannot be moved.
func ExtendTimeouts(w http.ResponseWriter, r *http.Request, wait time.Duration, readsOn bool) {
	server := r.Context().Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	control := http.NewResponseController(w)
	// Caddy keeps each deadline a second time, and sets it again at every read and write.
	reader, writer := caddyhttp.IdleTimeoutsFromContext(r.Context())
	// Once a body is read, net/http clears the deadline. A new one would end the connection when it passed.
	if server.ReadTimeout > 0 && r.ContentLength != 0 && readsOn {
		deadline := time.Now().Add(wait + time.Duration(server.ReadTimeout))
		if reader != nil {
			reader.Deadline.HardDeadline = deadline
		}
		_ = control.SetReadDeadline(deadline) // where that is not supported, there is no deadline
	}
	if server.WriteTimeout > 0 {
		deadline := time.Now().Add(wait + time.Duration(server.WriteTimeout))
		if writer != nil {
			writer.Deadline.HardDeadline = deadline
		}
		_ = control.SetWriteDeadline(deadline)
	}
}
