package store

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/zeebo/xxh3"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openJob(t *testing.T, workDir, output string) *Job {
	job, err := Open(&storage.Stores{}, workDir, workDir, output)
	check(t, err)
	return job
}

func digest(content string) task.Digest {
	if content == "" {
		return task.Digest{}
	}
	return task.Digest{Size: int64(len(content)), Hash: task.HashOf(xxh3.HashString128(content))}
}

// commit stores a map that wrote one part, and segments with these contents.
func commit(t *testing.T, s *Stage, id string, segments ...string) *Record {
	r := &Record{ID: id, Kind: task.Map, Key: "key", Files: []handoff.File{{Name: "mr-out-0", Digest: digest(id)}}}
	out := filepath.Join(s.job.Attempt(id), task.OutDir)
	check(t, os.MkdirAll(out, 0o777))
	check(t, os.WriteFile(filepath.Join(out, "mr-out-0"), []byte(id), 0o666))
	var digests []task.Digest
	for _, segment := range segments {
		digests = append(digests, digest(segment))
	}
	check(t, s.Adopt(t.Context(), r, s.job.Attempt(id)))
	check(t, s.Commit(t.Context(), r, digests))
	return r
}

func expectRecords(t *testing.T, s *Stage, want ...*Record) {
	t.Helper()
	_, got, err := s.Load(t.Context())
	if err != nil || !slices.EqualFunc(got, want, func(a, b *Record) bool { return reflect.DeepEqual(a, b) }) {
		t.Fatalf("loaded %+v, %v; want %+v", got, err, want)
	}
}

func TestStateRoundTrip(t *testing.T) {
	s := openJob(t, t.TempDir(), "out").Stage("")
	want := State{Version: Version, Recipe: map[string]string{"a": "b"}, Layout: Layout{Reducers: 3, Range: true, Boundaries: []task.Text{"\x00\n", "\xff"}}}
	check(t, s.Save(t.Context(), want))
	if got, _, err := s.Load(t.Context()); err != nil || !reflect.DeepEqual(got, &want) {
		t.Errorf("loaded %+v, %v", got, err)
	}
	check(t, writeEntry(t.Context(), s.job.files, filepath.Join(s.address, stateFile), State{Version: Version + 1}, nil))
	if _, _, err := s.Load(t.Context()); err == nil || !strings.Contains(err.Error(), "mrctl clean") {
		t.Errorf("a later version gave %v", err)
	}
}

func TestAnyDamageToARecordIsAMiss(t *testing.T) {
	s := openJob(t, t.TempDir(), "out").Stage("")
	good, bad := commit(t, s, "a", "x", "y"), commit(t, s, "b", "z", "")
	expectRecords(t, s, good, bad)
	entry, err := os.ReadFile(s.recordAddress("b"))
	check(t, err)
	other, err := os.ReadFile(s.recordAddress("a"))
	check(t, err)
	rng, variants := rand.New(rand.NewPCG(1, 1)), [][]byte{other, append(slices.Clone(entry), 0)}
	for i := range entry {
		flipped := slices.Clone(entry)
		flipped[i] ^= 1 << rng.IntN(8)
		variants = append(variants, flipped, entry[:i])
	}
	for _, variant := range variants {
		check(t, os.WriteFile(s.recordAddress("b"), variant, 0o666))
		expectRecords(t, s, good)
		if _, damaged, err := s.Partitions(t.Context(), []*Record{good, bad}, 2); err != nil || !slices.Equal(damaged, []int{1}) {
			t.Fatalf("with %q the damaged maps are %v, %v", variant, damaged, err)
		}
	}
}

func TestPartitionsFollowContentAndOrder(t *testing.T) {
	s := openJob(t, t.TempDir(), "out").Stage("")
	sum := func(maps ...*Record) []Partition {
		partitions, damaged, err := s.Partitions(t.Context(), maps, 2)
		if err != nil || damaged != nil {
			t.Fatal(damaged, err)
		}
		return partitions
	}
	a, b := commit(t, s, "a", "one", "two"), commit(t, s, "b", "three", "")
	base := sum(a, b)
	if base[0].Bytes != 8 || base[1].Bytes != 3 {
		t.Errorf("the sizes are wrong: %v", base)
	}
	for name, c := range map[string]struct {
		got  []Partition
		same [2]bool
	}{
		"a map ran again to the same effect": {sum(commit(t, s, "c", "one", "two"), b), [2]bool{true, true}},
		"one segment changed":                {sum(commit(t, s, "d", "one", "TWO"), b), [2]bool{true, false}},
		"a map with one segment was added":   {sum(a, commit(t, s, "e", "", "x"), b), [2]bool{true, false}},
		"the order changed":                  {sum(b, a), [2]bool{false, true}},
	} {
		if same := [2]bool{c.got[0] == base[0], c.got[1] == base[1]}; same != c.same {
			t.Errorf("%s: the partitions are the same: %v, want %v", name, same, c.same)
		}
	}
}

