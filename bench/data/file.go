package data

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/mrctl/mrctl/bench/digest"
)

// generation is a set that is being written.
type generation struct {
	set   Set
	mu    sync.Mutex
	input Input
}

// answer adds lines to the answer to a question.
func (g *generation) answer(question Question, lines digest.Digest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	lines.Merge(g.input.Answers[question])
	g.input.Answers[question] = lines
}

// each has fill write every file of the set, several at once.
func (g *generation) each(fill func(*file)) error {
	return g.some("", 0, g.set.Files, fill)
}

// some is each for the files numbered from first up to end, in a subfolder.
func (g *generation) some(subfolder string, first, end int, fill func(*file)) error {
	folder := filepath.Join(g.input.Dir, subfolder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for index := first; index < end; index++ {
		group.Go(func() error { return g.write(folder, index, fill) })
	}
	return group.Wait()
}

func (g *generation) write(folder string, index int, fill func(*file)) error {
	name := fmt.Sprintf("part-%05d", index)
	f := &file{
		Rand:  rand.New(rand.NewPCG(xxh3.HashString(string(g.set.Kind)), xxh3.HashString(name))),
		index: index, size: max(1, g.set.Bytes/int64(g.set.Files)), lineEnd: "\n",
	}
	if g.set.Encoding == CRLF {
		f.lineEnd = "\r\n"
	} else if g.set.Encoding != "" {
		name += "." + string(g.set.Encoding)
	}
	stored, err := os.Create(filepath.Join(folder, name))
	if err != nil {
		return err
	}
	defer stored.Close()
	encoder, finish, err := compress(stored, g.set.Encoding)
	if err != nil {
		return err
	}
	f.out = bufio.NewWriterSize(encoder, int(min(f.size+256, 1<<20)))
	fill(f)
	g.mu.Lock()
	g.input.Bytes += f.written
	g.mu.Unlock()
	return errors.Join(f.out.Flush(), finish(), stored.Close())
}

func compress(stored *os.File, encoding Encoding) (w io.Writer, finish func() error, err error) {
	switch encoding {
	case Gzip:
		encoder, err := gzip.NewWriterLevel(stored, 6)
		return encoder, encoder.Close, err
	case Zstd:
		encoder, err := zstd.NewWriter(stored)
		return encoder, encoder.Close, err
	case Bzip2:
		command := exec.Command("bzip2")
		command.Stdout = stored
		pipe, err := command.StdinPipe()
		if err != nil {
			return nil, nil, err
		}
		return pipe, func() error { return errors.Join(pipe.Close(), command.Wait()) }, command.Start()
	}
	return stored, func() error { return nil }, nil
}

// file is one file that is being written, with its own random numbers.
type file struct {
	*rand.Rand
	index         int
	size, written int64
	lineEnd       string
	// out keeps its first error for Flush.
	out *bufio.Writer
}

func (f *file) full() bool { return f.written >= f.size }

func (f *file) put(line []byte) {
	_, _ = f.out.Write(line)
	_, _ = f.out.WriteString(f.lineEnd)
	f.written += int64(len(line)) + 1
}

// alphabet is in byte order.
const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

const base = uint64(len(alphabet))

// appendDigits appends the last width digits of n, so that texts sort as their numbers do.
func appendDigits(dst []byte, n uint64, width int) []byte {
	dst = append(dst, make([]byte, width)...)
	for i := 1; i <= width; i++ {
		dst[len(dst)-i] = alphabet[n%base]
		n /= base
	}
	return dst
}

// appendName appends a name of 7 bytes that differs for each n under 2³², and tells nothing of their order.
func appendName(dst []byte, n int) []byte {
	const odd = 0x9E3779B97F4A7C15
	return appendDigits(dst, uint64(n)*odd%(1<<41), 7)
}

// appendCount appends a tab and a number.
func appendCount(key []byte, count int) []byte {
	return strconv.AppendInt(append(key, '\t'), int64(count), 10)
}
