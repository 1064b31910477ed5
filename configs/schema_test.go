package configs

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// validate checks a job file against the schema, as an editor would.
func validate(t *testing.T, file string) error {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	data, err := Schema()
	must(err)
	var schema jsonschema.Schema
	must(json.Unmarshal(data, &schema))
	resolved, err := schema.Resolve(nil)
	must(err)
	var job any
	must(yaml.Unmarshal([]byte(file), &job))
	data, err = json.Marshal(job)
	must(err)
	must(json.Unmarshal(data, &job))
	return resolved.Validate(job)
}

func TestSchema(t *testing.T) {
	for _, good := range []string{minimal, everything(t), "timeout: 0", "runtime: [docker, process]", "input: {stage: a}"} {
		if err := validate(t, good); err != nil {
			t.Errorf("%q: %v", good, err)
		}
	}
	for _, bad := range []string{
		"outpux: x", "name: a", "output_format: json", "reducers: 10001", "reducers: many", "timeout: 30", "memory: 512",
		"memory: lots", "runtime: [podman]", "mapper: []", "env: {A: [b]}", "kubernetes: {x: y}", "input: {a: {pth: x}}",
		"stages: []", "stages: [{image: x}]", "stages: [{name: a b}]", "stages: [{name: a, runtime: docker}]",
	} {
		if validate(t, bad) == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestManual(t *testing.T) {
	data, err := os.ReadFile("../docs/job-file.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(data)
	for _, name := range slices.Concat(jobKeys.names(), namedInputKeys.names(), kubernetesKeys.names(), tolerationKeys.names()) {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual does not name %s", name)
		}
	}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		if err := validate(t, block[1]); err != nil {
			t.Errorf("%s: %v", block[1], err)
		}
	}
}

func TestEachPlainKeyIsAFlag(t *testing.T) {
	flags := parse(t, AddFlags)
	var without []string
	for _, name := range jobKeys.names() {
		if flags.Lookup(flagName(name)) == nil {
			without = append(without, name)
		}
	}
	equal(t, without, []string{"kubernetes", "stages", "name"})
}
