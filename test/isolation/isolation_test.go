// Package isolation tests, through the real mrctl and a real engine, that a
// function sees what its job names and nothing else, whoever runs it.
package isolation

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

// job is a map-only job that runs a script in a container, as a user who is not root.
type job struct {
	*harness.Project
	// user is nil if the tests are not run by root.
	user *syscall.Credential
	uid  int
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJob(t *testing.T, script, settings string, imageChanges ...string) *job {
	t.Helper()
	j := &job{uid: os.Getuid(), Project: harness.New(t, map[string]string{
		"in/a.txt": "a\n", "script": script,
		"job.yaml": "image: " + testenv.BusyboxImage(t, imageChanges...) + "\nmapper: . ./script\nfiles: [script]\n" +
			"input: in/*.txt\noutput: out\nreducers: 0\nmax_attempts: 1\n" + settings,
	})}
	if j.uid != 0 {
		return j
	}
	host := testenv.DockerOutput(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	socket, err := os.Stat(strings.TrimPrefix(host, "unix://"))
	if err != nil {
		testenv.Skip(t, "the engine has no socket whose group an ordinary user could join")
	}
	j.uid = 4321
	j.user = &syscall.Credential{Uid: 4321, Gid: 4321, Groups: []uint32{socket.Sys().(*syscall.Stat_t).Gid}}
	home := t.TempDir()
	must(t, os.Chmod(filepath.Dir(home), 0o755))
	must(t, os.Chown(home, j.uid, j.uid))
	must(t, os.Chown(j.Dir, j.uid, j.uid))
	j.Env = []string{"HOME=" + home, "MRCTL_CACHE_DIR=" + home, "DOCKER_HOST=" + host}
	return j
}

func (j *job) start(flags ...string) *harness.Process {
	j.T.Helper()
	process := j.Command(append([]string{"run", "--json"}, flags...)...)
	process.SysProcAttr = &syscall.SysProcAttr{Credential: j.user}
	must(j.T, process.Start())
	return process
}

// want waits for a run that must succeed with this output.
func (j *job) want(run *harness.Process, output string) harness.Outcome {
	j.T.Helper()
	o := run.Finish()
	if o.Exit != 0 {
		j.T.Fatalf("exit status %d:\n%s", o.Exit, o.Stderr)
	}
	if got := strings.Join(j.Parts("out"), ""); got != output {
		j.T.Fatalf("the output is\n%.2000s\nwant\n%s", got, output)
	}
	return o
}

// walk visits a folder of the project and all under it.
func (j *job) walk(name string, visit func(path string, info fs.FileInfo)) {
	j.T.Helper()
	must(j.T, filepath.Walk(j.Path(name), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

// search prints which of the words chosen and private are in the files that a task can see, and any private name.
const search = `
find / \( -path /proc -o -path /sys \) -prune -o -name '*private*' -print 2>/dev/null
grep -rhoE '^(chosen|private)$' /mrctl/in /mrctl/task /tmp 2>/dev/null | sort -u
`

func TestNeighboursAreOutOfSight(t *testing.T) {
	j := newJob(t, "[ -e /tmp/searched ] && exit; : >/tmp/searched"+search, "split_size: 1GiB\n")
	for _, name := range []string{"private", "in/private.key", "in/.private.txt", "in/deep/private.txt", "hidden/.private", "many/private.key"} {
		j.Write(name, "private\n")
	}
	j.Write("in/a.txt", "chosen\n")
	j.Write("hidden/a.txt", "chosen\n")
	for i := range 2000 {
		j.Write(fmt.Sprintf("many/%d.txt", i), "chosen\n")
	}
	for _, flags := range [][]string{{"in/a.txt"}, {"in/*.txt"}, {"hidden"}, {"many/*.txt"}, {"--input-format=paths", "many/1?.txt", "many/2?.txt"}} {
		j.want(j.start(flags...), "chosen\n")
	}
}

func TestOtherAttemptsAreOutOfSight(t *testing.T) {
	script := `if [ $MRCTL_TASK = map-0 ]; then echo private | tee /tmp/private /dev/shm/private private >$MRCTL_OUTPUT_DIR/private; fi
` + harness.HoldScript + `
[ $MRCTL_TASK = map-0 ] && exit` + search
	j := newJob(t, script, "split_size: 8\nparallelism: 2\n")
	j.Write("in/a.txt", "chosen\n")
	j.Write("in/b.txt", "chosen\n")
	run := j.start()
	for _, hold := range j.AwaitHolds(2) {
		hold.Release()
	}
	j.want(run, "chosen\n")
}

func TestSurroundings(t *testing.T) {
	j := newJob(t, `
echo interfaces: $(ls /sys/class/net) $(awk -F: '/:/ { print $1 }' /proc/net/dev)
echo variables: $(env | grep -E '^(HOST_ONLY|DOCKER_HOST|MRCTL_CACHE_DIR|PASSED)=')
echo sockets: $(find / \( -path /proc -o -path /sys -o -path /dev/shm \) -prune -o -type s -print 2>/dev/null)
echo user: $(id -u)
echo rights: $(grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status)
echo processes: $(cat /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max 2>/dev/null)
echo root: $(awk '$2 == "/" { print substr($4, 1, 2) }' /proc/mounts)
echo writable: $(for f in script $(find /mrctl/in -type f) /tmp/new; do (: >>$f) 2>/dev/null && echo $f; done)
echo worker: $(for f in fd/0 fd/1 mem environ; do (: </proc/1/$f) 2>/dev/null && echo $f; done)
`, "secrets: [PASSED]\n")
	must(t, os.Chmod(j.Path("in/a.txt"), 0o666))
	j.Env = append(j.Env, "HOST_ONLY=1", "PASSED=on purpose")
	j.want(j.start(), fmt.Sprintf(`interfaces: lo lo
variables: PASSED=on purpose
sockets:
user: %d
rights: CapEff: 0000000000000000 CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2
processes: 4096
root: ro
writable: /tmp/new
worker:
`, j.uid))
}

func TestLinksAndPipesAreNotFollowed(t *testing.T) {
	j := newJob(t, `cd $MRCTL_OUTPUT_DIR
case $LEAVE in
extras) echo fine >fine; ln -s $MINE/file link; ln -s $MINE folder; mkfifo pipe; echo stray >../stray; ln -s $MINE /tmp/folder ;;
files) cd ..; rmdir files; ln -s $MINE files ;;
part) ln -sf $MINE/file ../mr-out-0 ;;
pipe) rm ../mr-out-0; mkfifo ../mr-out-0 ;;
out) cd /mrctl/task; mv out moved; ln -s $MINE out ;;
esac`, "")
	j.Write("mine/file", "")
	j.Write("mine/mr-out-0", "")
	j.walk("mine", func(path string, _ fs.FileInfo) { must(t, os.Chown(path, j.uid, -1)) })
	leave := func(what string) *harness.Process { return j.start("--env=MINE="+j.Path("mine"), "--env=LEAVE="+what) }
	for what, c := range map[string]struct{ published, refused string }{
		"extras": {"_SUCCESS fine mr-out-0", "files/link files/folder files/pipe"},
		"files":  {"_SUCCESS mr-out-0", "files"},
	} {
		o := j.want(leave(what), "")
		var published []string
		j.walk("out", func(_ string, info fs.FileInfo) {
			if !info.IsDir() {
				published = append(published, info.Name())
			}
		})
		if got := strings.Join(published, " "); got != c.published {
			t.Errorf("%s: the output holds %s", what, got)
		}
		for name := range strings.FieldsSeq(c.refused) {
			if !strings.Contains(o.Stderr, "left "+name+",") {
				t.Errorf("%s: mrctl does not tell of %s:\n%s", what, name, o.Stderr)
			}
		}
	}
	for _, what := range []string{"part", "pipe", "out"} {
		if o := leave(what).Finish(); o.Exit != 1 || !strings.Contains(o.Stderr, "removed or changed mr-out-0") {
			t.Errorf("%s: exit status %d:\n%s", what, o.Exit, o.Stderr)
		}
	}
	if entries, _ := os.ReadDir(j.Path("mine")); len(entries) != 2 {
		t.Errorf("the folder that the links led to now holds %v", entries)
	}
}

func TestEverythingBelongsToTheCaller(t *testing.T) {
	for _, imageChanges := range [][]string{nil, {"USER 1234"}} {
		j := newJob(t, `cat
for d in /tmp/closed $MRCTL_OUTPUT_DIR/closed $MRCTL_OUTPUT_DIR/../stray; do mkdir -p $d/deep; echo x >$d/deep/f; chmod 0 $d/deep/f $d/deep $d; done
`, "", imageChanges...)
		j.want(j.start("--reducers=1"), "a\n")
		if j.Read("out/files/closed/deep/f") != "x\n" {
			t.Error("the function's file is not whole")
		}
		for _, folder := range []string{"out", ".mrctl"} {
			j.walk(folder, func(path string, info fs.FileInfo) {
				if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != j.uid || info.IsDir() && info.Mode()&0o700 != 0o700 {
					t.Errorf("%s belongs to %d, with mode %v", path, owner, info.Mode())
				}
			})
		}
		if left, _ := filepath.Glob(j.Path(".mrctl/results/*/attempts/*")); left != nil {
			t.Errorf("attempts' folders are left: %q", left)
		}
	}
}
