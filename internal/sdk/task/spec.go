package task

import (
	"fmt"
	"path/filepath"
	"time"
)

// Kind is what a task does.
type Kind string

// A Sample task runs the map function over part of the input to choose range boundaries.
const (
	Sample Kind = "sample"
	Map    Kind = "map"
	Reduce Kind = "reduce"
)

// Name is what users call a task: map-3, or count/map-3 in a job with stages.
func Name(stage string, kind Kind, index int) string {
	if stage != "" {
		stage += "/"
	}
	return fmt.Sprintf("%s%s-%d", stage, kind, index)
}

// The folders of an attempt, under its root folder.
const (
	// OutDir is what the coordinator collects.
	OutDir = "task/out"
	// FilesDir, in OutDir, is the function's own output folder.
	FilesDir = "files"
	// WorkDir is the function's working folder, with links to its side files.
	WorkDir = "task/work"
	// MarkerFile is put there by the coordinator, to show that both see one folder.
	MarkerFile = "task/marker"
	// TempDir is the function's, and ScratchDir is the engine's.
	TempDir    = "task/tmp"
	ScratchDir = "task/scratch"
)

// The names in a job's output: the start of each part's, and that of the file which comes last.
const (
	PartPrefix  = "mr-out-"
	SuccessFile = "_SUCCESS"
)

// SegmentName is the name of what map x wrote for reducer y.
func SegmentName(x, y int) string { return fmt.Sprintf("mr-%d-%d", x, y) }

// PartName is the name of a task's output file.
func PartName(index int, compression Compression) string {
	return fmt.Sprintf("%s%d%s", PartPrefix, index, compression.Extension())
}

// Spec is all that a function needs for one attempt. Its paths are relative to the root folder.
type Spec struct {
	Run     string `json:"run"`
	Stage   string `json:"stage,omitempty"`
	Kind    Kind   `json:"kind"`
	Index   int    `json:"index"`
	Attempt int    `json:"attempt"`
	// ID names the attempt's result, and salts the checksums of its segments.
	ID string `json:"id"`

	// Splits is the input of a map or a sample.
	Splits Packed[Split] `json:"splits,omitempty"`
	// SampleEvery makes a sample map one record in each so many bytes.
	SampleEvery int64 `json:"sample_every,omitempty"`
	// Manifest is a JSON list of MapOutput, the input of a reduce. Their folders are in MapsDir.
	Manifest string `json:"manifest,omitempty"`
	MapsDir  string `json:"maps_dir,omitempty"`

	// Reducers is 0 in a map-only job.
	Reducers int `json:"reducers"`
	// Boundaries, with Range, holds the first key of each reducer after the first.
	Range           bool    `json:"range,omitempty"`
	Boundaries      []Text  `json:"boundaries,omitempty"`
	CompressShuffle bool    `json:"compress_shuffle,omitempty"`
	Writing         Writing `json:"writing"`

	// SyncSegments is true if they reach the disk anyway when their map ends.
	SyncSegments bool `json:"sync_segments,omitempty"`

	// SideDir is the folder of the side files, if there are any.
	SideDir  string            `json:"side_dir,omitempty"`
	Params   map[string]string `json:"params,omitempty"`
	Commands Commands          `json:"commands,omitzero"`

	// Memory is the attempt's limit, from which buffers are sized. AtMaxMemory
	// is true if no later attempt would get more, and Contained if a cgroup enforces it.
	Contained    bool          `json:"contained,omitempty"`
	Memory       int64         `json:"memory"`
	AtMaxMemory  bool          `json:"at_max_memory,omitempty"`
	Timeout      time.Duration `json:"timeout,omitempty"`
	StallTimeout time.Duration `json:"stall_timeout,omitempty"`
	// Skip lists, in order, the records to leave out. SkipBudget is how many more the job may set aside.
	Skip       []Position `json:"skip,omitempty"`
	SkipBudget int        `json:"skip_budget,omitempty"`
}

// Name is what users call the task.
func (s *Spec) Name() string { return Name(s.Stage, s.Kind, s.Index) }

// Variables returns what every function finds in its environment.
func (s *Spec) Variables(root string) []string {
	return []string{
		"MRCTL_TASK=" + s.Name(),
		fmt.Sprintf("MRCTL_ATTEMPT=%d", s.Attempt),
		"MRCTL_OUTPUT_DIR=" + filepath.Join(root, OutDir, FilesDir),
	}
}

// WritesPart reports whether the task writes final output and not segments.
func (s *Spec) WritesPart() bool { return s.Kind == Reduce || s.Reducers == 0 }

// Commands is a function made of Hadoop Streaming commands.
type Commands struct {
	Mapper          []string `json:"mapper,omitempty"`
	Combiner        []string `json:"combiner,omitempty"`
	Reducer         []string `json:"reducer,omitempty"`
	OKExitCodes     []int    `json:"ok_exit_codes,omitempty"`
	KeyFields       int      `json:"key_fields,omitempty"`
	PartitionFields int      `json:"partition_fields,omitempty"`
}

// MapOutput tells a reducer where one committed map's segments are.
type MapOutput struct {
	// ID is the name of its folder, and Index is the X in its mr-X-Y.
	ID    string `json:"id"`
	Index int    `json:"index"`
	// URL is where a worker fetches them when they are in S3.
	URL string `json:"url,omitempty"`
}

// Position is the place of a record in a task's input: its split and its number
// there. In a reduce it is the number of a key. The zero Position is no record.
type Position uint64

const recordBits = 40

// PositionOf is the Position of a record, both counted from 0.
func PositionOf(split int, record int64) Position {
	return Position(split)<<recordBits + Position(record) + 1
}

// Split is the index of the record's split.
func (p Position) Split() int { return int((p - 1) >> recordBits) }

// Record is the index of the record in its split.
func (p Position) Record() int64 { return int64((p - 1) & (1<<recordBits - 1)) }
