// Package plan divides a stage's input into map tasks, keeps the stored ones
// that still fit, and chooses the number of reducers and their key ranges. It
// does no I/O of its own, and imports only inputs, records and task.
package plan

import (
	"fmt"

	"github.com/mrctl/mrctl/internal/inputs"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Piece is a split of one version of one file.
type Piece struct {
	task.Split
	Address  task.Text `json:"address"`
	Version  string    `json:"version"`
	FileSize int64     `json:"file_size"`
	// Every is the distance at which the file was cut, or 0.
	Every int64 `json:"every,omitempty"`
	// Folder is a folder that holds the file and may be mounted.
	Folder task.Text `json:"-"`
}

// Whole returns the piece that is all of a file.
func Whole(f inputs.File) Piece {
	return Piece{
		Split:   task.Split{Reading: f.Reading, Source: task.Text(f.Source), Length: f.Size},
		Address: task.Text(f.Address), Version: f.Version, FileSize: f.Size, Folder: task.Text(f.Folder),
	}
}

// End is where the piece ends in its file.
func (p *Piece) End() int64 { return p.Offset + p.Length }

// fileID is what a function can tell of a file. Its address is not part of it.
type fileID struct {
	source  task.Text
	input   string
	version string
}

func (p *Piece) file() fileID { return fileID{p.Source, p.Input, p.Version} }

// Map is a map task.
type Map struct {
	Pieces []Piece
	// Stored is the index of the stored task that it is, or Fresh.
	Stored int
}

// Fresh marks a task that has no stored result.
const Fresh = -1

// Bytes is the size of the task's input.
func (m *Map) Bytes() (n int64) {
	for i := range m.Pieces {
		n += m.Pieces[i].Length
	}
	return n
}

// Describe names the task's input in a few words.
func (m *Map) Describe() string {
	first := m.Pieces[0]
	switch {
	case len(m.Pieces) == 2:
		return fmt.Sprintf("%s and %s", first.Source, m.Pieces[1].Source)
	case len(m.Pieces) > 2:
		return fmt.Sprintf("%s to %s (%d files)", first.Source, m.Pieces[len(m.Pieces)-1].Source, len(m.Pieces))
	case first.Length < first.FileSize:
		return fmt.Sprintf("%s, bytes %d to %d", first.Source, first.Offset, first.End())
	}
	return string(first.Source)
}

// Cutter cuts a whole file into pieces of about every bytes. It is called for several files at once.
type Cutter func(whole Piece, every int64) ([]task.Split, error)

func (c Cutter) pieces(whole Piece, every int64) ([]Piece, error) {
	if whole.Length <= every {
		return []Piece{whole}, nil
	}
	splits, err := c(whole, every)
	pieces := make([]Piece, len(splits))
	for i, split := range splits {
		pieces[i] = whole
		pieces[i].Split, pieces[i].Every = split, every
	}
	return pieces, err
}
