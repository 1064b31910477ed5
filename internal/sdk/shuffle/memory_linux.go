package shuffle

import (
	"os"

	"github.com/mrctl/mrctl/internal/sdk/raw"
	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// allocate returns a zeroed array, on huge pages if it is large: it is read at
// random, and would otherwise miss the TLB on every access.
func allocate[T any](n int) []T {
	array := make([]T, n)
	advise(raw.SliceBytes(array), unix.MADV_HUGEPAGE)
	return array
}

// release gives the memory of an array that holds no pointers back at once, not at the next collection.
func release[T any](array []T) { advise(raw.SliceBytes(array[:cap(array)]), unix.MADV_DONTNEED) }

// advise ignores errors: advice changes only speed and footprint.
func advise(memory []byte, advice int) {
	if len(memory) >= hugePage {
		_ = unix.Madvise(memory[:len(memory)&^(os.Getpagesize()-1)], advice)
	}
}
