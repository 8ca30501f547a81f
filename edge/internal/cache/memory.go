package cache

import "golang.org/x/sys/unix"

func reserve(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
}

// Unmapping fails only for memory that reserve did not return.
func release(memory []byte) { _ = unix.Munmap(memory) }
