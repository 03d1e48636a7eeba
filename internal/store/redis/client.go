package redis

import (
	"context"
	"net"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// newClient returns a client that tries each call once, and dials until ctx ends.
func newClient(ctx context.Context, o goredis.Options) *goredis.Client {
	o.Protocol, o.DisableIdentity = 2, true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	o.ContextTimeoutEnabled = true
	o.DialTimeout, o.ReadTimeout = callTimeout, callTimeout
	o.MaxRetries = -1 // a second try could count a strike twice
	dial := goredis.NewDialer(&o)
	o.Dialer = func(_ context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr) // the library's own context would outlast Close
		if err != nil {
			return failedDial{err}, nil //nolint:nilerr // see failedDial
		}
		return conn, nil
	}
	return goredis.NewClient(&o)
}

// failedDial is a connection that gives the dial's error when it is first used. The library prints each
// failed dial through a global logger, which other plugins share, but only returns a failed write.
type failedDial struct{ err error }

func (c failedDial) Read([]byte) (int, error)       { return 0, c.err }
func (c failedDial) Write([]byte) (int, error)      { return 0, c.err }
func (failedDial) Close() error                     { return nil }
func (failedDial) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (failedDial) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (failedDial) SetDeadline(time.Time) error      { return nil }
func (failedDial) SetReadDeadline(time.Time) error  { return nil }
func (failedDial) SetWriteDeadline(time.Time) error { return nil }
