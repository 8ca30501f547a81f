//go:build race

package quick

import "syscall"

// The race detector orders goroutines by the standard calls.

func recv(fd int, p []byte) (int, error) {
	n, err := syscall.Read(fd, p)
	return max(n, 0), err
}

func send(fd int, p []byte, _ int) (int, error) {
	n, err := syscall.Write(fd, p)
	return max(n, 0), err
}
