//go:build ignore

// An inverted index in the shape of a file for the MIT 6.824 lab.
package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"../mr"
)

func Map(filename, contents string) (pairs []mr.KeyValue) {
	words := strings.FieldsFunc(contents, func(r rune) bool { return !unicode.IsLetter(r) })
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		pairs = append(pairs, mr.KeyValue{word, filename})
	}
	return pairs
}

func Reduce(_ string, filenames []string) string {
	slices.Sort(filenames)
	return fmt.Sprint(len(filenames), " ", strings.Join(filenames, ","))
}
