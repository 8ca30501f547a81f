// Package offheap provides memory that the garbage collector neither walks nor counts. On the heap,
// each byte that stays would let another byte of garbage pile up beside it.
package offheap

import "golang.org/x/sys/unix"

// Reserve returns zeroed memory, which becomes resident as it is written.
func Reserve(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		preferHugePages(memory)
	}
	return memory, err
}

// Release gives back what Reserve returned. Unmapping fails only for other memory.
func Release(memory []byte) { _ = unix.Munmap(memory) }
