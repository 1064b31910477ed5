package main

import (
	"slices"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

func TestKeepsTheMostFrequentWords(t *testing.T) {
	got := mrtest.Run(t, job, mrtest.Param("k", "2"), mrtest.Text("c\t5\nd\t1\nb\t5\n"), mrtest.Text("z\t10\na\t4\n"))

	want := []mr.KeyValue{{Key: "z", Value: "10"}, {Key: "b", Value: "5"}}
	if !slices.Equal(got.Pairs, want) {
		t.Errorf("got %q, want %q", got.Pairs, want)
	}
}
