// Package httpstatus names the status codes that net/http does not.
package httpstatus

// ClientLeft is what nginx and Caddy log when the client leaves before its answer.
const ClientLeft = 499
