package task

import (
	"encoding/hex"
	"io"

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

// DigestOf reads content to its end.
func DigestOf(content io.Reader) (Digest, error) {
	hash := xxh3.New()
	size, err := io.Copy(hash, content)
	return Digest{Size: size, Hash: HashOf(hash.Sum128())}, err
}
