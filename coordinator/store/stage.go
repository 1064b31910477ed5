package store

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mrctl/mrctl/coordinator/plan"
	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/storage"
)

// Stage is the stored state of one stage of a job.
type Stage struct {
	job            *Job
	address, local string
}

const (
	stagePrefix = "stage-"
	stateFile   = "state"
	planFile    = "plan"
	outputsFile = "outputs"
	recordsDir  = "records"
	sideDir     = "side"
)

// Stage returns the state of the stage of that name.
func (j *Job) Stage(name string) *Stage {
	return &Stage{j, storage.Join(j.address, stagePrefix+name), filepath.Join(j.local, stagePrefix+name)}
}

// State is what the last run of a stage went by.
type State struct {
	Version int `json:"version"`
	// Recipe holds a hash of each thing that feeds the tasks besides their input, by its name.
	Recipe map[string]string `json:"recipe"`
	Layout Layout            `json:"layout"`
	// Finished is true once the run has published its output.
	Finished bool `json:"finished"`
}

// Layout is how keys are divided among reducers.
type Layout struct {
	Reducers   int         `json:"reducers"`
	Range      bool        `json:"range,omitempty"`
	Boundaries []task.Text `json:"boundaries,omitempty"`
	// Weight is the size of the input for which it was chosen.
	Weight int64 `json:"weight"`
}

// Load returns the stage's state, which is nil if it has none, and its intact records.
func (s *Stage) Load(ctx context.Context) (*State, []*Record, error) {
	files := s.job.files
	state, err := readEntry[State](ctx, files, storage.Join(s.address, stateFile))
	if err != nil {
		return nil, nil, err
	}
	if state != nil && state.Version != Version {
		return nil, nil, fmt.Errorf("%s has format version %d, and this mrctl reads version %d: use a newer one, or run mrctl clean", s.address, state.Version, Version)
	}
	objects, err := files.List(ctx, storage.Join(s.address, recordsDir))
	if err != nil {
		return nil, nil, err
	}
	records := make([]*Record, len(objects))
	err = parallel.Each(ctx, len(objects), func(ctx context.Context, i int) (err error) {
		records[i], err = readEntry[Record](ctx, files, objects[i].Address)
		return err
	})
	return state, slices.DeleteFunc(records, func(r *Record) bool { return r == nil }), err
}

// Save replaces the stage's state.
func (s *Stage) Save(ctx context.Context, state State) error {
	state.Version = Version
	return writeEntry(ctx, s.job.files, storage.Join(s.address, stateFile), state, nil)
}

// Plan is what each task of the last run read, for running one of them again.
type Plan struct {
	// Numbers holds the index that each map's function saw.
	Numbers []int          `json:"numbers"`
	Maps    [][]plan.Piece `json:"maps"`
	Layout  Layout         `json:"layout"`
}

// SavePlan keeps p on this machine.
func (s *Stage) SavePlan(ctx context.Context, p Plan) error {
	return writeEntry(ctx, storage.Local{}, filepath.Join(s.local, planFile), p, nil)
}

// SaveOutputs keeps, on this machine, the list of the maps' results that reducers were given.
func (s *Stage) SaveOutputs(ctx context.Context, outputs []task.MapOutput) error {
	return writeEntry(ctx, storage.Local{}, filepath.Join(s.local, outputsFile), outputs, nil)
}

// LoadOutputs returns nil if reducers were given none.
func (s *Stage) LoadOutputs(ctx context.Context) ([]task.MapOutput, error) {
	outputs, err := readEntry[[]task.MapOutput](ctx, storage.Local{}, filepath.Join(s.local, outputsFile))
	if outputs == nil {
		return nil, err
	}
	return *outputs, nil
}

// LoadPlan returns nil if there is none.
func (s *Stage) LoadPlan(ctx context.Context) (*Plan, error) {
	return readEntry[Plan](ctx, storage.Local{}, filepath.Join(s.local, planFile))
}

// Results is the folder that holds the committed results of one kind, each under its ID.
func (s *Stage) Results(kind task.Kind) string { return storage.Join(s.address, string(kind)+"s") }

// Side is the folder for the copy of the side files that tasks see.
func (s *Stage) Side() string { return storage.Join(s.address, sideDir) }

func (s *Stage) recordAddress(id string) string { return storage.Join(s.address, recordsDir, id) }

// Prune removes all results but those in keep. Records go first, so that none outlives its data.
func (s *Stage) Prune(ctx context.Context, keep []*Record) error {
	kept := map[string]bool{}
	for _, record := range keep {
		kept[record.ID] = true
	}
	for _, folder := range []string{storage.Join(s.address, recordsDir), s.Results(task.Map), s.Results(task.Reduce)} {
		if err := removeAllBut(ctx, s.job.files, folder, kept); err != nil {
			return err
		}
	}
	return s.job.files.RemoveAll(ctx, s.Side())
}

// removeAllBut empties a folder but for the kept names. In S3 that includes the uploads that killed runs began, which no listing shows.
func removeAllBut(ctx context.Context, files storage.Store, folder string, kept map[string]bool) error {
	if s3, ok := files.(*storage.S3); ok {
		return s3.RemoveAllBut(ctx, folder, kept)
	}
	names, err := children(ctx, files, folder)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return kept[name] })
	return parallel.Each(ctx, len(names), func(ctx context.Context, i int) error {
		return files.RemoveAll(ctx, storage.Join(folder, names[i]))
	})
}

// remove deletes a file or a folder.
func remove(ctx context.Context, files storage.Store, address string) error {
	if err := files.RemoveAll(ctx, address); err != nil || !storage.IsS3(address) {
		return err
	}
	return files.Remove(ctx, address)
}
