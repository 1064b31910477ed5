package data

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestEachOutputIsTheNextJobsInput(t *testing.T) {
	const in = "=sum\t1\na,\"b\"\tx\ty\nbare\né\t-2\n"
	const asJSON = `{"key":"=sum","value":"1"}
{"key":"a,\"b\"","value":"x\ty"}
{"key":"bare","value":""}
{"key":"é","value":"-2"}
`
	for _, c := range []struct {
		format, written, readBack string
		next                      []string
	}{
		{"text", in, in, nil},
		{"jsonl", asJSON, asJSON, nil},
		{"csv", "key,value\n'=sum,1\n\"a,\"\"b\"\"\",x\ty\nbare,\né,-2\n", in, []string{"--input-format", "csv", "--params", "do=fields"}},
	} {
		t.Run(c.format, func(t *testing.T) {
			p := newProject(t, "function: PROBE\nparams: {do: pairs}", map[string]string{"in": in})
			equal(t, "the output", output(p, "--output-format", c.format, "in"), c.written)
			for compression, extension := range map[string]string{"none": "", "gzip": ".gz", "zstd": ".zst"} {
				// Some of the parts are empty.
				p.Succeed("--output", "first", "--output-format", c.format, "--output-compression", compression, "--compress-shuffle", "--reducers", "6", "in")
				p.Read("first/mr-out-5" + extension)
				equal(t, "read back from "+compression, output(p, append(c.next, "first")...), c.readBack)
			}
		})
	}
}

func TestTotalOrderIsBalancedAndRepeatable(t *testing.T) {
	const lines, reducers = 200_000, 4
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name, file string
		key        func(i int) string
	}{
		{"random", "in", func(int) string { return fmt.Sprintf("%x", random.Uint32()) }},
		{"sorted", "in", func(i int) string { return fmt.Sprintf("%07d", i) }},
		{"sorted and gzipped", "in.gz", func(i int) string { return fmt.Sprintf("%07d", i) }},
		{"skewed", "in", func(int) string { return fmt.Sprintf("a/long/shared/prefix/%06d", int(random.ExpFloat64()*50)) }},
		{"periodic", "in", func(i int) string { return fmt.Sprintf("sensor-%02d", i%20) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			records := make([]string, lines)
			for i := range records {
				records[i] = c.key(i) + "\n"
			}
			content := strings.Join(records, "")
			if c.file == "in.gz" {
				content = gzipped(content)
			}
			slices.Sort(records)
			p := newProject(t, fmt.Sprintf("input: %s\npartition: range\nreducers: %d", c.file, reducers), map[string]string{c.file: content})
			equal(t, "the parts in order", output(p, "--function", probe, "--params", "do=pairs"), strings.Join(records, ""))
			first := p.Parts("out")
			for i, part := range first {
				if share := float64(strings.Count(part, "\n")) * reducers / lines; share < 0.7 || share > 1.3 {
					t.Errorf("part %d has %.2f times its share", i, share)
				}
			}
			p.Succeed("--mapper", "cat", "--split-size", "700KiB", "--parallelism", "3")
			if !slices.Equal(p.Parts("out"), first) {
				t.Error("a command that emits the same keys, in other splits, gives other parts")
			}
		})
	}
}

func TestAHotKeyLeavesTheOtherPartsEven(t *testing.T) {
	var in strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&in, "0\n0\nk%05d\n", i)
	}
	p := newProject(t, "input: in\nmapper: cat\npartition: range\nreducers: 4", map[string]string{"in": in.String()})
	p.Succeed()
	for i, part := range p.Parts("out")[1:] {
		if n := strings.Count(part, "\n"); n < 7000 || n > 13_000 {
			t.Errorf("part %d has %d of the 30,000 other keys", i+1, n)
		}
	}
}
