// Package oracle compares random jobs with a plain sequential program. For a long run:
//
//	go test ./test/oracle -v -timeout 0 -rounds 500 -docker-rounds 20
package oracle

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/mrctl/mrctl/test/oracle/model"
)

type pair struct{ key, value []byte }

// effect is what a stage does with a key's values.
type effect int

const (
	lists effect = iota
	// sorts orders them by their first byte.
	sorts
	folds
)

// oracle is what a stage must give, with its parts joined as if by one reducer.
func oracle(s stage, input []pair) (output []pair) {
	for _, p := range input {
		output = append(output, pair{model.Shorten(p.key, s.keyLength), p.value})
	}
	if s.reducers == "0" {
		return output
	}
	slices.SortStableFunc(output, s.compare)
	if s.effect != folds {
		return output
	}
	var folded []pair
	sum := model.Affine{A: 1}
	for i, p := range output {
		if sum = sum.Then(model.Lift(p.value)); i == len(output)-1 || !bytes.Equal(p.key, output[i+1].key) {
			folded, sum = append(folded, pair{p.key, sum.Text()}), model.Affine{A: 1}
		}
	}
	return folded
}

func byKey(a, b pair) int { return bytes.Compare(a.key, b.key) }

// compare is the order in which a stage's reducers see pairs.
func (s stage) compare(a, b pair) int {
	order := byKey(a, b)
	if s.name == "key-fields" && order != 0 {
		// A command's key is its fields with the tab between them.
		return bytes.Compare(slices.Concat(a.key, []byte{'\t'}), slices.Concat(b.key, []byte{'\t'}))
	}
	if order == 0 && s.effect == sorts {
		return cmp.Compare(a.value[0], b.value[0])
	}
	return order
}
