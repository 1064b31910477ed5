// Topk is the stage after wordcount that keeps the k most frequent words, where k is a param.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/mrctl/mrctl/plugins/mr"
)

type entry struct {
	word  []byte
	count int64
}

var (
	k int
	// best holds the candidates that this attempt has seen.
	best []entry
)

func consider(e entry) {
	if len(best) >= k && rank(e, best[k-1]) >= 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(best, e, rank)
	best = slices.Insert(best, at, entry{bytes.Clone(e.word), e.count})
	best = best[:min(len(best), k)]
}

func rank(a, b entry) int {
	return cmp.Or(cmp.Compare(b.count, a.count), bytes.Compare(a.word, b.word))
}

var job = mr.Job[entry]{
	Setup: func(t *mr.Task[entry]) (err error) {
		best = nil
		if k, err = strconv.Atoi(t.Param("k")); err != nil || k < 1 {
			return fmt.Errorf("the param k is %q, and must be a positive number", t.Param("k"))
		}
		return nil
	},
	Map: func(t *mr.Task[entry], _ []byte) error {
		word, text := t.Pair()
		count, err := strconv.ParseInt(string(text), 10, 64)
		consider(entry{word, count})
		return err
	},
	// Each map passes on only its own best, all under one key.
	Teardown: func(t *mr.Task[entry]) error {
		for _, e := range best {
			t.Emit(nil, e)
		}
		return nil
	},
	Reduce: func(t *mr.Task[entry], _ []byte, entries *mr.Values[entry]) error {
		for e := range entries.All() {
			consider(e)
		}
		for _, e := range best {
			t.Write(e.word, strconv.AppendInt(nil, e.count, 10))
		}
		best = nil
		return nil
	},
}

func main() { mr.Serve(job) }
