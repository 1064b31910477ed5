package task

import (
	"encoding/hex"
	"io"
	"os"
	"syscall"

	"github.com/zeebo/xxh3"
)

// Digest describes a file's content.
type Digest struct {
	Size int64 `json:"size"`
	// Hash is a 128-bit XXH3 in hexadecimal. It is empty for a segment with no records.
	Hash string `json:"hash,omitempty"`
}

// HashOf returns a hash in the form of a Digest's.
func HashOf(sum xxh3.Uint128) string {
	bytes := sum.Bytes()
	return hex.EncodeToString(bytes[:])
}

// DigestOfFile reads a file. It follows no link, and does not wait on a pipe.
func DigestOfFile(path string) (Digest, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Digest{}, err
	}
	defer file.Close()
	hash := xxh3.New()
	size, err := io.Copy(hash, file)
	return Digest{Size: size, Hash: HashOf(hash.Sum128())}, err
}
