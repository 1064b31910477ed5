package cloud

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/cluster"
	"github.com/mrctl/mrctl/test/harness"
)

// counting is a quick job, for tests that are not about containers.
var counting = fmt.Sprintf("runtime: process\nmapper: tr ' ' '\\n'\nreducer: uniq -c\nreducers: 2\nsplit_size: %d\ncache: true\n", textSize)

func TestEveryMixOfDiskAndS3OnDocker(t *testing.T) {
	cluster.RequireS3(t)
	t.Parallel()
	// The one input is cut in two.
	job := fmt.Sprintf(`image: %s
files: [side]
mapper: tr ' ' '\n' | grep -vxFf side; { ls /sys/class/net; env | grep -e AWS -e X-Amz; true; } >$MRCTL_OUTPUT_DIR/$MRCTL_TASK
reducer: uniq -c
reducers: 1
split_size: %d
`, testenv.BusyboxImage(t), textSize/2)
	side := harness.Files{"side": "aaa\n"}
	want := localOutput(t, job, side, texts(1))
	for mix := 1; mix < 8; mix++ {
		b, p := newBucket(t, texts(1)), newProject(t, job, side, texts(1))
		place := func(bit int, name string) string { return []string{name, b.at(name)}[mix>>bit&1] }
		flags := []string{"--input", place(0, "in"), "--output", place(1, "out"), "--work-dir", place(2, "work")}
		t.Log(flags)
		wantRan(t, p.Succeed(flags...), "map-0", "map-1", "reduce-0")
		got := harness.Snapshot(t, p.Path("out"))
		if got == nil {
			got = b.snapshot("out")
		}
		if wantSame(t, got, want); got["files/map-0"] != "lo\n" {
			t.Errorf("the function sees %q", got["files/map-0"])
		}
		wantRan(t, p.Succeed(flags...))
	}
}

func TestIncrementalRunsAndClean(t *testing.T) {
	b, inputs := newBucket(t, texts(3)), texts(4)
	t.Parallel()
	p := newProject(t, counting+b.paths())
	p.Succeed()
	wantRan(t, p.Succeed())
	b.put("in/3", inputs["in/3"])
	wantRan(t, p.Succeed(), "map-3", "reduce-0", "reduce-1")
	inputs["in/1"] = inputs["in/0"]
	b.put("in/1", inputs["in/1"])
	wantRan(t, p.Succeed(), "map-1", "reduce-0", "reduce-1")
	want := localOutput(t, counting, inputs)
	wantSame(t, b.snapshot("out"), want)

	b.spoil(b.stored("/mr-out-1"))
	b.remove("out/mr-out-1")
	wantRan(t, p.Succeed(), "reduce-1")
	wantSame(t, b.snapshot("out"), want)

	b.put("work/results/mine", "not mrctl's")
	if o := p.Mrctl("clean", "--keep-images"); o.Exit != 0 || !strings.Contains(o.Stderr, "1 job") {
		t.Errorf("clean: exit status %d\n%s", o.Exit, o.Stderr)
	}
	if left := b.find("work", ""); !slices.Equal(left, []string{"work/results/mine"}) {
		t.Errorf("clean left %q", left)
	}
	wantSame(t, b.snapshot("out"), want)
}

func TestUploadOfAKilledRunIsAborted(t *testing.T) {
	b := newBucket(t, texts(1))
	t.Parallel()
	p := newProject(t, counting+b.paths())
	p.Succeed()
	maps, _, _ := strings.Cut(b.stored("/segments"), "/map-0-")
	upload, err := b.s3.BeginUpload(t.Context(), b.at(maps+"/map-0-killed/segments"), 1<<30)
	check(t, err)
	aborted := cluster.NewProxy(t, func(r *http.Request) cluster.Fault {
		if id := r.URL.Query().Get("uploadId"); r.Method == http.MethodDelete && id != "" && strings.Contains(upload.Ticket.URLs[0], id) {
			upload.Ticket.URLs[0] = ""
			return cluster.LoseAnswer
		}
		return cluster.Pass
	})
	p.Env = []string{"AWS_ENDPOINT_URL=" + aborted.URL}
	if p.Succeed(); aborted.Faults.Load() == 0 {
		t.Error("the upload's parts are still stored")
	}
}

func TestObjectOverwrittenDuringTheRun(t *testing.T) {
	b := newBucket(t, harness.Files{"in/a": "old 1\nold 2\n"})
	t.Parallel()
	p := newProject(t, b.paths()+"runtime: process\nreducers: 1\nsplit_size: 6\nparallelism: 1\nmapper: cat; "+harness.HoldScript+"\n")
	run := p.Start("run")
	hold := p.AwaitHold()
	b.put("in/a", "new 1\nnew 2\n")
	hold.Release()
	if o := run.Finish(); o.Exit != 1 || !strings.Contains(o.Stderr, b.at("in/a")+": it changed after the job was planned") || b.find("out", "") != nil {
		t.Fatalf("exit status %d, with the output %q\n%s", o.Exit, b.find("out", ""), o.Stderr)
	}
	p.Succeed("--config=job.yaml", "--mapper=cat")
	if got := b.get("out/mr-out-0"); got != "new 1\nnew 2\n" {
		t.Errorf("the next run gave %q", got)
	}
}

// A worker that has submitted sends no heartbeats, and is given up after 20 s without one.
func TestLongUploadIsNoSilence(t *testing.T) {
	b := newBucket(t, texts(1))
	t.Parallel()
	began := sync.OnceValue(time.Now)
	slow := cluster.NewProxy(t, func(r *http.Request) cluster.Fault {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/segments") && time.Since(began()) < 21*time.Second {
			return cluster.SlowDown
		}
		return cluster.Pass
	})
	p := newProject(t, counting+b.paths())
	p.Env = []string{"AWS_ENDPOINT_URL=" + slow.URL}
	p.Succeed()
	wantOutcomes(p, "map-0", task.Succeeded)
}

func TestMissingListOfMapsIsWrittenAgain(t *testing.T) {
	b := newBucket(t, texts(1))
	t.Parallel()
	removed := false
	proxy := cluster.NewProxy(t, func(r *http.Request) cluster.Fault {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/manifest.json") && !removed {
			removed = b.s3.Remove(r.Context(), "s3:/"+r.URL.Path) == nil
		}
		return cluster.Pass
	})
	p := newProject(t, counting+b.paths())
	p.Env = []string{"AWS_ENDPOINT_URL=" + proxy.URL}
	p.Succeed("--parallelism=1")
	wantOutcomes(p, "reduce-0", task.Lost, task.Succeeded)
}

func TestFallbackIgnoresThePodsEndpoint(t *testing.T) {
	b := newBucket(t, texts(1))
	t.Parallel()
	forPods := cluster.NewProxy(t, func(*http.Request) cluster.Fault { return cluster.Pass })
	p := newProject(t, fmt.Sprintf("%s%simage: %s\nkubernetes: {context: missing, registry: %q, s3_endpoint: %q}\n",
		counting, b.paths(), testenv.BusyboxImage(t), cluster.Registry(), forPods.URL))
	if o := p.Succeed("--runtime=kubernetes,docker"); o.Run.Runtime != "docker" || forPods.Requests.Load() > 0 {
		t.Errorf("the job ran on %s, and sent %d requests to the pods' endpoint", o.Run.Runtime, forPods.Requests.Load())
	}
}
