package manual

import (
	"os"
	"strings"
	"testing"

	"github.com/mrctl/mrctl/internal/testenv"
	"github.com/mrctl/mrctl/test/harness"
)

func TestFromAFailureToItsFix(t *testing.T) {
	p := harness.New(t, map[string]string{
		"in/a": "fine\n", "in/b": "bad\n",
		"check.sh": `read line; echo "saw $line" >&2; [ "$line" = fine ] || exit 3; echo "$line"`,
		"job.yaml": "image: " + testenv.BusyboxImage(t) + "\nmapper: sh check.sh\nfiles: [check.sh]\ninput: in\noutput: out\nsplit_size: 1\nenv: {MODE: strict}",
	})
	failure := p.Expect(1, []string{"exit status 3"}, "--config", "job.yaml", "--max-attempts", "2", "--params", "a=1", "--params", "b=2").Stderr
	lines := strings.Split(strings.TrimSpace(failure), "\n")
	debug, path := strings.TrimSpace(lines[len(lines)-1]), firstOnPath(harness.Bin(t))
	if debug != "mrctl debug map-1 --config job.yaml --max-attempts 2 --params a=1 --params b=2" {
		t.Fatalf("the failure ends with %q", debug)
	}
	wantText(t, shell(t, p.Dir, debug+" || echo exit $?", path), "saw bad", "exit 1")
	wantText(t, shell(t, p.Dir, `echo 'echo $MODE $MRCTL_TASK $(ls) $(cat $MRCTL_FILE)' | `+debug+" --shell", path), "strict map-1 check.sh bad")
	wantText(t, shell(t, p.Dir, "mrctl logs map-1 --attempt 2", path), "saw bad")
	wantText(t, shell(t, p.Dir, "mrctl runs last", path), "map-1", "failed")
	wantText(t, shell(t, p.Dir, "mrctl report && cat mrctl-report.html", path), "saw bad")

	p.Write("check.sh", "cat")
	wantText(t, shell(t, p.Dir, debug, path), "map-1 succeeded")
	if _, err := os.Stat(p.Path("out")); err == nil {
		t.Error("debug wrote the output")
	}
	p.Succeed()
	wantText(t, shell(t, p.Dir, "mrctl debug reduce-0", path), "reduce-0 succeeded: 2 records in")
}

func TestNohupOutlivesAHangUp(t *testing.T) {
	p := harness.New(t, map[string]string{"in": "word\n", "job.yaml": "runtime: process\ninput: in\noutput: out\nreducers: 0"})
	const script = `nohup mrctl run --mapper "touch $PWD/started; until [ -e $PWD/hung-up ]; do sleep 0.05; done; cat" &
		until [ -e started ]; do sleep 0.05; done
		kill -HUP $! && touch hung-up && wait $! && cat out/mr-out-0`
	wantText(t, shell(t, p.Dir, script, firstOnPath(harness.Bin(t))), "word")
}

func TestQuietRunStillSaysThatItHasNoIsolation(t *testing.T) {
	p := harness.New(t, map[string]string{"in": "word\n", "job.yaml": "runtime: [docker, process]\nmapper: cat\ninput: in\noutput: out"})
	said := shell(t, p.Dir, "DOCKER_HOST=unix://$PWD/no.sock mrctl run --quiet", firstOnPath(harness.Bin(t)))
	wantText(t, said, "runs on the process runtime", "no.sock")
}
