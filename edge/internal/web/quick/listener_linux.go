package quick

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	listenerEvent = -1
	// A turn takes acceptBatch new connections and those that are waiting then. Later ones come after the open ones.
	acceptBatch = 32
	// acceptPause is the wait after a failure, most likely for want of file descriptors.
	acceptPause = 20 * time.Millisecond
	// lastAccepts bounds the connections that are taken from the queue before it closes.
	lastAccepts = 4096
)

type listener struct {
	// accepting is held for reading while socket is in use, which is -1 once it is closed.
	accepting sync.RWMutex
	socket    int
	addr      net.Addr
	paused    atomic.Bool
}

// listen keeps a copy of the socket, so that Go's poller no longer hears of each connection.
func (l *Loop) listen(from *net.TCPListener) error {
	raw, err := from.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { l.socket, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(closed, err); err != nil {
		return err
	}
	if err := l.control(unix.EPOLL_CTL_ADD, l.socket, listenerEvent, readable); err != nil {
		return errors.Join(err, unix.Close(l.socket))
	}
	// Both only save time. Accepted sockets inherit the first, and by the second they come with a request.
	_ = unix.SetsockoptInt(l.socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	_ = unix.SetsockoptInt(l.socket, unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, int(Deferral.Seconds()))
	l.addr = from.Addr()
	from.Close()
	return nil
}

// StopDeferring should come a Deferral before StopAccepting, which resets what the kernel still holds back.
func (l *Loop) StopDeferring() {
	l.withSocket(func() { _ = unix.SetsockoptInt(l.socket, unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 0) })
}

// StopAccepting closes the listener. Once it returns, each connection is closed or has a Keeper.
func (l *Loop) StopAccepting() {
	_ = l.accept(lastAccepts) // what is left is reset
	l.accepting.Lock()
	defer l.accepting.Unlock()
	if l.socket >= 0 {
		unix.Close(l.socket)
		l.socket = -1
	}
}

func (l *Loop) withSocket(use func()) {
	l.accepting.RLock()
	defer l.accepting.RUnlock()
	if l.socket >= 0 {
		use()
	}
}

func (l *Loop) acceptSome() {
	if l.paused.Load() {
		return
	}
	err := l.accept(acceptBatch)
	if err == nil {
		// A busy node's turns are far apart, so at a fixed number each the queue would overflow.
		err = l.accept(l.queued())
	}
	switch {
	case err == nil:
		l.askAgain()
	case !errors.Is(err, unix.EAGAIN) && !l.paused.Swap(true):
		l.cfg.CannotAccept(os.NewSyscallError("accept4", err))
		time.AfterFunc(acceptPause, func() {
			l.paused.Store(false)
			l.askAgain()
		})
	}
}

// queued counts the connections that wait to be accepted, which a listener reports as Unacked.
func (l *Loop) queued() (n int) {
	l.withSocket(func() {
		if info, err := unix.GetsockoptTCPInfo(l.socket, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			n = int(info.Unacked)
		}
	})
	return n
}

// askAgain makes the loop hear once more of the connections that are waiting.
func (l *Loop) askAgain() {
	l.withSocket(func() { _ = l.control(unix.EPOLL_CTL_MOD, l.socket, listenerEvent, readable) }) // fails only after Close
}

// accept serves up to so many new connections. It ends with EAGAIN if there are no more.
func (l *Loop) accept(most int) (err error) {
	r := l.readers.Get().(*reader)
	defer l.readers.Put(r)
	l.withSocket(func() {
		for n := 1; n <= most; n++ {
			var c *conn
			if c, err = accept(l.socket); err != nil {
				return
			}
			if n%leastShare == 0 && l.spare() {
				l.recruit(l.acceptSome)
			}
			c.loop = l
			if c.turn(r); !hasCallers(l.socket) {
				err = unix.EAGAIN
				return
			}
		}
	})
	return err
}
