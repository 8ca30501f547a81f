package quick

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// One goroutine at a time holds a connection. A new one is held by whoever accepted it.
const (
	held int32 = iota
	// poked is held, and something has happened since the holder last looked.
	poked
	parked
)

// A conn is all that an idle connection costs. As a net.Conn it is for the usual server.
type conn struct {
	loop  *Loop
	fd    int
	ip    [net.IPv6len]byte
	peer  net.TCPAddr
	state atomic.Int32
	// wake is made by the first holder that waits.
	wake                  atomic.Pointer[chan struct{}]
	readsEnded, sendEnded atomic.Bool
	// ending is set once the client has sent its last byte, of which no second event will tell.
	ending atomic.Bool

	// The rest belongs to the holder.
	keeper   Keeper
	watched  uint32
	answered bool
	unread   []byte
}

// poke tells of an event, and reports whether the caller now holds the connection.
func (c *conn) poke() bool {
	if c.state.Swap(poked) == parked {
		return true
	}
	if wake := c.wake.Load(); wake != nil {
		select {
		case *wake <- struct{}{}:
		default:
		}
	}
	return false
}

// park lets go of a connection whose socket was seen to be empty.
func (c *conn) park() {
	if c.watched == 0 && c.loop.watch(c, readable) != nil {
		c.Close()
	} else if !c.state.CompareAndSwap(held, parked) {
		go c.loop.serve(c) // a client that is never done must not keep others waiting
	}
}

// keep finds the connection a keeper, or closes it.
func (c *conn) keep() bool {
	if c.keeper == nil {
		if c.keeper = c.loop.cfg.Admit(c); c.keeper == nil {
			c.Close()
			return false
		}
		c.keeper.Rest(c.answered)
	}
	return true
}

// wait may return early, and its caller looks again.
func (c *conn) wait(events uint32) error {
	wake := c.wake.Load()
	if wake == nil {
		c.wake.Store(new(make(chan struct{}, 1)))
		return nil
	}
	if c.watched&events != events {
		if err := c.loop.watch(c, events); err != nil {
			return err
		}
	}
	<-*wake
	return nil
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) > 0 || len(p) == 0 {
		n := copy(p, c.unread)
		c.unread = c.unread[n:]
		return n, nil
	}
	for !c.readsEnded.Load() {
		n, err := recv(c.fd, p)
		if errors.Is(err, unix.EAGAIN) {
			err = c.wait(readable)
		} else if n == 0 && err == nil {
			err = io.EOF
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
	return 0, os.ErrDeadlineExceeded
}

func (c *conn) Write(p []byte) (sent int, _ error) {
	for !c.sendEnded.Load() {
		n, err := send(c.fd, p[sent:], 0)
		if errors.Is(err, unix.EAGAIN) {
			err = c.wait(readable | unix.EPOLLOUT)
		}
		if sent += n; sent == len(p) || err != nil {
			return sent, err
		}
	}
	return sent, os.ErrDeadlineExceeded
}

func (c *conn) CloseWrite() error { return shutdownNow(c.fd) }

// Close is for the holder, which never lets go after it.
func (c *conn) Close() error {
	if c.watched != 0 {
		c.loop.forget(c)
	}
	closeNow(c.fd)
	if c.keeper != nil {
		c.keeper.Release()
	}
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return c.loop.addr }
func (c *conn) RemoteAddr() net.Addr { return &c.peer }

func (c *conn) SetReadDeadline(t time.Time) error  { return c.end(&c.readsEnded, t) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.end(&c.sendEnded, t) }

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetWriteDeadline(t), c.SetReadDeadline(t))
}

func (c *conn) end(ended *atomic.Bool, t time.Time) error {
	if t.IsZero() || t.After(time.Now()) {
		return errors.ErrUnsupported
	}
	if ended.Store(true); c.poke() {
		go c.loop.serve(c)
	}
	return nil
}
