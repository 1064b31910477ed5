package main

import (
	"slices"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

func TestSortsByKeyAndKeepsEachLine(t *testing.T) {
	got := mrtest.Run(t, job, mrtest.Text("b\t2\tx\na\t\nb\t1\na\n"))

	want := []mr.KeyValue{{Key: "a\t"}, {Key: "a"}, {Key: "b", Value: "2\tx"}, {Key: "b", Value: "1"}}
	if !slices.Equal(got.Pairs, want) {
		t.Errorf("got %q, want %q", got.Pairs, want)
	}
}
