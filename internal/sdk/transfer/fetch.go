package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Download is a range of an object, and the file that gets just those bytes.
type Download struct {
	URL string `json:"url"`
	// ETag pins the object's version, unless it is empty.
	ETag   string `json:"etag,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Length int64  `json:"length"`
	// Path is relative to the root folder. No two downloads share one.
	Path task.Text `json:"path"`
	// Name stands for the object in errors.
	Name string `json:"name"`
}

// PieceSize is the most that one request fetches.
const PieceSize = 16 << 20

// FetchRequests is the number of requests that fetch length bytes when none fails.
func FetchRequests(length int64) int64 { return (length + PieceSize - 1) / PieceSize }

var errShort = fmt.Errorf("it is shorter than expected: %w", ErrChanged)

// Fetch makes the downloads' files and folders under root, many pieces at once.
func Fetch(ctx context.Context, root string, downloads []Download, progress Progress) error {
	return parallel.Each(ctx, len(downloads), func(ctx context.Context, i int) error {
		if err := downloads[i].fetch(ctx, root, piecesAtOnce(len(downloads)), progress); err != nil {
			return fmt.Errorf("fetch %s: %w", downloads[i].Name, err)
		}
		return nil
	})
}

// piecesAtOnce shares the requests among downloads. It leaves each a few, as one may be much the largest.
func piecesAtOnce(downloads int) int { return max(parallel.Width/downloads, 4) }

func (d Download) fetch(ctx context.Context, root string, atOnce int, progress Progress) error {
	if !filepath.IsLocal(string(d.Path)) || d.Offset < 0 || d.Length < 0 {
		return fmt.Errorf("%d bytes from offset %d cannot go to %q", d.Length, d.Offset, d.Path)
	}
	path := filepath.Join(root, string(d.Path))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = parallel.AtMost(ctx, atOnce, int(FetchRequests(d.Length)), func(ctx context.Context, piece int) error {
		at := int64(piece) * PieceSize
		return d.fetchPiece(ctx, progressWriter{io.NewOffsetWriter(file, at), progress}, at)
	})
	return errors.Join(err, file.Close())
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func (d Download) fetchPiece(ctx context.Context, to io.Writer, at int64) error {
	length := min(PieceSize, d.Length-at)
	from, err := Open(ctx, d.URL, d.ETag, d.Offset+at, length)
	if err != nil {
		return err
	}
	defer from.Close()
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	n, err := io.CopyBuffer(to, from, buffer[:])
	if err == nil && n < length {
		return errShort
	}
	return err
}

type progressWriter struct {
	to       io.Writer
	progress Progress
}

func (w progressWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	if w.progress != nil {
		w.progress(int64(n))
	}
	return n, err
}
