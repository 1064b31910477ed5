package shuffle

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

type record struct{ key, value string }

// format is how a test's records are written.
type format struct {
	Options
	width int
}

func quiet(width int, compress bool) format {
	return format{Options{Compress: compress, Progress: func(int64) {}}, width}
}

// writeMap writes one map's segments, and returns them by partition.
func writeMap(t testing.TB, dir, id string, spec *task.Spec, budget int, options format, records []record) []Segment {
	t.Helper()
	var segments []Segment
	var paths []string
	for partition := range spec.Reducers {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(id, "-", partition)))
		segments = append(segments, Segment{paths[partition], id})
	}
	w := NewWriter(id, paths, options.Options)
	b := NewBuffer(budget, options.width, NewPartitioner(spec, nil), func(b *Buffer) {
		if err := w.Spill(b); err != nil {
			t.Fatal(err)
		}
	})
	for _, r := range records {
		b.Add([]byte(r.key), []byte(r.value))
	}
	b.Flush()
	b.Release()
	if _, err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return segments
}

func readAll(segments []Segment, width int, how Merging) (records []record, keys int, err error) {
	groups, err := Merge(segments, how)
	if err != nil {
		return nil, 0, err
	}
	defer groups.Close()
	for key, ok := groups.NextKey(); ok; key, ok = groups.NextKey() {
		keys++
		for values := groups.NextValues(); values != nil; values = groups.NextValues() {
			for len(values) > 0 {
				var value []byte
				value, values = CutValue(values, width)
				records = append(records, record{string(key), string(value)})
			}
		}
	}
	return records, keys, groups.Err()
}

// randomKeys mixes the shapes that a prefix sort can get wrong.
func randomKeys(r *rand.Rand) func() string {
	alphabet := []string{"\x00\x01", "\x00\xffa", "0123456789", "ab", "abcdefghijklmnopqrstuvwxyz\x80\xff"}[r.IntN(5)]
	shared, longest := strings.Repeat("s", []int{0, 0, 7, 8, 14, 15, 16, 29, 30, 31, 70, 94, 250}[r.IntN(13)]), 1+r.IntN(24)
	return func() string {
		key := []byte(shared[:len(shared)-r.IntN(20)/19*r.IntN(len(shared)+1)])
		for range r.IntN(longest) {
			key = append(key, alphabet[r.IntN(len(alphabet))])
		}
		return string(key)
	}
}

func TestShuffleIsAStableSort(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		dir, key := t.TempDir(), randomKeys(r)
		spec := &task.Spec{Reducers: 1 + r.IntN(4), Range: r.IntN(2) == 0}
		for range spec.Reducers - 1 {
			spec.Boundaries = append(spec.Boundaries, task.Text(key()))
		}
		slices.Sort(spec.Boundaries)
		options := quiet([]int{0, 0, 0, 5, 8, 9}[r.IntN(6)], r.IntN(4) == 0)
		var want []record
		byPartition := make([][]Segment, spec.Reducers)
		for m := range 1 + r.IntN(3) {
			records := make([]record, r.IntN(1<<r.IntN(15)))
			for i := range records {
				records[i] = record{key(), fmt.Sprintf("%0*d", cmp.Or(options.width, r.IntN(11)), len(want)+i)}
				if options.width == 0 && r.IntN(50) == 0 {
					records[i].value = strings.Repeat(records[i].value, r.IntN(1<<r.IntN(15)))
				}
			}
			want = append(want, records...)
			for partition, s := range writeMap(t, dir, fmt.Sprint(m), spec, 1<<(13+r.IntN(10)), options, records) {
				byPartition[partition] = append(byPartition[partition], s)
			}
		}
		var got []record
		keys, byKey := 0, func(a, b record) int { return strings.Compare(a.key, b.key) }
		for partition, segments := range byPartition {
			records, n, err := readAll(segments, options.width, Merging{Options: options.Options, Partition: partition, Budget: 1 << (14 + r.IntN(10)), Scratch: t.TempDir()})
			if err != nil || !slices.IsSortedFunc(records, byKey) {
				t.Fatalf("seed %d: partition %d is not sorted, or failed with %v", seed, partition, err)
			}
			got, keys = append(got, records...), keys+n
		}
		if !spec.Range {
			slices.SortStableFunc(got, byKey)
		}
		slices.SortStableFunc(want, byKey)
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: the records differ from a stable sort's", seed)
		}
		if distinct := len(slices.CompactFunc(want, func(a, b record) bool { return a.key == b.key })); keys != distinct {
			t.Fatalf("seed %d: %d groups for %d keys", seed, keys, distinct)
		}
	}
}

