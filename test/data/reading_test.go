package data

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
)

func TestEverySplitSizeGivesEachRecordOnce(t *testing.T) {
	const text = "a\nbb\nccc\n\ndddddddd\ne\n"
	p := newProject(t, probing("records")+"input: in", map[string]string{"in": text})
	for size := 1; size <= len(text)+1; size++ {
		equal(t, fmt.Sprint("split size ", size), output(p, "--split-size", strconv.Itoa(size)), quoted("a", "bb", "ccc", "", "dddddddd", "e"))
	}
}

// bzippedC is the line "c", which Go has no library to compress.
const bzippedC = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xc3\xcc\x48\xed\x00\x00\x00\xc1\x00\x00\x10\x08\x00\x20\x00\x21\x00\x82\xb1\x77\x24\x53\x85\x09\x0c\x3c\xc4\x8e\xd0"

func TestLines(t *testing.T) {
	long := []string{strings.Repeat("a", 65_535), strings.Repeat("b", 65_536), strings.Repeat("c", 5<<20), "end"}
	for _, c := range []struct {
		name  string
		files map[string]string
		want  []string
	}{
		{"a byte-order mark", map[string]string{"in/1": "\xef\xbb\xbfa\na\n", "in/2.gz": gzipped("\xef\xbb\xbfa\na\n")}, []string{"a", "a", "a", "a"}},
		{"UTF-16", map[string]string{"in/1": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "in/2": "\xfe\xff\x00c\x00\n"}, []string{"é", "b", "c"}},
		{"line ends", map[string]string{"in/1": "a\r\nb\rc\n\rd", "in/2": "e"}, []string{"a", "b", "c", "", "d", "e"}},
		{"any bytes", map[string]string{"in/1": "a\x00\xff\xfe\t\x1a\n\x80"}, []string{"a\x00\xff\xfe\t\x1a", "\x80"}},
		{"long lines", map[string]string{"in/1": strings.Join(long, "\n")}, long},
		{"compression", map[string]string{"in/1.GZ": gzipped("a\n") + gzipped("a2\n"), "in/2.zst": zstandard("b\n"), "in/3.bz2": bzippedC}, []string{"a", "a2", "b", "c"}},
		{"an empty compressed file", map[string]string{"in/good": "a\n", "in/x.gz": "", "in/x.zst": "", "in/x.bz2": ""}, []string{"a"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, probing("records")+"input: in", c.files)
			equal(t, "the records", output(p), quoted(c.want...))
			equal(t, "the records in small splits", output(p, "--split-size", "3"), quoted(c.want...))
		})
	}
}

func TestDamagedCompressionNamesTheFile(t *testing.T) {
	text := strings.Repeat("a line\n", 1000)
	cut := func(packed string) string { return packed[:len(packed)-5] }
	for name, content := range map[string]string{"in/x.gz": cut(gzipped(text)), "in/x.zst": cut(zstandard(text)), "in/x.bz2": cut(bzippedC), "in/plain.gz": text} {
		p := newProject(t, "input: in\nskip_bad_records: 5", map[string]string{"in/good": "a\n", name: content})
		p.Expect(1, []string{name}, "--function", probe, "--params", "do=records")
		p.Expect(1, []string{name}, "--mapper", "true")
	}
}

func TestEveryPartExists(t *testing.T) {
	for in, want := range map[string]string{"": "", "k\n": "k\n"} {
		for _, partition := range []string{"hash", "range"} {
			p := newProject(t, "input: in\nmapper: cat\nreducers: 4", map[string]string{"in": in})
			equal(t, "the output", output(p, "--partition", partition), want)
			equal(t, "the number of parts", len(p.Parts("out")), 4)
		}
	}
}

func TestMarkersAndHiddenFiles(t *testing.T) {
	p := newProject(t, probing("records"), map[string]string{"_x/in/part-0": "data\n", "_x/in/_SUCCESS": "marker\n", "_x/in/.part-0.crc": "sum\n"})
	for _, input := range []string{"_x/in", "_x/in/*", "_x/**"} {
		equal(t, input, output(p, input), quoted("data"))
	}
	equal(t, "a hidden file named outright", output(p, "_x/in/.part-0.crc"), quoted("sum"))
}

func TestLinks(t *testing.T) {
	p := newProject(t, probing("sources")+"input: in", map[string]string{"in/a": "1\n", "elsewhere/b": "2\n", "elsewhere/more/c": "3\n", "elsewhere/blob": gzipped("4\n")})
	link(t, p, "../elsewhere/b", "in/file")
	link(t, p, p.Path("elsewhere/more"), "in/folder")
	link(t, p, "../elsewhere/blob", "in/packed.gz")
	link(t, p, "a", "in/twice")
	const want = `"in/a" "1"
"in/file" "2"
"in/folder/c" "3"
"in/packed.gz" "4"
`
	p.Expect(0, []string{"in/twice"})
	equal(t, "the records", p.Sorted("out"), want)
	t.Run("in containers", func(t *testing.T) {
		testenv.Docker(t)
		equal(t, "the records", output(p, "--runtime", "docker"), want)
	})

	link(t, p, "..", "elsewhere/more/loop")
	p.Expect(2, []string{"loop"})
	link(t, p, "gone", "in/broken")
	p.Expect(2, []string{"in/broken"}, "in/b*")
}

func TestOddNames(t *testing.T) {
	testenv.Docker(t)
	// There are more files than get a mount each, so the rest are packed or copied.
	files := map[string]string{}
	for _, folder := range []string{"a:b,c", "line\nbreak", "z\xff"} {
		for i, name := range []string{"a b", "-x", "a:ro", "a,b=c", "new\nline", "é%41", "bad\xff\xfe", `q"'\$*`, "tab\t[1]{2}"} {
			files["in/"+folder+"/"+name+".txt"] = fmt.Sprint(len(folder), i)
		}
	}
	var want strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&want, "%q %q\n", name, files[name])
	}
	p := newProject(t, probing("sources")+"split_size: 1MiB", files)
	check := func(input string) {
		t.Helper()
		equal(t, input+" as lines", output(p, "--runtime", "docker", input), want.String())
		equal(t, input+" as paths", output(p, "--runtime", "docker", "--input-format", "paths", "--params", "do=open", input), want.String())
	}
	check("in")
	for _, folder := range []string{"a:b,c", "line\nbreak", "z\xff"} {
		p.Write("in/"+folder+"/unselected", "")
	}
	check("in/*/*.txt")

	p.Succeed("--runtime", "docker", "--image", testenv.BusyboxImage(t), "--input-format", "paths", "--mapper",
		`to="$MRCTL_OUTPUT_DIR/${map_input_file%/*}"; mkdir -p "$to" && cp "$MRCTL_FILE" "$to"`, "in/*/*.txt")
	for name, content := range files {
		equal(t, name, p.Read("out/files/"+name), content)
	}
	// mrctl must know its own files again to replace them.
	equal(t, "the next run", output(p, "in/*/*.txt"), want.String())
}

func TestNamedInputs(t *testing.T) {
	p := newProject(t, probing("sources")+`
input:
  right: [r2, r1]
  left: {path: "l*", format: files}
  again: r1`, map[string]string{"r1": "a\n", "r2": "b\n", "l1": "c\nd\n"})
	equal(t, "the records", output(p), `right"r2" "b"
right"r1" "a"
left"l1" "c\nd\n"
again"r1" "a"
`)
	equal(t, "a command's records", output(p, "--mapper", `sed "s/^/$MRCTL_INPUT_NAME /"`), "right b\nright a\nleft c\nleft d\nagain a\n")
}
