package mrtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/internal/sdk/engine"
	"github.com/mrctl/mrctl/internal/sdk/handoff"
	"github.com/mrctl/mrctl/internal/sdk/records"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/plugins/mr"
)

// local runs a job's tasks one after another in one folder.
type local struct {
	*setup
	root     string
	function engine.Function
	result   Result
}

const (
	memory       = 256 << 20
	manifestName = "manifest.json"
)

func (s *setup) run(function engine.Function) (Result, error) {
	root, err := os.MkdirTemp("", "mrtest-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(root)
	l := local{s, root, function, Result{Counters: map[string]int64{}, Files: map[string]string{}}}
	if err := l.runMaps(); err != nil {
		return Result{}, err
	}
	for index := range s.reducers {
		if err := l.runTask(task.Spec{Kind: task.Reduce, Index: index, Manifest: manifestName}); err != nil {
			return Result{}, err
		}
	}
	if s.reducers > 1 {
		slices.SortStableFunc(l.result.Pairs, func(a, b mr.KeyValue) int { return strings.Compare(a.Key, b.Key) })
	}
	return l.result, nil
}

func (l *local) runMaps() error {
	var manifest []task.MapOutput
	for index, f := range l.files {
		path := filepath.Join(fmt.Sprint("input-", index), filepath.Base(f.name))
		err := os.Mkdir(filepath.Join(l.root, filepath.Dir(path)), 0o777)
		if err := cmp.Or(err, os.WriteFile(filepath.Join(l.root, path), []byte(f.content), 0o666)); err != nil {
			return err
		}
		split := task.Split{Reading: f.reading, Source: task.Text(f.name), Path: task.Text(path), Length: int64(len(f.content))}
		spec := task.Spec{Kind: task.Map, Index: index, Splits: []task.Split{split}}
		if err := l.runTask(spec); err != nil {
			return err
		}
		manifest = append(manifest, task.MapOutput{ID: spec.Name(), Index: index})
	}
	encoded, err := json.Marshal(manifest)
	return cmp.Or(err, os.WriteFile(filepath.Join(l.root, manifestName), encoded, 0o666))
}

func (l *local) runTask(spec task.Spec) error {
	spec.ID, spec.Attempt, spec.Reducers, spec.Params, spec.Memory = spec.Name(), 1, l.reducers, l.params, memory
	spec.Writing.Format = task.OutputPairs
	if err := handoff.MakeFolders(l.root, &spec); err != nil {
		return err
	}
	result := engine.Run(l.root, &spec, new(task.Gauge), l.function)
	var listing *handoff.Listing
	if result.Failure == nil {
		listing, result.Failure = handoff.Collect(l.root, &spec, &result)
	}
	if result.Failure != nil {
		return fmt.Errorf("%s: %w", spec.Name(), result.Failure)
	}
	for name, count := range result.Counters {
		l.result.Counters[name] += count
	}
	for _, f := range listing.Files {
		if err := l.read(f); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(l.root, task.OutDir), filepath.Join(l.root, spec.ID))
}

// read adds an output file to the result.
func (l *local) read(f handoff.File) error {
	path := filepath.Join(task.OutDir, string(f.Name))
	if name, own := strings.CutPrefix(string(f.Name), task.FilesDir+"/"); own {
		if _, taken := l.result.Files[name]; taken {
			return fmt.Errorf("the names of output files clash: two tasks wrote %s", name)
		}
		content, err := os.ReadFile(filepath.Join(l.root, path))
		l.result.Files[name] = string(content)
		return err
	}
	reader := records.NewReader()
	defer reader.Close()
	if err := reader.Open(l.root, task.Split{Reading: task.Reading{Format: task.Pairs}, Source: f.Name, Path: task.Text(path), Length: f.Size}); err != nil {
		return err
	}
	for _, ok := reader.Next(); ok; _, ok = reader.Next() {
		key, value := reader.Pair()
		l.result.Pairs = append(l.result.Pairs, mr.KeyValue{Key: string(key), Value: string(value)})
	}
	return reader.Err()
}
