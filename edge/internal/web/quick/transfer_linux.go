//go:build !race

package quick

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func recv(fd int, p []byte) (int, error) { return transfer(unix.SYS_RECVFROM, fd, p, 0) }

func send(fd int, p []byte, flags int) (int, error) {
	return transfer(unix.SYS_SENDTO, fd, p, flags|unix.MSG_NOSIGNAL)
}

func transfer(trap uintptr, fd int, p []byte, flags int) (int, error) {
	for {
		n, _, errno := syscall.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(flags), 0, 0)
		if errno != unix.EINTR {
			return result(n, errno)
		}
	}
}
