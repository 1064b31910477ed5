package cloud

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/task"
	"github.com/mrctl/mrctl/test/cluster"
	"github.com/mrctl/mrctl/test/harness"
)

// testFaults takes one job through every fault, each while known attempts wait at the gate. S3 fails throughout.
func testFaults(t *testing.T) {
	inputs := texts(8)
	s, g, flaky := newSite(t, inputs), newGate(t), cluster.NewProxy(t, cluster.Flaky(7))
	first, second := s.commands(g), s.commands(g)
	first.Env = []string{"AWS_ENDPOINT_URL=" + flaky.URL}
	second.Env = first.Env
	run := first.Start("run")

	g.await(first, "map-0/1", "map-1/1", "map-2/1", "map-3/1")
	startAPIServer := cluster.StopAPIServer(t)
	g.open("map-0/", "map-1/")
	// Longer than the silence after which a worker is given up. The kubelets then take up to a minute to see new pods.
	time.Sleep(21 * time.Second)
	startAPIServer()
	g.open("map-2/", "map-3/")
	g.await(first, "map-4/1", "map-5/1", "map-6/1", "map-7/1")
	for i := range 4 {
		wantOutcomes(first, fmt.Sprint("map-", i), task.Succeeded)
	}

	s.kubectl("delete", "pod", "--wait=false", attemptsOf(first, "map-4")[0].Worker)
	g.await(first, "map-4/2")
	wantOutcomes(first, "map-4", task.Lost, "")

	s.cutNodeUnderMaps(first, g)

	check(t, run.Process.Kill())
	run.Finish()
	if left := s.find("out", ""); left != nil {
		t.Errorf("the killed run left %q", left)
	}
	s.remove(s.stored("/" + path.Base(s.stored("/records/map-1-")) + "/segments"))
	s.spoil(s.stored("/" + path.Base(s.stored("/records/map-2-")) + "/segments"))
	g.open("")
	o := second.Expect(0, []string{"map-1 is damaged", "map-2 is damaged"})
	wantRan(t, o, "map-1", "map-2", "reduce-0", "reduce-1")
	wantSame(t, s.snapshot("out"), commandsOnDocker(t, inputs))
	s.awaitNoPods(second)
	if faults := flaky.Faults.Load(); faults < 20 {
		t.Errorf("only %d requests to S3 failed", faults)
	}
}

// cutNodeUnderMaps cuts a node off while map-4 to map-7 wait, and mends it when the other node has done all maps.
func (s site) cutNodeUnderMaps(p *harness.Project, g *gate) {
	node := cluster.Nodes[1]
	pods := strings.Fields(s.kubectl("get", "pods", "--field-selector=spec.nodeName="+node, "--output=jsonpath={.items[*].metadata.name}"))
	stranded := map[string]int{}
	for _, name := range []string{"map-4", "map-5", "map-6", "map-7"} {
		if attempts := attemptsOf(p, name); slices.Contains(pods, attempts[len(attempts)-1].Worker) {
			stranded[name] = len(attempts) - 1
		}
	}
	if len(stranded) == 0 {
		s.t.Fatalf("no map runs on %s", node)
	}
	mend, cut := cluster.CutNode(s.t, node), time.Now()
	defer mend()
	g.open("map-")
	g.await(p, "reduce-0/1", "reduce-1/1")
	for name, index := range stranded {
		attempt := attemptsOf(p, name)[index]
		took := attempt.Ended.Sub(cut)
		if s.t.Logf("%s was %s %v after the cut", name, attempt.Outcome, took); attempt.Outcome != task.Lost || took > 40*time.Second {
			s.t.Fail()
		}
	}
}

// wantOutcomes takes "" for an attempt that runs.
func wantOutcomes(p *harness.Project, name string, want ...task.Outcome) {
	p.T.Helper()
	var got []task.Outcome
	attempts := attemptsOf(p, name)
	for _, attempt := range attempts {
		got = append(got, attempt.Outcome)
	}
	if !slices.Equal(got, want) {
		p.T.Errorf("the attempts of %s are %+v, want %q", name, attempts, want)
	}
}