func TestAnyDamageIsFound(t *testing.T) {
	for _, compress := range []bool{false, true} {
		dir, options, spec := t.TempDir(), quiet(0, compress), &task.Spec{Reducers: 2}
		var records []record
		for i := range 60 {
			records = append(records, record{fmt.Sprint("key", i), "the same value"})
		}
		first, second := writeMap(t, dir, "a", spec, 2<<10, options, records), writeMap(t, dir, "b", spec, 2<<10, options, records)
		read := func(s Segment) []byte {
			content, err := os.ReadFile(s.Path)
			if err != nil {
				t.Fatal(err)
			}
			return content
		}
		intact := read(second[0])
		damages := map[string][]byte{"another map's": read(first[0]), "another partition's": read(second[1]), "longer": append(read(second[0]), 0)}
		for i := range intact {
			flipped := slices.Clone(intact)
			flipped[i] ^= 0x80
			damages[fmt.Sprint("flipped at ", i)], damages[fmt.Sprint("cut at ", i)] = flipped, intact[:i]
		}
		for name, content := range damages {
			if err := os.WriteFile(second[0].Path, content, 0o600); err != nil {
				t.Fatal(err)
			}
			_, _, err := readAll([]Segment{first[0], second[0]}, 0, Merging{Options: options.Options, Budget: 1 << 20, Scratch: dir})
			if damaged, ok := errors.AsType[*DamagedError](err); !ok || !slices.Equal(damaged.Segments, []int{1}) {
				t.Fatalf("a file that is %s gave %v", name, err)
			}
		}
	}
}

func TestManyRunsMergeInPasses(t *testing.T) {
	dir, scratch, options := t.TempDir(), t.TempDir(), quiet(8, false)
	var segments []Segment
	var want []record
	for i := range 3 * maxFanIn {
		want = append(want, record{"key", string(binary.BigEndian.AppendUint64(nil, uint64(i)))})
		segments = append(segments, writeMap(t, dir, fmt.Sprint(i), &task.Spec{Reducers: 1}, 1<<12, options, want[i:])...)
	}
	how := Merging{Options: options.Options, Budget: 1 << 30, Scratch: scratch}
	groups, err := Merge(segments, how)
	if err != nil {
		t.Fatal(err)
	}
	groups.Close()
	if open := len(groups.merger.cursors); open > maxFanIn {
		t.Errorf("%d files were open at once", open)
	}
	how.Scratch = t.TempDir()
	if got, _, err := readAll(segments, options.width, how); err != nil || !slices.Equal(got, want) {
		t.Errorf("the values are out of order, or the merge failed with %v", err)
	}
}

// Every map of a job must choose the same reducer, in any process and on any machine.
func TestPartitionsAreFixed(t *testing.T) {
	p := NewPartitioner(&task.Spec{Reducers: 1000}, func(key []byte) []byte { return key[:0] })
	// The XXH3-64 of the empty string ends in 0x38D394C2, which lies 0.22198 of the way through its range.
	if got := p.of(make([]byte, 1, slack)); got != 221 {
		t.Errorf("the empty group goes to reducer %d", got)
	}
	if got := p.ofHash(hashInline(inline([]byte("key")))); got != 627 {
		t.Errorf("a short key goes to reducer %d", got)
	}
}

func FuzzSegment(f *testing.F) {
	seed := writeMap(f, f.TempDir(), "id", &task.Spec{Reducers: 1}, 1<<12, quiet(0, false), []record{{"a", "1"}, {"b", "2"}})
	intact, err := os.ReadFile(seed[0].Path)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(intact)
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(t.TempDir(), "segment")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := readAll([]Segment{{path, "id"}}, 0, Merging{Options: quiet(0, false).Options, Budget: 1 << 20})
		if (err == nil) != slices.Equal(content, intact) {
			t.Fatalf("reading gave %v", err)
		}
	})
}
