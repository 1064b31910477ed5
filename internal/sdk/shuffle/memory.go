package shuffle

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// mapFrom is the size from which an array lies outside the Go heap. There its
// untouched pages cost nothing, where Go might clear them all, and release
// gives it back at once.
const mapFrom = 1 << 20

// allocate returns zeroed memory. The caller must release it.
func allocate(size int) []byte {
	if size < mapFrom {
		return make([]byte, size)
	}
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Errorf("allocating %d bytes: %w", size, err))
	}
	useHugePages(memory)
	return memory
}

// release frees memory as allocate returned it.
func release(memory []byte) {
	if len(memory) >= mapFrom {
		_ = unix.Munmap(memory)
	}
}

// touch brings the bytes at offsets into the cache. The loads do not depend on each other, so their misses
// overlap, but only as many as fit in the processor's window of instructions: the loop must do nothing else.
//
//go:noinline
func touch(memory []byte, offsets []uint32) (sum byte) {
	for _, at := range offsets {
		sum += memory[at]
	}
	return sum
}
