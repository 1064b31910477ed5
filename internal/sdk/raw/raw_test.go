package raw

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// beforeGuard returns a page of text, after which any load faults.
func beforeGuard(t *testing.T) []byte {
	t.Helper()
	size := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	for i := range size {
		memory[i] = byte(i%251 + 1)
	}
	return memory[:size:size]
}

func TestPeeksStayInMappedMemory(t *testing.T) {
	page := beforeGuard(t)
	for left := range 80 {
		for length := range left + 1 {
			b := page[len(page)-left:][:length]
			if can, want := CanPeek16(b, 15), length >= 1 && length <= 15 && left >= 16; can != want {
				t.Fatalf("CanPeek16 of %d bytes, %d before the page's end, is %t", length, left, can)
			} else if can {
				first, second := Peek16(b)
				if got := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, first), second); !bytes.HasPrefix(got, b) {
					t.Fatalf("Peek16(%v) = %v", b, got)
				}
			}
			var words [8]uint64
			if ok, want := Peek64(b, &words), length >= 1 && left >= 64; ok != want || ok && !bytes.HasPrefix(Bytes(&words), b[:min(length, 64)]) {
				t.Fatalf("Peek64 of %d bytes, %d before the page's end, gave %v and %t", length, left, words, ok)
			}
		}
	}
}
