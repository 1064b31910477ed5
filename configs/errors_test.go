package configs

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Each case has one fault, and must get one line that holds want.
func TestErrors(t *testing.T) {
	const noOutput, noCode = "function: fn\ninput: in\n", "input: in\noutput: out\n"
	tests := []struct{ file, args, want string }{
		{noOutput + "outpux: out", "", `job.yaml:3: unknown key "outpux"; did you mean "output"?`},
		{minimal + "attempts: 2", "", `did you mean "max_attempts"?`},
		{minimal + "kubernetes:\n  namspace: a", "", `job.yaml:5: kubernetes: unknown key "namspace"; did you mean "namespace"?`},
		{minimal + "output_format: json", "", `job.yaml:4: output_format: "json" is not one of text, jsonl, csv; did you mean "jsonl"?`},
		{minimal, "--runtime=dokcer", `--runtime: "dokcer" is not one of docker, process, kubernetes; did you mean "docker"?`},
		{minimal + "runtime: []", "", "job.yaml:4: runtime: the list is empty"},
		{minimal + "Output: b", "", `job.yaml:4: "Output" is set twice, here and on line 3`},
		{minimal + "env:\n  A: hunter2\n  A: hunter2", "", `job.yaml:6: env: "A" is set twice`},
		{minimal + "env: [A=hunter2, A=hunter2]", "", `job.yaml:4: env: "A" is set twice`},
		{minimal, "--env=A=hunter2\xff", `--env: "A" holds bytes that are not UTF-8`},
		{minimal, "--params=a=\xff", `--params: "a" holds bytes that are not UTF-8`},
		{noCode, "-c job.yaml --mapper=\xff", "--mapper: the command holds bytes that are not UTF-8"},
		{minimal + "secrets: BINARY", "", "the variable BINARY holds bytes that are not UTF-8"},
		{minimal + "name: a", "", "job.yaml:4: name: only a stage"},

		{minimal + "timeout: 30", "", `job.yaml:4: timeout: "30" has no unit; write 30s`},
		{minimal + "timeout: -1s", "", "is not a duration"},
		{minimal + "timeout: 1 5m", "", "is not a duration"},
		{minimal + "memory: 512", "", "is 512 bytes; the least is 32MiB"},
		{minimal + "memory: 1,5GB", "", "is not a size"},
		{minimal + "memory: 99999999999TB", "", "is too large"},
		{minimal + "memory: [1GB]", "", "expected one value"},
		{minimal + "split_size: 0", "", "the least is 1B"},
		{minimal + "reducers: 10001", "", "the most is 10000"},
		{minimal + "reducers: -1", "", "the least is 0"},
		{minimal + "reducers: 1.5", "", "not a whole number"},
		{minimal + "cpus: NaN", "", "is not a number"},
		{minimal + "cache: maybe", "", "is not true or false"},
		{minimal + "network: container:x", "", "name of a Docker network"},
		{minimal + "input_format: csv\ncsv_separator: ab", "", "cannot separate fields"},
		{minimal + "csv_separator: tab", "", "job.yaml:4: csv_separator: has no effect unless"},
		{minimal + "output_format: csv\noutput_separator: tab", "", "job.yaml:5: output_separator: has no effect unless"},
		{minimal + "kubernetes: {registry: 'https://r'}", "", "without https://"},

		{"", "", "nothing to run: name a job file with --config"},
		{"", "-c missing.yaml", "cannot read the job file"},
		{minimal, "job.yaml", "write --config job.yaml"},
		{minimal, "--cache false", "--cache=false"},
		{noCode, "", "job.yaml:1: nothing to run"},
		{noOutput, "", "job.yaml:1: no output"},
		{"function: fn\noutput: out", "", "job.yaml:1: no input"},
		{"function: fn\noutput: out\ninput: []", "", "job.yaml:3: input: names nothing to read"},
		{minimal, "gs://bucket/x", "neither a local path nor an s3:// URL"},
		{minimal, "--output=s3://", "names no bucket"},
		{minimal, "--output=", `--output: "" is empty`},
		{noCode + "function: nope", "", `nope" does not exist`},
		{noCode + "function: a/words", "", "is not a Go package's folder"},
		{noCode + "mapper: cat", "", "job.yaml:3: mapper: the default image has no shell"},
		{noCode + "mapper: []", "", "the command is empty"},
		{noCode + "mapper: ''", "", "the command is empty"},
		{minimal + "mapper: cat", "", "job.yaml:4: mapper: a job runs a `function` or commands, not both"},
		{noCode + "reducer: [cat]\nreducers: 0", "", "job.yaml:3: reducer: would never run"},
		{minimal + "partition: range\nreducers: 0", "", "job.yaml:4: partition: range needs reducers"},
		{minimal + "partition_fields: 2", "", "2 is more than `key_fields`, which is 1"},
		{minimal + "memory: 1GiB\nmax_memory: 1GB", "", "job.yaml:5: max_memory: 1GB is less than `memory`, which is 1GiB"},
		{minimal + "files:\n- a/words\n- nope", "", `job.yaml:6: files: "`},
		{minimal + "files: [a/words, b/words]", "", `would both be "words"`},
		{minimal + "files: s3://bucket/x", "", "must be on this machine"},
		{minimal + "runtime: kubernetes\nwork_dir: s3://b/w", "", "job.yaml:4: runtime: kubernetes needs a registry"},
		{minimal + "runtime: kubernetes\nkubernetes: {registry: r}", "", "kubernetes needs a `work_dir`"},

		{minimal + "secrets: [MRCTL_TEST_UNSET]", "", "job.yaml:4: secrets: the variable MRCTL_TEST_UNSET is not set"},
		{minimal + "secrets: [TOKEN]\nenv: {TOKEN: hunter2}", "", "TOKEN is also in `env`"},
		{minimal + "secrets: [TOKEN=hunter2]", "", "expected a variable's name"},
		{minimal + "env: {A=hunter2}", "", "job.yaml:4: env: expected a variable's name"},
		{minimal + "env: {MRCTL_TASK: hunter2}", "", "is set by mrctl"},
		{minimal + "env: {A: [hunter2]}", "", "expected one value"},
		{minimal + "env:\n  A=hunter2\n  B=hunter2", "", "job.yaml:5: env: expected `NAME: VALUE`"},
		{minimal + "env:\n  A: *hunter2", "", "job.yaml:5: not valid YAML"},
		{minimal + "env:\n  A: !hunter2", "", "job.yaml:5: a value that starts with ! needs quotes"},
		{minimal, "--env=hunter2", "--env: expected NAME=VALUE"},

		{minimal, "--output=.mrctl", "is in the work folder"},
		{minimal, "--output=.mrctl/out", "is in the work folder"},
		{minimal, "--output=s3://b/w/out --work-dir=s3://b/w/", "is in the work folder"},
		{minimal, "--work-dir=out/w", "holds the work folder"},
		{minimal, "--output=. /in", "holds the job file"},
		{minimal, "--output=fn", "holds the function"},
		{minimal, "--output=link", "holds the function"},
		{minimal, "--output=a --files=a/words", "holds the side file"},
		{minimal, "out/*.gz", `holds the input "out/*.gz"`},

		{minimal + "stages: {name: a}", "", "job.yaml:4: stages: expected a list"},
		{staged + "- count", "", "job.yaml:5: expected a map"},
		{staged + "- reducers: 1", "", "job.yaml:5: this stage has no `name`"},
		{staged + "- reducers: 1\n- name: b", "", "job.yaml:5: this stage has no `name`"},
		{staged + "- name: a/b", "", "is not a stage's name"},
		{staged + "- name: a\n- name: a", "", "job.yaml:6: name: an earlier stage is also called"},
		{staged + "- name: count\n- {name: b, input: {x: {stage: cuont}}}", "", `job.yaml:6: input.x.stage: "cuont" is not an earlier stage; did you mean "count"?`},
		{staged + "- name: a\n- {name: b, input: {stage: c}}\n- name: c", "", `"c" is not an earlier stage`},
		{staged + "- name: a\n- {name: b, input: {stage: a, path: x}}", "", "input.path: does not go with `stage`"},
		{staged + "- name: a\n- {name: b, input_format: csv}", "", "has no effect, as this stage reads"},
		{staged + "- {name: a, parallelism: 2}", "", "job.yaml:5: parallelism: is for the whole job"},
		{staged + "- {name: a, output: x}\n- name: b", "", "only the last stage writes output"},
		{staged + "- {name: a, output: x}", "", "here and at the top level on line 3"},
		{staged + "- {name: a, input: x}", "", "here and at the top level on line 2"},
		{staged + "- name: a\n- name: b\nmemory: lots", "", "job.yaml:7: memory:"},

		{minimal + "env:\n\tA: b", "", "job.yaml:5: this line is indented with a tab"},
		{minimal + "env:\n  A: b\n\tB: c", "", "job.yaml:6: this line is indented with a tab"},
		{minimal + "params:\n\u00a0\u00a0reducers: 1", "", "job.yaml:5: this line has a no-break space"},
		{"reducers:\u00a01\n" + minimal, "", "job.yaml:1: this line has a no-break space"},
		{"```yaml\n" + minimal + "```", "", "job.yaml:1: this line is a Markdown code fence"},
		{minimal + "files: *.txt", "", "job.yaml:4: not valid YAML"},
		{minimal + "params: {a: caf\xe9}", "", "job.yaml:4: this line is not UTF-8"},
		{minimal + "---\nreducers: 1", "", "job.yaml:4: a second YAML document"},
		{minimal + "params: &a {<<: *a}", "", "with its aliases followed"},
		{strings.Repeat(" ", maxFileSize+1), "", "is larger than 16 MiB"},
	}
	for _, test := range tests {
		t.Run(test.want, func(t *testing.T) {
			project(t, test.file)
			t.Setenv("TOKEN", "hunter2")
			t.Setenv("BINARY", "hunter2\xff")
			if err := os.Symlink("fn", "link"); err != nil {
				t.Fatal(err)
			}
			_, err := load(t, strings.Fields(test.args)...)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v", err)
			}
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows a value: %v", err)
			}
			if test.file != "" && strings.Contains(err.Error(), "\n") {
				t.Errorf("one fault gave several lines:\n%v", err)
			}
		})
	}
}

