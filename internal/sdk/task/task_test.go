package task

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "plain + é", "%", "%41%zz", "\xff\xc3", "\ufffd", "\x00\n\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		encoded, err := json.Marshal(Text(text))
		if err != nil {
			t.Fatal(err)
		}
		var decoded Text
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != Text(text) {
			t.Errorf("%q went through %s and became %q: %v", text, encoded, decoded, err)
		}
	})
}

func TestPositionsKeepInputOrder(t *testing.T) {
	var last Position
	for _, split := range []int{0, 1, 1_000_000} {
		for _, record := range []int64{0, 1, 1<<recordBits - 1} {
			p := PositionOf(split, record)
			if p <= last || p.Split() != split || p.Record() != record {
				t.Errorf("record %d of split %d is %d: record %d of split %d", record, split, p, p.Record(), p.Split())
			}
			last = p
		}
	}
}

func TestGauge(t *testing.T) {
	var g Gauge
	start := g.Read()
	if g.Advance(0); g.Read() == start || g.Read().Suspects("why") != nil {
		t.Error("a sign of life must be progress, and blame no record")
	}
	g.Position = 7
	g.SetKey([]byte(strings.Repeat("k", 100)))
	if got := g.Read().Suspects("why"); len(got) != 1 || got[0] != (Suspect{7, Text(strings.Repeat("k", 64)), "why"}) {
		t.Errorf("the suspects are %+v", got)
	}
	// A function that corrupts its memory can write anything here.
	if g.keyLen = -1; len(g.Read().Key) > len(g.key) {
		t.Error("the key is read past its end")
	}
}

func TestDigestOfFileFollowsNoLink(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.WriteFile(file, []byte("abc"), 0o600), os.Symlink(file, link)); err != nil {
		t.Fatal(err)
	}
	if got, err := DigestOfFile(file); err != nil || got != (Digest{3, HashOf(xxh3.HashString128("abc"))}) {
		t.Errorf("the digest is %+v: %v", got, err)
	}
	if _, err := DigestOfFile(link); err == nil {
		t.Error("the link was followed")
	}
}
