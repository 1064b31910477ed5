//go:build ignore

// This word count has the shape of a file for the MIT 6.824 lab, which mrctl
// runs unchanged. A word is a run of letters.
package main

import (
	"strconv"
	"strings"
	"unicode"

	"6.5840/mr"
)

func Map(_, contents string) []mr.KeyValue {
	var pairs []mr.KeyValue
	for word := range strings.FieldsFuncSeq(contents, func(r rune) bool { return !unicode.IsLetter(r) }) {
		pairs = append(pairs, mr.KeyValue{Key: word, Value: "1"})
	}
	return pairs
}

func Reduce(_ string, ones []string) string { return strconv.Itoa(len(ones)) }
