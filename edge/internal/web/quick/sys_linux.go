package quick

import (
	"encoding/binary"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// None of these calls blocks, so they do not tell the scheduler that they might. Otherwise a slow
// one makes the runtime hand the processor to another thread.

func result(n uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func pollNow(poll uintptr, events []unix.EpollEvent) int {
	for {
		n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, poll, uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
		if errno != unix.EINTR {
			ready, _ := result(n, errno) // no other error can come of these arguments
			return ready
		}
	}
}

func pollControl(poll uintptr, operation, fd int, event *unix.EpollEvent) error {
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_CTL, poll, uintptr(operation), uintptr(fd), uintptr(unsafe.Pointer(event)), 0, 0)
	_, err := result(n, errno)
	return err
}

func shutdownNow(fd int) error {
	n, _, errno := syscall.RawSyscall(unix.SYS_SHUTDOWN, uintptr(fd), unix.SHUT_WR, 0)
	_, err := result(n, errno)
	return err
}

func closeNow(fd int) { _, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }

// hasCallers is much cheaper than an accept that finds nobody, which first makes a socket.
func hasCallers(listener int) bool {
	fd, now := unix.PollFd{Fd: int32(listener), Events: unix.POLLIN}, unix.Timespec{}
	n, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fd)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	return n > 0 || errno != 0
}

func accept(listener int) (*conn, error) {
	var peer unix.RawSockaddrInet6
	for {
		size := uint32(unsafe.Sizeof(peer))
		fd, _, errno := syscall.RawSyscall6(unix.SYS_ACCEPT4, uintptr(listener), uintptr(unsafe.Pointer(&peer)), uintptr(unsafe.Pointer(&size)),
			unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
		if errno == unix.EINTR || errno == unix.ECONNABORTED {
			continue
		}
		if errno != 0 {
			return nil, errno
		}
		c := &conn{fd: int(fd), ip: peer.Addr}
		c.peer.IP, c.peer.Port = c.ip[:], int(binary.BigEndian.Uint16((*[2]byte)(unsafe.Pointer(&peer.Port))[:]))
		if peer.Family == unix.AF_INET {
			c.peer.IP = append(c.ip[:0], (*unix.RawSockaddrInet4)(unsafe.Pointer(&peer)).Addr[:]...)
		}
		return c, nil
	}
}
