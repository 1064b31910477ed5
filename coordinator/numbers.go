package coordinator

import "github.com/mrctl/mrctl/coordinator/store"

// numberMaps returns the index that each map's function sees, no two alike. A
// reused map keeps its own, and a fresh one has its position if that is free.
func numberMaps(results []*store.Record) []int {
	numbers, held := make([]int, len(results)), map[int]bool{}
	for _, result := range results {
		if result != nil {
			held[result.Index] = true
		}
	}
	spare := len(results)
	for position, result := range results {
		switch {
		case result != nil:
			numbers[position] = result.Index
		case !held[position]:
			numbers[position] = position
		default:
			for held[spare] {
				spare++
			}
			numbers[position], held[spare] = spare, true
		}
	}
	return numbers
}
