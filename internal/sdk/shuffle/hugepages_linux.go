package shuffle

import "golang.org/x/sys/unix"

// useHugePages spares memory that is read at random a TLB miss on every access. Without them it is only slower.
func useHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
