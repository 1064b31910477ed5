// Function is each of the oracle test's Go functions, as the variable KIND chooses.
package main

import (
	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/test/oracle/model"
)

var settings = model.Load()

func serve[V any](job mr.Job[V], convert func(value []byte) V) {
	job.Map = func(t *mr.Task[V], _ []byte) error {
		settings.Tick()
		key, value := t.Pair()
		t.Emit(settings.Key(key), convert(value))
		return nil
	}
	job.Teardown = func(*mr.Task[V]) error { settings.End(); return nil }
	mr.Serve(job)
}

func fold(t *mr.Task[model.Affine], key []byte, values *mr.Values[model.Affine]) error {
	settings.Tick()
	sum := model.Affine{A: 1}
	for value := range values.All() {
		sum = sum.Then(value)
	}
	t.Write(key, sum.Text())
	return nil
}

func main() {
	same := func(value []byte) []byte { return value }
	switch settings.Kind {
	case "list":
		serve(mr.Job[[]byte]{}, same)
	case "order":
		serve(mr.Job[[]byte]{Order: func(dst, value []byte) []byte { return append(dst, value[0]) }}, same)
	case "reduce":
		serve(mr.Job[model.Affine]{Reduce: fold}, model.Lift)
	case "combine-flat":
		serve(mr.Job[model.Affine]{Combine: model.Affine.Then, Reduce: fold}, model.Lift)
	case "combine-string":
		combine := func(a, b string) string { return string(model.Parse([]byte(a)).Then(model.Parse([]byte(b))).Text()) }
		serve(mr.Job[string]{Combine: combine}, func(value []byte) string { return string(model.Lift(value).Text()) })
	}
}
