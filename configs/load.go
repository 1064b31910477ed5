package configs

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"
)

// Load returns the job that the parsed flags of AddFlags describe, with the
// MRCTL_ variables and the job file beneath them. The args are inputs.
//
// The job file is --config or MRCTL_CONFIG. Without either it is ./job.yaml, if
// that exists and the flags do not name both code and an output. The error has
// a line for each fault.
func Load(flags *pflag.FlagSet, args []string) (*Job, error) {
	// Flags that name both code and an output are a job of their own, and not changes to the default file's.
	namesCode := slices.ContainsFunc([]string{"function", "mapper", "image"}, flags.Changed)
	s, err := gather(flags, namesCode && flags.Changed("output"))
	if err != nil {
		return nil, err
	}
	s.addInputs(args)
	drafts := s.drafts()
	var names []string
	for _, d := range drafts {
		if d.stages != nil && s.problems.err() == nil {
			d.checkName(names)
		}
		names = append(names, d.stage.Name)
	}
	// The checks would only repeat, in other words, a fault in a single key.
	if err := s.problems.err(); err != nil {
		return nil, err
	}
	last := drafts[len(drafts)-1]
	job := last.job
	for i, d := range drafts {
		d.finishStage(names[:i], d == last, job.Runtimes)
		job.Stages = append(job.Stages, d.stage)
	}
	last.checkRuntimes()
	last.checkOutput(&job)
	if err := s.problems.err(); err != nil {
		return nil, err
	}
	return &job, nil
}

// LoadCode returns the job's stages with only Name, Function and Image filled
// in; a stage of commands has no Function. It needs no input, output or secrets.
// One argument may name a function, which then stands in for all the stages.
func LoadCode(flags *pflag.FlagSet, args []string) ([]Stage, error) {
	if len(args) > 1 {
		return nil, fmt.Errorf("expected one function, a folder or a .go file, but got %d", len(args))
	}
	s, err := gather(flags, len(args) == 1 || flags.Changed("function"))
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		s.flags.refuse("the argument names a function too; remove one", "function")
		s.flags["function"] = value{Node: scalarNode(args[0]), from: s.source("function")}
		delete(s.file, "stages")
	}
	drafts := s.drafts()
	if err := s.problems.err(); err != nil {
		return nil, err
	}
	var stages []Stage
	for _, d := range drafts {
		d.checkCode()
		stages = append(stages, Stage{Name: d.stage.Name, Function: d.stage.Function, Image: d.stage.Image})
	}
	if err := s.problems.err(); err != nil {
		return nil, err
	}
	return stages, nil
}

// WorkDir returns the job's work_dir, which may be an s3:// URL. The flags are
// those of AddWorkDirFlags. Faults in the job's other keys do not matter.
func WorkDir(flags *pflag.FlagSet) (string, error) {
	job, err := loadFolders(flags)
	return job.WorkDir, err
}

// LocalDir is like WorkDir, but returns what Job.LocalDir would.
func LocalDir(flags *pflag.FlagSet) (string, error) {
	job, err := loadFolders(flags)
	return job.LocalDir(), err
}

func loadFolders(flags *pflag.FlagSet) (Job, error) {
	s, err := gather(flags, false)
	if err != nil {
		return Job{}, err
	}
	*s.problems = problems{}
	d := s.newDraft(s.root)
	for _, values := range []layer{s.file, s.variables, s.flags} {
		d.add(layer{"work_dir": values["work_dir"]})
	}
	return d.job, s.problems.err()
}

// LocalDir is the folder on this machine that holds the history of runs: the
// work folder, or .mrctl in Dir if that is in S3.
func (j *Job) LocalDir() string {
	if isS3(j.WorkDir) {
		return filepath.Join(j.Dir, defaultWorkDir)
	}
	return j.WorkDir
}
