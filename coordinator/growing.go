package coordinator

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/zeebo/xxh3"
)

// edges holds, by address, a hash of both ends of input files as they were
// found. It tells a log that grew from a longer file that took its place before
// any map had read it, and of which the maps would read only the start.
type edges map[string]uint64

// readEdges takes the files that changed last, which are those that may be growing.
func readEdges(ctx context.Context, files []inputs.File) edges {
	const mostFiles = 1000
	var local []*inputs.File
	for i := range files {
		if f := &files[i]; !storage.IsS3(f.Address) && f.Reading.Format != task.Files && f.Reading.Format != task.Paths {
			local = append(local, f)
		}
	}
	slices.SortFunc(local, func(a, b *inputs.File) int { return b.Changed.Compare(a.Changed) })
	local = local[:min(len(local), mostFiles)]
	found, mutex := edges{}, sync.Mutex{}
	// A file without a hash only loses the right to grow.
	_ = parallel.Each(ctx, len(local), func(_ context.Context, i int) error {
		if hash, ok := hashEdges(local[i].Address, local[i].Size); ok {
			mutex.Lock()
			defer mutex.Unlock()
			found[local[i].Address] = hash
		}
		return nil
	})
	return found
}

// match reports whether a file's first size bytes begin and end as they did.
func (e edges) match(address string, size int64) bool {
	before, known := e[address]
	now, ok := hashEdges(address, size)
	return known && ok && now == before
}

func hashEdges(address string, size int64) (hash uint64, ok bool) {
	const edge = 4 << 10
	file, err := os.OpenFile(address, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	var both [2 * edge]byte
	n := min(size, edge)
	_, err = io.ReadFull(io.MultiReader(io.NewSectionReader(file, 0, n), io.NewSectionReader(file, size-n, n)), both[:2*n])
	return xxh3.Hash(both[:2*n]), err == nil
}
