package tarpit

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"
)

// The filler as it goes over an HTTP/1 connection. Only HTTP/1.1 has chunks.
var (
	chunkedFiller = fmt.Appendf(nil, "%x\r\n%s\r\n", len(filler), filler)
	plainFiller   = []byte(filler)
)

// heldConn is a hijacked HTTP/1 connection. Between writes it is only an entry
// in the runtime's timer loop. Each write is done by a short-lived
// goroutine, so a client that does not read holds up nobody else.
type heldConn struct {
	slot   *slot
	conn   net.Conn
	filler []byte

	mu           sync.Mutex // guards the rest, and is held while writing
	timer        *time.Timer
	stopWatching func() bool
}

// holdConn takes over conn, on which a header has been sent, and returns at once.
func (s *slot) holdConn(conn net.Conn, isChunked bool) {
	c := &heldConn{slot: s, conn: conn, filler: plainFiller}
	if isChunked {
		c.filler = chunkedFiller
	}
	_ = conn.SetWriteDeadline(s.end)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(c.pause(), c.tick)
	c.stopWatching = context.AfterFunc(s.pit.ctx, c.abort)
}

func (c *heldConn) pause() time.Duration {
	return min(c.slot.pit.config.Interval, time.Until(c.slot.end))
}

func (c *heldConn) tick() {
	if !time.Now().Before(c.slot.end) || !c.write() {
		c.abort()
	}
}

// write sends the filler and schedules the next, and reports whether it could.
func (c *heldConn) write() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Nothing reads the connection, so a failed write is how we learn that the client has left.
	if _, err := c.conn.Write(c.filler); err != nil {
		return false
	}
	c.timer.Reset(c.pause())
	return true
}

// abort closes the connection in the middle of the body, and drops
// every reference to it. It may be called again.
func (c *heldConn) abort() {
	// This comes before the lock, since it frees a write that is stuck.
	// It goes beneath TLS, whose own Close can block for five seconds.
	conn := c.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	c.stopWatching()
	c.slot.release()
}
