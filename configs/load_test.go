package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func everything(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/everything.yaml")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOKEN", "hunter2")
	return string(data)
}

func TestEveryKey(t *testing.T) {
	dir := project(t, everything(t))
	pairs := task.Writing{Format: task.OutputPairs}
	params := map[string]string{"a.B": "007", "n": "1"}
	equal(t, mustLoad(t), &Job{
		File: dir + "/job.yaml", Dir: dir, Output: "s3://bucket/out", WorkDir: "s3://bucket/work",
		Runtimes: []string{"kubernetes"}, Parallelism: 9, SkipBadRecords: 2, CacheSize: 1e9,
		Kubernetes: Kubernetes{
			Registry: "registry.example.com/team", InsecureRegistry: true, Namespace: "batch", Context: "test",
			ServiceAccount: "jobs", NodeSelector: map[string]string{"Pool.Name": "spot"},
			Tolerations: []Toleration{{"spot", "Equal", "true", "NoSchedule"}}, PullSecrets: []string{"pull"},
			Labels: map[string]string{"team": "data"}, Annotations: map[string]string{"example.com/Note": "1.10"},
			Scratch: 2 << 30, S3Endpoint: "http://s3.example.com:9000",
		},
		Stages: []Stage{{
			Name: "count", Image: "tools",
			Mapper: []string{"sh", "-c", "grep a, b"}, Combiner: []string{"sum", "1"}, Reducer: []string{"sum", ""},
			OKExitCodes: []int{1}, KeyFields: 2, PartitionFields: 1,
			Inputs: []Input{{
				Reading:  task.Reading{Format: task.CSV, Separator: "\t", SkipLines: 2},
				Patterns: []string{"a.csv", "b/*.csv"}, Base: dir,
			}},
			Writing: pairs, CompressShuffle: true, Reducers: 3, Range: true, SplitSize: 7,
			Params:  map[string]string{"a.B": "007", "n": "2"},
			Env:     map[string]string{"MY_VAR": "yes", "my_var": "2024-01-01"},
			Secrets: map[string]string{"TOKEN": "hunter2"}, Files: []string{dir + "/a/words"},
			Memory: 64 << 20, MaxMemory: 1 << 30, CPUs: 0.5, Timeout: 90 * time.Minute, MaxAttempts: 1,
			Speculate: new(false), Cache: new(true), Network: "default",
		}, {
			Name: "join", Image: "tools", Function: dir + "/fn", KeyFields: 1,
			Inputs: []Input{
				{Reading: task.Reading{Input: "Zed", Format: task.Pairs}, Stage: "count"},
				{Reading: task.Reading{Input: "users", Format: task.CSV, Separator: ";", SkipLines: 1}, Patterns: []string{"u.csv"}, Base: dir},
				{Reading: task.Reading{Input: "logs"}, Patterns: []string{"x", "y"}, Base: dir},
				{Reading: task.Reading{Input: "path"}, Patterns: []string{"p"}, Base: dir},
			},
			Writing: pairs, Reducers: AutoReducers, Params: params, StallTimeout: 10 * time.Minute, MaxAttempts: 4,
		}, {
			Name: "last", Image: "tools", KeyFields: 1,
			Inputs:  []Input{{Reading: task.Reading{Format: task.Pairs}, Stage: "join"}},
			Writing: task.Writing{Format: task.OutputCSV, Compression: task.Zstd, Raw: true},
			Params:  params, Memory: 64 << 20, StallTimeout: 10 * time.Minute, MaxAttempts: 4,
		}},
	})
}

