package plan

import (
	"fmt"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// place is where a piece starts.
type place struct {
	fileID
	offset int64
}

// Match finds the stored tasks whose pieces are unchanged and still adjacent.
// Each stretch of input between them becomes one Fresh task, for Divide. The
// stored tasks must have read their files in the way that files says.
func Match(files []Piece, stored [][]Piece, cut Cutter) ([]Map, error) {
	starts, known, every := map[place][]int{}, map[place]*Piece{}, map[fileID]int64{}
	for index, pieces := range stored {
		first := place{pieces[0].file(), pieces[0].Offset}
		starts[first] = append(starts[first], index)
		for i := range pieces {
			p := &pieces[i]
			known[place{p.file(), p.Offset}], every[p.file()] = p, p.Every
		}
	}
	all := make([]Piece, 0, len(files))
	for _, whole := range files {
		pieces := []Piece{whole}
		if distance := every[whole.file()]; distance > 0 {
			// Cutting as before gives the same boundaries, whatever the split size is now.
			var err error
			if pieces = tile(whole, known); pieces == nil {
				if pieces, err = cut.pieces(whole, distance); err != nil {
					return nil, err
				}
			}
		}
		all = append(all, pieces...)
	}
	var maps []Map
	for len(all) > 0 {
		index, n := Fresh, 1
		for _, candidate := range starts[place{all[0].file(), all[0].Offset}] {
			if covered := covers(stored[candidate], all); covered > 0 {
				index, n = candidate, covered
			}
		}
		if last := len(maps) - 1; index == Fresh && last >= 0 && maps[last].Stored == Fresh {
			maps[last].Pieces = maps[last].Pieces[:len(maps[last].Pieces)+n]
		} else {
			maps = append(maps, Map{Pieces: all[:n], Stored: index})
		}
		all = all[n:]
	}
	for i := range maps {
		if maps[i].Stored != Fresh {
			maps[i].Pieces = join(maps[i].Pieces)
		}
	}
	return maps, nil
}

// tile returns the stored pieces of a file if they cover all of it, which saves reading it to cut it.
func tile(whole Piece, known map[place]*Piece) (pieces []Piece) {
	for offset := int64(0); offset < whole.Length; {
		stored := known[place{whole.file(), offset}]
		if stored == nil {
			return nil
		}
		piece := whole
		piece.Split, piece.Every = stored.Split, stored.Every
		pieces, offset = append(pieces, piece), piece.End()
	}
	return pieces
}

// covers returns how many of pieces, from the first on, make up a stored task, or 0 if they do not.
func covers(stored, pieces []Piece) (n int) {
	for i := range stored {
		want := &stored[i]
		for offset := want.Offset; ; {
			if n == len(pieces) || pieces[n].file() != want.file() || pieces[n].Offset != offset || pieces[n].End() > want.End() {
				return 0
			}
			offset = pieces[n].End()
			if n++; offset == want.End() {
				break
			}
		}
	}
	return n
}

// join merges neighbouring pieces of one file, so that a command is started once for them.
func join(pieces []Piece) []Piece {
	joined := make([]Piece, 0, len(pieces))
	for _, p := range pieces {
		if last := len(joined) - 1; last >= 0 && p.Offset > 0 && joined[last].file() == p.file() {
			joined[last].Length += p.Length
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

// Explainer says why fresh tasks have to run, given the stored ones.
type Explainer struct {
	versions map[fileID]string
	finished bool
}

// NewExplainer takes the stored tasks, and whether the run that stored them finished.
func NewExplainer(stored [][]Piece, finished bool) Explainer {
	e := Explainer{map[fileID]string{}, finished}
	for _, pieces := range stored {
		for i := range pieces {
			e.versions[fileID{source: pieces[i].Source, input: pieces[i].Input}] = pieces[i].Version
		}
	}
	return e
}

// Why names the first file of m that is new or changed.
func (e Explainer) Why(m Map) string {
	var added task.Text
	for i := range m.Pieces {
		p := &m.Pieces[i]
		version, known := e.versions[fileID{source: p.Source, input: p.Input}]
		if known && version != p.Version {
			return fmt.Sprintf("%s changed", p.Source)
		}
		if !known && added == "" {
			added = p.Source
		}
	}
	switch {
	case !e.finished:
		return "the last run did not finish it"
	case added != "":
		return fmt.Sprintf("%s is new", added)
	}
	return "its stored result is damaged, or held a file that changed"
}
