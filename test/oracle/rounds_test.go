package oracle

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

var (
	rounds       = flag.Int("rounds", 16, "the number of rounds on the process runtime")
	dockerRounds = flag.Int("docker-rounds", 2, "the number of rounds that compare it with Docker")
	firstSeed    = flag.Uint64("seed", 1, "the seed of the first round; each round adds one")
)

// largeEvery is how seldom a round has enough data to spill.
const largeEvery = 10

func TestProcess(t *testing.T) { playRounds(t, *rounds, "process", "unused") }

func TestDocker(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Skip(t, "one build of the command must run on both runtimes")
	}
	playRounds(t, *dockerRounds, "docker", testenv.BusyboxImage(t))
}

func playRounds(t *testing.T, count int, runtime, image string) {
	code := prepareCode(t, image)
	covered := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(count); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			d := &dice{Rand: rand.New(rand.NewPCG(seed, 0)), large: seed%largeEvery == 0}
			r := round{Project: harness.New(t, nil), dice: d, job: d.job(), input: d.input(), code: code, covered: covered}
			r.play(runtime)
		})
	}
	for _, name := range slices.Sorted(maps.Keys(covered)) {
		t.Logf("%5d %s", covered[name], name)
	}
}

// code is what jobs run: a function's folder, and a command with the image to run it in.
type code struct{ function, command, image string }

// prepareCode copies the fixtures to a module of their own, as a function sees only the SDK of this one.
func prepareCode(t *testing.T, image string) code {
	module := harness.New(t, map[string]string{"go.mod": "module fixtures\n\ngo 1.26.0\n"})
	for _, name := range []string{"model/model.go", "testdata/function/main.go", "testdata/command/main.go"} {
		text, err := os.ReadFile(harness.Checkout("test/oracle", name))
		if err != nil {
			t.Fatal(err)
		}
		module.Write(strings.TrimPrefix(name, "testdata/"), strings.Replace(string(text), "github.com/mrctl/mrctl/test/oracle", "fixtures", 1))
	}
	build := exec.Command("go", "build", "-ldflags=-s", "-o", "bin/", "./command")
	build.Dir, build.Env = module.Dir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return code{module.Path("function"), module.Path("bin/command"), image}
}

type round struct {
	*harness.Project
	dice    *dice
	job     job
	input   input
	code    code
	covered map[string]int
}

// play runs the job, edits its input, and runs it again: once on the stored results, and once afresh on runtime.
func (r *round) play(runtime string) {
	for _, s := range r.job.stages {
		r.covered["stages of kind "+s.name]++
		r.covered["stages with reducers: "+s.reducers]++
		r.covered["stages with partition: "+s.partition]++
	}
	r.covered[fmt.Sprintf("jobs of %d stages", len(r.job.stages))]++
	r.save(r.input.names())
	r.run("process", "out")
	if r.dice.large {
		r.checkSpilled()
	}
	for range 1 + r.dice.IntN(2) {
		r.save(r.dice.edit(r.input))
	}
	reused, fresh := r.run("process", "out"), r.run(runtime, "fresh")
	// Where the parts end is promised only for a fixed number of hashed parts.
	last := r.job.stages[len(r.job.stages)-1]
	if last.partition == "hash" && last.reducers != "auto" && last.reducers != "0" {
		r.covered["outputs compared part by part"]++
		if !maps.Equal(reused, fresh) {
			r.T.Errorf("the outputs differ:\n%s\n%s", reused["_SUCCESS"], fresh["_SUCCESS"])
		}
	}
}

func (r *round) save(names []string) {
	for _, name := range names {
		pairs, exists := r.input[name]
		if !exists {
			os.Remove(r.Path(name))
			continue
		}
		text := encode(pairs)
		if r.dice.IntN(4) == 0 {
			text = bytes.TrimSuffix(text, []byte("\n"))
		}
		r.Write(name, compress(name, text))
	}
}

