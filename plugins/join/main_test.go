package main

import (
	"slices"
	"testing"

	"github.com/mrctl/mrctl/plugins/mr"
	"github.com/mrctl/mrctl/plugins/mrtest"
)

func TestJoinsOrdersWithUsers(t *testing.T) {
	got := mrtest.Run(t, job, mrtest.Format("csv"),
		mrtest.Input("orders"), mrtest.File("orders.csv", "user,amount\n1,12\n3,99\n1,7\n"),
		mrtest.Input("users"), mrtest.File("users.csv", "id,name\n1,Harbour\n2,Orchard\n"))

	want := []mr.KeyValue{{Key: "Harbour", Value: "12"}, {Key: "Harbour", Value: "7"}}
	if !slices.Equal(got.Pairs, want) {
		t.Errorf("got %q, want %q", got.Pairs, want)
	}
	if n := got.Counters["orders without a user"]; n != 1 {
		t.Errorf("counted %d orders without a user, want 1", n)
	}
}
