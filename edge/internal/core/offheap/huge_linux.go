package offheap

import "golang.org/x/sys/unix"

// preferHugePages spares most lookups a miss in the TLB. The kernel is free to refuse.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
