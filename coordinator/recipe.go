package coordinator

import (
	"maps"
	"slices"
	"strings"

	"github.com/mrctl/mrctl/coordinator/store"
	"github.com/mrctl/mrctl/internal/sdk/task"
)

// recipe holds a hash of each thing that a task can see besides its input,
// under the name by which a change is explained. Limits, retries, parallelism,
// split size and secrets are left out on purpose.
type recipe struct {
	// maps feeds every task, and output only those that write a part.
	maps, output map[string]string
}

func (s *stage) newRecipe() recipe {
	readings := map[string]task.Reading{}
	for _, in := range s.Inputs {
		readings[in.Reading.Input] = s.reading(in.Reading)
	}
	return recipe{
		maps: map[string]string{
			"runtime":       store.Hash(s.run.info.Name),
			"function":      store.Hash(s.program.Identity.Code),
			"image":         store.Hash(s.program.Identity.Base),
			"mapper":        store.Hash(s.Mapper),
			"combiner":      store.Hash(s.Combiner),
			"ok_exit_codes": store.Hash(s.OKExitCodes),
			"key fields":    store.Hash([]int{s.KeyFields, s.PartitionFields}),
			"input format":  store.Hash(readings),
			"params":        hashPairs(s.Params),
			"env":           hashPairs(s.Env),
			"side files":    store.Hash(s.side),
			"network":       store.Hash(s.Network),
		},
		output: map[string]string{
			"reducer":       store.Hash(s.Reducer),
			"output format": store.Hash(s.writing),
		},
	}
}

// hashPairs is exact for any bytes, and the same for a nil map and an empty one.
func hashPairs(pairs map[string]string) string {
	exact := map[task.Text]task.Text{}
	for name, value := range pairs {
		exact[task.Text(name)] = task.Text(value)
	}
	return store.Hash(exact)
}

func (r recipe) all() map[string]string {
	all := maps.Clone(r.maps)
	maps.Copy(all, r.output)
	return all
}

// feeding returns what feeds a map in a job with so many reducers.
func (r recipe) feeding(reducers int) map[string]string {
	if reducers == 0 {
		return r.all()
	}
	return r.maps
}

func (r recipe) mapKey(layout store.Layout) string {
	layout.Weight = 0
	return store.Hash(r.feeding(layout.Reducers)) + store.Hash(layout)
}

// reduceKeys names each reducer by its input.
func (r recipe) reduceKeys(partitions []store.Partition) []string {
	type feed struct {
		Recipe          string
		Index, Reducers int
		Input           store.Partition
	}
	keys, all := make([]string, len(partitions)), store.Hash(r.all())
	for index, partition := range partitions {
		keys[index] = store.Hash(feed{all, index, len(partitions), partition})
	}
	return keys
}

// changes says which of the things in now differ from before, or returns "".
func changes(now, before map[string]string) string {
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(name string) bool { return now[name] == before[name] })
	if len(changed) == 0 {
		return ""
	}
	return strings.Join(changed, " and ") + " changed"
}
