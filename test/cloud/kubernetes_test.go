package cloud

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/cluster"
	"github.com/mrctl/mrctl/test/harness"
)

// These take turns, as they fill the cluster or break it. The tests of S3 alone run beside them.
func TestKubernetes(t *testing.T) {
	cluster.Require(t)
	testenv.Docker(t)
	t.Parallel()
	t.Run("lab", testLab)
	t.Run("commands", testCommands)
	t.Run("stages", testStages)
	t.Run("failures", testFailures)
	t.Run("manual", testManual)
	t.Run("as a Job", testAsJob)
	t.Run("faults", testFaults)
}

// site is a restricted namespace and a folder in S3.
type site struct {
	*bucket
	namespace string
}

func newSite(t *testing.T, inputs harness.Files) site {
	t.Helper()
	return site{newBucket(t, inputs), cluster.Namespace(t)}
}

// project returns a new folder for a job that runs at the site. Four of its pods fill both nodes.
func (s site) project(job string, files ...harness.Files) *harness.Project {
	s.t.Helper()
	cpus := s.kubectl("get", "node", cluster.Nodes[0], "--output=jsonpath={.status.allocatable.cpu}")
	var count float64
	_, err := fmt.Sscan(cpus, &count)
	check(s.t, err)
	return newProject(s.t, fmt.Sprintf("%s%sruntime: kubernetes\nparallelism: 4\ncpus: %g\nkubernetes:\n  registry: %s/cloud\n  namespace: %s\n",
		job, s.paths(), count/2, cluster.Registry(), s.namespace), files...)
}

func (s site) kubectl(args ...string) string {
	s.t.Helper()
	return cluster.Kubectl(s.t, append(args, "--namespace", s.namespace)...)
}

func (s site) wantBothNodesUsed(p *harness.Project) {
	s.t.Helper()
	p.WaitUntil("both nodes have reported a started pod", func() bool {
		hosts := strings.Fields(s.kubectl("get", "events", "--field-selector=reason=Started", "--output=jsonpath={.items[*].source.host}"))
		return slices.Contains(hosts, cluster.Nodes[0]) && slices.Contains(hosts, cluster.Nodes[1])
	})
}

func (s site) awaitNoPods(p *harness.Project) {
	s.t.Helper()
	p.WaitUntil("the pods are gone", func() bool { return s.kubectl("get", "pods", "--output=name") == "" })
}

func readCheckout(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(harness.Checkout(name))
	check(t, err)
	return string(content)
}

func testLab(t *testing.T) {
	const maps, reducers = 4, 4
	job := fmt.Sprintf("function: wc.go\nsplit_size: 1\nreducers: %d\ncache: true\n", reducers)
	code, s := harness.Files{"wc.go": readCheckout(t, "plugins/lab/wc.go")}, newSite(t, texts(maps))
	p := s.project(job, code)
	p.Succeed()
	wantSame(t, s.snapshot("out"), localOutput(t, job, code, texts(maps)))
	s.wantBothNodesUsed(p)

	// Each task has its data and its record. The job adds its state and its usage.
	if objects := s.find("work", ""); len(objects) != 2*(maps+reducers)+2 {
		t.Errorf("the work folder has %d objects: %q", len(objects), objects)
	}
	wantRan(t, s.project(job, code).Succeed())
}

func testStages(t *testing.T) {
	job := fmt.Sprintf(`stages:
  - {name: count, function: %q, split_size: %d, reducers: 2}
  - {name: sort, function: %q, partition: range, reducers: 3}
`, harness.Checkout("plugins/wordcount"), textSize/2, harness.Checkout("plugins/sort"))
	s := newSite(t, texts(2))
	p := s.project(job)
	p.Succeed()
	got := s.snapshot("out")
	wantSame(t, got, localOutput(t, job, texts(2)))
	if lines := strings.SplitAfter(got["mr-out-0"]+got["mr-out-1"]+got["mr-out-2"], "\n"); got["mr-out-2"] == "" || !slices.IsSorted(lines[:len(lines)-1]) {
		t.Error("the parts are not one sorted whole")
	}
	s.wantBothNodesUsed(p)
	if left := s.find("work", "s/map-"); left != nil {
		t.Errorf("a job with no cache left %q", left)
	}
}

// commandJob has a map for each of texts.
var commandJob = fmt.Sprintf("files: [map.sh, reduce.sh, stop]\nmapper: map.sh\nreducer: reduce.sh\nsplit_size: %d\nreducers: 2\n", textSize)

var commandFiles = harness.Files{
	"stop/words": "aaa\nbaa\n",
	"map.sh": `#!/bin/sh
echo "the token is $TOKEN" >&2
` + passGate + `
mkdir "$MRCTL_OUTPUT_DIR/words"
tr ' ' '\n' | grep -vxFf stop/words | tee "$MRCTL_OUTPUT_DIR/words/$MRCTL_TASK"
`,
	"reduce.sh": "#!/bin/sh\n" + passGate + "\nuniq -c\ntouch \"$MRCTL_OUTPUT_DIR/$MRCTL_TASK, done+empty\"\n",
}

func commandsOnDocker(t *testing.T, inputs harness.Files) harness.Files {
	t.Helper()
	return localOutput(t, commandJob+"image: "+testenv.BusyboxImage(t)+"\n", commandFiles, inputs)
}

