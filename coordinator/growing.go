package coordinator

import (
	"io"
	"os"
	"slices"

	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/zeebo/xxh3"
)

// edges holds, by address, a hash of both ends of input files as they were
// found. It tells a log that grew from a longer file that took its place before
// any map had read it, and of which the maps would read only the start.
type edges map[string]uint64

// readEdges takes the files that changed last, which are those that may be growing.
func readEdges(files []inputs.File) edges {
	const mostFiles = 1000
	var local []*inputs.File
	for i := range files {
		if f := &files[i]; !storage.IsS3(f.Address) && f.Reading.Format != task.Files && f.Reading.Format != task.Paths {
			local = append(local, f)
		}
	}
	slices.SortFunc(local, func(a, b *inputs.File) int { return b.Changed.Compare(a.Changed) })
	found := edges{}
	for _, f := range local[:min(len(local), mostFiles)] {
		if hash, ok := hashEdges(f.Address, f.Size); ok {
			found[f.Address] = hash
		}
	}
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
	file, err := os.Open(address)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	var both [2 * edge]byte
	n := min(size, edge)
	_, err = io.ReadFull(io.MultiReader(io.NewSectionReader(file, 0, n), io.NewSectionReader(file, size-n, n)), both[:2*n])
	return xxh3.Hash(both[:2*n]), err == nil
}
