package mr

import (
	"slices"

	"github.com/mrctl/mrctl/internal/sdk/raw"
)

// KeyValue is the pair that a Map written for the MIT 6.824 lab returns.
type KeyValue struct {
	Key   string
	Value string
}

// ServeLab runs the Map and Reduce of a lab file. mrctl calls it from the main that it adds to such a file.
func ServeLab(mapFile func(filename, contents string) []KeyValue, reduce func(key string, values []string) string) {
	// Growing a new slice for each key would leave several times as much garbage as one copy.
	// A large key's slice is handed over, so that it need fit in memory only once.
	const mostCopied = 1 << 16
	var gathered []string
	Serve(Job[string]{
		Map: func(t *Task[string], contents []byte) error {
			for _, pair := range mapFile(t.Source(), string(contents)) {
				t.Emit(raw.StringBytes(pair.Key), pair.Value)
			}
			return nil
		},
		Reduce: func(t *Task[string], key []byte, values *Values[string]) error {
			gathered = slices.AppendSeq(gathered[:0], values.All())
			all := gathered
			if len(all) <= mostCopied {
				all = slices.Clone(gathered)
				clear(gathered)
			} else {
				gathered = nil
			}
			t.Emit(key, reduce(string(key), all))
			return nil
		},
	})
}
