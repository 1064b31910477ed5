package shuffle

import (
	"fmt"

	"github.com/mrctl/mrctl/internal/sdk/raw"
	"golang.org/x/sys/unix"
)

// mapFrom is the size from which an array lies outside the Go heap. There its
// untouched pages cost nothing, where Go might clear them all, and release
// gives it back at once.
const mapFrom = 1 << 20

// allocate returns a zeroed array of a type that holds no pointers. The caller must release it.
func allocate[T any](n int) []T {
	var element T
	size := n * len(raw.Bytes(&element))
	if size < mapFrom {
		return make([]T, n)
	}
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Errorf("allocating %d bytes: %w", size, err))
	}
	useHugePages(memory)
	return raw.Slice[T](memory, n)
}

// release frees an array that came from allocate.
func release[T any](array []T) {
	if memory := raw.SliceBytes(array[:cap(array)]); len(memory) >= mapFrom {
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
