package configs

import (
	"cmp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

// inputDraft is an input before its stage's settings fill it in.
type inputDraft struct {
	Input
	at    value
	given layer
}

const (
	csvSeparatorHelp = "separator of csv input: one character, or tab (default told from the file)"
	csvSkipLinesHelp = "number of lines above the header of csv input"
)

var (
	patterns = listOf(pattern)
	csvKeys  = []string{"csv_separator", "csv_skip_lines"}
)

var namedInputKeys = table[Input]{
	field("path", patterns, func(in *Input) *[]string { return &in.Patterns }, "files, folders, globs or s3:// URLs to read"),
	field("stage", stageName, func(in *Input) *string { return &in.Stage }, "earlier stage whose output to read"),
	field("format", inputFormat, func(in *Input) *task.InputFormat { return &in.Reading.Format }, "what a record is"),
	field("csv_separator", csvSeparator, func(in *Input) *string { return &in.Reading.Separator }, csvSeparatorHelp),
	field("csv_skip_lines", integer(0, unbounded), func(in *Input) *int { return &in.Reading.SkipLines }, csvSkipLinesHelp),
}

// inputs is one input, or a map of named ones.
var inputs = kind[[]inputDraft]{
	form{patterns.placeholder, true, func() *jsonschema.Schema {
		one := func() *jsonschema.Schema { return anyOf(patterns.schema(), namedInputKeys.schema()) }
		return anyOf(one(), &jsonschema.Schema{Type: "object", MinProperties: new(1), AdditionalProperties: one()})
	}},
	func(v value) (drafts []inputDraft) {
		if v.Kind != yaml.MappingNode {
			return []inputDraft{parseInput(v)}
		}
		entries := v.entries(verbatim)
		if len(entries) == 0 || slices.ContainsFunc(entries, locatesInput) {
			return []inputDraft{parseInput(v)}
		}
		for _, e := range entries {
			name := text("").parse(e.name)
			e.value.key += "." + name
			in := parseInput(e.value)
			in.Reading.Input = name
			drafts = append(drafts, in)
		}
		return drafts
	},
}

// locatesInput tells `input: {stage: count}` from a map of named inputs.
func locatesInput(e entry) bool {
	name := canonical(e.name.Value)
	return (name == "path" || name == "stage") && e.value.Kind != yaml.MappingNode
}

func parseInput(v value) inputDraft {
	in := inputDraft{at: v}
	if v.Kind == yaml.MappingNode {
		in.given = namedInputKeys.read(v)
	} else if !v.null() {
		in.given = layer{"path": v}
	}
	namedInputKeys.apply(&in.Input, in.given)
	return in
}

// finishInputs fills in the inputs of a stage that follows the earlier ones.
func (d *draft) finishInputs(earlier []string) {
	switch {
	case d.inputs != nil:
	case len(earlier) > 0:
		d.inputs = []inputDraft{{Input: Input{Stage: earlier[len(earlier)-1]}}}
	default:
		d.at.fail("no input: set `input` in the job file, or name files after the flags")
		return
	}
	var readsFiles, readsCSV bool
	for _, in := range d.inputs {
		if in.Stage != "" {
			in.finishStage(earlier)
		} else {
			in.finishFiles(d.reading)
			readsFiles, readsCSV = true, readsCSV || in.Reading.Format == task.CSV
		}
		d.stage.Inputs = append(d.stage.Inputs, in.Input)
	}
	if !readsFiles {
		d.given.refuse("has no effect, as this stage reads another stage's keys and values", "input_format")
	}
	if !readsCSV && !d.overridden("input", "input_format") {
		d.given.refuse("has no effect unless `input_format` is csv", csvKeys...)
	}
}

func (in *inputDraft) finishStage(earlier []string) {
	in.Reading.Format = task.Pairs
	in.given.refuse("does not go with `stage`, whose keys and values are read as they are", "path", "format", "csv_separator", "csv_skip_lines")
	switch at := in.given["stage"]; {
	case slices.Contains(earlier, in.Stage):
	case len(earlier) == 0:
		at.fail("%q is not an earlier stage; the first stage can only read files", in.Stage)
	default:
		at.fail("%q is not an earlier stage; did you mean %q?", in.Stage, nearest(in.Stage, earlier))
	}
}

func (in *inputDraft) finishFiles(stage task.Reading) {
	if len(in.Patterns) == 0 {
		in.at.fail("names nothing to read; give a path, or an earlier `stage`")
	}
	in.Base = in.at.from.base
	in.Reading.Format = cmp.Or(in.Reading.Format, stage.Format)
	if in.Reading.Format != task.CSV {
		in.given.refuse("has no effect unless `format` is csv", csvKeys...)
		return
	}
	in.Reading.Separator = cmp.Or(in.Reading.Separator, stage.Separator)
	if !in.given.has("csv_skip_lines") {
		in.Reading.SkipLines = stage.SkipLines
	}
}
