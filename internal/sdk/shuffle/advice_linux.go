package shuffle

import (
	"os"

	"golang.org/x/sys/unix"
)

// useHugePages spares memory that is read at random a TLB miss on every access. Without them it is only slower.
func useHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

// uncache frees the cached pages of a range. The output then reuses them, and
// in a virtual machine a page that was not in use costs several times as much.
func uncache(file *os.File, from, to int64) {
	_ = unix.Fadvise(int(file.Fd()), from, to-from, unix.FADV_DONTNEED)
}
