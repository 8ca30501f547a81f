//go:build !race

package socket

import (
	"io"
	"iter"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Lean returns a connection that does the same for less CPU. One goroutine may read at a time, and
// one write.
//
// The socket never blocks, so its calls need not tell the scheduler that they might. Otherwise a
// slow send makes the runtime hand the processor to another thread. Also recv and send skip the
// file layer that read and write go through.
func Lean(c net.Conn) net.Conn {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return c
	}
	l := &lean{Conn: c, raw: raw}
	l.in.try, l.out.try = l.in.receive, l.out.send
	return l
}

// Serve runs serve on a lean connection that only it may read, and that it must not close.
//
// Once a read has emptied the socket, the next one waits for the poller before it tries, which
// saves a call that would fail. Go forgets the poller's signal whenever a read begins, so the whole
// of serve runs as a coroutine inside a single read.
func Serve(c net.Conn, serve func(net.Conn)) {
	l, ok := Lean(c).(*lean)
	if !ok {
		serve(c)
		return
	}
	s := &served{lean: l}
	resume, finish := iter.Pull(func(wait func(struct{}) bool) {
		s.wait = wait
		serve(s)
	})
	s.ended = l.raw.Read(func(fd uintptr) bool {
		s.fd = fd
		_, waiting := resume()
		return !waiting
	})
	finish()
}

type served struct {
	*lean
	fd   uintptr
	wait func(struct{}) bool
	// ended is why the single read has ended, after which fd may be closed.
	ended   error
	reads   int
	emptied bool
}

func (s *served) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.in.buf, s.in.n = p, 0
	for ; s.ended == nil; s.emptied = true {
		if s.emptied && !s.wait(struct{}{}) {
			break
		}
		if s.in.receive(s.fd) {
			// An end of stream that came with the data gives no signal of its own. That is usual
			// only for a first request, and otherwise the caller's idle timeout finds it.
			s.reads++
			s.emptied = s.in.n < len(p) && s.in.n > 0 && s.reads > 1
			return s.in.received(nil)
		}
	}
	return s.in.received(s.ended)
}

type lean struct {
	net.Conn
	raw     syscall.RawConn
	in, out transfer
}

// A transfer holds a call's arguments and results, so that no closure is allocated for each.
type transfer struct {
	try   func(fd uintptr) (finished bool)
	buf   []byte
	n     int
	errno syscall.Errno
}

func (t *transfer) step(trap, fd, flags uintptr) {
	for t.errno = unix.EINTR; t.errno == unix.EINTR; {
		var n uintptr
		n, _, t.errno = syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&t.buf[t.n])), uintptr(len(t.buf)-t.n), flags, 0, 0)
		if t.errno == 0 {
			t.n += int(n)
		}
	}
}

func (t *transfer) receive(fd uintptr) bool {
	t.step(unix.SYS_RECVFROM, fd, 0)
	return t.errno != unix.EAGAIN
}

func (t *transfer) send(fd uintptr) bool {
	for t.errno = 0; t.errno == 0 && t.n < len(t.buf); {
		t.step(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL)
	}
	return t.errno != unix.EAGAIN
}

func (t *transfer) result(name string, err error) (int, error) {
	if t.buf = nil; err == nil && t.errno != 0 {
		err = os.NewSyscallError(name, t.errno)
	}
	return t.n, err
}

func (t *transfer) received(err error) (int, error) {
	n, err := t.result("recv", err)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (l *lean) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	l.in.buf, l.in.n = p, 0
	return l.in.received(l.raw.Read(l.in.try))
}

func (l *lean) Write(p []byte) (int, error) {
	l.out.buf, l.out.n = p, 0
	return l.out.result("send", l.raw.Write(l.out.try))
}
