package quick

import (
	"errors"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxEvents lets one turn take all that is ready, since a busy node's turns are far apart.
	maxEvents = 1 << 14
	// Fewer connections than leastShare are served sooner than another core is woken.
	leastShare = 4

	readable = unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET
)

// A Loop serves one listener. One goroutine waits for all its sockets, and shares out what is ready
// when there is enough for more cores.
type Loop struct {
	cfg Config
	// file is an epoll set, which itself waits in Go's poller. So the loop blocks no thread, and
	// takes turns with the goroutines that wait for the store and for peers.
	file *os.File
	poll syscall.RawConn
	listener

	mu sync.Mutex
	// conns is indexed by file descriptor.
	conns []*conn

	cores   int
	helpers atomic.Int64
	readers sync.Pool
	waiters waiters
}

// Start takes a TCP listener over. If it fails, the listener is as it was.
func Start(from net.Listener, cfg Config) (*Loop, error) {
	tcp, ok := from.(*net.TCPListener)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(fd, true) // which makes os give it to Go's poller
	l := &Loop{cfg: cfg, file: os.NewFile(uintptr(fd), "epoll"), cores: runtime.GOMAXPROCS(0)}
	l.readers.New = func() any { return newReader(cfg.HeaderBytes) }
	if err == nil {
		l.poll, err = l.file.SyscallConn()
	}
	if err == nil {
		err = l.listen(tcp)
	}
	if err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	go l.run()
	return l, nil
}

// Close ends the loop. It comes after StopAccepting, once each connection is closed or past its deadline.
func (l *Loop) Close() { l.file.Close() }

func (l *Loop) run() {
	defer l.waiters.close()
	events, ready := make([]unix.EpollEvent, maxEvents), make([]*conn, 0, maxEvents)
	_ = l.poll.Read(func(fd uintptr) bool { // fails at Close
		for {
			n := pollNow(fd, events)
			conns, callers := l.claim(events[:n], ready)
			if callers && (len(conns) < leastShare || !l.recruit(l.acceptSome)) {
				l.acceptSome()
			}
			l.share(conns)
			if clear(conns); n < len(events) {
				return false
			}
			runtime.Gosched()
		}
	})
}

// claim appends the connections that are now this goroutine's to serve, and reports whether new
// ones are waiting.
func (l *Loop) claim(events []unix.EpollEvent, conns []*conn) (_ []*conn, callers bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range events {
		if event.Fd == listenerEvent {
			callers = true
			continue
		}
		// An event can outlive its socket and reach the next of that number, which does no harm.
		c := l.conns[event.Fd]
		if c == nil {
			continue
		}
		if event.Events&unix.EPOLLRDHUP != 0 {
			c.ending.Store(true)
		}
		if c.poke() {
			conns = append(conns, c)
		}
	}
	return conns, callers
}

func (l *Loop) share(conns []*conn) {
	for size := max(leastShare, len(conns)/l.cores); len(conns) >= 2*size && l.spare(); conns = conns[size:] {
		part := slices.Clone(conns[:size])
		if !l.recruit(func() { l.serve(part...) }) {
			break
		}
	}
	l.serve(conns...)
}

func (l *Loop) spare() bool { return l.helpers.Load() < int64(l.cores-1) }

// recruit runs work on another core, if one is free.
func (l *Loop) recruit(work func()) bool {
	if l.helpers.Add(1) >= int64(l.cores) {
		l.helpers.Add(-1)
		return false
	}
	go func() {
		defer l.helpers.Add(-1)
		work()
	}()
	return true
}

func (l *Loop) serve(conns ...*conn) {
	r := l.readers.Get().(*reader)
	defer l.readers.Put(r)
	for _, c := range conns {
		c.turn(r)
	}
}

// control changes what the loop waits for. Events about fd carry id.
func (l *Loop) control(operation, fd int, id int32, events uint32) (err error) {
	closed := l.poll.Control(func(poll uintptr) {
		err = pollControl(poll, operation, fd, &unix.EpollEvent{Events: events, Fd: id})
	})
	return errors.Join(closed, err)
}

func (l *Loop) watch(c *conn, events uint32) error {
	operation := unix.EPOLL_CTL_MOD
	if c.watched == 0 {
		operation = unix.EPOLL_CTL_ADD
		l.mu.Lock()
		l.conns = append(l.conns, make([]*conn, max(c.fd+1-len(l.conns), 0))...)
		l.conns[c.fd] = c
		l.mu.Unlock()
	}
	c.watched |= events
	return l.control(operation, c.fd, int32(c.fd), c.watched)
}

func (l *Loop) forget(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[c.fd] = nil
}
