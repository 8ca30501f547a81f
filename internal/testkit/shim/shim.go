// Package shim gives a node a network that can be cut and a clock that can be wrong, without root.
// It is no part of hopring: Build links it into a copy, underneath the standard library.
package shim

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

const (
	variable = "HOPRING_SHIM"
	poll     = 20 * time.Millisecond
	// heldChunks stands in for a socket's buffer.
	heldChunks = 4096
)

// A Dir holds one node's faults as files, so they outlast a restart and reach a frozen process.
type Dir string

// Env makes a process obey d.
func (d Dir) Env() string { return variable + "=" + string(d) }

// Own is the Dir that this process obeys.
func Own() Dir { return Dir(os.Getenv(variable)) }

func (d Dir) file(name string) string { return filepath.Join(string(d), name) }

// Cut drops the node's packets to addr, and stalls its connections there in both directions.
func (d Dir) Cut(addr string) error { return os.WriteFile(d.file(addr), nil, 0o600) }

// Slow lets each of the node's connections to addr carry so many bytes a second.
func (d Dir) Slow(addr string, rate int64) error { return d.setNumber("slow "+addr, rate) }

// Mend undoes Cut. What was held back arrives late, as it would after TCP's retransmissions.
func (d Dir) Mend(addr string) error { return os.Remove(d.file(addr)) }

// IsCut looks afresh each time, so a cut is in force when Cut returns.
func (d Dir) IsCut(addr string) bool {
	_, err := os.Stat(d.file(addr))
	return !errors.Is(err, fs.ErrNotExist)
}

// Skew steps the node's wall clock, in whole seconds. Its monotonic clock stays right.
func (d Dir) Skew(by time.Duration) error { return d.setNumber("skew", int64(by/time.Second)) }

func (d Dir) setNumber(name string, n int64) error {
	return os.WriteFile(d.file(name), strconv.AppendInt(nil, n, 10), 0o600)
}

func (d Dir) number(name string) (int64, error) {
	text, _ := os.ReadFile(d.file(name))
	return strconv.ParseInt(string(text), 10, 64)
}

// FollowSkew calls set with the skew now, and from then on in the background.
func (d Dir) FollowSkew(set func(seconds int64)) {
	read := func() {
		if seconds, err := d.number("skew"); err == nil {
			set(seconds)
		}
	}
	read()
	go func() {
		for range time.Tick(10 * poll) {
			read()
		}
	}()
}

// Dial puts a proxy, which heeds cuts, in front of the connection that dial makes.
func (d Dir) Dial(ctx context.Context, addr string, dial func() (net.Conn, error)) (net.Conn, error) {
	for d.IsCut(addr) {
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, &net.OpError{Op: "dial", Net: "tcp", Err: os.ErrDeadlineExceeded}
		}
	}
	far, err := dial()
	if err != nil {
		return nil, err
	}
	near, middle := net.Pipe()
	go d.relay(addr, far, middle)
	go d.relay(addr, middle, far)
	return proxied{near, far}, nil
}

func (d Dir) relay(addr string, to, from net.Conn) {
	chunks := make(chan []byte, heldChunks)
	go func() {
		defer close(chunks)
		for buf := make([]byte, 32<<10); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			chunks <- bytes.Clone(buf[:n])
		}
	}()
	defer to.Close()
	for open := true; open; {
		var chunk []byte
		chunk, open = <-chunks
		for d.IsCut(addr) {
			time.Sleep(poll)
		}
		if rate, _ := d.number("slow " + addr); rate > 0 {
			time.Sleep(time.Duration(len(chunk)) * time.Second / time.Duration(rate))
		}
		if open {
			_, _ = to.Write(chunk) // the other relay notices a broken connection
		}
	}
}

type proxied struct {
	net.Conn
	far net.Conn
}

func (p proxied) LocalAddr() net.Addr  { return p.far.LocalAddr() }
func (p proxied) RemoteAddr() net.Addr { return p.far.RemoteAddr() }
