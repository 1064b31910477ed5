package main

import (
	"slices"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

func TestListsTheFilesOfEachWord(t *testing.T) {
	got := mrtest.Run(t, job, mrtest.File("b.txt", "sea, sea!\n"), mrtest.File("a.txt", "ferry-sea\n"))

	want := []mr.KeyValue{{Key: "ferry", Value: "1 a.txt"}, {Key: "sea", Value: "2 a.txt,b.txt"}}
	if !slices.Equal(got.Pairs, want) {
		t.Errorf("got %q, want %q", got.Pairs, want)
	}
}
