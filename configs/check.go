package configs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// finishStage checks how a stage's keys fit together, and looks up what they name.
func (d *draft) finishStage(earlier []string, last bool, runtimes []string) {
	d.checkCode()
	d.checkShell(runtimes)
	d.checkLimits()
	d.finishInputs(earlier)
	d.finishWriting(last)
	d.finishSecrets()
	d.finishFiles()
}

func (d *draft) checkName(earlier []string) {
	if d.stage.Name == "" {
		d.at.fail("this stage has no `name`")
	} else if slices.ContainsFunc(earlier, func(name string) bool { return strings.EqualFold(name, d.stage.Name) }) {
		d.given["name"].fail("an earlier stage is also called %q; give each its own name", d.stage.Name)
	}
}

func (d *draft) checkCode() {
	switch stage := &d.stage; {
	case stage.Function != "":
		at := d.given["function"]
		if info := stat(stage.Function, at); info != nil && !info.IsDir() && filepath.Ext(stage.Function) != ".go" {
			at.fail("%q is not a Go package's folder or a .go file; run other languages with `mapper` and `reducer`", stage.Function)
		}
	case stage.Commands() || stage.Image != "":
	case d.job.File == "":
		d.at.fail("nothing to run: name a job file with --config, or give a Go function, a --mapper or an --image")
	default:
		d.at.fail("nothing to run: set `function`, `mapper` or `image`")
	}
}

// stat returns nil after it has reported that a path cannot be used.
func stat(path string, at value) fs.FileInfo {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		at.fail("%q does not exist", path)
	} else if err != nil {
		at.fail("%q cannot be used: %v", path, errors.Unwrap(err))
	}
	return info
}

func (d *draft) checkShell(runtimes []string) {
	if d.stage.Image != "" || slices.Contains(runtimes, processRuntime) {
		return
	}
	for i, argv := range [][]string{d.stage.Mapper, d.stage.Combiner, d.stage.Reducer} {
		if len(argv) > 0 && argv[0] == "sh" {
			d.given[commandKeys[i]].fail("the default image has no shell; set `image` to one with your tools, or use --runtime process")
			return
		}
	}
}

func (d *draft) checkLimits() {
	stage := &d.stage
	if stage.MaxMemory != 0 && stage.MaxMemory < stage.Memory {
		d.given["max_memory"].fail("%s is less than `memory`, which is %s; raise it", d.given["max_memory"].Value, d.given["memory"].Value)
	}
	if stage.Reducers == 0 && stage.Range {
		d.given["partition"].fail("range needs reducers, but `reducers` is 0; remove one of the two")
	}
	if stage.Reducers == 0 && stage.Reducer != nil {
		d.given["reducer"].fail("would never run, as `reducers` is 0; remove one of the two")
	}
	if stage.PartitionFields > stage.KeyFields {
		d.given["partition_fields"].fail("%d is more than `key_fields`, which is %d; raise that", stage.PartitionFields, stage.KeyFields)
	}
}

func (d *draft) finishWriting(last bool) {
	writing := &d.stage.Writing
	if !last {
		*writing = task.Writing{Format: task.OutputPairs}
		return
	}
	writing.Raw = d.csvFormulas && writing.Format == task.OutputCSV
	if writing.Format != task.OutputText {
		writing.Separator = ""
		if !d.overridden("output_format") || d.overridden("output_separator") {
			d.given.refuse("has no effect unless `output_format` is text", "output_separator")
		}
	}
}

func (d *draft) finishSecrets() {
	if len(d.secrets) > 0 {
		d.stage.Secrets = map[string]string{}
	}
	for _, name := range d.secrets {
		secret, set := os.LookupEnv(name.text)
		if _, clash := d.stage.Env[name.text]; clash {
			name.at.fail("%s is also in `env`; remove one", name.text)
		} else if !set {
			name.at.fail("the variable %s is not set; export it before running mrctl", name.text)
		} else if !utf8.ValidString(secret) {
			name.at.fail("the variable %s %s", name.text, notUTF8)
		}
		d.stage.Secrets[name.text] = secret
	}
}

func (d *draft) finishFiles() {
	byName := map[string]string{}
	for _, file := range d.files {
		name := filepath.Base(file.text)
		if other, taken := byName[name]; !taken {
			byName[name] = file.text
			stat(file.text, file.at)
			d.stage.Files = append(d.stage.Files, file.text)
		} else if other != file.text {
			file.at.fail("%q and %q would both be %q in the working folder; rename one", other, file.text, name)
		}
	}
}

// checkRuntimes checks the job's settings, which the last stage's draft has.
func (d *draft) checkRuntimes() {
	at := d.given["runtime"]
	if len(d.job.Runtimes) == 0 {
		at.fail("the list is empty; name docker, process or kubernetes")
		return
	}
	if slices.ContainsFunc(d.job.Runtimes, func(name string) bool { return name != kubernetesRuntime }) {
		return
	}
	if d.job.Kubernetes.Registry == "" {
		at.fail("kubernetes needs a registry to push images to; set `registry` under `kubernetes` in the job file")
	}
	if !isS3(d.job.WorkDir) {
		at.fail("kubernetes needs a `work_dir` that pods can reach; set it to an s3:// prefix")
	}
}

// checkOutput refuses an output that, when it is replaced, would take with it something that the job needs.
func (d *draft) checkOutput(job *Job) {
	if job.Output == "" {
		d.at.fail("no output: set `output` in the job file, or pass --output")
		return
	}
	at, output := d.given["output"], resolve(job.Output)
	if holds(resolve(job.WorkDir), output) || holds(resolve(job.LocalDir()), output) {
		at.fail("%q is in the work folder, which mrctl cleans; choose another output or `work_dir`", job.Output)
		return
	}
	if what, path := job.firstUnder(output); what != "" {
		at.fail("%q is or holds %s %q, and each run replaces the output; choose a folder of its own", job.Output, what, path)
	}
}

// firstUnder names something of the job's that lies in the output, whose links are resolved.
func (j *Job) firstUnder(output string) (what, path string) {
	type need struct{ what, path string }
	needs := []need{{"the job file", j.File}, {"the work folder", j.WorkDir}, {"the work folder", j.LocalDir()}}
	for _, stage := range j.Stages {
		needs = append(needs, need{"the function", stage.Function})
		for _, file := range stage.Files {
			needs = append(needs, need{"the side file", file})
		}
		// Links among inputs are left to whoever lists their files.
		for _, in := range stage.Inputs {
			for _, pattern := range in.Patterns {
				if holds(j.Output, absolute(in.Base, pattern)) {
					return "the input", pattern
				}
			}
		}
	}
	for _, n := range needs {
		if holds(j.Output, n.path) || holds(output, resolve(n.path)) {
			return n.what, n.path
		}
	}
	return "", ""
}
