package configs

import (
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// scope says where a key may be written, and what it means at the top level of a job with stages.
type scope int

const (
	// everyStage is a default for all stages. Its flag overrules them.
	everyStage scope = iota
	// stageShape makes a stage what it is, so even its flag is only a default.
	stageShape
	// firstStage may be in any stage. At the top level it is the first one's.
	firstStage
	// lastStage is at the top level or in the last stage.
	lastStage
	// wholeJob is at the top level only.
	wholeJob
	stageOnly
)

const (
	minMemory   = 32 << 20
	maxReducers = 10_000
	maxStages   = 100

	dockerRuntime, processRuntime, kubernetesRuntime = "docker", "process", "kubernetes"
)

var jobKeys = slices.Concat(
	scoped(stageShape, codeKeys), scoped(firstStage, inputKeys), scoped(lastStage, outputKeys),
	scoped(stageShape, shuffleKeys), scoped(everyStage, attemptKeys), scoped(wholeJob, runKeys),
	scoped(stageOnly, table[draft]{
		field("name", stageName, func(d *draft) *string { return &d.stage.Name }, "the stage's name"),
	}),
)

func scoped(s scope, keys table[draft]) table[draft] {
	for i := range keys {
		keys[i].scope = s
	}
	return keys
}

var codeKeys = table[draft]{
	field("function", localPath, func(d *draft) *string { return &d.stage.Function },
		"Go package folder, or one .go file, to run"),
	field("mapper", command, func(d *draft) *[]string { return &d.stage.Mapper },
		"command that maps lines to key<TAB>value lines, instead of a Go function"),
	field("combiner", command, func(d *draft) *[]string { return &d.stage.Combiner },
		"command that shrinks a mapper's sorted output; may run any number of times"),
	field("reducer", command, func(d *draft) *[]string { return &d.stage.Reducer },
		"command that reads key<TAB>value lines, sorted by key"),
	field("image", text("IMAGE"), func(d *draft) *string { return &d.stage.Image },
		"image to run the function or commands in; alone, one made by mrctl build"),
	field("ok_exit_codes", wordsOf(integer(0, 255)), func(d *draft) *[]int { return &d.stage.OKExitCodes },
		"exit statuses of a command that mean success, besides 0"),
}

var inputKeys = table[draft]{
	field("input", inputs, func(d *draft) *[]inputDraft { return &d.inputs },
		"file, folder, glob or s3:// URL to read"),
	field("input_format", inputFormat, func(d *draft) *task.InputFormat { return &d.reading.Format },
		"what a record is: lines, csv, files or paths (default lines)"),
	field("csv_separator", csvSeparator, func(d *draft) *string { return &d.reading.Separator }, csvSeparatorHelp),
	field("csv_skip_lines", integer(0, unbounded), func(d *draft) *int { return &d.reading.SkipLines }, csvSkipLinesHelp),
}

var outputKeys = table[draft]{
	field("output", location, func(d *draft) *string { return &d.job.Output },
		"folder or s3:// prefix that gets mr-out-0 ... and _SUCCESS"),
	field("output_format", oneOf("FORMAT", task.OutputText, task.OutputJSONL, task.OutputCSV),
		func(d *draft) *task.OutputFormat { return &d.stage.Writing.Format },
		"how keys and values are written: text, jsonl or csv").byDefault("text"),
	field("output_compression", compression, func(d *draft) *task.Compression { return &d.stage.Writing.Compression },
		"compressor for the output: none, gzip or zstd"),
	field("output_separator", textSeparator, func(d *draft) *string { return &d.stage.Writing.Separator },
		"what stands between key and value in text output (default tab)"),
	field("csv_formulas", boolean, func(d *draft) *bool { return &d.csvFormulas },
		"in csv output, leave cells that a spreadsheet would run as formulas unguarded"),
}

var shuffleKeys = table[draft]{
	field("reducers", integer(0, maxReducers).or("auto", AutoReducers), func(d *draft) *int { return &d.stage.Reducers },
		"number of reduce tasks; 0 is map-only, and auto follows the input's size").byDefault("auto"),
	field("partition", partition, func(d *draft) *bool { return &d.stage.Range },
		"hash, or range to make the parts in order one sorted whole").byDefault("hash"),
	field("key_fields", integer(1, unbounded), func(d *draft) *int { return &d.stage.KeyFields },
		"how many tab-separated fields of a command's line are its key").byDefault("1"),
	field("partition_fields", integer(0, unbounded), func(d *draft) *int { return &d.stage.PartitionFields },
		"how many of the key's fields choose the reducer (default all)"),
}

var attemptKeys = table[draft]{
	field("split_size", size(1).or("auto", 0), func(d *draft) *int64 { return &d.stage.SplitSize },
		"input per map task, such as 64MiB; auto follows the input's size").byDefault("auto"),
	field("compress_shuffle", boolean, func(d *draft) *bool { return &d.stage.CompressShuffle },
		"compress intermediate files, to save disk"),
	merging("params", textMap, func(d *draft) *map[string]string { return &d.stage.Params },
		"parameters for the function"),
	merging("env", variables, func(d *draft) *map[string]string { return &d.stage.Env },
		"environment variables for the function"),
	field("secrets", wordsOf(locate(secretName)), func(d *draft) *[]located { return &d.secrets },
		"host variables to pass on, masked in logs and never stored"),
	field("files", listOf(locate(localPath)), func(d *draft) *[]located { return &d.files },
		"side files or folders, read-only in the function's working folder"),
	field("memory", size(minMemory).or("auto", 0), func(d *draft) *int64 { return &d.stage.Memory },
		"memory limit per attempt, such as 512MiB (default a share of the engine's)"),
	field("max_memory", size(minMemory).or("auto", 0), func(d *draft) *int64 { return &d.stage.MaxMemory },
		"limit up to which memory doubles after an out-of-memory kill (default 4 times memory)"),
	field("cpus", cpuCount, func(d *draft) *float64 { return &d.stage.CPUs },
		"CPU limit per attempt, such as 0.5").byDefault("none"),
	field("timeout", duration, func(d *draft) *time.Duration { return &d.stage.Timeout },
		"time limit per attempt, such as 1h").byDefault("none"),
	field("stall_timeout", duration, func(d *draft) *time.Duration { return &d.stage.StallTimeout },
		"how long an attempt may make no progress").byDefault("10m"),
	field("max_attempts", integer(1, unbounded), func(d *draft) *int { return &d.stage.MaxAttempts },
		"failures allowed per task").byDefault("4"),
	field("speculate", optionalBoolean, func(d *draft) **bool { return &d.stage.Speculate },
		"start backup attempts for stragglers (default on in containers with no network)"),
	field("cache", optionalBoolean, func(d *draft) **bool { return &d.stage.Cache },
		"reuse results of finished runs (default on in containers with no network)"),
	field("network", network, func(d *draft) *string { return &d.stage.Network },
		"network for the function: false, true or a Docker network's name").byDefault("false"),
}

var runKeys = table[draft]{
	field("runtime", wordsOf(oneOf("NAME", dockerRuntime, processRuntime, kubernetesRuntime)),
		func(d *draft) *[]string { return &d.job.Runtimes },
		"docker, process (no isolation) or kubernetes; of several, the first available").byDefault(dockerRuntime),
	field("parallelism", integer(1, unbounded).or("auto", 0), func(d *draft) *int { return &d.job.Parallelism },
		"attempts running at once (default the engine's CPUs)"),
	field("skip_bad_records", integer(0, unbounded), func(d *draft) *int { return &d.job.SkipBadRecords },
		"how many records that crash or hang the function may be set aside"),
	field("cache_size", size(0), func(d *draft) *int64 { return &d.job.CacheSize },
		"how much to keep of finished runs' results").byDefault("20GiB"),
	field("work_dir", location, func(d *draft) *string { return &d.job.WorkDir },
		"folder or s3:// prefix for state, logs and intermediate files (default "+defaultWorkDir+" beside the job file)"),
	field("kubernetes", kubernetesKeys.kind(), func(d *draft) *Kubernetes { return &d.job.Kubernetes },
		"settings of the kubernetes runtime"),
	field("stages", stageList, func(d *draft) *[]value { return &d.stages },
		"stages to run in order; each reads the one before unless it names an input"),
}

var (
	stageName   = matching("", `^[A-Za-z0-9_-]{1,64}$`, "a stage's name: up to 64 letters, digits, _ or -")
	inputFormat = oneOf("FORMAT", task.Lines, task.CSV, task.Files, task.Paths)
	partition   = converted(oneOf("METHOD", "hash", "range"), func(method string) bool { return method == "range" })
	compression = converted(oneOf("NAME", "none", task.Gzip, task.Zstd), func(c task.Compression) task.Compression {
		if c == "none" {
			return ""
		}
		return c
	})
)

// stageList leaves each stage unread, as its keys are jobKeys again.
var stageList = kind[[]value]{
	form{schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{Type: "array", MinItems: new(1), MaxItems: new(maxStages)}
	}},
	func(v value) []value {
		if v.Kind != yaml.SequenceNode || len(v.Content) == 0 || len(v.Content) > maxStages {
			v.fail("expected a list of 1 to %d stages, each starting with `- name: NAME`", maxStages)
			return nil
		}
		return v.items()
	},
}
