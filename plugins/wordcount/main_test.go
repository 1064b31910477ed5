package main

import (
	"slices"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

func TestCountsWords(t *testing.T) {
	got := mrtest.Run(t, job, mrtest.Text("to be or\n\tnot  to be"))

	want := []mr.KeyValue{{Key: "be", Value: "2"}, {Key: "not", Value: "1"}, {Key: "or", Value: "1"}, {Key: "to", Value: "2"}}
	if !slices.Equal(got.Pairs, want) {
		t.Errorf("got %q, want %q", got.Pairs, want)
	}
}
