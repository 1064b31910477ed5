package task

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"

	"github.com/klauspost/compress/snappy"
)

// Packed is a list with an element for each input file. It travels in JSON as
// one compressed string, which for ten thousand files is several times faster. It is never stored.
type Packed[T any] []T

// MarshalText implements encoding.TextMarshaler.
func (p Packed[T]) MarshalText() ([]byte, error) {
	var packed bytes.Buffer
	err := gob.NewEncoder(&packed).Encode([]T(p))
	return base64.StdEncoding.AppendEncode(nil, snappy.Encode(nil, packed.Bytes())), err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Packed[T]) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err == nil {
		packed, err = snappy.Decode(nil, packed)
	}
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(packed)).Decode((*[]T)(p))
}
