package cloud

import (
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mrctl/mrctl/coordinator/publish"
	"github.com/mrctl/mrctl/internal/failpoint"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
	"github.com/mrctl/mrctl/test/harness"
)

func TestOutputInS3IsReplacedWholeOrRefused(t *testing.T) {
	b := newBucket(t, texts(1))
	t.Parallel()
	p := newProject(t, counting+b.paths())
	p.Succeed("--reducers=3", "--reducer=uniq -c; touch $MRCTL_OUTPUT_DIR/$MRCTL_TASK")
	p.Succeed()
	want := localOutput(t, counting, texts(1))
	wantSame(t, b.snapshot("out"), want)

	refused := func(why string) {
		t.Helper()
		before := b.snapshot("out")
		if o := p.Expect(2, []string{why}, "--reducers=1"); o.Attempts() != nil || !maps.Equal(b.snapshot("out"), before) {
			t.Error("the refused run started tasks, or changed the output")
		}
	}
	b.put("out/notes/mine", "mine")
	refused("notes/mine, which mrctl did not write")
	b.remove("out/notes/mine")
	b.spoil("out/mr-out-1")
	refused("mr-out-1, which was edited")
	b.remove("out/mr-out-1")
	p.Succeed()
	wantSame(t, b.snapshot("out"), want)
}

// storedFiles writes files to a folder from which they can be published.
func storedFiles(t *testing.T, contents harness.Files) (files []publish.File) {
	t.Helper()
	folder := harness.New(t, contents)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		digest, err := task.DigestOfFile(folder.Path(name))
		check(t, err)
		files = append(files, publish.File{Name: task.Text(name), Digest: digest, From: folder.Path(name)})
	}
	return files
}

// whole reports whether the output has a _SUCCESS, and fails unless the rest is then one of allowed.
func (b *bucket) whole(allowed ...harness.Files) bool {
	b.t.Helper()
	now := b.snapshot("out")
	_, marked := now["_SUCCESS"]
	same := func(other harness.Files) bool {
		isMarker := func(name, _ string) bool { return name[0] == '_' }
		other = maps.Clone(other)
		maps.DeleteFunc(other, isMarker)
		maps.DeleteFunc(now, isMarker)
		return maps.Equal(now, other)
	}
	if marked && !slices.ContainsFunc(allowed, same) {
		b.t.Errorf("_SUCCESS stands over %.40q", now)
	}
	return marked
}

func TestEachPublishingStepFailsInTurn(t *testing.T) {
	b := newBucket(t, texts(1))
	t.Parallel()
	p := newProject(t, counting+b.paths())
	p.Succeed()
	old, fresh := b.snapshot("out"), harness.Files{"mr-out-0": "fresh\n", "files/own": "own\n"}
	output, err := publish.Open(new(storage.Stores), b.at("out"))
	check(t, err)
	injected := errors.New("an injected fault")
	for failing := int64(1); ; failing++ {
		var steps atomic.Int64
		err := output.Publish(failpoint.With(t.Context(), func(string) error {
			if steps.Add(1) == failing {
				return injected
			}
			return nil
		}), storedFiles(t, fresh))
		if err == nil {
			if !b.whole(fresh) || failing <= 8 {
				t.Errorf("after %d steps the output is %q", failing-1, b.find("out", ""))
			}
			return
		}
		if b.whole(old, fresh); !errors.Is(err, injected) {
			t.Fatal(err)
		}
		wantRan(t, p.Succeed())
		wantSame(t, b.snapshot("out"), old)
	}
}

func TestDamagedPartIsNotPublishedToS3(t *testing.T) {
	b := newBucket(t, nil)
	t.Parallel()
	output, err := publish.Open(new(storage.Stores), b.at("out"))
	check(t, err)
	files := storedFiles(t, harness.Files{"mr-out-0": "right\n"})
	files[0].From = storedFiles(t, harness.Files{"mr-out-0": "wrong\n"})[0].From
	if err := output.Publish(t.Context(), files); b.whole() || err == nil {
		t.Errorf("publishing ended with %v", err)
	}
}