func TestIntact(t *testing.T) {
	s := openJob(t, t.TempDir(), "out").Stage("")
	for id, harm := range map[string]func(path string) error{
		"untouched": func(string) error { return nil },
		"removed":   os.Remove,
		"cut":       func(path string) error { return os.Truncate(path, 1) },
		"edited":    func(path string) error { return os.WriteFile(path, []byte("EDITED"), 0o666) },
	} {
		r := commit(t, s, id)
		check(t, harm(s.Address(r, "mr-out-0")))
		if intact, err := s.Intact(t.Context(), r); err != nil || intact != (id == "untouched") {
			t.Errorf("%s: intact is %t, %v", id, intact, err)
		}
	}
}

func TestDropAndPruneLeaveOnlyWhatIsKept(t *testing.T) {
	s := openJob(t, t.TempDir(), "out").Stage("")
	kept, dropped, pruned := commit(t, s, "a"), commit(t, s, "b"), commit(t, s, "c")
	check(t, os.Remove(s.recordAddress(commit(t, s, "unrecorded").ID)))
	check(t, s.Drop(t.Context(), dropped))
	expectRecords(t, s, kept, pruned)
	check(t, s.Prune(t.Context(), []*Record{kept}))
	expectRecords(t, s, kept)
	if left, err := children(t.Context(), s.job.files, s.Results(task.Map)); err != nil || !slices.Equal(left, []string{"a"}) {
		t.Errorf("%v is left, %v", left, err)
	}
}

func TestLockKeepsOtherRunsOutAndClearsDeadAttempts(t *testing.T) {
	dir := t.TempDir()
	first, second := openJob(t, dir, "out"), openJob(t, dir, "out")
	_, err := first.Lock(t.Context())
	check(t, err)
	check(t, os.MkdirAll(first.Attempt("a"), 0o777))
	if _, err := second.Lock(t.Context()); !errors.Is(err, storage.ErrLocked) {
		t.Fatalf("a second lock gave %v", err)
	}
	_, err = os.Stat(first.Attempt("a"))
	check(t, err)
	first.Unlock()
	_, err = second.Lock(t.Context())
	check(t, err)
	defer second.Unlock()
	if _, err := os.Stat(first.Attempt("a")); err == nil {
		t.Error("a dead run's attempt is left")
	}
}

func TestEvictTakesTheOldestAndSparesRunningJobs(t *testing.T) {
	dir := t.TempDir()
	users := filepath.Join(dir, resultsDir, "mine", "notes")
	check(t, os.MkdirAll(users, 0o777))
	names, jobs := []string{"running", "old", "recent", "own"}, map[string]*Job{}
	for _, name := range names {
		jobs[name] = openJob(t, dir, name)
		commit(t, jobs[name].Stage("kept"), "a")
		commit(t, jobs[name].Stage("renamed"), "a")
		check(t, jobs[name].Keep(t.Context(), []string{"kept"}, 100))
		expectRecords(t, jobs[name].Stage("renamed"))
	}
	_, err := jobs["running"].Lock(t.Context())
	check(t, err)
	defer jobs["running"].Unlock()
	expectAfter := func(limit int64, except *Job, want ...string) {
		t.Helper()
		_, err := Evict(t.Context(), &storage.Stores{}, dir, dir, limit, except)
		check(t, err)
		left := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, records, _ := jobs[name].Stage("kept").Load(t.Context())
			return len(records) == 0
		})
		if !slices.Equal(left, want) {
			t.Errorf("the limit %d leaves %v, want %v", limit, left, want)
		}
	}
	expectAfter(300, jobs["own"], names...)
	expectAfter(199, jobs["own"], "running", "recent", "own")
	expectAfter(Everything, nil, "running")
	_, err = os.Stat(users)
	check(t, err)
}
