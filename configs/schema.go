package configs

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of job.yaml. It has each key in its usual
// spelling, and requires none at the top level, as flags can supply them.
func Schema() ([]byte, error) {
	job := jobKeys.without(stageOnly).schema()
	job.Schema = "http://json-schema.org/draft-07/schema#"
	job.Title = "mrctl job"
	stage := jobKeys.without(wholeJob).schema()
	stage.Required = []string{"name"}
	job.Properties["stages"].Items = stage
	data, err := json.MarshalIndent(job, "", "  ")
	return append(data, '\n'), err
}

func (t table[T]) without(unwanted scope) table[T] {
	return slices.DeleteFunc(slices.Clone(t), func(k key[T]) bool { return k.scope == unwanted })
}

// scalarTypes is what YAML may make of a text that has no quotes.
var scalarTypes = []string{"string", "number", "boolean"}

func anyScalar() *jsonschema.Schema { return &jsonschema.Schema{Types: scalarTypes} }

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: choices}
}

func arrayOf(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: item}
}

func enumOf(names ...string) *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	for _, name := range names {
		schema.Enum = append(schema.Enum, name)
	}
	return schema
}