// run runs the job with new settings, and checks its output against the oracle.
func (r *round) run(runtime, output string) harness.Files {
	var want []pair
	for _, name := range r.input.names() {
		want = append(want, r.input[name]...)
	}
	// A fold's value is longer than most inputs, and the split size must suit every stage.
	file := r.dice.file(r.job, len(encode(want))+20*len(want), r.code)
	for _, s := range r.job.stages {
		want = oracle(s, want)
	}
	r.Write("job.yaml", file)
	defer func() {
		if r.T.Failed() {
			r.T.Logf("%s on %s: %s", output, runtime, file)
		}
	}()
	outcome := r.Succeed("--runtime", runtime, "--output", output)
	r.covered["tasks that were reused"] += len(outcome.Run.Tasks) - len(outcome.Ran())
	for _, attempt := range outcome.Attempts() {
		r.covered["attempts that ended "+string(attempt.Outcome)]++
	}
	files := harness.Snapshot(r.T, r.Path(output))
	r.check(r.parts(files), want)
	return files
}

func (r *round) parts(files harness.Files) (parts [][]pair) {
	for index := range len(files) - 1 {
		name := task.PartName(index, task.Compression(r.job.compression))
		var part []pair
		for line := range bytes.Lines(r.decompress(name, files[name])) {
			key, value, _ := bytes.Cut(line[:len(line)-1], []byte("\t"))
			part = append(part, pair{key, value})
		}
		parts = append(parts, part)
	}
	return parts
}

func (r *round) check(parts [][]pair, want []pair) {
	last, homes := r.job.stages[len(r.job.stages)-1], map[string]int{}
	for index, part := range parts {
		if last.reducers == "0" {
			break
		}
		if !slices.IsSortedFunc(part, last.compare) {
			r.T.Fatalf("part %d is not sorted", index)
		}
		for _, p := range part {
			if home, seen := homes[string(p.key)]; seen && home != index {
				r.T.Fatalf("key %q is in parts %d and %d", p.key, home, index)
			}
			homes[string(p.key)] = index
		}
	}
	got := slices.Concat(parts...)
	if !r.job.ordered {
		slices.SortStableFunc(got, byKey)
		slices.SortStableFunc(want, byKey)
	}
	if len(got) != len(want) {
		r.T.Fatalf("the output has %d pairs, want %d", len(got), len(want))
	}
	for i := range want {
		if !bytes.Equal(got[i].key, want[i].key) || !bytes.Equal(got[i].value, want[i].value) {
			r.T.Fatalf("pair %d of %d is %q, want %q", i, len(want), got[i], want[i])
		}
	}
}

// checkSpilled fails unless a segment of the first stage has several runs, as its footer tells.
func (r *round) checkSpilled() {
	segments, _ := filepath.Glob(r.Path(".mrctl/results/*/stage-s0/maps/*/mr-*"))
	for _, path := range segments {
		const runCountFromEnd = 12
		if segment, _ := os.ReadFile(path); binary.LittleEndian.Uint32(segment[len(segment)-runCountFromEnd:]) > 1 {
			r.covered["jobs that spilled"]++
			return
		}
	}
	r.T.Error("no map spilled, so a large round needs more data")
}

func compress(name string, text []byte) string {
	var packed bytes.Buffer
	var writer io.WriteCloser
	switch filepath.Ext(name) {
	case ".gz":
		writer, _ = gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	case ".zst":
		writer, _ = zstd.NewWriter(&packed, zstd.WithZeroFrames(true))
	default:
		return string(text)
	}
	_, _ = writer.Write(text)
	writer.Close()
	return packed.String()
}

func (r *round) decompress(name, content string) (text []byte) {
	var err error
	switch filepath.Ext(name) {
	case ".gz":
		var reader io.Reader
		if reader, err = gzip.NewReader(bytes.NewReader([]byte(content))); err == nil {
			text, err = io.ReadAll(reader)
		}
	case ".zst":
		decoder, _ := zstd.NewReader(nil)
		defer decoder.Close()
		text, err = decoder.DecodeAll([]byte(content), nil)
	default:
		text = []byte(content)
	}
	if err != nil {
		r.T.Fatalf("%s: %v", name, err)
	}
	return text
}
