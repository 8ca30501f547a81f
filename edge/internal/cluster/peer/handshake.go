package peer

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"hopring/edge/internal/web/socket"
)

const (
	// protocolVersion stays at 1, or a ring would split during its upgrade. What a release adds is
	// a feature in its greeting.
	protocolVersion = 1
	connectTimeout  = 2 * time.Second
	// handshakeTimeout is long, as starting again would only add to the load of a busy peer.
	handshakeTimeout = 15 * time.Second
	askTimeout       = 4 * time.Second
)

// ErrRefused marks a node that was reached, and can never be a peer as the two are configured.
var ErrRefused = errors.New("refused")

var errSecret = fmt.Errorf("%w: it has another cluster secret; check --cluster-secret, and during a rotation --cluster-secret-accept", ErrRefused)

// hello is the first frame in each direction. It is JSON so that any release can read any other's.
type hello struct {
	Protocol int    `json:"protocol"`
	Store    string `json:"store"`
	Name     string `json:"name"`
	// Features is absent from the first release's.
	Features []string `json:"features,omitempty"`
}

// conn is a connection whose other end has proved that it belongs to the ring.
type conn struct {
	*tls.Conn
	frames frameReader
	theirs hello
}

// abort closes the connection without TLS's farewell, which could wait on a frozen peer.
func (c *conn) abort() { _ = c.NetConn().Close() }

// dial opens a connection that is closed when ctx ends, or by calling release.
func (t *Transport) dial(ctx context.Context, addr string) (c *conn, release func(), err error) {
	raw, err := t.connect(ctx, "tcp", addr)
	if err != nil {
		return nil, nil, err
	}
	release = closeWith(ctx, raw)
	if c, err = t.greet(tls.Client(socket.Lean(raw), t.tls)); err != nil {
		release()
		return nil, nil, err
	}
	return c, release, nil
}

func closeWith(ctx context.Context, raw net.Conn) (release func()) {
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	return func() {
		stop()
		_ = raw.Close()
	}
}

func (t *Transport) greet(secured *tls.Conn) (*conn, error) {
	c := &conn{Conn: secured, frames: frameReader{src: secured}}
	_ = c.SetDeadline(time.Now().Add(handshakeTimeout))
	ours, err := json.Marshal(t.hello)
	if err != nil {
		return nil, err
	}
	if err := c.Handshake(); err != nil {
		return nil, err
	}
	// If the write fails, the read tells why: it gets the alert of a server that refused our key.
	_, _ = c.Write(appendFrame(nil, frame{payload: ours}))
	f, err := c.frames.next()
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return nil, errSecret
	} else if err != nil {
		return nil, err
	}

	var theirs hello
	if err := json.Unmarshal(f.payload, &theirs); err != nil {
		return nil, fmt.Errorf("reading its greeting: %w", err)
	}
	switch {
	case theirs.Protocol != t.hello.Protocol:
		return nil, fmt.Errorf("%w: it speaks peer protocol %d and this node %d; run releases that share one",
			ErrRefused, theirs.Protocol, t.hello.Protocol)
	case theirs.Store != t.hello.Store:
		return nil, fmt.Errorf("%w: it uses another store (%q, and this node %q); the nodes of a ring need the same --cassandra and --keyspace",
			ErrRefused, theirs.Store, t.hello.Store)
	}
	c.theirs = theirs
	return c, c.SetDeadline(time.Time{})
}

// Ask makes one call on a connection of its own, to a node that need not be a member.
func (t *Transport) Ask(ctx context.Context, addr string, kind Kind, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	c, release, err := t.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	defer release()
	if _, err := c.Write(appendFrame(nil, frame{tag: uint8(kind), payload: request})); err != nil {
		return nil, err
	}
	f, err := c.frames.next()
	if err != nil {
		return nil, err
	}
	if f.tag != tagAnswer {
		return nil, errors.New(string(f.payload))
	}
	return f.payload, nil
}