func (s site) commands(g *gate) *harness.Project {
	s.t.Helper()
	return s.project(fmt.Sprintf("%simage: %s\nenv: {GATE: %q}\n", commandJob, cluster.BusyboxImage(), g.url), commandFiles)
}

func testCommands(t *testing.T) {
	const token = "a-secret-of-the-job"
	s, g := newSite(t, texts(4)), newGate(t)
	forPods := cluster.NewProxy(t, func(r *http.Request) cluster.Fault {
		if !strings.HasPrefix(r.RemoteAddr, "10.244.") || !r.URL.Query().Has("X-Amz-Signature") {
			t.Errorf("%s sent %s %s to the pods' endpoint", r.RemoteAddr, r.Method, r.URL.Path)
		}
		return cluster.Pass
	})
	p := s.commands(g)
	p.Write("job.yaml", p.Read("job.yaml")+"  s3_endpoint: "+forPods.URL+"\n")
	p.Env = []string{"TOKEN=" + token}
	run := p.Start("run", "--json", "--secrets=TOKEN")
	g.await(p, "map-0/1", "map-1/1", "map-2/1", "map-3/1")
	specs, logs := s.kubectl("get", "pods", "--output=yaml"), s.followLog(p, "map-0")
	g.open("")
	o := run.Finish()
	if o.Exit != 0 || forPods.Requests.Load() == 0 {
		t.Fatalf("exit status %d, after %d requests from pods\n%s", o.Exit, forPods.Requests.Load(), o.Stderr)
	}
	wantSame(t, s.snapshot("out"), commandsOnDocker(t, texts(4)))
	s.wantBothNodesUsed(p)

	log := logs()
	if !strings.Contains(log, "the token is") || !strings.Contains(log, "submit_task") {
		t.Errorf("the pod's log is not whole:\n%s", log)
	}
	for place, text := range map[string]string{"a pod's spec": specs, "a pod's log": log, "what mrctl printed": o.Stdout + o.Stderr} {
		for _, secret := range []string{token, os.Getenv("AWS_SECRET_ACCESS_KEY"), "X-Amz", forPods.URL, g.url} {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %q", place, secret)
			}
		}
	}
	s.awaitNoPods(p)
}

// followLog starts to read the log of a task's pod. What it returns waits for the pod's end.
func (s site) followLog(p *harness.Project, name string) (finish func() string) {
	s.t.Helper()
	pod := attemptsOf(p, name)[0].Worker
	// A pod's status lags behind it, and its log is refused until that has caught up.
	p.WaitUntil("the pod shows as running", func() bool { return s.kubectl("get", "pod", pod, "--output=jsonpath={.status.phase}") == "Running" })
	command := exec.CommandContext(s.t.Context(), os.Getenv("MRCTL_TEST_KUBECTL"), "logs", "--follow", "--container=worker",
		"--cache-dir", s.t.TempDir(), "--namespace", s.namespace, pod)
	pipe, err := command.StdoutPipe()
	check(s.t, err)
	check(s.t, command.Start())
	log := bufio.NewReader(pipe)
	_, err = log.Peek(1)
	check(s.t, err)
	return func() string {
		text, err := io.ReadAll(log)
		check(s.t, err)
		// The pod may be deleted under it.
		_ = command.Wait()
		return string(text)
	}
}

func testFailures(t *testing.T) {
	s := newSite(t, harness.Files{"in/a": "aaaaaaaaaaaaaaaaaaaaaaa\nb\nmap error\n"})
	p := s.project(fmt.Sprintf("function: %q\nsplit_size: 24\nreducers: 1\nmax_attempts: 1\n", harness.Checkout("test/faults/testdata/misbehave")))
	debug := func(name string, exit int, words ...string) {
		t.Helper()
		o := p.Mrctl("debug", name)
		if o.Exit != exit || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(o.Stderr, word) }) {
			t.Errorf("mrctl debug %s: exit status %d, want %d and %q\n%s", name, o.Exit, exit, words, o.Stderr)
		}
	}
	words := []string{"cannot parse this", "last words", s.at("in/a") + `, line 3: "map error"`}
	p.Expect(1, append(words, "mrctl debug map-1"))
	debug("map-1", 1, words...)
	before := s.find("work", "")
	debug("map-0", 0, "map-0 succeeded")
	if after := s.find("work", ""); !slices.Equal(after, before) {
		t.Errorf("debugging changed the work folder from %q to %q", before, after)
	}

	s.put("in/a", "reduce error\n")
	p.Expect(1, []string{`key:    "reduce error"`})
	debug("reduce-0", 1, "cannot parse this", `key:    "reduce error"`)

	s.put("in/a", "map allocate 80\n")
	flags := []string{"--memory=64MiB", "--reducers=0"}
	p.Expect(1, []string{"out-of-memory", "64 MiB"}, flags...)

	s.put("in/b", "map error\n")
	o := p.Succeed(append(flags, "--max-attempts=4", "--skip-bad-records=1", "--split-size=16")...)
	if attempts := o.Run.Tasks[0].Attempts; attempts[0].Outcome != task.OutOfMemory || attempts[len(attempts)-1].MemoryLimit <= 64<<20 {
		t.Errorf("the attempts that needed memory are %+v", attempts)
	}
	if got := s.snapshot("out"); got["mr-out-0"] != "map allocate 80\t1\n" || !strings.Contains(got["_SKIPPED"], `"line":1,"record":"map error"`) {
		t.Errorf("the output is %q", got)
	}
}
