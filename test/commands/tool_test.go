package commands

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

// convert is a tool that writes, prints and counts before it misbehaves as its document says.
const convert = `
input_format: paths
reducers: 0
mapper: |
  read -r order <"$MRCTL_FILE"
  echo "$order" >"$MRCTL_OUTPUT_DIR/${MRCTL_FILE##*/}.out"
  echo "${MRCTL_FILE##*/}"
  echo reporter:counter:tool,files,1 >&2
  case $order in
    crash) kill -SEGV $$ ;;
    hang) printf 'half a line'; printf 'page 1 of 2' >&2; sleep 600 ;;
    eat) tail /dev/zero | cat ;;
  esac
`

// documents returns n good documents, and the bad ones in their places.
func documents(n int, bad map[int]string) map[string]string {
	files := map[string]string{}
	for i := range n {
		order, ok := bad[i]
		if !ok {
			order = "good"
		}
		files[fmt.Sprintf("in/%04d", i)] = order + "\n"
	}
	return files
}

// checkConverted demands one file, line and count for each good document, and none for those set aside.
func checkConverted(t *testing.T, p *harness.Project, o harness.Outcome, good int, reasons map[task.Text]string) {
	t.Helper()
	files, err := os.ReadDir(p.Path("out/files"))
	if err != nil {
		t.Fatal(err)
	}
	var names strings.Builder
	for _, file := range files {
		names.WriteString(strings.TrimSuffix(file.Name(), ".out") + "\n")
		equal(t, file.Name(), p.Read("out/files/"+file.Name()), "good\n")
	}
	equal(t, "the number of files", len(files), good)
	equal(t, "the lines", p.Sorted("out"), names.String())
	equal(t, "the counter", o.Run.Counters["tool.files"], int64(good))
	skipped := p.Skipped("out")
	equal(t, "the number set aside", len(skipped), len(reasons))
	for _, one := range skipped {
		if reason, ok := reasons[one.Source]; !ok || !strings.Contains(one.Reason, reason) {
			t.Errorf("%s was set aside because %q, want %q", one.Source, one.Reason, reason)
		}
	}
}

func TestFiveThousandFilesWithACrashAndAHang(t *testing.T) {
	p := inImage(t, testenv.BusyboxImage(t), convert+"skip_bad_records: 2\nstall_timeout: 3s\nparallelism: 2\nspeculate: false",
		documents(5000, map[int]string{1234: "crash", 4321: "hang"}))
	o := p.Succeed()
	checkConverted(t, p, o, 4998, map[task.Text]string{"in/1234": "signal 11", "in/4321": "stall_timeout"})
	if n := len(o.Attempts()); n > 6 {
		t.Errorf("the job took %d containers", n)
	}
}

func TestFilesThatExhaustMemory(t *testing.T) {
	p := inImage(t, testenv.BusyboxImage(t), convert+"skip_bad_records: 4\nmemory: 64MiB\nmax_memory: 128MiB\nsplit_size: 1MiB",
		documents(40, map[int]string{5: "eat", 11: "crash", 20: "eat", 39: "eat"}))
	o := p.Succeed()
	checkConverted(t, p, o, 36, map[task.Text]string{"in/0005": "memory", "in/0011": "signal 11", "in/0020": "memory", "in/0039": "memory"})
	if all := outcomes(o); len(all) > 4 || !slices.Contains(all, task.OutOfMemory) {
		t.Errorf("the outcomes are %v, want out-of-memory in at most 4 containers", all)
	}
}

func TestOneBadFileTooMany(t *testing.T) {
	p := inProcesses(t, convert+"max_attempts: 2", documents(6, map[int]string{1: "crash", 4: "crash"}))
	p.Expect(1, []string{"in/0001", "skip_bad_records"}, "--split-size", "1MiB")
	for _, size := range []string{"1", "1MiB"} {
		p.Expect(1, []string{"skip_bad_records"}, "--skip-bad-records", "1", "--split-size", size, "--no-cache")
	}
	if _, err := os.Stat(p.Path("out")); err == nil {
		t.Error("a failed job left output")
	}
}

func TestAMissingToolIsNoFilesFault(t *testing.T) {
	p := inProcesses(t, "input_format: paths\nskip_bad_records: 10\nmapper: no-such-tool $MRCTL_FILE", documents(3, nil))
	p.Expect(1, []string{"no-such-tool", "exit status 127"})
}

func TestNamesOfOutputFilesClash(t *testing.T) {
	files := map[string]string{"in/a/same": "1", "in/b/same": "2"}
	for name, size := range map[string]string{"within a task": "1MiB", "across tasks": "1"} {
		t.Run(name, func(t *testing.T) {
			p := inProcesses(t, "input_format: paths\nreducers: 0\nskip_bad_records: 5\nsplit_size: "+size, files)
			p.Expect(1, []string{"clash", "same"}, "--mapper", `cp "$MRCTL_FILE" "$MRCTL_OUTPUT_DIR"`)
			p.Expect(1, []string{"clash", "x"}, "--mapper", `cd "$MRCTL_OUTPUT_DIR"; if grep -q 1 "$MRCTL_FILE"; then touch x; else mkdir x; touch x/y; fi`)

			p.Succeed("--mapper", `read -r path; to="$MRCTL_OUTPUT_DIR/$map_input_file"; mkdir -p "${to%/*}"; cp "$path" "$to"`)
			equal(t, "the files in a shared folder", p.Read("out/files/in/a/same")+p.Read("out/files/in/b/same"), "12")
		})
	}
}

// Archives often hold read-only folders, which stop even root in a container.
func TestAToolMayLeaveReadOnlyFolders(t *testing.T) {
	p := inImage(t, testenv.BusyboxImage(t), `
input_format: paths
reducers: 0
split_size: 1MiB
skip_bad_records: 1
mapper: |
  cd "$MRCTL_OUTPUT_DIR" && mkdir -p all/deep && cp "$MRCTL_FILE" all/deep && chmod -R a-w all && grep -q good "$MRCTL_FILE"`,
		documents(3, map[int]string{1: "bad"}))
	p.Succeed()
	equal(t, "the files", p.Read("out/files/all/deep/0000")+p.Read("out/files/all/deep/0002"), "good\ngood\n")
}

func TestASideFolderKeepsItsDotFiles(t *testing.T) {
	p := inProcesses(t, "reducers: 0\nfiles: lib\nwork_dir: lib/work\nmapper: find lib/ -type f",
		map[string]string{"in/a": "a\n", "lib/.rc": "", "lib/.git/HEAD": ""})
	for range 2 {
		p.Succeed()
		equal(t, "the side files", p.Sorted("out"), "lib/.rc\n")
	}
}

func TestAHangUnderTimeoutIsTheFilesFault(t *testing.T) {
	p := inProcesses(t, convert+"skip_bad_records: 1\ntimeout: 4s\nsplit_size: 1MiB", documents(3, map[int]string{1: "hang"}))
	checkConverted(t, p, p.Succeed(), 2, map[task.Text]string{"in/0001": "half of timeout"})
}

func TestABackgroundChildMayHoldStderr(t *testing.T) {
	for _, format := range []string{"lines", "paths"} {
		p := inProcesses(t, "reducers: 0\nmax_attempts: 1\nstall_timeout: 20s\ninput_format: "+format, documents(1, nil))
		o := p.Succeed("--mapper", "sleep 60 >/dev/null & echo done; echo reporter:counter:tool,files,1 >&2")
		equal(t, "the lines", p.Sorted("out"), "done\n")
		equal(t, "the counter", o.Run.Counters["tool.files"], 1)
	}
}
