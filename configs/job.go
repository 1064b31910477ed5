// Package configs loads a job from its file, flags and environment, and holds
// the sample jobs. Each key is declared once, in keys.go, which drives the flags,
// the JSON Schema and the search for unknown keys. The package imports only the
// task vocabulary from this module.
package configs

import (
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// Job is a checked job with its defaults filled in. Local paths are absolute
// and clean unless a field says otherwise; others are s3:// URLs.
type Job struct {
	// File is the job file, or empty. Dir is its folder, or the current one.
	File, Dir string
	Output    string
	WorkDir   string
	// Runtimes lists docker, process or kubernetes, in the order to try them.
	Runtimes   []string
	Kubernetes Kubernetes
	// Parallelism is 0 when the runtime decides.
	Parallelism    int
	SkipBadRecords int
	CacheSize      int64
	// Stages has at least one. In a job without stages, its name is empty.
	Stages []Stage
}

// AutoReducers is the value of Stage.Reducers that leaves the number to the planner.
const AutoReducers = -1

// Stage is one map and reduce.
type Stage struct {
	Name            string
	Function, Image string
	// Mapper, Combiner and Reducer are argument lists; a string became sh -c STRING.
	Mapper, Combiner, Reducer []string
	// OKExitCodes lists a command's exit statuses that mean success, besides 0.
	OKExitCodes []int
	// KeyFields is how many tab-separated fields of a command's line are its key; at least 1.
	// PartitionFields is how many of them choose the reducer, or 0 for all.
	KeyFields, PartitionFields int

	// Inputs is in the order of the job file, and never empty.
	Inputs []Input
	// Writing has Format pairs in every stage but the last. In the last, an empty
	// Separator is the function's default: a tab, or the lab's space.
	Writing         task.Writing
	CompressShuffle bool

	Reducers int
	// Range is true for partition: range.
	Range bool
	// SplitSize is 0 when the planner decides.
	SplitSize int64

	Params, Env map[string]string
	// Secrets holds the values of the host variables that the job named.
	Secrets map[string]string
	// Files lists side files and folders, whose base names differ.
	Files []string

	// Memory and MaxMemory are 0 when the runtime decides.
	Memory, MaxMemory int64
	CPUs              float64
	// Timeout and StallTimeout are 0 for none.
	Timeout, StallTimeout time.Duration
	MaxAttempts           int
	// Speculate and Cache are nil when they follow whether the stage is sealed.
	Speculate, Cache *bool
	// Network is empty for none, "default" for true, or a Docker network's name.
	Network string
}

// Commands reports whether the stage runs commands and not a Go function.
func (s *Stage) Commands() bool { return len(s.Mapper)+len(s.Combiner)+len(s.Reducer) > 0 }

// Input is a set of files, or an earlier stage's output.
type Input struct {
	// Reading has an empty Format for the function's default: lines, or the
	// lab's files. It is pairs for a stage.
	Reading task.Reading
	// Patterns holds files, folders, globs and URLs as the user wrote them. Relative ones start at Base.
	Patterns []string
	Base     string
	// Stage names an earlier stage, in place of Patterns.
	Stage string
}

// Kubernetes holds the settings of the kubernetes runtime.
type Kubernetes struct {
	// Registry is the repository prefix to which images are pushed.
	Registry string
	// InsecureRegistry allows plain HTTP to it.
	InsecureRegistry   bool
	Namespace, Context string
	ServiceAccount     string
	NodeSelector       map[string]string
	Tolerations        []Toleration
	PullSecrets        []string
	Labels             map[string]string
	Annotations        map[string]string
	// Scratch is the ephemeral storage that a pod requests, or 0 to follow the task's size.
	Scratch int64
	// S3Endpoint is the S3 server's URL as pods reach it, if that is not how mrctl does.
	S3Endpoint string
}

// Toleration is a pod's toleration of a taint.
type Toleration struct {
	Key, Operator, Value, Effect string
}
