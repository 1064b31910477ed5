package main

import (
	"slices"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

func TestOnlyAPauseOfOverHalfAnHourStartsAVisit(t *testing.T) {
	got := mrtest.Run(t, job, mrtest.Text("u1\t3601\t/\nu2\t1800\nu1\t0\t/\n\nu2\t0\nu1\t1800\t/\n"))

	want := []mr.KeyValue{{Key: "u1", Value: "2"}, {Key: "u2", Value: "1"}}
	if !slices.Equal(got.Pairs, want) {
		t.Errorf("got %q, want %q", got.Pairs, want)
	}
}
