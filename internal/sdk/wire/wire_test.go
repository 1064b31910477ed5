package wire

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
)

func heartbeat(t testing.TB, log string) []byte {
	t.Helper()
	var message bytes.Buffer
	if err := Send(&message, Call{Heartbeat: &Heartbeat{Log: task.Text(log)}}); err != nil {
		t.Fatal(err)
	}
	return message.Bytes()
}

func logs(stream ...[]byte) (received []string) {
	for call := range Receive[Call](bytes.NewReader(slices.Concat(stream...))) {
		if call.Heartbeat != nil {
			received = append(received, string(call.Heartbeat.Log))
		}
	}
	return received
}

func TestLongMessage(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	if got := logs(heartbeat(t, long)); !slices.Equal(got, []string{long}) {
		t.Errorf("received %.50q", got)
	}
}

func TestDamageCostsOnlyItsMessage(t *testing.T) {
	before, hit, after := heartbeat(t, "before"), heartbeat(t, "hit"), heartbeat(t, "after")
	for i := 1; i < len(hit)-2; i++ {
		flipped := bytes.Clone(hit)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, hit[:i], hit[i+1:]} {
			if got := logs(before, damaged, after); !slices.Equal(got, []string{"before", "after"}) {
				t.Errorf("around %q it received %q", damaged, got)
			}
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add([]byte("00000000 {"), "a\n\xff%41\x00")
	f.Add([]byte(" \n\r\n00000000 "), "")
	f.Fuzz(func(t *testing.T, noise []byte, log string) {
		if got := logs(noise, heartbeat(t, log)); len(got) == 0 || got[len(got)-1] != log {
			t.Errorf("after %q it received %q, want %q", noise, got, log)
		}
	})
}

func TestEnvironment(t *testing.T) {
	a := Assignment{
		Spec: task.Spec{Kind: task.Map, Index: 3, Attempt: 2},
		Env:  map[string]string{"HOME": "/mine", "MRCTL_ATTEMPT": "9"}, Secrets: map[string]string{"TOKEN": "a=b"},
	}
	got := (&exec.Cmd{Env: a.Environment("/r")}).Environ()
	slices.Sort(got)
	want := []string{"HOME=/mine", "MRCTL_ATTEMPT=2", "MRCTL_OUTPUT_DIR=/r/task/out/files", "MRCTL_TASK=map-3", "TMPDIR=/r/task/tmp", "TOKEN=a=b"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
