package engine

import (
	"cmp"
	"os"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/sdk/writeback"
	"github.com/zeebo/xxh3"
)

// output is the mr-out-Y of a reduce, or of a map in a map-only job.
type output struct {
	records *records.Writer
	file    *os.File
	hash    *xxh3.Hasher
	size    int64
	syncer  writeback.Syncer
}

// Output returns the writer of final output, or nil if the attempt feeds the shuffle.
func (a *Attempt) Output() *records.Writer {
	if a.output == nil {
		return nil
	}
	return a.output.records
}

func (a *Attempt) openOutput() error {
	if !a.Spec.WritesPart() {
		return nil
	}
	file, err := os.Create(a.Path(task.OutDir, task.PartName(a.Spec.Index, a.Spec.Writing.Compression)))
	if err != nil {
		return err
	}
	out := &output{file: file, hash: xxh3.New()}
	if out.records, err = records.NewWriter(out, a.Spec.Writing); err != nil {
		return cmp.Or(err, file.Close())
	}
	a.output = out
	return nil
}

func (o *output) Write(p []byte) (int, error) {
	_, _ = o.hash.Write(p)
	n, err := o.file.Write(p)
	o.size += int64(n)
	o.syncer.Grew(o.file.Name(), o.size)
	return n, err
}

func (a *Attempt) closeOutput() error {
	o := a.output
	if o == nil {
		return nil
	}
	err := cmp.Or(o.records.Close(), o.file.Close(), a.awaitSync())
	a.Result.Part = &task.Digest{Size: o.size, Hash: task.HashOf(o.hash.Sum128())}
	a.Result.Stats.RecordsOut, a.Result.Stats.BytesOut = o.records.Records(), o.size
	return err
}

// awaitSync shows signs of life meanwhile, as a slow disk is no stall of the function's.
func (a *Attempt) awaitSync() error {
	ended := make(chan error, 1)
	go func() { ended <- a.output.syncer.Wait() }()
	for ticks := time.Tick(100 * time.Millisecond); ; a.Gauge.Advance(0) {
		select {
		case err := <-ended:
			return err
		case <-ticks:
		}
	}
}