// Each case says how its job differs from minimalJob.
func TestSettings(t *testing.T) {
	type pairs = map[string]string
	tests := []struct {
		name, file string
		env        pairs
		args       []string
		want       func(*Job, *Stage)
	}{
		{name: "defaults", file: minimal, want: func(*Job, *Stage) {}},
		{name: "flags alone", args: []string{"--function=fn", "--output=out", "in"}, want: func(j *Job, _ *Stage) { j.File = "" }},
		{
			name: "a function flag leaves job.yaml alone", file: "not: [a job",
			args: []string{"--function=fn", "--output=out", "in"}, want: func(j *Job, _ *Stage) { j.File = "" },
		},
		{
			name: "flag, variable, file", file: minimal + "reducers: 1\nmax_attempts: 1\nparallelism: 1\ncache: true\nspeculate: true",
			env:  pairs{"MRCTL_REDUCERS": "2", "MRCTL_MAX_ATTEMPTS": "2", "MRCTL_SPECULATE": "no"},
			args: []string{"--reducers=9", "--reducers=3", "--cache=false"},
			want: func(j *Job, s *Stage) {
				s.Reducers, s.MaxAttempts, j.Parallelism, s.Cache, s.Speculate = 3, 2, 1, new(false), new(false)
			},
		},
		{
			name: "variables that are not keys", file: minimal, want: func(*Job, *Stage) {},
			env: pairs{"MRCTL_TASK": "x", "MRCTL_ATTEMPT": "x", "MRCTL_OUTPUT_DIR": "x", "MRCTL_TEST_X": "x", "MRCTL_NAME": "x", "MRCTL_STAGES": "x"},
		},
		{
			name: "commas", file: minimal + "params: {kept: 1, a: 1}",
			args: []string{"--input={a,b}", "c,d", "--files=sub/x,y", `--params=a=1,"2"=3`, "--env=E=\r\n", "--runtime=docker,process"},
			want: func(j *Job, s *Stage) {
				s.Inputs[0].Patterns, s.Files = []string{"{a,b}", "c,d"}, []string{j.Dir + "/sub/x,y"}
				s.Params, s.Env = pairs{"kept": "1", "a": `1,"2"=3`}, pairs{"E": "\r\n"}
				j.Runtimes = []string{"docker", "process"}
			},
		},
		{
			name: "lists in variables", file: minimal, env: pairs{"MRCTL_INPUT": "a b\nc", "MRCTL_PARAMS": "A=1,2\nb=", "MRCTL_RUNTIME": "process, docker"},
			want: func(j *Job, s *Stage) {
				s.Inputs[0].Patterns, s.Params, j.Runtimes = []string{"a b", "c"}, pairs{"A": "1,2", "b": ""}, []string{"process", "docker"}
			},
		},
		{
			name: "a mapper flag replaces the function", file: minimal + "image: x", args: []string{"-c", "job.yaml", "--mapper=cat"},
			want: func(_ *Job, s *Stage) { s.Function, s.Image, s.Mapper = "", "x", []string{"sh", "-c", "cat"} },
		},
		{
			name: "a function flag replaces the commands", file: "mapper: a\nreducer: b\ninput: in\noutput: out",
			env: pairs{"MRCTL_CONFIG": "job.yaml"}, args: []string{"--function=fn"}, want: func(*Job, *Stage) {},
		},
		{
			name: "home", file: "function: fn\ninput: ~/*.gz\noutput: ~/out", env: pairs{"HOME": "/nowhere"},
			want: func(j *Job, s *Stage) { j.Output, s.Inputs[0].Patterns = "/nowhere/out", []string{"/nowhere/*.gz"} },
		},
		{
			name: "units", file: minimal + "memory: 64MB\nmax_memory: 1.5 gib\nsplit_size: 64M\ntimeout: 0\nstall_timeout: 1h 30m\nreducers: 010",
			want: func(_ *Job, s *Stage) {
				s.Memory, s.MaxMemory, s.SplitSize, s.StallTimeout, s.Reducers = 64e6, 3<<29, 64e6, 90*time.Minute, 10
			},
		},
		{
			name: "texts stay as typed", file: minimal + "params: {1: 1e3, b: null, c: , d: 0x1F}\nenv: [A=b=c]\nnetwork: Lab\noutput_separator: ' | '",
			want: func(_ *Job, s *Stage) {
				s.Params, s.Env = pairs{"1": "1e3", "b": "null", "c": "", "d": "0x1F"}, pairs{"A": "b=c"}
				s.Network, s.Writing.Separator = "Lab", " | "
			},
		},
		{
			name: "anchors", file: minimal + "params: &p {A: 1, B: 1}\nenv: {<<: *p, B: 2}",
			want: func(_ *Job, s *Stage) { s.Params, s.Env = pairs{"A": "1", "B": "1"}, pairs{"A": "1", "B": "2"} },
		},
		{
			name: "a format flag leaves the file's separators unused", file: minimal + "input_format: csv\ncsv_separator: tab\noutput_separator: tab",
			args: []string{"--input-format=lines", "--output-format=jsonl"},
			want: func(_ *Job, s *Stage) { s.Inputs[0].Reading.Format, s.Writing.Format = task.Lines, task.OutputJSONL },
		},
		{
			name: "input and output in a stage", file: "stages:\n- {name: a, function: fn, input: {path: in}, output: out, output_format: jsonl}",
			want: func(_ *Job, s *Stage) { s.Name, s.Writing.Format = "a", task.OutputJSONL },
		},
		{
			name: "flags overrule a stage's settings but not its shape",
			file: "stages:\n- {name: a, function: fn, input: x, output: x, reducers: 1, max_attempts: 1}",
			args: []string{"--reducers=5", "--partition=range", "--max-attempts=5", "--output=out", "in"},
			want: func(_ *Job, s *Stage) { s.Name, s.Reducers, s.Range, s.MaxAttempts = "a", 1, true, 5 },
		},
		{
			name: "kubernetes as one runtime of several", file: minimal + "runtime: [kubernetes, docker]",
			want: func(j *Job, _ *Stage) { j.Runtimes = []string{"kubernetes", "docker"} },
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			want := minimalJob(project(t, test.file))
			for name, text := range test.env {
				t.Setenv(name, text)
			}
			test.want(want, &want.Stages[0])
			equal(t, mustLoad(t, test.args...), want)
		})
	}
}