func TestAllErrorsAtOnce(t *testing.T) {
	project(t, minimal+"cpus: x\nreducers: x\nx: x")
	t.Setenv("MRCTL_MEMORY", "x")
	_, err := load(t)
	places := regexp.MustCompile(`(?m)^\S+`).FindAllString(fmt.Sprint(err), -1)
	equal(t, places, []string{"MRCTL_MEMORY:", "job.yaml:4:", "job.yaml:5:", "job.yaml:6:"})

	write(t, "job.yaml", strings.Repeat("x: x\n", 1000))
	_, err = load(t)
	equal(t, strings.Count(fmt.Sprint(err), "\n"), maxProblems)
}

func FuzzLoad(f *testing.F) {
	f.Add(minimal)
	f.Add(everything(f))
	f.Add(staged + "- &a {name: a, env: [A=b]}\n- {<<: *a, name: b, input: {stage: a}}")
	// A fuzzing worker must stay in the package's folder.
	path := f.TempDir() + "/job.yaml"
	write(f, strings.TrimSuffix(path, "job.yaml")+"fn/main.go", "")
	write(f, strings.TrimSuffix(path, "job.yaml")+"a/words", "")
	placed := regexp.MustCompile(`^` + regexp.QuoteMeta(path) + `:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, file string) {
		write(t, path, file)
		job, err := load(t, "-c", path)
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Fatalf("the error names no line: %v", err)
			}
			return
		}
		if job.Output == "" || len(job.Stages) == 0 || len(job.Runtimes) == 0 {
			t.Fatalf("incomplete job: %+v", job)
		}
		for _, stage := range job.Stages {
			if len(stage.Inputs) == 0 || stage.MaxAttempts < 1 || stage.KeyFields < 1 || stage.Function != "" && stage.Commands() {
				t.Fatalf("bad stage: %+v", stage)
			}
		}
	})
}
