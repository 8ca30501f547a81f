package httpd

import (
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// idleTimeout outlasts the 60 s for which load balancers commonly reuse a connection.
	idleTimeout = 75 * time.Second
	// A request may fall requestTimeout behind a rate of minRate bytes a second. Being ahead of that
	// rate earns it nothing, or a body that came fast could then stall for minutes.
	requestTimeout = 10 * time.Second
	minRate        = 64 << 10
	writeTimeout   = 30 * time.Second

	lingerTime  = 2 * time.Second
	lingerBytes = 64 << 20
)

// phase is what a connection waits for.
type phase int64

const (
	working phase = iota // for the node, which has its own bounds
	fresh                // for a first request
	idle                 // for another request
	reading              // for the rest of a request
	writing              // for the client to take the answer
	phases
)

var patience = [phases]time.Duration{fresh: requestTimeout, idle: idleTimeout, reading: requestTimeout, writing: writeTimeout}

// A conn notes what it is waiting for and since when, and the registry enforces the timeouts.
// Deadlines would cost each request three timer changes and as many reads of the clock.
type conn struct {
	net.Conn
	// lean is the same connection, for reads and writes.
	lean  net.Conn
	clock *atomic.Int64
	// state is a time on the clock, times phases, plus a phase.
	state atomic.Int64

	// The rest belongs to the goroutine that serves the connection.
	answered bool
	received int   // bytes since the last answer
	paid     int64 // the time up to which they have kept to minRate
	gentle   bool
	// A borrowed connection goes back to the quick path when it is between requests.
	borrowed, between bool
}

func (c *conn) await(p phase, since int64) { c.state.Store(since*int64(phases) + int64(p)) }

func (c *conn) waiting() (phase, time.Duration) {
	state := c.state.Load()
	return phase(state) % phases, time.Duration(c.clock.Load()-state/int64(phases)) * time.Millisecond
}

func (c *conn) Read(p []byte) (int, error) {
	switch {
	case c.between:
		return 0, io.EOF
	case c.received > 0:
		c.await(reading, c.paid)
	case c.answered:
		c.await(idle, c.clock.Load())
	default:
		c.await(fresh, c.clock.Load())
	}
	n, err := c.lean.Read(p)
	c.state.Store(int64(working))
	if now := c.clock.Load(); c.received == 0 {
		c.paid = now
	} else {
		c.paid = min(c.paid+int64(n)*1000/minRate, now)
	}
	c.received += n
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.await(writing, c.clock.Load())
	n, err := c.lean.Write(p)
	c.state.Store(int64(working))
	c.answered, c.received = true, 0
	return n, err
}

// interrupt fails the wait that the connection is in. A request that has just slipped in is still
// answered.
func (c *conn) interrupt(p phase) {
	if p == writing {
		_ = c.SetWriteDeadline(time.Unix(1, 0))
	} else {
		_ = c.SetReadDeadline(time.Unix(1, 0))
	}
}

// cut fails all reads and writes. Closing the socket would wait for a request that is being handled.
func (c *conn) cut() { _ = c.SetDeadline(time.Unix(1, 0)) }

// hangUpGently closes the connection after the answer. Closing a socket with unread data resets it,
// and the client would lose the answer that says what was wrong.
func hangUpGently(ctx *fasthttp.RequestCtx) {
	ctx.SetConnectionClose()
	if c, ok := connOf(ctx); ok {
		c.gentle = true
	}
}

func connOf(ctx *fasthttp.RequestCtx) (c *conn, ok bool) {
	stream := ctx.Conn()
	if secure, ok := stream.(*tls.Conn); ok {
		stream = secure.NetConn()
	}
	c, ok = stream.(*conn)
	return c, ok
}

// Close leaves the socket itself to whoever accepted it.
func (c *conn) Close() error {
	if tcp, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.gentle {
		c.await(reading, c.clock.Load()-(requestTimeout-lingerTime).Milliseconds())
		_ = tcp.CloseWrite()
		_, _ = io.CopyN(io.Discard, c.lean, lingerBytes)
	}
	return nil
}