func TestRelativePaths(t *testing.T) {
	dir := project(t, minimal)
	t.Chdir(dir + "/sub")
	want := minimalJob(dir)
	equal(t, mustLoad(t, "-c", "../job.yaml"), want)

	t.Setenv("MRCTL_WORK_DIR", "w")
	want.Output, want.WorkDir, want.Stages[0].Inputs[0].Base = dir+"/sub/out", dir+"/sub/w", dir+"/sub"
	equal(t, mustLoad(t, "-c", "../job.yaml", "--output=out/", "in"), want)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(minimal)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"CRLF":        strings.ReplaceAll(minimal, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(minimal, "\n", "\r"),
		"BOM":         "\ufeff" + minimal,
		"UTF-16":      utf16,
		"blank lines": "\n \n" + strings.ReplaceAll(minimal, "\n", " \t\n\n"),
		"markers":     "# a job\n---\n" + minimal + "---\n",
		"spelling":    minimal + "Max-Attempts: 4\nSTALL_TIMEOUT: 10m\nruntime: Docker\noutput format: TEXT\nreducers: Auto",
		"empty keys":  minimal + "env:\nstages:\nmemory:",
		"JSON":        "{\n\t\"function\": \"fn\", \"input\": \"in\", \"output\": \"out\"\n}",
	} {
		t.Run(name, func(t *testing.T) {
			want := minimalJob(project(t, file))
			equal(t, mustLoad(t), want)
		})
	}
}

func TestLoadCode(t *testing.T) {
	dir := project(t, "image: base\nsecrets: [UNSET]\nstages:\n- {name: a, function: fn, reducers: 2}\n- {name: b, mapper: cat}")
	for args, want := range map[string][]Stage{
		"":                     {{Name: "a", Function: dir + "/fn", Image: "base"}, {Name: "b", Image: "base"}},
		"fn/main.go":           {{Function: dir + "/fn/main.go"}},
		"--image=other fn":     {{Function: dir + "/fn", Image: "other"}},
		"--config=job.yaml fn": {{Function: dir + "/fn", Image: "base"}},
		"missing":              nil,
		"fn fn":                nil,
	} {
		flags := parse(t, AddCodeFlags, strings.Fields(args)...)
		got, err := LoadCode(flags, flags.Args())
		if (err != nil) != (want == nil) {
			t.Errorf("%q: error %v", args, err)
		}
		equal(t, got, want)
	}
}

func TestBuildWithOnlyAnImageKeepsTheJobFile(t *testing.T) {
	dir := project(t, minimal+"image: base")
	got, err := LoadCode(parse(t, AddCodeFlags, "--image=other"), nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, got, []Stage{{Function: dir + "/fn", Image: "other"}})
}

func TestFolders(t *testing.T) {
	dir := project(t, "")
	write(t, "a/job.yaml", "secrets: [UNSET]\nreducers: many\nunknown: 1\nwork_dir: w")
	write(t, "b/job.yaml", "work_dir: s3://bucket/w")
	for args, want := range map[string][2]string{
		"":                           {dir + "/.mrctl", dir + "/.mrctl"},
		"-c a/job.yaml":              {dir + "/a/w", dir + "/a/w"},
		"-c a/job.yaml --work-dir x": {dir + "/x", dir + "/x"},
		"-c b/job.yaml":              {"s3://bucket/w", dir + "/b/.mrctl"},
		"-c missing.yaml":            {},
	} {
		flags := parse(t, AddWorkDirFlags, strings.Fields(args)...)
		work, workErr := WorkDir(flags)
		local, localErr := LocalDir(flags)
		if fails := want[0] == ""; (workErr != nil) != fails || (localErr != nil) != fails {
			t.Errorf("%q: errors %v and %v", args, workErr, localErr)
		}
		equal(t, [2]string{work, local}, want)
	}
}

func TestSampleJobs(t *testing.T) {
	paths, err := filepath.Glob("*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			mustLoad(t, "--config", path)
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if err := validate(t, string(data)); err != nil {
				t.Error(err)
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for name, file := range map[string]string{"minimal": minimal, "everything": everything(b)} {
		b.Run(name, func(b *testing.B) {
			project(b, file)
			for b.Loop() {
				mustLoad(b)
			}
		})
	}
}
